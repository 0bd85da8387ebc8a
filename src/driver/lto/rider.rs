//! Carries a module's unlowered bitcode at the end of its lowered `-flto` object.
//!
//! The rider is a bitstream block of a kind that LLVM does not know, and so skips. Any linker, with any
//! driver, sees only the lowered module, and nothing of the rider reaches the program.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;

use crate::options::{Level, Optimisation, Options};

/// Ends the file. Another version of the compiler leaves the rider alone.
const MARK: &[u8] = concat!("pgas-cc ", env!("CARGO_PKG_VERSION"), pgas_abi::table_symbol!()).as_bytes();

/// The abbreviation that enters a block (2 bits), the block's kind (8) and its width of abbreviations (4).
const ENTER_BLOCK: u32 = 1 | 100 << 2 | 2 << 10;

const LEVELS: [Level; 6] = [Level::O0, Level::O1, Level::O2, Level::O3, Level::Os, Level::Oz];

/// The options that shape the code, packed. Modules are joined only if theirs are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings(u32);

impl Settings {
    /// The byte below holds the level, and each bit above an optimisation that is off.
    const CHECK_BOUNDS: u32 = 1 << 8;

    fn bit(optimisation: Optimisation) -> u32 {
        Self::CHECK_BOUNDS << 1 << optimisation as u32
    }

    pub fn pack(options: &Options) -> Self {
        let level = LEVELS.iter().take_while(|level| **level != options.level).count() as u32;
        let disabled = options.disabled.iter().fold(0, |bits, optimisation| bits | Self::bit(*optimisation));
        Self(level | disabled | if options.check_bounds { Self::CHECK_BOUNDS } else { 0 })
    }

    pub fn level(self) -> Level {
        LEVELS.get(usize::from(self.0 as u8)).copied().unwrap_or_default()
    }

    pub fn unpack(self, mut options: Options) -> Options {
        let all = Optimisation::value_variants().iter().copied();
        options.level = self.level();
        options.disabled = all.filter(|optimisation| self.0 & Self::bit(*optimisation) != 0).collect();
        options.check_bounds = self.0 & Self::CHECK_BOUNDS != 0;
        options
    }
}

pub fn attach(object: &Path, unlowered: &Path, settings: Settings) -> Result<()> {
    let bitcode = fs::read(unlowered)?;
    let length = u32::try_from(bitcode.len())?;
    let body = [&bitcode, &length.to_le_bytes()[..], &settings.0.to_le_bytes(), MARK].concat();
    let words = body.len().div_ceil(4);
    let padding = vec![0; words * 4 - body.len()];
    let block =
        [&ENTER_BLOCK.to_le_bytes()[..], &u32::try_from(words)?.to_le_bytes(), &padding, &body].concat();
    Ok(File::options().append(true).open(object)?.write_all(&block)?)
}

pub fn detach(object: &[u8]) -> Option<(&[u8], Settings)> {
    let (rest, settings) = object.strip_suffix(MARK)?.split_last_chunk()?;
    let (rest, length) = rest.split_last_chunk()?;
    let start = rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?;
    Some((&rest[start..], Settings(u32::from_le_bytes(*settings))))
}

pub fn may_be_in(file: &[u8]) -> bool {
    memchr::memmem::find(file, MARK).is_some()
}
