//! The part of a collective between the leaders of nodes: Bruck's all-gather.
//!
//! In step `k` a leader passes all that it knows to the one `2^k` nodes before it, so `log2(nodes)` steps do.
//! Nodes that contribute no data take no room, which makes a barrier small and a broadcast a tree.

use std::sync::Mutex;

use super::Verdict;
use crate::net::{self, Kind};
use crate::{Site, job, os};

/// Every MPI sends this much without waiting for the receiver.
const SENT_AT_ONCE: usize = 1 << 10;

/// Steps that have arrived, each with its round and distance. A fast peer can be a round ahead.
static MAIL: Mutex<Vec<([u64; 2], Vec<u8>)>> = Mutex::new(Vec::new());

pub fn deliver(body: &[u8]) {
    let (step, rest) = net::take_words(body);
    let mut letter = net::buffer();
    letter.extend_from_slice(rest);
    os::lock(&MAIL).push((step, letter));
}

/// What another node says of a round, if it has begun that round.
pub(super) fn verdict_in_mail(round: u32) -> Option<Verdict> {
    let mail = os::lock(&MAIL);
    mail.iter().find(|(step, _)| step[0] == u64::from(round)).map(|(_, letter)| Verdict::read(letter).0)
}

fn receive(step: [u64; 2]) -> Vec<u8> {
    let mut letter = None;
    net::wait_until(Site::UNKNOWN, || {
        let mut mail = os::lock(&MAIL);
        letter = mail.iter().position(|(key, _)| *key == step).map(|at| mail.swap_remove(at).1);
        letter.is_some()
    });
    letter.unwrap_or_default()
}

/// Each block is a word that holds a node and a length, and then that many bytes.
fn blocks(mut bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        let ([word], rest) = (!bytes.is_empty()).then(|| net::take_words(bytes))?;
        let data;
        (data, bytes) = rest.split_at(word as u32 as usize);
        Some(((word >> 32) as usize, data))
    })
}

fn push_block(bytes: &mut Vec<u8>, node: usize, data: &[u8]) {
    if !data.is_empty() {
        net::push_words(bytes, &[(node << 32 | data.len()) as u64]);
        bytes.extend_from_slice(data);
    }
}

/// Widens this node's verdict and data to the job's. If the calls differ, there is no data.
pub(super) fn exchange(round: u32, verdict: &mut Verdict, data: &mut Vec<u8>) {
    let job = job::get();
    let nodes = job.nodes();
    // The blocks of this node and of those after it, round the ring.
    let mut known = net::buffer();
    push_block(&mut known, job.node, data);
    for distance in job.hops() {
        let step = [round.into(), distance as u64];
        let mut message = net::message(Kind::Collective, &step);
        verdict.write(&mut message);
        let is_news = |node: usize| verdict.agrees() && (node + nodes - job.node) % nodes < nodes - distance;
        for (node, data) in blocks(&known).filter(|&(node, _)| is_news(node)) {
            push_block(&mut message, node, data);
        }
        net::post(job.node_starts[(job.node + nodes - distance) % nodes], message);

        let letter = receive(step);
        let (theirs, more) = Verdict::read(&letter);
        verdict.merge(&theirs);
        known.extend_from_slice(more);
        net::recycle(letter);
    }
    if known.len() > SENT_AT_ONCE {
        net::finish_sending();
    }
    data.clear();
    if verdict.agrees() {
        let before = blocks(&known).filter(|&(node, _)| node < job.node);
        let from_here = blocks(&known).filter(|&(node, _)| node >= job.node);
        before.chain(from_here).for_each(|(_, block)| data.extend_from_slice(block));
    }
    net::recycle(known);
}
