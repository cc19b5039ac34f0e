//! The end of each scene: all faults but the weather are mended, and when all is quiet the state is judged.

use super::people::{MEETING, State};
use super::scenes::UNSAVED;
use super::tills::{Reading, vector};
use super::view::LAPSE;
use super::work::MAX_TIMER;
use super::{Count, Feature, Promise, Trial, Verdict, require};

/// Seconds from the last change until all copies are equal, on a good network.
pub(super) const CONVERGENCE: f64 = 2.0;

/// Seconds for which a till's behaviour goes on changing it after a send.
const BURNING: f64 = 0.3;

/// Seconds within which a send that cannot reach its owner is reported.
const GIVING_UP: f64 = 11.0;

/// Seconds by which the clocks of connected peers may differ, beside the time on the wire.
const CLOCKS: f64 = 0.1;

/// After a breach, more time is given in these steps, to tell what is late from what is stuck.
const GRACE: [f64; 3] = [1.0, 3.0, 11.0];

impl Trial {
    /// Gives the final state of each till.
    pub(super) fn audit(&mut self) -> Verdict<Vec<Reading>> {
        self.announce(format_args!("audit: faults are mended, and work stops"));
        self.spared = None;
        self.quieten()?;
        self.announce(format_args!("audit: all must agree now"));
        let mut finals = self.with_grace(Self::compare_copies)?;
        if !self.are_losses_explained(&finals) {
            self.announce(format_args!("audit: a send is missing, so wait for it or for its report"));
            self.pass(GIVING_UP)?;
            finals = self.with_grace(Self::compare_copies)?;
        }
        self.judge_sends(&finals)?;
        self.judge_beads(&finals)?;
        self.judge_beeps()?;
        if self.plan.has(Feature::Far) {
            self.pass(LAPSE - CONVERGENCE)?;
            self.announce(format_args!("audit: far copies must have lapsed now"));
            self.with_grace(Self::check_lapses)?;
        } else if self.plan.has(Feature::Crashes) {
            self.pass(UNSAVED)?;
        }
        self.count(Count::Audits);
        self.tally.add(Count::CalmAudits, self.is_calm.into());
        self.is_calm = true;
        Ok(finals)
    }

    fn quieten(&mut self) -> Verdict {
        let slack = self.plan.slack();
        self.await_prompts()?;
        if !self.is_calm {
            self.sim.mend();
            self.those(|state| state == State::Down).into_iter().for_each(|peer| self.start(peer));
            self.await_prompts()?;
            self.pass(MEETING + slack)?;
        }
        self.active().into_iter().try_for_each(|peer| self.take_place(peer))?;
        // A timer's send may have been held up, or the timer may have waited in a save.
        if !self.is_calm && self.plan.has(Feature::Timers) {
            self.busy_until = self.busy_until.max(self.now() + MAX_TIMER);
        }
        self.end_claims()?;
        self.pass((self.busy_until - self.now()).max(0.0) + BURNING + CONVERGENCE + slack)
    }

    fn with_grace<T>(&mut self, check: fn(&mut Self) -> Verdict<T>) -> Verdict<T> {
        let mut breach = match check(self) {
            Err(breach) if !matches!(breach.promise, Promise::NoErrors | Promise::NeverFrozen) => breach,
            verdict => return verdict,
        };
        let is_late = GRACE.into_iter().any(|seconds| self.pass(seconds).and_then(|()| check(self)).is_ok());
        let (outcome, waited) =
            (if is_late { "all was well" } else { "the audit still failed" }, self.now() - breach.time);
        breach.evidence += &format!("\n{waited:.0} s later {outcome}");
        Err(breach)
    }

    fn compare_copies(&mut self) -> Verdict<Vec<Reading>> {
        self.compare_people()?;
        let finals = self.all_tills().map(|till| self.compare_till(till)).collect::<Verdict<_>>()?;
        self.compare_crates()?;
        self.compare_members()?;
        Ok(finals)
    }

    fn compare_people(&mut self) -> Verdict {
        let (count, mut clocks) = (self.people.len().to_string(), Vec::new());
        for peer in self.active() {
            let (seen, name) = (self.ask(peer, "len(peers())")?, self.name(peer));
            require!(self, Convergence, seen == count, "there are {count} peers, and {name} counts {seen}");
            if !self.plan.has(Feature::Far) {
                let (seen, name) = (self.ask(peer, "len(instances(Avatar))")?, self.name(peer));
                require!(
                    self,
                    Owners,
                    seen == count,
                    "there are {count} peers, and {name} has {seen} avatars"
                );
            }
            clocks.push((self.read_clock(peer)? - self.now(), peer));
        }
        clocks.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let [(least, slow), .., (most, fast)] = clocks[..] {
            let (gap, weather) = (most - least, self.plan.weather);
            let (is_close, [slow, fast]) = (
                gap <= CLOCKS + 2.0 * (weather.delay + weather.jitter),
                [slow, fast].map(|it| self.name(it)),
            );
            require!(self, Partitions, is_close, "{fast}'s clock is {gap:.3} s ahead of {slow}'s");
        }
        Ok(())
    }

    fn compare_till(&mut self, till: usize) -> Verdict<Reading> {
        let author = self.author(till);
        let Some(truth) = self.reading(author, till)? else {
            return Err(self
                .breach(Promise::Owners, format!("{} does not hold its own till{till}", self.name(author))));
        };
        let (name, owner, posts) =
            (self.name(author).to_string(), truth.field("owner"), truth.field("posts"));
        require!(
            self,
            Owners,
            owner == name,
            "till{till} is not back with {name}, who says that {owner} owns it"
        );
        require!(self, Saved, posts == "2", "{name}'s top level makes 2 posts, and there are {posts}");
        require!(
            self,
            Convergence,
            truth.field("fuel") == "0",
            "till{till} is still burning at {name}: {truth:?}"
        );
        self.places[till] = vector(truth.field("pos"));
        for peer in self.holders(till) {
            if peer != author {
                let Some(copy) = self.reading(peer, till)? else {
                    return Err(
                        self.breach(Promise::View, self.describe_view(peer, till) + ", but it is not held")
                    );
                };
                if let Some([own, other]) = truth.differences(&copy) {
                    let evidence =
                        format!("copies of till{till} differ\n{name}: {own}\n{}: {other}", self.name(peer));
                    return Err(self.breach(Promise::Convergence, evidence));
                }
                self.count(Count::Copies);
            }
            let drawn = self.sim[peer].record.drawn(&format!("till{till}"), "pos");
            let (drawn, pos) = (drawn.last().and_then(|pos| pos.as_vector()), self.places[till]);
            require!(
                self,
                Convergence,
                drawn == Some(pos),
                "till{till} is at {pos:?}, and {} draws it at {drawn:?}",
                self.name(peer)
            );
        }
        Ok(truth)
    }
}
