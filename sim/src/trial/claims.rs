//! `claim` and `release`: each claim is answered, and one peer at most holds a till.

use std::collections::BTreeMap;

use super::people::GLANCE;
use super::{Count, Trial, Verdict, require};

/// Seconds within which a claim must be answered once all links work. A send fails after 10.
const ANSWER: f64 = 12.0;

/// The claims since the last audit.
#[derive(Default)]
pub(super) struct Ledger(BTreeMap<u32, Claim>);

#[derive(Clone, Copy)]
struct Claim {
    peer: usize,
    till: usize,
    asked: f64,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Asked,
    Held,
    Over { since: f64 },
}

impl Ledger {
    pub(super) fn forget(&mut self, peer: usize) {
        let claims = self.0.values_mut().filter(|claim| claim.peer == peer);
        claims.for_each(|claim| claim.stage = Stage::Over { since: f64::INFINITY });
    }

    fn at(&self, stage: Stage) -> impl Iterator<Item = (u32, Claim)> {
        self.0.iter().filter(move |(_, claim)| claim.stage == stage).map(|(&id, &claim)| (id, claim))
    }
}

impl Trial {
    /// Claims the till, or releases it if the peer holds the claim.
    pub(super) fn claim_or_release(&mut self, peer: usize, till: usize) -> Verdict {
        let own = |stage| self.claims.at(stage).find(|(_, claim)| (claim.peer, claim.till) == (peer, till));
        if let Some((id, _)) = own(Stage::Held) {
            return self.release(id);
        }
        if own(Stage::Asked).is_none() && self.holds(peer, till)? {
            let id = self.new_id();
            self.claims.0.insert(id, Claim { peer, till, asked: self.now(), stage: Stage::Asked });
            self.ask(peer, &format!("task {{ print(\"till{till} claim {id}\", claim(till{till})) }}"))?;
        }
        Ok(())
    }

    /// Releases some claim that a peer who can type holds.
    pub(super) fn release_any(&mut self) -> Verdict {
        let active = self.active();
        let held = self.claims.at(Stage::Held).filter(|(_, claim)| active.contains(&claim.peer));
        let held: Vec<_> = held.filter(|(_, claim)| Some(claim.till) != self.spared).map(|it| it.0).collect();
        self.choose(&held).map_or(Ok(()), |id| self.release(id))
    }

    fn release(&mut self, id: u32) -> Verdict {
        let (Claim { peer, till, .. }, since) = (self.claims.0[&id], self.now());
        self.claims.0.entry(id).and_modify(|claim| claim.stage = Stage::Over { since });
        let line = format!("release(till{till})");
        // A cut may have ended the claim.
        let line = if self.is_calm { line } else { format!("try {{ {line} }} catch {{ }}") };
        self.ask(peer, &line).map(drop)
    }

    pub(super) fn hear_claim(&mut self, id: u32, is_granted: bool) -> Verdict {
        // A quitting process may still answer a claim that has been forgotten.
        let Some((_, claim)) = self.claims.at(Stage::Asked).find(|it| it.0 == id) else { return Ok(()) };
        let (Claim { peer, till, asked, .. }, now) = (claim, self.now());
        let mut rivals = self.claims.0.values().filter(|it| it.till == till && it.peer != peer);
        let (name, recently) = (self.name(peer), asked - 1.0 - self.plan.slack());
        if self.is_calm && is_granted {
            let holder = rivals.find(|rival| rival.stage == Stage::Held).map(|rival| self.name(rival.peer));
            require!(self, Claims, holder.is_none(), "{name} got till{till} while {holder:?} held a claim");
        } else if self.is_calm {
            let has_rival =
                rivals.any(|rival| !matches!(rival.stage, Stage::Over { since } if since < recently));
            require!(self, Claims, has_rival, "{name} was refused till{till}, which nobody else had claimed");
        }
        let stage = if is_granted { Stage::Held } else { Stage::Over { since: now } };
        self.claims.0.insert(id, Claim { stage, ..claim });
        self.count(if is_granted { Count::Granted } else { Count::Refused });
        Ok(())
    }

    pub(super) fn claimants(&self, till: usize) -> Vec<usize> {
        self.claims.at(Stage::Held).filter(|(_, claim)| claim.till == till).map(|it| it.1.peer).collect()
    }

    pub(super) fn await_claims(&mut self) -> Verdict {
        let deadline = self.now() + ANSWER;
        while let Some((id, Claim { peer, till, asked, .. })) = { self.claims.at(Stage::Asked).next() } {
            let claim = format!("{}'s claim {id} of till{till}, at {asked:.4},", self.name(peer));
            require!(self, Claims, self.now() < deadline, "{claim} has no answer");
            self.pass(GLANCE)?;
        }
        Ok(())
    }

    pub(super) fn end_claims(&mut self) -> Verdict {
        self.await_claims()?;
        for (id, _) in self.claims.at(Stage::Held).collect::<Vec<_>>() {
            self.release(id)?;
        }
        self.claims.0.clear();
        Ok(())
    }
}
