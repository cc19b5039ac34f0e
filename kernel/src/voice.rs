//! Speech goes, unreliably, to those who hold the speaker's avatar. The kernel does not look into it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use goal_lang::Value;
use goal_low::{Datum, FrameId};
use orbi_proc::{Priority, Quality, Route};

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::wire::Message;
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    // `false` while one may yet open, and `nil` if none will.
    ("", "_has-window()", "", Gives(|world, _| Ok(world.config.display.then_some(world.out.window.is_open).into()))),
    ("", "_send-voice(serial, packet)", "", Gives(|world, call| {
        if let Some(tag) = world.avatar(call.vm).and_then(|it| call.vm.tag(it)) {
            let (serial, packet) = (call.index(0)? as u32, call.text(1)?);
            world.speak(tag, serial, packet);
            world.record_cue("voice", &cue_of(world.frames[tag].id, serial, packet.into()));
        }
        Ok(Value::NIL)
    })),
];

/// Bytes of 20 ms, and packets that a member may send a second and at once: enough for a replay of eight who talk.
const LONGEST: usize = 400;
const RATE: [i64; 2] = [420, 200];

/// A cue has no bytes, so they are in base 64.
fn cue_of(frame: FrameId, serial: u32, packet: String) -> Vec<Datum> {
    vec![Datum::Frame(frame), Datum::Number(serial.into()), Datum::Text(packet)]
}

impl World {
    pub(crate) fn speak(&mut self, tag: u32, serial: u32, packet: &str) {
        if let Some((to, packet)) = self.audience_for(tag).zip(BASE64_STANDARD.decode(packet).ok()) {
            let route = Route { to, quality: Quality::Unreliable, priority: Priority::Urgent };
            self.post(route, &Message::Voice { frame: self.frames[tag].id, serial, packet });
        }
    }

    pub(crate) fn take_voice(&mut self, from: u32, frame: FrameId, serial: u32, packet: &[u8]) {
        if self.frames.held(frame).is_some_and(|tag| self.frames[tag].is_copy_from(from))
            && packet.len() <= LONGEST
            && !self.is_muted(from)
            && self.members[from as usize].speech.take(self.clock.uptime(), RATE, 0)
        {
            self.cue("voice", cue_of(frame, serial, BASE64_STANDARD.encode(packet)));
        }
    }
}
