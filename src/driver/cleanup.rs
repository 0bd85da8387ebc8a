//! The scratch folder, and what happens to it and to running jobs when a signal ends the call.

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{fs, mem, ptr, thread};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

struct Unfinished {
    children: BTreeSet<u32>,
    outputs: Vec<PathBuf>,
}

/// The thread that handles a signal takes this lock for good, so that no other starts or finishes a job.
static UNFINISHED: Mutex<Unfinished> =
    Mutex::new(Unfinished { children: BTreeSet::new(), outputs: Vec::new() });

static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

fn unfinished() -> MutexGuard<'static, Unfinished> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Scratch {
    folder: TempDir,
    files: AtomicUsize,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let caught: Vec<_> =
            [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|s| !ignored(*s)).collect();
        let mut signals = Signals::new(&caught)?;
        for signal in caught {
            signal_hook::flag::register(signal, SIGNALLED.clone())?;
        }
        // `clang -c` needs no temporary file, and so does not mind a TMPDIR that has gone.
        let folder =
            TempDir::with_prefix("pgas-cc-").or_else(|_| TempDir::with_prefix_in("pgas-cc-", "/tmp"));
        let folder = folder.context("unable to make a temporary folder")?;
        let path = folder.path().to_owned();
        thread::spawn(move || signals.forever().next().map(|signal| die(signal, &path)));
        Ok(Self { folder, files: AtomicUsize::new(0) })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A name that is not in use.
    pub fn file(&self, extension: &str) -> PathBuf {
        self.path().join(format!("{}.{extension}", self.files.fetch_add(1, Ordering::Relaxed)))
    }
}

/// Under `nohup`, or in the background of a script, a signal must stay ignored.
#[expect(unsafe_code, reason = "signal-hook cannot tell")]
fn ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn die(signal: c_int, scratch: &Path) {
    let unfinished = unfinished();
    let children = || unfinished.children.iter().filter_map(|&id| Pid::from_raw(id.cast_signed()));
    // LLVM's tools remove their own temporary files on this signal.
    children().for_each(|child| _ = kill_process(child, Signal::TERM));
    children().for_each(|child| _ = waitpid(Some(child), WaitOptions::empty()));
    unfinished.outputs.iter().for_each(|output| remove_output(output));
    let _ = fs::remove_dir_all(scratch);
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// A command that a signal to us will stop, as will dropping this.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut unfinished = unfinished();
        let child = command.spawn();
        let child =
            child.with_context(|| format!("unable to execute '{}'", command.get_program().display()))?;
        unfinished.children.insert(child.id());
        Ok(Self(Some(child)))
    }

    /// Starts a tool that waits for [`Self::feed`].
    pub fn waiting(command: &mut Command) -> Result<Self> {
        Self::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    /// The tool must read all of its input before it writes much.
    pub fn feed(mut self, input: &[u8]) -> Result<Output> {
        if let Some(mut pipe) = self.0.as_mut().and_then(|child| child.stdin.take()) {
            // If it has died, its status says why.
            let _ = pipe.write_all(input);
        }
        self.finish()
    }

    pub fn finish(mut self) -> Result<Output> {
        let child = self.0.take().expect("only finishing and dropping take the child");
        let id = child.id();
        let output = child.wait_with_output();
        unfinished().children.remove(&id);
        // Ctrl-C reaches the child too. Its death is no failure to report: we are about to die the same way.
        while SIGNALLED.load(Ordering::SeqCst) {
            thread::park();
        }
        Ok(output?)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            unfinished().children.remove(&child.id());
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// Leaves no output, partial or stale, if `make` fails or is interrupted.
pub fn producing<E>(output: Option<&Path>, make: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
    let Some(output) = output else { return make() };
    unfinished().outputs.push(output.to_owned());
    let outcome = make();
    if outcome.is_err() {
        remove_output(output);
    }
    unfinished().outputs.retain(|other| other != output);
    outcome
}

/// A signal takes effect only after this.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _delay = unfinished();
    work()
}

/// Spares standard output, devices, and links such as `/dev/stdout`.
fn remove_output(path: &Path) {
    if path != Path::new("-") && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        let _ = fs::remove_file(path);
    }
}
