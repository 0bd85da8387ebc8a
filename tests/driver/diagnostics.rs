//! What the driver itself says.

use crate::shell::Folder;

const REFUSED: &str = "#include <pgas.h>\r\n#include <stdlib.h>\r\n\
                       void f(char pgas_global *p) {\r\n\t/* é */ free(p);\r\n}\r\n";

#[test]
fn an_error_has_its_line_and_a_caret_without_debug_information() {
    let folder = Folder::new();
    let printed =
        folder.write("a b.c", REFUSED).check(r#"touch 'a b.o'; fails "$CC" -c 'a b.c'; test ! -e 'a b.o'"#);
    assert!(printed.starts_with("a b.c:4:16: error: "), "{printed}");
    assert!(
        printed.contains("\n    4 |         /* é */ free(p);\n      |                      ^\n"),
        "{printed}"
    );
}

#[test]
fn errors_have_colour_on_a_terminal() {
    Folder::new().write("a.c", REFUSED).check(
        r#"export TERM=xterm
        fails script -qec "$CC -c a.c" /dev/null | has $'\e\\[0;1;31merror: '
        fails script -qec "$CC -c a.c -fno-color-diagnostics" /dev/null | lacks $'\e'"#,
    );
}

#[test]
fn warning_flags_apply_to_our_warnings() {
    let source = "#include <pgas.h>\n#include <stdlib.h>\nint pgas_global *f(void) { return (int pgas_global *)malloc(4); }";
    Folder::new().write("a.c", source).check(
        r#""$CC" -c a.c 2>&1 | has '^a.c:3:[0-9]+: warning: .*\[-Wpgas\]'
        for flags in -w -Wno-pgas '-w -Werror'; do "$CC" -c a.c $flags 2>&1 | is ''; done
        "$CC" -c a.c -Werror -Wno-error=pgas 2>&1 | has warning:
        for flag in -Werror -Werror=pgas; do fails "$CC" -c a.c $flag | has 'error: .*\[-Werror,-Wpgas\]'; done
        test ! -e a.o"#,
    );
}

#[test]
fn remarks_come_on_request_and_in_input_order() {
    Folder::with("library").check(
        r#""$CC" -O2 -c main.c series.c 2>&1 | is ''
        echo -Rpgas > words
        "$CC" -O2 @words -c main.c series.c 2>&1 | grep ': remark: ' | cut -d: -f1 | uniq | xargs | is 'main.c series.c'"#,
    );
}

#[test]
fn a_wide_array_parameter_gets_the_spelling_that_works() {
    let source =
        "#include <pgas.h>\nvoid f(int n, double pgas_global a[], int pgas_global grid[n][n + 1]) {}\n";
    Folder::new().write("a.c", source).check(
        r#"for mode in -c -fsyntax-only '-c -fcolor-diagnostics'; do
            fails "$CC" $mode a.c > said
            grep -F "write '*a' for 'a[]'" said
            grep -F "write '(*grid)[n + 1]' for 'grid[n][n + 1]'" said
        done
        sed -i 's/a\[\]/*a/; s/grid\[n\]/(*grid)/' a.c; "$CC" -c a.c"#,
    );
}

#[test]
fn our_options_are_in_the_help_and_a_misspelt_one_is_refused() {
    Folder::with("sample").check(
        r#""$CC" --help > help; for flag in -fno-pgas-bulk -Rpgas -fsanitize; do has $flag < help; done
        fails "$CC" -fno-pgas-bluk -c a.c | has "unknown argument '-fno-pgas-bluk'.*bulk"
        echo @loop > loop; fails "$CC" @loop | has "recursive expansion of '@loop'"
        fails "$CC" -DWIDE -m32 -c a.c | has 'x86-64'"#,
    );
}

#[test]
fn a_missing_or_wrong_tool_is_named_with_what_to_install() {
    Folder::with("sample").check(
        r#"mkdir bin
        tool() { printf '#!/bin/sh\n%s\n' "$2" > bin/$1; chmod +x bin/$1; }
        compile() { PATH=$PWD/bin "$CC" -DWIDE -c a.c; }
        fails compile | has 'clang was not found.*apt install clang-22'
        tool clang "echo 'Debian clang version 14.0.6' >&2; echo ' \"clang\" \"-cc1\"' >&2"
        fails compile | has 'is version 14.0.6.*apt install clang-22'
        ln -s "$(command -v "$CLANG")" bin/clang-22
        tool llc-22 '[ "$1" = --version ] && echo "LLVM version 14.0.6"'
        fails compile | has 'llc-22. is version 14.0.6.*llvm-22'"#,
    );
}
