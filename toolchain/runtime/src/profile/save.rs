//! Locale 0's part: where the profile goes, and writing it there and to standard error.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;

use pgas_profile::{Profile, USUAL_FILE, VARIABLE};

use crate::ending;

/// As the user spelt it, and from the root, since the program may change its directory.
static DESTINATION: OnceLock<(PathBuf, PathBuf)> = OnceLock::new();
static FIRST_DIRECTORY: OnceLock<PathBuf> = OnceLock::new();

/// Whether the environment asks for a profile. If it could not be saved, this stops the job before it has run.
pub fn is_wanted() -> bool {
    let name = match env::var_os(VARIABLE) {
        Some(value) if value == "1" => USUAL_FILE.into(),
        Some(value) if !value.is_empty() && value != "0" => PathBuf::from(value),
        _ => return false,
    };
    let path = path::absolute(&name).and_then(|path| check(&path).map(|()| path));
    let path = path.unwrap_or_else(|error| {
        ending::fail(format_args!("cannot save the profile in {}: {error}", name.display()))
    });
    DESTINATION.get_or_init(|| (name, path));
    FIRST_DIRECTORY.get_or_init(|| env::current_dir().unwrap_or_default());
    true
}

/// Leaves the file as it is, so that a job that fails costs no earlier profile.
fn check(path: &Path) -> io::Result<()> {
    match File::create_new(path) {
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        // A pipe would end for its reader.
        Err(_) if !path.is_file() && !path.is_dir() => Ok(()),
        Err(_) => {
            let mut first = [0];
            let length = File::options().read(true).write(true).open(path)?.read(&mut first)?;
            let is_profile = length == 0 || first == *b"{";
            if is_profile { Ok(()) } else { Err(io::Error::other("that file holds something else")) }
        }
    }
}

/// The text of the files that can be found, so that the profile outlives the edits that it leads to.
pub fn sources<'a>(files: impl Iterator<Item = &'a [u8]>) -> BTreeMap<String, String> {
    let read = |name: &[u8]| {
        let path = FIRST_DIRECTORY.get()?.join(OsStr::from_bytes(name));
        let text = path.is_file().then(|| fs::read(path).ok())??;
        Some((String::from_utf8_lossy(name).into_owned(), String::from_utf8_lossy(&text).into_owned()))
    };
    files.collect::<BTreeSet<_>>().into_iter().filter_map(read).collect()
}

pub fn save(profile: Profile) {
    let Some((name, path)) = DESTINATION.get() else { return };
    let json = serde_json::to_vec_pretty(&profile).map_err(io::Error::from);
    let outcome = match json.and_then(|json| fs::write(path, [&json[..], b"\n"].concat())) {
        Ok(()) => format!("saved {}; pgas-run --report makes a page of it", name.display()),
        Err(error) => format!("cannot save the profile in {}: {error}", name.display()),
    };
    _ = io::stderr().write_all(format!("{profile}pgas: {outcome}\n").as_bytes());
}
