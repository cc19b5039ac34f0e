//! What one seed will do: its features, its weather, its kingdoms and its scenes.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::Options;
use super::names::Feature;
use crate::Faults;

/// With more, four plots would not all lie within [`WIDE_VIEW`].
const MAX_AUTHORS: usize = 4;

/// A radius that takes in every frame, unless the trial goes far.
pub(super) const WIDE_VIEW: f64 = 250.0;

/// Among more peers than this, heavy loss would now and then end some pair's membership.
const CROWD: usize = 20;

pub(super) const CRATES_PER_KINGDOM: usize = 2;

/// These excuse a lost send, so some seeds do without all of them.
const DISTURBANCES: [Feature; 5] =
    [Feature::Pauses, Feature::Cuts, Feature::Partitions, Feature::Crashes, Feature::Quits];

#[derive(Clone, Copy, Debug)]
pub(super) enum Scene {
    Storm,
    Newcomers,
    Failover,
    PowerCut,
    Blackout,
    Duel,
    Contest,
    Collision,
}

pub(super) struct Kingdom {
    pub(super) source: String,
    /// Kingdoms of a trial that goes far are placed, so that the checker knows where things are.
    pub(super) at: Option<[f64; 2]>,
}

pub(super) struct Plan {
    features: BTreeSet<Feature>,
    pub(super) weather: Faults,
    pub(super) peers: usize,
    /// How many of the peers start after the opening.
    pub(super) latecomers: usize,
    /// Peer `n` is the author of kingdom `n`.
    pub(super) kingdoms: Vec<Kingdom>,
    /// The kingdom and first place of each till, and the quality of each radio.
    pub(super) tills: Vec<(usize, [f64; 3])>,
    pub(super) radios: Vec<&'static str>,
    pub(super) scenes: Vec<Scene>,
    /// Mean seconds between actions, and between the faults of a storm.
    pub(super) action_gap: f64,
    pub(super) fault_gap: f64,
}

pub(super) fn pick<T: Copy>(chance: &mut Rng, items: &[T]) -> T {
    items[chance.usize(..items.len())]
}

/// A place on the ground, at whole metres up to `reach` from the origin on each axis.
pub(super) fn spot(chance: &mut Rng, reach: i32) -> [f64; 3] {
    [chance.i32(-reach..=reach).into(), 0.0, chance.i32(-reach..=reach).into()]
}

