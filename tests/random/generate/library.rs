//! Calls of the C library's memory and string functions, on any mix of wide and plain pointers.

use super::Generator;
use super::places::Access;
use crate::shrink::optional;

impl Generator {
    pub(super) fn library_call(&mut self) -> Option<String> {
        let bytes = self.pick(&[1, 3, 8, 16, 24, 100, 700, 5000]);
        match self.rng.u8(..3) {
            0 => self.search_or_compare(bytes),
            1 => self.string_call(bytes),
            _ => self.fill_or_copy(bytes),
        }
    }

    fn at_most(&mut self, most: i64) -> String {
        if self.chance(50) { most.to_string() } else { format!("{} % {}", self.expression(0), most + 1) }
    }

    fn fill_or_copy(&mut self, bytes: i64) -> Option<String> {
        let (to, length) = (self.span(Access::Write, bytes)?, self.at_most(bytes));
        if self.chance(30) {
            return Some(format!("memset({}, (u8){}, {length});\n", to.address, self.expression(0)));
        }
        let from = self.span(Access::Read, bytes)?;
        let function = if from.array == to.array || self.chance(30) { "memmove" } else { "memcpy" };
        Some(format!("{function}({}, {}, {length});\n", to.address, from.address))
    }

    fn search_or_compare(&mut self, bytes: i64) -> Option<String> {
        let (s, length) = (self.span(Access::Read, bytes)?.declare("s"), self.at_most(bytes));
        if self.chance(40) {
            let found = format!("typeof(s) found = (typeof(s))memchr(s, (u8){}, {length});\n", self.leaf());
            return Some(format!("{{\n{s}{found}h = h * 31 + (found ? found - s : -1);\n}}\n"));
        }
        let (t, function) = (self.span(Access::Read, bytes)?.declare("t"), self.pick(&["memcmp", "strncmp"]));
        Some(format!("{{\n{s}{t}h = h * 31 + sign({function}(s, t, {length}));\n}}\n"))
    }

    /// Makes two strings, which may overlap or start alike, and uses them.
    fn string_call(&mut self, bytes: i64) -> Option<String> {
        let (s, t) = (self.span(Access::Write, bytes)?, self.span(Access::Write, bytes)?);
        let mut text = s.declare("s") + &t.declare("t");
        if self.chance(50) {
            text += &optional(&format!("memmove(s, t, {});\n", self.at_most(bytes)));
        }
        text += &format!("s[{}] = 0;\nt[{}] = 0;\n", self.at_most(bytes - 1), self.at_most(bytes - 1));
        let call = match self.rng.u8(..5) {
            0 | 1 if s.array != t.array => "strcpy(s, t)".to_owned(),
            0 | 2 => "h = h * 31 + sign(strcmp(s, t))".to_owned(),
            3 => format!("h = h * 31 + sign({}(s, t, {bytes}))", self.pick(&["memcmp", "strncmp"])),
            _ => "h = h * 31 + strlen(s)".to_owned(),
        };
        Some(format!("{{\n{text}{call};\n}}\n"))
    }
}
