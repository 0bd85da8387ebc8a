//! Lets programs find, when they run, the MPI library that this was built with.

fn main() {
    for folder in build_probe_mpi::probe().into_iter().flat_map(|library| library.lib_paths) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
    }
}
