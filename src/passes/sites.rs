//! The constants that tell the runtime where in the source a call comes from, for errors and profiles.

use pgas_abi::Technique;
use rustc_hash::FxHashMap;

use super::Unit;
use super::origins::locate;
use crate::analysis::access::Access;
use crate::analysis::transfer::Transfer;
use crate::diagnostic::Location;
use crate::ir::{Module, Value};

/// The contents of one [`pgas_abi::Site`].
#[derive(PartialEq, Eq, Hash)]
struct Site {
    location: Option<Location>,
    /// A set of [`Technique`] bits.
    techniques: u32,
}

/// The constants that have been made, so that each is made once.
#[derive(Default)]
pub struct Sites<'c> {
    files: FxHashMap<Vec<u8>, Value<'c>>,
    arrays: FxHashMap<Vec<Site>, Value<'c>>,
}

impl<'c> Sites<'c> {
    /// A site with no location is named for the function of `within`.
    fn array(&mut self, module: &Module<'c>, within: Value<'c>, sites: Vec<Site>) -> Value<'c> {
        *self.arrays.entry(sites).or_insert_with_key(|sites| {
            let record = |(index, site): (usize, &Site)| {
                let (file, line, column) = match &site.location {
                    Some(at) => (at.file.as_os_str().as_encoded_bytes(), at.line, at.column),
                    None => (within.parent().function().name(), 0, 0),
                };
                let name = || module.add_constant("pgas.file", module.constant_string(file));
                let file = *self.files.entry(file.to_vec()).or_insert_with(name);
                let following = (sites.len() - index - 1) as u32;
                let int = |number: u32| module.int(32).constant(number.into());
                module.constant_struct(&[file, int(line), int(column), int(site.techniques), int(following)])
            };
            module.add_constant_array("pgas.site", &sites.iter().enumerate().map(record).collect::<Vec<_>>())
        })
    }
}

impl<'c> Unit<'_, 'c> {
    /// The site of an instruction. `techniques` is a set of [`Technique`] bits.
    pub fn site(&mut self, instruction: Value<'c>, techniques: u32) -> Value<'c> {
        self.sites.array(self.module, instruction, vec![Site { location: locate(instruction), techniques }])
    }

    /// The site of a transfer, with what earlier passes did to it and then `techniques`.
    pub fn site_of(&mut self, transfer: &Transfer<'c>, techniques: &[Technique]) -> Value<'c> {
        let own = [
            transfer.is_group().then_some(Technique::Aggregated),
            transfer.first().is_bulk().then_some(Technique::Bulk),
        ];
        let all = own.iter().flatten().chain(techniques);
        self.site_for(transfer.members.iter().copied(), all.fold(0, |set, &technique| set | technique as u32))
    }

    /// The site of accesses that are made together.
    pub fn site_for(&mut self, members: impl Iterator<Item = Access<'c>>, techniques: u32) -> Value<'c> {
        let members: Vec<_> = members.collect();
        let site = |&member: &Access<'c>| {
            let promoted =
                self.report.fate(member).promoted_from.as_ref().map_or(0, |_| Technique::Promoted as u32);
            Site { location: self.report.place(member), techniques: techniques | promoted }
        };
        let sites = members.iter().map(site).collect();
        self.sites.array(self.module, members[0].instruction, sites)
    }
}
