//! Reading the tills: the frames that a trial's sends go to.

use super::{Trial, Verdict};

/// A peer's copy of a till, as its `state` method words it: fields such as `log [1, 2]`.
#[derive(Clone, Debug)]
pub(super) struct Reading(String);

impl Reading {
    pub(super) fn field(&self, name: &str) -> &str {
        let mut fields = self.0.split("; ").filter_map(|field| field.split_once(' '));
        fields.find(|field| field.0 == name).map_or("", |field| field.1)
    }

    pub(super) fn ids(&self, name: &str) -> Vec<u32> {
        numbers(self.field(name)).map(|id| id as u32).collect()
    }

    /// The fields in which the two differ, as each has them. Posts need not be in view where a till is.
    pub(super) fn differences(&self, other: &Self) -> Option<[String; 2]> {
        let pairs = self.0.split("; ").zip(other.0.split("; "));
        let (own, others): (Vec<_>, Vec<_>) =
            pairs.filter(|(a, b)| a != b && !a.starts_with("posts")).unzip();
        (!own.is_empty()).then(|| [own.join("; "), others.join("; ")])
    }
}

/// Those in a list as it is printed.
pub(super) fn numbers(list: &str) -> impl Iterator<Item = f64> {
    list.split(['[', ']', ',', ' ']).filter_map(|word| word.parse().ok())
}

pub(super) fn vector(list: &str) -> [f64; 3] {
    let mut parts = numbers(list);
    [(); 3].map(|()| parts.next().unwrap_or(f64::NAN))
}

impl Trial {
    pub(super) fn author(&self, till: usize) -> usize {
        self.plan.tills[till].0
    }

    pub(super) fn all_tills(&self) -> std::ops::Range<usize> {
        0..self.plan.tills.len()
    }

    /// `None` if the peer does not hold it.
    pub(super) fn reading(&mut self, peer: usize, till: usize) -> Verdict<Option<Reading>> {
        let found = format!("find(\"till{till}\")");
        let text = self.read(peer, &format!("{found} and {found} <- state()"))?;
        Ok(self.note_holding(peer, till, text != "nil").then_some(Reading(text)))
    }

    pub(super) fn holds(&mut self, peer: usize, till: usize) -> Verdict<bool> {
        let is_held = self.ask(peer, &format!("find(\"till{till}\") != nil"))? == "true";
        Ok(self.note_holding(peer, till, is_held))
    }

    /// Whether the peer can name the till, and so has its kingdom's code.
    pub(super) fn knows(&mut self, peer: usize, till: usize) -> Verdict<bool> {
        Ok(self.people[peer].process.known.contains_key(&till) || self.holds(peer, till)?)
    }

    /// Runs the statement if the peer holds that frame of the kingdom, and says whether it did.
    pub(super) fn if_held(
        &mut self,
        peer: usize,
        kingdom: usize,
        frame: &str,
        statement: &str,
    ) -> Verdict<bool> {
        let till = self.all_tills().find(|&till| self.author(till) == kingdom).unwrap_or_default();
        let line = format!("if alive({frame}) {{ {statement} }}; alive({frame})");
        Ok(self.knows(peer, till)? && self.ask(peer, &line)? == "true")
    }

    fn note_holding(&mut self, peer: usize, till: usize, is_held: bool) -> bool {
        if is_held {
            self.people[peer].process.known.entry(till).or_insert(self.sim.now());
        }
        is_held
    }
}
