//! Statements and expressions. Every expression has type `u64` and no side effects, so that nothing
//! overflows and the order of evaluation does not matter.

use std::ops::Range;

use super::memory::{Kind, RECORD, Role};
use super::places::{Access, View};
use super::{Feature, Generator};
use crate::shrink::{optional, replaceable};

fn guarded(guards: &[&Option<String>], statement: &str) -> String {
    let conditions: String = guards.iter().copied().flatten().map(|guard| format!("if ({guard}) ")).collect();
    format!("{conditions}{statement}\n")
}

impl Generator {
    pub(super) fn statements(&mut self, counts: Range<u8>) -> String {
        (0..self.rng.u8(counts)).map(|_| optional(&self.statement(true))).collect::<String>()
            + &self.write_index().map_or(String::new(), |statement| optional(&statement))
    }

    fn statement(&mut self, may_branch: bool) -> String {
        let updated = self.roles.iter().any(|role| matches!(role, Role::Updated(_)));
        loop {
            let statement = match self.rng.u8(..32) {
                3..=6 | 20..=22 if self.has(Feature::Library) => self.library_call(),
                0..=7 => self.store(),
                8..=10 => Some(self.accumulate()),
                11..=15 if updated => self.update(),
                16 | 17 if may_branch && self.has(Feature::Branches) => Some(self.branch()),
                18 | 19 if self.has(Feature::Exits) && !self.nest.axes.is_empty() => Some(self.exit()),
                15 | 23 | 24 if self.has(Feature::Calls) => self.writing_call(),
                25..=27 if self.has(Feature::Atomics) => self.atomic(),
                28..=30 if self.has(Feature::Slots) => Some(self.take_slot()),
                31 => self.copy_struct(),
                _ => None,
            };
            if let Some(statement) = statement {
                return statement;
            }
        }
    }

    /// A loop's counter or a constant.
    pub(super) fn leaf(&mut self) -> String {
        if self.nest.axes.is_empty() || self.chance(20) {
            return format!("(u64){}", self.rng.u32(..1000));
        }
        format!("(u64){}", self.pick(&self.nest.axes.clone()).value)
    }

    pub(super) fn expression(&mut self, depth: u8) -> String {
        let text = match self.rng.u8(..10) {
            0..=3 if depth > 0 => {
                let operator = self.pick(&["+", "+", "-", "^", "* 3 +"]);
                format!("({} {operator} {})", self.expression(depth - 1), self.expression(depth - 1))
            }
            4 if depth > 0 && self.has(Feature::Branches) => {
                format!("({} ? {} : {})", self.condition(), self.expression(depth - 1), self.leaf())
            }
            5 => self.leaf(),
            6 if self.chance(15) => "sum".to_owned(),
            _ => self.load(),
        };
        replaceable(&text, "(u64)1")
    }

    pub(super) fn condition(&mut self) -> String {
        let value = if self.chance(60) { self.load() } else { self.leaf() };
        let test = self.pick(&["% 2", "% 3 == 0", "% 16 != 5", "% 16 == 5", "% 128 < 70"]);
        replaceable(&format!("{value} {test}"), "1")
    }

    /// An lvalue of integer or real type.
    fn scalar(&mut self, view: &View) -> String {
        let cell = self.pick(&view.cells);
        match view.rights.element.kind {
            Kind::Struct(fields) => format!("{cell}.{}", self.pick(fields)),
            Kind::Integer | Kind::Real => cell,
        }
    }

    pub(super) fn load(&mut self) -> String {
        let Some(view) = self.view(Access::Read) else { return self.leaf() };
        let (rights, cell) = (view.rights, self.pick(&view.cells));
        let value = if rights.wide && self.has(Feature::Calls) && self.chance(50) {
            match self.rng.u8(..4) {
                0 | 1 if rights.element == RECORD => format!("weigh(&{cell})"),
                2 if rights.element == RECORD => format!("weigh_if(&{cell}, {})", self.leaf()),
                3 if rights.element == RECORD => format!("weigh_copy({cell})"),
                _ => format!("{}_peek((any_u8 pgas_global *)&{cell})", self.pick(&["near", "near", "far"])),
            }
        } else {
            match rights.element.kind {
                Kind::Real => format!("(u64)(i64){cell}"),
                Kind::Struct(_) if self.chance(50) => {
                    format!("((u64){} + {})", self.scalar(&view), self.scalar(&view))
                }
                _ => format!("(u64){}", self.scalar(&view)),
            }
        };
        view.guard.map_or(value.clone(), |guard| format!("({guard} ? {value} : 0)"))
    }

    fn accumulate(&mut self) -> String {
        format!("{} {};\n", self.pick(&["sum +=", "sum +=", "sum ^=", "h = h * 31 +"]), self.expression(2))
    }

