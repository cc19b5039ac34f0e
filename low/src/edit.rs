//! A change to one part of a large value. `V` is a [`Datum`](crate::Datum), or a machine's own value.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};

/// Edits apply in order, so each one's positions count in what those before it have left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit<V> {
    /// The indexes and keys that lead to the part.
    pub path: Vec<V>,
    pub change: Splice<V>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Splice<V> {
    Set(V),
    /// Replaces a run of a list's items.
    Items {
        at: u32,
        removed: u32,
        added: Vec<V>,
    },
    /// Sets a map's entry, which goes last if it is new, or removes one that is there.
    Entry(V, Option<V>),
    /// Replaces a run of a string, counted in bytes.
    Text {
        at: u32,
        removed: u32,
        added: String,
    },
}

impl<V> Edit<V> {
    pub fn map<W>(&self, mut convert: impl FnMut(&V) -> W) -> Edit<W> {
        let Ok(edit) = self.try_map(|value| Ok::<_, Infallible>(convert(value)));
        edit
    }

    pub fn try_map<W, E>(&self, mut convert: impl FnMut(&V) -> Result<W, E>) -> Result<Edit<W>, E> {
        let path = self.path.iter().map(&mut convert).collect::<Result<_, _>>()?;
        let change = match self.change {
            Splice::Set(ref value) => Splice::Set(convert(value)?),
            Splice::Items { at, removed, ref added } => {
                Splice::Items { at, removed, added: added.iter().map(convert).collect::<Result<_, _>>()? }
            }
            Splice::Entry(ref key, ref value) => {
                Splice::Entry(convert(key)?, value.as_ref().map(convert).transpose()?)
            }
            Splice::Text { at, removed, ref added } => Splice::Text { at, removed, added: added.clone() },
        };
        Ok(Edit { path, change })
    }
}
