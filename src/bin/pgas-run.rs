use std::process::ExitCode;

use clap::Parser;
use pgas_cc::launch::Launch;

fn main() -> ExitCode {
    Launch::parse().exec().unwrap_or_else(|error| {
        eprintln!("pgas-run: error: {error:#}");
        ExitCode::FAILURE
    })
}
