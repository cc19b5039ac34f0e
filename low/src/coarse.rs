//! Numbers rounded to a precision that both sides know, in few bytes.
//!
//! All is LEB128. A value starts with its shape: 0 for a number, `2n + 1` for a list of `n` numbers, and
//! `2n` for a list of `n` values. A number is a multiple of the precision, in zigzag form.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Datum, MAX_DEPTH, Malformed};

/// Up to here, a division's own rounding is a small part of one step.
const MAX_MULTIPLE: f64 = (1u64 << 48) as f64;

/// The largest power of ten that a number holds exactly.
const MAX_DECIMALS: usize = 22;

/// Invariant: the bytes are one whole value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coarse(Vec<u8>);

impl Coarse {
    /// `None` unless `datum` is a finite number or nested lists of them, none too large for `precision`.
    pub fn new(datum: &Datum, precision: f64) -> Option<Self> {
        let mut bytes = Vec::with_capacity(8);
        (precision > 0.0 && precision.is_finite())
            .then(|| write(datum, precision, MAX_DEPTH, &mut bytes))??;
        Some(Self(bytes))
    }

    /// Each number is the multiple of `precision` nearest to what it was.
    pub fn restore(&self, precision: f64) -> Datum {
        read(&mut &self.0[..], Step::new(precision), MAX_DEPTH).unwrap_or(Datum::Nil)
    }
}

/// A precision as a fraction, since `3 / 10` is 0.3 and `3 * 0.1` is not.
#[derive(Clone, Copy)]
struct Step {
    units: f64,
    scale: f64,
}

impl Step {
    fn new(precision: f64) -> Self {
        let scales = std::iter::successors(Some(1.0), |scale| Some(scale * 10.0)).take(MAX_DECIMALS + 1);
        scales
            .map(|scale: f64| Self { units: (precision * scale).round(), scale })
            .find(|step| step.units / step.scale == precision)
            .unwrap_or(Self { units: precision, scale: 1.0 })
    }

    fn read(self, bytes: &mut &[u8]) -> Option<Datum> {
        let zigzag = read_whole(bytes)?;
        let multiple = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
        Some(Datum::Number((multiple as f64 * self.units / self.scale).clamp(f64::MIN, f64::MAX)))
    }
}

fn write(datum: &Datum, precision: f64, depth: usize, out: &mut Vec<u8>) -> Option<()> {
    let Datum::List(items) = datum else {
        out.push(0);
        return write_number(datum, precision, out);
    };
    let is_flat = items.iter().all(|item| matches!(item, Datum::Number(_)));
    write_whole(2 * items.len() as u64 + u64::from(is_flat), out);
    items.iter().try_for_each(|item| {
        let depth = depth.checked_sub(1)?;
        if is_flat { write_number(item, precision, out) } else { write(item, precision, depth, out) }
    })
}

fn write_number(datum: &Datum, precision: f64, out: &mut Vec<u8>) -> Option<()> {
    let Datum::Number(number) = datum else { return None };
    let multiple = Some((number / precision).round()).filter(|it| it.abs() <= MAX_MULTIPLE)? as i64;
    write_whole((multiple << 1 ^ multiple >> 63) as u64, out);
    Some(())
}

fn write_whole(mut whole: u64, out: &mut Vec<u8>) {
    while whole >= 0x80 {
        out.push(whole as u8 | 0x80);
        whole >>= 7;
    }
    out.push(whole as u8);
}

fn read(bytes: &mut &[u8], step: Step, depth: usize) -> Option<Datum> {
    let shape = read_whole(bytes)?;
    if shape == 0 {
        return step.read(bytes);
    }
    // Memory is taken item by item, so a count that lies costs nothing.
    let items = (0..shape / 2).map(|_| {
        let depth = depth.checked_sub(1)?;
        if shape % 2 == 1 { step.read(bytes) } else { read(bytes, step, depth) }
    });
    items.collect::<Option<_>>().map(Datum::List)
}

/// Eight bytes hold any multiple.
fn read_whole(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(8).position(|&byte| byte < 0x80)? + 1;
    Some(bytes.split_off(..length)?.iter().rfold(0, |whole, byte| whole << 7 | u64::from(byte & 0x7F)))
}

impl Serialize for Coarse {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Coarse {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        let mut rest = bytes;
        let is_whole = read(&mut rest, Step::new(1.0), MAX_DEPTH).is_some() && rest.is_empty();
        if is_whole { Ok(Self(bytes.into())) } else { Err(de::Error::custom(Malformed)) }
    }
}
