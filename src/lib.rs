//! A C compiler for programs whose pointers reach across processes.
//!
//! Imports point one way: `driver` → `pipeline` → `passes` → `analysis` → `ir`. `launch` is `pgas-run`, and
//! uses none of them.

#![deny(unsafe_code)]

mod analysis;
pub mod diagnostic;
pub mod driver;
pub mod embedded;
pub mod ir;
pub mod launch;
pub mod options;
pub mod passes;
pub mod pipeline;
mod whole_program;
