//! `pgas-run`: turns one command line into the environment, or the `mpirun` command, that starts a job.
//!
//! It replaces itself with what it starts, so signals and the exit status need no passing on. Open MPI's
//! settings go in variables, which other MPIs ignore, and the options that it gives are common to all.

mod debugger;
mod page;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Parser, value_parser};

use debugger::Debugger;

/// Runs a program that pgas-cc built on several locales.
#[derive(Parser)]
#[command(name = "pgas-run", version, group = ArgGroup::new("launcher").args(["simulate_nodes", "hosts", "hostfile", "mpi"]))]
pub struct Launch {
    /// How many locales to run
    #[arg(short = 'n', long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    locales: u32,

    /// Split the locales into this many nodes, which talk through MPI but stay on this machine
    #[arg(long, value_name = "NODES", value_parser = value_parser!(u32).range(1..))]
    simulate_nodes: Option<u32>,

    /// Run on these hosts, as in `a:4,b:4`
    #[arg(short = 'H', long, visible_alias = "host", value_name = "LIST")]
    hosts: Option<OsString>,

    /// Run on the hosts in this file, which is in mpirun's format
    #[arg(long, value_name = "FILE")]
    hostfile: Option<PathBuf>,

    /// Let mpirun place the locales: for a batch allocation, or a program that calls MPI itself
    #[arg(long)]
    mpi: bool,

    /// The launcher of the MPI that pgas-cc was built with
    #[arg(long, value_name = "PROGRAM", default_value = "mpirun", requires = "launcher")]
    mpirun: PathBuf,

    /// Give mpirun one more argument
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true, requires = "launcher")]
    mpirun_arg: Vec<OsString>,

    /// End with a table of what each source line asked of other nodes, and save it as JSON
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = pgas_profile::USUAL_FILE)]
    profile: Option<PathBuf>,

    /// Run nothing, and make an HTML page of a saved profile
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = pgas_profile::USUAL_FILE, conflicts_with_all = ["command", "profile", "gdb", "launcher"])]
    report: Option<PathBuf>,

    /// Where the page goes [default: the profile's name, with .html]
    #[arg(short, long, value_name = "FILE", requires = "report", conflicts_with = "command")]
    output: Option<PathBuf>,

    /// A folder with sources that the job could not find
    #[arg(long, value_name = "FOLDER", requires = "report", conflicts_with = "command")]
    source_dir: Vec<PathBuf>,

    /// Stop one locale at main, under gdb
    #[arg(long, value_name = "LOCALE", num_args = 0..=1, require_equals = true, default_missing_value = "0", conflicts_with_all = ["hosts", "hostfile"])]
    gdb: Option<u32>,

    /// Give gdb one more argument
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true, requires = "gdb")]
    gdb_arg: Vec<OsString>,

    /// Print the Python script with which gdb shows wide pointers
    #[arg(long, exclusive = true)]
    gdb_script: bool,

    /// The program and its arguments
    #[arg(required_unless_present_any = ["report", "gdb_script"], trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Keeps a simulation's traffic on loopback, and lets it run wherever the program itself could.
const SIMULATION: [(&str, &str); 9] = [
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "tcp,self"),
    ("OMPI_MCA_btl_tcp_if_include", "lo"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
    ("OMPI_MCA_ras", "^slurm,tm,gridengine,lsf"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("HYDRA_IFACE", "lo"),
];

impl Launch {
    /// Does not return from starting a job, unless it is debugged.
    pub fn exec(&self) -> Result<ExitCode> {
        if self.gdb_script {
            io::stdout().write_all(debugger::SCRIPT.as_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }
        if let Some(profile) = &self.report {
            let page = page::write(profile, self.output.as_deref(), &self.source_dir)?;
            eprintln!("pgas-run: wrote {}", page.display());
            return Ok(ExitCode::SUCCESS);
        }
        let mut settings =
            Vec::from_iter(self.profile.clone().map(|file| (pgas_profile::VARIABLE.into(), file.into())));
        if let Some(locale) = self.gdb {
            ensure!(locale < self.locales, "cannot debug locale {locale}: the last is {}", self.locales - 1);
            let debugger = Debugger::new(locale, &self.gdb_arg)?;
            settings.push(debugger.setting());
            return debugger.run(self.command(settings)?);
        }
        let mut command = self.command(settings)?;
        let error = command.exec();
        Err(error).with_context(|| format!("cannot run {}", command.get_program().display()))
    }

    fn command(&self, mut settings: Vec<(OsString, OsString)>) -> Result<Command> {
        let (program, arguments) = self.command.split_first().context("no program was given")?;
        settings.push(("PGAS_LOCALES".into(), self.locales.to_string().into()));
        if self.simulate_nodes.is_none() && self.hosts.is_none() && self.hostfile.is_none() && !self.mpi {
            let mut command = Command::new(program);
            command.args(arguments).envs(settings);
            return Ok(command);
        }

        which::which(program).with_context(|| format!("cannot run {}", program.display()))?;
        let mpirun = which::which(&self.mpirun).with_context(|| {
            format!("cannot run {}, which Debian's openmpi-bin provides", self.mpirun.display())
        })?;
        let mut command = Command::new(mpirun);
        command.args(["-n", &self.locales.to_string()]);
        if let Some(nodes) = self.simulate_nodes {
            settings.push(("PGAS_LOCALES_PER_NODE".into(), self.per_node(nodes)?.to_string().into()));
            command.args(["-host", &format!("localhost:{}", self.locales)]).envs(SIMULATION);
            if self.locales as usize > thread::available_parallelism()?.get() {
                command.env("OMPI_MCA_mpi_yield_when_idle", "1");
            }
        }
        if let Some(hosts) = &self.hosts {
            command.arg("-host").arg(hosts);
        }
        if let Some(file) = &self.hostfile {
            command.arg("-hostfile").arg(file);
        }
        let inherited = env::vars_os().filter(|(name, _)| is_setting(name));
        command
            .args(&self.mpirun_arg)
            .args(["sh", "-c"])
            .arg(script(inherited.chain(settings), &self.command)?);
        Ok(command)
    }

    /// Nodes are filled in turn, so only the last can have fewer.
    fn per_node(&self, nodes: u32) -> Result<u32> {
        let locales = self.locales;
        let each = locales.div_ceil(nodes);
        ensure!(
            locales.div_ceil(each) == nodes,
            "{locales} locales do not fill {nodes} nodes: choose a multiple of {nodes}"
        );
        Ok(each)
    }
}

fn is_setting(name: &OsStr) -> bool {
    let name = name.as_bytes();
    name.starts_with(b"PGAS_") && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A shell command that takes the settings to other hosts. It also hides the program's arguments from mpirun,
/// to which a `:` would mean a second program.
fn script(settings: impl Iterator<Item = (OsString, OsString)>, command: &[OsString]) -> Result<OsString> {
    let mut script = Vec::new();
    for (name, value) in settings {
        let value = shlex::bytes::try_quote(value.as_bytes())?;
        script.extend([b"export ", name.as_bytes(), b"=", &value, b"; "].concat());
    }
    script.extend(b"exec ");
    script.extend(shlex::bytes::try_join(command.iter().map(|word| word.as_bytes()))?);
    Ok(OsString::from_vec(script))
}
