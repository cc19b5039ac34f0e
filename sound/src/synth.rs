//! The sounds that need no file. Each is worked out when it is first played.

use std::f32::consts::{PI, TAU};
use std::sync::{Arc, OnceLock};

use orbi_content::Sound;

/// Enough for these sounds, and quick to work out.
const RATE: u32 = 22_050;

/// The greatest sample of each, which leaves room for several at once.
const PEAK: f32 = 0.6;

/// The seconds over which a steady sound's end is blended into its start.
const SEAM: f32 = 0.25;

#[derive(Clone, Copy)]
enum Length {
    /// It fades to nothing by then.
    Once(f32),
    /// It loops without a seam.
    Steady(f32),
}
use Length::{Once, Steady};

/// Gives the sample at a time in seconds.
type Recipe = fn(f32, &mut Parts) -> f32;

const RECIPES: [(&str, Length, Recipe); 12] = [
    ("baa", Once(0.9), |t, parts| {
        let bleat = (TAU * 9.0 * t).sin();
        let throat = parts.saw(290.0 - 50.0 * t + 14.0 * bleat);
        let open = (t / 0.08).min(1.0);
        let mouth =
            parts.band(0, throat, 300.0 + 550.0 * open, 6.0) + parts.band(1, throat, 1650.0, 8.0) * open;
        mouth * (1.0 + 0.5 * bleat) * swell(t / 0.9).sqrt()
    }),
    ("beep", Once(0.18), |t, _| sine(880.0, t)),
    ("boo", Once(1.3), |t, parts| {
        let throat = parts.saw(170.0 + 90.0 * swell(t / 1.1) + 5.0 * sine(5.5, t)) + 0.3 * parts.noise();
        (parts.band(0, throat, 320.0, 5.0) + 0.3 * parts.band(1, throat, 800.0, 8.0)) * swell(t / 1.3)
    }),
    ("buzz", Once(0.45), |_, parts| {
        let reed = parts.saw(110.0);
        parts.band(0, reed, 400.0, 0.7)
    }),
    ("chime", Once(1.8), |t, _| bell(880.0, t)),
    ("click", Once(0.04), |t, parts| {
        let noise = parts.noise();
        (sine(1800.0, t) + parts.band(0, noise, 3000.0, 2.0)) * (-t * 160.0).exp()
    }),
    ("fanfare", Once(1.6), |t, _| {
        let notes = [(523.25, 0.0), (659.26, 0.12), (783.99, 0.24), (1046.5, 0.36)];
        notes.iter().filter(|note| t >= note.1).map(|&(pitch, start)| bell(pitch, t - start)).sum()
    }),
    ("hum", Steady(1.0), |t, _| sine(120.0, t) + 0.5 * sine(240.0, t) + 0.25 * sine(360.0, t)),
    ("pop", Once(0.12), |t, parts| (TAU * parts.phase(300.0 + 9000.0 * t)).sin() * (-t * 45.0).exp()),
    ("thud", Once(0.35), |t, parts| {
        let noise = parts.noise();
        let body = (TAU * parts.phase(60.0 + 120.0 * (-t * 30.0).exp())).sin();
        (body + 3.0 * parts.band(0, noise, 300.0, 1.0) * (-t * 40.0).exp()) * (-t * 14.0).exp()
    }),
    ("whoosh", Once(0.6), |t, parts| {
        let (noise, rush) = (parts.noise(), swell(t / 0.6));
        parts.band(0, noise, 300.0 + 1500.0 * rush, 1.5) * rush * rush
    }),
    ("wind", Steady(6.0), |t, parts| {
        let (noise, gust) = (parts.noise(), 0.6 * sine(1.0 / 6.0, t) + 0.4 * sine(0.5, t));
        let air = parts.band(0, noise, 420.0 + 180.0 * gust, 2.5);
        parts.band(1, air, 400.0, 0.6) * (1.0 + 0.5 * gust)
    }),
];

pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    RECIPES.iter().map(|recipe| recipe.0)
}

