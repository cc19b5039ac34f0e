//! The system's microphone as Opus, from a thread that lives only while the user talks.

use std::sync::Arc;
use std::thread;

use ropus::{Application, Bitrate, Channels, Encoder};

use crate::device;
use crate::speech::{PACKET, RATE};

const BITS_A_SECOND: u32 = 24_000;
const LONGEST: usize = 400;

/// Dropping it shuts the device.
pub struct Microphone {
    _is_open: Arc<()>,
}

impl Microphone {
    /// `hear` gets a packet for each 20 ms, or once, why there will be none.
    pub fn open(mut hear: impl FnMut(Result<&[u8], String>) + Send + 'static) -> Self {
        let is_open = Arc::new(());
        let is_wanted = Arc::downgrade(&is_open);
        let listen = move || {
            let encoder = Encoder::builder(RATE, Channels::Mono, Application::Voip)
                .bitrate(Bitrate::Bits(BITS_A_SECOND));
            let Ok(mut encoder) = encoder.build() else { return };
            let (mut waiting, mut packet) = (Vec::new(), [0; LONGEST]);
            let outcome = device::record(&mut |samples| {
                waiting.extend(samples.iter().map(|it| (it * 32767.0) as i16));
                while waiting.len() >= PACKET && is_wanted.strong_count() > 0 {
                    let _ = encoder
                        .encode(&waiting[..PACKET], &mut packet)
                        .map(|length| hear(Ok(&packet[..length])));
                    waiting.drain(..PACKET);
                }
                is_wanted.strong_count() > 0
            });
            if let Err(cause) = outcome {
                hear(Err(cause.to_string()));
            }
        };
        let _ = thread::Builder::new().name("microphone".into()).spawn(listen);
        Self { _is_open: is_open }
    }
}
