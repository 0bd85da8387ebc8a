//! Every function that the runtime gives to programs. A new one is one line in the list.
//!
//! Each executable and shared object has its own copy of the runtime, and only one copy runs. So a symbol is a
//! jump through a table, which the other copies overwrite with that of the one that runs.

use std::arch::global_asm;
use std::cell::UnsafeCell;
use std::ffi::{c_char, c_int, c_void};
use std::mem::offset_of;

use pgas_abi::Wide;
use pgas_abi::region::{Frame, Slot};

use crate::collective::split;
use crate::library::{self, Range, calls, copies, distribution, exchange, files, forall, locks, sort};
use crate::mpi::stand_ins;
use crate::{Site, access, api, region};

macro_rules! exports {
    ($($linkage:ident $symbol:ident($($parameter:ty),*) $(-> $result:ty)? = $function:path;)*) => {
        #[repr(C)]
        #[derive(Clone, Copy)]
        #[allow(non_snake_case)]
        pub struct Functions {
            $($symbol: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        pub static FUNCTIONS: Table = Table(UnsafeCell::new(Functions { $($symbol: $function,)* }));

        /// The list as text.
        const LIST: &str = concat!(pgas_abi::table_symbol!(), $(stringify!($symbol $($parameter)* $($result)?)),*);

        $(global_asm!(
            concat!(".pushsection .text.", stringify!($symbol), ",\"ax\",@progbits"),
            $linkage!($symbol),
            concat!(".type ", stringify!($symbol), ",@function"),
            ".balign 8",
            concat!(stringify!($symbol), ": jmp qword ptr [rip + {table} + {offset}]"),
            concat!(".size ", stringify!($symbol), ", . - ", stringify!($symbol)),
            ".popsection",
            table = sym FUNCTIONS,
            offset = const offset_of!(Functions, $symbol),
        );)*

        #[cfg(test)]
        fn signatures() -> Vec<(&'static str, Vec<&'static str>, &'static str)> {
            vec![$((stringify!($symbol), vec![$(stringify!($parameter)),*], stringify!($($result)?))),*]
        }
    };
}

/// Seen only inside one executable or shared object.
macro_rules! hidden {
    ($symbol:ident) => {
        concat!(".globl ", stringify!($symbol), "\n.hidden ", stringify!($symbol))
    };
}

/// Stands in for a library's function of the same name, unless the program has its own.
macro_rules! interposed {
    ($symbol:ident) => {
        concat!(".weak ", stringify!($symbol))
    };
}

// Names must match `EXPORTED` in toolchain/build.rs.
exports! {
    hidden __pgas_get(*mut u8, Wide, u64, Site) = access::get;
    hidden __pgas_put(Wide, *const u8, u64, Site) = access::put;
    hidden __pgas_copy(Wide, Wide, u64, Site) = access::copy;
    hidden __pgas_fill(Wide, u32, u64, Site) = access::fill;
    hidden __pgas_atomic(Wide, u32, u32, u64, u64, Site) -> u64 = access::atomic;
    hidden __pgas_update(Wide, u32, u32, u64, Site) = access::update;
    hidden __pgas_to_plain(Wide, Site) -> *mut u8 = access::to_plain;
    hidden __pgas_to_wide(*const u8) -> Wide = access::to_wide;
    hidden __pgas_check(Wide, u64, Site) = access::check;

    hidden __pgas_find(Wide, c_int, u64, Site) -> u64 = crate::libc::find;
    hidden __pgas_compare(Wide, Wide, u64, u32, Site) -> c_int = crate::libc::compare;
    hidden __pgas_fread(Wide, u64, u64, *mut libc::FILE, Site) -> u64 = crate::libc::fread;
    hidden __pgas_fwrite(Wide, u64, u64, *mut libc::FILE, Site) -> u64 = crate::libc::fwrite;

    hidden __pgas_region_begin(*mut Frame) = region::begin;
    hidden __pgas_region_end() = region::end;
    hidden __pgas_region_pause() -> *mut Frame = region::pause;
    hidden __pgas_region_resume(*mut Frame) = region::resume;
    hidden __pgas_region_flush() = region::flush;
    hidden __pgas_slot_load(*mut Slot, Wide, u64, u32) -> *const u8 = region::slot_load;
    hidden __pgas_slot_store(*mut Slot, Wide, *const u8) = region::slot_store;
    hidden __pgas_strip(*mut Slot, u32, u64) -> u64 = region::strip;
    hidden __pgas_readable(*const u8, u64) -> u64 = region::readable;

    hidden pgas_here() -> c_int = api::here;
    hidden pgas_locales() -> c_int = api::locales;
    hidden pgas_time() -> f64 = api::time;
    hidden pgas_exit(c_int) = api::exit;
    hidden pgas_messages() -> usize = api::messages;
    hidden pgas_all_alloc(u64, u64) -> Wide = api::all_alloc;
    hidden pgas_all_free(Wide) = api::all_free;
    hidden pgas_all_free_at_(Wide, Site) = api::all_free_at;
    hidden pgas_alloc(usize) -> Wide = api::alloc;
    hidden pgas_free(Wide) = api::free;
    hidden pgas_free_at_(Wide, Site) = api::free_at;
    hidden pgas_locale_of(Wide) -> c_int = api::locale_of;
    hidden pgas_locale_of_at_(Wide, Site) -> c_int = api::locale_of_at;
    hidden pgas_local(Wide) -> *mut u8 = api::local;
    hidden pgas_barrier() = api::barrier;
    hidden pgas_broadcast(*mut u8, usize, c_int) = api::broadcast;
    hidden pgas_operands_(*const u8, usize, c_int, c_int) -> *const u8 = api::operands;

    hidden pgas_all_alloc_blocks(u64, u64) -> Wide = distribution::all_alloc_blocks;
    hidden pgas_all_alloc_cyclic(u64, u64, u64) -> Wide = distribution::all_alloc_cyclic;
    hidden pgas_all_alloc_like_(Wide, u64, u64, Site) -> Wide = distribution::all_alloc_like;
    hidden pgas_range_of_(Wide, u64, c_int, Site) -> Range = distribution::range_of;
    hidden pgas_own_block_(Wide, u64, Site) -> *mut u8 = distribution::own_block;
    hidden pgas_index_(i64) -> i64 = forall::index;
    hidden pgas_step_(i64, Wide) -> i64 = forall::step;
    hidden pgas_run_(Wide, i64, u64) -> Range = forall::run;
    hidden pgas_unowned_(Wide, Site) = forall::unowned;
    hidden pgas_all_read(*const c_char, u64, Wide, u64) -> c_int = files::all_read;
    hidden pgas_all_write(*const c_char, u64, Wide, u64) -> c_int = files::all_write;
    hidden pgas_on(c_int, calls::Function, *const u8, usize, *mut u8, usize) = calls::on;
    hidden pgas_start_run_(c_int, calls::Function, *const u8, usize) -> *const calls::Cursor = calls::start_run;
    hidden pgas_on_wait() = calls::on_wait;
    hidden pgas_lock_(Wide, Site) = locks::lock;
    hidden pgas_try_lock_(Wide, Site) -> c_int = locks::try_lock;
    hidden pgas_unlock_(Wide, Site) = locks::unlock;
    hidden pgas_barrier_begin() = split::begin;
    hidden pgas_barrier_end() = split::end;
    hidden pgas_get_async(*mut u8, Wide, u64) -> copies::Handle = copies::get_async;
    hidden pgas_put_async(Wide, *const u8, u64) -> copies::Handle = copies::put_async;
    hidden pgas_wait(&mut copies::Handle) = copies::wait;
    hidden pgas_done(&mut copies::Handle) -> c_int = copies::done;
    hidden pgas_reduce(*mut u8, usize, usize, exchange::Combine) = exchange::reduce;
    hidden pgas_rows_(*const u8, usize, usize, c_int, &mut usize) -> *mut u8 = exchange::rows;
    hidden pgas_share_row_(*mut u8, usize, usize, c_int, *mut u8) = exchange::share_row;
    hidden pgas_all_gather(*const u8, usize, *mut u8) = exchange::all_gather_equal;
    hidden pgas_all_to_all(*const u8, *const usize, usize, *mut usize) -> *mut u8 = exchange::all_to_all_counted;
    hidden pgas_all_sort(Wide, usize, usize, sort::Compare) = sort::all_sort;
    hidden pgas_mpi_comm(*mut c_void) -> c_int = library::mpi_comm;

    interposed MPI_Init(*mut u8, *mut u8) -> c_int = stand_ins::init;
    interposed MPI_Init_thread(*mut u8, *mut u8, c_int, *mut c_int) -> c_int = stand_ins::init_thread;
    interposed MPI_Finalize() -> c_int = stand_ins::finalize;
    interposed MPI_Finalized(*mut c_int) -> c_int = stand_ins::finalized;
}

#[repr(transparent)]
pub struct Table(pub UnsafeCell<Functions>);

// SAFETY: it is written only before the code that jumps through it has run.
unsafe impl Sync for Table {}

/// Copies of the runtime can stand in for each other if this hash of the list is the same.
pub const FINGERPRINT: u64 = {
    const FNV_PRIME: u64 = 0x100_0000_01b3;
    let (mut hash, mut at) = (0u64, 0);
    while at < LIST.len() {
        hash = (hash ^ LIST.as_bytes()[at] as u64).wrapping_mul(FNV_PRIME);
        at += 1;
    }
    hash
};

#[cfg(test)]
mod tests {
    use pgas_abi::{Entry, Kind};

    fn kind(rust: &str) -> Kind {
        match rust {
            "" => Kind::Void,
            "u32" | "i32" | "c_int" => Kind::Int,
            "u64" | "i64" | "usize" => Kind::Word,
            "Wide" => Kind::Wide,
            "Site" => Kind::Site,
            _ if rust.starts_with('*') => Kind::Plain,
            _ => panic!("the compiler cannot pass a {rust}"),
        }
    }

    #[test]
    fn every_entry_is_exported_as_the_compiler_calls_it() {
        let signatures = super::signatures();
        for entry in Entry::ALL {
            let (_, parameters, result) = signatures
                .iter()
                .find(|(symbol, ..)| *symbol == entry.symbol())
                .unwrap_or_else(|| panic!("{entry:?} is not exported"));
            let parameters: Vec<_> = parameters.iter().map(|parameter| kind(parameter)).collect();
            assert_eq!((&parameters[..], kind(result)), (entry.parameters(), entry.result()), "{entry:?}");
        }
    }
}
