//! Loops of relaxed atomics at random indices of an array of their own, with a result that timing cannot change.
//! Some go over the array many times.

use super::Generator;
use super::loops::Axis;
use super::memory::{Array, CASTABLE, Kind};
use crate::shrink::optional;

fn load(array: &Array, index: &str) -> String {
    format!("__atomic_load_n(&{}[{index}], __ATOMIC_RELAXED)", array.name)
}

fn store(array: &Array, index: &str, value: &str) -> String {
    format!("__atomic_store_n(&{}[{index}], {value}, __ATOMIC_RELAXED);\n", array.name)
}

impl Generator {
    /// A breadth-first search. Elements start as 0, 1 or 2, and in each level all locales at once change some
    /// zeros to the same new value. Whether a load sees 0 or that value never reaches the checksum.
    pub(super) fn claiming_loop(&mut self, limit: i64) -> String {
        let array = self.atomic_array("FEW_VALUES");
        let last = self.pick(&[2, 2, 4]);
        self.nest.setup += &format!("for (int level = 2; level <= {last}; level++) {{\n");
        let text = self.loop_over(&array, limit, |this| {
            let ranges = this.everywhere(0..array.count);
            let [from, to] = [(); 2].map(|()| this.index_within(&ranges, 1));
            let (source, target) = (load(&array, "from"), load(&array, "to"));
            let mut claim = format!("if ({target} == 0) {}", store(&array, "to", "level + 1"));
            if this.chance(25) {
                claim += &optional(&format!("sum += {target} == 0;\n"));
            }
            let body = match this.rng.u8(..3) {
                0 => format!("if ({source} == level) {{\n{claim}}}\n"),
                1 => format!("h = h * 31 + {source} % (level + 1);\n{claim}"),
                _ => format!("{claim}sum += {source} == level;\n"),
            };
            format!("const long from = {from}, to = {to};\n{body}")
        });
        self.nest.teardown += "pgas_barrier();\n}\n";
        text
    }

    /// Each locale has every nth element to itself, wherever it lives, so each load has one right value.
    pub(super) fn exclusive_loop(&mut self, limit: i64) -> String {
        let array = self.atomic_array("BYTES");
        self.loop_over(&array, limit, |this| {
            (0..this.rng.u8(1..=3)).map(|_| optional(&this.exclusive_accesses(&array))).collect()
        })
    }

    fn exclusive_accesses(&mut self, array: &Array) -> String {
        let index = self.index_within(&self.everywhere(0..array.count / self.locales as i64), 1);
        let value = format!("({}){}", array.element.name, self.expression(0));
        let read = format!("{} {};\n", self.pick(&["h = h * 31 +", "sum +="]), load(array, "at"));
        let add = format!("__atomic_fetch_add(&{}[at], {value}, __ATOMIC_RELAXED);\n", array.name);
        let write = self.pick(&[store(array, "at", &value), add]);
        let accesses = match self.rng.u8(..6) {
            0 => read,
            1 => write,
            2 => write + &read,
            3 => format!("{read}if ((h + sum) % 8 == 0) {write}"),
            _ => read + &write,
        };
        format!("{{\nconst long at = ({index}) * {} + here;\n{accesses}}}\n", self.locales)
    }

    fn atomic_array(&mut self, contents: &str) -> Array {
        let integers: Vec<_> = CASTABLE.into_iter().filter(|it| it.kind == Kind::Integer).collect();
        let element = self.pick(&integers);
        let count = self.pick(&[self.scale, 40, 300, 2000]).max(self.locales as i64);
        let storage = self.shared_storage();
        let (array, declaration) = self.allocate(element, count, storage, contents);
        self.set_up(declaration + "pgas_barrier();");
        array
    }

    fn loop_over(&mut self, array: &Array, limit: i64, body: impl FnOnce(&mut Self) -> String) -> String {
        let count = array.count;
        let trips = self.pick(&[count / 4, count, 10 * count, 100 * count]).clamp(1, limit);
        let (j, end) = (self.name("j"), self.number(self.everywhere(trips)));
        self.nest.most_trips = trips;
        self.nest.axes.push(Axis { value: j.clone(), ranges: self.everywhere(0..trips) });
        let mut body = body(self);
        if self.chance(20) {
            body += &self.statements(1..2);
        }
        format!("for (long {j} = 0; {j} < {end}; {j}++) {{\n{}{body}}}\n", self.nest.steps)
    }
}
