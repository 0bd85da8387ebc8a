//! Brings every locale's counters to locale 0, and adds them up by source line.
//!
//! A site's address means nothing to another process, so each counter travels as a [`Record`].

use std::collections::BTreeMap;
use std::{env, iter};

use pgas_abi::Technique;
use pgas_profile::{Collective, FORMAT, Header, Line, Locale, Profile, Traffic, VERSION};

use super::ledger::{Account, Counters};
use crate::collective::{self, Call, MAX_ROUND};
use crate::net::{push_words, take_words};
use crate::{job, layout};

/// A line does not list an optimisation that had under one in this many of its accesses, like the cache for
/// the few elements at the edge of a bulk transfer.
const NOTABLE: u64 = 20;

const TECHNIQUES: [(Technique, &str); 5] = [
    (Technique::Promoted, "promoted"),
    (Technique::Aggregated, "aggregated"),
    (Technique::Bulk, "bulk"),
    (Technique::Batched, "batched"),
    (Technique::Cached, "cached"),
];

// The kinds of record. A run gives a locale's time from start to end.
const SITE: u64 = 0;
const PEER: u64 = 1;
const COLLECTIVE: u64 = 2;
const RUN: u64 = 3;

#[derive(Clone, Copy, Default)]
struct Record<'a> {
    kind: u64,
    /// A file, or a collective.
    name: &'a [u8],
    /// A line, or a peer.
    number: u64,
    techniques: u64,
    accesses: u64,
    messages: u64,
    bytes: u64,
    seconds: f64,
}

impl<'a> Record<'a> {
    fn write(self, to: &mut Vec<u8>) {
        let Self { kind, name, number, techniques, accesses, messages, bytes, seconds } = self;
        push_words(to, &[kind, number, techniques, accesses, messages, bytes, seconds.to_bits()]);
        push_words(to, &[name.len() as u64]);
        to.extend_from_slice(name);
    }

    fn take(from: &mut &'a [u8]) -> Option<Self> {
        let ([kind, number, techniques, accesses, messages, bytes, seconds, length], rest) =
            (!from.is_empty()).then(|| take_words(from))?;
        let name;
        (name, *from) = rest.split_at(length as usize);
        Some(Self {
            kind,
            name,
            number,
            techniques,
            accesses,
            messages,
            bytes,
            seconds: f64::from_bits(seconds),
        })
    }
}

fn write_account(account: Account, counters: &Counters, tick: f64, to: &mut Vec<u8>) {
    let whole = Record {
        accesses: counters.accesses.get(),
        messages: counters.messages.get(),
        bytes: counters.bytes.get(),
        seconds: counters.ticks.get() as f64 * tick,
        ..Record::default()
    };
    match account {
        Account::Peer(owner) => Record { kind: PEER, number: owner as u64, ..whole }.write(to),
        Account::Collective(call) => {
            let name = if call.end().is_some() { "exit".into() } else { call.to_string() };
            let name = name.split('(').next().unwrap_or_default().trim_end().as_bytes();
            Record { kind: COLLECTIVE, name, ..whole }.write(to);
        }
        // Each access of a transfer counts on its own line. The first one's has the messages.
        Account::Site(first) => {
            let buffered = counters.buffered.get();
            for (index, site) in first.members().enumerate() {
                let (line, techniques) = site.get().map_or((0, 0), |site| (site.line, site.techniques));
                let name = site.file().map_or(&[][..], |file| file.to_bytes());
                let place = Record { kind: SITE, name, number: line.into(), ..Record::default() };
                let cached = u64::from(techniques | Technique::Cached as u32);
                Record { techniques: cached, accesses: buffered, ..place }.write(to);
                let rest =
                    Record { techniques: techniques.into(), accesses: whole.accesses - buffered, ..place };
                let Record { messages, bytes, seconds, .. } = if index == 0 { whole } else { place };
                Record { messages, bytes, seconds, ..rest }.write(to);
            }
        }
    }
}

