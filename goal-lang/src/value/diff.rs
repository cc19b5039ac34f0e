//! Finds a few small edits that turn one value into another, passing over the parts that they share.
//!
//! `room` is how much deeper values may nest, which bounds all recursion here. `None` means that it, or the
//! budget, has run out.

use goal_low::{Edit, MAX_DEPTH, Splice};

use super::{Map, Value, View};
use crate::limits::MAX_WALK;

/// Items or bytes that are moved or compared in bulk for the price of visiting one value.
pub(super) const MOVES_PER_STEP: usize = 16;

/// About the bytes of an edit without its values.
const EDIT_WEIGHT: usize = 5;

/// Two lists are in step again where this many items agree: fewer often do by chance.
const IN_STEP: usize = 4;

/// Every way to skip up to this many items of both lists is tried.
const NEAR: usize = 6;

/// Searches of one list's whole length that may fail, so that the time stays linear.
const FAR_MISSES: usize = 2;

/// The edits after which `old` is exactly `new`, the order of maps too: none if it is already. `None` if
/// they would take more than about half the bytes of `new`.
pub fn diff(old: &Value, new: &Value) -> Option<Vec<Edit<Value>>> {
    let mut differ = Differ { budget: Budget::new(), path: Vec::new(), edits: Vec::new(), weight: 0 };
    differ.part(old, new)?;
    let enough = 2 * differ.weight;
    (differ.budget.weigh(new, MAX_DEPTH, enough)? >= enough).then_some(differ.edits)
}

/// Values that may still be visited. `diff` pays for all that `patch` will, so that its edits always fit.
pub(super) struct Budget(usize);

impl Budget {
    pub(super) fn new() -> Self {
        Self(MAX_WALK)
    }

    pub(super) fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps)?;
        Some(())
    }

    /// About the bytes that `value` takes as a datum. Counting stops at `enough`.
    fn weigh(&mut self, value: &Value, room: usize, enough: usize) -> Option<usize> {
        self.spend(1)?;
        Some(match value.view() {
            View::Nil | View::Bool(_) => 1,
            View::Number(_) if value.as_index().is_some_and(|whole| whole < 200) => 1,
            View::Number(number) if f64::from(number as f32) == number => 5,
            View::Number(_) | View::Frame(_) | View::Class(_) | View::Builtin(_) => 9,
            View::Text(text) => 2 + text.len(),
            View::List(items) => 2 + self.weigh_within(items, room, enough)?,
            View::Function(_, captures) => 11 + self.weigh_within(captures, room, enough)?,
            View::Map(map) => 2 + self.weigh_within(map.iter().flat_map(<[_; 2]>::from), room, enough)?,
        })
    }

    /// The parts of a value that has `room`.
    fn weigh_within<'a>(
        &mut self,
        parts: impl IntoIterator<Item = &'a Value>,
        room: usize,
        enough: usize,
    ) -> Option<usize> {
        let mut weight = 0;
        for part in parts {
            if weight >= enough {
                break;
            }
            weight += self.weigh(part, room.checked_sub(1)?, enough - weight)?;
        }
        Some(weight)
    }

    pub(super) fn weigh_change(&mut self, change: &Splice<Value>, room: usize) -> Option<usize> {
        match change {
            Splice::Set(value) => self.weigh(value, room, usize::MAX),
            Splice::Items { added, .. } => self.weigh_within(added, room, usize::MAX),
            Splice::Entry(key, value) => self.weigh_within([key].into_iter().chain(value), room, usize::MAX),
            Splice::Text { added, .. } => Some(added.len()),
        }
    }

    /// Stricter than `==`: it tells 0 from -0, and minds the order of maps.
    fn identical(&mut self, a: &Value, b: &Value, room: usize) -> Option<bool> {
        if a.bits() == b.bits() {
            return Some(true);
        }
        self.spend(1)?;
        match (a.view(), b.view()) {
            (View::Text(a), View::Text(b)) if a.len() == b.len() => {
                self.spend(a.len() / MOVES_PER_STEP).map(|()| a == b)
            }
            (View::List(a), View::List(b)) if a.len() == b.len() => {
                Some(self.agreeing(a.iter().zip(b), room)? == a.len())
            }
            (View::Function(f, a), View::Function(g, b)) if f == g && a.len() == b.len() => {
                Some(self.agreeing(a.iter().zip(b), room)? == a.len())
            }
            (View::Map(a), View::Map(b)) if a.len() == b.len() => {
                let pairs = a.iter().zip(b.iter()).flat_map(|(a, b)| [(a.0, b.0), (a.1, b.1)]);
                Some(self.agreeing(pairs, room)? == 2 * a.len())
            }
            _ => Some(false),
        }
    }

    /// How many pairs of parts, of values that have `room`, are identical before the first that is not.
    fn agreeing<'a>(
        &mut self,
        pairs: impl Iterator<Item = (&'a Value, &'a Value)>,
        room: usize,
    ) -> Option<usize> {
        let mut count = 0;
        for (a, b) in pairs {
            if a.bits() != b.bits() && !self.identical(a, b, room.checked_sub(1)?)? {
                break;
            }
            count += 1;
        }
        self.spend(count / MOVES_PER_STEP).map(|()| count)
    }
}

