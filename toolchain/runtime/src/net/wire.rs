//! The format of requests: 64-bit words, of which the first is the kind, and then any bytes.

use std::sync::Mutex;

use crate::os;

/// The largest request. One that MPI does not send eagerly (over 64 KB on TCP) moves only while its sender polls.
pub const MAX_REQUEST: usize = 1 << 20;

/// The pool keeps at most this many bytes of spare buffers.
const POOL_BYTES: usize = 8 << 20;
/// Holds any request without data.
const SMALLEST_BUFFER: usize = 256;

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident: $effect:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$doc])* $name,)*
        }

        impl Kind {
            pub fn of(message: &[u8]) -> Self {
                [$(Self::$name),*][usize::from(message[0])]
            }

            pub(super) fn effect(self) -> Effect {
                match self { $(Self::$name => Effect::$effect,)* }
            }
        }
    };
}

/// What a request does to the owner's memory, which decides what it may overtake.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Nothing,
    Reads,
    Writes,
}

// Each is one arm in `serve`.
kinds! {
    Get: Reads,
    /// A get that stops at the end of the allocation.
    Peek: Reads,
    /// With the data after the words.
    Put: Writes,
    /// The data follows in a message of its own.
    LargePut: Writes,
    Fill: Writes,
    /// Within the owner's node.
    Copy: Writes,
    Atomic: Writes,
    Free: Writes,
    /// These five are described in `region::wire`.
    ReadShape: Reads,
    ReadAtomics: Reads,
    Gather: Reads,
    Fetch: Writes,
    Writes: Writes,
    /// Remote calls, and what comes back: see `library::calls::mail`.
    Letter: Nothing,
    Receipt: Nothing,
    /// A node has begun a split barrier.
    Arrival: Nothing,
    /// A step of a collective.
    Collective: Nothing,
    /// In place of a reply: the request had a bad pointer.
    Refusal: Nothing,
    /// The job is ending.
    Stop: Nothing,
}

/// Spare buffers, and the sum of their capacities.
static POOL: Mutex<(Vec<Vec<u8>>, usize)> = Mutex::new((Vec::new(), 0));

/// An empty buffer, perhaps with room from an earlier use.
pub fn buffer() -> Vec<u8> {
    let (buffers, bytes) = &mut *os::lock(&POOL);
    buffers
        .pop()
        .inspect(|buffer| *bytes -= buffer.capacity())
        .unwrap_or_else(|| Vec::with_capacity(SMALLEST_BUFFER))
}

pub fn recycle(mut buffer: Vec<u8>) {
    let (buffers, bytes) = &mut *os::lock(&POOL);
    if buffer.capacity() >= SMALLEST_BUFFER && *bytes + buffer.capacity() <= POOL_BYTES {
        buffer.clear();
        *bytes += buffer.capacity();
        buffers.push(buffer);
    }
}

/// The start of a request, in a buffer from the pool.
pub fn message(kind: Kind, words: &[u64]) -> Vec<u8> {
    let mut message = buffer();
    push_words(&mut message, &[kind as u64]);
    push_words(&mut message, words);
    message
}

#[inline]
pub fn push_words(message: &mut Vec<u8>, words: &[u64]) {
    words.iter().for_each(|word| message.extend_from_slice(&word.to_le_bytes()));
}

/// The words at the start of some bytes, and the rest.
#[inline]
pub fn take_words<const N: usize>(bytes: &[u8]) -> ([u64; N], &[u8]) {
    let (words, rest) = bytes.split_at(8 * N);
    let (words, _) = words.as_chunks();
    (std::array::from_fn(|index| u64::from_le_bytes(words[index])), rest)
}
