//! Response files (`@file`), in the GNU syntax that clang and the linkers share.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{Result, ensure};

use super::cleanup::Scratch;
use super::job;

/// Only a file that includes itself nests this deep.
const DEEPEST: usize = 64;

/// Replaces each `@file` by its words. What cannot be read is left for clang to explain.
pub fn expand(words: &[OsString]) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    if words.iter().any(|word| word == "--rsp-quoting=windows") {
        return Ok(words.to_vec());
    }
    expand_into(&mut expanded, words, 0)?;
    Ok(expanded)
}

fn expand_into(expanded: &mut Vec<OsString>, words: &[OsString], depth: usize) -> Result<()> {
    for word in words {
        let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        match path.and_then(|path| fs::read(path).ok()) {
            Some(bytes) => {
                ensure!(depth < DEEPEST, "recursive expansion of '{}'", word.display());
                expand_into(expanded, &split(&decode(bytes)), depth + 1)?;
            }
            None => expanded.push(word.clone()),
        }
    }
    Ok(())
}

/// Follows and drops a byte order mark.
fn decode(bytes: Vec<u8>) -> Vec<u8> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units).into_bytes()
    };
    match bytes.as_slice() {
        [0xef, 0xbb, 0xbf, rest @ ..] => rest.to_vec(),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => bytes,
    }
}

/// Unlike in a shell, a backslash escapes inside single quotes too, and `""` is no word.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word) = (Vec::new(), Vec::new());
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.push(bytes.next().unwrap_or(b'\\')),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            b' ' | b'\t' | b'\r' | b'\n' if quote.is_none() => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).map(OsString::from_vec).collect()
}

/// Appends the word in double quotes, as `clang -###` prints it.
pub fn quote(text: &mut Vec<u8>, word: &OsStr) {
    text.push(b'"');
    for &byte in word.as_bytes() {
        if matches!(byte, b'"' | b'\\' | b'$') {
            text.push(b'\\');
        }
        text.push(byte);
    }
    text.push(b'"');
}

pub fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        quote(&mut text, word);
        text.push(b'\n');
    }
    text
}

/// Returns a few words that stand for all of these. An empty word cannot go in a file.
pub fn write(scratch: &Scratch, words: &[OsString]) -> Result<Vec<OsString>> {
    let mut short = Vec::new();
    for run in words.chunk_by(|one, next| one.is_empty() == next.is_empty()) {
        if run[0].is_empty() {
            short.extend_from_slice(run);
        } else {
            let path = scratch.file("rsp");
            fs::write(&path, join(run))?;
            short.push(job::concatenate(&["@".as_ref(), path.as_ref()]));
        }
    }
    Ok(short)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_words_split_into_themselves() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = b"a \t\n\r\"'\\$@\xff";
        for _ in 0..500 {
            let mut word =
                || (0..random.usize(1..6)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let words: Vec<_> = (0..4).map(|_| OsString::from_vec(word())).collect();
            assert_eq!(split(&join(&words)), words);
        }
    }
}
