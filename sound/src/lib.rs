//! Positional sound: the mixer and the device.

#[cfg_attr(target_os = "linux", path = "device/pulse.rs")]
#[cfg_attr(any(target_os = "macos", target_os = "windows"), path = "device/cpal.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "macos", target_os = "windows")),
    path = "device/none.rs"
)]
mod device;
mod listener;
mod microphone;
mod mixer;
mod speaker;
mod speech;
mod synth;

pub use listener::{Listener, Reach};
pub use microphone::Microphone;
pub use mixer::{Mixer, Source};
pub use speaker::Speaker;
pub use synth::{built_in, built_in_names};
