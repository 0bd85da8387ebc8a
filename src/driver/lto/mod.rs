//! With `-flto`, runs the pipeline again at link time, on modules joined across files.
//!
//! Every object is already lowered and right, so this is only ever an optimisation. The linker says which
//! objects and members it takes. Some are joined, lowered, and put in the place of the first of them. The new
//! link is used only if the linker then takes the same other members as before.

pub mod rider;
mod trace;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use object::read::archive::ArchiveFile;

use super::console::{self, Console};
use super::job::{self, Job};
use super::{Invocation, link, report, support};
use crate::diagnostic::{Diagnostic, Severity};
use crate::options::Options;
use crate::pipeline::{self, Outcome};
use crate::whole_program;
use rider::Settings;
use trace::Loaded;

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// A larger module without wide pointers stays apart, since joining it would optimise it once more, on one
/// core. Lua's largest file is a quarter of this and SQLite several times it.
const LARGEST_PLAIN_BYTES: usize = 1 << 20;

/// With these the linker binds a name to something other than its definition, or cares which file it is in.
const REBINDING: &[&str] =
    &["wrap", "defsym", "exclude-libs", "allow-multiple-definition", "muldefs", "zmuldefs", "start-lib"];

/// A bitcode object or archive member that the link takes.
struct Member {
    /// The word of the link that brings it in.
    word: usize,
    /// Whether that word names it alone.
    is_object: bool,
    loaded: Loaded,
    unlowered: PathBuf,
    /// None if it has no rider.
    settings: Option<Settings>,
}

/// The link to run in place of this one.
pub fn improve(invocation: &Invocation, link: Job, console: &mut Console) -> Job {
    if !link::optimises(&link) {
        return link;
    }
    let mut remarks = Vec::new();
    let improved = join(invocation, &link, &mut remarks).unwrap_or_else(|reason| {
        remarks = vec![remark(format!("wide pointers were not optimised across files: {reason:#}"))];
        None
    });
    if invocation.arguments.options.remarks {
        let mut about = Job { program: invocation.clang.clone(), words: Vec::new() };
        about.words.extend(console::wants_colour().then(|| "-fcolor-diagnostics".into()));
        about.words.extend(link.output().map(Into::into));
        let _ = report::print(&invocation.arguments, &about, remarks, console);
    }
    improved.unwrap_or(link)
}

fn remark(message: String) -> Diagnostic {
    Diagnostic { location: None, severity: Severity::Remark, message }
}

fn join(invocation: &Invocation, link: &Job, remarks: &mut Vec<Diagnostic>) -> Result<Option<Job>> {
    let inputs: Vec<_> = link::inputs(link).collect();
    let is_thin = |bytes: &[u8]| bytes.starts_with(&object::archive::THIN_MAGIC);
    if !inputs
        .iter()
        .any(|(_, path)| fs::read(path).is_ok_and(|bytes| rider::may_be_in(&bytes) || is_thin(&bytes)))
    {
        return Ok(None);
    }
    let before = trace::loaded(invocation, link)?;
    let mut members = members(invocation, &inputs, &before)?;
    let Some(settings) = members.iter().find_map(|member| member.settings) else { return Ok(None) };
    if let Some(flag) = link.words.iter().find(|word| rebinds(word)) {
        bail!("the link has '{}'", flag.display());
    }
    members.retain(|member| member.settings.is_none_or(|theirs| theirs == settings));
    let chosen = whole_program::choose(&members.iter().map(|member| &*member.unlowered).collect::<Vec<_>>());
    let chosen: Vec<_> = chosen.into_iter().map(|index| &members[index]).collect();
    if chosen.len() < 2 {
        return Ok(None);
    }
    let object =
        compile(invocation, link, &chosen, &settings.unpack(invocation.arguments.options.clone()), remarks)?;

    let mut improved = link.clone();
    for member in chosen.iter().rev().filter(|member| member.is_object) {
        improved.words.remove(member.word);
    }
    improved.words.insert(chosen[0].word, object.clone().into());
    let mut after = trace::loaded(invocation, &improved)?;
    after.retain(|loaded| Some(loaded) != Loaded::new(&object, None).as_ref());
    let expected: BTreeSet<_> =
        before.into_iter().filter(|loaded| chosen.iter().all(|member| member.loaded != *loaded)).collect();
    // What the system's libraries give depends on the calls that optimisation leaves.
    let system = link::system_libraries(link, &support::runtime_archive()?);
    let differs = expected.symmetric_difference(&after).any(|loaded| {
        let is_archive_itself = loaded.member.is_none() && loaded.file.extension() == Some("a".as_ref());
        !is_archive_itself && !system.contains(&loaded.file)
    });
    ensure!(!differs, "joining them would change which archive members are linked");
    remarks.push(remark(format!("wide pointers were optimised across {} files, as follows", chosen.len())));
    Ok(Some(improved))
}

