use std::process::ExitCode;

use clap::Parser;
use pgas_cc::launch::Launch;

fn main() -> ExitCode {
    let Err(error) = Launch::parse().exec();
    eprintln!("pgas-run: error: {error:#}");
    ExitCode::FAILURE
}
