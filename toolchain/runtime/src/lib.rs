//! The runtime that pgas-cc links into programs. docs/runtime.md describes its parts.
//!
//! `exports` lists every entry point, and `image` holds the constructor from which all else starts.

mod access;
mod api;
mod array;
mod atomic;
mod cast;
mod collective;
mod ending;
mod exports;
mod fault;
mod heap;
pub mod image;
mod job;
mod layout;
mod leaks;
mod libc;
mod library;
mod loader;
mod memory;
mod mpi;
mod net;
mod os;
mod profile;
mod region;
mod segment;
mod start;
mod transfer;

use fault::Site;
