//! The ladder of qualities, and the choice of a rung that the machine can keep up.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

/// How much a picture may cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Quality {
    /// Plain, at half the width and height.
    Coarse,
    /// No shadows.
    Plain,
    /// No smoothing of edges.
    Brisk,
    /// The most that a software renderer can draw at an interactive rate.
    Fair,
    Rich,
    Fine,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edges {
    Stepped,
    /// Multisampling halves a software renderer's frame rate, so there a filter does the work.
    Filtered,
    Multisampled,
}

/// What a quality means.
pub(super) struct Settings {
    /// The window's pixels to one of the picture's, each way.
    pub(super) shrink: u32,
    pub(super) edges: Edges,
    /// Samples of the shadow map for a pixel, and the radius that they spread over, in texels.
    pub(super) shadow_taps: u32,
    pub(super) shadow_blur: f32,
    /// The side of each shadow map.
    pub(super) shadow_texels: u32,
    /// Of the ground and the sky, from 0 to 2.
    pub(super) detail: u32,
    /// Scales the detail of round shapes. A software renderer shades every sliver of a triangle as a
    /// block of sixteen pixels.
    pub(super) roundness: f32,
    /// A box whose radius is less than this part of its distance is lit once a face.
    pub(super) facets: f32,
    /// A solid is lit at its points if its radius in pixels, squared, is less than this for each triangle.
    pub(super) grain: f32,
    /// Frames that take longer step down. The more a step gives up, the longer it is put off.
    slowest: Duration,
}

impl Quality {
    /// From the cheapest.
    pub const ALL: [Self; 6] = [Self::Coarse, Self::Plain, Self::Brisk, Self::Fair, Self::Rich, Self::Fine];

    pub(super) fn settings(self) -> Settings {
        let ms = Duration::from_millis;
        let brisk = Settings {
            shrink: 1,
            edges: Edges::Stepped,
            shadow_taps: 1,
            shadow_blur: 0.5,
            shadow_texels: 1024,
            detail: 1,
            roundness: 0.55,
            facets: 0.08,
            grain: 300.0,
            slowest: ms(45),
        };
        let plain = Settings { shadow_taps: 0, shadow_texels: 1, detail: 0, slowest: ms(66), ..brisk };
        let fair = Settings { edges: Edges::Filtered, slowest: ms(36), ..brisk };
        let rich = Settings {
            shadow_taps: 5,
            shadow_blur: 1.4,
            shadow_texels: 2048,
            detail: 2,
            roundness: 1.0,
            facets: 0.03,
            grain: 20.0,
            slowest: ms(28),
            ..fair
        };
        match self {
            Self::Coarse => Settings { shrink: 2, slowest: Duration::MAX, ..plain },
            Self::Plain => plain,
            Self::Brisk => brisk,
            Self::Fair => fair,
            Self::Rich => rich,
            Self::Fine => Settings {
                edges: Edges::Multisampled,
                shadow_taps: 12,
                shadow_blur: 2.2,
                roundness: 1.3,
                facets: 0.0,
                grain: 0.0,
                slowest: ms(20),
                ..rich
            },
        }
    }
}

impl fmt::Display for Quality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["coarse", "plain", "brisk", "fair", "rich", "fine"][*self as usize])
    }
}

impl FromStr for Quality {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names = Self::ALL.map(|quality| quality.to_string());
        let at = names.iter().position(|known| known == name);
        at.map(|at| Self::ALL[at]).ok_or_else(|| format!("the qualities are {}", names.join(", ")))
    }
}

/// The median of this many frames is judged, so that a few long ones change nothing.
const ROUND: usize = 15;

/// A rung may cost this many times the one below it.
const STEP: u32 = 2;

/// Rounds with time to spare before a step up. Each step down after one up makes it four times as many.
const PATIENCE: u32 = 8;

/// Steps the quality down while frames are slow, and back up to where it began.
pub(super) struct Governor {
    quality: Quality,
    best: Quality,
    frames: Vec<Duration>,
    easy_rounds: u32,
    patience: u32,
    last_rose: bool,
}

impl Governor {
    pub(super) fn new(best: Quality) -> Self {
        Self { quality: best, best, frames: Vec::new(), easy_rounds: 0, patience: PATIENCE, last_rose: false }
    }

    /// The quality for the next frame, now that one has taken `time`.
    pub(super) fn after(&mut self, time: Duration) -> Quality {
        self.frames.push(time);
        let is_slow = |time: &&Duration| **time > self.quality.settings().slowest;
        if self.frames.iter().filter(is_slow).count() > ROUND / 2 {
            if std::mem::take(&mut self.last_rose) {
                self.patience = self.patience.saturating_mul(4);
            }
            (self.quality, self.easy_rounds) = (Quality::ALL[self.quality as usize - 1], 0);
            self.frames.clear();
        } else if self.frames.len() == ROUND {
            self.frames.sort();
            let above = Quality::ALL.get(self.quality as usize + 1).filter(|&&above| above <= self.best);
            let above = above.filter(|above| self.frames[ROUND / 2] * STEP < above.settings().slowest);
            self.easy_rounds = if above.is_some() { self.easy_rounds + 1 } else { 0 };
            if let Some(&above) = above.filter(|_| self.easy_rounds >= self.patience) {
                (self.quality, self.easy_rounds, self.last_rose) = (above, 0, true);
            }
            self.frames.clear();
        }
        self.quality
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Draws `frames`, which take `costs` by quality, and counts the steps.
    fn steps(governor: &mut Governor, costs: [u64; 6], frames: usize) -> usize {
        let step = |_: &usize| {
            let before = governor.quality;
            governor.after(Duration::from_millis(costs[before as usize])) != before
        };
        (0..frames).filter(step).count()
    }

    #[test]
    fn it_steps_down_under_load_and_back_up_to_where_it_began() {
        let mut governor = Governor::new(Quality::Fair);
        assert_eq!(steps(&mut governor, [20, 40, 80, 160, 320, 640], 16), 2);
        assert_eq!(
            (steps(&mut governor, [20, 40, 80, 160, 320, 640], 1000), governor.quality),
            (0, Quality::Plain)
        );
        assert_eq!((steps(&mut governor, [1; 6], 1000), governor.quality), (2, Quality::Fair));
    }

    #[test]
    fn a_few_long_frames_change_nothing() {
        let mut governor = Governor::new(Quality::Fine);
        for _ in 0..50 {
            assert_eq!(steps(&mut governor, [900; 6], 3) + steps(&mut governor, [9; 6], 10), 0);
        }
    }

    #[test]
    fn it_soon_stops_trying_a_rung_that_is_too_high() {
        let mut governor = Governor::new(Quality::Fine);
        let an_hour = 60 * 3600;
        assert!(steps(&mut governor, [1, 2, 3, 4, 5, 50], an_hour) <= 13);
        assert_eq!(governor.quality, Quality::Rich);
    }

    #[test]
    fn a_quality_is_read_as_it_is_written() {
        assert_eq!(Quality::ALL.map(|quality| quality.to_string().parse()), Quality::ALL.map(Ok));
        assert!("best".parse::<Quality>().unwrap_err().contains("brisk, fair"));
    }
}
