//! Reading a part of a value that is not a frame, and saying why there is none.

use super::Vm;
use crate::error::{Error, Result};
use crate::names::{Global, Kind, Space};
use crate::value::{Symbol, Text, Value, View};

/// A list's index, as a number or as `.x`, `.y` or `.z`.
#[inline]
pub(super) fn position(step: &Value) -> Option<usize> {
    step.as_index().or_else(|| step.as_symbol()?.axis())
}

impl Vm {
    /// `value[step]` or `value.step`, where that is there to borrow.
    #[inline]
    pub(super) fn part<'a>(&'a self, value: &'a Value, step: &Value) -> Result<&'a Value> {
        let part = match value.as_list() {
            Some(items) => position(step).and_then(|at| items.get(at)),
            None => value.as_map().and_then(|map| map.get(step)),
        };
        part.ok_or_else(|| self.no_part(value, step))
    }

    /// As `part`, and `nil` for a missing key, a string's characters, and the defaults of a class.
    pub(crate) fn item(&mut self, value: &Value, step: &Value) -> Result<Value> {
        match (value.view(), step.as_symbol()) {
            (View::Text(text), None) => {
                let start =
                    step.as_index().map(|at| self.measure(value, |text, read| text.byte_of(at, read)));
                let start = start.filter(|&start| start < text.len());
                let count = self.measure(value, Text::count);
                let start = start.ok_or_else(|| self.bad_index(step, count, "string"))?;
                Ok(text[start..text.ceil_char_boundary(start + 1)].into())
            }
            (View::Map(map), None) => Ok(map.get(step).cloned().unwrap_or_default()),
            (View::Class(class), Some(name)) => {
                let layout = self.layout(class);
                let slot = layout.slot(name).filter(|&slot| !layout.slots[slot].prefixes.private);
                let slot =
                    slot.ok_or_else(|| self.no_slot(self.class_name(class), layout, self.symbol_name(name)))?;
                Ok(layout.defaults[slot].clone())
            }
            _ => self.part(value, step).cloned(),
        }
    }

    #[cold]
    fn no_part(&self, value: &Value, step: &Value) -> Error {
        match (value.view(), step.as_symbol()) {
            (View::List(items), Some(name)) if name.axis().is_some() => {
                Error::new(format!("a list of {} items has no `.{}`", items.len(), self.symbol_name(name)))
            }
            (View::Class(class), Some(name)) => Error::new(format!(
                "cannot change `{}` through the class {}",
                self.symbol_name(name),
                self.class_name(class)
            ))
            .with_hint("a class only gives a default: change the slot of one of its frames"),
            (_, Some(name)) => self.not_a_frame(value, name),
            (View::List(items), None) => self.bad_index(step, items.len(), "list"),
            (View::Map(_), None) => Error::new(format!("the map has no key {}", self.brief(step))),
            (View::Text(_), None) => {
                Error::new("a string cannot be changed in part").with_hint("build a new one")
            }
            (View::Frame(_), None) => Error::new("cannot index a frame")
                .with_hint("write `frame.slot`, or `get-slot(frame, name)`")
                .blaming(0, value),
            _ => Error::new(format!("cannot index {}", value.a_type())).blaming(0, value),
        }
    }

    #[cold]
    fn not_a_frame(&self, value: &Value, slot: Symbol) -> Error {
        let name = self.symbol_name(slot);
        let is_function = |it: Global| {
            matches!(self.bindings[it.0 as usize].kind, Kind::Builtin(_) | Kind::Function { .. })
        };
        let error = Error::new(format!("{} has no slot `{name}`", value.a_type())).blaming(0, value);
        match value.view() {
            View::Map(_) => error.with_hint(format!("a map's entries are written `map[\"{name}\"]`")),
            View::List(_) | View::Text(_) if matches!(name, "len" | "length" | "size" | "count") => {
                error.with_hint("write `len(value)`")
            }
            View::List(_) if matches!(name, "push" | "append" | "pop" | "insert" | "remove") => {
                let name = if name == "append" { "push" } else { name };
                error.with_hint(format!("send it as a message: `list <- {name}(...)`"))
            }
            _ if self.global(Space::LIBRARY, name).is_some_and(is_function) => {
                error.with_hint(format!("`{name}` is a function: write `{name}(value)`"))
            }
            View::List(_) => error.suggesting(name, ["x", "y", "z"].into_iter()),
            _ => error,
        }
    }

    #[cold]
    pub(super) fn no_collection(&self, value: &Value, message: Symbol) -> Error {
        let hint = match value.view() {
            View::Text(_) => "a string cannot be changed in part: `++` joins two into a new one",
            _ => "it is a message for a list or a map: start with `[]` or `[:]`",
        };
        Error::new(format!("cannot send `{}` to {}", self.symbol_name(message), value.a_type()))
            .with_hint(hint)
            .blaming(1, value)
    }

    /// Asks a string for a count or a position, and pays for what that reads. Any other value gives 0.
    pub(crate) fn measure(&mut self, text: &Value, ask: impl FnOnce(&Text, &mut usize) -> usize) -> usize {
        let mut read = 0;
        let answer = text.as_counted().map_or(0, |text| ask(text, &mut read));
        self.charge(read / 16);
        answer
    }

    #[cold]
    pub(super) fn bad_index(&self, index: &Value, len: usize, of: &str) -> Error {
        let shown = self.brief(index);
        match index.as_number() {
            Some(number) if number.fract() == 0.0 => {
                let error = Error::new(format!("index {shown} is out of range for a {of} of length {len}"));
                error.with_hint("the first is at 0, and the last at `len(...) - 1`")
            }
            Some(_) => Error::new(format!("a {of}'s index must be a whole number, not {shown}"))
                .with_hint("`floor` makes one"),
            None => Error::new(format!("a {of}'s index must be a number, not {shown}")).blaming(1, index),
        }
    }
}
