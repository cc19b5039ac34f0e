//! Comparing values of any depth without recursion.

use std::cmp::Ordering;
use std::slice;

use smallvec::SmallVec;

use super::{Value, View};
use crate::FastMap;
use crate::error::{Error, Result};
use crate::limits::MAX_WALK;

/// Counts the values that one operation has visited: its price in fuel, and its limit.
#[derive(Default)]
pub struct Walk {
    pub steps: usize,
}

type Pending<'a> = SmallVec<[(&'a [Value], &'a [Value]); 4]>;

/// Pairs of containers that one comparison has met. Any difference ends it, so a pair met again needs no
/// second look: a list that holds itself twice over, many times, is compared at once.
#[derive(Default)]
struct Met(FastMap<(u64, u64), ()>);

impl Met {
    /// Most comparisons end sooner, and allocate nothing.
    const AFTER_STEPS: usize = 1_024;
    const MOST: usize = 1 << 16;

    #[inline]
    fn before(&mut self, a: &Value, b: &Value, steps: usize) -> bool {
        if steps < Self::AFTER_STEPS || !a.is_held_elsewhere() && !b.is_held_elsewhere() {
            return false;
        }
        let pair = (a.bits(), b.bits());
        if self.0.len() < Self::MOST { self.0.insert(pair, ()).is_some() } else { self.0.contains_key(&pair) }
    }
}

impl Walk {
    #[inline]
    fn advance(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MAX_WALK {
            return Err(Error::new(format!("too large to compare: the limit is {MAX_WALK} values")));
        }
        Ok(())
    }

    /// Goal's `==`.
    #[inline]
    pub fn equal(&mut self, a: &Value, b: &Value) -> Result<bool> {
        if a.as_number().is_some() { Ok(a.float() == b.float()) } else { self.same(a, b) }
    }

    /// Equality as daemons see it, and as lists and maps compare their contents: all NaNs are one.
    #[inline]
    pub fn same(&mut self, a: &Value, b: &Value) -> Result<bool> {
        if a.is_heap() && b.is_heap() && a.bits() != b.bits() {
            return self.same_contents(a, b);
        }
        Ok(a.bits() == b.bits() || a.float() == b.float())
    }

    fn same_contents(&mut self, a: &Value, b: &Value) -> Result<bool> {
        let (mut pending, mut met) = (Pending::new(), Met::default());
        let mut pairs = (slice::from_ref(a), slice::from_ref(b));
        loop {
            self.advance(pairs.0.len())?;
            for (a, b) in pairs.0.iter().zip(pairs.1) {
                let is_settled =
                    a.bits() == b.bits() || a.float() == b.float() || met.before(a, b, self.steps);
                if !is_settled && !self.open(a, b, &mut pending)? {
                    return Ok(false);
                }
            }
            match pending.pop() {
                Some(next) => pairs = next,
                None => return Ok(true),
            }
        }
    }

    /// Compares the outsides, and queues the insides.
    fn open<'a>(&mut self, a: &'a Value, b: &'a Value, pending: &mut Pending<'a>) -> Result<bool> {
        match (a.view(), b.view()) {
            (View::Text(a), View::Text(b)) => {
                self.advance(a.len().min(b.len()) / 32)?;
                return Ok(a == b);
            }
            (View::List(a), View::List(b)) if a.len() == b.len() => pending.push((a, b)),
            (View::Function(f, a), View::Function(g, b)) if f == g && a.len() == b.len() => {
                pending.push((a, b))
            }
            (View::Map(a), View::Map(b)) if a.len() == b.len() => {
                self.advance(a.len())?;
                for (key, a) in a.iter() {
                    let Some(b) = b.get(key) else { return Ok(false) };
                    pending.push((slice::from_ref(a), slice::from_ref(b)));
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The order of `<` and `sort`: numbers, strings by code point, and lists item by item.
    /// `None` where a NaN decides.
    pub fn order(&mut self, a: &Value, b: &Value) -> Result<Option<Ordering>> {
        let (mut pending, mut met) = (Pending::new(), Met::default());
        pending.push((slice::from_ref(a), slice::from_ref(b)));
        while let Some((a, b)) = pending.pop() {
            self.advance(1)?;
            let order = match (a, b) {
                ([a, a_rest @ ..], [b, b_rest @ ..]) => {
                    pending.push((a_rest, b_rest));
                    match (a.view(), b.view()) {
                        (View::Number(a), View::Number(b)) => a.partial_cmp(&b),
                        (View::Text(a), View::Text(b)) => {
                            self.advance(a.len().min(b.len()) / 32)?;
                            Some(a.cmp(b))
                        }
                        (View::List(_), View::List(_)) if met.before(a, b, self.steps) => continue,
                        (View::List(a), View::List(b)) => {
                            pending.push((a, b));
                            continue;
                        }
                        _ => {
                            let error = Error::new(format!("cannot order {} and {}", a.a_type(), b.a_type()));
                            return Err(error.with_hint("numbers, strings and lists each have an order"));
                        }
                    }
                }
                _ => Some(a.len().cmp(&b.len())),
            };
            if order != Some(Ordering::Equal) {
                return Ok(order);
            }
        }
        Ok(Some(Ordering::Equal))
    }
}
