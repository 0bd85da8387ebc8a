//! The runtime beside threads, the program's own MPI calls, and its child processes.

use crate::common::{Shape, run};
use crate::{BOTH_MODES, Program, mpi_flags, strs};

#[test]
fn pthreads_and_openmp_use_wide_pointers() {
    let program = Program::build("threads.c", &["-O2", "-fopenmp"]);
    for shape in BOTH_MODES {
        program.passes(shape, &[]);
    }
}

#[test]
fn a_program_may_call_mpi() {
    let program = Program::build("with_mpi.c", &strs(&mpi_flags()));
    program.passes(Shape::TWO_NODES_OF_TWO, &[]);
    program.passes(Shape::TWO_NODES, &["thread"]);
    program.passes(Shape::Network { nodes: 1, each: 1 }, &[]);
    // Each locale would be rank 0 of a world of its own.
    let errors = run(&program.command(Shape::Machine(2), &[])).failure().unwrap();
    assert!(errors.contains("this program calls MPI, which PGAS_LOCALES does not start"), "{errors}");
}

#[test]
fn a_child_process_is_no_part_of_the_job() {
    let program = Program::build("children.c", &[]);
    for shape in Shape::USUAL {
        program.passes(shape, &[]);
    }
}

#[test]
fn leak_sanitizer_reports_the_programs_leaks_and_not_those_of_mpi() {
    let program = Program::build("leaks.c", &["-fsanitize=address"]);
    program.passes(Shape::TWO_NODES_OF_TWO, &[]);
    let errors = run(&program.command(Shape::TWO_NODES, &["leak"])).failure().unwrap();
    assert!(errors.contains("LeakSanitizer: detected memory leaks"), "{errors}");
}
