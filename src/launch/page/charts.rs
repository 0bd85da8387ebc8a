//! What each locale spent its time on, and who asked whom.

use std::fmt::{self, Formatter};

use html_escape::encode_safe as text;
use pgas_profile::{Profile, Traffic, duration};

use super::{number, percent};

/// With more locales than this, a cell of a heat map stands for several. Smaller cells could not be told apart.
const MOST_CELLS: usize = 64;
/// With more cells, only every few have a label.
const MOST_LABELS: usize = 8;
/// The shade of the least traffic, in percent: any at all is to show.
const PALEST: f64 = 12.0;

pub fn locales(out: &mut Formatter, profile: &Profile) -> fmt::Result {
    const PARTS: [(&str, &str); 3] =
        [("compute", "computing"), ("data", "waiting for data"), ("collective", "barriers and collectives")];
    write!(out, "<section id=locales><h2>Time on each locale</h2><p class=key>")?;
    PARTS.iter().try_for_each(|(class, name)| write!(out, "<span><i class={class}></i>{name}</span> "))?;
    writeln!(out, "<div class=scroll><table>")?;
    let whole = profile.seconds();
    for (index, locale) in profile.locales.iter().enumerate() {
        write!(out, "<tr><td>{index}<td class=note>node {}<td class=time><div>", locale.node)?;
        let parts = [locale.compute_seconds(), locale.data_seconds, locale.collective_seconds];
        for ((class, name), seconds) in PARTS.iter().zip(parts) {
            let (width, time) = (percent(seconds, whole), duration(seconds));
            write!(out, "<i class={class} style='width:{width:.2}%' title='{name}: {time}'></i>")?;
        }
        writeln!(out, "</div><td>{:.0}% computing", percent(parts[0], locale.seconds))?;
    }
    write!(out, "</table></div><p class='key note'>")?;
    for collective in &profile.collectives {
        write!(out, "<span>{}: {}</span> ", text(&collective.name), duration(collective.seconds))?;
    }
    writeln!(out, "</section>")
}

/// From 0 to 100.
fn shade(amount: u64, most: u64) -> f64 {
    if amount == 0 {
        return 0.0;
    }
    PALEST + (1.0 - PALEST / 100.0) * percent(amount as f64, most as f64)
}

pub fn heat_map(
    out: &mut Formatter,
    profile: &Profile,
    title: &str,
    amount: fn(&Traffic) -> u64,
) -> fmt::Result {
    let locales = profile.locales.len();
    let each = locales.div_ceil(MOST_CELLS);
    let side = locales.div_ceil(each);
    let mut cells = vec![0u64; side * side];
    for pair in &profile.traffic {
        let cell = &mut cells[pair.from / each * side + pair.to / each];
        *cell = cell.saturating_add(amount(pair));
    }
    let most = cells.iter().copied().max().unwrap_or(0);
    let name = |cell: usize| match (cell * each, locales.min((cell + 1) * each) - 1) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    let label = |out: &mut Formatter, cell: usize| match cell.is_multiple_of(side.div_ceil(MOST_LABELS)) {
        true => write!(out, "<b>{}</b>", cell * each),
        false => write!(out, "<b></b>"),
    };

    write!(out, "<section><h2>{title}</h2><p class='key note'>Row asks column. Darkest: {}", number(most))?;
    write!(out, "<div class=map style='--side:{side}'><b></b>")?;
    (0..side).try_for_each(|to| label(out, to))?;
    for (from, row) in cells.chunks(side).enumerate() {
        label(out, from)?;
        for (to, &amount) in row.iter().enumerate() {
            let share = shade(amount, most);
            let (from, to, amount) = (name(from), name(to), number(amount));
            write!(out, "<i style='--share:{share:.0}%' title='{from} to {to}: {amount}'></i>")?;
        }
        writeln!(out)?;
    }
    writeln!(out, "</div></section>")
}
