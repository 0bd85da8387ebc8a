//! Names for functions that hold in every process, wherever the loader has put things: a hash of the path of
//! the executable or shared object, and an offset in it.

use std::ffi::{CStr, c_int, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::slice;

use crate::ending;

/// `pgas_function`
pub type Body = unsafe extern "C" fn(payload: *const u8, bytes: usize, result: *mut u8);
pub type Function = Option<Body>;
pub type Name = [u64; 2];

struct Object<'a>(&'a libc::dl_phdr_info);

impl Object<'_> {
    fn headers(&self) -> &[libc::Elf64_Phdr] {
        // SAFETY: the loader describes a mapped object.
        unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) }
    }

    fn has_code_at(&self, offset: u64) -> bool {
        let is_code =
            |header: &&libc::Elf64_Phdr| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_X != 0;
        self.headers().iter().filter(is_code).any(|code| offset.wrapping_sub(code.p_vaddr) < code.p_memsz)
    }

    /// The sizes count too, so that another build at the same path is not taken for this one.
    fn identity(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        // SAFETY: the loader gives a C string, which is empty for the executable.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }.hash(&mut hasher);
        self.headers().iter().for_each(|header| header.p_memsz.hash(&mut hasher));
        hasher.finish()
    }
}

fn find_in_objects<T>(mut test: impl FnMut(Object) -> Option<T>) -> Option<T> {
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

pub fn address(function: Function) -> u64 {
    function.map_or(0, |function| function as usize as u64)
}

/// The functions of one letter. Nothing is kept for longer, since a library may be unloaded.
#[derive(Default)]
pub struct Names(Vec<(u64, Name)>);

impl Names {
    pub fn name_of(&mut self, function: Function) -> Name {
        let address = address(function);
        if let Some(&(_, name)) = self.0.iter().find(|known| known.0 == address) {
            return name;
        }
        let name = find_in_objects(|object| {
            let offset = address.wrapping_sub(object.0.dlpi_addr);
            object.has_code_at(offset).then(|| [object.identity(), offset])
        });
        let name = name.unwrap_or_else(|| {
            ending::fail(format_args!("a remote call of {address:#x}, which is no function of this program"))
        });
        self.0.push((address, name));
        name
    }

    pub fn function(&mut self, name @ [identity, offset]: Name, caller: usize) -> Function {
        let known = self.0.iter().find(|known| known.1 == name).map(|known| known.0);
        let address = known.unwrap_or_else(|| {
            let is_it = |object: &Object| object.has_code_at(offset) && object.identity() == identity;
            let found = find_in_objects(|object| is_it(&object).then(|| object.0.dlpi_addr + offset));
            let Some(address) = found else {
                ending::fail(format_args!(
                    "locale {caller} calls a function in a file that this locale has not loaded, \
                     or has loaded from another path"
                ))
            };
            self.0.push((address, name));
            address
        });
        // SAFETY: the caller's program had a function of this type at the same place.
        unsafe { std::mem::transmute::<u64, Function>(address) }
    }
}
