//! Finds a `pgas_global` that clang drops without a word, which would leave the variable private.
//!
//! Straight after `struct`, `union` or `enum`, or after the brace that closes one, an attribute belongs to the
//! tag and not to the declared type. It leaves no trace in the IR, so this reads the preprocessed text.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::diagnostic::{Diagnostic, Location, Severity};

const MESSAGE: &str = "clang ignores `pgas_global` after a closing brace or a `struct`, `union` or `enum` \
                       keyword; put it first, as in `pgas_global struct name { ... } variable`";

#[derive(Clone, Copy, PartialEq, Eq)]
enum After {
    Keyword,
    /// Or an enumeration's underlying type.
    Tag,
    ClosingBrace,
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
    Some((
        str::from_utf8(rest.next()?).ok()?.parse().ok()?,
        rest.next()?.strip_prefix(b"\"")?.strip_suffix(b"\"")?,
    ))
}

pub fn find(preprocessed: &[u8]) -> Vec<Diagnostic> {
    let (mut file, mut next_line) = (&b""[..], 1);
    let (mut after, mut opens_a_tag, mut found) = (After::Other, Vec::new(), Vec::new());
    // In an attribute, the number of open parentheses, and the last other token.
    let (mut attribute, mut previous) = (None, &b""[..]);
    for text in preprocessed.split(|&byte| byte == b'\n') {
        let line = next_line;
        (next_line, file) = line_marker(text).unwrap_or((line + 1, file));
        for token in tokens(text).filter(|_| !text.starts_with(b"#")) {
            match (attribute, token) {
                (None, b"__attribute__") => attribute = Some(0),
                (Some(depth), b"(") => attribute = Some(depth + 1),
                (Some(depth), b")") => attribute = (depth > 1).then(|| depth - 1),
                (Some(3), b"100")
                    if previous == b"address_space"
                        && matches!(after, After::Keyword | After::ClosingBrace) =>
                {
                    found.push(Location { file: OsStr::from_bytes(file).into(), line, column: 0 });
                }
                (Some(_), _) => previous = token,
                (None, b"struct" | b"union" | b"enum") => after = After::Keyword,
                (None, b"}") if opens_a_tag.pop() == Some(true) => after = After::ClosingBrace,
                (None, _) => {
                    let is_in_head = matches!(after, After::Keyword | After::Tag);
                    opens_a_tag.extend((token == b"{").then_some(is_in_head));
                    after = if is_in_head && (is_word(token[0]) || token == b":") {
                        After::Tag
                    } else {
                        After::Other
                    };
                }
            }
        }
    }
    let error = |location| Diagnostic {
        location: Some(location),
        severity: Severity::Error,
        message: MESSAGE.into(),
    };
    found.into_iter().map(error).collect()
}
