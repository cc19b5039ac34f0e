//! Sounds in, two channels out. It knows of no device or clock.

use std::sync::Arc;

use glam::DVec3;
use orbi_content::Sound;

use crate::speech::Speech;
use crate::{Listener, Reach};

/// Sounds heard at once. An ear cannot tell more apart.
const MAX_HEARD: usize = 32;

/// People heard at once.
const MAX_SPEAKERS: usize = 16;

/// With those that are fading out or waiting for a turn.
const MAX_VOICES: usize = 4 * MAX_HEARD;

/// The seconds that a voice takes to follow a change in its gains: a step would click.
const GLIDE: f32 = 0.015;

/// The seconds over which a sound that plays once fades in and out, short enough to keep its attack.
const EDGE: f64 = 0.002;

/// A gain that nobody hears.
const SILENT: f32 = 1e-4;

/// Above this level the mix is turned down, by as much as keeps it under 1.
const KNEE: f32 = 0.7;

/// The seconds that it then takes to come up again.
const RECOVERY: f32 = 0.2;

#[derive(Clone, Debug)]
pub struct Source {
    /// What makes it, which may move.
    pub maker: Option<u64>,
    pub sound: Arc<Sound>,
    pub reach: Reach,
    /// How far into the sound it starts.
    pub seconds: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Once,
    Looping,
    Stopped,
}

struct Voice {
    source: Source,
    life: Life,
    /// In samples.
    position: f64,
    gains: [f32; 2],
    wanted: [f32; 2],
}

impl Voice {
    fn new(source: Source, life: Life, gains: [f32; 2]) -> Self {
        let position = source.seconds * f64::from(source.sound.rate) % source.sound.samples.len() as f64;
        Self { source, life, position, gains, wanted: gains }
    }

    fn is_silent(&self) -> bool {
        power(self.gains).max(power(self.wanted)) < SILENT * SILENT
    }

    fn is_over(&self) -> bool {
        match self.life {
            Life::Once => self.position >= self.source.sound.samples.len() as f64,
            Life::Looping => false,
            Life::Stopped => self.is_silent(),
        }
    }

    fn add_to(&mut self, out: &mut [[f32; 2]], rate: u32) {
        let sound = &*self.source.sound;
        let (length, step) = (sound.samples.len() as f64, f64::from(sound.rate) / f64::from(rate));
        let (edge, glide) = (EDGE * f64::from(sound.rate), 1.0 / (GLIDE * rate as f32));
        let (start, loops) = (self.position, self.life != Life::Once);
        self.position += step * out.len() as f64;
        if loops {
            self.position %= length;
        }
        if self.is_silent() {
            return;
        }
        for (index, frame) in out.iter_mut().enumerate() {
            let at = start + step * index as f64;
            let fade = if loops { 1.0 } else { (at.min(length - at) / edge).clamp(0.0, 1.0) as f32 };
            let sample = between(&sound.samples, at) * fade;
            for ((out, gain), wanted) in frame.iter_mut().zip(&mut self.gains).zip(self.wanted) {
                *gain += (wanted - *gain) * glide;
                *out += sample * *gain;
            }
        }
    }
}

/// Catmull and Rom's curve through the samples, which go round.
fn between(samples: &[f32], at: f64) -> f32 {
    let (index, length) = (at as usize, samples.len());
    let [a, b, c, d] = [length - 1, 0, 1, 2].map(|step| samples[(index + step) % length]);
    let t = (at - index as f64) as f32;
    b + 0.5 * t * (c - a + t * (2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a)))
}

fn power([left, right]: [f32; 2]) -> f32 {
    left * left + right * right
}

#[derive(Default)]
pub struct Mixer {
    listener: Listener,
    voices: Vec<Voice>,
    speeches: Vec<Speech>,
    /// The mix's recent peak.
    peak: f32,
}

impl Mixer {
    /// Moves the listener, and the sounds whose makers `place` still finds.
    pub fn listen(&mut self, listener: Listener, place: impl Fn(u64) -> Option<DVec3>) {
        self.listener = listener;
        for Voice { source, .. } in &mut self.voices {
            source.reach.at = source.maker.and_then(&place).unwrap_or(source.reach.at);
        }
    }

