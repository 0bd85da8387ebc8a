//! Memory, transfers, atomics and collectives.

use crate::common::Shape;
use crate::{BOTH_MODES, Program, says_ok, within};

fn nodes(nodes: usize, each: usize) -> Shape {
    Shape::Network { nodes, each }
}

#[test]
fn transfers_match_private_copies() {
    let program = Program::build("transfers.c", &[]);
    program.passes(Shape::Machine(3), &[]);
    program.passes(nodes(3, 2), &[]);
    program.passes(nodes(4, 1), &["count"]);
}

#[test]
fn collectives_work_for_any_shape() {
    let program = Program::build("collectives.c", &[]);
    for shape in [Shape::Machine(1), Shape::Machine(64), nodes(1, 3), nodes(5, 1), nodes(3, 2)] {
        program.passes(shape, &[]);
    }
    says_ok(program.command(nodes(5, 1), &[]).env("PGAS_LOCALES_PER_NODE", "3"), 5);
}

#[test]
fn a_computing_owner_serves_atomics() {
    let program = Program::build("atomics.c", &[]);
    for shape in [Shape::Machine(2), nodes(3, 1)] {
        program.passes(shape, &[]);
    }
}

#[test]
fn allocations_keep_their_promises() {
    let program = Program::build("memory.c", &[]);
    for shape in Shape::USUAL {
        program.passes(shape, &[]);
    }
}

#[test]
fn twenty_thousand_arrays_can_be_live() {
    Program::build("memory.c", &[]).passes(Shape::Machine(1), &["many"]);
}

#[test]
fn memory_needs_no_room_in_dev_shm_and_respects_ulimit() {
    let program = Program::build("memory.c", &[]);
    for shape in BOTH_MODES {
        let small = r#"mount -t tmpfs -o size=64m none /dev/shm; exec "$@""#;
        says_ok(&within("-rm", small, &program.command(shape, &["fill", "300"])), shape.locales());
    }
    for (shape, limit) in [(Shape::Machine(1), "-v"), (Shape::Machine(2), "-v"), (Shape::Machine(1), "-d")] {
        let limited = format!(r#"ulimit {limit} 2000000; exec "$@""#);
        says_ok(&within("-r", &limited, &program.command(shape, &["limited"])), shape.locales());
    }
}
