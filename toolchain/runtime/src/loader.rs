//! What the dynamic loader knows: the executable and shared objects in this process, and their symbols.

use std::ffi::{CStr, c_int, c_void};
use std::slice;

/// An executable or shared object. It stays loaded while it is being visited.
pub struct Object<'a>(&'a libc::dl_phdr_info);

impl Object<'_> {
    /// Added to an address in the headers, with wrapping, this gives the one in memory.
    pub fn base(&self) -> u64 {
        self.0.dlpi_addr
    }

    /// Empty for the executable.
    pub fn path(&self) -> &CStr {
        // SAFETY: the loader gives a C string.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }
    }

    pub fn headers(&self) -> &[libc::Elf64_Phdr] {
        // SAFETY: the loader describes a mapped object.
        unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) }
    }

    /// The bytes of each segment of ELF notes.
    pub fn notes(&self) -> impl Iterator<Item = &[u8]> {
        self.headers().iter().filter(|header| header.p_type == libc::PT_NOTE).map(|header| {
            let start = self.base().wrapping_add(header.p_vaddr) as *const u8;
            // SAFETY: such a segment is mapped, and nothing writes it.
            unsafe { slice::from_raw_parts(start, header.p_memsz as usize) }
        })
    }
}

/// Visits the objects in turn, until `test` gives something.
pub fn find_in_objects<T>(mut test: impl FnMut(Object) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(Object) -> bool;
    unsafe extern "C" fn each(object: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object, and `visit` is the closure below.
        unsafe { (*visit.cast::<Visit>())(Object(&*object)).into() }
    }
    let mut found = None;
    let mut visit: Visit = &mut |object| {
        found = test(object);
        found.is_some()
    };
    // SAFETY: the callback gets the closure that it expects.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
    found
}

pub fn symbol(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: the name is a C string.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }).filter(|address| !address.is_null())
}
