//! The runtime that pgas-cc links into programs. docs/runtime.md describes its parts.
//!
//! `exports` lists every entry point, and `image` holds the constructor from which all else starts.

mod access;
mod api;
pub mod array;
pub mod atomic;
mod cast;
pub mod collective;
pub mod ending;
mod exports;
pub mod fault;
mod heap;
pub mod image;
pub mod job;
pub mod layout;
mod leaks;
mod libc;
mod library;
mod memory;
mod mpi;
pub mod net;
mod os;
mod profile;
mod region;
pub mod segment;
mod start;
pub mod transfer;

pub use fault::Site;
