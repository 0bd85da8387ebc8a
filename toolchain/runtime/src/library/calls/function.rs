//! Names for functions that hold in every process, wherever the loader has put things: a hash of the path of
//! the executable or shared object, and an offset in it.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::ending;
use crate::loader::{Object, find_in_objects};

/// `pgas_function`
pub type Body = unsafe extern "C" fn(payload: *const u8, bytes: usize, result: *mut u8);
pub type Function = Option<Body>;
pub type Name = [u64; 2];

fn has_code_at(object: &Object, offset: u64) -> bool {
    let is_code =
        |header: &&libc::Elf64_Phdr| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_X != 0;
    object.headers().iter().filter(is_code).any(|code| offset.wrapping_sub(code.p_vaddr) < code.p_memsz)
}

/// The sizes count too, so that another build at the same path is not taken for this one.
fn identity_of(object: &Object) -> u64 {
    let mut hasher = DefaultHasher::new();
    object.path().hash(&mut hasher);
    object.headers().iter().for_each(|header| header.p_memsz.hash(&mut hasher));
    hasher.finish()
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
            let offset = address.wrapping_sub(object.base());
            has_code_at(&object, offset).then(|| [identity_of(&object), offset])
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
            let is_it = |object: &Object| has_code_at(object, offset) && identity_of(object) == identity;
            let found = find_in_objects(|object| is_it(&object).then(|| object.base() + offset));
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