pub fn built_in(name: &str) -> Option<Arc<Sound>> {
    static MADE: [OnceLock<Arc<Sound>>; RECIPES.len()] = [const { OnceLock::new() }; RECIPES.len()];
    let index = built_in_names().position(|known| known == name)?;
    let (_, length, recipe) = RECIPES[index];
    Some(MADE[index].get_or_init(|| make(length, recipe).into()).clone())
}

fn make(length: Length, recipe: Recipe) -> Sound {
    let count = |seconds: f32| (seconds * RATE as f32) as usize;
    let mut parts = Parts { seed: 1, ..Parts::default() };
    let mut samples: Vec<_> = match length {
        Once(seconds) => 0..count(seconds),
        Steady(seconds) => 0..count(seconds) + count(SEAM),
    }
    .map(|at| recipe(at as f32 / RATE as f32, &mut parts))
    .collect();
    match length {
        Once(seconds) => {
            let tail = count(seconds / 5.0);
            samples.iter_mut().rev().zip(0..tail).for_each(|(sample, at)| *sample *= at as f32 / tail as f32);
            samples.iter_mut().zip(0..32).for_each(|(sample, at)| *sample *= at as f32 / 32.0);
        }
        Steady(seconds) => {
            for (at, beyond) in samples.split_off(count(seconds)).into_iter().enumerate() {
                samples[at] = beyond + (samples[at] - beyond) * at as f32 / count(SEAM) as f32;
            }
        }
    }
    let scale = PEAK / samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak));
    Sound { rate: RATE, samples: samples.into_iter().map(|sample| sample * scale).collect() }
}

fn sine(pitch: f32, t: f32) -> f32 {
    (TAU * (pitch * t).fract()).sin()
}

/// From 0 up to 1 and back, as `part` goes from 0 to 1.
fn swell(part: f32) -> f32 {
    (PI * part.min(1.0)).sin().max(0.0)
}

/// A struck bar, whose higher modes die sooner.
fn bell(pitch: f32, t: f32) -> f32 {
    [1.0, 2.76, 5.4].iter().map(|&mode| sine(pitch * mode, t) * (-t * 2.5 * mode).exp() / mode).sum()
}

/// What a recipe keeps from one sample to the next: an oscillator, noise and two filters.
#[derive(Default)]
struct Parts {
    phase: f32,
    seed: u32,
    filters: [[f32; 2]; 2],
}

impl Parts {
    /// From 0 to 1 in each cycle.
    fn phase(&mut self, pitch: f32) -> f32 {
        self.phase = (self.phase + pitch / RATE as f32).fract();
        self.phase
    }

    fn saw(&mut self, pitch: f32) -> f32 {
        2.0 * self.phase(pitch) - 1.0
    }

    fn noise(&mut self) -> f32 {
        self.seed = self.seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        self.seed.cast_signed() as f32 / i32::MAX as f32
    }

    /// What lies about `pitch`, by Chamberlin's filter, which is stable up to a sixth of the rate.
    fn band(&mut self, filter: usize, input: f32, pitch: f32, sharpness: f32) -> f32 {
        let [low, band] = &mut self.filters[filter];
        let step = 2.0 * (PI * pitch / RATE as f32).sin();
        *low += step * *band;
        *band += step * (input - *low - *band / sharpness);
        *band / sharpness
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_is_heard_and_loops_without_a_click() {
        for name in built_in_names() {
            let samples = &built_in(name).unwrap().samples;
            let mean = |of: fn(&f32) -> f32| samples.iter().map(of).sum::<f32>() / samples.len() as f32;
            assert!(mean(|it| it * it).sqrt() > 0.05 && mean(|it| *it).abs() < 0.02, "{name}");
            assert!((samples[0] - samples[samples.len() - 1]).abs() < 0.05, "{name}");
        }
    }

    #[test]
    fn the_manual_lists_each() {
        let manual = include_str!("../../docs/sound.md");
        assert_eq!(built_in_names().find(|name| !manual.contains(&format!("`\"{name}\"`"))), None);
    }
}
