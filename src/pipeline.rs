//! The passes, in order.

use std::path::Path;

use inkwell::context::Context;
use inkwell::module::Module;

use crate::diagnostic::Diagnostic;
use crate::options::Options;

pub enum Outcome {
    /// The module has no wide pointer, and nothing was written.
    Plain,
    /// The output holds the lowered module. The diagnostics are warnings and remarks.
    Lowered(Vec<Diagnostic>),
    /// At least one of the diagnostics is an error, and nothing was written.
    Refused(Vec<Diagnostic>),
}

/// Lowers the bitcode in `input`, as clang's front end left it, to bitcode in `output`.
pub fn run(input: &Path, _output: &Path, _options: &Options) -> anyhow::Result<Outcome> {
    let context = Context::create();
    Module::parse_bitcode_from_path(input, &context).map_err(|error| anyhow::anyhow!("{error}"))?;
    Ok(Outcome::Plain)
}
