//! Frames that are made and destroyed as a trial goes: each is made once, survives, and stays destroyed.

use std::collections::BTreeMap;

use super::tills::Reading;
use super::{Count, Trial, Verdict, require};

#[derive(Default)]
pub(super) struct Ledger(BTreeMap<u32, Bead>);

/// It has the number of the send that makes it.
struct Bead {
    till: usize,
    ordered: f64,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// The send that makes it may be lost.
    Ordered,
    Alive,
    /// The send that destroys it may be lost.
    Doomed,
    Gone,
}

impl Trial {
    pub(super) fn grow(&mut self, peer: usize, till: usize) -> Verdict<u32> {
        let (ordered, id) = (self.now(), self.send(peer, till, "grow", "")?);
        self.beads.0.insert(id, Bead { till, ordered, fate: Fate::Ordered });
        Ok(id)
    }

    /// Asks some bead of the till's kingdom to destroy itself.
    pub(super) fn burst(&mut self, peer: usize, till: usize) -> Verdict<Option<u32>> {
        // The bead of a send that is still on its way is only a likeness.
        let made_by = self.now() - 1.0 - self.plan.slack();
        let is_ripe =
            |bead: &Bead| bead.fate == Fate::Alive || bead.fate == Fate::Ordered && bead.ordered < made_by;
        let beads =
            self.beads.0.iter().filter(|(_, it)| self.author(it.till) == self.author(till) && is_ripe(it));
        let beads: Vec<_> = beads.map(|(&id, _)| id).collect();
        let Some(id) = self.choose(&beads) else { return Ok(None) };
        let was_sent = self.ask(peer, &format!("alive(till{till}) and till{till} <- burst({id})"))? == "true";
        if was_sent {
            self.seal(id, Fate::Doomed);
        }
        Ok(was_sent.then_some(id))
    }

    pub(super) fn seal(&mut self, id: u32, fate: Fate) {
        self.beads.0.entry(id).and_modify(|bead| bead.fate = fate);
    }

    /// Seals the bead as alive, unless somebody has asked for its end.
    pub(super) fn cherish(&mut self, id: u32) {
        if self.beads.0[&id].fate == Fate::Ordered {
            self.seal(id, Fate::Alive);
        }
    }

    pub(super) fn judge_beads(&mut self, finals: &[Reading]) -> Verdict {
        let lists: Vec<_> = finals.iter().map(|till| (till.ids("beads"), till.ids("log"))).collect();
        for id in self.beads.0.keys().copied().collect::<Vec<_>>() {
            let Bead { till, ordered, fate } = self.beads.0[&id];
            let (beads, log) = &lists[till];
            let copies = beads.iter().filter(|&&it| it == id).count();
            let bead = format!("bead {id}, ordered from till{till} at {ordered:.4},");
            require!(self, Once, copies <= 1, "{bead} was made {copies} times");
            let is_owed = fate == Fate::Alive
                || fate == Fate::Ordered && log.contains(&id) && !self.has_any_ended(ordered);
            require!(self, Partitions, copies == 1 || !is_owed, "{bead} was made and is not among {beads:?}");
            require!(self, Partitions, copies == 0 || fate != Fate::Gone, "{bead} was destroyed and is back");
            let is_overdue = fate == Fate::Doomed && self.is_calm;
            require!(self, Once, copies == 0 || !is_overdue, "{bead} was told to burst and is still there");
            match (copies, fate) {
                (0, Fate::Ordered) => {}
                (0, _) => {
                    self.seal(id, Fate::Gone);
                    self.count(Count::Bursts);
                }
                _ => {
                    self.seal(id, Fate::Alive);
                    self.count(Count::Beads);
                }
            }
        }
        Ok(())
    }
}
