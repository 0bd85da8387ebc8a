//! What goes into users' programs. It is part of the compiler's executable, so an install is one file.

/// `pgas.h`
pub const HEADER: &[u8] = include_bytes!("../toolchain/include/pgas.h");

/// A static library with one member, which the linker takes only if the program uses a PGAS feature.
pub const RUNTIME_ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libpgas.a"));

/// What follows the archive on a link line, for the linker or for a compiler driver.
pub const RUNTIME_LINK_ARGS: &[&str] = &["-lpthread", "-ldl"];
