//! clang's colours.

use std::io::{self, IsTerminal};

use super::job::Job;

#[derive(Clone, Copy)]
pub enum Style {
    Bold,
    Error,
    Warning,
    Remark,
    Note,
    Caret,
}

/// Whether to use colour.
#[derive(Clone, Copy)]
pub struct Paint(pub bool);

impl Paint {
    pub fn of(job: &Job) -> Self {
        Self(job.has("-fcolor-diagnostics"))
    }

    pub fn text(self, style: Style, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(style, text.as_bytes())).into_owned()
    }

    pub fn bytes(self, style: Style, text: &[u8]) -> Vec<u8> {
        let code = match style {
            Style::Bold => "1",
            Style::Error => "0;1;31",
            Style::Warning => "0;1;35",
            Style::Remark => "0;1;34",
            Style::Note => "0;1;36",
            Style::Caret => "0;1;32",
        };
        if self.0 { [b"\x1b[", code.as_bytes(), b"m", text, b"\x1b[0m"].concat() } else { text.to_vec() }
    }
}

/// Whether clang would use colour if no flag said otherwise.
pub fn wants_colour() -> bool {
    io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_some_and(|terminal| terminal != "dumb")
}
