//! With `-flto`, runs the pipeline again at link time, on modules joined across files.
//!
//! Every object is already lowered and right, so this is only ever an optimisation. The linker says which
//! objects and members it takes. Some are joined, lowered, and put in the place of the first of them. The new
//! link is used only if the linker then takes the same other members as before.

mod members;
pub mod rider;
mod trace;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::console::{self, Console};
use super::job::Job;
use super::{Invocation, back_end, link, paint, report, support};
use crate::diagnostic::{Diagnostic, Severity};
use crate::options::Options;
use crate::pipeline::{self, Outcome};
use crate::whole_program;
use members::Member;
use trace::Loaded;

/// With these the linker binds a name to something other than its definition, or cares which file it is in.
const REBINDING: &[&str] =
    &["wrap", "defsym", "exclude-libs", "allow-multiple-definition", "muldefs", "zmuldefs", "start-lib"];

/// The link to run in place of this one.
pub fn improve(invocation: &Invocation, mut link: Job, console: &mut Console) -> Job {
    if !link::optimises(&link) {
        return link;
    }
    let remarks = try_to_improve(invocation, &mut link).unwrap_or_else(|reason| {
        vec![remark(format!("wide pointers were not optimised across files: {reason:#}"))]
    });
    if invocation.arguments.options.remarks {
        // Remarks are printed in a job's colours, and those with no location are about its input.
        let mut about = Job { program: invocation.clang.clone(), words: Vec::new() };
        about.words.extend(paint::wants_colour().then(|| "-fcolor-diagnostics".into()));
        about.words.extend(link.output().map(Into::into));
        let _ = report::print(&invocation.arguments, &about, remarks, console);
    }
    link
}

fn remark(message: String) -> Diagnostic {
    Diagnostic { location: None, severity: Severity::Remark, message }
}

/// Returns remarks. Whether or not it fails, it leaves a link that is right.
fn try_to_improve(invocation: &Invocation, link: &mut Job) -> Result<Vec<Diagnostic>> {
    let inputs: Vec<_> = link::inputs(link).collect();
    if !inputs.iter().any(|(_, path)| members::may_have_rider(path)) {
        return Ok(Vec::new());
    }
    let loaded = trace::loaded(invocation, link)?;
    let members = members::extract(&invocation.scratch, &inputs, &loaded)?;
    // The linker runs the vectoriser too.
    let mut settings = members.iter().filter_map(|member| member.settings);
    if let Some(flag) = settings.find_map(|settings| back_end::tuning(settings.level())) {
        link.words.push(format!("-plugin-opt={flag}").into());
    }
    join(invocation, link, members, loaded)
}

/// Changes the link only if it succeeds.
fn join(
    invocation: &Invocation,
    link: &mut Job,
    mut members: Vec<Member>,
    mut loaded: BTreeSet<Loaded>,
) -> Result<Vec<Diagnostic>> {
    let Some(settings) = members.iter().find_map(|member| member.settings) else { return Ok(Vec::new()) };
    if let Some(flag) = link.words.iter().find(|word| rebinds(word)) {
        bail!("the link has '{}'", flag.display());
    }
    members.retain(|member| member.settings.is_none_or(|theirs| theirs == settings));
    let chosen = whole_program::choose(&members.iter().map(|member| &*member.unlowered).collect::<Vec<_>>());
    let chosen: Vec<_> = chosen.into_iter().map(|index| &members[index]).collect();
    if chosen.len() < 2 {
        return Ok(Vec::new());
    }
    let options = settings.unpack(invocation.arguments.options.clone());
    let (object, mut remarks) = compile(invocation, link, &chosen, &options)?;

    let mut joined = link.clone();
    for member in chosen.iter().rev() {
        loaded.remove(&member.loaded);
        if member.is_object {
            joined.words.remove(member.word);
        }
    }
    loaded.extend(Loaded::new(&object, None));
    joined.words.insert(chosen[0].word, object.into());
    ensure!(
        takes(invocation, &joined, &loaded)?,
        "joining them would change which archive members are linked"
    );
    *link = joined;
    remarks.push(remark(format!("wide pointers were optimised across {} files, as follows", chosen.len())));
    Ok(remarks)
}

/// Whether the link takes just these of the user's objects and members. What it takes from the system's
/// libraries depends on the calls that optimisation leaves.
fn takes(invocation: &Invocation, link: &Job, expected: &BTreeSet<Loaded>) -> Result<bool> {
    let system = link::system_libraries(link, &support::runtime_archive()?);
    Ok(expected.symmetric_difference(&trace::loaded(invocation, link)?).all(|loaded| {
        let is_archive_itself = loaded.member.is_none() && loaded.file.extension() == Some("a".as_ref());
        is_archive_itself || system.contains(&loaded.file)
    }))
}

fn rebinds(word: &OsStr) -> bool {
    let name = word.as_bytes().split(|byte| *byte == b'=').next().unwrap_or_default();
    let name = &name[name.iter().take_while(|byte| **byte == b'-').count()..];
    REBINDING.iter().any(|flag| name == flag.as_bytes())
}

/// Makes one lowered `-flto` object of the members, and returns it with the pipeline's remarks.
fn compile(
    invocation: &Invocation,
    link: &Job,
    members: &[&Member],
    options: &Options,
) -> Result<(PathBuf, Vec<Diagnostic>)> {
    let [joined, lowered, object] = ["bc", "bc", "o"].map(|extension| invocation.scratch.file(extension));
    let paths: Vec<&Path> = members.iter().map(|member| &*member.unlowered).collect();
    whole_program::join(paths[0], &paths[1..], &joined)?;
    let Outcome::Lowered(mut remarks) = pipeline::run(&joined, &lowered, options)? else {
        bail!("the joined module could not be lowered");
    };
    // Warnings were given when each file was compiled.
    remarks.retain(|diagnostic| diagnostic.severity == Severity::Remark);

    let mode = if link.has_prefix("-plugin-opt=thinlto") { "-flto=thin" } else { "-flto=full" };
    let mut optimiser = Command::new(&invocation.clang);
    optimiser.args(["-cc1", "-w", "-emit-llvm-bc", mode, "-flto-unit", &format!("-{:?}", options.level)]);
    optimiser.args(back_end::tuning(options.level).into_iter().flat_map(|flag| ["-mllvm", flag]));
    optimiser.args(["-x", "ir", "-", "-o"]).arg(&object).stdin(File::open(&lowered)?);
    ensure!(console::capture(&mut optimiser)?.status.success(), "clang's optimiser failed");
    Ok((object, remarks))
}
