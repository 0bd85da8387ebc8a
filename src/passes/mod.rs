//! The passes, a file or folder each, and what they share. `pipeline.rs` puts them in order.

pub mod aggregate;
pub mod attributes;
pub mod casts;
pub mod expand;
pub mod lower;
pub mod promote;
pub mod verify;

mod arms;
mod report;
mod unit;

pub use report::Report;
pub use unit::Unit;
