//! Reads `printf` formats, as far as needed to tell which argument each conversion takes.

use crate::ir::Value;

#[derive(Debug, PartialEq, Eq)]
pub struct Conversion {
    pub letter: char,
    /// Among the variable arguments, from 0.
    pub argument: usize,
}

impl Conversion {
    pub fn dereferences(&self) -> bool {
        matches!(self.letter, 's' | 'S' | 'n')
    }
}

/// The text of a constant string, narrow or wide.
pub fn literal(pointer: Value<'_>) -> Option<String> {
    let text = pointer.is_fixed().then(|| pointer.initialiser())??;
    let units = (0..text.ty().elements()?.1 as u32).map(|index| text.constant_element(index)?.as_unsigned());
    let character = |unit: u64| u8::try_from(unit).map_or('?', char::from);
    units.take_while(|&unit| unit != Some(0)).map(|unit| unit.map(character)).collect()
}

/// Takes `12$` from the start of the text, and gives that argument's index.
fn position(text: &mut &str) -> Option<usize> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let number: usize = text[..text.len() - rest.len()].parse().ok()?;
    *text = rest.strip_prefix('$')?;
    number.checked_sub(1)
}

pub fn conversions(mut format: &str) -> Vec<Conversion> {
    let mut unnumbered = 0..;
    let mut found = Vec::new();
    while let Some((_, rest)) = format.split_once('%') {
        format = rest;
        let numbered = position(&mut format);
        while let Some(letter) = format.chars().next() {
            format = &format[letter.len_utf8()..];
            match letter {
                '*' => drop(position(&mut format).or_else(|| unnumbered.next())),
                // Flags, width, precision and length, with C23's `w32` and `wf32`.
                'w' => format = format.strip_prefix('f').unwrap_or(format),
                _ if "-+ #'I.0123456789hlqLjzZtHD".contains(letter) => {}
                '%' | 'm' => break,
                _ => {
                    let argument = numbered.or_else(|| unnumbered.next());
                    found.extend(argument.map(|argument| Conversion { letter, argument }));
                    break;
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_argument_of_each_conversion() {
        for (format, expected) in [
            ("%d %s", &[('d', 0), ('s', 1)][..]),
            ("100%% %m %-08.3lf%p", &[('f', 0), ('p', 1)]),
            ("%*.*s%n", &[('s', 2), ('n', 3)]),
            ("%2$s %1$*3$p", &[('s', 1), ('p', 0)]),
            ("%wf32d %ls %", &[('d', 0), ('s', 1)]),
            ("%%s", &[]),
        ] {
            let found: Vec<_> = conversions(format).iter().map(|one| (one.letter, one.argument)).collect();
            assert_eq!(found, expected, "{format}");
        }
    }
}
