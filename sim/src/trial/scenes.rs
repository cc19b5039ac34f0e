//! Scenes with one fault at a time, in which the promises say exactly what must happen.

use super::audit::CONVERGENCE;
use super::beads::Fate;
use super::people::{MEETING, State};
use super::plan::Scene;
use super::tills::Reading;
use super::{Count, Feature, Promise, Trial, Verdict, require};

/// Seconds from an owner's last word until its frames have an heir: 2.5 of silence, and time to agree.
const FAILOVER: f64 = 3.5;

/// Seconds of changes that a crash may take from the save.
pub(super) const UNSAVED: f64 = 1.0;

/// How often a peer is asked whether something has arrived.
const POLL: f64 = 0.25;

/// The log of each till that a peer owns.
type Estate = Vec<(usize, Vec<u32>)>;

impl Trial {
    /// Starts all but the latecomers, who must then meet and get what is near them.
    pub(super) fn open(&mut self) -> Verdict {
        let spread = super::plan::pick(&mut self.chance, &[0.0, 0.1, 1.5]) / self.plan.peers as f64;
        while self.people.len() < self.plan.peers - self.plan.latecomers {
            self.admit();
            self.pass(spread)?;
        }
        self.await_prompts()?;
        self.pass(MEETING + self.plan.slack())?;
        for peer in self.active() {
            self.take_place(peer)?;
            self.await_tills(peer, &self.all_tills().collect::<Vec<_>>(), Self::pass)?;
            for radio in 0..self.plan.radios.len() {
                if self.chance.bool() {
                    self.tune(peer, radio)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn play(&mut self, scene: Scene) -> Verdict {
        let till = self.chance.usize(self.all_tills());
        let mut visitors = self.holders(till);
        visitors.retain(|&peer| peer != self.author(till));
        let Some(visitor) = self.choose(&visitors).or(matches!(scene, Scene::Newcomers).then_some(0)) else {
            return if matches!(scene, Scene::Storm) {
                self.storm()
            } else {
                self.power_cut(self.author(till))
            };
        };
        match scene {
            Scene::Storm => self.storm(),
            Scene::Newcomers => self.newcomers(till),
            Scene::Failover => self.failover(till, visitor),
            Scene::PowerCut => self.power_cut(self.author(till)),
            Scene::Blackout => self.blackout(till),
            Scene::Duel => self.duel(till, visitor),
            Scene::Contest => self.contest(till, visitor),
            Scene::Collision => self.collide(),
        }
    }

    /// Waits, in the given way, until the peer holds those of the tills that are near it.
    fn await_tills(&mut self, peer: usize, tills: &[usize], wait: fn(&mut Self, f64) -> Verdict) -> Verdict {
        let deadline = self.people[peer].process.met.max(self.now()) + CONVERGENCE;
        for &till in tills {
            while self.must_hold(peer, till) && !self.holds(peer, till)? {
                let view = self.describe_view(peer, till);
                require!(self, LateJoin, self.now() < deadline, "{view}, but it has not arrived");
                self.take_place(peer)?;
                wait(self, POLL)?;
            }
        }
        Ok(())
    }

    /// Promise 5.
    fn newcomers(&mut self, till: usize) -> Verdict {
        self.spared = Some(till);
        self.work(0.5)?;
        while self.people.len() < self.plan.peers {
            self.welcome(till)?;
        }
        self.work(1.0)?;
        self.audit().map(drop)
    }

    fn welcome(&mut self, till: usize) -> Verdict {
        let peer = self.admit();
        self.people[peer].place = self.place_of(till);
        while self.people[peer].state != State::Up {
            self.work(POLL)?;
        }
        self.await_tills(peer, &[till], Self::work)?;
        self.count(Count::LateJoins);
        Ok(())
    }

    /// The owner that all of these name for the till, who must be one of `candidates`.
    fn agreed_owner(
        &mut self,
        promise: Promise,
        till: usize,
        peers: &[usize],
        candidates: &[usize],
    ) -> Verdict<usize> {
        let mut named = Vec::new();
        for &peer in peers {
            let reading = self.reading(peer, till)?;
            named.push(reading.map_or("nothing, with no copy".into(), |it| it.field("owner").to_string()));
        }
        let owner = candidates.iter().find(|&&peer| named.iter().all(|name| name == self.name(peer)));
        owner.copied().ok_or_else(|| {
            let views =
                peers.iter().zip(&named).map(|(&peer, owner)| format!("{} names {owner}", self.name(peer)));
            let candidates: Vec<_> = candidates.iter().map(|&peer| self.name(peer)).collect();
            let views = views.collect::<Vec<_>>().join(", ");
            self.breach(
                promise,
                format!("till{till} should have one owner among {candidates:?}, but {views}"),
            )
        })
    }

    fn held_reading(&mut self, promise: Promise, peer: usize, till: usize) -> Verdict<Reading> {
        let reading = self.reading(peer, till)?;
        reading.ok_or_else(|| self.breach(promise, format!("{} does not hold till{till}", self.name(peer))))
    }

    /// Promise 6: the author leaves, an heir goes on with the till, and gives it back.
    fn failover(&mut self, till: usize, visitor: usize) -> Verdict {
        let (author, slack) = (self.author(till), self.plan.slack());
        self.spared = Some(till);
        let timer = self.arm(visitor, till, 2.0 + slack)?;
        self.work(0.5 + slack)?;
        if self.plan.has(Feature::Crashes) && (self.chance.bool() || !self.plan.has(Feature::Quits)) {
            self.crash(author);
        } else {
            self.quit(author);
        }
        self.work(FAILOVER + slack)?;
        let heir = self.agreed_owner(Promise::Owners, till, &self.holders(till), &self.active())?;
        let avatars = self.read(visitor, "map(instances(Avatar), fn(it) { return it.label })")?;
        let (name, gone) = (self.name(visitor), format!("{:?}", self.name(author)));
        require!(
            self,
            Owners,
            !avatars.contains(&gone),
            "{gone} has left, and {name} has the avatars {avatars}"
        );
        let id = self.send(visitor, till, "add", "")?;
        if self.people.len() + 1 < self.plan.peers {
            self.welcome(till)?;
        }
        self.work(1.0 + slack)?;
        let state = self.held_reading(Promise::Owners, heir, till)?;
        let (log, heir) = (state.ids("log"), format!("{}, the heir of till{till},", self.name(heir)));
        require!(self, Owners, log.contains(&id), "{heir} has not taken send {id}: {state:?}");
        require!(
            self,
            Owners,
            state.ids("rung").contains(&timer),
            "{heir} has not fired timer {timer}: {state:?}"
        );
        require!(self, Owners, state.field("fuel") == "0", "{heir} does not run its behaviour: {state:?}");
        self.keep(&log);
        self.count(Count::Failovers);
        self.audit().map(drop)
    }

    fn estate(&mut self, peer: usize) -> Verdict<Estate> {
        let mut estate = Estate::new();
        for till in self.all_tills() {
            let owned = self.reading(peer, till)?.filter(|it| it.field("owner") == self.name(peer));
            estate.extend(owned.map(|it| (till, it.ids("log"))));
        }
        Ok(estate)
    }

    /// Lets a second pass, and gives what each peer owned before it and has only added to.
    fn saved_estates(&mut self, peers: &[usize]) -> Verdict<Vec<Estate>> {
        let mut estates = peers.iter().map(|&peer| self.estate(peer)).collect::<Verdict<Vec<_>>>()?;
        self.announce(format_args!("what is owned now must be on disk in {UNSAVED} s"));
        self.work(UNSAVED)?;
        for (&peer, estate) in peers.iter().zip(&mut estates).filter(|(_, estate)| !estate.is_empty()) {
            let later = self.estate(peer)?;
            estate.retain(|(till, log)| later.iter().any(|it| it.0 == *till && it.1.starts_with(log)));
        }
        Ok(estates)
    }

    fn check_restored(&mut self, peer: usize, estate: Estate) -> Verdict {
        let deadline = self.now() + FAILOVER;
        for (till, saved) in estate {
            while !self.holds(peer, till)? && self.now() < deadline {
                self.pass(POLL)?;
            }
            let log = self.reading(peer, till)?.map(|it| it.ids("log"));
            let owned =
                format!("{UNSAVED} s before its crash {} owned till{till} with {saved:?}", self.name(peer));
            let is_there = log.as_ref().is_some_and(|log| log.starts_with(&saved));
            require!(self, Saved, is_there, "{owned}; after its restart it has {log:?}");
            self.count(Count::Restored);
            self.tally.add(Count::RestoredHeirs, (self.author(till) != peer).into());
        }
        Ok(())
    }

    /// Promise 9: the peer crashes, and restarts where it can learn nothing from the others.
    pub(super) fn cut_power(&mut self, peer: usize) -> Verdict {
        let estate = self.saved_estates(&[peer])?.concat();
        self.crash(peer);
        self.partition(&[peer]);
        // Packets on their way must not reach the new process.
        self.work(0.2)?;
        self.start(peer);
        while self.people[peer].state != State::Up {
            self.pass(POLL)?;
        }
        self.check_restored(peer, estate)?;
        self.sim.mend();
        Ok(())
    }

    fn power_cut(&mut self, peer: usize) -> Verdict {
        self.work(1.0)?;
        if self.plan.has(Feature::Crashes) {
            self.cut_power(peer)?;
        }
        self.audit().map(drop)
    }

    /// Promise 9: a kingdom is inherited, then all crash, and all but its author restart.
    fn blackout(&mut self, till: usize) -> Verdict {
        self.spared = Some(till);
        self.crash(self.author(till));
        self.work(FAILOVER + self.plan.slack())?;
        let survivors = self.active();
        self.agreed_owner(Promise::Owners, till, &self.holders(till), &survivors)?;
        self.spared = None;
        let estates = self.saved_estates(&survivors)?;
        survivors.iter().for_each(|&peer| self.crash(peer));
        self.pass(0.2)?;
        survivors.iter().for_each(|&peer| self.start(peer));
        self.await_prompts()?;
        survivors
            .into_iter()
            .zip(estates)
            .try_for_each(|(peer, estate)| self.check_restored(peer, estate))?;
        self.work(1.0)?;
        self.audit().map(drop)
    }

    /// Promise 7: a till has an owner on each side of a partition, and people may act on either.
    fn duel(&mut self, till: usize, visitor: usize) -> Verdict {
        let (author, slack) = (self.author(till), self.plan.slack());
        self.spared = Some(till);
        let mut side = self.some_side(visitor);
        side.retain(|&peer| peer != author);
        self.partition(&side);
        self.work(FAILOVER + slack)?;
        let holders: Vec<_> = self.holders(till).into_iter().filter(|peer| side.contains(peer)).collect();
        let heir = self.agreed_owner(Promise::Partitions, till, &holders, &side)?;
        let acts = [self.chance.bool(), self.chance.u8(..4) > 0];
        let mut made = Vec::new();
        for (peer, _) in [author, visitor].into_iter().zip(acts).filter(|it| it.1) {
            made.push(self.grow(peer, till)?);
        }
        let destroyer = if self.chance.bool() { author } else { visitor };
        let burst = self.burst(destroyer, till)?;
        self.work(0.5 + slack)?;
        made.into_iter().for_each(|id| self.cherish(id));
        let beads = self.held_reading(Promise::Partitions, destroyer, till)?.ids("beads");
        burst.filter(|id| !beads.contains(id)).into_iter().for_each(|id| self.seal(id, Fate::Gone));
        let winner = if acts == [false, true] { heir } else { author };
        let log = self.held_reading(Promise::Partitions, winner, till)?.ids("log");
        let merged = self.audit()?[till].ids("log");
        let story = format!(
            "people acted on till{till} on the author's side: {}, on the heir's: {}",
            acts[0], acts[1]
        );
        require!(
            self,
            Partitions,
            merged == log,
            "{story}\nso {}'s {log:?} wins, and not {merged:?}",
            self.name(winner)
        );
        self.tally.add(Count::Duels, acts[1].into());
        self.tally.add(Count::HeirsWon, (winner == heir).into());
        Ok(())
    }

    /// Two claim one till in the same instant.
    fn contest(&mut self, till: usize, visitor: usize) -> Verdict {
        self.spared = Some(till);
        let holders = self.holders(till);
        let others: Vec<_> = holders.iter().copied().filter(|&peer| peer != visitor).collect();
        for peer in self.choose(&others).into_iter().chain([visitor]) {
            self.claim_or_release(peer, till)?;
        }
        self.await_claims()?;
        let winners = self.claimants(till);
        require!(
            self,
            Claims,
            winners.len() == 1,
            "two claimed till{till} at once, and {} got it",
            winners.len()
        );
        self.work(1.0 + self.plan.slack())?;
        self.agreed_owner(Promise::Claims, till, &holders, &winners)?;
        self.count(Count::Contests);
        self.audit().map(drop)
    }
}
