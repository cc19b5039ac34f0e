//! Groups: a message reaches the members and nobody else, with the group's quality.

use std::collections::{BTreeMap, BTreeSet};

use super::{Count, Feature, Trial, Verdict, require};

/// Kingdom `n` has radio `n`.
#[derive(Default)]
pub(super) struct Ledger {
    /// By peer and radio: whether it is a member, and since when.
    tuned: BTreeMap<(usize, usize), (bool, f64)>,
    beeps: BTreeMap<u32, Beep>,
}

struct Beep {
    radio: usize,
    /// The peer, and which of its processes.
    sender: (usize, usize),
    time: f64,
    /// Those who joined well before it, and have not left.
    owed: BTreeSet<usize>,
    heard: BTreeSet<usize>,
}

impl Ledger {
    pub(super) fn forget(&mut self, peer: usize) {
        self.tuned.retain(|key, _| key.0 != peer);
        self.beeps.values_mut().for_each(|beep| _ = beep.heard.remove(&peer));
    }

    fn members(&self, radio: usize) -> impl Iterator<Item = (usize, f64)> {
        let members = self.tuned.iter().filter(move |(key, state)| key.1 == radio && state.0);
        members.map(|(key, state)| (key.0, state.1))
    }
}

impl Trial {
    /// Joins the radio, or leaves it if the peer is a member.
    pub(super) fn tune(&mut self, peer: usize, radio: usize) -> Verdict {
        let joins = !self.radios.tuned.get(&(peer, radio)).is_some_and(|state| state.0);
        let statement = format!("radio{radio} <- {}()", if joins { "join" } else { "leave" });
        if self.if_held(peer, radio, &format!("radio{radio}"), &statement)? {
            self.radios.tuned.insert((peer, radio), (joins, self.now()));
            let beeps = self.radios.beeps.values_mut().filter(|beep| beep.radio == radio);
            beeps.for_each(|beep| _ = beep.owed.remove(&peer));
        }
        Ok(())
    }

    pub(super) fn beep(&mut self, peer: usize, radio: usize) -> Verdict {
        let (id, time) = (self.new_id(), self.now());
        let settled = time - 0.5 - self.plan.slack();
        let is_owed = |&(member, since): &(usize, f64)| {
            let met = self.people[member].process.met.max(self.people[peer].process.met);
            member == peer || since.max(met) < settled
        };
        let owed = self.radios.members(radio).filter(is_owed).map(|member| member.0).collect();
        let sender = (peer, self.people[peer].ends.len());
        self.radios.beeps.insert(id, Beep { radio, sender, time, owed, heard: BTreeSet::new() });
        if !self.if_held(peer, radio, &format!("radio{radio}"), &format!(". radio{radio} <- beep({id})"))? {
            self.radios.beeps.remove(&id);
        }
        Ok(())
    }

    pub(super) fn hear_beep(&mut self, peer: usize, id: u32) -> Verdict {
        let name = self.name(peer);
        require!(
            self,
            Groups,
            self.radios.beeps.contains_key(&id),
            "{name} heard beep {id}, which nobody sent"
        );
        if self.people[peer].state != super::people::State::Up {
            return Ok(());
        }
        let beep = &self.radios.beeps[&id];
        let is_outsider = match self.radios.tuned.get(&(peer, beep.radio)) {
            Some(&(is_member, since)) => !is_member && since < beep.time,
            None => true,
        };
        require!(self, Groups, !is_outsider, "{name} is no member, and heard {}", self.describe_beep(id));
        require!(self, Groups, !beep.heard.contains(&peer), "{name} twice heard {}", self.describe_beep(id));
        if matches!(self.plan.radios[beep.radio], "latest" | "ordered") {
            let newer = self.later_beeps(id).find(|(_, it)| it.heard.contains(&peer)).map(|it| *it.0);
            require!(
                self,
                Groups,
                newer.is_none(),
                "after {newer:?}, {name} heard {}",
                self.describe_beep(id)
            );
        }
        self.radios.beeps.entry(id).and_modify(|beep| _ = beep.heard.insert(peer));
        self.count(Count::Beeps);
        Ok(())
    }

    /// Those from the same process to the same radio.
    fn later_beeps(&self, id: u32) -> impl Iterator<Item = (&u32, &Beep)> {
        let Beep { radio, sender, .. } = self.radios.beeps[&id];
        self.radios.beeps.range(id + 1..).filter(move |(_, it)| (it.radio, it.sender) == (radio, sender))
    }

    fn describe_beep(&self, id: u32) -> String {
        let Beep { radio, sender, time, .. } = self.radios.beeps[&id];
        let (quality, name) = (self.plan.radios[radio], self.name(sender.0));
        format!("beep {id} on the {quality} radio{radio}, which {name} sent at {time:.4}")
    }

    pub(super) fn judge_beeps(&mut self) -> Verdict {
        let mut count = 0;
        for (&id, beep) in self.radios.beeps.iter().filter(|_| self.is_calm && !self.plan.has(Feature::Far)) {
            let must_arrive = match self.plan.radios[beep.radio] {
                "unreliable" => false,
                "latest" => self.later_beeps(id).next().is_none(),
                _ => true,
            };
            for &peer in beep.owed.iter().filter(|_| must_arrive) {
                let name = self.name(peer);
                require!(
                    self,
                    Groups,
                    beep.heard.contains(&peer),
                    "{name} never heard {}",
                    self.describe_beep(id)
                );
                count += 1;
            }
        }
        self.tally.add(Count::OwedBeeps, count);
        self.radios.beeps.values_mut().for_each(|beep| beep.owed.clear());
        Ok(())
    }

    pub(super) fn compare_members(&mut self) -> Verdict {
        for radio in (0..self.plan.radios.len()).filter(|_| !self.plan.has(Feature::Far)).collect::<Vec<_>>()
        {
            let mut members: Vec<_> = self.radios.members(radio).map(|it| self.name(it.0)).collect();
            members.sort_unstable();
            let members = format!("{members:?}");
            let listing = format!("sort(map(radio{radio} <- members(), fn(it) {{ return it.name }}))");
            for peer in self.active() {
                let (listed, name) = (self.read(peer, &listing)?, self.name(peer));
                require!(
                    self,
                    Groups,
                    listed == members,
                    "radio{radio} has {members}, and {name} lists {listed}"
                );
            }
        }
        Ok(())
    }
}