    fn store(&mut self) -> Option<String> {
        let view = self.view(Access::Write)?;
        let mut text = String::new();
        for _ in 0..self.pick(&[1, 1, 1, 2, 3]) {
            let (place, value) = (self.scalar(&view), self.expression(1));
            let store = match view.rights.element.kind {
                Kind::Real => format!("{place} {} {value} % 1024;", self.pick(&["=", "+="])),
                _ => format!("{place} {} {value};", self.pick(&["=", "=", "=", "+=", "^="])),
            };
            text += &optional(&guarded(&[&view.guard], &store));
        }
        Some(text)
    }

    fn copy_struct(&mut self) -> Option<String> {
        let to = self.view(Access::Write)?;
        let Kind::Struct(fields) = to.rights.element.kind else { return None };
        let from = self.view(Access::Read).filter(|from| from.rights.element == to.rights.element)?;
        let (source, destination) = (self.pick(&from.cells), self.pick(&to.cells));
        // Cast elements can overlap in part, which assignment does not allow.
        let copy = if to.rights.cast || from.rights.cast || self.chance(50) {
            let (of, field) = (to.rights.element.name, self.pick(fields));
            format!("{{ {of} copy = {source}; copy.{field} += (u64)1; {destination} = copy; }}")
        } else {
            format!("{destination} = {source};")
        };
        Some(guarded(&[&to.guard, &from.guard], &copy))
    }

    fn branch(&mut self) -> String {
        let (condition, then) = (self.condition(), self.statement(false));
        let otherwise = if self.chance(40) {
            optional(&format!("}} else {{\n{}", self.statement(false)))
        } else {
            String::new()
        };
        format!("if ({condition}) {{\n{}{otherwise}}}\n", optional(&then))
    }

    fn exit(&mut self) -> String {
        let jump = self.pick(&["break".to_owned(), "continue".to_owned(), format!("goto {}", self.nest.end)]);
        let period = if jump == "continue" { 3 } else { self.nest.most_trips / 3 + 2 };
        format!("if (({} + {}) % {period} == 1) {jump};\n", self.load(), self.leaf())
    }

    fn writing_call(&mut self) -> Option<String> {
        let view =
            self.view(Access::Write).filter(|it| it.rights.wide && it.rights.element.kind != Kind::Real)?;
        let cell = self.pick(&view.cells);
        let call = if view.rights.element == RECORD && self.chance(50) {
            format!("sum += write_then_weigh(&{cell}, &{});", self.pick(&view.cells))
        } else if self.chance(40) {
            let other = self.pick(&view.cells);
            format!("sum += poke_then_peek((any_u8 pgas_global *)&{cell}, (any_u8 pgas_global *)&{other});")
        } else {
            format!(
                "{}_poke((any_u8 pgas_global *)&{cell}, {});",
                self.pick(&["near", "far"]),
                self.expression(0)
            )
        };
        Some(guarded(&[&view.guard], &call))
    }

    /// The operand is chosen so that many updates in a row do not settle on one value.
    fn update(&mut self) -> Option<String> {
        let view = self.view(Access::Update)?;
        let (element, operation, value) =
            (view.rights.element, self.pick(view.rights.updates), self.expression(1));
        let bit = format!("((u64)1 << {value} % {})", 8 * element.size);
        let operand = match operation {
            "add" | "sub" if self.chance(40) => "1".to_owned(),
            _ if element.kind == Kind::Real => format!("({value} % 4)"),
            "or" => bit,
            "and" => format!("~{bit}"),
            _ => format!("({value} * 0x9e3779b97f4a7c15u)"),
        };
        let (cell, of) = (self.pick(&view.cells), element.name);
        let update = format!("__atomic_fetch_{operation}(&{cell}, ({of}){operand}, __ATOMIC_RELAXED);");
        Some(guarded(&[&view.guard], &update))
    }

    /// Any atomic operation, on an element that no other locale touches.
    fn atomic(&mut self) -> Option<String> {
        let view = self
            .view(Access::Write)
            .filter(|it| it.rights.element.kind == Kind::Integer && !it.rights.cast)?;
        let (cell, of) = (self.pick(&view.cells), view.rights.element.name);
        let value = format!("({of}){}", self.expression(0));
        let order =
            self.pick(&["__ATOMIC_RELAXED", "__ATOMIC_RELAXED", "__ATOMIC_RELAXED", "__ATOMIC_SEQ_CST"]);
        let use_of_result = self.pick(&["", "h = h * 31 + "]);
        let statement = match self.rng.u8(..10) {
            0 => format!("sum += __atomic_load_n(&{cell}, {order});"),
            1 => format!("__atomic_store_n(&{cell}, {value}, {order});"),
            2 => format!("{use_of_result}__atomic_exchange_n(&{cell}, {value}, {order});"),
            3 => format!("{use_of_result}__sync_val_compare_and_swap(&{cell}, {cell} & ~1, {value});"),
            4 if view.rights.wide => format!("*(volatile {of} pgas_global *)&{cell} ^= {value};"),
            _ => {
                let operation = self.pick(&["add", "add", "sub", "and", "or", "xor", "nand", "min", "max"]);
                format!("{use_of_result}__atomic_fetch_{operation}(&{cell}, {value}, {order});")
            }
        };
        Some(guarded(&[&view.guard], &statement))
    }
}
