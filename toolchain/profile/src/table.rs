//! The profile as the table that ends a job.

use std::fmt;

use crate::{Line, Locale, Profile};

/// Three digits and a unit.
pub fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        0.9995.. => (seconds, "s"),
        0.000_999_5.. => (seconds * 1e3, "ms"),
        _ => (seconds * 1e6, "us"),
    };
    let decimals = match value {
        0.0 => return "0".into(),
        99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$} {unit}")
}

/// A name with nothing in it that a terminal would act on.
pub fn printable(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}

impl Profile {
    fn write_lines(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cells = |name: String, line: &Line| {
            let [accesses, messages, bytes] =
                [line.accesses, line.messages, line.bytes].map(|n| n.to_string());
            [name, accesses, messages, bytes, duration(line.seconds), line.optimisation()]
        };
        let total = self.lines.iter().fold(Line::default(), |total, line| Line {
            accesses: total.accesses + line.accesses,
            messages: total.messages + line.messages,
            bytes: total.bytes + line.bytes,
            seconds: total.seconds + line.seconds,
            ..total
        });
        let mut rows = vec![
            ["line", "remote accesses", "messages", "bytes", "waited", "optimisation"].map(String::from),
        ];
        rows.extend(self.lines.iter().map(|line| cells(line.place(), line)));
        rows.push(cells("all lines".into(), &total));
        for collective in &self.collectives {
            let mut row = <[String; 6]>::default();
            (row[0], row[4]) = (collective.name.clone(), duration(collective.seconds));
            rows.push(row);
        }

        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: [_; 5] = std::array::from_fn(width);
        for row in &rows {
            let numbers = (1..5).map(|column| format!("  {:>1$}", row[column], widths[column]));
            let text = format!("  {:3$}{}  {}", row[0], numbers.collect::<String>(), row[5], widths[0]);
            writeln!(out, "{}", text.trim_end())?;
        }
        Ok(())
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "pgas: profile of {}", self.summary())?;
        self.write_lines(out)?;
        let parts =
            [Locale::compute_seconds, |at: &Locale| at.data_seconds, |at: &Locale| at.collective_seconds]
                .map(|part| self.locales.iter().map(part).sum::<f64>());
        let [computing, data, collectives] = parts.map(|part| 100.0 * part / parts.iter().sum::<f64>());
        writeln!(
            out,
            "pgas: {computing:.0}% computing, {data:.0}% waiting for data, \
             {collectives:.0}% in barriers and other collectives"
        )?;
        if self.nodes() == 1 {
            writeln!(out, "pgas: on one node no access is remote; try pgas-run --simulate-nodes")?;
        } else if self.lines.iter().any(|line| line.optimisations.iter().any(|name| name == "none")) {
            writeln!(out, "pgas: compile with -Rpgas to see why a line has no optimisation")?;
        }
        Ok(())
    }
}
