//! A C compiler for programs whose pointers reach across processes.
//!
//! Imports point one way: `driver` → `pipeline` → `passes` → `analysis` → `ir`.

pub mod diagnostic;
pub mod driver;
pub mod embedded;
pub mod options;
pub mod pipeline;
