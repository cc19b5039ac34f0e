//! Promises 1 and 2: every `.` that a trial makes, and what became of it.

use std::collections::{BTreeMap, BTreeSet};

use goal_low::{Datum, Instruction, Reach};

use super::people::GLANCE;
use super::tills::Reading;
use super::{Count, Feature, Trial, Verdict, require};

#[derive(Default)]
pub(super) struct Ledger {
    sends: BTreeMap<u32, Send>,
    /// Who was told of a loss or a failure, when, and in what words.
    reports: Vec<(usize, f64, String)>,
}

struct Send {
    till: usize,
    /// The peer, and which of its processes.
    sender: (usize, usize),
    time: f64,
    words: String,
    /// The send whose method makes this one.
    outer: Option<u32>,
    has_timer: bool,
    /// Which processes have printed its effect, and when.
    shown: Vec<((usize, usize), f64)>,
    /// When it was seen in a state that must last.
    kept: Option<f64>,
    is_judged: bool,
}

/// Whether the text has `word`, and not just a longer number.
fn names(text: &str, word: &str) -> bool {
    text.split(|it: char| !it.is_alphanumeric()).any(|it| it == word)
}

impl Trial {
    fn process_of(&self, peer: usize) -> (usize, usize) {
        let person = &self.people[peer];
        let has_ended =
            matches!(person.state, super::people::State::Quitting { .. } | super::people::State::Down);
        (peer, person.ends.len() - usize::from(has_ended))
    }

    fn enrol(&mut self, peer: usize, till: usize, method: &str, rest: &str) -> u32 {
        let id = self.new_id();
        let send = Send {
            till,
            sender: self.process_of(peer),
            time: self.now(),
            words: format!(". till{till} <- {method}({id}{rest})"),
            outer: None,
            has_timer: method == "arm",
            shown: Vec::new(),
            kept: None,
            is_judged: false,
        };
        self.sends.sends.insert(id, send);
        self.count(Count::Sends);
        id
    }

    /// Sends a method its number and the arguments in `rest`, and looks for the effect in the same line.
    pub(super) fn send(&mut self, peer: usize, till: usize, method: &str, rest: &str) -> Verdict<u32> {
        let id = self.enrol(peer, till, method, rest);
        self.type_send(peer, id)
    }

    /// Sends `till` a method that sends on to `next`.
    pub(super) fn send_through(&mut self, peer: usize, till: usize, next: usize) -> Verdict<u32> {
        let id = self.enrol(peer, till, "pass", &format!(", till{next}"));
        let inner = self.enrol(peer, next, "add", "");
        self.sends.sends.entry(inner).and_modify(|inner| inner.outer = Some(id));
        self.type_send(peer, id)
    }

    pub(super) fn send_by_gesture(&mut self, peer: usize, till: usize) {
        if let Some(target) = self.sim[peer].record.shown(&format!("till{till}")) {
            let args = vec![Datum::Number(self.enrol(peer, till, "add", "").into())];
            self.sim[peer].gesture(Instruction::Send {
                reach: Reach::Broadcast,
                target,
                method: "add".into(),
                args,
            });
        }
    }

    fn type_send(&mut self, peer: usize, id: u32) -> Verdict<u32> {
        let Send { till, sender, ref words, .. } = self.sends.sends[&id];
        // With nothing to refuse or lose it, the send before has no reason to have moved back.
        let mut earlier = self.sends.sends.range(..id).rev().take_while(|(_, it)| !it.is_judged);
        let earlier = earlier.find(|(_, it)| it.till == till && it.sender == sender && it.outer.is_none());
        let earlier = earlier.filter(|_| self.is_calm && !self.plan.has(Feature::Far));
        let ids: Vec<_> = earlier.map(|(&id, _)| id).into_iter().chain([id]).collect();
        let line = format!("{words}; alive(till{till}) and till{till} <- has({ids:?})");
        let (reports, value) = (self.sends.reports.len(), self.ask(peer, &line)?);
        if value == "false" {
            self.count(Count::FarSends);
        } else if self.sends.reports.len() == reports {
            require!(
                self,
                AtOnce,
                value.starts_with("\"yes"),
                "{} typed: {line}\nand got: {value}",
                self.name(peer)
            );
            self.count(Count::Predictions);
            self.tally.add(Count::Foreign, (!names(&value, self.name(self.author(till)))).into());
        }
        Ok(id)
    }

