//! Push to talk. Packets go from the microphone's thread straight to the kernel, however slow the picture is.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use goal_low::Datum;
use orbi_proc::{Input, Outlet, Request};
use orbi_sound::Microphone;

pub(crate) const KEY: &str = "t";

#[derive(Default)]
pub(crate) struct Talking {
    /// By a typed line.
    pub(crate) is_asked: bool,
    microphone: Option<Microphone>,
    serial: Arc<AtomicU32>,
}

impl Talking {
    pub(crate) fn update(&mut self, is_key_held: bool, kernel: impl FnOnce() -> Outlet) {
        let is_wanted = is_key_held || self.is_asked;
        if is_wanted == self.microphone.is_some() {
            return;
        }
        let (kernel, serial) = (kernel(), self.serial.clone());
        let call = |function, args| Input::Window(Request::Call { function, args });
        let _ = kernel.try_send(call("_talking", vec![Datum::Bool(is_wanted)]));
        let hear = move |packet: Result<&[u8], String>| {
            let _ = kernel.try_send(match packet {
                Ok(packet) => {
                    let serial = Datum::Number(serial.fetch_add(1, Ordering::Relaxed).into());
                    call("_voice", vec![serial, Datum::Text(BASE64_STANDARD.encode(packet))])
                }
                Err(cause) => {
                    Input::Notice(format!("nobody hears you, since there is no microphone: {cause}"))
                }
            });
        };
        self.microphone = is_wanted.then(|| Microphone::open(hear));
    }
}
