//! The runtime gets into exactly the links that need it, and a process has one.

use crate::shell::{Folder, MACHINE, SHAPES};

const ANSWER: &str = "4950 99";

#[test]
fn archives_partial_links_and_other_linkers() {
    let folder = Folder::with("library");
    folder.check(r#""$CC" -O2 -c main.c series.c; ar rcs libseries.a series.o"#);
    for link in [
        r#""$CC" main.o -L. -lseries -Wl,--gc-sections -s"#,
        r#""$CC" -r main.o series.o -o both.o; nm both.o | has 'U pgas_barrier'; "$CC" both.o"#,
        r#""$CC" -fuse-ld=lld main.o -Wl,--whole-archive libseries.a -Wl,--no-whole-archive,--gc-sections"#,
        r#""$CC" -fuse-ld=gold -no-pie main.o series.o"#,
        r#""$CC" -static main.o series.o 2>&1 | is ''; fails ldd a.out"#,
        r#""$CC" -static-pie main.o series.o"#,
        r#""$CC" -nodefaultlibs main.o series.o -lc -lgcc -lgcc_s"#,
        r#"g++ main.o series.o $("$CC" -print-pgas-link-flags)"#,
    ] {
        folder.check(&format!("rm -f a.out; {link}"));
        folder.prints("a.out", MACHINE, ANSWER);
    }
    folder.check(r#"fails "$CC" libseries.a main.o | has 'undefined reference to .series_new'"#);
}

#[test]
fn a_shared_library_with_a_version_script() {
    let folder = Folder::with("library");
    folder.write("exports", "V1 { global: series_*; local: *; };").check(
        r#""$CC" -O2 -fPIC -shared -Wl,-z,defs,--version-script=exports series.c -o libseries.so
        readelf -d libseries.so | has NODELETE
        "$CC" main.c -L. -lseries -Wl,-rpath,'$ORIGIN'
        readelf -d a.out libseries.so | lacks libmpi"#,
    );
    folder.prints("a.out", SHAPES, ANSWER);
}

#[test]
fn libraries_that_are_opened_later_share_the_runtime() {
    let host = r#"#include <dlfcn.h>
        #include <stdio.h>
        #include "series.h"
        int main(void) {
            void *maker = dlopen("./one.so", RTLD_NOW), *adder = dlopen("./two.so", RTLD_NOW);
            long pgas_global *series = ((__typeof__(&series_new))dlsym(maker, "series_new"))(100);
            dlclose(maker);
            long sum = ((__typeof__(&series_sum))dlsym(adder, "series_sum"))(series, 100);
            if (pgas_here() == 0) printf("%ld %ld\n", sum, series[99]);
            pgas_barrier();
        }"#;
    let folder = Folder::with("library");
    folder
        .write("host.c", host)
        .check(r#""$CC" -O2 -fPIC -shared series.c -o one.so; cp one.so two.so; "$CC" host.c"#);
    folder.prints("a.out", SHAPES, ANSWER);
}

#[test]
fn plain_code_gets_nothing_of_ours() {
    Folder::with("sample").check(
        r#"for flags in '-shared -fPIC' '-shared -fPIC -nostdlib' -static -Wl,--no-as-needed; do
            "$CC" -include pgas.h $flags a.c main.c -o ours; "$CLANG" $flags a.c main.c -o theirs; cmp ours theirs
        done"#,
    );
}

#[test]
fn an_object_from_an_incompatible_compiler_is_named() {
    let symbol = pgas_abi::table_symbol!();
    Folder::with("library").check(&format!(
        r#""$CC" -fPIC -c main.c series.c
        objcopy --redefine-sym {symbol}={symbol}99 series.o; ar rcs libseries.a series.o
        fails "$CC" main.o series.o | has "'series.o' was compiled by an incompatible pgas-cc"
        fails "$CC" -shared main.o -L. -lseries | has "libseries.a' was compiled by an incompatible pgas-cc""#
    ));
}
