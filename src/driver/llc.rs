//! Tells llc what clang's back end would have been told.
//!
//! The table lists the compiler flags whose effect on code generation is known. With any other, clang's own
//! back end finishes the module, so no flag is ever dropped.

use std::ffi::{OsStr, OsString};

use super::job::{self, Job};
use crate::options::Level;

#[derive(Clone, Copy)]
enum Shape {
    Alone,
    /// The value, perhaps empty, is the rest of the word.
    Joined,
    /// The value is the next word.
    Separate,
}

#[derive(Clone, Copy)]
enum Effect {
    /// It acts in the front end or the optimiser, or is recorded in the IR.
    InIr,
    /// llc takes this, with the value appended.
    Llc(&'static str),
}

use Effect::{InIr, Llc};
use Shape::{Alone, Joined, Separate};

/// Each row holds flags with spaces between them. The first match counts.
const TABLE: &[(Shape, Effect, &str)] = &[
    (Alone, Llc("--filetype=obj"), "-emit-obj"),
    (Alone, Llc("--filetype=asm"), "-S"),
    (Separate, Llc("--relocation-model="), "-mrelocation-model"),
    (Separate, Llc("--mcpu="), "-target-cpu"),
    (Joined, Llc("--code-model="), "-mcmodel="),
    (Joined, Llc("--large-data-threshold="), "-mlarge-data-threshold="),
    (Alone, Llc("--function-sections"), "-ffunction-sections"),
    (Alone, Llc("--data-sections"), "-fdata-sections"),
    (Alone, Llc("--unique-section-names=false"), "-fno-unique-section-names"),
    (Alone, Llc("--nozero-initialized-in-bss"), "-fno-zero-initialized-in-bss"),
    (Alone, Llc("--use-ctors"), "-fno-use-init-array"),
    (Alone, Llc("--addrsig"), "-faddrsig"),
    (Alone, Llc("--emulated-tls"), "-femulated-tls"),
    (Alone, Llc("--enable-tlsdesc"), "-enable-tlsdesc"),
    (Alone, Llc("--stack-size-section"), "-fstack-size-section"),
    (Joined, Llc("--align-loops="), "-falign-loops="),
    (Alone, Llc("--fp-contract=fast"), "-ffp-contract=fast"),
    (Joined, Llc("--debugger-tune="), "-debugger-tuning="),
    (Alone, Llc("--strict-dwarf"), "-gstrict-dwarf"),
    (Separate, Llc("--split-dwarf-file="), "-split-dwarf-file"),
    (Separate, Llc("--split-dwarf-output="), "-split-dwarf-output"),
    (Alone, Llc("--mc-relax-all"), "-mrelax-all"),
    (Alone, Llc("--x86-relax-relocations=false"), "-mrelax-relocations=no"),
    (Alone, Llc("--asm-verbose=false"), "-fno-verbose-asm"),
    // The job itself
    (
        Alone,
        InIr,
        "-cc1 -v -disable-free -clear-ast-before-backend -disable-llvm-verifier -discard-value-names",
    ),
    (Separate, InIr, "-triple -o -x -main-file-name -dumpdir -resource-dir"),
    (Joined, InIr, "-O"),
    // Preprocessing
    (Separate, InIr, "-D -U -I -include -include-pch -imacros -isystem -iquote -idirafter -isysroot"),
    (Separate, InIr, "-internal-isystem -internal-externc-isystem -dependency-file -MT"),
    (Alone, InIr, "-sys-header-deps -MP -nostdsysteminc -nobuiltininc -undef -H"),
    (Joined, InIr, "-D -U -I -fmacro-prefix-map="),
    (Separate, InIr, "-source-date-epoch"),
    // Diagnostics
    (Joined, InIr, "-W -pedantic -fdiagnostics- -fmessage-length= -fno-caret- -fno-show- -fno-diagnostics-"),
    (Alone, InIr, "-w -fcolor-diagnostics"),
    (Separate, InIr, "-ferror-limit"),
    // The language
    (Joined, InIr, "-std= -fgnuc-version= -fno-builtin -fvisibility= -fstrict-flex-arrays= -fopenmp"),
    (Alone, InIr, "-fskip-odr-check-in-gmf -pthread -fwrapv -fwrapv-pointer -ftrapv -fcommon -ffreestanding"),
    (Alone, InIr, "-fno-signed-char -relaxed-aliasing -fno-delete-null-pointer-checks -fgnu89-inline"),
    (Alone, InIr, "-fexceptions -fcxx-exceptions -fdeprecated-macro -fno-implicit-modules -fno-rtti"),
    // Floating point
    (Joined, InIr, "-ffp-contract= -fdenormal-fp-math -complex-range="),
    (
        Alone,
        InIr,
        "-fmath-errno -fno-rounding-math -frounding-math -ffast-math -ffinite-math-only -fapprox-func",
    ),
    (Alone, InIr, "-menable-no-infs -menable-no-nans -funsafe-math-optimizations -fno-signed-zeros"),
    (Alone, InIr, "-mreassociate -freciprocal-math"),
    // Attributes of functions and flags of the module
    (Separate, InIr, "-pic-level -tune-cpu -target-feature -stack-protector -stack-protector-buffer-size"),
    (Joined, InIr, "-mframe-pointer= -funwind-tables= -ftls-model= -fcf-protection -mprefer-vector-width="),
    (Alone, InIr, "-pic-is-pie -mconstructor-aliases -fno-plt -fstack-clash-protection -disable-red-zone"),
    (Alone, InIr, "-static-define -fhalf-no-semantic-interposition -fsemantic-interposition"),
    // The optimiser
    (Alone, InIr, "-vectorize-loops -vectorize-slp -funroll-loops -fno-unroll-loops -fno-inline"),
    (Alone, InIr, "-finline-functions -fno-inline-functions"),
    // Debug information
    (Joined, InIr, "-debug-info-kind= -dwarf-version= -fdebug-compilation-dir= -fdebug-prefix-map="),
    (Joined, InIr, "-fcoverage-compilation-dir= -fcoverage-prefix-map="),
    (Alone, InIr, "-gkey-instructions -ggnu-pubnames -gno-column-info -debug-info-macro -fdwarf2-cfi-asm"),
];

/// llc's flags for the job, or none if llc cannot do all that it asks.
pub fn translate(job: &Job) -> Option<Vec<OsString>> {
    let level = match job.level() {
        Level::O0 => 0,
        Level::O1 => 1,
        Level::O2 | Level::Os | Level::Oz => 2,
        Level::O3 => 3,
    };
    let mut flags: Vec<OsString> = vec![format!("-O{level}").into(), "--disable-verify".into()];
    if level > 0 && job.has_prefix("-debug-info-kind=") {
        flags.push("--emit-call-site-info".into());
    }
    let mut words = job.words.split_last()?.1.iter();
    while let Some(word) = words.next() {
        let (shape, effect, rest) = look_up(word)?;
        let value = if let Separate = shape { words.next()? } else { rest };
        match effect {
            InIr => {}
            Llc(flag) => flags.push(job::concatenate(&[flag.as_ref(), value])),
        }
    }
    if job.has("-target-feature") {
        // llc's --mattr would override a function's own `target` attribute, and a processor without the list
        // may claim features that are switched off. Functions from C carry both; those from IR may not.
        flags.retain(|flag| !job::starts_with(flag, "--mcpu="));
        return (!job.reads_ir()).then_some(flags);
    }
    Some(flags)
}

fn look_up(word: &OsStr) -> Option<(Shape, Effect, &OsStr)> {
    TABLE.iter().find_map(|&(shape, effect, flags)| {
        let mut rests = flags.split(' ').filter_map(|flag| job::strip_prefix(word, flag));
        Some((shape, effect, rests.find(|rest| rest.is_empty() || matches!(shape, Joined))?))
    })
}
