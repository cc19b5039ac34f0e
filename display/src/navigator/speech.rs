//! Words: what the pointer was on as each of the user's was typed, and others' above their heads.

use std::time::Duration;

use glam::DVec3;
use goal_low::{Datum, FrameId};

use super::stage::{Stage, text, tidy};
use crate::layout::Label;
use crate::shape::Ray;

/// A longer line is no phrase, so the pointer is not asked about the rest.
const MOST_WORDS: usize = 16;

/// A click just after one of these, or after one and a noun, says what it means. Any other is the world's.
const POINTING_WORDS: [&str; 4] = ["that", "this", "it", "there"];

/// Metres beyond which the ground is only the horizon.
const FARTHEST_GROUND: f64 = 200.0;

/// What is said stands over the name tag for a while, as far as it fits on a tag.
const BUBBLE_LIFE: Duration = Duration::from_secs(6);
const BUBBLE_HEIGHT: f64 = 2.4;
const BUBBLE_LETTERS: usize = 48;
const MOST_BUBBLES: usize = 16;

#[derive(Default)]
pub(super) struct Speech {
    /// The chat line's words, each with its pointing as `phrases.goal` describes it.
    words: Vec<(String, Datum)>,
    /// The ray that was last asked about, and how many different ones have been.
    aim: [DVec3; 2],
    aims: u32,
    /// A phrase waits for a click.
    pub(super) is_unfinished: bool,
    /// Each speaker's avatar and words, and when they fade. Oldest first.
    bubbles: Vec<(FrameId, String, Duration)>,
}

/// What a ray is on: the Thing unless that is the ground, the point, and the normal there.
pub(super) fn pointed(ray: &Ray, stage: &Stage) -> Option<(Option<FrameId>, DVec3, DVec3)> {
    stage.pick(ray).map(|hit| (Some(hit.frame), hit.point, hit.normal)).or_else(|| {
        let distance = ray.meets_plane(DVec3::ZERO, DVec3::Y).filter(|&it| it < FARTHEST_GROUND)?;
        Some((None, ray.at(distance).with_y(0.0), DVec3::Y))
    })
}

impl Speech {
    fn pointing(&mut self, ray: Option<Ray>, stage: &Stage) -> Datum {
        let Some((ray, (thing, point, normal))) = ray.and_then(|ray| Some((ray, pointed(&ray, stage)?)))
        else {
            return Datum::Nil;
        };
        // A hand that rests on the mouse still trembles.
        if self.aim[0].distance(ray.from) > 0.05 || self.aim[1].distance(ray.along) > 0.01 {
            (self.aim, self.aims) = ([ray.from, ray.along], self.aims.wrapping_add(1));
        }
        let thing = thing.map_or(Datum::Nil, Datum::Frame);
        Datum::List(vec![thing, tidy(point), tidy(normal), Datum::Number(self.aims.into())])
    }

    pub(super) fn typed(&mut self, line: &str, ray: Option<Ray>, stage: &Stage) {
        let (before, now) = (std::mem::take(&mut self.words), self.pointing(ray, stage));
        for (at, word) in line.split_whitespace().take(MOST_WORDS).enumerate() {
            let word = word.trim_end_matches(['.', '!']);
            let known = before.get(at).filter(|known| known.0 == word);
            self.words.push(known.cloned().unwrap_or_else(|| (word.into(), now.clone())));
        }
    }

    pub(super) fn say(&mut self, line: &str, ray: Option<Ray>, stage: &mut Stage) {
        self.typed(line, ray, stage);
        let pointings = self.words.drain(..).map(|(_, pointing)| pointing).collect();
        stage.command("say", vec![text(line), Datum::List(pointings)]);
    }

    /// Gives whether words have taken the click: the one just typed, or those of an unfinished phrase.
    pub(super) fn take_click(&mut self, ray: Option<Ray>, stage: &mut Stage) -> bool {
        let pointing = self.pointing(ray, stage);
        let points = |word: &str| POINTING_WORDS.iter().any(|it| word.eq_ignore_ascii_case(it));
        match self.words.iter_mut().rev().take(2).find(|word| points(&word.0)) {
            Some(word) => word.1 = pointing,
            None if !self.is_unfinished => return false,
            None if pointing == Datum::Nil => {}
            None => stage.command("point", vec![pointing]),
        }
        true
    }

    pub(super) fn hear(&mut self, speaker: FrameId, words: &str, now: Duration) {
        self.bubbles.retain(|bubble| bubble.0 != speaker);
        self.bubbles.drain(..self.bubbles.len().saturating_sub(MOST_BUBBLES - 1));
        let mut letters = words.chars().filter(|letter| !letter.is_control());
        let mut shown: String = letters.by_ref().take(BUBBLE_LETTERS).collect();
        shown.extend(letters.next().map(|_| '…'));
        self.bubbles.push((speaker, format!("“{shown}”"), now + BUBBLE_LIFE));
    }

    /// Gives whether a bubble has faded.
    pub(super) fn advance(&mut self, now: Duration) -> bool {
        self.bubbles.extract_if(.., |bubble| bubble.2 <= now).count() > 0
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.bubbles.is_empty()
    }

    pub(super) fn labels(&self, viewer: Option<FrameId>, stage: &Stage) -> Vec<Label> {
        let seen = self.bubbles.iter().filter(|bubble| Some(bubble.0) != viewer);
        seen.filter_map(|(speaker, words, _)| {
            Some(Label {
                at: stage.place(*speaker)?.transform_point3(DVec3::Y * BUBBLE_HEIGHT),
                text: words.clone(),
            })
        })
        .collect()
    }
}
