//! A PGAS library and program under each build system, with nothing but `CC` set.

use crate::shell::{Folder, SHAPES};

const ANSWER: &str = "4950 99";

#[test]
fn make() {
    let folder = Folder::with("library");
    folder.check("make -j -f plain.mk; make -q -f plain.mk; has pgas.h < main.d");
    folder.prints("program", SHAPES, ANSWER);
}

#[test]
fn cmake() {
    let folder = Folder::with("library");
    folder.check(
        "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release | has 'identification is Clang 22'
         ninja -C build; ninja -C build | has 'no work to do'",
    );
    folder.prints("build/program", SHAPES, ANSWER);
}

#[test]
fn cmake_archives_a_library_for_link_time_optimisation() {
    let folder = Folder::with("library");
    folder.check(
        "sed -i s/SHARED/STATIC/ CMakeLists.txt
         cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON
         ninja -v -C build | has flto",
    );
    folder.prints("build/program", SHAPES, ANSWER);
}

#[test]
fn meson() {
    let folder = Folder::with("library");
    folder.check("meson setup build; ninja -C build; ninja -C build | has 'no work to do'");
    folder.prints("build/program", SHAPES, ANSWER);
}

#[test]
fn autotools_with_libtool() {
    let folder = Folder::with("library");
    folder.check(
        r#"autoreconf -i; ./configure --prefix="$PWD/usr"; make install; test -e usr/lib/libseries.so"#,
    );
    folder.prints("usr/bin/program", SHAPES, ANSWER);
}

#[test]
fn ccache_in_front() {
    let folder = Folder::with("library");
    folder.check(
        r#"export CCACHE_DIR=$PWD/cache
        for object in first.o series.o; do ccache "$CC" -O2 -c series.c -o $object; done
        ccache --print-stats | has '(direct|preprocessed)_cache_hit\s1'
        cmp first.o series.o
        ccache "$CC" -O2 -fno-pgas-opt -c series.c -o other.o
        ccache --print-stats | has 'cache_miss\s2'
        "$CC" main.c series.o -o program"#,
    );
    folder.prints("program", SHAPES, ANSWER);
}
