//! `llvm-ranlib`, under the name that CMake looks for beside `pgas-cc`.

fn main() -> std::process::ExitCode {
    pgas_cc::driver::become_llvm_tool("llvm-ranlib")
}
