//! Gives the header and the runtime, which travel inside this program, paths that last.
//!
//! Dependency files and compiler caches remember these paths. A package has the files in `lib/pgas-cc` of its
//! prefix. Otherwise they are unpacked into the user's cache, under a hash of their contents.

use std::env;
use std::fs::{self, DirBuilder};
use std::hash::BuildHasher;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxBuildHasher;
use tempfile::NamedTempFile;

use crate::embedded::{HEADER, RUNTIME_ARCHIVE};

/// Any fixed time in the past, so that make does not rebuild after the cache is emptied.
const MODIFIED: Duration = Duration::from_secs(1_000_000_000);

pub fn include_directory() -> Result<&'static Path> {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    if let Some(folder) = FOLDER.get() {
        return Ok(folder);
    }
    let mut folder = provide("include/pgas.h", HEADER)?;
    folder.pop();
    Ok(FOLDER.get_or_init(|| folder))
}

pub fn runtime_archive() -> Result<PathBuf> {
    provide("libpgas.a", RUNTIME_ARCHIVE)
}

fn provide(name: &str, contents: &[u8]) -> Result<PathBuf> {
    let packaged =
        env::current_exe().ok().and_then(|program| Some(program.parent()?.parent()?.join("lib/pgas-cc")));
    if let Some(path) = packaged.map(|folder| folder.join(name)).filter(|path| holds(path, contents)) {
        return Ok(path);
    }
    let name = format!("{:016x}/{name}", FxBuildHasher.hash_one(contents));
    let unpack_in = |folder: Result<PathBuf>| unpack(folder?.join(&name), contents);
    // Package builders and batch jobs often have no home that they can write to.
    unpack_in(user_cache())
        .or_else(|_| unpack_in(private_temporary_folder()))
        .context("unable to unpack pgas.h and the runtime; set XDG_CACHE_HOME to a writable folder")
}

fn holds(path: &Path, contents: &[u8]) -> bool {
    fs::read(path).is_ok_and(|found| found == contents)
}

/// The file appears whole, however many compilers race to make it.
fn unpack(path: PathBuf, contents: &[u8]) -> Result<PathBuf> {
    if holds(&path, contents) {
        return Ok(path);
    }
    let folder = path.parent().context("no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.as_file().set_modified(UNIX_EPOCH + MODIFIED)?;
    file.persist(&path)?;
    Ok(path)
}

fn user_cache() -> Result<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let home = || env::home_dir().filter(|home| home.is_dir()).map(|home| home.join(".cache"));
    Ok(chosen.or_else(home).context("no home")?.join("pgas-cc"))
}

/// Anybody can make a folder of this name, so it is used only if nobody else can write to it.
fn private_temporary_folder() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = std::path::absolute(env::temp_dir())?.join(format!("pgas-cc-cache-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let metadata = folder.symlink_metadata()?;
    let private = metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o022 == 0;
    ensure!(private, "others can write to '{}'", folder.display());
    Ok(folder)
}
