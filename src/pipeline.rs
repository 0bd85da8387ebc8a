//! The passes, in order.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use inkwell::context::Context;

use crate::analysis::presence::has_wide_pointers;
use crate::diagnostic::Diagnostic;
use crate::ir::Module;
use crate::options::{Level, Optimisation, Options};
use crate::passes::{self, Report, Unit};

pub type Pass = fn(&mut Unit<'_, '_>);

enum Work {
    Ours(Pass),
    /// A pipeline in `opt`'s syntax. `{O}` stands for the optimisation level.
    Llvm(&'static str),
}

enum When {
    Always,
    Optimising,
    Checking,
    With(Optimisation),
}

impl When {
    fn holds(&self, options: &Options) -> bool {
        match self {
            Always => true,
            Optimising => options.level != Level::O0,
            Checking => options.check_bounds,
            With(optimisation) => options.runs(*optimisation),
        }
    }
}

use When::{Always, Checking, Optimising, With};
use Work::{Llvm, Ours};

/// Drops the pointers that are no longer passed, and takes the callers' new loads and calls out of loops.
const AFTER_PROMOTION: &str = "deadargelim,cgscc(function-attrs),function(early-cse<memssa>,loop-mssa(licm))";

/// Merges the loads that have met before a loop, and takes out what depends only on them.
const AFTER_BASES: &str =
    "function(early-cse<memssa>,instcombine<no-verify-fixpoint>,loop-mssa(licm),loop(indvars))";

/// Widens and merges the counters of loops, and drops the branches that this decides.
const SIMPLE_COUNTERS: &str = "function(loop(indvars),simplifycfg<no-speculate-blocks>)";

/// The form that the loop passes need.
const CANONICAL_LOOPS: &str = "function(loop-simplify,lcssa)";

#[rustfmt::skip]
const STAGES: &[(&str, When, Work)] = &[
    ("library",    Always,                          Ours(passes::library::run)),
    ("statics",    Always,                          Ours(passes::statics::run)),
    ("casts",      Always,                          Ours(passes::casts::run)),
    ("masked",     Always,                          Ours(passes::masked::run)),
    ("origins",    Always,                          Ours(passes::origins::record)),
    ("fields",     With(Optimisation::Aggregate),   Ours(passes::fields::run)),
    ("simplify",   Optimising,                      Llvm("thinlto-pre-link<{O}>")),
    ("forall",     Optimising,                      Ours(passes::forall::run)),
    ("survey",     Optimising,                      Ours(passes::origins::survey)),
    ("promote",    With(Optimisation::Promote),     Ours(passes::promote::run)),
    ("hoist",      With(Optimisation::Promote),     Llvm(AFTER_PROMOTION)),
    ("indvars",    Optimising,                      Llvm(SIMPLE_COUNTERS)),
    ("loops",      Optimising,                      Llvm(CANONICAL_LOOPS)),
    ("guard",      With(Optimisation::Version),     Ours(passes::bases::guard)),
    ("loops",      With(Optimisation::Version),     Llvm(CANONICAL_LOOPS)),
    ("bases",      With(Optimisation::Version),     Ours(passes::bases::run)),
    ("loops",      With(Optimisation::Version),     Llvm(AFTER_BASES)),
    // Again, for the pointers that are read through those of the first round.
    ("bases",      With(Optimisation::Version),     Ours(passes::bases::run)),
    ("loops",      With(Optimisation::Version),     Llvm(CANONICAL_LOOPS)),
    ("check",      Checking,                        Ours(passes::check::run)),
    // Each round reaches one level further into arrays of pointers.
    ("version",    With(Optimisation::Version),     Ours(passes::version::run)),
    ("loops",      With(Optimisation::Version),     Llvm(CANONICAL_LOOPS)),
    ("version",    With(Optimisation::Version),     Ours(passes::version::run)),
    ("loops",      With(Optimisation::Version),     Llvm(CANONICAL_LOOPS)),
    ("version",    With(Optimisation::Version),     Ours(passes::version::run)),
    ("loops",      With(Optimisation::Version),     Llvm(CANONICAL_LOOPS)),
    ("expand",     With(Optimisation::Aggregate),   Ours(passes::expand::run)),
    ("aggregate",  With(Optimisation::Aggregate),   Ours(passes::aggregate::run)),
    ("prefetch",   Always,                          Ours(passes::prefetch::run)),
    ("explain",    Always,                          Ours(passes::region::leftovers::run)),
    ("regions",    Optimising,                      Ours(passes::region::run)),
    ("lower",      Always,                          Ours(passes::lower::run)),
    ("loops",      Optimising,                      Llvm("function(loop-simplify)")),
    ("windows",    Optimising,                      Ours(passes::windows::run)),
    ("tidy",       Always,                          Ours(passes::origins::erase)),
    ("attributes", Always,                          Ours(passes::attributes::run)),
    ("seal",       Always,                          Ours(passes::seal::run)),
    ("verify",     Always,                          Ours(passes::verify::run)),
];

/// Our passes without LLVM's, for timing them alone.
pub fn own_passes() -> impl Iterator<Item = (&'static str, Pass)> {
    STAGES.iter().filter_map(|(name, when, work)| match work {
        Ours(pass) if !matches!(when, Checking) => Some((*name, *pass)),
        _ => None,
    })
}

pub enum Outcome {
    /// The module has no wide pointer, and nothing was written.
    Plain,
    /// The output holds the lowered module. The diagnostics are warnings and remarks.
    Lowered(Vec<Diagnostic>),
    /// At least one of the diagnostics is an error, and nothing was written.
    Refused(Vec<Diagnostic>),
}

/// Lowers the bitcode in `input`, as clang's front end left it, to bitcode in `output`.
pub fn run(input: &Path, output: &Path, options: &Options) -> Result<Outcome> {
    let context = Context::create();
    let module = Module::read(&context, input)?;
    if !has_wide_pointers(&module) {
        return Ok(Outcome::Plain);
    }
    let triple = module.triple();
    ensure!(
        triple.starts_with("x86_64-") && !triple.ends_with("x32"),
        "wide pointers need an x86-64 target, not {triple}"
    );

    let mut report = Report::default();
    let stages = STAGES.iter().filter(|(_, when, _)| when.holds(options));
    for (number, (name, _, work)) in stages.enumerate() {
        match work {
            Ours(pass) => pass(&mut Unit::new(&module, options, &mut report)),
            Llvm(passes) => module.run_passes(&passes.replace("{O}", &format!("{:?}", options.level)))?,
        }
        if let Some(stem) = &options.keep_stages {
            let mut path = stem.clone().into_os_string();
            path.push(format!(".{number:02}-{name}.ll"));
            std::fs::write(&path, module.to_text())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        if report.has_errors() {
            return Ok(Outcome::Refused(report.finish(false)));
        }
    }
    module.verify().context("internal error: the passes made invalid IR")?;
    module.write(output)?;
    Ok(Outcome::Lowered(report.finish(options.remarks)))
}
