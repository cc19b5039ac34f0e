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
