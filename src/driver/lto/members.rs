//! Takes the bitcode out of the objects and archive members of a link.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use object::read::archive::ArchiveFile;
use rustc_hash::FxHashMap;

use super::rider::{self, Settings};
use super::trace::Loaded;
use crate::driver::cleanup::Scratch;

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// A larger module without wide pointers stays apart, since joining it would optimise it once more, on one
/// core. Lua's largest file is a quarter of this and SQLite several times it.
const LARGEST_PLAIN_BYTES: usize = 1 << 20;

/// A bitcode object or archive member that the link takes.
pub struct Member {
    /// The word of the link that brings it in.
    pub word: usize,
    /// Whether that word names it alone.
    pub is_object: bool,
    pub loaded: Loaded,
    pub unlowered: PathBuf,
    /// None if it has no rider.
    pub settings: Option<Settings>,
}

/// Whether the file, or one that it names, may hold a rider. This is far quicker than asking the linker.
pub fn may_have_rider(input: &Path) -> bool {
    fs::read(input)
        .is_ok_and(|bytes| rider::may_be_in(&bytes) || bytes.starts_with(&object::archive::THIN_MAGIC))
}

/// Those of the inputs' modules that are `loaded`, in the order of the link.
pub fn extract(
    scratch: &Scratch,
    inputs: &[(usize, PathBuf)],
    loaded: &BTreeSet<Loaded>,
) -> Result<Vec<Member>> {
    let mut members = Vec::new();
    let mut seen = BTreeSet::new();
    for (word, path) in inputs {
        for_each_loaded(path, loaded, |identity, is_object, bytes| {
            let (bitcode, settings) = rider::detach(bytes).unzip();
            let may_join = settings.is_some() || bytes.len() <= LARGEST_PLAIN_BYTES;
            if bytes.starts_with(BITCODE_MAGIC) && may_join && seen.insert(identity.clone()) {
                let unlowered = scratch.file("bc");
                fs::write(&unlowered, bitcode.unwrap_or(bytes))?;
                members.push(Member { word: *word, is_object, loaded: identity, unlowered, settings });
            }
            Ok(())
        })?;
    }
    Ok(members)
}

/// Visits the object, or each member of the archive, with its name, whether it is an object, and its contents.
fn for_each_loaded(
    path: &Path,
    loaded: &BTreeSet<Loaded>,
    mut visit: impl FnMut(Loaded, bool, &[u8]) -> Result<()>,
) -> Result<()> {
    let taken = |file: &Path, member| Loaded::new(file, member).filter(|identity| loaded.contains(identity));
    let bytes = fs::read(path)?;
    let Ok(archive) = ArchiveFile::parse(&*bytes) else {
        return taken(path, None).map_or(Ok(()), |identity| visit(identity, true, &bytes));
    };
    let entries = archive.members().collect::<Result<Vec<_>, _>>()?;
    let mut namesakes = FxHashMap::<_, usize>::default();
    for entry in &entries {
        *namesakes.entry(entry.name()).or_default() += 1;
    }
    // The linker's trace does not tell two members of one name apart.
    for entry in entries.iter().filter(|entry| namesakes[entry.name()] == 1) {
        let identity = taken(path, Some(entry.name()));
        if entry.is_thin() {
            let outside = path.with_file_name("").join(OsStr::from_bytes(entry.name()));
            if let Some(identity) = identity.or_else(|| taken(&outside, None)) {
                visit(identity, false, &fs::read(outside)?)?;
            }
        } else if let Some(identity) = identity {
            visit(identity, false, entry.data(&*bytes)?)?;
        }
    }
    Ok(())
}
