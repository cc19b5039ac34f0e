//! Goal's values. `raw` holds the representation and all of its `unsafe`.

mod compare;
mod diff;
mod map;
mod patch;
mod raw;
mod show;
mod text;

pub use compare::Walk;
pub use diff::diff;
pub use map::Map;
pub use patch::patch;
pub use raw::{Items, Value};
pub(crate) use text::Text;

use crate::error::{Error, Result};
use crate::limits::{MAX_ITEMS, MAX_TEXT};

/// A frame of one [`Vm`](crate::Vm). It does not keep the frame from being collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub(crate) index: u32,
    pub(crate) generation: u16,
}

impl Frame {
    /// Small and dense, for a host's own table. A frame that is reclaimed leaves it to another.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class(pub(crate) u32);

/// The compiled body of a function, method, daemon or behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Code(pub(crate) u32);

/// A function written in Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Builtin(pub(crate) u32);

/// The name of a slot, method or event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub(crate) u32);

/// A value, opened for matching.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Nil,
    Bool(bool),
    Number(f64),
    Text(&'a str),
    List(&'a [Value]),
    Map(&'a Map),
    /// A function and the values that it captured.
    Function(Code, &'a [Value]),
    Builtin(Builtin),
    Class(Class),
    Frame(Frame),
}

impl Value {
    /// What `type-of` says.
    pub fn type_name(&self) -> &'static str {
        match self.view() {
            View::Nil => "nil",
            View::Bool(_) => "bool",
            View::Number(_) => "number",
            View::Text(_) => "string",
            View::List(_) => "list",
            View::Map(_) => "map",
            View::Function(..) | View::Builtin(_) => "function",
            View::Class(_) => "class",
            View::Frame(_) => "frame",
        }
    }

    /// The type as a message says it: "nil", "a number".
    pub fn a_type(&self) -> String {
        if self.is_nil() { "nil".into() } else { format!("a {}", self.type_name()) }
    }

    pub fn as_vector(&self) -> Option<[f64; 3]> {
        match self.as_list()? {
            [x, y, z] => Some([x.as_number()?, y.as_number()?, z.as_number()?]),
            _ => None,
        }
    }

    /// A whole number from 0 up, as a position.
    #[inline(always)]
    pub fn as_index(&self) -> Option<usize> {
        whole(self.float()).filter(|&index| index <= u32::MAX.into()).map(|index| index as usize)
    }
}

/// A whole number from 0 up to 2^52. Adding 2^52 leaves it in the low bits, sooner than a conversion does.
#[inline(always)]
pub(crate) fn whole(number: f64) -> Option<u64> {
    const SHIFT: f64 = (1u64 << 52) as f64;
    let shifted = number + SHIFT;
    let low = shifted.to_bits().wrapping_sub(SHIFT.to_bits());
    (shifted - SHIFT == number && low < 1 << 52).then_some(low)
}

/// Refuses a list or map of `count` items if that is past the limit.
pub(crate) fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        return Err(Error::new(format!("a list or map may hold at most {MAX_ITEMS} items")));
    }
    Ok(())
}

/// Refuses a string of `bytes` if that is past the limit.
pub(crate) fn check_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT {
        return Err(Error::new(format!("a string may hold at most {} MiB", MAX_TEXT >> 20)));
    }
    Ok(())
}

impl Default for Value {
    fn default() -> Self {
        Self::NIL
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::from(count as f64)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::text(text.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::text(text.into())
    }
}

impl From<[f64; 3]> for Value {
    fn from(parts: [f64; 3]) -> Self {
        Items::from_buf(parts.map(Self::from)).into()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NIL, Into::into)
    }
}

/// Collects into a list.
impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Items>().into()
    }
}
