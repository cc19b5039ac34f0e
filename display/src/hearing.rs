//! What the user hears: the scene's Sounds, the cue "play" and speech, from where their avatar stands.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use glam::DVec3;
use goal_low::{Datum, FrameId};
use orbi_content::{Content, Sound};
use orbi_sound::{Listener, Reach, Source, Speaker, built_in, built_in_names};

use crate::camera::Camera;
use crate::layout::space_of;
use crate::scene::Scene;

/// Above the feet. The ears stay there when the eye stands back.
const EARS: DVec3 = DVec3::new(0.0, 1.6, 0.0);

/// A sound whose file takes longer than this to come would no longer belong to its cause.
const LATEST: Duration = Duration::from_secs(2);

/// Cues that may wait for their files. The oldest give way.
const MAX_WAITING: usize = 256;

/// Wrong names that are told. A script may make up any number.
const MAX_MISTAKES: usize = 16;

/// The metres at which speech has faded away.
const EARSHOT: f64 = 40.0;

/// A sound that is to play once.
struct Shot {
    name: String,
    maker: Option<FrameId>,
    reach: Reach,
    cued_at: Duration,
}

#[derive(Default)]
pub(crate) struct Hearing {
    /// There is none unless a user sits before a window and wants sound.
    speaker: Option<Speaker>,
    /// The Sounds, each with when its sound or its `playing` last changed.
    loops: BTreeMap<FrameId, Duration>,
    shots: VecDeque<Shot>,
    /// Who has spoken, with each packet's number and bytes.
    spoken: Vec<(FrameId, u32, Vec<u8>)>,
    mistakes: BTreeSet<String>,
}

impl Hearing {
    pub(crate) fn aloud() -> Self {
        Self { speaker: Some(Speaker::default()), ..Self::default() }
    }

    pub(crate) fn show(&mut self, frame: FrameId, slots: &[(Arc<str>, Datum)], now: Duration) {
        if self.speaker.is_some() && slots.iter().any(|(slot, _)| matches!(&**slot, "sound" | "playing")) {
            self.loops.insert(frame, now);
        }
    }

    pub(crate) fn cue(&mut self, name: &str, args: &[Datum], now: Duration) {
        if let ("voice", &[Datum::Frame(speaker), Datum::Number(serial), Datum::Text(ref packet)]) =
            (name, args)
        {
            let packet = BASE64_STANDARD
                .decode(packet)
                .ok()
                .filter(|_| self.speaker.is_some() && self.spoken.len() < MAX_WAITING);
            self.spoken.extend(packet.map(|packet| (speaker, serial as u32, packet)));
        }
        let ("play", [Datum::Text(name), maker, at, volume, range]) = (name, args) else { return };
        let (Some(at), Some(_)) = (at.as_vector(), &self.speaker) else { return };
        if self.shots.len() == MAX_WAITING {
            self.shots.pop_front();
        }
        let maker = if let Datum::Frame(frame) = maker { Some(*frame) } else { None };
        let reach = Reach { at: at.into(), volume: number(volume), range: number(range) };
        self.shots.push_back(Shot { name: name.clone(), maker, reach, cued_at: now });
    }

    /// Brings the mixer up to the scene, and returns what an author should be told.
    pub(crate) fn update(&mut self, scene: &Scene, camera: &Camera, now: Duration) -> Vec<String> {
        let Some(speaker) = &self.speaker else { return Vec::new() };
        let mut notices = Vec::new();
        let mut find = |name: &str| {
            let sound = sound_called(name, scene);
            let is_mistake = sound.is_none() && !name.contains('.') && self.mistakes.len() < MAX_MISTAKES;
            if is_mistake && self.mistakes.insert(name.chars().take(40).collect()) {
                let names = built_in_names().collect::<Vec<_>>().join(", ");
                notices.push(format!(
                    "{:.44} is not a sound; name a file, or one of {names}",
                    format!("{name:?}")
                ));
            }
            sound
        };

        let mut loops = Vec::new();
        self.loops.retain(|&frame, &mut since| {
            let Some(slots) = scene.slots(frame) else { return false };
            let (Datum::Text(name), Datum::Bool(true)) = (slots.other("sound"), slots.other("playing"))
            else {
                return false;
            };
            let Some(at) = place(scene, frame) else { return false };
            let reach =
                Reach { at, volume: number(slots.other("volume")), range: number(slots.other("range")) };
            // The library keeps decoded only what is asked for.
            if (camera.feet + EARS).distance(at) < reach.range && !name.is_empty() {
                let seconds = now.saturating_sub(since).as_secs_f64();
                loops.extend(find(name).map(|sound| Source { maker: Some(frame.0), sound, reach, seconds }));
            }
            true
        });

        let mut shots = Vec::new();
        self.shots.retain(|shot| {
            if now.saturating_sub(shot.cued_at) > LATEST {
                return false;
            }
            let Some(sound) = find(&shot.name) else { return true };
            let at = shot.maker.and_then(|maker| place(scene, maker)).unwrap_or(shot.reach.at);
            let maker = shot.maker.map(|frame| frame.0);
            shots.push(Source { maker, sound, reach: Reach { at, ..shot.reach }, seconds: 0.0 });
            false
        });

        speaker.change(|mixer| {
            let listener = Listener { at: camera.feet + EARS, facing: camera.heading() };
            mixer.listen(listener, |maker| place(scene, FrameId(maker)));
            mixer.keep(loops);
            for (speaker, serial, packet) in self.spoken.drain(..) {
                let reach =
                    place(scene, speaker).map(|feet| Reach { at: feet + EARS, volume: 1.0, range: EARSHOT });
                reach.into_iter().for_each(|reach| mixer.speak(speaker.0, reach, serial, &packet));
            }
            shots.into_iter().for_each(|shot| mixer.once(shot));
        });
        notices
    }
}

/// A file's key has its extension, and so is no built-in name.
fn sound_called(name: &str, scene: &Scene) -> Option<Arc<Sound>> {
    match scene.library().get(name) {
        Some(Content::Sound(sound)) => Some(sound.clone()),
        _ => built_in(name),
    }
}

fn place(scene: &Scene, frame: FrameId) -> Option<DVec3> {
    Some(space_of(scene, frame)?.transform_point3(scene.slots(frame)?.pos))
}

fn number(value: &Datum) -> f64 {
    if let Datum::Number(number) = value { *number } else { 0.0 }
}
