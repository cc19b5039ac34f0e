//! Reads sounds.

use std::io::Cursor;
use std::ops::RangeInclusive;

use symphonia::core::errors::Error;
use symphonia::core::formats::TrackType;
use symphonia::core::formats::probe::Hint;
use symphonia::core::io::MediaSourceStream;

use crate::limits::{MAX_SAMPLES, MAX_SECONDS};
use crate::reading::Reading;

/// From below a telephone's to above a studio's.
const RATES: RangeInclusive<u32> = 1000..=384_000;

/// One channel of samples from -1 to 1.
#[derive(Debug, Default)]
pub struct Sound {
    /// Samples a second.
    pub rate: u32,
    pub samples: Vec<f32>,
}

impl Sound {
    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.rate.max(1))
    }
}

/// A sound comes from one place, so its channels are mixed.
pub(crate) fn read(bytes: &[u8], reading: &mut Reading<'_, '_>) -> Result<Sound, String> {
    let stream = MediaSourceStream::new(Box::new(Cursor::new(bytes)), Default::default());
    let probed =
        symphonia::default::get_probe().probe(&Hint::new(), stream, Default::default(), Default::default());
    let mut file = probed.map_err(cause)?;
    let track = file.default_track(TrackType::Audio).ok_or("it holds no sound")?;
    let codec = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or("it holds no sound")?;
    let mut decoder =
        symphonia::default::get_codecs().make_audio_decoder(codec, &Default::default()).map_err(cause)?;
    // A recorder that writes to a pipe states the greatest length that it can.
    let (track, stated) = (track.id, track.num_frames.filter(|&frames| frames <= MAX_SAMPLES as u64));

    let mut sound = Sound::default();
    let mut block = Vec::<f32>::new();
    loop {
        let packet = match file.next_packet() {
            Ok(Some(packet)) if packet.track_id == track => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            Err(Error::IoError(_) | Error::ResetRequired) if !sound.samples.is_empty() => break,
            Err(error) => return Err(cause(error)),
        };
        let decoded = match decoder.decode(&packet) {
            Ok(decoded) => decoded,
            // As in any player: an MP3 that was cut from a longer one starts with such frames.
            Err(Error::DecodeError(_)) => continue,
            Err(error) => return Err(cause(error)),
        };
        sound.rate = decoded.spec().rate();
        if !RATES.contains(&sound.rate) {
            return Err(format!("its rate of {} samples a second is not supported", sound.rate));
        }
        let seconds = MAX_SECONDS.min(MAX_SAMPLES / sound.rate as usize);
        if sound.samples.len() + decoded.frames() > seconds * sound.rate as usize {
            return Err(format!("it is longer than {seconds} seconds, which is the limit"));
        }
        let channels = decoded.spec().channels().count().max(1);
        block.resize(decoded.samples_interleaved(), 0.0);
        decoded.copy_to_slice_interleaved(&mut block);
        let mixed = block.chunks(channels).map(|frame| frame.iter().sum::<f32>() / channels as f32);
        sound.samples.extend(mixed.map(|sample| if sample.is_nan() { 0.0 } else { sample.clamp(-1.0, 1.0) }));
    }
    // An MP3's length may be only an estimate.
    if stated.is_some_and(|stated| (sound.samples.len() as u64) < stated * 9 / 10) {
        reading.warn("it is cut short or damaged, so a part of it is missing");
    }
    if sound.samples.is_empty() { Err("it holds no sound".into()) } else { Ok(sound) }
}

fn cause(error: Error) -> String {
    match error {
        Error::Unsupported(_) => "it is not a sound in WAV (PCM), Ogg Vorbis, FLAC or MP3".into(),
        Error::IoError(_) => "it is cut short".into(),
        _ => format!("it is damaged ({error})"),
    }
}