/// A collective. Gives the profile on locale 0. `tick` is in seconds.
pub fn gather(accounts: &[(Account, &Counters)], seconds: f64, tick: f64) -> Option<Profile> {
    const CALL: Call = Call::new("the profile");
    let mut mine = Vec::new();
    Record { kind: RUN, seconds, ..Record::default() }.write(&mut mine);
    accounts.iter().for_each(|&(account, counters)| write_account(account, counters, tick, &mut mine));

    let starts = layout::starts(collective::words(CALL, mine.len() as u64).into_iter().map(|it| it as usize));
    let start = starts[job::here()];
    let mut all = Vec::new();
    for from in (0..starts[job::locales()]).step_by(MAX_ROUND) {
        let [begin, end] = [from, from + MAX_ROUND].map(|at: usize| at.saturating_sub(start).min(mine.len()));
        collective::round(CALL, &mine[begin..end], |gathered| {
            all.extend_from_slice(if job::here() == 0 { gathered } else { &[] });
        });
    }
    let mut rest = &all[..];
    (job::here() == 0).then(|| add_up(iter::from_fn(|| Record::take(&mut rest))))
}

/// A line, and its accesses by their sets of techniques.
#[derive(Default)]
struct Sum(Line, BTreeMap<u64, u64>);

impl Sum {
    fn finish(self, file: &[u8], line: u64) -> Line {
        let Self(sum, by_techniques) = self;
        let is_notable = |has: &dyn Fn(u64) -> bool| {
            let count: u64 = by_techniques.iter().filter(|(set, _)| has(**set)).map(|(_, count)| count).sum();
            count > 0 && count >= sum.accesses / NOTABLE
        };
        let used = TECHNIQUES.iter().filter(|(technique, _)| is_notable(&|set| set & *technique as u64 != 0));
        // A few accesses with a message each can be all of the line's cost.
        let is_bare = by_techniques.get(&0).is_some_and(|&count| count > sum.messages / NOTABLE);
        let optimisations = is_bare.then_some("none").into_iter().chain(used.map(|(_, name)| *name));
        let (file, line) = (String::from_utf8_lossy(file).into_owned(), line as u32);
        Line { file, line, optimisations: optimisations.map(String::from).collect(), ..sum }
    }
}

/// Each locale's records come together, and start with its run.
fn add_up<'a>(records: impl Iterator<Item = Record<'a>>) -> Profile {
    let mut locales = Vec::<Locale>::new();
    let mut lines = BTreeMap::<_, Sum>::new();
    let mut collectives = BTreeMap::<_, f64>::new();
    let mut traffic = BTreeMap::<_, (u64, u64)>::new();
    for record @ Record { name, number, accesses, messages, bytes, seconds, .. } in records {
        if record.kind == RUN {
            let node = job::get().node_of(locales.len());
            locales.push(Locale { node, seconds, data_seconds: 0.0, collective_seconds: 0.0 });
            continue;
        }
        let from = locales.len() - 1;
        match record.kind {
            PEER => {
                let pair = traffic.entry((from, number as usize)).or_default();
                *pair = (pair.0 + messages, pair.1 + bytes);
            }
            COLLECTIVE => {
                *collectives.entry(name).or_default() += seconds;
                locales[from].collective_seconds += seconds;
            }
            _ => {
                let Sum(sum, by_techniques) = lines.entry((name, number)).or_default();
                sum.accesses += accesses;
                sum.messages += messages;
                sum.bytes += bytes;
                sum.seconds += seconds;
                *by_techniques.entry(record.techniques).or_default() += accesses;
                locales[from].data_seconds += seconds;
            }
        }
    }

    let sources = super::save::sources(lines.keys().map(|&(file, _)| file));
    let mut lines: Vec<_> = lines.into_iter().map(|((file, line), sum)| sum.finish(file, line)).collect();
    lines.retain(|line| line.accesses > 0 || line.messages > 0 || line.seconds > 0.0);
    lines.sort_by(|a, b| {
        b.seconds.total_cmp(&a.seconds).then((b.messages, b.accesses).cmp(&(a.messages, a.accesses)))
    });
    let collective = |(name, seconds)| Collective { name: String::from_utf8_lossy(name).into(), seconds };
    let mut collectives: Vec<_> = collectives.into_iter().map(collective).collect();
    collectives.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let pair = |((from, to), (messages, bytes))| Traffic { from, to, messages, bytes };
    Profile {
        header: Header { format: FORMAT.into(), version: VERSION },
        program: env::args_os().next().unwrap_or_default().to_string_lossy().into_owned(),
        locales,
        lines,
        collectives,
        traffic: traffic.into_iter().map(pair).collect(),
        sources,
    }
}