struct Differ {
    budget: Budget,
    path: Vec<Value>,
    edits: Vec<Edit<Value>>,
    /// Of `edits`.
    weight: usize,
}

/// How many edits there were, and their weight.
type Mark = (usize, usize);

impl Differ {
    /// Of the value at the end of the path.
    fn room(&self) -> usize {
        MAX_DEPTH - self.path.len()
    }

    fn overhead(&mut self) -> Option<usize> {
        Some(EDIT_WEIGHT + self.budget.weigh_within(&self.path, MAX_DEPTH, usize::MAX)?)
    }

    fn add(&mut self, change: Splice<Value>) -> Option<()> {
        self.weight += self.overhead()? + self.budget.weigh_change(&change, self.room())?;
        self.edits.push(Edit { path: self.path.clone(), change });
        Some(())
    }

    fn mark(&self) -> Mark {
        (self.edits.len(), self.weight)
    }

    /// Takes back the edits since `mark` if one that holds all of `values` would be lighter.
    fn gives_way(&mut self, mark: Mark, values: &[Value]) -> Option<bool> {
        let weight = self.weight - mark.1;
        let is_lighter = weight > 0
            && self.overhead()? + self.budget.weigh_within(values, self.room() + 1, weight)? < weight;
        if is_lighter {
            self.edits.truncate(mark.0);
            self.weight = mark.1;
        }
        Some(is_lighter)
    }

    fn part(&mut self, old: &Value, new: &Value) -> Option<()> {
        let mark = self.mark();
        match (old.view(), new.view()) {
            _ if old.bits() == new.bits() => return Some(()),
            (View::List(old), View::List(new)) => self.list(old, new)?,
            (View::Map(old), View::Map(new)) => self.map(old, new)?,
            (View::Text(old), View::Text(new)) => self.text(old, new)?,
            _ if self.budget.identical(old, new, self.room())? => return Some(()),
            _ => return self.add(Splice::Set(new.clone())),
        }
        if self.gives_way(mark, std::slice::from_ref(new))? {
            self.add(Splice::Set(new.clone()))?;
        }
        Some(())
    }

    fn within(&mut self, step: &Value, old: &Value, new: &Value) -> Option<()> {
        if old.bits() != new.bits() {
            self.room().checked_sub(1)?;
            self.path.push(step.clone());
            self.part(old, new)?;
            self.path.pop();
        }
        Some(())
    }