    /// Whether the text reports a loss or a failure.
    pub(super) fn hear_report(&mut self, peer: usize, text: &str) -> Verdict<bool> {
        if !text.contains("lost") && !text.contains("failed") {
            return Ok(false);
        }
        require!(
            self,
            Once,
            !self.was_always_calm,
            "with no crash or cut, {} was told: {text}",
            self.name(peer)
        );
        self.sends.reports.push((peer, self.now(), text.into()));
        Ok(true)
    }

    pub(super) fn hear_effect(&mut self, peer: usize, id: u32) -> Verdict {
        let (process, now, name) = (self.process_of(peer), self.now(), self.name(peer));
        require!(self, Once, self.sends.sends.contains_key(&id), "{name} shows send {id}, which nobody made");
        let send = &self.sends.sends[&id];
        let is_replay = send.is_judged && send.kept.is_some();
        require!(self, LateJoin, !is_replay, "{name} replays an old effect\n{}", self.story(id));
        let is_repeat = self.is_calm && !send.is_judged && send.shown.iter().any(|shown| shown.0 == process);
        require!(self, Once, !is_repeat, "{name} shows an effect twice\n{}", self.story(id));
        self.sends.sends.entry(id).and_modify(|send| send.shown.push((process, now)));
        Ok(())
    }

    /// These have been seen in a state that no later fault may take away.
    pub(super) fn keep(&mut self, ids: &[u32]) {
        let now = self.now();
        for id in ids {
            self.sends.sends.entry(*id).and_modify(|send| send.kept = send.kept.or(Some(now)));
        }
    }

    /// Whether every send that is not in these final states is accounted for already.
    pub(super) fn are_losses_explained(&self, finals: &[Reading]) -> bool {
        let present: BTreeSet<u32> = finals.iter().flat_map(|till| till.ids("log")).collect();
        let mut open = self.sends.sends.iter().filter(|(id, send)| !send.is_judged && !present.contains(id));
        open.all(|(_, send)| self.explain_loss(send, &present).is_some())
    }

    /// Judges every send against the final state of each till.
    pub(super) fn judge_sends(&mut self, finals: &[Reading]) -> Verdict {
        let mut present = BTreeSet::new();
        for (till, state) in finals.iter().enumerate() {
            self.judge_log(till, state)?;
            present.extend(state.ids("log"));
        }
        let mut counts = Vec::new();
        for (&id, send) in &self.sends.sends {
            let (story, log) = (|| self.story(id), finals[send.till].field("log"));
            if present.contains(&id) {
                if !send.is_judged {
                    counts.extend([Count::Kept].into_iter().chain(send.has_timer.then_some(Count::Timers)));
                    counts.extend(std::iter::repeat_n(Count::Effects, self.judge_effects(id)?));
                }
                continue;
            }
            let kept = send.kept.unwrap_or_default();
            require!(
                self,
                Owners,
                send.kept.is_none(),
                "a send that was safe at {kept:.2} is gone from {log}\n{}",
                story()
            );
            if !send.is_judged {
                require!(
                    self,
                    Once,
                    !self.is_calm,
                    "with no crash or cut, a send is not in {log}\n{}",
                    story()
                );
                let reason = self.explain_loss(send, &present);
                require!(
                    self,
                    Once,
                    reason.is_some(),
                    "a send is not in {log}, and nobody said so\n{}",
                    story()
                );
                counts.extend(reason);
            }
        }
        counts.into_iter().for_each(|count| self.count(count));
        self.keep(&present.into_iter().collect::<Vec<_>>());
        self.sends.sends.values_mut().for_each(|send| send.is_judged = true);
        Ok(())
    }

