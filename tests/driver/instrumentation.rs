//! Sanitizers, coverage, profiles and OpenMP work on modules with wide pointers.

use crate::shell::{Folder, MACHINE, SHAPES};

#[test]
fn instrumented_programs_give_the_answer() {
    let folder = Folder::with("library");
    for flags in
        ["-fsanitize=address,undefined", "-D_FORTIFY_SOURCE=3 -fstack-protector-all", "-flto", "-flto=thin"]
    {
        folder.check(&format!(r#""$CC" -O2 {flags} main.c series.c"#));
        folder.prints("a.out", MACHINE, "4950 99");
    }
}

#[test]
fn sanitizers_find_faults() {
    let source = "#include <pgas.h>\n#include <stdlib.h>\n\
        int main(int argc, char **argv) {\n\
            int pgas_global *wide = pgas_alloc(4);\n\
            volatile int *plain = malloc(4);\n\
            *wide = 0x7fffffff;\n\
            plain[argc] = *wide + argc;\n\
        }\n";
    Folder::new().write("a.c", source).check(
        r#""$CC" -O1 -fsanitize=address,signed-integer-overflow a.c
        fails ./a.out > said; has 'a.c:7:.*signed integer overflow' < said; has heap-buffer-overflow < said"#,
    );
}

#[test]
fn coverage_counts_source_lines_although_loops_are_cloned() {
    Folder::with("library").check(
        r#""$CC" -O2 --coverage -c main.c series.c; "$CC" --coverage main.o series.o; ./a.out
        llvm-cov gcov -t series.c | has ' 101: +13:.*sum \+='
        "$CC" -O2 -fprofile-instr-generate -fcoverage-mapping main.c series.c; ./a.out
        llvm-profdata merge default.profraw -o profile
        llvm-cov show a.out -instr-profile profile series.c | has '13\| +101\|.*sum \+='"#,
    );
}

#[test]
fn a_profile_guides_the_next_build() {
    let folder = Folder::with("library");
    folder.check(
        r#""$CC" -O2 -fprofile-generate main.c series.c; ./a.out
        llvm-profdata merge ./*.profraw -o profile
        "$CC" -O2 -fprofile-use=profile -Werror -S -emit-llvm series.c -o - | has '"function_entry_count", i64 1'
        "$CC" -O2 -fprofile-use=profile -Werror main.c series.c"#,
    );
    folder.prints("a.out", MACHINE, "4950 99");
}

#[test]
fn openmp_loops_reach_wide_memory() {
    let folder = Folder::with("library");
    folder.check(
        r#"sed -i '/sum += /i #pragma omp parallel for simd num_threads(2) reduction(+ : sum)' series.c
        "$CC" -O2 -fopenmp -Werror main.c series.c; nm a.out | has __kmpc_fork_call"#,
    );
    folder.prints("a.out", SHAPES, "4950 99");
}
