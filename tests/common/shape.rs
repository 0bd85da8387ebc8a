//! How the locales of a job are spread over nodes, and the command that starts such a job.

use std::fmt;
use std::path::Path;
use std::process::Command;
use std::str::FromStr;

/// Written `3` for three locales that share memory, and `2x1` for two nodes of one locale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// This many locales share memory, with no MPI.
    Machine(usize),
    /// Under mpirun, with TCP between the nodes.
    Network { nodes: usize, each: usize },
}

/// A program in a network namespace of its own, which keeps its traffic on loopback.
pub fn isolated(program: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args([
        "-rn",
        "sh",
        "-c",
        r#"PATH=$PATH:/usr/sbin ip link set lo up && exec "$@""#,
        "sh",
        program,
    ]);
    command
}

/// Tests run side by side, so ranks are not pinned and give up the core when they wait.
const MPIRUN_FLAGS: &str = "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 \
    --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo \
    --mca odls_base_sigkill_timeout 0";

impl Shape {
    pub const TWO_NODES: Self = Self::Network { nodes: 2, each: 1 };
    pub const TWO_NODES_OF_TWO: Self = Self::Network { nodes: 2, each: 2 };
    pub const USUAL: [Self; 4] =
        [Self::Machine(1), Self::Machine(3), Self::TWO_NODES, Self::TWO_NODES_OF_TWO];

    pub fn locales(self) -> usize {
        match self {
            Self::Machine(locales) => locales,
            Self::Network { nodes, each } => nodes * each,
        }
    }

    /// As many locales on one machine, which is how a plain build runs.
    pub fn on_one_machine(self) -> Self {
        Self::Machine(self.locales())
    }

    /// Add the program's arguments and environment to this, and give it to `run`.
    pub fn command(self, program: &Path) -> Command {
        match self {
            Self::Machine(locales) => {
                let mut command = Command::new(program);
                command.env("PGAS_LOCALES", locales.to_string());
                command
            }
            Self::Network { each, .. } => {
                let mut command = isolated("mpirun");
                command.args(MPIRUN_FLAGS.split_whitespace());
                command.args(["-n", &self.locales().to_string()]).arg(program);
                command.env("PGAS_LOCALES_PER_NODE", each.to_string());
                command
            }
        }
    }
}

impl FromStr for Shape {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.split_once('x') {
            Some((nodes, each)) => Self::Network { nodes: nodes.parse()?, each: each.parse()? },
            None => Self::Machine(text.parse()?),
        })
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Machine(locales) => write!(f, "{locales}"),
            Self::Network { nodes, each } => write!(f, "{nodes}x{each}"),
        }
    }
}