    fn judge_log(&self, till: usize, state: &Reading) -> Verdict {
        let (log, mut seen, mut last_of) = (state.ids("log"), BTreeSet::new(), BTreeMap::new());
        for &id in &log {
            let send = self.sends.sends.get(&id).filter(|send| send.till == till);
            require!(self, Once, send.is_some(), "nobody sent {id} to till{till}, whose log is {log:?}");
            require!(self, Once, seen.insert(id), "a send is twice in {log:?}\n{}", self.story(id));
            if let Some(send) = send.filter(|send| send.outer.is_none())
                && let Some(before) = last_of.insert(send.sender, id)
            {
                let stories = || [self.story(id), self.story(before)].join("\n");
                require!(self, Once, before < id, "two sends are out of order in {log:?}\n{}", stories());
            }
        }
        let armed: Vec<_> = seen.into_iter().filter(|id| self.sends.sends[id].has_timer).collect();
        let mut rung = state.ids("rung");
        rung.sort_unstable();
        require!(
            self,
            Once,
            rung == armed,
            "till{till} set the timers {armed:?}, and those that fired are {rung:?}"
        );
        Ok(())
    }

    /// Gives how many peers had to show it.
    fn judge_effects(&self, id: u32) -> Verdict<usize> {
        let send = &self.sends.sends[&id];
        // One whom a newcomer has yet to meet gets only the result.
        let is_early = send.time < self.people[send.sender.0].process.met;
        if !self.is_calm || self.plan.has(Feature::Far) || is_early {
            return Ok(0);
        }
        let witnesses = (0..self.people.len()).filter(|&peer| {
            let process = &self.people[peer].process;
            process.known.get(&send.till).is_some_and(|since| since.max(process.met) <= send.time)
        });
        let mut count = 0;
        for peer in witnesses {
            let has_shown = send.shown.iter().any(|shown| shown.0.0 == peer);
            require!(self, Once, has_shown, "{} never showed an effect\n{}", self.name(peer), self.story(id));
            count += 1;
        }
        Ok(count)
    }

    fn explain_loss(&self, send: &Send, present: &BTreeSet<u32>) -> Option<Count> {
        let (peer, life) = send.sender;
        let till = format!("till{}", send.till);
        // An owner makes the inner send, so it may be the one to be told.
        let mut reports = self.sends.reports.iter().filter(|it| it.0 == peer || send.outer.is_some());
        if reports.any(|(_, time, text)| *time >= send.time && names(text, &till)) {
            return Some(Count::Reported);
        }
        // A sender that does not hold the till cannot know that its owner has lost its last second.
        let was_unsaved = self.plan.has(Feature::Far)
            && send.shown.iter().any(|&((peer, life), time)| {
                self.people[peer].ends.get(life).is_some_and(|end| end - time <= 1.0 + GLANCE)
            });
        let is_excused = self.people[peer].ends.len() > life
            || was_unsaved
            || send.outer.is_some_and(|outer| !present.contains(&outer) || self.has_any_ended(send.time));
        is_excused.then_some(Count::Excused)
    }

    fn story(&self, id: u32) -> String {
        /// Enough for a small trial's peers.
        const LISTED: usize = 10;
        let Send { sender: (peer, _), time, words, outer, shown, .. } = &self.sends.sends[&id];
        let within =
            outer.map_or(String::new(), |outer| format!(", within {}", self.sends.sends[&outer].words));
        let shown =
            shown.iter().take(LISTED).map(|((peer, _), time)| format!("{} at {time:.2}", self.name(*peer)));
        let mut story = format!("{} sent {words} at {time:.4}{within}", self.name(*peer));
        story += &format!("; shown by [{}]", shown.collect::<Vec<_>>().join(", "));
        for (_, time, text) in
            self.sends.reports.iter().filter(|it| it.0 == *peer && it.1 >= *time).take(LISTED)
        {
            story += &format!("\n  was told at {time:.2}: {text}");
        }
        story
    }
}
