//! One command of clang's plan.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::Result;

use super::Invocation;
use super::console::{Console, Failure, Step};
use super::response;
use crate::options::Level;

/// The compiler's actions that generate code.
pub const ACTIONS: &[&str] = &["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

/// Linux takes at least this many bytes of arguments and environment; half is left for the environment.
const LONGEST_COMMAND: usize = 128 * 1024 / 2;

/// The status that a shell gives a command that SIGPIPE ended.
const BROKEN_PIPE: u8 = 128 + libc::SIGPIPE as u8;

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub program: PathBuf,
    pub words: Vec<OsString>,
}

impl Job {
    /// Whether this is clang's compiler proper. Its last three words are `-x`, a language and the input.
    pub fn is_cc1(&self) -> bool {
        self.words.first().is_some_and(|word| word == "-cc1")
    }

    /// clang passes this flag to every ELF linker.
    pub fn is_link(&self) -> bool {
        self.has("--eh-frame-hdr")
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.words.iter().any(|word| starts_with(word, prefix))
    }

    /// The word after the last use of the flag.
    pub fn value(&self, flag: &str) -> Option<&OsStr> {
        self.words.windows(2).rfind(|pair| pair[0] == flag).map(|pair| pair[1].as_os_str())
    }

    pub fn output(&self) -> Option<&Path> {
        self.value("-o").map(Path::new)
    }

    pub fn input(&self) -> &Path {
        self.words.last().map_or(Path::new("-"), Path::new)
    }

    pub fn reads_ir(&self) -> bool {
        self.value("-x").is_some_and(|language| language == "ir")
    }

    pub fn level(&self) -> Level {
        let level = |word: &OsString| match word.to_str()?.strip_prefix("-O")? {
            "0" => Some(Level::O0),
            "" | "1" | "g" => Some(Level::O1),
            "2" => Some(Level::O2),
            "s" => Some(Level::Os),
            "z" => Some(Level::Oz),
            other => (other == "fast" || other.parse::<u32>().is_ok()).then_some(Level::O3),
        };
        self.words.iter().rev().find_map(level).unwrap_or_default()
    }

    /// The same compiler job, stopping at another stage.
    pub fn with_action(&self, action: &str, output: &Path) -> Self {
        self.clone()
            .without(|word| ACTIONS.iter().any(|action| word == *action))
            .with([action])
            .with_value("-o", output)
    }

    /// Adds flags to a compiler job, after those that it has.
    pub fn with(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let end = self.words.iter().rposition(|word| word == "-x").unwrap_or(1);
        self.words.splice(end..end, flags.into_iter().map(Into::into));
        self
    }

    pub fn without(mut self, unwanted: impl Fn(&OsStr) -> bool) -> Self {
        self.words.retain(|word| !unwanted(word));
        self
    }

    /// Drops each use of the flag with the word after it.
    pub fn without_value(mut self, flag: &str) -> Self {
        while let Some(at) = self.words.windows(2).position(|pair| pair[0] == flag) {
            self.words.drain(at..at + 2);
        }
        self
    }

    pub fn with_value(self, flag: &str, value: impl AsRef<OsStr>) -> Self {
        self.without_value(flag).with([flag.as_ref(), value.as_ref()])
    }

    pub fn with_input(mut self, language: &OsStr, input: impl AsRef<OsStr>) -> Self {
        self.words.pop();
        self = self.without_value("-x");
        self.words.extend(["-x".as_ref(), language, input.as_ref()].map(OsString::from));
        self
    }

    pub fn command(&self, invocation: &Invocation) -> Result<Command> {
        let mut command = Command::new(&self.program);
        if self.words.iter().map(|word| word.len() + 1).sum::<usize>() <= LONGEST_COMMAND {
            command.args(&self.words);
        } else {
            let (mode, rest) = self.words.split_at(self.is_cc1().into());
            command.args(mode).args(response::write(&invocation.scratch, rest)?);
        }
        Ok(command)
    }

    pub fn run(&self, invocation: &Invocation, console: &mut Console) -> Step {
        self.announce(invocation, console);
        let status = console.run(&mut self.command(invocation)?)?;
        self.check(status, console)
    }

    /// Prints the command under `-v`, in the form that CMake and libtool read.
    pub fn announce(&self, invocation: &Invocation, console: &mut Console) {
        if !invocation.arguments.verbose() {
            return;
        }
        let mut line = vec![b' '];
        response::quote(&mut line, self.program.as_os_str());
        for word in &self.words {
            line.push(b' ');
            match word.as_bytes().iter().any(|byte| b" \"\\$".contains(byte)) {
                true => response::quote(&mut line, word),
                false => line.extend(word.as_bytes()),
            }
        }
        line.push(b'\n');
        console.eprint(&line);
    }

    /// Reports a failure in clang's words.
    pub fn check(&self, status: ExitStatus, console: &mut Console) -> Step {
        let is_clang = self.is_cc1() || self.has("-cc1as");
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        let tool = match &*name {
            _ if self.is_link() => "linker",
            name if name.ends_with("as") => "assembler",
            name => name,
        };
        let (how, code) = match status.code() {
            Some(0) => return Ok(()),
            Some(1) if is_clang => return Err(Failure::Reported(1)),
            // As in `pgas-cc -E x.c | head`. clang dies quietly too.
            None if is_clang && status.signal() == Some(libc::SIGPIPE) => {
                return Err(Failure::Reported(BROKEN_PIPE));
            }
            Some(code) => (format!("with exit code {code}"), code as u8),
            None => (format!("due to {status}"), 1),
        };
        console.error(&format!("{tool} command failed {how} (use -v to see invocation)"));
        Err(Failure::Reported(code))
    }
}

pub fn starts_with(word: &OsStr, prefix: &str) -> bool {
    word.as_bytes().starts_with(prefix.as_bytes())
}

pub fn strip_prefix<'a>(word: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    word.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
}

pub fn concatenate(parts: &[&OsStr]) -> OsString {
    parts.iter().copied().collect()
}
