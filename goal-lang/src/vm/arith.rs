//! Operators on values of any type.

use super::Vm;
use crate::error::{Error, Result};
use crate::value::{Items, Value, View, check_items, check_text, whole};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arith {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// `%`, which takes the divisor's sign.
#[inline]
pub(crate) fn remainder(a: f64, b: f64) -> f64 {
    if let (Some(x), Some(y @ 1..)) = (whole(a), whole(b)) {
        return (x % y) as i64 as f64;
    }
    any_remainder(a, b)
}

#[inline(never)]
fn any_remainder(a: f64, b: f64) -> f64 {
    let (x, y) = (a as i64, b as i64);
    if y > 0 && x < i64::MAX && y < i64::MAX && x as f64 == a && y as f64 == b {
        return x.rem_euclid(y) as f64;
    }
    let rest = libm::fmod(a, b);
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

impl Arith {
    #[inline(always)]
    pub(crate) fn on(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => remainder(a, b),
        }
    }

    /// On numbers and vectors.
    #[inline(always)]
    pub(crate) fn apply(self, a: &Value, b: &Value) -> Result<Value> {
        let each = |a: &Value, b: &Value| Some(Value::from(self.on(a.as_number()?, b.as_number()?)));
        let result = match (a.as_list(), b.as_list(), self) {
            (None, None, _) => each(a, b),
            (Some(a), Some(b), Self::Add | Self::Subtract) if a.len() == b.len() => {
                vector(a.len(), |at| each(&a[at], &b[at]))
            }
            (Some(a), None, Self::Multiply | Self::Divide) if b.as_number().is_some() => {
                vector(a.len(), |at| each(&a[at], b))
            }
            (None, Some(b), Self::Multiply) if a.as_number().is_some() => {
                vector(b.len(), |at| each(a, &b[at]))
            }
            _ => None,
        };
        result.ok_or_else(|| self.refusal(a, b))
    }

    #[cold]
    fn refusal(self, a: &Value, b: &Value) -> Error {
        let sign = ["+", "-", "*", "/", "%"][self as usize];
        let error = Error::new(format!("cannot work out {} {sign} {}", a.a_type(), b.a_type()));
        let stray =
            |value: &Value| Some(value.as_list()?.iter().find(|it| it.as_number().is_none())?.a_type());
        match (a.view(), b.view()) {
            (View::Text(_), _) | (_, View::Text(_)) if self == Self::Add => {
                error.with_hint("`++` joins strings, and \"a {x} b\" puts any value in one")
            }
            (View::List(a), View::List(b)) if a.len() != b.len() && matches!(sign, "+" | "-") => error
                .with_hint(format!("the vectors have {} and {} items; `++` joins lists", a.len(), b.len())),
            (View::List(_) | View::Number(_), View::List(_) | View::Number(_)) => {
                error.with_hint(match stray(a).or(stray(b)) {
                    Some(stray) => format!("a vector holds only numbers, but here is {stray}"),
                    None => {
                        "vectors add to and subtract from vectors, and multiply and divide by a number".into()
                    }
                })
            }
            (View::List(_) | View::Number(_), _) => error.blaming(1, b),
            _ => error.blaming(0, a),
        }
    }
}

#[inline(always)]
fn vector(len: usize, part: impl Fn(usize) -> Option<Value>) -> Option<Value> {
    let items = match len {
        3 => Items::from_buf([part(0)?, part(1)?, part(2)?]),
        _ => (0..len).map(part).collect::<Option<_>>()?,
    };
    Some(items.into())
}

pub(super) fn negate(a: &Value) -> Result<Value> {
    Arith::Multiply
        .apply(a, &Value::from(-1.0))
        .map_err(|_| Error::new(format!("cannot negate {}", a.a_type())).blaming(0, a))
}

impl Vm {
    /// `a ++ b`, into `a`, which an error leaves as it was.
    pub(super) fn join(&mut self, a: &mut Value, b: &Value) -> Result<()> {
        match (a.view(), b.view()) {
            (View::Text(start), View::Text(end)) => {
                check_text(start.len() + end.len())?;
                if a.is_held_elsewhere() {
                    self.charge(8 + start.len() / 16);
                    *a = [start, end].concat().into();
                } else if let Some(text) = a.own_text() {
                    text.push(end);
                }
                self.charge(end.len() / 16);
            }
            (View::List(start), View::List(end)) => {
                check_items(start.len() + end.len())?;
                self.charge(end.len());
                if let Some(items) = self.list_mut(a) {
                    items.extend(end.iter().cloned());
                }
            }
            _ => {
                let error = Error::new(format!("cannot join {} and {}", a.a_type(), b.a_type()));
                return Err(match (a.view(), b.view()) {
                    (View::List(_), _) => {
                        error.with_hint("to add one item, write `list ++ [item]`").blaming(1, b)
                    }
                    (View::Text(_), _) => {
                        error.with_hint("\"a {x} b\" puts any value in a string").blaming(1, b)
                    }
                    _ => error.with_hint("`++` joins two strings, or two lists").blaming(0, a),
                });
            }
        }
        Ok(())
    }

    /// The list in `value`, copied first if something else holds it.
    #[inline]
    pub(crate) fn list_mut<'a>(&mut self, value: &'a mut Value) -> Option<&'a mut Items> {
        if value.is_held_elsewhere() {
            let items = value.as_list()?;
            self.charge(8 + items.len());
            *value = items.iter().cloned().collect();
        }
        value.own_list()
    }

    pub(super) fn range(&mut self, from: &Value, to: &Value) -> Result<Value> {
        let (from, to) = range_ends(from, to)?;
        let count = (to - from).ceil() as usize;
        check_items(count)?;
        self.charge(count);
        Ok((0..count).map(|at| from + at as f64).collect())
    }
}

pub(super) fn range_ends(from: &Value, to: &Value) -> Result<(f64, f64)> {
    let end = |operand, value: &Value| {
        value.as_number().ok_or_else(|| {
            let error = Error::new("the ends of a range must be numbers").blaming(operand, value);
            if value.as_text().is_some() {
                error.with_hint("`..` makes a range; `++` joins strings")
            } else {
                error
            }
        })
    };
    Ok((end(0, from)?, end(1, to)?))
}
