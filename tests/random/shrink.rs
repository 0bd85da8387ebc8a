//! Source text with marked spans, each of which can give way to a simpler text, and the search for the
//! smallest text that still fails. The generator marks a span only if the program stays valid without it,
//! or stops compiling.

const OPEN: char = '⟦';
const SIMPLER: char = '‖';
const CLOSE: char = '⟧';

/// `simpler` holds no marks.
pub fn replaceable(text: &str, simpler: &str) -> String {
    format!("{OPEN}{text}{SIMPLER}{simpler}{CLOSE}")
}

pub fn optional(text: &str) -> String {
    replaceable(text, "")
}

/// The text with no marks, indented by its braces.
pub fn render(marked: &str) -> String {
    let mut plain = String::new();
    let mut in_simpler = false;
    for c in marked.chars() {
        match c {
            OPEN => {}
            SIMPLER | CLOSE => in_simpler = c == SIMPLER,
            _ if !in_simpler => plain.push(c),
            _ => {}
        }
    }
    let mut depth = 0;
    let indent = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    };
    plain.lines().map(indent).collect()
}

/// Replaces the span that opens `index`th, if there are that many.
fn simplify(marked: &str, index: usize) -> Option<String> {
    let (start, _) = marked.match_indices(OPEN).nth(index)?;
    let mut depth = 0;
    let end = marked[start..].find(|c| {
        depth += i32::from(c == OPEN) - i32::from(c == CLOSE);
        depth == 0
    })?;
    let (_, simpler) = marked[start..start + end].rsplit_once(SIMPLER)?;
    Some([&marked[..start], simpler, &marked[start + end + CLOSE.len_utf8()..]].concat())
}

/// Tries outer spans before inner ones, until no span can go or `fails` gives up with `None`.
pub fn shrink(mut marked: String, mut fails: impl FnMut(&str) -> Option<bool>) -> String {
    loop {
        let (before, mut index) = (marked.clone(), 0);
        while let Some(candidate) = simplify(&marked, index) {
            match fails(&candidate) {
                Some(true) => marked = candidate,
                Some(false) => index += 1,
                None => return marked,
            }
        }
        if marked == before {
            return marked;
        }
    }
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let sum = format!("x = {} + {};\n", replaceable("bug", "1"), replaceable("y", "1"));
    let block = format!("{{\n{}{}}}\n", optional("other();\n"), optional(&sum));
    let marked = optional("int y;\n") + &optional(&block);
    assert_eq!(render(&marked), "int y;\n{\n    other();\n    x = bug + y;\n}\n");

    let shrunk = shrink(marked, |candidate| {
        let text = render(candidate);
        Some(text.contains("bug") && (text.contains("int y") || !text.contains('y')))
    });
    assert_eq!(render(&shrunk), "{\n    x = bug + 1;\n}\n");
}
