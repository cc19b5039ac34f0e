//! Walks along a relation, breadth first and a little at a time. Cycles end a walk like any frame met twice.

use goal_lang::{Frame, OrderedSet, Value};

use super::pattern::Source;
use super::search::{Ask, Facts, LOOK, Way};

/// The frames that can be reached from one, or that can reach it.
pub(super) struct Reach {
    source: Source,
    way: Way,
    /// In the order met, which makes it the queue too.
    met: OrderedSet<Frame>,
    /// The frame whose neighbours are being read, and how far that has got.
    at: Option<(Frame, usize)>,
    /// How many of `met` have been `at`.
    visited: usize,
    steps: usize,
}

impl Reach {
    pub(super) fn new(source: Source, way: Way, origin: &Value, has_origin: bool) -> Self {
        let met: OrderedSet<_> = origin.as_frame().filter(|_| has_origin).into_iter().collect();
        Self { source, way, visited: met.len(), met, at: origin.as_frame().map(|frame| (frame, 0)), steps: 0 }
    }

    pub(super) fn get(&self, at: usize) -> Option<Frame> {
        self.met.get_index(at).copied()
    }

    fn ask<'a>(&self, frame: &'a Value) -> Ask<'a> {
        if self.way == Way::Forward { Ask::ObjectsOf(frame) } else { Ask::SubjectsOf(frame) }
    }

    /// False if it had ended.
    pub(super) fn grow(&mut self, facts: &mut impl Facts, fuel: &mut i64) -> bool {
        let Some((frame, from)) = self.at else { return false };
        let mut page = Vec::new();
        let next = facts.page(self.source, self.ask(&frame.into()), from, &mut page, fuel);
        self.met.extend(page.iter().filter_map(Value::as_frame));
        self.steps += page.len();
        *fuel -= LOOK * (1 + page.len() as i64);
        self.at = next.map(|next| (frame, next)).or_else(|| {
            self.visited += 1;
            Some((self.get(self.visited - 1)?, 0))
        });
        true
    }

    /// The steps that it will have taken once it has left the present frame.
    fn outlook(&self, facts: &mut impl Facts, fuel: &mut i64) -> usize {
        let ahead = |(frame, from): (Frame, usize)| {
            facts.count(self.source, self.ask(&frame.into()), fuel).saturating_sub(from)
        };
        self.steps + self.at.map_or(0, ahead)
    }

    /// How many frames it reaches, or at least `most` if that would take as many steps to learn.
    pub(super) fn scout(&mut self, most: usize, facts: &mut impl Facts, fuel: &mut i64) -> usize {
        loop {
            let outlook = self.outlook(facts, fuel);
            if outlook >= most {
                return outlook;
            } else if !self.grow(facts, fuel) {
                return self.met.len();
            }
        }
    }
}

/// Whether a path joins two frames. It walks from both ends, so it costs about as much as the cheaper.
pub(super) struct Meeting {
    /// Each walk, and the frame that it looks for.
    walks: [(Reach, Option<Frame>); 2],
}

impl Meeting {
    pub(super) fn new(source: Source, from: &Value, to: &Value, may_be_empty: bool) -> Self {
        let walk =
            |way, origin, goal: &Value| (Reach::new(source, way, origin, may_be_empty), goal.as_frame());
        Self { walks: [walk(Way::Forward, from, to), walk(Way::Backward, to, from)] }
    }

    /// The answer, once there is one.
    pub(super) fn step(&mut self, facts: &mut impl Facts, fuel: &mut i64) -> Option<bool> {
        if self.walks.iter().any(|(walk, goal)| goal.is_some_and(|goal| walk.met.contains(&goal))) {
            return Some(true);
        }
        let [forward, backward] = self.walks.each_ref().map(|(walk, _)| walk.outlook(facts, fuel));
        (!self.walks[usize::from(backward < forward)].0.grow(facts, fuel)).then_some(false)
    }
}
