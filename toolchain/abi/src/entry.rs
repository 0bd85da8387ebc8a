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
    /// A relaxed one whose result is not wanted. In a region it may be made late.
    Update = "__pgas_update"(at: Wide, op: Int, bytes: Int, operand: Word, site: Site) -> Void;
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

    /// Enters the region of a [`Frame`](crate::region::Frame), and sets its slots.
    RegionBegin = "__pgas_region_begin"(frame: Plain) -> Void;
    /// Leaves it. Leaving the outermost one finishes the thread's writes and drops what it has kept.
    RegionEnd = "__pgas_region_end"() -> Void;
    /// Leaves all the thread's regions for a synchronisation point. Gives the innermost frame, or null.
    RegionPause = "__pgas_region_pause"() -> Plain;
    /// Enters them again.
    RegionResume = "__pgas_region_resume"(frame: Plain) -> Void;
    /// Serves others, sends buffered writes and ages snapshots, since the region's patience has run out.
    RegionFlush = "__pgas_region_flush"() -> Void;
    /// A load, gather or fetch that missed. Gives the plain address of the value; or null, unless the
    /// caller `ran_ahead` already, for it to fill the slot's queue and call again.
    SlotLoad = "__pgas_slot_load"(slot: Plain, at: Wide, operand: Word, ran_ahead: Int) -> Plain;
    /// A store or update that missed.
    SlotStore = "__pgas_slot_store"(slot: Plain, at: Wide, value: Plain) -> Void;
    /// Finds plain memory for adjacent lanes. Gives the number of iterations that the caller must then run,
    /// from 0 to `count`.
    Strip = "__pgas_strip"(slots: Plain, lanes: Int, count: Word) -> Word;
    /// For running ahead: the end of the plain memory from `at` that can be read, or 0 if `bytes` cannot.
    Readable = "__pgas_readable"(at: Plain, bytes: Word) -> Word;
}
