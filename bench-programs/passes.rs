//! Times our passes, without LLVM's, on one function with 10,000 wide accesses and one with 100,000.
//!
//! `cargo bench --bench passes [-- SHAPE]` prints the best of a few runs, and fails if the larger function
//! takes more than 12 times as long.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use pgas_cc::ir::Module;
use pgas_cc::options::{Level, Options};
use pgas_cc::passes::{Report, Unit};
use pgas_cc::pipeline::own_passes;

const SIZES: [usize; 2] = [10_000, 100_000];
const MOST_RATIO: f64 = 12.0;
const RUNS: usize = 3;
const SHAPES: [&str; 4] = ["straight", "straight-g", "branchy", "in-a-loop"];

const PROLOGUE: &str = r#"
target triple = "x86_64-pc-linux-gnu"
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "large.c", directory: "")
!3 = distinct !DISubprogram(name: "large", file: !2, type: !DISubroutineType(types: !{}), unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocalVariable(name: "sum", scope: !3)
define void @large(ptr addrspace(100) %from, ptr addrspace(100) %to, i64 %count) !dbg !3 {
entry:
  br label %top
top:
"#;

/// Each step has four accesses: two neighbouring loads, a load that depends on them, and a store.
fn function(shape: &str, accesses: usize) -> Result<String> {
    let mut text = PROLOGUE.to_owned();
    let is_loop = shape == "in-a-loop";
    text += if is_loop { "%i = phi i64 [0, %entry], [%next, %top]\n" } else { "%i = add i64 %count, 0\n" };
    for n in 0..accesses / 4 {
        let (at, first) = (format!("!DILocation(line: {}, scope: !3)", n + 1), 40 * n);
        writeln!(
            text,
            "%n{n} = add i64 %i, {first}
             %p{n} = getelementptr i64, ptr addrspace(100) %from, i64 %n{n}
             %q{n} = getelementptr i64, ptr addrspace(100) %p{n}, i64 1
             %a{n} = load i64, ptr addrspace(100) %p{n}, !dbg {at}
             %b{n} = load i64, ptr addrspace(100) %q{n}, !dbg {at}
             %s{n} = add i64 %a{n}, %b{n}"
        )?;
        if shape == "straight-g" {
            writeln!(text, "#dbg_value(i64 %s{n}, !4, !DIExpression(), {at})")?;
        }
        if shape == "branchy" {
            writeln!(
                text,
                "%c{n} = icmp slt i64 %s{n}, %count\nbr i1 %c{n}, label %then{n}, label %join{n}\nthen{n}:"
            )?;
        }
        writeln!(
            text,
            "%r{n} = getelementptr i64, ptr addrspace(100) %from, i64 %s{n}
             %v{n} = load i64, ptr addrspace(100) %r{n}, !dbg {at}
             %t{n} = getelementptr i64, ptr addrspace(100) %to, i64 %n{n}
             store i64 %v{n}, ptr addrspace(100) %t{n}, !dbg {at}"
        )?;
        if shape == "branchy" {
            writeln!(text, "br label %join{n}\njoin{n}:")?;
        }
    }
    if is_loop {
        text += "%next = add nsw i64 %i, 1\n%more = icmp slt i64 %next, %count\nbr i1 %more, label %top, label %end\nend:\n";
    }
    Ok(text + "ret void\n}\n\0")
}

fn assemble(text: &str, bitcode: &Path) -> Result<()> {
    let context = Context::create();
    let buffer = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "large");
    let module = context.create_module_from_ir(buffer).map_err(|error| anyhow!("{error}"))?;
    ensure!(module.write_bitcode_to_path(bitcode), "cannot write {}", bitcode.display());
    // clang's values have no names.
    let module = Module::read(&context, bitcode)?;
    module.run_passes("strip-nondebug")?;
    module.write(bitcode)
}

/// The seconds that each pass takes. Like the compiler, a run has a process of its own: in a heap that an
/// earlier module has left, instructions are scattered.
fn time(bitcode: &Path) -> Result<Vec<f64>> {
    let output = Command::new(std::env::current_exe()?).arg("--once").arg(bitcode).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.lines().map(str::parse).collect::<Result<_, _>>()?)
}

fn print_times(bitcode: &Path) -> Result<()> {
    let context = Context::create();
    let module = Module::read(&context, bitcode)?;
    let (options, mut report) = (Options { level: Level::O2, ..Options::default() }, Report::default());
    for (_, pass) in own_passes() {
        let start = Instant::now();
        pass(&mut Unit::new(&module, &options, &mut report));
        println!("{}", start.elapsed().as_secs_f64());
    }
    ensure!(!report.has_errors(), "the function was refused");
    Ok(())
}

fn main() -> Result<()> {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    if std::env::args().any(|argument| argument == "--once") {
        return print_times(wanted.unwrap_or_default().as_ref());
    }
    let bitcode = tempfile::NamedTempFile::new()?;
    let mut worst = 0f64;
    for shape in SHAPES.into_iter().filter(|shape| wanted.as_ref().is_none_or(|wanted| wanted == shape)) {
        let mut best = SIZES.map(|_| vec![f64::MAX; own_passes().count()]);
        for (size, best) in SIZES.into_iter().zip(&mut best) {
            assemble(&function(shape, size)?, bitcode.path())?;
            for _ in 0..RUNS {
                best.iter_mut().zip(time(bitcode.path())?).for_each(|(best, now)| *best = best.min(now));
            }
        }
        let [small, large] = best.each_ref().map(|passes| passes.iter().sum::<f64>());
        println!("{shape:<14}{:9.1} ms{:9.1} ms{:6.1}x", 1e3 * small, 1e3 * large, large / small);
        for (index, (name, _)) in own_passes().enumerate().filter(|(index, _)| best[1][*index] > large / 50.0)
        {
            let (small, large) = (best[0][index], best[1][index]);
            println!("  {name:<12}{:9.1} ms{:9.1} ms{:6.1}x", 1e3 * small, 1e3 * large, large / small);
        }
        worst = worst.max(large / small);
    }
    ensure!(worst <= MOST_RATIO, "ten times the accesses took {worst:.1} times as long");
    Ok(())
}
