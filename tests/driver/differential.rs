//! Each command line gives clang's status, output and files, with wide pointers in the source and without.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use walkdir::WalkDir;

use crate::shell::{Folder, check_each};

const ARGUMENTS: &[&str] = &[
    "$CC a.c main.c && ./a.out",
    "$CC -O2 -g -c a.c main.c && $CC a.o main.o -o program && ./program",
    r#"$CC -c -I . -D 'TEXT="a b$\\"' -include space.h -Xclang -fno-common a.c -o 'a "b" $c.o'"#,
    r#"printf '\xef\xbb\xbf-c\r\n"a.c" @inner' > outer; echo "-o 'x y.o'" > inner; $CC @outer"#,
    "echo '-c a.c' | iconv -t UTF-16 > words; $CC @words",
    "$CC @<(echo -c a.c)",
    "$CC @missing",
    "seq -f -DNAME_%020g 9000 > words; $CC @words -c a.c",
    "cp a.c a.txt; $CC -x c a.txt -x none main.c && ./a.out",
    "$CC -c a.c -x c",
    "$CC -x c -c - -o in.o < a.c",
    "cat a.c | $CC -I. -x c -c /dev/stdin -o in.o",
    "mkfifo pipe.c; cat a.c > pipe.c & $CC -c pipe.c; rm pipe.c *.o",
    "$CC -x c -c /dev/null -o empty.o",
    "echo 'nop' > s.s; printf '#define N nop\\nN\\n' > t.S; $CC -c s.s t.S a.c",
    "cp a.c a.cpp; $CC -O1 -c a.cpp",
    "$CC -E a.c -o a.i && $CC -c a.i",
    "cp a.c ./-a.c; $CC -c ./-a.c -o -b.o",
    r"cp a.c $'\xff\n.c'; $CC -g -MD -c $'\xff\n.c'",
    r"(printf '\xef\xbb\xbf'; sed 's/$/\r/' warns.c) > dos.c; $CC -Wall -c dos.c",
    "$CC -c a.c -o -Rpgas",
    "$CC -c a.c -DSPACE=1 -DTWICE=1 -DTWICE=2 -D__STDC__=2; $CC -Wall -include warns.c -c a.c",
    "echo 'struct address_space { int n; } one = {1};' >> a.c; $CC -c a.c",
    "$CC -c a.c -I '' -D '' -MD -MT ''; $CC -c a.c -iquote '' -MD -MT '' && cat a.d",
    "echo -c a.c > words; $CC @words '' -o b.o; echo '\"\" -c a.c -iquote \"\" -o c.o' > words; $CC @words",
    "$CC -g -fdebug-macro -c a.c",
    "mkfifo pipe; cat pipe > piped.s & $CC -S a.c -o pipe; wait; rm pipe",
    "$CC -x c-header space.h -o space.pch && sed 1d a.c > b.c && $CC -include-pch space.pch -c b.c; rm *.pch",
    "$CC -c a.c -L. -lm",
    "$CC -c a.c --no-such-flag",
    "$CC -c a.c main.c -o both.o",
    "$CC -c a.c missing.c",
    "$CC",
];

const MODES: &[&str] = &[
    "$CC -E a.c main.c",
    "$CC -M a.c main.c; $CC -MM a.c -MF deps",
    "$CC -S a.c main.c",
    "$CC -O2 -emit-llvm -c a.c && $CC -emit-llvm -S main.c && $CC a.bc main.ll && ./a.out",
    "$CC -fsyntax-only -Wall warns.c bad.c",
    "$CC -O2 -save-temps a.c main.c && ./a.out; rm -f *.[0-9][0-9]-*.ll",
    "$CC -### -c a.c 2>&1 | tail -n 1",
    "$CC -c a.c -o - > piped.o; $CC -S a.c -o /dev/stdout | grep -c twice:",
    "$CC -c a.c -o /dev/null; $CC a.c main.c -o /dev/null; test -c /dev/null",
    "$CC -c a.c -o missing/a.o",
    "$CC -MD -c a.c; $CC -MMD -MP -MF x.d -MT one -MQ 't$o' -c main.c; $CC -Wp,-MD,y.d -c warns.c; cat *.d",
    "$CC -MD a.c main.c -o program; cat *.d",
    "$CC -MD -MF - -c a.c",
    "$CC -MJ db.json -c a.c; $CC -MJjoined.json -c main.c; cat *.json",
    "mkdir source; mv *.[ch] source; chmod a-w source; $CC -c source/a.c; chmod u+w source",
    "touch bad.o; $CC -Wall -c warns.c bad.c a.c",
    "$CC -Wall main.c bad.c warns.c a.c",
    "$CC -Wall -Werror -c warns.c",
    "$CC -Wall -fcolor-diagnostics -c warns.c bad.c",
    r#"TERM=xterm script -qec "$CC -Wall -c -lm warns.c bad.c" /dev/null"#,
    "$CC -Wall --serialize-diagnostics warns.dia -c warns.c; grep -c unused warns.dia",
    "mkdir other; cp warns.c other/a.c; $CC -I. -c other/a.c a.c; nm a.o | grep -c twice",
    "echo old > a.o; ln a.o kept; $CC -c a.c; cat kept",
    "$CC -H -c a.c",
    "TMPDIR=/missing $CC -c a.c",
    "seq 99999 >> a.c; $CC -E a.c | head -n 1",
    "$CC -g -gsplit-dwarf -fstack-usage --coverage -c a.c",
    "$CC -g -gsplit-dwarf -fno-integrated-as -c a.c main.c",
    "$CC -O2 -fsave-optimization-record -ftime-trace -c a.c; rm a.json",
    "$CC -O2 -flto=thin -c a.c && $CC -O2 -flto -c main.c && $CC -flto a.o main.o && ./a.out",
    "$CC -r a.c main.c -o both.o && $CC both.o && ./a.out",
    "$CC -c main.c; touch a.out; $CC main.o 2>&1 | sed 's/+0x[0-9a-f]*//'",
    "$CC --emit-static-lib a.c main.c -o both.a",
];

