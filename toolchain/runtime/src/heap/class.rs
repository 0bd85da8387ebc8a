//! The sizes to which small objects are rounded, and how a slab of each size is laid out.
//!
//! A slab holds its objects, then a 16-bit state for each, and ends with a [`Trailer`].

/// Large enough that the largest class wastes an eighth.
pub const SLAB: usize = 64 << 10;
pub const LARGEST: usize = 8 << 10;

/// From 64 on, multiples of 64: that is what aligns an object for its size.
const SIZES: [usize; 26] = [
    16, 32, 64, 128, 192, 256, 320, 384, 448, 512, 640, 768, 896, 1024, 1280, 1536, 1792, 2048, 2560, 3072,
    3584, 4096, 5120, 6144, 7168, LARGEST,
];
pub const CLASSES: usize = SIZES.len();

/// Limits on a batch: enough objects to hide the lock, and little memory idle in each thread.
const BATCH_OBJECTS: usize = 64;
const BATCH_BYTES: usize = 16 << 10;

#[derive(Clone, Copy)]
pub struct Class {
    pub size: usize,
    /// Objects in a slab.
    pub count: usize,
    /// How many move between a thread and the heap at once.
    pub batch: usize,
    reciprocal: usize,
}

/// Only the owner touches this, under its lock.
#[repr(C)]
pub struct Trailer {
    /// The address of a free object, which starts with that of the next, or 0.
    pub free: usize,
    /// Objects that are live or in a thread's cache.
    pub out: usize,
}

pub static ALL: [Class; CLASSES] = {
    let mut all = [Class { size: 0, count: 0, batch: 0, reciprocal: 0 }; CLASSES];
    let mut class = 0;
    while class < CLASSES {
        let size = SIZES[class];
        let count = (SLAB - size_of::<Trailer>()) / (size + size_of::<u16>());
        let batch = if size * BATCH_OBJECTS <= BATCH_BYTES { BATCH_OBJECTS } else { BATCH_BYTES / size };
        all[class] = Class { size, count, batch, reciprocal: (1 << 32) / size + 1 };
        class += 1;
    }
    all
};

static BY_SIXTEENS: [u8; LARGEST / 16 + 1] = {
    let mut table = [0; LARGEST / 16 + 1];
    let (mut sixteens, mut class) = (0, 0);
    while sixteens < table.len() {
        class += (SIZES[class] < sixteens * 16) as usize;
        table[sixteens] = class as u8;
        sixteens += 1;
    }
    table
};

/// The class of an object, unless it is large.
#[inline]
pub fn of(bytes: usize) -> Option<usize> {
    BY_SIXTEENS.get(bytes.div_ceil(16)).map(|&class| class.into())
}

impl Class {
    /// Which object holds the byte at an offset in the slab.
    #[inline]
    pub fn index(&self, offset: usize) -> usize {
        (offset * self.reciprocal) >> 32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_gets_the_least_class_that_holds_it() {
        for bytes in 0..=LARGEST + 1 {
            assert_eq!(of(bytes), SIZES.iter().position(|&size| size >= bytes));
        }
    }

    #[test]
    fn the_reciprocal_divides_exactly() {
        for class in ALL {
            assert!((0..SLAB).all(|offset| class.index(offset) == offset / class.size));
        }
    }
}
