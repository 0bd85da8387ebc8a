//! A C compiler for programs whose pointers reach across processes.
//!
//! Imports point one way: `driver` → `pipeline` → `passes` → `analysis` → `ir`.

#![deny(unsafe_code)]

pub mod analysis;
mod debugger;
pub mod diagnostic;
pub mod driver;
pub mod embedded;
pub mod ir;
pub mod launch;
pub mod options;
mod page;
pub mod passes;
pub mod pipeline;
pub mod whole_program;
