//! Static `pgas_global` variables that an executable and shared objects have in common.

mod common;

use anyhow::Result;
use common::{Shape, pgas_cc, repository, run};

#[test]
fn statics_are_shared_with_linked_and_loaded_libraries() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let build = |source: &str, flags: &str| {
        let mut compile = pgas_cc();
        compile.arg(repository().join("tests/programs/statics/inputs").join(source));
        run(compile.arg("-O2").args(flags.split(' ')).current_dir(folder.path())).success()
    };
    build("linked.c", "-fPIC -shared -o liblinked.so")?;
    build("loaded.c", "-fPIC -shared -o libloaded.so")?;
    for code in ["-fPIE -pie", "-fno-pic -no-pie"] {
        build("host.c", &format!("{code} -rdynamic -L. -llinked -Wl,-rpath,$ORIGIN -o host"))?;
        for shape in [Shape::Machine(2), Shape::TWO_NODES] {
            let output = run(&shape.command(&folder.path().join("host"))).success()?;
            assert_eq!(output, "11 22 31 41 52\n", "{code} on {shape}");
        }
    }
    Ok(())
}
