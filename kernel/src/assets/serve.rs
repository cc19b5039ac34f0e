//! Sending bytes to the members that ask: to a few at a time, who then serve the rest.

use std::collections::VecDeque;

use orbi_proc::{Audience, Priority, Quality, Route};

use super::File;
use crate::clock::Time;
use crate::limits::{CHUNK, CHUNKS_PER_STEP, FETCH_WINDOW, SERVE_BACKLOG, SERVE_LINGER, SERVED};
use crate::wire::Message;
use crate::world::World;

#[derive(Default)]
pub(super) struct Serving {
    /// They take turns.
    streams: VecDeque<Stream>,
}

struct Stream {
    to: u32,
    file: File,
    /// The bytes that are asked for and not yet sent.
    start: u32,
    end: u32,
    /// The uptime at which it gives up its place, if it has asked for no more.
    until: Time,
}

impl Serving {
    pub(super) fn forget(&mut self, member: u32) {
        self.streams.retain(|it| it.to != member);
    }
}

impl World {
    pub(crate) fn take_want_bytes(&mut self, from: u32, file: File, start: u32, end: u32) {
        let (now, streams) = (self.clock.uptime(), &mut self.assets.serving.streams);
        let at = streams.iter().position(|it| it.to == from && it.file == file);
        let unsent = at.and_then(|at| streams.remove(at)).filter(|it| it.end == start).map(|it| it.start);
        streams.retain(|it| it.start < it.end || now < it.until);
        let start = unsent.unwrap_or(start);
        let is_sound = start < end && end <= file.size && end - start <= FETCH_WINDOW;
        if is_sound && streams.len() < SERVED && self.assets.stock.has(file) {
            streams.push_back(Stream { to: from, file, start, end, until: now });
        } else {
            self.send_to(from, &Message::NoBytes { file });
        }
    }

    /// Gives whether there is more to do at once.
    pub(super) fn serve_chunks(&mut self) -> bool {
        let (mut sent, mut idle) = (0, 0);
        while idle < self.assets.serving.streams.len() && self.out.backlog(Priority::Bulk) < SERVE_BACKLOG {
            if sent == CHUNKS_PER_STEP {
                return true;
            }
            let Some(mut stream) = self.assets.serving.streams.pop_front() else { break };
            let Stream { to, file, start, end, .. } = stream;
            if !self.assets.stock.has(file) {
                self.send_to(to, &Message::NoBytes { file });
                continue;
            }
            idle += 1;
            if let Some(bundle) = (start < end).then(|| self.bundle(file)).flatten() {
                (stream.start, stream.until) = (end.min(start + CHUNK), self.clock.uptime() + SERVE_LINGER);
                let bytes = bundle[start as usize..stream.start as usize].into();
                let to = Audience::Peer(self.members[to as usize].id);
                let route = Route { to, quality: Quality::Ordered, priority: Priority::Bulk };
                self.post(route, &Message::Bytes { file, start, bytes });
                (sent, idle) = (sent + 1, 0);
            }
            self.assets.serving.streams.extend(Some(stream).filter(|it| it.start < file.size));
        }
        false
    }
}
