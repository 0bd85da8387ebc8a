//! What a locale says that it is doing in a collective, so that a mismatch is caught and explained.

use std::fmt;

use crate::net::{push_words, take_words};

const NAME_WORDS: usize = 4;

/// A collective call: a name in which each `%` stands for an argument, and two arguments.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Call {
    name: [u64; NAME_WORDS],
    arguments: [u64; 2],
}

/// How a locale ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct End {
    pub status: u8,
    /// By `pgas_exit`.
    pub quit: bool,
}

impl Call {
    /// Greater than any text, so that a verdict shows the worst end if there is one.
    const END: [u64; NAME_WORDS] = [u64::MAX; NAME_WORDS];

    /// The name has at most 32 bytes.
    pub const fn new(name: &str) -> Self {
        let (mut words, mut at) = ([0; NAME_WORDS], 0);
        while at < name.len() {
            words[at / 8] |= (name.as_bytes()[at] as u64) << (at % 8 * 8);
            at += 1;
        }
        Self { name: words, arguments: [0; 2] }
    }

    pub const fn with(self, arguments: [u64; 2]) -> Self {
        Self { arguments, ..self }
    }

    /// A word that tells most names apart.
    pub(crate) fn initials(self) -> u64 {
        self.name[0] ^ self.name[1]
    }

    pub(crate) fn ending(end: End) -> Self {
        Self { name: Self::END, arguments: [end.status.into(), end.quit.into()] }
    }

    pub(crate) fn end(self) -> Option<End> {
        (self.name == Self::END)
            .then_some(End { status: self.arguments[0] as u8, quit: self.arguments[1] != 0 })
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut arguments = self.arguments.iter();
        self.name.iter().flat_map(|word| word.to_le_bytes()).try_for_each(|byte| match byte {
            0 => Ok(()),
            b'%' => write!(out, "{}", arguments.next().unwrap_or(&0)),
            _ => write!(out, "{}", char::from(byte)),
        })
    }
}

/// A call, and the lowest locale that made it.
#[derive(Clone, Copy)]
pub struct Vote {
    pub call: Call,
    pub locale: usize,
}

/// The least and the greatest call among some locales. Counting a locale twice changes nothing.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub least: Vote,
    pub greatest: Vote,
}

impl Verdict {
    pub(super) fn of(call: Call, locale: usize) -> Self {
        Self { least: Vote { call, locale }, greatest: Vote { call, locale } }
    }

    #[inline]
    pub fn agrees(&self) -> bool {
        self.least.call == self.greatest.call
    }

    pub(super) fn merge(&mut self, other: &Self) {
        if (other.least.call, other.least.locale) < (self.least.call, self.least.locale) {
            self.least = other.least;
        }
        if (other.greatest.call, self.greatest.locale) > (self.greatest.call, other.greatest.locale) {
            self.greatest = other.greatest;
        }
    }

    pub(super) fn write(&self, message: &mut Vec<u8>) {
        for Vote { call, locale } in [self.least, self.greatest] {
            for words in [&call.name[..], &call.arguments, &[locale as u64]] {
                push_words(message, words);
            }
        }
    }

    /// Gives the rest of the bytes too.
    pub(super) fn read(bytes: &[u8]) -> (Self, &[u8]) {
        let vote = |bytes| {
            let ([name @ .., first, second, locale], rest) = take_words::<{ NAME_WORDS + 3 }>(bytes);
            (Vote { call: Call { name, arguments: [first, second] }, locale: locale as usize }, rest)
        };
        let (least, rest) = vote(bytes);
        let (greatest, rest) = vote(rest);
        (Self { least, greatest }, rest)
    }
}
