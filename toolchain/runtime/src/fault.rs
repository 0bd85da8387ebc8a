//! Bad wide pointers, and the messages with which they stop the job.

use std::ffi::CStr;
use std::{fmt, ptr};

use pgas_abi::{Wide, offset_of};

use crate::{ending, segment};

/// Where in the program's source a call stands, if that is known.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site(*const pgas_abi::Site);

// SAFETY: a site is a constant of the program.
unsafe impl Send for Site {}
// SAFETY: as above.
unsafe impl Sync for Site {}

impl Site {
    pub const UNKNOWN: Self = Self(ptr::null());

    /// For a message that comes back to this locale.
    pub fn to_word(self) -> u64 {
        self.0 as u64
    }

    /// Only the locale that made the word may read the site.
    pub(crate) fn from_word(word: u64) -> Self {
        Self(word as *const pgas_abi::Site)
    }

    pub fn get(self) -> Option<&'static pgas_abi::Site> {
        // SAFETY: only compiled code makes sites, of constants in objects that are never unloaded.
        unsafe { self.0.as_ref() }
    }

    /// This site, and those of the accesses that are made with it.
    pub fn members(self) -> impl Iterator<Item = Self> {
        (0..=self.get().map_or(0, |site| site.others as usize))
            .map(move |index| Self(self.0.wrapping_add(index)))
    }

    pub fn file(self) -> Option<&'static CStr> {
        let file = self.get()?.file;
        // SAFETY: as above, and the name is a C string.
        (!file.is_null()).then(|| unsafe { CStr::from_ptr(file) })
    }
}

/// `file:line: `, or nothing.
impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.get().zip(self.file()) {
            Some((site, file)) => write!(out, "{}:{}: ", file.to_string_lossy(), site.line),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Null,
    Wild,
    Freed,
    OutOfRange,
    Private,
    Straddles,
    ForeignCast,
    DoubleFree,
    NotAnObject,
    NotAnArray,
}

impl Fault {
    /// Every fault, at the index of its number.
    pub const ALL: [Self; 10] = [
        Self::Null,
        Self::Wild,
        Self::Freed,
        Self::OutOfRange,
        Self::Private,
        Self::Straddles,
        Self::ForeignCast,
        Self::DoubleFree,
        Self::NotAnObject,
        Self::NotAnArray,
    ];

    pub fn at(self, pointer: Wide, bytes: u64) -> BadPointer {
        BadPointer { fault: self, pointer, bytes }
    }

    fn text(self) -> &'static str {
        match self {
            Self::Null => "null wide pointer",
            Self::Wild => "wide pointer to no allocation",
            Self::Freed => "wide pointer to freed memory",
            Self::OutOfRange => "wide pointer out of range",
            Self::Private => "wide pointer to another locale's private memory",
            Self::Straddles => "atomic object that straddles two owners",
            Self::ForeignCast => "cast to a plain pointer of another locale's memory",
            Self::DoubleFree => "double free",
            Self::NotAnObject => "pgas_free of a pointer that pgas_alloc did not return",
            Self::NotAnArray => "pgas_all_free of a pointer that pgas_all_alloc did not return",
        }
    }
}

/// An access that is refused. `bytes` is 0 where only the pointer matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadPointer {
    pub fault: Fault,
    pub pointer: Wide,
    pub bytes: u64,
}

impl BadPointer {
    #[cold]
    pub fn stop(self, site: Site) -> ! {
        let Self { fault, pointer, bytes } = self;
        let size = match bytes {
            0 => String::new(),
            1 => "1 byte at ".to_owned(),
            _ => format!("{bytes} bytes at "),
        };
        ending::fail(format_args!("{site}{} ({size}{})", fault.text(), describe(pointer)))
    }
}

/// Stops the job with what is wrong with an access that is known to be bad.
#[cold]
pub fn reject(pointer: Wide, bytes: u64, site: Site) -> ! {
    segment::check(pointer, bytes).err().unwrap_or(Fault::OutOfRange.at(pointer, bytes)).stop(site)
}

fn describe(pointer: Wide) -> String {
    match segment::find(pointer) {
        Some(found) if found.is_heap() => {
            format!("{:#x} on locale {}", offset_of(pointer), segment::locale_of(pointer))
        }
        Some(found) => {
            let bounds = found.bounds();
            let what = if found.is_statics() { "static variables" } else { "an array" };
            let offset = pointer.wrapping_sub(bounds.start) as i64;
            format!("offset {offset} of {what} of {} bytes", bounds.end - bounds.start)
        }
        None => format!("{pointer:#x}"),
    }
}
