//! What built-ins share: more kinds of argument, and paying for a result before it is made.

use smallvec::SmallVec;

use super::{Call, Flow};
use crate::error::{Error, Result};
use crate::limits::MAX_OVERRUN;
use crate::names::Space;
use crate::value::{Value, check_items, check_text};

/// Bytes that one unit of fuel copies or scans.
pub(super) const BYTES: usize = 8;

/// Fuel for one new string, list or map.
pub(super) const ALLOCATION: usize = 12;

/// Fuel for a function that `libm` works out.
pub(super) const SERIES: usize = 16;

pub(super) type Numbers = SmallVec<[f64; 4]>;

impl<'a> Call<'a> {
    /// Gives what the library's Goal function of this name, with `_` before it, gives. That gets `nil`
    /// for each argument left out. So a function in Goal can have optional parameters, and checked ones.
    pub fn hand_over(&self) -> Flow {
        let function = self.vm.lookup(Space::LIBRARY, &["_", self.name()].concat());
        let params = self.vm.natives[self.builtin.0 as usize].params().count();
        Flow::Call(
            function.cloned().unwrap_or_default(),
            (0..params).map(|at| self.arg(at).clone()).collect(),
        )
    }

    /// The argument as `get` reads it, unless it was left out.
    pub(super) fn optional<T>(&self, at: usize, get: fn(&Self, usize) -> Result<T>) -> Result<Option<T>> {
        self.has(at).then(|| get(self, at)).transpose()
    }

    pub(super) fn function(&self, at: usize) -> Result<&'a Value> {
        Some(self.arg(at))
            .filter(|it| it.type_name() == "function")
            .ok_or_else(|| self.refuse(at, "a function"))
    }

    /// A whole number of either sign. One too large for the type gives the type's bound.
    pub(super) fn whole(&self, at: usize) -> Result<i64> {
        let number = self.arg(at).as_number().filter(|number| number.fract() == 0.0);
        number.map(|number| number as i64).ok_or_else(|| self.refuse(at, "a whole number"))
    }

    /// How many of something. A huge count is let through, so that the error can name the limit.
    pub(super) fn amount(&self, at: usize) -> Result<usize> {
        let number = self.arg(at).as_number().filter(|number| number.fract() == 0.0 && *number >= 0.0);
        number.map(|number| number as usize).ok_or_else(|| self.refuse(at, "a whole number from 0 up"))
    }

    /// A string, paid for as if it were read once.
    pub(super) fn scanned(&mut self, at: usize) -> Result<&'a str> {
        let text = self.text(at)?;
        self.vm.charge(text.len() / BYTES);
        Ok(text)
    }

    /// A vector of any length, paid for.
    pub(super) fn numbers(&mut self, at: usize) -> Result<Numbers> {
        let items = self.arg(at).as_list();
        self.vm.charge(2 * items.map_or(0, <[Value]>::len));
        let numbers = items.and_then(|items| items.iter().map(Value::as_number).collect());
        numbers.ok_or_else(|| self.refuse(at, "a list of numbers"))
    }

    /// Pays for work that is about to be done, unless the call would then hold the machine too long.
    pub(super) fn spend(&mut self, fuel: usize) -> Result<()> {
        if self.vm.fuel().saturating_sub_unsigned(fuel as u64) < -(MAX_OVERRUN as i64) {
            let why = format!("the limit of one call is {MAX_OVERRUN} units of fuel");
            return Err(Error::new(format!("`{}` has too much to do: {why}", self.name()))
                .with_hint("give it a part at a time"));
        }
        self.vm.charge(fuel);
        Ok(())
    }

    /// Checks the size of a list that is about to be made, and pays `each` for each item.
    pub(super) fn afford_items(&mut self, count: usize, each: usize) -> Result<()> {
        check_items(count).map_err(|limit| self.too_large(&limit))?;
        self.spend(ALLOCATION + count * each)
    }

    /// Checks the size of a string that is about to be made, and pays for it.
    pub(super) fn afford_text(&mut self, bytes: usize) -> Result<()> {
        check_text(bytes).map_err(|limit| self.too_large(&limit))?;
        self.spend(ALLOCATION + bytes / BYTES)
    }

    /// Appends to a string whose final size is not known, and pays for that.
    pub(super) fn append(&mut self, out: &mut String, more: &str) -> Result<()> {
        check_text(out.len() + more.len()).map_err(|limit| self.too_large(&limit))?;
        self.spend(4 + more.len() / BYTES)?;
        out.push_str(more);
        Ok(())
    }

    /// Appends a value as `str` shows it, and pays for that.
    pub(super) fn append_shown(&mut self, out: &mut String, value: &Value) -> Result<()> {
        if let Some(text) = value.as_text() {
            return self.append(out, text);
        }
        let before = out.len();
        let shown = self.vm.show(value, out);
        self.vm.charge(ALLOCATION + out.len() - before);
        shown.map_err(|limit| self.too_large(&limit))?;
        self.spend(0)
    }

    /// A list of strings, counted before any is made.
    pub(super) fn pieces<'t>(&mut self, pieces: impl Iterator<Item = &'t str> + Clone) -> Result<Value> {
        let count = pieces.clone().take(MAX_OVERRUN / ALLOCATION).count();
        self.vm.charge(count);
        self.afford_items(count, ALLOCATION)?;
        Ok(pieces.collect())
    }

    #[cold]
    pub(super) fn too_large(&self, limit: &Error) -> Error {
        Error::new(format!("the result of `{}` is too large: {}", self.name(), limit.message()))
    }
}
