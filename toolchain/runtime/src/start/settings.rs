//! What the environment says about how to run.

use std::env;
use std::ops::RangeInclusive;

use crate::job::MAX_LOCALES;
use crate::region::{LARGEST_CAP, SMALLEST_CAP, USUAL_CAP};

/// Each of these forks and maps the heaps of all the others.
const MAX_LOCALES_PER_NODE: usize = 4096;

/// Set in a job under a launcher. A program that the job runs inherits the launcher's variables, but is no
/// part of the job.
pub const INSIDE_JOB: &str = "PGAS_INSIDE_JOB";

/// Where launchers put the number of processes: Open MPI, MPICH and its relatives, and Slurm's `srun`.
const SIZE_VARIABLES: [&str; 4] =
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"];
/// Launchers that give only a rank.
const RANK_VARIABLES: [&str; 3] = ["PMIX_RANK", "PMI_RANK", "PALS_RANKID"];

#[derive(Debug, PartialEq, Eq)]
pub enum Mode {
    Machine { locales: usize },
    Launched(Launch),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Launch {
    /// The variable that gave the launcher away, with its value.
    pub evidence: String,
    /// The job has at least this many processes.
    pub processes: usize,
    pub locales: Option<usize>,
    pub per_node: usize,
}

pub fn read() -> Result<Mode, String> {
    parse(from_environment)
}

/// The most that one thread's buffers may take.
pub fn buffer_bytes() -> Result<u64, String> {
    let name = "PGAS_BUFFER_BYTES";
    let within = SMALLEST_CAP as usize..=LARGEST_CAP as usize;
    from_environment(name).map_or(Ok(USUAL_CAP), |text| number(name, &text, within).map(|bytes| bytes as u64))
}

fn from_environment(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

fn number(name: &str, text: &str, within: RangeInclusive<usize>) -> Result<usize, String> {
    text.parse().ok().filter(|number| within.contains(number)).ok_or_else(|| {
        format!("{name} must be a whole number from {} to {}, not {text:?}", within.start(), within.end())
    })
}

fn parse(variable: impl Fn(&str) -> Option<String>) -> Result<Mode, String> {
    let count =
        |name: &str, most: usize| variable(name).map(|text| number(name, &text, 1..=most)).transpose();
    let per_node =
        count("PGAS_LOCALES_PER_NODE", MAX_LOCALES)?.unwrap_or(MAX_LOCALES).min(MAX_LOCALES_PER_NODE);
    let first_of = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| variable(name)?.parse::<usize>().ok().map(|n| (format!("{name}={n}"), n)))
    };
    let launcher = match first_of(&SIZE_VARIABLES) {
        _ if variable(INSIDE_JOB).is_some() => None,
        Some(sized) => Some(sized).filter(|&(_, size)| size > 1),
        None => first_of(&RANK_VARIABLES).map(|(evidence, rank)| (evidence, rank + 1)),
    };
    Ok(match launcher {
        Some((evidence, processes)) => Mode::Launched(Launch {
            evidence,
            processes,
            locales: count("PGAS_LOCALES", MAX_LOCALES)?,
            per_node,
        }),
        None => Mode::Machine { locales: count("PGAS_LOCALES", MAX_LOCALES_PER_NODE)?.unwrap_or(1) },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode(variables: &[(&str, &str)]) -> Result<Mode, String> {
        parse(|wanted| variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_string()))
    }

    #[test]
    fn only_a_launcher_of_several_processes_counts() {
        let machine = |locales| Ok(Mode::Machine { locales });
        assert_eq!(mode(&[]), machine(1));
        assert_eq!(mode(&[("SLURM_NTASKS", "8"), ("PGAS_LOCALES", "3")]), machine(3));
        assert_eq!(
            mode(&[("SLURM_STEP_NUM_TASKS", "1"), ("PMIX_RANK", "0"), ("PGAS_LOCALES", "3")]),
            machine(3)
        );
        assert_eq!(mode(&[("PMI_SIZE", "4"), (INSIDE_JOB, "1")]), machine(1));
        assert!(matches!(mode(&[("PMI_SIZE", "4")]), Ok(Mode::Launched(Launch { processes: 4, .. }))));
        assert!(matches!(mode(&[("PMIX_RANK", "2")]), Ok(Mode::Launched(Launch { processes: 3, .. }))));
    }
}
