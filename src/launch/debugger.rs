//! `pgas-run --gdb`: starts the job, and gives the terminal to a gdb that is attached to one of its locales.
//!
//! Attaching works alike for a locale that is forked and one that mpirun starts. The locale writes its process
//! id to a file before `main`, and waits for the debugger.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, bail};
use libc::{SIGHUP, SIGINT, SIGTERM};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

pub const SCRIPT: &str = include_str!("../../toolchain/gdb/pgas.py");

/// Too short for a person to notice.
const NAP: Duration = Duration::from_millis(10);

pub struct Debugger {
    locale: u32,
    gdb: Command,
    folder: TempDir,
    /// The last signal that has not been dealt with.
    signal: Arc<AtomicUsize>,
}

impl Debugger {
    pub fn new(locale: u32, arguments: &[OsString]) -> Result<Self> {
        let mut gdb = Command::new(which::which("gdb").context("cannot run gdb")?);
        let folder = tempfile::tempdir()?;
        let script = folder.path().join("pgas.py");
        fs::write(&script, SCRIPT)?;
        gdb.arg("-q").arg("-x").arg(script).args(["-ex", "tbreak main", "-ex", "continue"]).args(arguments);
        Ok(Self { locale, gdb, folder, signal: Arc::default() })
    }

    /// The variable that tells the runtime which locale is to wait, for whom, and where to say so.
    pub fn setting(&self) -> (OsString, OsString) {
        let mut value = OsString::from(format!("{}:{}:", self.locale, std::process::id()));
        value.push(self.folder.path().join("pid"));
        ("PGAS_DEBUGGER".into(), value)
    }

    /// Gives the job's status.
    pub fn run(mut self, mut job: Command) -> Result<ExitCode> {
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, self.signal.clone(), signal as usize)?;
        }
        // Typing and Ctrl-C are for gdb alone.
        job.process_group(0).stdin(if io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() });
        let mut job = job.spawn().with_context(|| format!("cannot run {}", job.get_program().display()))?;
        if let Err(error) = self.attach(&mut job) {
            terminate(&mut job)?;
            job.wait()?;
            return Err(error);
        }
        let status = self.wait(&mut job, &[])?;
        Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
    }

    /// Returns when gdb has ended.
    fn attach(&mut self, job: &mut Child) -> Result<()> {
        let pid = loop {
            match fs::read_to_string(self.folder.path().join("pid")).ok().filter(|pid| pid.ends_with('\n')) {
                Some(pid) => break pid,
                None if self.signal.load(Relaxed) != 0 => bail!("interrupted"),
                None if job.try_wait()?.is_some() => {
                    bail!("the job ended before locale {} started; was it built by pgas-cc?", self.locale)
                }
                None => thread::sleep(NAP),
            }
        };
        let mut gdb = self.gdb.args(["-p", pid.trim()]).spawn().context("cannot run gdb")?;
        self.wait(&mut gdb, &[SIGINT])?;
        // A locale that gdb could not attach to goes on when its file goes.
        Ok(fs::remove_file(self.folder.path().join("pid"))?)
    }

    /// Ends the child on any signal that is not `ignored`. That signal is left for the next wait too.
    fn wait(&self, child: &mut Child, ignored: &[i32]) -> Result<ExitStatus> {
        loop {
            match self.signal.load(Relaxed) as i32 {
                0 => {}
                signal if ignored.contains(&signal) => self.signal.store(0, Relaxed),
                _ => return terminate(child).and_then(|()| Ok(child.wait()?)),
            }
            match child.try_wait()? {
                Some(status) => return Ok(status),
                None => thread::sleep(NAP),
            }
        }
    }
}

fn terminate(child: &mut Child) -> Result<()> {
    if child.try_wait()?.is_none() {
        kill_process(Pid::from_child(child), Signal::TERM)?;
    }
    Ok(())
}
