//! One person's speech, from packets that come late, twice or never, to an even run of samples.

use std::collections::VecDeque;

use ropus::{Channels, DecodeMode, Decoder};

use crate::Reach;

/// Samples a second, and in a packet.
pub(crate) const RATE: u32 = 48_000;
pub(crate) const PACKET: usize = 960;

/// Packets that are gathered before any is played, and beyond which the oldest are dropped.
const CUSHION: usize = 5;
const BACKLOG: usize = 25;

/// Lost packets in a row that the decoder makes up for. A longer gap, or step back, begins a new utterance.
const PATCHED: i32 = 5;
const STRAGGLERS: i32 = 50;

/// Seconds without a packet after which a short utterance is played, and after which the speaker is forgotten.
const PATIENCE: f64 = 0.15;
const SILENCE: f64 = 1.0;

pub(crate) struct Speech {
    pub(crate) maker: u64,
    pub(crate) reach: Reach,
    decoder: Decoder,
    last: Option<u32>,
    samples: VecDeque<f32>,
    /// How far it is between the first two samples, while it plays.
    position: Option<f64>,
    waited: f64,
    gains: [f32; 2],
}

impl Speech {
    pub(crate) fn new(maker: u64, reach: Reach) -> Option<Self> {
        let (decoder, samples) = (Decoder::new(RATE, Channels::Mono).ok()?, VecDeque::new());
        Some(Self {
            maker,
            reach,
            decoder,
            last: None,
            samples,
            position: None,
            waited: 0.0,
            gains: [0.0; 2],
        })
    }

    pub(crate) fn add(&mut self, serial: u32, packet: &[u8]) {
        let step = self.last.map_or(1, |last| serial.wrapping_sub(last).cast_signed());
        if (-STRAGGLERS..=0).contains(&step) {
            return;
        }
        (self.last, self.waited) = (Some(serial), 0.0);
        let lost = if (1..=PATCHED + 1).contains(&step) { step - 1 } else { 0 };
        for packet in (0..lost).map(|_| &[][..]).chain([packet]) {
            let mut samples = [0; PACKET];
            let count = self.decoder.decode(packet, &mut samples, DecodeMode::Normal).unwrap_or(0);
            self.samples.extend(samples.iter().take(count).map(|&it| f32::from(it) / 32768.0));
        }
        if self.samples.len() > BACKLOG * PACKET {
            self.samples.drain(..self.samples.len() - CUSHION * PACKET);
        }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.waited > SILENCE
    }

    pub(crate) fn add_to(&mut self, out: &mut [[f32; 2]], rate: u32, wanted: [f32; 2], glide: f32) {
        self.waited += out.len() as f64 / f64::from(rate);
        let may_begin = self.samples.len() >= CUSHION * PACKET || self.waited > PATIENCE;
        let Some(mut position) = self.position.take().or(may_begin.then_some(0.0)) else { return };
        for frame in out {
            let (Some(&a), Some(&b)) = (self.samples.front(), self.samples.get(1)) else { return };
            for ((out, gain), wanted) in frame.iter_mut().zip(&mut self.gains).zip(wanted) {
                *gain += (wanted - *gain) * glide;
                *out += (a + (b - a) * position as f32) * *gain;
            }
            position += f64::from(RATE) / f64::from(rate);
            self.samples.drain(..self.samples.len().min(position as usize));
            position = position.fract();
        }
        self.position = Some(position);
    }
}

#[cfg(test)]
mod tests {
    use ropus::{Application, Encoder};

    use super::*;

    #[test]
    fn lost_packets_are_made_up_for_and_repeats_and_rubbish_do_no_harm() {
        let mut encoder = Encoder::builder(RATE, Channels::Mono, Application::Voip).build().unwrap();
        let mut speech = Speech::new(1, Reach { at: Default::default(), volume: 1.0, range: 1.0 }).unwrap();
        for serial in 0..20 {
            let tone: Vec<_> = (0..PACKET)
                .map(|at| (8000.0 * (at as f64 * std::f64::consts::TAU / 120.0).sin()) as i16)
                .collect();
            let mut packet = [0; 400];
            let length = encoder.encode(&tone, &mut packet).unwrap();
            (0..[1, 2, 1, 0, 1][serial as usize % 5]).for_each(|_| speech.add(serial, &packet[..length]));
        }
        assert_eq!(speech.samples.len(), 20 * PACKET);
        let mut out = vec![[0.0; 2]; 19 * PACKET];
        speech.add_to(&mut out, RATE, [1.0, 0.0], 1.0);
        let peaks: Vec<_> =
            out.chunks(PACKET).map(|it| it.iter().map(|it| it[0]).fold(0.0, f32::max)).collect();
        assert!(peaks[1..].iter().all(|&it| it > 0.02), "{peaks:?}");

        let mut state = 1u32;
        for serial in 20..3000 {
            let byte = |_| {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                (state >> 24) as u8
            };
            speech.add(serial, &(0..serial % 200).map(byte).collect::<Vec<_>>());
            assert!(speech.samples.len() <= BACKLOG * PACKET);
        }
    }
}
