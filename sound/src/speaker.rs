//! Plays a mixer on the system's device, from a thread that lives only while something sounds.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Mixer, device};

/// The device stays open through this much silence, so that it plays what it holds, and the next footstep
/// does not wait for it to wake.
const LINGER: Duration = Duration::from_secs(5);

/// How often a missing device is looked for, while there is something to hear.
const RETRY: Duration = Duration::from_secs(2);

#[derive(Default)]
struct State {
    mixer: Mixer,
    has_thread: bool,
    silent_since: Option<Instant>,
}

/// The device's end of a speaker.
#[derive(Clone, Default)]
pub(crate) struct Feed(Arc<Mutex<State>>);

impl Feed {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn fill(&self, out: &mut [[f32; 2]], rate: u32) {
        self.state().mixer.mix(out, rate);
    }

    pub(crate) fn is_wanted(&self) -> bool {
        let mut state = self.state();
        state.silent_since = state.mixer.is_idle().then(|| state.silent_since.unwrap_or_else(Instant::now));
        state.silent_since.is_none_or(|since| since.elapsed() < LINGER)
    }

    fn run(&self) {
        loop {
            // Many machines have no device, and that is nothing to tell their users.
            if device::play(self).is_err() {
                thread::sleep(RETRY);
                self.state().mixer.skip();
            }
            let mut state = self.state();
            if state.mixer.is_idle() {
                (state.has_thread, state.silent_since) = (false, None);
                return;
            }
        }
    }
}

#[derive(Default)]
pub struct Speaker(Feed);

impl Speaker {
    /// It never waits for the device.
    pub fn change(&self, change: impl FnOnce(&mut Mixer)) {
        let mut state = self.0.state();
        change(&mut state.mixer);
        if !state.has_thread && !state.mixer.is_idle() {
            let feed = self.0.clone();
            state.has_thread = thread::Builder::new().name("sound".into()).spawn(move || feed.run()).is_ok();
        }
    }
}

impl Drop for Speaker {
    fn drop(&mut self) {
        self.0.state().mixer.keep(Vec::new());
    }
}
