//! Many programs in one file, built and launched once, since start-up costs more than a program does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use tempfile::TempDir;

use crate::common::{Shape, pgas_cc, plain_cc, repository, run, run_within};
use crate::shrink::render;

/// How a batch is built and run.
pub struct Settings {
    pub flags: Vec<&'static str>,
    /// All with the same number of locales, each with its `PGAS_BUFFER_BYTES` if it has one.
    pub runs: Vec<(Shape, Option<u32>)>,
}

impl Settings {
    /// Consecutive batches take the shapes and levels in turn, so that a short run meets them all.
    pub fn of_batch(number: u64) -> Self {
        const LEVELS: [&str; 7] = ["-O2", "-O3", "-O1", "-O0", "-O2", "-Os", "-O2"];
        const NETWORKS: [Shape; 4] = [
            Shape::TWO_NODES,
            Shape::Network { nodes: 3, each: 1 },
            Shape::TWO_NODES,
            Shape::TWO_NODES_OF_TWO,
        ];
        const PASSES_OFF: [&str; 5] = [
            "-fno-pgas-version",
            "-fno-pgas-cache",
            "-fno-pgas-bulk",
            "-fno-pgas-batch",
            "-fno-pgas-aggregate",
        ];

        let mut rng = Rng::with_seed(number);
        let mut flags = vec![LEVELS[number as usize % LEVELS.len()]];
        flags.extend((number % 3 == 1).then_some("-march=native"));
        flags.extend((rng.u8(..5) == 0).then_some("-g"));
        flags.extend(rng.choice(PASSES_OFF).filter(|_| rng.u8(..5) == 0));
        let network = NETWORKS[number as usize % NETWORKS.len()];
        let buffer = rng.choice([None, Some(65536), Some(65536), Some(200_000)]).flatten();
        Self { flags, runs: vec![(network.on_one_machine(), None), (network, buffer)] }
    }

    pub fn locales(&self) -> usize {
        self.runs[0].0.locales()
    }

    /// Whether loops of tens of thousands of remote accesses can be expected to end soon.
    pub fn optimises_loops(&self) -> bool {
        !self.flags.iter().any(|flag| *flag == "-O0" || flag.starts_with("-fno-pgas"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The plain build failed, so the program is at fault.
    Reference,
    Compile,
    /// An index into [`Settings::runs`].
    Run(usize),
}

pub struct Failure {
    pub stage: Stage,
    pub details: String,
}

/// A whole C file, but for `support.c`, from the marked bodies of its programs.
pub fn source(programs: &[(u64, String)]) -> String {
    let mut text = "#include \"support.h\"\n".to_owned();
    for (seed, body) in programs {
        text += &format!("\n__attribute__((noinline)) static void program_{seed}(void) {{\n{body}}}\n");
    }
    let calls: String = programs.iter().map(|(seed, _)| format!("program_{seed}();\n")).collect();
    render(&format!("{text}\nvoid run_programs(void) {{\n{calls}}}\n"))
}

pub fn support_folder() -> PathBuf {
    repository().join("tests/random")
}

/// `support.c`, compiled once by each compiler.
pub struct Support(TempDir);

impl Support {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        for (mut compiler, name) in [(plain_cc(), "plain"), (pgas_cc(), "ours")] {
            compiler.args(["-O1", "-c"]).arg(support_folder().join("support.c"));
            run(compiler.current_dir(&folder)).success().expect("support.c compiles");
            let object = folder.path().join("support.o");
            fs::rename(&object, object.with_file_name(name).with_extension("o")).expect("an object file");
        }
        Self(folder)
    }
}

pub struct Built {
    folder: TempDir,
    expected: String,
}

impl Built {
    /// The reference is built at `-O0`, so that it owes nothing to LLVM's optimiser either.
    pub fn new(source: &str, settings: &Settings, support: &Support) -> Result<Self, Failure> {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let [file, plain, ours] = ["batch.c", "plain", "ours"].map(|name| folder.path().join(name));
        fs::write(&file, source).expect("room for a source file");
        let compile = |mut compiler: Command, flags: &[&str], program: &Path| {
            compiler.args(flags).args(["-w", "-I"]).arg(support_folder()).arg(&file);
            let object = support.0.path().join(program.file_name().expect("a name")).with_extension("o");
            run(compiler.arg(object).arg("-o").arg(program)).success()
        };
        let at = |stage| move |error: anyhow::Error| Failure { stage, details: error.to_string() };

        compile(plain_cc(), &["-O0"], &plain).map_err(at(Stage::Reference))?;
        let expected = run(&Shape::Machine(settings.locales()).command(&plain)).success();
        let expected = expected.map_err(at(Stage::Reference))?;
        compile(pgas_cc(), &settings.flags, &ours).map_err(at(Stage::Compile))?;
        Ok(Self { folder, expected })
    }

    pub fn compare(&self, settings: &Settings, index: usize, seconds: u32) -> Result<(), Failure> {
        let (shape, buffer) = settings.runs[index];
        let mut command = shape.command(&self.folder.path().join("ours"));
        command.envs(buffer.map(|bytes| ("PGAS_BUFFER_BYTES", bytes.to_string())));
        let mut outcome = run_within(&command, seconds);
        if outcome.status.success() && outcome.stdout == self.expected {
            return Ok(());
        }
        let wrong = self.expected.lines().filter(|line| !outcome.stdout.contains(line));
        outcome.stdout = wrong.take(5).map(|line| format!("(lacks) {line}\n")).collect();
        Err(Failure { stage: Stage::Run(index), details: format!("shape {shape}: {outcome}") })
    }
}
