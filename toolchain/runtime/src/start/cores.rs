//! Separates locales that were forked onto one core. The kernel would take milliseconds to notice, during which
//! each barrier costs a whole spin. Nothing stays bound.

use std::mem;

use crate::collective::{self, Call};
use crate::job;

/// Collective.
pub fn spread(call: Call) {
    // SAFETY: `sched_getcpu` has no preconditions.
    let cores = collective::words(call, unsafe { libc::sched_getcpu() } as u64);
    if cores[..job::here()].contains(&cores[job::here()]) {
        leave(&cores);
    }
}

fn leave(cores: &[u64]) {
    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: zeros are an empty set, and the calls touch only this thread. The kernel refuses an empty set.
    unsafe {
        let mut allowed = mem::zeroed();
        libc::sched_getaffinity(0, size, &mut allowed);
        let mut free = allowed;
        for &core in cores.iter().filter(|&&core| core < libc::CPU_SETSIZE as u64) {
            libc::CPU_CLR(core as usize, &mut free);
        }
        libc::sched_setaffinity(0, size, &free);
        libc::sched_setaffinity(0, size, &allowed);
    }
}

#[cfg(test)]
mod tests {
    use std::thread::available_parallelism;

    #[test]
    fn a_thread_that_leaves_cores_may_use_them_again() {
        let before = available_parallelism().unwrap();
        for cores in [vec![0], vec![1, u64::MAX], (0..2000).collect()] {
            super::leave(&cores);
            assert_eq!(available_parallelism().unwrap(), before);
        }
    }
}
