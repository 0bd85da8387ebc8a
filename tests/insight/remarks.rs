//! `-Rpgas` finds the source of accesses that LLVM has moved.

use std::collections::BTreeMap;

use regex::Regex;

use crate::common::{directives, pgas_cc, run};
use crate::source;

#[test]
fn each_source_access_has_one_remark_on_its_own_line() {
    let remark = Regex::new(r"^.*moved\.c:(\d+):\d+: remark: (.*) \[-Rpgas\]$").unwrap();
    for flags in [&["-O2"][..], &["-O3", "-g"]] {
        let mut compiler = pgas_cc();
        compiler.args(flags).args(["-Rpgas", "-fno-caret-diagnostics", "-S", "-emit-llvm", "-o", "-"]);
        let outcome = run(compiler.arg(source("moved.c")));
        assert!(outcome.status.success() && !outcome.stdout.contains("pgas.origin"), "{}", outcome.stderr);
        let mut said = BTreeMap::<usize, Vec<_>>::new();
        for line in outcome.stderr.lines() {
            let parts = remark.captures(line).unwrap_or_else(|| panic!("no remark with a column: {line}"));
            said.entry(parts[1].parse().unwrap()).or_default().push(parts[2].to_owned());
        }
        for expected in directives(&source("moved.c")).unwrap() {
            let (said, starts) = (said.remove(&expected.line).unwrap_or_default(), expected.text.split(", "));
            let agrees = said.len() == starts.clone().count()
                && said.iter().zip(starts).all(|(remark, start)| remark.starts_with(start));
            assert!(agrees, "{expected:?}\n{}", outcome.stderr);
        }
        assert!(said.is_empty(), "{said:?}");
    }
}
