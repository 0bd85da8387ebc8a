//! The compiler works away from the checkout, and gives the same bytes wherever it is.

use crate::shell::{Folder, MACHINE};

#[test]
fn the_package_works_from_a_read_only_prefix_without_a_cache() {
    let folder = Folder::with("library");
    folder.check(
        r#"tar xf "$(GZIP_LEVEL=1 "$REPOSITORY/scripts/package" --from "$(dirname "$CC")" .)"
        mv pgas-cc-*-linux 'moved prefix'; chmod -R a-w 'moved prefix'; trap 'chmod -R u+w .' EXIT
        ln -s 'moved prefix/bin/pgas-cc' cc
        XDG_CACHE_HOME=$PWD/cache make -j -f plain.mk CC=./cc
        test ! -e cache
        has 'prefix/lib/pgas-cc/include/pgas.h' < main.d"#,
    );
    folder.prints("program", MACHINE, "4950 99");
}

#[test]
fn many_first_uses_at_once_fill_the_cache_and_a_damaged_one_is_mended() {
    let folder = Folder::with("library");
    folder.check(
        r#"export XDG_CACHE_HOME=$PWD/cache
        seq 6 | xargs -P 6 -I N "$CC" main.c series.c -o programN
        find cache -type f -printf '%f\n' | sort | xargs | is 'libpgas.a pgas.h'
        find cache -type f -exec truncate -s 100 {} +
        "$CC" main.c series.c"#,
    );
    folder.prints("a.out", MACHINE, "4950 99");
}

#[test]
fn without_a_home_only_a_private_folder_is_used() {
    Folder::with("library").check(
        r#"unset XDG_CACHE_HOME; mkdir temporary; export HOME=$PWD/nowhere TMPDIR=$PWD/temporary
        "$CC" -MD -c main.c; has temporary/pgas-cc-cache < main.d
        chmod a+w temporary/pgas-cc-cache-*
        fails "$CC" -c main.c | has 'set XDG_CACHE_HOME.*others can write'"#,
    );
}

#[test]
fn builds_are_reproducible() {
    Folder::with("library").check(
        r#"for flags in -g '-g -fsanitize=address' -flto; do
            for place in one other; do (
                mkdir -p $place; cp ./*.[ch] $place; cd $place
                export XDG_CACHE_HOME=$PWD.cache
                "$CC" -O2 $flags -ffile-prefix-map="$PWD"=. -c main.c series.c; "$CC" -O2 $flags main.o series.o
            ) done
            diff -r one other
        done"#,
    );
}