    fn text(&mut self, old: &str, new: &str) -> Option<()> {
        self.budget.spend((old.len() + new.len()) / MOVES_PER_STEP)?;
        let at = old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count());
        let (old, new) = (&old[at..], &new[at..]);
        let tail = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
        let removed = old.ceil_char_boundary(old.len() - tail);
        let added = &new[..new.len() - (old.len() - removed)];
        if removed + added.len() > 0 {
            self.add(Splice::Text { at: at as u32, removed: removed as u32, added: added.into() })?;
        }
        Some(())
    }

    /// An entry can only be added last. So those of `old` that stay are the ones that `new` starts with.
    fn map(&mut self, old: &Map, new: &Map) -> Option<()> {
        self.budget.spend(old.len())?;
        let mut wanted = new.iter().peekable();
        for (key, value) in old.iter() {
            match wanted.peek() {
                Some(&(next, now)) if self.budget.identical(key, next, self.room())? => {
                    self.within(key, value, now)?;
                    wanted.next();
                }
                _ => self.add(Splice::Entry(key.clone(), None))?,
            }
        }
        wanted.try_for_each(|(key, value)| self.add(Splice::Entry(key.clone(), Some(value.clone()))))
    }

    fn list(&mut self, old: &[Value], new: &[Value]) -> Option<()> {
        self.budget.spend(old.len())?;
        let (room, moves) = (self.room(), (old.len() + new.len()) / MOVES_PER_STEP);
        let mut at = self.budget.agreeing(old.iter().zip(new), room)?;
        let tail = self.budget.agreeing(old[at..].iter().rev().zip(new[at..].iter().rev()), room)?;
        let (mut old, mut new) = (&old[at..old.len() - tail], &new[at..new.len() - tail]);
        let (mut misses, mut stride) = (0, NEAR);
        while !old.is_empty() || !new.is_empty() {
            let found = self.realign(old, new, misses < FAR_MISSES)?;
            let (gone, come) = found.unwrap_or((stride.min(old.len()), stride.min(new.len())));
            // Where all differs, ever fewer searches are made.
            (misses, stride) = if found.is_some() { (misses, NEAR) } else { (misses + 1, 2 * stride) };
            self.replace(at, &old[..gone], &new[..come], moves)?;
            let same = self.budget.agreeing(old[gone..].iter().zip(&new[come..]), room)?;
            (old, new, at) = (&old[gone + same..], &new[come + same..], at + come + same);
        }
        Some(())
    }

    /// How many items to skip of each, not both none, for the lists to be in step again.
    fn realign(&mut self, old: &[Value], new: &[Value], far: bool) -> Option<Option<(usize, usize)>> {
        if old.is_empty() || new.is_empty() {
            return Some(Some((old.len(), new.len())));
        }
        let near = (1..=NEAR).flat_map(|most| {
            [(most, most)].into_iter().chain((0..most).flat_map(move |less| [(most, less), (less, most)]))
        });
        let reach = if far { old.len().max(new.len()) } else { 0 };
        for (gone, come) in near.chain((NEAR + 1..reach).flat_map(|skip| [(skip, 0), (0, skip)])) {
            let (Some(old), Some(new)) = (old.get(gone..), new.get(come..)) else { continue };
            let run = IN_STEP.min(old.len()).min(new.len());
            let is_in_step = match run {
                0 => old.len() == new.len(),
                _ => self.budget.agreeing(old.iter().zip(new).take(run), self.room())? == run,
            };
            if is_in_step {
                return Some(Some((gone, come)));
            }
        }
        Some(None)
    }

    /// Turns the run `old`, at `at`, into `new`: item by item, or else in one splice. A splice costs `moves`.
    fn replace(&mut self, at: usize, old: &[Value], new: &[Value], moves: usize) -> Option<()> {
        let mark = self.mark();
        for (offset, (old, new)) in old.iter().zip(new).enumerate() {
            self.within(&(at + offset).into(), old, new)?;
        }
        let mut done = old.len().min(new.len());
        if self.gives_way(mark, &new[..done])? {
            done = 0;
        }
        let (removed, added) = (old.len() - done, &new[done..]);
        if removed + added.len() > 0 {
            self.budget.spend(moves)?;
            self.add(Splice::Items { at: (at + done) as u32, removed: removed as u32, added: added.into() })?;
        }
        Some(())
    }
}
