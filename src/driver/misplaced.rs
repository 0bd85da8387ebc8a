//! Finds a `pgas_global` that clang drops without a word, which would leave the variable private.
//!
//! Straight after `struct`, `union` or `enum`, or after the brace that closes one, an attribute belongs to the
//! tag and not to the declared type. It leaves no trace in the IR, so this reads the preprocessed text.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::diagnostic::{Diagnostic, Location, Severity};

const MESSAGE: &str = "clang ignores `pgas_global` after a closing brace or a `struct`, `union` or `enum` \
                       keyword; put it first, as in `pgas_global struct name { ... } variable`";

/// How many parentheses are open at the number in `__attribute__((address_space(100)))`.
const DEPTH_OF_NUMBER: u32 = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum After {
    Keyword,
    /// Or an enumeration's underlying type.
    Tag,
    ClosingBrace,
    #[default]
    Other,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Words, literals and single characters.
fn tokens(mut line: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        line = line.trim_ascii_start();
        let mut is_escaped = true;
        let length = match *line.first()? {
            quote @ (b'"' | b'\'') => {
                let closes = |&byte: &u8| {
                    let was_escaped = is_escaped;
                    is_escaped = byte == b'\\' && !was_escaped;
                    byte == quote && !was_escaped
                };
                line.iter().position(closes).map_or(line.len(), |at| at + 1)
            }
            // A quote in a number separates its digits.
            b'0'..=b'9' => line.iter().take_while(|&&byte| is_word(byte) || byte == b'\'').count(),
            _ => line.iter().take_while(|&&byte| is_word(byte)).count().max(1),
        };
        line.split_off(..length)
    })
}

/// Reads `# 12 "file.c"`.
fn line_marker(line: &[u8]) -> Option<(u32, &[u8])> {
    let mut rest = tokens(line.strip_prefix(b"#")?);
    let number = str::from_utf8(rest.next()?).ok()?.parse().ok()?;
    Some((number, rest.next()?.strip_prefix(b"\"")?.strip_suffix(b"\"")?))
}

#[derive(Default)]
struct Scanner<'t> {
    /// What came last, attributes aside.
    after: After,
    /// For each open brace, whether it began the body of a tag.
    braces: Vec<bool>,
    /// In an attribute, the number of open parentheses.
    depth: Option<u32>,
    /// In an attribute, the last token but for parentheses.
    previous: &'t [u8],
}

impl<'t> Scanner<'t> {
    /// Takes the next token, and says whether it is the number of a misplaced address space.
    fn take(&mut self, token: &'t [u8]) -> bool {
        match (self.depth, token) {
            (None, b"__attribute__") => self.depth = Some(0),
            (None, _) => self.after = self.advance(token),
            (Some(depth), b"(") => self.depth = Some(depth + 1),
            (Some(depth), b")") => self.depth = (depth > 1).then(|| depth - 1),
            (Some(DEPTH_OF_NUMBER), b"100") if self.previous == b"address_space" => {
                return matches!(self.after, After::Keyword | After::ClosingBrace);
            }
            (Some(_), _) => self.previous = token,
        }
        false
    }

    fn advance(&mut self, token: &[u8]) -> After {
        let is_in_head = matches!(self.after, After::Keyword | After::Tag);
        match token {
            b"struct" | b"union" | b"enum" => After::Keyword,
            b"{" => {
                self.braces.push(is_in_head);
                After::Other
            }
            b"}" if self.braces.pop() == Some(true) => After::ClosingBrace,
            _ if is_in_head && (is_word(token[0]) || token == b":") => After::Tag,
            _ => After::Other,
        }
    }
}

pub fn find(preprocessed: &[u8]) -> Vec<Diagnostic> {
    let mut scanner = Scanner::default();
    let mut errors = Vec::new();
    let (mut next_line, mut file) = (1, &b""[..]);
    for text in preprocessed.split(|&byte| byte == b'\n') {
        let line = next_line;
        (next_line, file) = line_marker(text).unwrap_or((line + 1, file));
        if text.starts_with(b"#") {
            continue;
        }
        for token in tokens(text) {
            if scanner.take(token) {
                let location = Some(Location { file: OsStr::from_bytes(file).into(), line, column: 0 });
                errors.push(Diagnostic { location, severity: Severity::Error, message: MESSAGE.into() });
            }
        }
    }
    errors
}
