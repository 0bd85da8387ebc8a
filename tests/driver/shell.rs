//! Runs shell scripts in a folder of their own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::common::{self, Outcome, Shape};

/// `$CC` is the compiler under test and `$CLANG` the reference. LLVM's tools are last on `PATH`.
/// `has TEXT` and `lacks TEXT` check their input for a pattern, and `fails` checks a command's status.
const PRELUDE: &str = r#"
set -o pipefail
has() { local text; text=$(cat); grep -aqE -- "$1" <<<"$text" || { echo "no '$1' in: $text" >&2; return 1; }; }
lacks() { ! grep -aE -- "$1" >&2; }
fails() { ! "$@" 2>&1; }
is() { local text; text=$(cat); [[ $text == "$1" ]] || { echo "got '$text', not '$1'" >&2; return 1; }; }
"#;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A copy of a folder under `tests/driver`.
    pub fn with(fixture: &str) -> Self {
        let folder = Self::new();
        folder.check(&format!(r#"cp -r "$REPOSITORY/tests/driver/{fixture}/." ."#));
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path().join(name), text).unwrap();
        self
    }

    pub fn command(&self, script: &str) -> Command {
        let clang = PathBuf::from(common::llvm_tool("clang").get_program());
        let mut path = clang.parent().unwrap().as_os_str().to_owned();
        path.push(":");
        path.push(std::env::var_os("PATH").unwrap());
        let mut bash = Command::new("bash");
        bash.arg("-c").arg(format!("{PRELUDE}{script}")).current_dir(self.path()).env("PATH", path);
        bash.env("CC", common::pgas_cc().get_program()).env("CLANG", "clang-22").env("LC_ALL", "C");
        bash.env("REPOSITORY", common::repository()).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        bash.env_remove("MAKEFLAGS").env_remove("CFLAGS").env_remove("LDFLAGS").env_remove("NO_COLOR");
        bash
    }

    pub fn run(&self, script: &str) -> Outcome {
        common::run_within(&self.command(script), 900)
    }

    /// Every command of the script must succeed. Returns what it printed.
    #[track_caller]
    pub fn check(&self, script: &str) -> String {
        let outcome = self.run(&format!("set -e; trap 'echo \"failed: $BASH_COMMAND\" >&2' ERR\n{script}"));
        assert!(outcome.status.success(), "{}\n{}\n{}", outcome.status, outcome.stdout, outcome.stderr);
        outcome.stdout
    }

    /// The program prints this in every such shape of job.
    #[track_caller]
    pub fn prints(&self, program: &str, shapes: &[Shape], expected: &str) {
        for shape in shapes {
            let printed = common::run(shape.command(&self.path().join(program)).current_dir(self.path()));
            assert_eq!(printed.success().unwrap().trim_end(), expected, "{program} on {shape}");
        }
    }
}

/// A wide access that was left as a local one fails in both.
pub const SHAPES: &[Shape] = &[Shape::Machine(3), Shape::TWO_NODES];
pub const MACHINE: &[Shape] = &[Shape::Machine(3)];

/// Runs the cases side by side, and reports all that fail.
#[track_caller]
pub fn check_each<T: Sync>(cases: &[T], check: impl Fn(&T) -> Result<(), String> + Sync) {
    use rayon::prelude::*;
    let failures: Vec<_> = cases.par_iter().filter_map(|case| check(case).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
