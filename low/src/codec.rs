//! A datum as bytes: a tag, then its contents. Counts are LEB128, and all else is little-endian.
//!
//! Written by hand, because a derived decoder would follow a peer's nesting until the stack overflows.

use std::cell::Cell;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{CodeRef, Datum, FrameId, KingdomId, UnitId};

/// How deep lists, maps and captures may nest, so that whatever walks a datum may recurse.
pub const MAX_DEPTH: usize = 400;

const NIL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
/// A number that 32 bits hold exactly, and any other.
const SINGLE: u8 = 3;
const DOUBLE: u8 = 4;
const TEXT: u8 = 5;
const LIST: u8 = 6;
const MAP: u8 = 7;
const FRAME: u8 = 8;
const CLASS: u8 = 9;
const FUNCTION: u8 = 10;
const BUILTIN: u8 = 11;
/// The tags from here up are the whole numbers from 0.
const SMALL: u8 = 32;

/// The values within one that is read. Each takes 32 bytes here, and may take one on the wire.
const MAX_PARTS: usize = 9 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Malformed;

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not a value of low Goal")
    }
}

impl std::error::Error for Malformed {}

impl Datum {
    pub fn encode(&self, out: &mut Vec<u8>) {
        self.write(out, false);
    }

    /// As `encode`, with all NaNs one value, and 0 and -0 too: the bytes for a checksum.
    pub fn encode_canonical(&self, out: &mut Vec<u8>) {
        self.write(out, true);
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, Malformed> {
        read(&mut bytes, MAX_DEPTH, &Cell::new(MAX_PARTS)).filter(|_| bytes.is_empty()).ok_or(Malformed)
    }

    fn write(&self, out: &mut Vec<u8>, canonical: bool) {
        let write_all = |items: &[Self], out: &mut Vec<u8>| {
            write_count(items.len(), out);
            items.iter().for_each(|item| item.write(out, canonical));
        };
        match self {
            Self::Nil => out.push(NIL),
            Self::Bool(truth) => out.push(if *truth { TRUE } else { FALSE }),
            Self::Number(number) => write_number(if canonical { number + 0.0 } else { *number }, out),
            Self::Text(text) => {
                out.push(TEXT);
                write_text(text, out);
            }
            Self::List(items) => {
                out.push(LIST);
                write_all(items, out);
            }
            Self::Map(entries) => {
                out.push(MAP);
                write_count(entries.len(), out);
                entries
                    .iter()
                    .flat_map(|(key, value)| [key, value])
                    .for_each(|part| part.write(out, canonical));
            }
            Self::Frame(id) => write_id(FRAME, id.0, out),
            Self::Class(kingdom, name) => {
                write_id(CLASS, kingdom.0, out);
                write_text(name, out);
            }
            Self::Function(code, captures) => {
                write_id(FUNCTION, code.unit.0, out);
                write_count(code.index as usize, out);
                write_all(captures, out);
            }
            Self::Builtin(name) => {
                out.push(BUILTIN);
                write_text(name, out);
            }
        }
    }
}

fn write_number(number: f64, out: &mut Vec<u8>) {
    let (small, single) = (number as u8, if number.is_nan() { f32::NAN } else { number as f32 });
    if small <= u8::MAX - SMALL && f64::from(small).to_bits() == number.to_bits() {
        out.push(SMALL + small);
    } else if f64::from(single) == number || number.is_nan() {
        out.push(SINGLE);
        out.extend(single.to_le_bytes());
    } else {
        write_id(DOUBLE, number.to_bits(), out);
    }
}

fn write_id(tag: u8, id: u64, out: &mut Vec<u8>) {
    out.push(tag);
    out.extend(id.to_le_bytes());
}

fn write_count(mut count: usize, out: &mut Vec<u8>) {
    while count >= 0x80 {
        out.push(count as u8 | 0x80);
        count >>= 7;
    }
    out.push(count as u8);
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    write_count(text.len(), out);
    out.extend(text.as_bytes());
}

fn read(bytes: &mut &[u8], depth: usize, room: &Cell<usize>) -> Option<Datum> {
    room.set(room.get().checked_sub(1)?);
    let inner = |bytes: &mut &[u8]| read(bytes, depth.checked_sub(1)?, room);
    // Memory is taken item by item, so a count that lies costs nothing.
    let all = |bytes: &mut &[u8]| (0..read_count(bytes)?).map(|_| inner(bytes)).collect::<Option<Vec<_>>>();
    let id = |bytes: &mut &[u8]| take(bytes).map(u64::from_le_bytes);
    Some(match take::<1>(bytes)?[0] {
        NIL => Datum::Nil,
        FALSE => Datum::Bool(false),
        TRUE => Datum::Bool(true),
        SINGLE => Datum::Number(f32::from_le_bytes(take(bytes)?).into()),
        DOUBLE => Datum::Number(f64::from_bits(id(bytes)?)),
        TEXT => Datum::Text(read_text(bytes)?),
        LIST => Datum::List(all(bytes)?),
        MAP => Datum::Map(
            (0..read_count(bytes)?).map(|_| Some((inner(bytes)?, inner(bytes)?))).collect::<Option<_>>()?,
        ),
        FRAME => Datum::Frame(FrameId(id(bytes)?)),
        CLASS => Datum::Class(KingdomId(id(bytes)?), read_text(bytes)?),
        FUNCTION => {
            Datum::Function(CodeRef { unit: UnitId(id(bytes)?), index: read_count(bytes)? }, all(bytes)?)
        }
        BUILTIN => Datum::Builtin(read_text(bytes)?),
        tag => Datum::Number(tag.checked_sub(SMALL)?.into()),
    })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn read_count(bytes: &mut &[u8]) -> Option<u32> {
    let mut count = 0;
    for shift in [0, 7, 14, 21, 28] {
        let [byte] = take(bytes)?;
        count |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return count.try_into().ok();
        }
    }
    None
}

fn read_text(bytes: &mut &[u8]) -> Option<String> {
    let length = read_count(bytes)? as usize;
    Some(str::from_utf8(bytes.split_off(..length)?).ok()?.into())
}

impl Serialize for Datum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::with_capacity(32);
        self.encode(&mut bytes);
        serializer.serialize_bytes(&bytes)
    }
}

