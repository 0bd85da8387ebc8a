//! pgas-cc as a drop-in `CC`. Most tests are short shell scripts, since that is how users meet it.

#[path = "../common/mod.rs"]
mod common;

mod build_systems;
mod code_generation;
mod diagnostics;
mod differential;
mod installation;
mod instrumentation;
mod interruption;
mod linking;
mod real_projects;
mod shell;
mod whole_program;