impl Plan {
    /// Leaving a feature out changes none of the other draws.
    pub(super) fn draw(chance: &mut Rng, options: &Options) -> Self {
        let peers = chance.usize(options.peers.clone());
        let mut plan = Self {
            features: draw_features(chance, options),
            weather: Faults::NONE,
            peers,
            latecomers: 0,
            kingdoms: Vec::new(),
            tills: Vec::new(),
            radios: Vec::new(),
            scenes: Vec::new(),
            action_gap: pick(chance, &[0.03, 0.1, 0.1, 0.3]),
            fault_gap: pick(chance, &[0.3, 1.0, 2.5]),
        };
        plan.draw_weather(chance);
        for _ in 0..chance.usize(1..=peers.min(MAX_AUTHORS)).min(chance.usize(1..=MAX_AUTHORS)) {
            plan.draw_kingdom(chance);
        }
        let latecomers = chance.usize(1..=2).min(peers - plan.kingdoms.len());
        plan.latecomers = if plan.has(Feature::Latecomers) { latecomers } else { 0 };
        plan.draw_scenes(chance);
        plan
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Seconds that the weather may add to anything that takes a few round trips.
    pub(super) fn slack(&self) -> f64 {
        let Faults { loss, multicast_loss, delay, jitter, .. } = self.weather;
        let repairs = loss.max(multicast_loss.min(0.4));
        (delay + jitter) * (6.0 + 40.0 * repairs) + 8.0 * repairs
    }

    fn draw_weather(&mut self, chance: &mut Rng) {
        let mut level = |feature, levels: &[f64]| Some(pick(chance, levels)).filter(|_| self.has(feature));
        let losses: &[f64] = if self.peers > CROWD { &[0.01, 0.05] } else { &[0.01, 0.05, 0.2] };
        let heavy = level(Feature::HeavyLoss, &[0.4]).filter(|_| self.peers <= CROWD);
        self.weather = Faults {
            loss: heavy.or(level(Feature::Loss, losses)).unwrap_or(0.0),
            duplication: level(Feature::Duplication, &[0.02, 0.3]).unwrap_or(0.0),
            multicast_loss: level(Feature::MulticastLoss, &[0.1, 0.4, 1.0]).unwrap_or(0.0),
            delay: level(Feature::Delay, &[0.0001, 0.02, 0.08]).unwrap_or(Faults::NONE.delay),
            jitter: level(Feature::Reordering, &[0.002, 0.04]).unwrap_or(0.0),
        };
    }

    fn draw_kingdom(&mut self, chance: &mut Rng) {
        let kingdom = self.kingdoms.len();
        let period = pick(chance, &["tick", "0.1", "0.1", "0.1"]);
        let mut source = include_str!("kingdom.goal").replace("PERIOD", period);
        for _ in 0..chance.usize(1..=3) {
            let (till, pos, is_restless) = (self.tills.len(), spot(chance, 20), chance.u8(..4) == 0);
            let mode = if chance.bool() && self.has(Feature::Modes) { "replicated" } else { "distributed" };
            let slots = format!("pos = {pos:?}; mode = {mode:?}; is-restless = {is_restless}");
            source += &format!("object till{till} : Till {{ {slots} }}\n");
            self.tills.push((kingdom, pos));
        }
        for nth in (0..CRATES_PER_KINGDOM).filter(|_| self.has(Feature::Collisions)) {
            let (number, x) = (kingdom * CRATES_PER_KINGDOM + nth, 4 * nth);
            source += &format!("object crate{number} : Solid {{ movable = true; pos = [{x}, 0, -20] }}\n");
        }
        let quality = pick(chance, &["unreliable", "latest", "reliable", "ordered"]);
        let priority = pick(chance, &["bulk", "normal", "urgent"]);
        if self.has(Feature::Groups) {
            let slots = format!("quality = {quality:?}; priority = {priority:?}");
            let handler = r#"on beep(id) { print(self, "beeps", id) }"#;
            source += &format!("object radio{kingdom} : Group {{ {slots}; {handler} }}\n");
            self.radios.push(quality);
        }
        let at = [kingdom as f64 * 256.0 + f64::from(chance.u8(..192)), chance.i32(-200..200).into()];
        self.kingdoms.push(Kingdom { source, at: self.has(Feature::Far).then_some(at) });
    }

    fn draw_scenes(&mut self, chance: &mut Rng) {
        let is_possible = |scene| match scene {
            Scene::Storm | Scene::Newcomers => true,
            Scene::Failover => self.has(Feature::Crashes) || self.has(Feature::Quits),
            Scene::PowerCut | Scene::Blackout => self.has(Feature::Crashes),
            Scene::Duel => self.has(Feature::Partitions),
            Scene::Contest => self.has(Feature::Claims),
            Scene::Collision => self.has(Feature::Collisions),
        };
        let mut directed = [
            Scene::Failover,
            Scene::PowerCut,
            Scene::Blackout,
            Scene::Duel,
            Scene::Contest,
            Scene::Collision,
        ];
        chance.shuffle(&mut directed);
        let mut scenes = match (directed.into_iter().find(|&scene| is_possible(scene)), chance.u8(..4)) {
            (Some(scene), 0) => vec![scene],
            (Some(scene), 1) => vec![scene, Scene::Storm],
            _ => vec![Scene::Storm],
        };
        if chance.bool() {
            scenes.reverse();
        }
        if self.latecomers > 0 {
            scenes.push(Scene::Newcomers);
        }
        self.scenes = scenes;
    }
}

fn draw_features(chance: &mut Rng, options: &Options) -> BTreeSet<Feature> {
    let is_calm = chance.u8(..4) == 0;
    let odds = |feature| match feature {
        _ if is_calm && DISTURBANCES.contains(&feature) => 0.0,
        Feature::Runaways => 0.05,
        Feature::HeavyLoss => 0.12,
        Feature::Far | Feature::MulticastLoss | Feature::Bulk => 0.3,
        _ => 0.5,
    };
    let mut features: BTreeSet<_> =
        Feature::ALL.iter().copied().filter(|&it| chance.f64() < odds(it)).collect();
    // Crates are checked on every peer, so all must be in view.
    if features.contains(&Feature::Far) {
        features.remove(&Feature::Collisions);
    }
    features.retain(|feature| !options.without.contains(feature));
    features
}

impl std::fmt::Display for Plan {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let features: Vec<_> = self.features.iter().map(|feature| feature.name()).collect();
        writeln!(out, "{} peers, {} of them late; scenes {:?}", self.peers, self.latecomers, self.scenes)?;
        writeln!(out, "features: {}", features.join(" "))?;
        writeln!(out, "weather: {}, which adds {:.2} s to each allowance", self.weather, self.slack())?;
        for (author, Kingdom { source, at }) in self.kingdoms.iter().enumerate() {
            let place = at.map_or(String::new(), |at| format!(" at {at:?}"));
            writeln!(
                out,
                "{}'s kingdom{place} is sim/src/trial/kingdom.goal, with:",
                super::people::name_of(author)
            )?;
            let own = source.lines().filter(|line| line.starts_with("object") || line.contains("fuel > 0"));
            own.into_iter().try_for_each(|line| writeln!(out, "  {}", line.trim()))?;
        }
        Ok(())
    }
}