impl<'de> Deserialize<'de> for Datum {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::decode(<&[u8]>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(datum: &Datum) -> Vec<u8> {
        let mut out = Vec::new();
        datum.encode(&mut out);
        out
    }

    fn one_of_each() -> Datum {
        let code = CodeRef { unit: UnitId(7), index: u32::MAX };
        Datum::List(vec![
            Datum::Nil,
            Datum::Bool(false),
            Datum::vector([1.0, 0.5, 0.1]),
            Datum::Text("é".repeat(100)),
            Datum::Map(vec![(Datum::Frame(FrameId(u64::MAX)), Datum::Bool(true))]),
            Datum::Class(KingdomId(3), "Sheep".into()),
            Datum::Function(code, vec![Datum::Builtin("sin".into())]),
        ])
    }

    #[test]
    fn every_kind_reads_back() {
        assert_eq!(Datum::decode(&bytes(&one_of_each())), Ok(one_of_each()));
    }

    #[test]
    fn numbers_keep_their_bits_in_the_shortest_form() {
        let cases = [(0.0, 1), (223.0, 1), (224.0, 5), (-0.0, 5), (f64::INFINITY, 5), (0.1, 9), (1e300, 9)];
        for (number, size) in cases {
            let encoded = bytes(&Datum::Number(number));
            let Ok(Datum::Number(read)) = Datum::decode(&encoded) else { panic!("{number} is unreadable") };
            assert_eq!((read.to_bits(), encoded.len()), (number.to_bits(), size), "{number}");
        }
    }

    #[test]
    fn the_canonical_form_has_one_zero_and_one_nan() {
        let canonical = |parts| {
            let mut out = Vec::new();
            Datum::vector(parts).encode_canonical(&mut out);
            out
        };
        assert_eq!(
            canonical([-0.0, -f64::NAN, f64::from_bits(u64::MAX)]),
            canonical([0.0, f64::NAN, f64::NAN])
        );
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |depth| [[LIST, 1].repeat(depth), vec![NIL]].concat();
        assert!(Datum::decode(&nested(MAX_DEPTH)).is_ok());
        assert_eq!(Datum::decode(&nested(MAX_DEPTH + 1)), Err(Malformed));
        assert_eq!(Datum::decode(&nested(1_000_000)), Err(Malformed));
    }

    #[test]
    fn garbage_is_refused() {
        let whole = bytes(&one_of_each());
        let truncated = (0..whole.len()).map(|end| &whole[..end]);
        let invalid: [&[u8]; 5] = [
            &[NIL, NIL],
            &[SMALL - 1],
            &[TEXT, 1, 0xFF],
            &[LIST, 0xFF, 0xFF, 0xFF, 0xFF, 0x0F],
            &[LIST, 0x80, 0x80, 0x80, 0x80, 0x10],
        ];
        for garbage in truncated.chain(invalid) {
            assert_eq!(Datum::decode(garbage), Err(Malformed), "{garbage:?}");
        }
    }
}
