//! Core Audio and WASAPI.

use std::error::Error;
use std::sync::mpsc;
use std::time::Duration;

use cpal::ErrorKind::{DeviceChanged, RealtimeDenied, Xrun};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};

use crate::speaker::Feed;

/// Plays for as long as the feed is wanted.
pub(crate) fn play(feed: &Feed) -> Result<(), Box<dyn Error>> {
    let device = cpal::default_host().default_output_device().ok_or("no device")?;
    let config = device.default_output_config()?.config();
    let (rate, channels) = (config.sample_rate, usize::from(config.channels));
    let (source, mut block) = (feed.clone(), Vec::new());
    let fill = move |out: &mut [f32], _: &cpal::OutputCallbackInfo| {
        block.resize(out.len() / channels, [0.0; 2]);
        source.fill(&mut block, rate);
        out.fill(0.0);
        for (frame, pair) in out.chunks_mut(channels).zip(&block) {
            frame.iter_mut().zip(pair).for_each(|(out, sample)| *out = *sample);
        }
    };
    let (failures, failed) = mpsc::sync_channel(1);
    let fail = move |error: cpal::Error| {
        if !matches!(error.kind(), DeviceChanged | RealtimeDenied | Xrun) {
            let _ = failures.try_send(error);
        }
    };
    let stream = device.build_output_stream(config, fill, fail, None)?;
    stream.play()?;
    while feed.is_wanted() {
        if let Ok(error) = failed.recv_timeout(Duration::from_millis(200)) {
            return Err(error.into());
        }
    }
    Ok(())
}

/// Gives `hear` one channel at 48 kHz for as long as that says to go on.
pub(crate) fn record(hear: &mut dyn FnMut(&[f32]) -> bool) -> Result<(), Box<dyn Error>> {
    let device = cpal::default_host().default_input_device().ok_or("no device")?;
    let config = device.default_input_config()?.config();
    let (step, channels) = (48_000.0 / f64::from(config.sample_rate), usize::from(config.channels));
    let ((blocks, taken), mut owed) = (mpsc::sync_channel(64), 0.0);
    let take = move |samples: &[f32], _: &cpal::InputCallbackInfo| {
        let mut block = Vec::new();
        for frame in samples.chunks(channels) {
            owed += step;
            block.extend(std::iter::repeat_n(frame[0], owed as usize));
            owed %= 1.0;
        }
        let _ = blocks.try_send(block);
    };
    let stream = device.build_input_stream(config, take, |_: cpal::Error| {}, None)?;
    stream.play()?;
    while hear(&taken.recv_timeout(Duration::from_secs(5))?) {}
    Ok(())
}
