//! The copies of the runtime in a process, and the static variables that come with each.
//!
//! Every executable and shared object that uses PGAS has a copy, which an ELF note leads to: a version script
//! can hide symbols, but not that. The first constructor to run starts its own copy. That copy then adopts
//! each of the others: it points their tables at itself, and gives their static variables a segment.

use std::arch::global_asm;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pgas_abi::{Mapping, NOTE_HEADER, Relocation, Wide, statics_delta_symbol, table_symbol};

use crate::collective::{self, Call};
use crate::exports::{FINGERPRINT, FUNCTIONS, Functions};
use crate::layout::{Distribution, Layout};
use crate::library::calls;
use crate::{array, cast, ending, job, loader, os, profile, segment, start};

/// The assembly below lays this out. The first two fields are the same in every version.
#[repr(C)]
struct Image {
    fingerprint: u64,
    state: AtomicU64,
    adopt_new_images: extern "C" fn(),
    functions: *mut Functions,
    table: *mut *const Mapping,
    statics_delta: *mut u64,
    statics: [usize; 2],
    relocations: [*const Relocation; 2],
}

const NEW: u64 = 0;
const ADOPTED: u64 = 1;
const RUNNING: u64 = 2;

global_asm!(
    ".pushsection .note.pgas,\"a\",@note",
    ".balign 4",
    ".long 5, 4, 1",
    ".asciz \"pgas\"",
    ".balign 4",
    ".long __pgas_image - .",
    ".popsection",
    ".weak __start_pgas_statics, __stop_pgas_statics, __start_pgas_relocations, __stop_pgas_relocations",
    ".hidden __start_pgas_statics, __stop_pgas_statics, __start_pgas_relocations, __stop_pgas_relocations",
    concat!(".globl __pgas_image, ", table_symbol!(), ", ", statics_delta_symbol!()),
    concat!(".hidden __pgas_image, ", table_symbol!(), ", ", statics_delta_symbol!()),
    ".pushsection .data.pgas_image,\"aw\",@progbits",
    ".balign 64",
    concat!(table_symbol!(), ": .quad 0"),
    concat!(statics_delta_symbol!(), ": .quad 0"),
    "__pgas_image: .quad {fingerprint}, {new}, {adopt}, {functions}",
    concat!(".quad ", table_symbol!(), ", ", statics_delta_symbol!()),
    ".quad __start_pgas_statics, __stop_pgas_statics, __start_pgas_relocations, __stop_pgas_relocations",
    ".popsection",
    fingerprint = const FINGERPRINT,
    new = const NEW,
    adopt = sym adopt_new_images,
    functions = sym FUNCTIONS,
);

// Priorities up to 100 are the toolchain's: these run before the program's constructors, and after its
// destructors.
#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".init_array.00050")]
static CONSTRUCTOR: extern "C" fn() = construct;

#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".fini_array.00050")]
static DESTRUCTOR: extern "C" fn() = destruct;

fn own_image() -> &'static Image {
    unsafe extern "C" {
        static __pgas_image: u64;
    }
    // SAFETY: the assembly above defines an `Image` there.
    unsafe { &*(&raw const __pgas_image).cast() }
}

pub extern "C" fn construct() {
    let _errno = os::keep_errno();
    let images = loaded_images();
    if images.iter().any(|image| image.fingerprint != FINGERPRINT) {
        ending::fail("this program has parts from incompatible versions of pgas-cc: rebuild them with one");
    }
    match images.iter().find(|image| image.state.load(Relaxed) == RUNNING) {
        Some(running) => (running.adopt_new_images)(),
        None => {
            start::start();
            adopt_new_images();
            own_image().state.store(RUNNING, Relaxed);
            profile::start();
            calls::start();
        }
    }
}

pub extern "C" fn destruct() {
    if own_image().state.load(Relaxed) == RUNNING {
        ending::finish();
    }
}

/// Adopts all at once, since an initialiser in one may hold the address of a variable in another.
extern "C" fn adopt_new_images() {
    ending::watch_exit();
    let mut images = loaded_images();
    if !images.iter().any(|&image| ptr::eq(image, own_image())) {
        // A linker script has dropped the note.
        images.push(own_image());
    }
    images.retain(|image| image.state.load(Relaxed) == NEW);
    let statics: Vec<_> = images.iter().map(|image| image.adopt()).collect();
    images.iter().for_each(|image| image.relocate());
    for (images, start) in statics.into_iter().flatten() {
        if job::here() == 0 {
            let variables = segment::plain_address::<u8>(start);
            // SAFETY: the segment is as large as the section, and all of it is on locale 0.
            unsafe { ptr::copy_nonoverlapping(images.start as *const u8, variables, images.len()) };
        }
        collective::barrier(LOADING);
    }
}

const LOADING: Call = Call::new("dlopen (% bytes of statics)");

impl Image {
    /// Gives the addresses of the images of its static variables, and where the variables start, if it has any.
    fn adopt(&self) -> Option<(Range<usize>, Wide)> {
        self.state.store(ADOPTED, Relaxed);
        // SAFETY: the fields point into an object that is loaded, and none of whose code has run.
        unsafe {
            *self.functions = *FUNCTIONS.0.get();
            *self.table = segment::table();
        }
        let images = self.statics[0]..self.statics[1];
        if images.is_empty() {
            return None;
        }
        let bytes = images.len() as u64;
        let distribution =
            Distribution { layout: Layout::Blocks { each: bytes }, bytes, locales: job::locales() };
        let Some(start) = array::allocate(LOADING.with([bytes, 0]), Some(distribution), true) else {
            ending::fail(format_args!("no memory for {bytes} bytes of static pgas_global variables"))
        };
        // SAFETY: as above.
        unsafe { *self.statics_delta = start.wrapping_sub(images.start as u64) };
        cast::add_images(images.clone(), start);
        Some((images, start))
    }

    fn relocate(&self) {
        let [mut next, end] = self.relocations;
        while next < end {
            // SAFETY: the section is an array of these, and each names a writable place.
            unsafe {
                let Relocation { place, target, addend } = next.read();
                place.write_unaligned(cast::to_wide(target as usize).wrapping_add_signed(addend));
                next = next.add(1);
            }
        }
    }
}

fn loaded_images() -> Vec<&'static Image> {
    let mut found = Vec::new();
    loader::find_in_objects(|object| {
        let candidates = object.notes().flat_map(|notes| notes.windows(NOTE_HEADER.len() + size_of::<i32>()));
        for distance in candidates.filter_map(|note| note.strip_prefix(NOTE_HEADER)) {
            let distance = distance.as_ptr().cast::<i32>();
            // SAFETY: a note with our header ends with the distance from there to an image.
            found.push(unsafe { &*distance.wrapping_byte_offset(distance.read_unaligned() as isize).cast() });
        }
        None::<()>
    });
    found
}