const PROBES: &[&str] = &[
    "$CC --version; $CC -v; $CC -dumpversion; $CC -dumpmachine",
    "$CC -print-search-dirs; $CC -print-file-name=libc.so; $CC -print-prog-name=ld; $CC -print-resource-dir",
    "$CC -Wl,--version",
    "$CC -dM -E -x c /dev/null",
    "$CC -std=c89 -Wall -Wextra -pedantic -Werror a.c main.c",
    "$CC -Weverything -c a.c",
    "$CC -Xclang -ast-print -c a.c -o -",
];

#[derive(Debug, PartialEq)]
struct Behaviour {
    status: Option<i32>,
    stdout: String,
    stderr: String,
    files: Vec<PathBuf>,
}

/// Both compilers run in the same place, since its name gets into their outputs.
fn observe(
    folder: &Folder,
    compiler: &str,
    wide: bool,
    case: &str,
) -> (Behaviour, BTreeMap<PathBuf, Vec<u8>>) {
    static OWN_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new("(clang-22|pgas-cc): ").unwrap());
    let define = if wide { "sed -i '1i #define WIDE' space.h" } else { "" };
    let outcome = folder.run(&format!(
        "rm -rf ./*; cp \"$REPOSITORY\"/tests/driver/sample/* .; {define}\nCC={compiler}\n{case}"
    ));
    let files = WalkDir::new(folder.path()).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let files: BTreeMap<_, _> =
        files.map(|file| (file.path().to_owned(), std::fs::read(file.path()).unwrap())).collect();
    let [stdout, stderr] =
        [outcome.stdout, outcome.stderr].map(|text| OWN_NAME.replace_all(&text, "cc: ").into());
    let names = files.keys().cloned().collect();
    (Behaviour { status: outcome.status.code(), stdout, stderr, files: names }, files)
}

fn compare(case: &str, wide: bool) -> Result<(), String> {
    let folder = Folder::new();
    let (expected, their_files) = observe(&folder, "$CLANG", wide, case);
    let (found, our_files) = observe(&folder, "$CC", wide, case);
    if found != expected {
        return Err(format!("{case} (wide: {wide})\nclang: {expected:#?}\npgas-cc: {found:#?}"));
    }
    for (path, bytes) in &our_files {
        let mentions = |text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        let is_code =
            path.extension().is_some_and(|extension| ["o", "s"].iter().any(|code| extension == *code));
        // An archive has the random names of temporary objects in it.
        if !wide && their_files[path] != *bytes && !bytes.starts_with(b"!<arch>") {
            return Err(format!("{case}: {} is not clang's", path.display()));
        }
        if wide && is_code && mentions("twice") && !mentions("__pgas_") {
            return Err(format!("{case}: {} was not lowered", path.display()));
        }
    }
    Ok(())
}

fn both_ways(cases: &[&str]) {
    check_each(cases, |case| compare(case, false).and_then(|()| compare(case, true)));
}

#[test]
fn arguments() {
    both_ways(ARGUMENTS);
}

#[test]
fn modes_and_outputs() {
    both_ways(MODES);
}

#[test]
fn probes() {
    both_ways(PROBES);
}

#[test]
fn other_targets_compile_plain_code() {
    compare("$CC -m32 -c a.c; $CC --target=aarch64-linux-gnu -O2 -S a.c", false).unwrap();
}
