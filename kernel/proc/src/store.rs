//! What the store keeps for the kernel: records whose bytes only the kernel understands.

use std::collections::BTreeMap;

/// The kind of a record. Each shelf numbers its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shelf {
    World,
    Kingdom,
    Code,
    Value,
    Frame,
    Grave,
}

pub type Key = (Shelf, u64);

pub type Records = BTreeMap<Key, Vec<u8>>;

/// Covers the tables and the records' bytes.
pub const SAVE_FORMAT: u32 = 1;

pub trait Store {
    /// All or nothing. `None` deletes.
    fn write(&mut self, changes: Vec<(Key, Option<Vec<u8>>)>);
}
