//! Joins a job that `mpirun` or `srun` started.

use std::collections::BTreeMap;

use super::settings::{INSIDE_JOB, Launch};
use super::{or_fail, signals};
use crate::collective::Board;
use crate::job::{Job, MAX_LOCALES};
use crate::mpi::{self, Backend};
use crate::{ending, heap, layout, memory, os};

/// The job, and the size of a heap.
pub fn join(launch: &Launch) -> (Job, usize) {
    let refuse = |why: &str| -> ! {
        ending::fail(format_args!(
            "a launcher started this program ({}), but it cannot join: {why}",
            launch.evidence
        ))
    };
    let backend = mpi::load().unwrap_or_else(|why| refuse(&why));
    // SAFETY: this is the one call, and the program has no threads yet that could be reading the environment.
    let world = unsafe {
        std::env::set_var(INSIDE_JOB, "1");
        (backend.start)(ending::finish)
    };
    let locales = world.size as usize;
    if locales < launch.processes {
        refuse("the launcher is not that of the MPI which pgas-cc was built with");
    } else if locales > MAX_LOCALES {
        refuse(&format!("a job has at most {MAX_LOCALES} locales"));
    } else if let Some(asked) = launch.locales.filter(|&asked| asked != locales) {
        refuse(&format!("PGAS_LOCALES={asked} contradicts its {locales} processes"));
    }

    let hosts = all_gather(backend, locales, [world.host.into(), launch.per_node as u64]);
    let nodes = form_nodes(&hosts);
    if nodes.len() > 1 && !world.threads {
        refuse("MPI is not running at MPI_THREAD_MULTIPLE");
    }
    let ranks = nodes.concat();
    let here = ranks.iter().position(|&rank| rank == world.rank as usize).expect("every rank has a node");
    let node_starts = layout::starts(nodes.iter().map(Vec::len));
    let node = node_starts.partition_point(|&start| start <= here) - 1;
    let mates = node_starts[node]..node_starts[node + 1];
    // SAFETY: every process makes this call.
    unsafe { (backend.connect)(here as u32) };

    let heap_size = share_memory(backend, locales, &ranks[mates.clone()], here == mates.start);
    let board = or_fail(Board::map(mates.len()), "map shared memory");

    // A launcher may bind each process to one core, so this process's own affinity says nothing.
    // SAFETY: `sysconf` has no preconditions.
    let cores = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) } as usize;
    let crowded = hosts.iter().filter(|[host, _]| *host == u64::from(world.host)).count() > cores;
    signals::watch(here);
    (Job { here, locales, node_starts, node, mates, crowded, board, mpi: Some(backend) }, heap_size)
}

/// Collective. Each node's leader makes its memory and chooses the size of a heap, which this gives.
fn share_memory(backend: &Backend, processes: usize, mates_ranks: &[usize], leads: bool) -> usize {
    let mates = mates_ranks.len();
    let descriptor =
        if leads && mates > 1 { or_fail(memory::create_shared(), "make shared memory") } else { 0 };
    let heap_size = if leads { heap::size_for(mates) } else { 0 };
    let offer = [os::proc_id(), descriptor as u64, heap_size as u64];
    let [leader, descriptor, heap_size] = all_gather(backend, processes, offer)[mates_ranks[0]];
    if !leads {
        let action = "open the shared memory of this node (PGAS_LOCALES_PER_NODE=1 does without)";
        or_fail(memory::join_shared(leader, descriptor), action);
    }
    heap_size as usize
}

/// By rank.
fn all_gather<const N: usize>(backend: &Backend, processes: usize, mine: [u64; N]) -> Vec<[u64; N]> {
    let mut all = vec![mine; processes];
    // SAFETY: every process makes this call, and `all` has room for each.
    unsafe { (backend.all_gather)(mine.as_ptr().cast(), size_of_val(&mine), all.as_mut_ptr().cast()) };
    all
}

/// The ranks of each node, given each rank's host and its limit on a node's size. Rank 0 comes first.
fn form_nodes(hosts: &[[u64; 2]]) -> Vec<Vec<usize>> {
    let mut by_host = BTreeMap::<u64, Vec<usize>>::new();
    for (rank, [host, _]) in hosts.iter().enumerate() {
        by_host.entry(*host).or_default().push(rank);
    }
    // A launcher may pass the variable on to some hosts only.
    let most = hosts.iter().map(|&[_, most]| most as usize).min().unwrap_or(1);
    by_host.values().flat_map(|ranks| ranks.chunks(most)).map(<[usize]>::to_vec).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranks_dealt_round_the_hosts_are_numbered_node_by_node() {
        let hosts = |most| [0, 1, 0, 1, 0, 5].map(|host| [host, most]);
        assert_eq!(super::form_nodes(&hosts(9)), [vec![0, 2, 4], vec![1, 3], vec![5]]);
        assert_eq!(super::form_nodes(&hosts(2)), [vec![0, 2], vec![4], vec![1, 3], vec![5]]);
    }
}
