//! Real projects build and run, and their objects are clang's byte for byte. So is the llc route's code.

use crate::shell::Folder;

fn build(project: &str, flags: &str, expected: &str) {
    let printed = Folder::new().check(&format!(
        r#"source=$("$REPOSITORY/scripts/fetch-projects")/{project}
        shopt -s extglob
        files=("$source"/!(wasm*).c)
        mkdir clang ours llc
        (cd clang; "$CLANG" {flags} -c "${{files[@]}}")
        (cd ours; "$CC" {flags} -c "${{files[@]}}")
        (cd llc; "$CC" {flags} -fpgas-force-llc -c "${{files[@]}}")
        diff -r clang ours
        # A trip through bitcode can reorder the pieces of a variable's location.
        llvm-strip --strip-debug clang/*.o llc/*.o; diff -r clang llc
        "$CC" -I "$source" "$REPOSITORY/tests/driver/projects/run_{project}.c" ours/*.o -lm; ./a.out"#
    ));
    assert_eq!(printed.trim_end(), expected);
}

#[test]
fn lua() {
    build("lua", "-O2", "98,99,100\t1.414\tfalse");
}

#[test]
fn zlib() {
    build("zlib", "-O2 -g -fdebug-compilation-dir=. -fPIC -DHAVE_UNISTD_H", "1 0 cbf43926");
}

#[test]
fn sqlite() {
    build("sqlite", "-O0", "250500");
}

#[test]
#[ignore = "takes minutes"]
fn sqlite_optimised() {
    build("sqlite", "-O2", "250500");
}
