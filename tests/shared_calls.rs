//! Remote calls to functions in shared libraries, which each process under MPI has at another address.

mod common;

use std::fs;

use anyhow::{Result, ensure};
use common::{Shape, pgas_cc, run};

const LIBRARY: &str = r"
#include <pgas.h>
static void answer(const void *payload, size_t bytes, void *result) { *(int *)result = NUMBER + pgas_here(); }
int NAME(int locale) {
    int result;
    pgas_on(locale, answer, NULL, 0, &result, sizeof result);
    return result;
}";

const PROGRAM: &str = r#"
#include <assert.h>
#include <dlfcn.h>
#include <pgas.h>
int linked(int);
int main(int argc, char **argv) {
    int next = (pgas_here() + 1) % pgas_locales();
    assert(linked(next) == 100 + next);
    void *library = argc == 1 || pgas_here() == 0 ? dlopen("./libloaded.so", RTLD_NOW) : NULL;
    pgas_barrier();
    if (library) assert(((int (*)(int))dlsym(library, "loaded"))(next) == 200 + next);
}"#;

#[test]
fn calls_reach_linked_and_loaded_libraries() -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("library.c"), LIBRARY)?;
    fs::write(folder.path().join("main.c"), PROGRAM)?;
    for arguments in [
        "-shared -fPIC library.c -DNAME=linked -DNUMBER=100 -o liblinked.so",
        "-shared -fPIC library.c -DNAME=loaded -DNUMBER=200 -o libloaded.so",
        "main.c -L. -llinked -Wl,-rpath,$ORIGIN -o main",
    ] {
        run(pgas_cc().args(arguments.split(' ')).current_dir(&folder)).success()?;
    }
    let program = folder.path().join("main");
    for shape in [Shape::Machine(3), Shape::TWO_NODES_OF_TWO] {
        run(shape.command(&program).current_dir(&folder)).success()?;
    }
    let errors =
        run(Shape::Machine(2).command(&program).arg("on one only").current_dir(&folder)).failure()?;
    ensure!(errors.contains("a file that this locale has not loaded"), "{errors}");
    Ok(())
}