    /// A packet of Opus, if its speaker can be heard.
    pub fn speak(&mut self, maker: u64, reach: Reach, serial: u32, packet: &[u8]) {
        let is_heard = power(self.listener.gains(&reach)) > 0.0;
        if is_heard && self.speeches.len() < MAX_SPEAKERS && !self.speeches.iter().any(|it| it.maker == maker)
        {
            self.speeches.extend(Speech::new(maker, reach));
        }
        if let Some(speech) = self.speeches.iter_mut().find(|it| it.maker == maker && is_heard) {
            speech.reach = reach;
            speech.add(serial, packet);
        }
    }

    /// Makes these the sounds that loop. One that was looping already goes on from where it is.
    pub fn keep(&mut self, mut loops: Vec<Source>) {
        loops.retain(|source| self.loudness(source) > 0.0);
        loops.sort_by(|a, b| self.loudness(b).total_cmp(&self.loudness(a)));
        loops.truncate(MAX_HEARD);
        for voice in self.voices.iter_mut().filter(|voice| voice.life != Life::Once) {
            let old = &voice.source;
            let same =
                loops.iter().position(|it| it.maker == old.maker && Arc::ptr_eq(&it.sound, &old.sound));
            voice.life = Life::Stopped;
            if let Some(index) = same {
                (voice.source, voice.life) = (loops.remove(index), Life::Looping);
            }
        }
        loops.into_iter().for_each(|source| self.add(Voice::new(source, Life::Looping, [0.0; 2])));
    }

    /// Plays it to its end, if it can be heard now.
    pub fn once(&mut self, source: Source) {
        if self.loudness(&source) > 0.0 {
            let gains = self.listener.gains(&source.reach);
            self.add(Voice::new(source, Life::Once, gains));
        }
    }

    /// When full, it takes the place of the faintest voice, which is far down the ranks and so is silent.
    fn add(&mut self, voice: Voice) {
        if self.voices.len() < MAX_VOICES {
            return self.voices.push(voice);
        }
        let loudness = |voice: &Voice| power(self.listener.gains(&voice.source.reach));
        let faintest = self.voices.iter().map(loudness).enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        if let Some((index, _)) = faintest.filter(|&(_, faintest)| faintest < loudness(&voice)) {
            self.voices[index] = voice;
        }
    }

    fn loudness(&self, source: &Source) -> f32 {
        if source.sound.seconds() > 0.0 { power(self.listener.gains(&source.reach)) } else { 0.0 }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.voices.is_empty() && self.speeches.is_empty()
    }

    /// Nothing was played for a while, and what should have been must not come late.
    pub(crate) fn skip(&mut self) {
        self.voices.retain(|voice| voice.life == Life::Looping);
        self.speeches.clear();
    }

    /// Fills `out` with left and right, from -1 to 1, at `rate` frames a second.
    pub fn mix(&mut self, out: &mut [[f32; 2]], rate: u32) {
        self.choose();
        out.fill([0.0; 2]);
        self.voices.iter_mut().for_each(|voice| voice.add_to(out, rate));
        self.voices.retain(|voice| !voice.is_over());
        self.speeches.retain_mut(|speech| {
            speech.add_to(out, rate, self.listener.gains(&speech.reach), 1.0 / (GLIDE * rate as f32));
            !speech.is_over()
        });

        let decay = 1.0 - 1.0 / (RECOVERY * rate as f32);
        for frame in out {
            self.peak = (self.peak * decay).max(frame[0].abs()).max(frame[1].abs()).max(KNEE);
            if self.peak > KNEE {
                let level = KNEE + (1.0 - KNEE) * ((self.peak - KNEE) / (1.0 - KNEE)).tanh();
                *frame = frame.map(|sample| (sample * level / self.peak).clamp(-1.0, 1.0));
            }
        }
    }

    /// The loudest are heard, which of equals are the nearest.
    fn choose(&mut self) {
        for voice in &mut self.voices {
            let is_stopped = voice.life == Life::Stopped;
            voice.wanted = if is_stopped { [0.0; 2] } else { self.listener.gains(&voice.source.reach) };
        }
        self.voices.sort_by(|a, b| power(b.wanted).total_cmp(&power(a.wanted)));
        for voice in self.voices.iter_mut().skip(MAX_HEARD) {
            voice.wanted = [0.0; 2];
            if voice.position == 0.0 {
                voice.gains = [0.0; 2];
            }
        }
    }
}

#[cfg(test)]
mod tests;
