use std::process::ExitCode;

fn main() -> ExitCode {
    pgas_cc::driver::main(std::env::args_os().skip(1).collect())
}
