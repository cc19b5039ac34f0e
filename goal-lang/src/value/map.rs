//! A map that keeps insertion order, and removes in constant time.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use super::{Value, View, check_items, whole};
use crate::error::{Error, Result};
use crate::limits::MAX_KEY;

/// Up to this many entries are searched one by one, so that a record needs no index.
const SMALL: usize = 8;

const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Default)]
pub struct Map {
    /// In insertion order. A removed entry's key is unset, until there are enough of them to pack.
    entries: Vec<Entry>,
    /// Empty while there are no more than `SMALL` entries.
    index: HashTable<u32>,
    len: usize,
    /// Entries before this one are all removed, so that a map used as a queue finds its head at once.
    first: usize,
}

#[derive(Clone)]
struct Entry {
    hash: u64,
    key: Value,
    value: Value,
}

impl Map {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    fn position(&self, hash: u64, key: &Value) -> Option<usize> {
        if self.entries.len() <= SMALL {
            return self.entries.iter().position(|entry| entry.matches(hash, key));
        }
        self.index.find(hash, |&at| self.entries[at as usize].matches(hash, key)).map(|&at| at as usize)
    }

    /// What cannot be a key is in no map.
    #[inline]
    pub fn get(&self, key: &Value) -> Option<&Value> {
        self.position(hash_key(key)?, key).map(|at| &self.entries[at].value)
    }

    #[inline]
    pub fn get_mut(&mut self, key: &Value) -> Option<&mut Value> {
        self.position(hash_key(key)?, key).map(|at| &mut self.entries[at].value)
    }

    /// Returns the value that it replaces.
    pub fn insert(&mut self, key: &Value, value: Value) -> Result<Option<Value>> {
        let hash = hash_key(key).ok_or_else(|| {
            Error::new(format!("this {} cannot be a map's key", key.type_name())).with_hint(format!(
                "a key is a number, string, bool, frame or class, or a list of up to {MAX_KEY} of those"
            ))
        })?;
        if let Some(at) = self.position(hash, key) {
            return Ok(Some(std::mem::replace(&mut self.entries[at].value, value)));
        }
        check_items(self.len() + 1)?;
        let entries = &mut self.entries;
        entries.push(Entry { hash, key: key.clone(), value });
        self.len += 1;
        if entries.len() == SMALL + 1 {
            self.pack();
        } else if entries.len() > SMALL {
            self.index.insert_unique(hash, entries.len() as u32 - 1, |&at| entries[at as usize].hash);
        }
        Ok(None)
    }

    pub fn remove(&mut self, key: &Value) -> Option<Value> {
        let hash = hash_key(key)?;
        let at = self.position(hash, key)?;
        if let Ok(indexed) = self.index.find_entry(hash, |&it| it as usize == at) {
            indexed.remove();
        }
        self.len -= 1;
        let entries = &mut self.entries;
        let entry = &mut entries[at];
        entry.key = Value::UNSET;
        let value = std::mem::take(&mut entry.value);
        while entries.get(self.first).is_some_and(|entry| entry.key.is_unset()) {
            self.first += 1;
        }
        if entries.len() > 2 * self.len + SMALL {
            self.pack();
        }
        Some(value)
    }

    fn pack(&mut self) {
        let entries = &mut self.entries;
        entries.retain(|entry| !entry.key.is_unset());
        self.first = 0;
        let indexed = if entries.len() > SMALL { &entries[..] } else { &[] };
        self.index = HashTable::with_capacity(indexed.len());
        for (at, entry) in indexed.iter().enumerate() {
            self.index.insert_unique(entry.hash, at as u32, |&at| entries[at as usize].hash);
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Value, &Value)> {
        let present = self.entries[self.first..].iter().filter(|entry| !entry.key.is_unset());
        present.map(|entry| (&entry.key, &entry.value))
    }

    /// The first entry at or after `cursor`, and the cursor of the next.
    pub(crate) fn next(&self, cursor: usize) -> Option<(usize, &Value, &Value)> {
        let at = (cursor.max(self.first)..self.entries.len()).find(|&at| !self.entries[at].key.is_unset())?;
        Some((at + 1, &self.entries[at].key, &self.entries[at].value))
    }
}

/// A map with strings for keys.
impl<const N: usize> From<[(&str, Value); N]> for Map {
    fn from(fields: [(&str, Value); N]) -> Self {
        let mut map = Self::default();
        for (name, value) in fields {
            // A string is always a key, and `N` is small.
            let _ = map.insert(&name.into(), value);
        }
        map
    }
}

impl Entry {
    #[inline]
    fn matches(&self, hash: u64, key: &Value) -> bool {
        self.key.bits() == key.bits() || self.hash == hash && same_key(&self.key, key)
    }
}

/// Recurses no deeper than `MAX_KEY`, since both sides have been hashed.
fn same_key(a: &Value, b: &Value) -> bool {
    match (a.view(), b.view()) {
        (View::Text(a), View::Text(b)) => a == b,
        (View::List(a), View::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_key(a, b)),
        _ => a.bits() == b.bits() || a.float() == b.float(),
    }
}

#[inline]
fn hash_key(key: &Value) -> Option<u64> {
    if let Some(number) = key.as_number() {
        // Whole numbers that are close stay close in the index, since they are often used in order. Its
        // top bits, which tell neighbours apart, come from the whole key.
        let near = |key: u64| ((mix(0, key >> 4) >> 8) + (key & 15)) ^ (key.wrapping_mul(SPREAD) >> 57 << 57);
        return Some(whole(number).map_or_else(|| mix(0, number.to_bits()), near));
    }
    match key.text_hash() {
        Some(hash) => Some(u64::from(hash).wrapping_mul(SPREAD).rotate_left(26)),
        None => hash_within(key, &mut { MAX_KEY }),
    }
}

#[inline]
fn mix(a: u64, b: u64) -> u64 {
    foldhash::quality::FixedState::default().hash_one(u128::from(a) << 64 | u128::from(b))
}

fn hash_within(key: &Value, room: &mut usize) -> Option<u64> {
    match key.view() {
        View::Nil | View::Map(_) | View::Function(..) | View::Builtin(_) => None,
        View::Text(_) | View::Number(_) => hash_key(key),
        View::List(items) => {
            *room = room.checked_sub(items.len())?;
            items.iter().try_fold(1, |hash, item| Some(mix(hash, hash_within(item, room)?)))
        }
        View::Bool(_) | View::Class(_) | View::Frame(_) => Some(mix(0, key.bits())),
    }
}
