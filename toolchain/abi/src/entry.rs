//! The runtime functions that the compiler calls. The ones that programs call are in `pgas.h`.

/// How a parameter or result is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    /// `u32`
    Int,
    /// `u64`
    Word,
    /// A plain pointer.
    Plain,
    /// A [`Wide`](crate::Wide), passed as a `u64`.
    Wide,
    /// A pointer to a constant [`Site`](crate::Site).
    Site,
}

macro_rules! entries {
    ($($(#[$doc:meta])* $name:ident = $symbol:literal ($($parameter:ident: $kind:ident),*) -> $result:ident;)*) => {
        /// A hidden C function of the runtime. None unwinds, and only the stand-ins for libc change `errno`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Entry {
            $($(#[$doc])* $name,)*
        }

        impl Entry {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub const fn symbol(self) -> &'static str {
                match self { $(Self::$name => $symbol,)* }
            }

            pub const fn parameters(self) -> &'static [Kind] {
                match self { $(Self::$name => &[$(Kind::$kind),*],)* }
            }

            pub const fn result(self) -> Kind {
                match self { $(Self::$name => Kind::$result,)* }
            }
        }
    };
}

entries! {
    /// Reads from any number of owners, this node included. An aligned 1, 2, 4 or 8 bytes do not tear.
    Get = "__pgas_get"(to: Plain, from: Wide, bytes: Word, site: Site) -> Void;
    /// Writes likewise. Outside a region, the write has finished when this returns.
    Put = "__pgas_put"(to: Wide, from: Plain, bytes: Word, site: Site) -> Void;
    /// `memmove` between wide pointers.
    Copy = "__pgas_copy"(to: Wide, from: Wide, bytes: Word, site: Site) -> Void;
    /// `memset`.
    Fill = "__pgas_fill"(to: Wide, byte: Int, bytes: Word, site: Site) -> Void;
    /// A sequentially consistent [`AtomicOp`](crate::AtomicOp) on 1, 2, 4 or 8 bytes. Gives the old value.
    Atomic = "__pgas_atomic"(at: Wide, op: Int, bytes: Int, operand: Word, expected: Word, site: Site) -> Word;
    /// The cast from wide to plain, which stops the job if the byte is not this locale's.
    ToPlain = "__pgas_to_plain"(pointer: Wide, site: Site) -> Plain;
    /// The cast from plain to wide. The image of a static variable gives that variable.
    ToWide = "__pgas_to_wide"(pointer: Plain) -> Wide;
    /// `memchr`, which gives the index of the byte, or `bytes` if it is not there.
    Find = "__pgas_find"(at: Wide, byte: Int, bytes: Word, site: Site) -> Word;
    /// `memcmp`, or `strncmp` if `strings` is not 0.
    Compare = "__pgas_compare"(left: Wide, right: Wide, bytes: Word, strings: Int, site: Site) -> Int;
    /// `fread`.
    ReadStream = "__pgas_fread"(to: Wide, size: Word, count: Word, stream: Plain, site: Site) -> Word;
    /// `fwrite`.
    WriteStream = "__pgas_fwrite"(from: Wide, size: Word, count: Word, stream: Plain, site: Site) -> Word;
    /// Stops the job unless the bytes lie in one live allocation, as far as this node can tell.
    Check = "__pgas_check"(at: Wide, bytes: Word, site: Site) -> Void;
}
