//! A file and those that it names, as they were saved, in one run of bytes.
//!
//! After [`MAGIC`], the version and the format come runs of bytes, each after its length in four bytes,
//! the least first: the main file, then a name and a file for each that it names. Names are as the model
//! writes them, and in order, so the same files give the same bytes wherever they lie.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::format::Format;
use crate::limits::{MAX_BYTES, MAX_FILES, within};
use crate::reading::Files;

const MAGIC: &[u8] = b"orbi";
const VERSION: u8 = 1;

/// What a bundle adds to its main file, and to each other file and its name.
pub(crate) const OVERHEAD: usize = MAGIC.len() + 6;

pub(crate) struct Bundle<'a> {
    pub(crate) format: Format,
    pub(crate) main: &'a [u8],
    pub(crate) named: BTreeMap<&'a [u8], &'a [u8]>,
}

impl<'a> Bundle<'a> {
    pub(crate) fn pack(&self) -> Vec<u8> {
        let mut bytes = [MAGIC, &[VERSION, self.format as u8]].concat();
        for run in [self.main].into_iter().chain(self.named.iter().flat_map(|(&name, &file)| [name, file])) {
            bytes.extend((run.len() as u32).to_le_bytes());
            bytes.extend_from_slice(run);
        }
        bytes
    }

    pub(crate) fn unpack(bytes: &'a [u8]) -> Result<Self, String> {
        const DAMAGED: &str = "its bundle is damaged";
        within(bytes.len(), MAX_BYTES, "bytes")?;
        let (&[version, format], mut rest) =
            bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or(DAMAGED)?;
        if version != VERSION {
            return Err("it comes from another version of orbi".into());
        }
        let format = *Format::ALL.get(usize::from(format)).ok_or(DAMAGED)?;
        let mut bundle = Self { format, main: take(&mut rest).ok_or(DAMAGED)?, named: BTreeMap::new() };
        while !rest.is_empty() {
            bundle.named.insert(take(&mut rest).ok_or(DAMAGED)?, take(&mut rest).ok_or(DAMAGED)?);
            within(bundle.named.len(), MAX_FILES, "files")?;
        }
        Ok(bundle)
    }
}

fn take<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    bytes.split_off(..u32::from_le_bytes(*length) as usize)
}

impl<'a> Files<'a> for Bundle<'a> {
    fn read(&mut self, name: &str) -> Result<Cow<'a, [u8]>, String> {
        self.named.get(name.as_bytes()).map(|&bytes| bytes.into()).ok_or("it is not in the bundle".into())
    }

    fn forget(&mut self, _: &str) {}
}
