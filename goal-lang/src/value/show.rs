//! Values as text, at any depth, without recursion.

use std::fmt::Write;

use goal_low::Datum;

use super::{Map, Value, View, check_text};
use crate::error::{Error, Result};
use crate::limits::MAX_SHOWN;
use crate::vm::Vm;

/// Bytes of a value that a message quotes.
const BRIEF: usize = 60;

enum Rest<'a> {
    List(&'a [Value]),
    Map(&'a Map, usize),
    /// A map's value, after its key.
    Value(&'a Value),
}

impl Vm {
    /// Appends `value` as `print` and `str` show it.
    pub fn show(&self, value: &Value, out: &mut String) -> Result<()> {
        match value.as_text() {
            Some(text) => {
                check_text(out.len() + text.len())?;
                out.push_str(text);
            }
            None => {
                let limit = out.len() + MAX_SHOWN;
                self.quote(value, out, limit);
                if out.len() > limit {
                    return Err(Error::new(format!(
                        "the text of a list or map may be at most {} MiB",
                        MAX_SHOWN >> 20
                    )));
                }
            }
        }
        check_text(out.len())
    }

    /// `value` as it is written in Goal, cut short after about `limit` bytes.
    pub fn excerpt(&self, value: &Value, limit: usize) -> String {
        let mut out = String::new();
        self.quote(value, &mut out, limit);
        if out.len() > limit {
            out.truncate(out.floor_char_boundary(limit));
            out.push_str("...");
        }
        out
    }

    /// `value` for a message.
    pub fn brief(&self, value: &Value) -> String {
        self.excerpt(value, BRIEF)
    }

    /// Stops once `out` is longer than `limit`.
    fn quote(&self, value: &Value, out: &mut String, limit: usize) {
        let mut rest = Vec::new();
        let mut next = Some(value);
        while out.len() <= limit {
            if let Some(value) = next.take() {
                next = self.open(value, out, limit, &mut rest);
                continue;
            }
            match rest.pop() {
                None => return,
                Some(Rest::List([])) => out.push(']'),
                Some(Rest::List([item, others @ ..])) => {
                    out.push_str(", ");
                    rest.push(Rest::List(others));
                    next = Some(item);
                }
                Some(Rest::Map(map, cursor)) => {
                    next = next_key(map, cursor, &mut rest);
                    out.push_str(if next.is_some() { ", " } else { "]" });
                }
                Some(Rest::Value(value)) => {
                    out.push_str(": ");
                    next = Some(value);
                }
            }
        }
    }

    /// Writes a plain value, or the start of a container and gives its first part.
    fn open<'a>(
        &self,
        value: &'a Value,
        out: &mut String,
        limit: usize,
        rest: &mut Vec<Rest<'a>>,
    ) -> Option<&'a Value> {
        match value.view() {
            View::Nil => out.push_str("nil"),
            View::Bool(truth) => out.push_str(if truth { "true" } else { "false" }),
            View::Number(number) => show_number(number, out),
            View::Text(text) => {
                out.push_str(&Datum::Text(text[..text.ceil_char_boundary(limit)].into()).to_string())
            }
            View::List([]) => out.push_str("[]"),
            View::List([first, others @ ..]) => {
                out.push('[');
                rest.push(Rest::List(others));
                return Some(first);
            }
            View::Map(map) => {
                out.push_str(if map.is_empty() { "[:]" } else { "[" });
                return next_key(map, 0, rest);
            }
            View::Function(code, _) => out.extend(["<", &self.proto(code).name, ">"]),
            View::Builtin(builtin) => out.extend(["<fn ", self.builtin_name(builtin), ">"]),
            View::Class(class) => out.push_str(self.class_name(class)),
            View::Frame(frame) => out.push_str(&self.describe(frame)),
        }
        None
    }
}

fn next_key<'a>(map: &'a Map, cursor: usize, rest: &mut Vec<Rest<'a>>) -> Option<&'a Value> {
    let (cursor, key, value) = map.next(cursor)?;
    rest.extend([Rest::Map(map, cursor), Rest::Value(value)]);
    Some(key)
}

fn show_number(number: f64, out: &mut String) {
    let whole = number as i64;
    // Writing to a string cannot fail.
    let _ = match number.abs() {
        size if size < 1e15 && whole as f64 == number => write!(out, "{whole}"),
        size if size.is_nan() => write!(out, "nan"),
        size if (1e-6..1e21).contains(&size) => write!(out, "{number}"),
        _ => write!(out, "{number:e}"),
    };
}