fn rebinds(word: &OsStr) -> bool {
    let name = word.as_bytes().split(|byte| *byte == b'=').next().unwrap_or_default();
    let name = &name[name.iter().take_while(|byte| **byte == b'-').count()..];
    REBINDING.iter().any(|flag| name == flag.as_bytes())
}

/// In the order of the link.
fn members(
    invocation: &Invocation,
    inputs: &[(usize, PathBuf)],
    loaded: &BTreeSet<Loaded>,
) -> Result<Vec<Member>> {
    let mut members = Vec::new();
    let mut seen = BTreeSet::new();
    for (word, path) in inputs {
        let mut add = |identity: Loaded, is_object: bool, bytes: &[u8]| -> Result<()> {
            let (bitcode, settings) =
                rider::detach(bytes).map_or((bytes, None), |(code, how)| (code, Some(how)));
            if bytes.starts_with(BITCODE_MAGIC)
                && (settings.is_some() || bytes.len() <= LARGEST_PLAIN_BYTES)
                && seen.insert(identity.clone())
            {
                let unlowered = invocation.scratch.file("bc");
                fs::write(&unlowered, bitcode)?;
                members.push(Member { word: *word, is_object, loaded: identity, unlowered, settings });
            }
            Ok(())
        };
        let taken = |identity: Option<Loaded>| identity.filter(|identity| loaded.contains(identity));
        let bytes = fs::read(path)?;
        let Ok(archive) = ArchiveFile::parse(&*bytes) else {
            taken(Loaded::new(path, None)).map_or(Ok(()), |identity| add(identity, true, &bytes))?;
            continue;
        };
        let entries = archive.members().collect::<Result<Vec<_>, _>>()?;
        for entry in &entries {
            let outside =
                entry.is_thin().then(|| path.with_file_name("").join(OsStr::from_bytes(entry.name())));
            let identity = taken(Loaded::new(path, Some(entry.name())))
                .or_else(|| taken(Loaded::new(outside.as_ref()?, None)));
            // The linker's trace does not tell two members of one name apart.
            let is_unique = || entries.iter().filter(|other| other.name() == entry.name()).count() == 1;
            match (identity.filter(|_| is_unique()), outside) {
                (Some(identity), Some(outside)) => add(identity, false, &fs::read(outside)?)?,
                (Some(identity), None) => add(identity, false, entry.data(&*bytes)?)?,
                (None, _) => {}
            }
        }
    }
    Ok(members)
}

/// Makes one lowered `-flto` object of the members.
fn compile(
    invocation: &Invocation,
    link: &Job,
    members: &[&Member],
    options: &Options,
    remarks: &mut Vec<Diagnostic>,
) -> Result<PathBuf> {
    let [joined, lowered] = ["bc"; 2].map(|extension| invocation.scratch.file(extension));
    let paths: Vec<&Path> = members.iter().map(|member| &*member.unlowered).collect();
    whole_program::join(paths[0], &paths[1..], &joined)?;
    let Outcome::Lowered(diagnostics) = pipeline::run(&joined, &lowered, options)? else {
        bail!("the joined module could not be lowered");
    };
    // Warnings were given when each file was compiled.
    remarks.extend(diagnostics.into_iter().filter(|diagnostic| diagnostic.severity == Severity::Remark));

    let object = invocation.scratch.file("o");
    let mode = if link.words.iter().any(|word| job::starts_with(word, "-plugin-opt=thinlto")) {
        "thin"
    } else {
        "full"
    };
    let mut optimiser = std::process::Command::new(&invocation.clang);
    optimiser.args(["-cc1", "-w", "-emit-llvm-bc", "-flto-unit", "-x", "ir", "-", "-o"]).arg(&object);
    optimiser.args([format!("-flto={mode}"), format!("-{:?}", options.level)]);
    let output = console::capture(optimiser.stdin(File::open(&lowered)?))?;
    output.status.success().then_some(object).context("clang's optimiser failed")
}
