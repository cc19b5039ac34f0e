//! All that a display has been shown, and what of it is new since the last frame.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use goal_low::{Datum, FrameId};
use orbi_proc::{Asset, Display};
use serde::{Deserialize, Serialize};

/// Bursts of particles that may wait for a frame.
const BURSTS: usize = 256;

#[derive(Serialize, Deserialize)]
pub(crate) enum Change {
    Show(FrameId, Vec<(String, Datum)>),
    Hide(FrameId),
    Inhabit(FrameId),
    Burst(Vec<Datum>),
    /// A key, with its name and bundle while it has those.
    Asset(String, Option<(String, Vec<u8>)>),
}

impl Change {
    pub(crate) fn apply(self, display: &mut impl Display) {
        match self {
            Self::Show(frame, slots) => {
                display.show(frame, slots.into_iter().map(|(name, it)| (name.into(), it)).collect())
            }
            Self::Hide(frame) => display.hide(frame),
            Self::Inhabit(avatar) => display.inhabit(avatar),
            Self::Burst(args) => display.cue("burst", &args),
            Self::Asset(key, Some((name, bundle))) => {
                display.asset(&key, Asset::Ready { name, bundle: bundle.into() })
            }
            Self::Asset(key, None) => display.asset(&key, Asset::Unused),
        }
    }
}

#[derive(Default)]
pub(crate) struct Scene {
    frames: BTreeMap<FrameId, BTreeMap<Arc<str>, Datum>>,
    assets: BTreeMap<String, (String, Arc<[u8]>)>,
    avatar: Option<FrameId>,
    changed: BTreeMap<FrameId, BTreeSet<Arc<str>>>,
    /// Those that have gone since they were last sent, and may be back.
    hidden: BTreeSet<FrameId>,
    new_assets: BTreeSet<String>,
    is_displaced: bool,
    bursts: Vec<Change>,
}

impl Scene {
    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        let (changed, hidden, assets) = (
            std::mem::take(&mut self.changed),
            std::mem::take(&mut self.hidden),
            std::mem::take(&mut self.new_assets),
        );
        let avatar = self.avatar.filter(|_| std::mem::take(&mut self.is_displaced));
        let shown = changed.into_iter().map(|(frame, names)| {
            Change::Show(
                frame,
                names
                    .into_iter()
                    .map(|name| (name.to_string(), self.frames[&frame][&name].clone()))
                    .collect(),
            )
        });
        let changes =
            assets.iter().map(|key| self.asset_change(key)).chain(hidden.into_iter().map(Change::Hide));
        let mut changes: Vec<_> = changes.chain(shown).chain(avatar.map(Change::Inhabit)).collect();
        changes.append(&mut self.bursts);
        changes
    }

    pub(crate) fn whole(&self) -> Vec<Change> {
        let shown = self.frames.iter().map(|(&frame, slots)| {
            Change::Show(frame, slots.iter().map(|(name, value)| (name.to_string(), value.clone())).collect())
        });
        self.assets
            .keys()
            .map(|key| self.asset_change(key))
            .chain(shown)
            .chain(self.avatar.map(Change::Inhabit))
            .collect()
    }

    fn asset_change(&self, key: &str) -> Change {
        Change::Asset(key.into(), self.assets.get(key).map(|(name, bundle)| (name.clone(), bundle.to_vec())))
    }
}

impl Display for Scene {
    fn show(&mut self, frame: FrameId, slots: Vec<(Arc<str>, Datum)>) {
        self.changed.entry(frame).or_default().extend(slots.iter().map(|slot| slot.0.clone()));
        self.frames.entry(frame).or_default().extend(slots);
    }

    fn hide(&mut self, frame: FrameId) {
        self.changed.remove(&frame);
        self.hidden.extend(self.frames.remove(&frame).map(|_| frame));
    }

    fn inhabit(&mut self, avatar: FrameId) {
        (self.avatar, self.is_displaced) = (Some(avatar), true);
    }

    fn cue(&mut self, name: &str, args: &[Datum]) {
        if name == "burst" && self.bursts.len() < BURSTS {
            self.bursts.push(Change::Burst(args.into()));
        }
    }

    fn asset(&mut self, key: &str, news: Asset) {
        match news {
            Asset::Ready { name, bundle } => self.assets.insert(key.into(), (name, bundle)),
            _ => self.assets.remove(key),
        };
        self.new_assets.insert(key.into());
    }
}
