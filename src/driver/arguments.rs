//! Takes our options out of the command line and leaves the rest for clang.

use std::ffi::OsString;
use std::fmt::Write;

use anyhow::{Result, bail};
use clap::ValueEnum;

use super::response;
use crate::options::{Optimisation, Options};

#[derive(Clone, Copy)]
pub enum Query {
    Version,
    IncludeDirectory,
    LinkFlags,
}

#[derive(Default)]
pub struct Arguments {
    /// Everything that is not ours, with response files expanded.
    pub clang: Vec<OsString>,
    pub used_response_file: bool,
    /// The level and the path of the stages are left for each job to fill in.
    pub options: Options,
    pub silence_warnings: bool,
    /// Overrides `-Werror` for our warnings.
    pub warnings_are_errors: Option<bool>,
    pub force_llc: bool,
    pub query: Option<Query>,
}

/// A spelling, its line in `--help` (none for the opposite of another option), and what it does.
type Row = (&'static str, &'static str, fn(&mut Arguments));

const OPTIONS: &[Row] = &[
    ("-Rpgas", "Say what became of each wide access", |a| a.options.remarks = true),
    ("-Rno-pgas", "", |a| a.options.remarks = false),
    ("-fpgas-check", "Check each wide access against the bounds of its allocation", |a| {
        a.options.check_bounds = true
    }),
    ("-fno-pgas-check", "", |a| a.options.check_bounds = false),
    ("-Wno-pgas", "Silence warnings about wide pointers", |a| a.silence_warnings = true),
    ("-Wpgas", "", |a| a.silence_warnings = false),
    ("-Werror=pgas", "Make them errors", |a| a.warnings_are_errors = Some(true)),
    ("-Wno-error=pgas", "Keep them warnings under -Werror", |a| a.warnings_are_errors = Some(false)),
    ("-fpgas-force-llc", "Send modules without wide pointers through llc too", |a| a.force_llc = true),
    ("-print-pgas-version", "Print the version of pgas-cc", |a| a.query = Some(Query::Version)),
    ("-print-pgas-include-dir", "Print the folder that holds pgas.h", |a| {
        a.query = Some(Query::IncludeDirectory)
    }),
    ("-print-pgas-link-flags", "Print what another driver needs to link our objects", |a| {
        a.query = Some(Query::LinkFlags)
    }),
    ("-fno-pgas-opt", "Turn off all of the optimisations below: one operation for each access", |a| {
        a.options.disabled = Optimisation::value_variants().to_vec()
    }),
    ("-fpgas-opt", "", |a| a.options.disabled.clear()),
];

/// After these, a word is free text and not an option, whatever it looks like.
const TAKE_ANY_WORD: &[&str] = &["-o", "-MF", "-MT", "-MQ", "-MJ", "-Xlinker", "-Xassembler"];

impl Arguments {
    pub fn parse(words: Vec<OsString>) -> Result<Self> {
        let expanded = response::expand(&words)?;
        let mut arguments = Self { used_response_file: expanded != words, ..Self::default() };
        let mut words = expanded.into_iter();
        while let Some(word) = words.next() {
            let text = word.to_str().unwrap_or_default();
            if arguments.take(text)? {
                continue;
            }
            let verbatim = if text == "--" { usize::MAX } else { TAKE_ANY_WORD.contains(&text).into() };
            arguments.clang.push(word);
            arguments.clang.extend(words.by_ref().take(verbatim));
        }
        Ok(arguments)
    }

    /// Whether one of clang's flags was given.
    pub fn has(&self, flag: &str) -> bool {
        self.clang.iter().take_while(|word| *word != "--").any(|word| word == flag)
    }

    pub fn verbose(&self) -> bool {
        self.has("-v") || self.has("--verbose")
    }

    /// Applies the word if it is ours.
    fn take(&mut self, word: &str) -> Result<bool> {
        if let Some((_, _, apply)) = OPTIONS.iter().find(|(spelling, ..)| *spelling == word) {
            apply(self);
        } else if let Some(name) = word.strip_prefix("-fno-pgas-") {
            self.options.disabled.push(optimisation(word, name)?);
        } else if let Some(name) = word.strip_prefix("-fpgas-") {
            let enabled = optimisation(word, name)?;
            self.options.disabled.retain(|other| *other != enabled);
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

fn optimisations() -> impl Iterator<Item = clap::builder::PossibleValue> {
    Optimisation::value_variants().iter().filter_map(Optimisation::to_possible_value)
}

fn optimisation(word: &str, name: &str) -> Result<Optimisation> {
    let Ok(optimisation) = Optimisation::from_str(name, false) else {
        let names: Vec<_> = optimisations().map(|value| value.get_name().to_owned()).collect();
        bail!("unknown argument '{word}'; the optimisations are {}", names.join(", "));
    };
    Ok(optimisation)
}

pub fn help() -> String {
    let fixed = OPTIONS.iter().map(|(spelling, help, _)| (spelling.to_string(), help.to_string()));
    let switches = optimisations().map(|value| {
        (format!("-fno-pgas-{}", value.get_name()), format!("Off: {}", value.get_help().unwrap_or_default()))
    });
    let mut text = String::from("\nPGAS-CC OPTIONS:\n");
    for (spelling, help) in fixed.chain(switches).filter(|(_, help)| !help.is_empty()) {
        let _ = writeln!(text, "  {spelling:<23} {help}");
    }
    text
}
