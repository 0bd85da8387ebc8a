//! The passes, a file or folder each, and what they share. `pipeline.rs` puts them in order.

pub mod aggregate;
pub mod attributes;
pub mod bases;
pub mod casts;
pub mod check;
pub mod expand;
pub mod fields;
pub mod forall;
pub mod library;
pub mod lower;
pub mod masked;
pub mod origins;
pub mod prefetch;
pub mod promote;
pub mod region;
pub mod seal;
pub mod statics;
pub mod verify;
pub mod version;
pub mod windows;

mod arms;
mod clone;
mod report;
mod sites;
mod unit;

pub use report::Report;
pub use unit::Unit;
