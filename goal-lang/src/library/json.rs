//! JSON, straight from and into values. Both ways recurse, to `MAX_JSON_DEPTH` at most.

use std::cell::Cell;
use std::{fmt, io};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, Serialize, Serializer};
use serde_json::ser::PrettyFormatter;

use super::Call;
use super::limits::MAX_JSON_DEPTH;
use super::numbers::EXACT;
use super::support::ALLOCATION;
use crate::error::{Error, Result};
use crate::limits::MAX_SHOWN;
use crate::value::{Items, Map, Value, View, check_items};
use crate::vm::Vm;

const WIDEST_INDENT: usize = 16;

pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "JSON";
    vm.define(
        TOPIC,
        "to-json(value, indent?)",
        "The value as JSON: on one line, or on many, indented by that many spaces. Maps keep their order, and \
         keys that are numbers or bools become strings. Frames, classes, functions, `inf` and `nan` are errors.",
        to_json,
    );
    vm.define(
        TOPIC,
        "from-json(text)",
        "The value that the JSON spells, with `nil` for null. An error gives the line and the column.",
        from_json,
    );
}

fn too_deep() -> String {
    format!("it is nested more than {MAX_JSON_DEPTH} deep")
}

fn to_json(call: &mut Call<'_>) -> Result<Value> {
    let indent = call.optional(1, Call::amount)?;
    if indent.is_some_and(|indent| indent > WIDEST_INDENT) {
        return Err(call.refuse(1, &format!("a whole number from 0 to {WIDEST_INDENT}")));
    }
    let (mut out, visited) = (Bounded(Vec::new()), Cell::new(0));
    let value = Writing { value: call.arg(0), depth: 0, visited: &visited };
    let written = match indent {
        None => serde_json::to_writer(&mut out, &value),
        Some(indent) => {
            let formatter = PrettyFormatter::with_indent(&[b' '; WIDEST_INDENT][..indent]);
            value.serialize(&mut serde_json::Serializer::with_formatter(&mut out, formatter))
        }
    };
    call.vm.charge(out.0.len() / 2 + 8 * visited.get());
    written.map_err(|cause| Error::new(format!("`to-json` cannot write `value`: {cause}")))?;
    Ok(String::from_utf8(out.0).unwrap_or_default().into())
}

/// Every value writes a byte at least, so this also ends the walk of a list that shares its parts.
struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_SHOWN {
            return Err(io::Error::other(format!(
                "the text of a value may be at most {} MiB",
                MAX_SHOWN >> 20
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Writing<'a> {
    value: &'a Value,
    depth: usize,
    visited: &'a Cell<usize>,
}

impl Serialize for Writing<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        self.visited.set(self.visited.get() + 1);
        let within = |value| Writing { value, depth: self.depth + 1, visited: self.visited };
        match self.value.view() {
            View::Nil => out.serialize_unit(),
            View::Bool(truth) => out.serialize_bool(truth),
            View::Number(x) if x.fract() == 0.0 && x.abs() <= EXACT => out.serialize_i64(x as i64),
            View::Number(x) if x.is_finite() => out.serialize_f64(x),
            View::Number(_) => Err(ser::Error::custom("JSON has no form for `inf` or `nan`")),
            View::Text(text) => out.serialize_str(text),
            View::List(_) | View::Map(_) if self.depth == MAX_JSON_DEPTH => {
                Err(ser::Error::custom(too_deep()))
            }
            View::List(items) => out.collect_seq(items.iter().map(within)),
            View::Map(map) => out.collect_map(map.iter().map(|(key, value)| (within(key), within(value)))),
            _ => Err(ser::Error::custom(format!("JSON has no form for {}", self.value.a_type()))),
        }
    }
}

fn from_json(call: &mut Call<'_>) -> Result<Value> {
    let (text, made) = (call.text(0)?, Cell::new(0));
    call.spend(4 * text.len())?;
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = Reading { depth: 0, made: &made }.deserialize(&mut reader);
    call.vm.charge(ALLOCATION * made.get());
    let value = value.and_then(|value| reader.end().map(|()| value));
    value.map_err(|cause| Error::new(format!("`from-json` cannot read `text`: {cause}")))
}

#[derive(Clone, Copy)]
struct Reading<'a> {
    depth: usize,
    made: &'a Cell<usize>,
}

impl Reading<'_> {
    fn within<E: de::Error>(self) -> std::result::Result<Self, E> {
        if self.depth == MAX_JSON_DEPTH {
            return Err(E::custom(too_deep()));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

fn past_limit<E: de::Error>(limit: Error) -> E {
    E::custom(limit.message())
}

impl<'de> DeserializeSeed<'de> for Reading<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> std::result::Result<Value, D::Error> {
        self.made.set(self.made.get() + 1);
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reading<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> std::result::Result<Value, E> {
        Ok(Value::NIL)
    }

    fn visit_bool<E>(self, truth: bool) -> std::result::Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, number: i64) -> std::result::Result<Value, E> {
        Ok((number as f64).into())
    }

    fn visit_u64<E>(self, number: u64) -> std::result::Result<Value, E> {
        Ok((number as f64).into())
    }

    fn visit_f64<E>(self, number: f64) -> std::result::Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> std::result::Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> std::result::Result<Value, A::Error> {
        let (within, mut items) = (self.within()?, Items::new());
        while let Some(item) = source.next_element_seed(within)? {
            check_items(items.len() + 1).map_err(past_limit)?;
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> std::result::Result<Value, A::Error> {
        let (within, mut map) = (self.within()?, Map::default());
        while let Some((key, value)) = source.next_entry_seed(within, within)? {
            map.insert(&key, value).map_err(past_limit)?;
        }
        Ok(map.into())
    }
}
