//! What makes locales depend on each other inside a loop, with a result that timing cannot change.

use super::{Feature, Generator};
use crate::shrink::optional;

/// The most times that a nest synchronises.
const ROUNDS: i64 = 3;

impl Generator {
    /// A fetch-and-add picks a slot in a bucket. Which slot varies, so the checksum ignores that.
    pub(super) fn take_slot(&mut self) -> String {
        let buckets = self.pick(&[1, 3, 17]);
        let slots = buckets * self.nest.most_trips * self.locales as i64;
        let (counts, bag, of) = (self.name("counts"), self.name("bag"), self.pick(&["u32", "i64"]));
        self.set_up(format!("{of} pgas_global *{counts} = zeroed({buckets}, sizeof({of}));"));
        self.set_up(format!("u64 pgas_global *{bag} = new_bag({slots}, {buckets});"));
        let (bucket, value) = (self.index_within(&self.everywhere(0..buckets), 1), self.expression(1));
        format!(
            "{{\nlong bucket = {bucket};\n\
             long slot = __atomic_fetch_add(&{counts}[bucket], 1, __ATOMIC_RELAXED);\n\
             {bag}[slot * {buckets} + bucket] = {value};\n}}\n"
        )
    }

    /// Now and then, each locale signals to the next and waits for the one before, and may pass it a value.
    /// After the nest it gives the signals that it still owes, so locales need not run equally long.
    pub(super) fn synchronise(&mut self) -> String {
        if !self.has(Feature::Synchronisation) {
            return String::new();
        }
        let [flags, mail, met, tick] = ["flags", "mail", "met", "tick"].map(|stem| self.name(stem));
        let (locales, period) = (self.locales as i64, self.nest.most_trips / 2 / ROUNDS + 1);
        self.nest.setup += &format!(
            "long {met} = 0, {tick} = 0;\nu64 pgas_global *{flags} = zeroed({locales}, sizeof(u64));\n\
             u64 pgas_global *{mail} = zeroed({}, sizeof(u64));\n",
            locales * ROUNDS
        );
        let next = format!("(here + 1) % {locales}");
        let signal = |order| format!("__atomic_fetch_add(&{flags}[{next}], 1, __ATOMIC_{order});\n");
        let cast = self.pick(&["", "(u64 *)"]);
        let wait = |order| {
            format!("while (__atomic_load_n({cast}&{flags}[here], __ATOMIC_{order}) <= {met}) {{}}\n")
        };
        let (meeting, owed, ordered) = match self.rng.u8(..5) {
            0 | 1 => (signal("RELAXED") + &wait("RELAXED"), signal("RELAXED"), false),
            2 => (signal("RELEASE") + &wait("ACQUIRE"), signal("RELEASE"), true),
            3 => {
                let fence = "__atomic_thread_fence(__ATOMIC_SEQ_CST);\n";
                ([fence, &signal("RELAXED"), &wait("RELAXED"), fence].concat(), signal("RELEASE"), true)
            }
            _ => ("pgas_barrier();\n".to_owned(), "pgas_barrier();\n".to_owned(), true),
        };
        self.nest.teardown += &format!("for (; {met} < {ROUNDS}; {met}++) {owed}");

        // A locale's mail is in another's block, so that it is worth keeping a copy of.
        let (mut send, mut receive) = (String::new(), String::new());
        if ordered {
            let slot = |step| format!("{mail}[(here + {step}) % {locales} * {ROUNDS} + {met}]");
            send = optional(&format!("{} = {};\n", slot(2), self.expression(1)));
            receive = optional(&format!("h = h * 31 + {};\n", slot(1)));
        }
        optional(&format!(
            "if (++{tick} % {period} == 0 && {met} < {ROUNDS}) {{\n{send}{meeting}{receive}{met}++;\n}}\n"
        ))
    }
}
