//! Builds the runtime into `$OUT_DIR/libpgas.a`, for `src/embedded.rs`.
//!
//! Cargo cannot make a static library a dependency, so this runs cargo again. The result is always optimised.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// The symbols that stay global. The rest, Rust's standard library above all, cannot clash with a program's.
const EXPORTED: [&str; 3] = ["pgas_*", "__pgas_*", "MPI_*"];

/// The variables by which the `mpi` crate finds its library.
const MPI_CHOICES: [&str; 3] = ["MPICC", "MPI_PKG_CONFIG", "CRAY_MPICH_DIR"];

fn main() -> Result<()> {
    for input in ["toolchain/abi", "toolchain/mpi", "toolchain/profile", "toolchain/runtime", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    MPI_CHOICES.iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    let out = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    // Beside `debug` and `release`, so that they and clippy share one build.
    let mut target = out.ancestors().nth(4).context("OUT_DIR is not in a target folder")?.join("toolchain");
    let choices = MPI_CHOICES.map(env::var_os);
    if choices.iter().any(Option::is_some) {
        // The `mpi` crate would not notice the change, so each MPI has a folder of its own.
        target.push(format!("mpi-{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(choices)));
    }
    let built = target.join(env::var("TARGET")?).join("toolchain");

    let mut runtime = cargo("pgas-runtime", "staticlib", &target)?;
    if env::var_os("CARGO_FEATURE_MPI").is_some() {
        run(&mut cargo("pgas-mpi", "cdylib", &target)?).context(
            "cannot build the MPI back end: install libopenmpi-dev and libclang-22-dev, \
             or build for one machine with --no-default-features",
        )?;
        runtime.args(["--", "--cfg", "embeds_mpi"]).env("PGAS_MPI_LIBRARY", built.join("libpgas_mpi.so"));
    }
    run(&mut runtime)?;
    archive(&prelink(&built.join("libpgas_runtime.a"), &out)?, &out.join("libpgas.a"))
}

fn cargo(package: &str, crate_type: &str, target: &Path) -> Result<Command> {
    let mut cargo = Command::new(env::var_os("CARGO").context("CARGO is not set")?);
    cargo.args(["rustc", "--locked", "--lib", "--profile", "toolchain", "--package", package]);
    cargo.args(["--crate-type", crate_type, "--target", &env::var("TARGET")?, "--target-dir"]).arg(target);
    // The compiler's own flags, such as a target CPU or clippy, are not for code that runs elsewhere.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CARGO_BUILD_BUILD_DIR");
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let remap = home.map(|home| format!("--remap-path-prefix={}=cargo", home.display()));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", remap.unwrap_or_default());
    Ok(cargo)
}

/// Links what the runtime needs of Rust's static library into one object.
fn prelink(library: &Path, out: &Path) -> Result<PathBuf> {
    let object = out.join("pgas-runtime.o");
    let mut ld = Command::new("ld");
    ld.args(["-r", "--force-group-allocation", "--undefined=pgas_time", "-o"]).arg(&object).arg(library);
    run(&mut ld)?;
    let mut objcopy = Command::new("objcopy");
    objcopy.args(["--wildcard", "--strip-debug", "--remove-section=.llvm*"]);
    run(objcopy.args(EXPORTED.map(|name| format!("--keep-global-symbol={name}"))).arg(&object))?;
    Ok(object)
}

fn archive(object: &Path, path: &Path) -> Result<()> {
    run(Command::new("ar").arg("crsD").arg(path).arg(object))?;
    // A call to MPI_Init must not pull the runtime in, nor make a configure script think that MPI needs no
    // library. So those names are spoilt in the index, which ends where the object starts.
    let mut bytes = fs::read(path)?;
    let index = bytes.windows(4).position(|magic| magic == b"\x7fELF").context("ar wrote no object")?;
    for at in 0..index {
        if bytes[at..].starts_with(b"MPI_") {
            bytes[at] = b'?';
        }
    }
    Ok(fs::write(path, bytes)?)
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed: {status}");
    Ok(())
}
