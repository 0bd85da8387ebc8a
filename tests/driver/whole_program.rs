//! With `-flto` the pipeline sees across files, and the link means what it meant.

use crate::common::Shape;
use crate::shell::Folder;

const JOINED: &str = "15 in 1";
const APART: &str = "15 in 3";

#[track_caller]
fn after(folder: &Folder, script: &str, expected: &str) {
    folder.check(&format!("rm -f a.out ./*.a; {script}"));
    folder.prints("a.out", &[Shape::TWO_NODES], expected);
}

fn compiled() -> Folder {
    let folder = Folder::with("across");
    folder.check(r#""$CC" -O2 -flto -c main.c get.c scale.c"#);
    folder
}

#[test]
fn calls_across_files_are_inlined_before_lowering() {
    let folder = Folder::with("across");
    after(&folder, r#""$CC" -O2 ./*.c"#, APART);
    after(&folder, r#""$CC" -O2 -flto -Rpgas ./*.c 2>&1 | has 'optimised across 3 files'"#, JOINED);
    after(&folder, r#""$CC" -O2 -g -flto=thin -fuse-ld=lld ./*.c 2>&1 | is ''"#, JOINED);
    after(&folder, r#""$CC" -O2 -flto -fno-pgas-opt -c ./*.c; "$CC" -flto ./*.o"#, APART);
}

#[test]
fn only_the_archive_members_that_the_linker_takes_are_joined() {
    let folder = compiled();
    folder.check(r#"sed 's/->./->z/' get.c > unused.c; "$CC" -O2 -flto -c unused.c"#);
    after(&folder, r#"llvm-ar rcs libp.a get.o scale.o unused.o; "$CC" -flto main.o -L. -lp"#, JOINED);
    after(&folder, r#"llvm-ar rcsT p.a get.o scale.o unused.o; "$CC" -flto main.o p.a"#, JOINED);
    after(&folder, r#"llvm-ar rcs p.a unused.o scale.o; "$CC" -flto -fuse-ld=lld main.o get.o p.a"#, JOINED);
    let whole =
        r#"llvm-ar rcs p.a get.o scale.o; "$CC" -flto main.o -Wl,--whole-archive p.a -Wl,--no-whole-archive"#;
    after(&folder, whole, APART);
}

#[test]
fn an_earlier_archive_does_not_capture_a_later_reference() {
    let script = r#"echo 'long factor(void); long scale(long value) { return factor() * value; }' > scale.c
        "$CC" -O2 -flto -c scale.c
        for n in 10 99; do echo "long factor(void) { return $n; }" | "$CC" -x c -c - -o $n.o; ar rcs $n.a $n.o; done
        "$CC" -flto main.o 99.a get.o scale.o 10.a -Rpgas 2>&1 | has 'which archive members'"#;
    after(&compiled(), script, APART);
}

#[test]
fn weak_symbols_and_wrapping_bind_as_the_linker_says() {
    let folder = compiled();
    let weak = r#"weak() { echo "__attribute__((weak)) long scale(long v) { return $1 * v; }" | "$CC" -O2 $2 -x c -c - -o $1.o; }
        weak 20; weak 30 -flto; "$CC" -flto main.o get.o 20.o 30.o"#;
    after(&folder, weak, "25 in 2");
    let wrap = r#"echo 'long __wrap_scale(long v) { return 40 * v; }' > wrap.c; "$CC" -c wrap.c
        "$CC" -flto -fuse-ld=lld main.o get.o scale.o wrap.o -Wl,--wrap=scale"#;
    after(&folder, wrap, "45 in 3");
}

#[test]
fn plain_objects_and_other_drivers_get_lowered_code() {
    let folder = compiled();
    after(&folder, r#""$CLANG" -flto main.o get.o scale.o $("$CC" -print-pgas-link-flags)"#, APART);
    after(&folder, r#""$CC" -O2 -c scale.c; "$CC" -flto main.o get.o scale.o"#, "15 in 2");
    folder.check(r#"cp get.o again.o; fails "$CC" -flto ./*.o | has 'multiple definition'"#);
}

#[test]
fn vector_loops_are_interleaved_four_times_whoever_vectorises_them() {
    let folder = Folder::with("across");
    let twice = "void twice(double *p, long n) { for (long i = 0; i < n; i++) p[i] *= 3; }";
    folder
        .write("wide.c", format!("#include <pgas.h>\n{twice}\nvoid wide(int pgas_global *p) {{ *p = 1; }}"));
    let script = r#""$CLANG" -O2 -c -I"$("$CC" -print-pgas-include-dir)" wide.c -Rpass=loop-vectorize 2>&1 | has 'count: 2'
        "$CC" -O2 -c wide.c -Rpass=loop-vectorize 2>&1 | has 'interleaved count: 4'
        "$CC" -O2 -flto=thin -fPIC -c wide.c get.c scale.c
        for flags in '' 'get.o scale.o' -fuse-ld=lld; do
            "$CC" -O2 -flto=thin -shared wide.o $flags -Wl,-plugin-opt=-pass-remarks=loop-vectorize 2>&1 | has 'count: 4'
        done

        llvm-ar rcs unused.a wide.o; echo 'int main(void) {}' > plain.c
        "$CC" -O2 -flto plain.c unused.a -v 2>&1 | lacks interleave"#;
    folder.check(script);
}
