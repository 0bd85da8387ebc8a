//! The locale's side of `pgas-run --gdb`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;
use std::{env, fs, process, thread};

use crate::{ending, job, os};

/// Holds a locale, the process id of `pgas-run` and a file, with colons between them.
const VARIABLE: &str = "PGAS_DEBUGGER";
/// Too short for a person to notice.
const NAP: Duration = Duration::from_millis(10);

/// If this locale is to be debugged, says who it is and waits until the debugger has attached.
pub fn wait() {
    let Some(value) = env::var_os(VARIABLE) else { return };
    let mut fields = value.as_bytes().splitn(3, |&byte| byte == b':').map(OsStr::from_bytes);
    let mut number = || fields.next()?.to_str()?.parse::<usize>().ok();
    let (Some(locale), Some(launcher), Some(file)) = (number(), number(), fields.next().map(Path::new))
    else {
        ending::fail(format_args!("{VARIABLE} is for pgas-run --gdb to set"))
    };
    // A program that the job runs finds the file there already.
    if locale != job::here() || file.exists() {
        return;
    }
    // Where Yama is on, this lets the launcher's children attach.
    os::configure(libc::PR_SET_PTRACER, launcher as u64);
    super::or_fail(fs::write(file, format!("{}\n", process::id())), "call the debugger");
    while fs::read_to_string("/proc/self/status").is_ok_and(|status| status.contains("TracerPid:\t0\n")) {
        if !file.exists() {
            return;
        }
        thread::sleep(NAP);
    }
}
