//! A Goal value outside any virtual machine.

use crate::{FrameId, KingdomId, UnitId};

/// A function, by its place in the source that every peer compiles alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeRef {
    pub unit: UnitId,
    pub index: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Nil,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Datum>),
    Map(Vec<(Datum, Datum)>),
    Frame(FrameId),
    /// A class, by its kingdom and its name, so that it is the same one after it is redefined.
    Class(KingdomId, String),
    /// A function and the values that it captured.
    Function(CodeRef, Vec<Datum>),
    /// A function of the standard library, by name.
    Builtin(String),
}

impl Datum {
    pub fn vector(parts: [f64; 3]) -> Self {
        Self::List(parts.map(Self::Number).into())
    }

    pub fn as_vector(&self) -> Option<[f64; 3]> {
        match self {
            Self::List(items) => match items[..] {
                [Self::Number(x), Self::Number(y), Self::Number(z)] => Some([x, y, z]),
                _ => None,
            },
            _ => None,
        }
    }
}
