//! A wall's group, as a queue in each direction. It stands where a kernel would, before the network's driver.

use std::collections::VecDeque;
use std::io;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use ed25519_dalek::SigningKey;
use goal_low::PeerId;
use orbi_net::{Config, Driver, Guard, Hindrance, Scope, WorldKey};
use orbi_proc::{
    Audience, Core, Input, MAILBOX_SIZE, NetEvent, Outlet, Post, Priority, Quality, Route, Switchboard,
};
use serde::{Deserialize, Serialize};

use crate::scene::Change;

const VERSION: u8 = 1;

/// Messages that may wait in each direction, and how often a full queue is tried again.
const QUEUE: usize = 64;
const RETRY: Duration = Duration::from_millis(2);

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    /// From a conductor: it has been one since so many microseconds after 1970.
    Conduct(u64),
    /// From a screen: it wants the whole scene, and all changes to it; or no more.
    Follow,
    Leave,
    /// With `is_first`, the scene begins anew.
    Changes {
        now: Duration,
        is_first: bool,
        changes: Vec<Change>,
    },
    /// All changes before this frame have been sent. Unless `waits`, it is shown as soon as it is drawn.
    Draw {
        number: u64,
        now: Duration,
        waits: bool,
    },
    Drawn(u64),
    Swap(u64),
}

pub(crate) enum Heard {
    Joined(PeerId, String),
    Left(PeerId),
    Message(PeerId, Message),
    Notice(String),
}

/// Each start is a new member.
pub(crate) fn bind(wall: &str, name: &str, scope: Scope, key: Option<WorldKey>) -> Result<Driver, String> {
    let mut chance = [[0; 32]; 2];
    getrandom::fill(chance.as_flattened_mut()).map_err(|cause| cause.to_string())?;
    let identity = SigningKey::from_bytes(&chance[0]);
    let peer = PeerId(identity.verifying_key().to_bytes());
    // No world's name has a tab.
    let config =
        Config { world: format!("wall\t{wall}"), peer, name: name.into(), nonce: 0, seed: peer.0[0].into() };
    let guard = Guard::new(&config, identity, chance[1], key);
    Driver::bind(config, guard, scope).map(Driver::unlisted).map_err(|cause| cause.to_string())
}

/// Dropping it leaves the group.
pub(crate) struct Line {
    pub(crate) heard: Receiver<Heard>,
    said: Sender<(Audience, Vec<u8>)>,
    bell: Outlet,
    driver: Option<JoinHandle<()>>,
}

impl Line {
    pub(crate) fn start(driver: Driver) -> io::Result<Self> {
        let ((switchboard, mailboxes), (tell, heard), (said, to_say)) =
            (Switchboard::new(), bounded(QUEUE), bounded(QUEUE));
        let mut relay = Relay { to_say, tell, untold: VecDeque::new(), unacknowledged: 0, has_ended: false };
        thread::Builder::new().name("wall".into()).spawn(move || switchboard.run(&mut relay, None))?;
        let driver = thread::Builder::new()
            .name("wall's net".into())
            .spawn(|| driver.run(mailboxes.net, Hindrance::none()))?;
        Ok(Self { heard, said, bell: mailboxes.term.outlet(), driver: Some(driver) })
    }

    /// Waits while the network is behind.
    pub(crate) fn send(&self, to: Audience, message: &Message) {
        let payload =
            postcard::to_extend(message, vec![VERSION]).expect("no part of it can fail to be written");
        let _ = self.said.send((to, payload));
        let _ = self.bell.try_send(Input::Interrupt);
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.bell.send(Input::Quit);
        self.driver.take().map(JoinHandle::join);
    }
}

struct Relay {
    to_say: Receiver<(Audience, Vec<u8>)>,
    tell: Sender<Heard>,
    untold: VecDeque<Heard>,
    unacknowledged: usize,
    has_ended: bool,
}

impl Core for Relay {
    fn handle(&mut self, _: Duration, input: Input) {
        self.untold.push_back(match input {
            Input::Net(NetEvent::Joined { peer, name, .. }) => Heard::Joined(peer, name),
            Input::Net(NetEvent::Left { peer }) => Heard::Left(peer),
            Input::Net(NetEvent::Message { from, payload }) => {
                match payload.strip_prefix(&[VERSION]).map(postcard::from_bytes) {
                    Some(Ok(message)) => Heard::Message(from, message),
                    _ => Heard::Notice("a member of the wall runs another version of orbi".into()),
                }
            }
            Input::Notice(text) => Heard::Notice(text),
            Input::Ack(_, count) => return self.unacknowledged -= count,
            Input::Quit => return self.has_ended = true,
            _ => return,
        });
    }

    fn step(&mut self, now: Duration) -> Option<Duration> {
        while let Some(heard) = self.untold.pop_front_if(|_| !self.tell.is_full()) {
            let _ = self.tell.try_send(heard);
        }
        (!self.untold.is_empty()).then_some(now + RETRY)
    }

    fn poll_post(&mut self) -> Option<Post> {
        let (to, payload) = (self.unacknowledged < MAILBOX_SIZE).then(|| self.to_say.try_recv().ok())??;
        self.unacknowledged += 1;
        let route = Route { to, quality: Quality::Ordered, priority: Priority::Normal };
        Some(Post::Net(Box::new(move |net| net.send(route, payload))))
    }

    fn wants_net_input(&self) -> bool {
        self.untold.is_empty()
    }

    fn has_ended(&self) -> bool {
        self.has_ended
    }
}
