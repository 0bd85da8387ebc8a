//! On the llc route, no flag of clang's is lost.

use crate::shell::{Folder, check_each};

/// llc finishes these.
const TRANSLATED: &[&str] = &[
    "-O0",
    "-O1 -fno-pic",
    "-O2 -fPIC -ffunction-sections -fdata-sections",
    "-O3 -fno-unique-section-names -ffunction-sections -fno-addrsig",
    "-Os -fno-zero-initialized-in-bss -fcommon -fno-use-init-array",
    "-Oz -fstack-protector-strong -fcf-protection -fno-omit-frame-pointer -mno-red-zone",
    "-O2 -mcmodel=large",
    "-O2 -mcmodel=medium -mlarge-data-threshold=16",
    "-O2 -femulated-tls",
    "-O2 -fPIC -mtls-dialect=gnu2 -fno-plt",
    "-O2 -fPIC -ftls-model=initial-exec -fvisibility=hidden -Wa,-mrelax-relocations=no",
    "-O2 -march=haswell -ffp-contract=fast",
    "-O2 -march=haswell -ffp-contract=off",
    "-O3 -march=native -ffast-math",
    "-O2 -mavx2 -falign-loops=64 -fstack-size-section -fstack-clash-protection",
    "-O0 -g -mrelax-all",
    "-O2 -g",
    "-O2 -gdwarf-4 -gstrict-dwarf",
    "-O2 -g -glldb",
    "-O2 -gline-tables-only",
    "-O2 -g -gsplit-dwarf",
    "-O2 -fno-asynchronous-unwind-tables -fwrapv -fno-strict-aliasing -fno-builtin -pthread",
];

/// clang's back end finishes these.
const UNTRANSLATED: &[&str] = &[
    "-O2 -g -gz",
    "-O2 -g -fstack-usage",
    "-O2 -Wa,--noexecstack -Wa,--fatal-warnings",
    "-O2 -fbasic-block-sections=all",
    "-O2 -mbranches-within-32B-boundaries",
    "-O2 -fpatchable-function-entry=4 -pg",
];

fn gives_clangs_files(flags: &str, route: &str) -> Result<(), String> {
    let outcome = Folder::with("sample").run(&format!(
        r#"set -e
        "$CLANG" {flags} -c varied.c; mkdir clang; mv varied.[!c]* clang
        "$CC" {flags} -fpgas-force-llc -v -c varied.c 2>&1 | {route} '/llc(-22)?" '
        for file in clang/*; do cmp "$file" "${{file#clang/}}"; done"#
    ));
    outcome.status.success().then_some(()).ok_or(format!("{flags}: {}{}", outcome.stdout, outcome.stderr))
}

#[test]
fn llc_is_told_what_the_ir_does_not_say() {
    check_each(TRANSLATED, |flags| gives_clangs_files(flags, "has"));
}

#[test]
fn clang_finishes_what_llc_cannot_express() {
    check_each(UNTRANSLATED, |flags| gives_clangs_files(flags, "lacks"));
}

#[test]
fn source_locations_stay_out_of_an_object_without_debug_information() {
    Folder::with("sample").check(r#""$CC" -DWIDE -O2 -c a.c 2>&1 | is ''; readelf -S a.o | lacks debug_"#);
}

#[test]
fn the_back_end_obeys_warning_flags() {
    let source = "#include \"a.c\"\nvoid use(char *);\nvoid big(void) { char bytes[999]; use(bytes); }\n";
    Folder::with("sample").write("big.c", source).check(
        r#"build() { "$CC" -DWIDE -Wframe-larger-than=500 -c big.c "$@"; }
        build 2>&1 | has 'warning: .*stack frame size'
        build -w 2>&1 | is ''
        fails build -Werror | has 'error: .*stack frame size'
        test ! -e big.o"#,
    );
}

#[test]
fn ir_inputs_are_lowered() {
    Folder::with("sample").check(
        r#""$CLANG" -DWIDE -O1 -emit-llvm -S a.c; "$CLANG" -DWIDE -O1 -emit-llvm -c a.c
        for input in a.ll a.bc; do "$CC" $input -O2 -S -emit-llvm -o - | has __pgas_table; done
        "$CC" -x ir - -O2 -S -o - < a.bc | has __pgas_table"#,
    );
}

#[test]
fn save_temps_keeps_the_ir_after_each_pass() {
    Folder::with("sample").check(r#""$CC" -DWIDE -O2 -save-temps -c a.c; has __pgas_table < a.*-lower.ll"#);
}

#[test]
fn the_attribute_is_found_however_it_is_spelt() {
    let cases = [
        ("#define S __attribute__((__address_space__(100)))", ""),
        ("#define S [[clang::address_space(100)]]", "-std=c23"),
        ("#define GLUE(a, b) a##b\n#define S __attribute__((GLUE(address_, space)(100)))", ""),
        ("#define S __attribute__((addr\\\ness_space(100)))", ""),
        (
            "#undef address_space\n#pragma GCC system_header\n#define S __attribute__((address_space(100)))",
            "-w",
        ),
        ("", "'-DS=__attribute__((address_space(100)))'"),
        ("", "-x c++ -undef '-DS=__attribute__((address_space(100)))'"),
    ];
    check_each(&cases, |(header, flags)| {
        let folder = Folder::new();
        folder.write("s.h", header).write("a.c", "#include \"s.h\"\nint f(int S *p) { return *p; }");
        let outcome = folder.run(&format!(r#""$CC" {flags} -S a.c -o - | has __pgas_table"#));
        outcome.status.success().then_some(()).ok_or(format!("{header} {flags}: {}", outcome.stderr))
    });
}
