//! The synchronizing peer's side: one state for all screens, and one swap.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, UNIX_EPOCH};

use goal_low::PeerId;
use orbi_net::{Driver, Scope, WorldKey};
use orbi_proc::{Audience, Input, Mirror, Outlet};

use crate::Layout;
use crate::line::{self, Heard, Line, Message};
use crate::scene::{Change, Scene};

const FRAME: Duration = Duration::from_micros(16_667);

/// How long the others wait for a screen after the first has drawn, at least; and for a first. One that is later is
/// not waited for again until it has drawn something.
const PATIENCE: Duration = Duration::from_millis(250);
const LONGEST_FRAME: Duration = Duration::from_secs(2);

/// Changes in one message. An asset goes alone.
const BATCH: usize = 256;

pub struct Conductor {
    layout: Layout,
    driver: Driver,
    scene: Arc<Mutex<Scene>>,
}

/// Dropping it gives the wall back.
pub struct Conducting(Arc<AtomicBool>, Option<JoinHandle<()>>);

impl Drop for Conducting {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
        self.1.take().map(JoinHandle::join);
    }
}

impl Conductor {
    pub fn bind(layout: Layout, scope: Scope, key: Option<WorldKey>) -> Result<Self, String> {
        Ok(Self { driver: line::bind(&layout.name, "conductor", scope, key)?, layout, scene: Arc::default() })
    }

    pub fn mirror(&self) -> Mirror {
        self.scene.clone()
    }

    /// `user` is told of screens that come and go.
    pub fn start(self, user: Outlet) -> io::Result<Conducting> {
        let (Self { layout, driver, scene }, must_end) = (self, Arc::new(AtomicBool::new(false)));
        let (since, start) = (UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64, Instant::now());
        let (names, followers, newcomers) = Default::default();
        let mut baton = Baton {
            layout,
            line: Line::start(driver)?,
            scene,
            user,
            since,
            start,
            number: 0,
            names,
            followers,
            newcomers,
        };
        let flag = must_end.clone();
        let conduct = move || {
            while !flag.load(Ordering::Relaxed) {
                baton.frame();
            }
        };
        Ok(Conducting(must_end, Some(thread::Builder::new().name("conductor".into()).spawn(conduct)?)))
    }
}

#[derive(Default)]
struct Follower {
    drawn: u64,
    is_awaited: bool,
}

struct Baton {
    layout: Layout,
    line: Line,
    scene: Arc<Mutex<Scene>>,
    user: Outlet,
    since: u64,
    start: Instant,
    number: u64,
    names: BTreeMap<PeerId, String>,
    /// Those that get each change, and those that have yet to get the scene.
    followers: BTreeMap<PeerId, Follower>,
    newcomers: BTreeSet<PeerId>,
}

impl Baton {
    fn frame(&mut self) {
        let (start, waits) = (Instant::now(), self.layout.is_synchronized);
        let (changes, whole) = {
            let mut scene = self.scene.lock().unwrap();
            (scene.take_changes(), (!self.newcomers.is_empty()).then(|| scene.whole()))
        };
        let (now, newcomers) = (start - self.start, std::mem::take(&mut self.newcomers));
        self.send_changes(self.followers.keys().copied().collect(), now, false, changes);
        self.send_changes(newcomers.iter().copied().collect(), now, true, whole.unwrap_or_default());
        let awaited: Vec<_> = self.followers.iter().filter(|it| it.1.is_awaited).map(|it| *it.0).collect();
        self.followers.extend(newcomers.into_iter().map(|peer| (peer, Follower::default())));
        self.number += 1;
        let (all, number): (Arc<[PeerId]>, _) = (self.followers.keys().copied().collect(), self.number);
        if !all.is_empty() {
            self.line.send(Audience::Group(all.clone()), &Message::Draw { number, now, waits });
        }
        let mut deadline = start + LONGEST_FRAME;
        while waits && !all.is_empty() {
            let has_drawn = |peer| self.followers.get(peer).is_none_or(|it| it.drawn == number);
            if all.iter().any(has_drawn) {
                deadline = deadline.min(Instant::now() + PATIENCE.max(start.elapsed()));
            }
            if all.iter().any(has_drawn) && awaited.iter().all(has_drawn) || !self.listen(deadline) {
                self.line.send(Audience::Group(all), &Message::Swap(number));
                self.followers.values_mut().for_each(|it| it.is_awaited &= it.drawn == number);
                break;
            }
        }
        while self.listen(start + FRAME) {}
    }

    fn send_changes(&self, to: Arc<[PeerId]>, now: Duration, mut is_first: bool, changes: Vec<Change>) {
        let mut rest = changes.into_iter().peekable();
        while !to.is_empty() && (is_first || rest.peek().is_some()) {
            let more = std::iter::from_fn(|| rest.next_if(|it| !matches!(it, Change::Asset(..))));
            let mut changes: Vec<_> = more.take(BATCH).collect();
            changes.extend(changes.is_empty().then(|| rest.next()).flatten());
            self.line.send(
                Audience::Group(to.clone()),
                &Message::Changes { now, is_first: std::mem::take(&mut is_first), changes },
            );
        }
    }

    /// False if nothing came in time.
    fn listen(&mut self, deadline: Instant) -> bool {
        let Ok(heard) = self.line.heard.recv_deadline(deadline) else { return false };
        match heard {
            Heard::Joined(peer, name) => {
                self.names.insert(peer, name);
                self.line.send(Audience::Peer(peer), &Message::Conduct(self.since));
            }
            Heard::Message(peer, Message::Follow) => {
                self.followers.remove(&peer);
                self.newcomers.insert(peer);
                self.tell(peer, "shows your view");
            }
            Heard::Message(peer, Message::Drawn(number)) => {
                _ = self
                    .followers
                    .entry(peer)
                    .and_modify(|it| *it = Follower { drawn: number, is_awaited: true })
            }
            Heard::Message(peer, Message::Leave) => self.lose(peer, "is lent to another peer"),
            Heard::Left(peer) => {
                self.lose(peer, "has gone");
                self.names.remove(&peer);
            }
            Heard::Notice(text) => {
                _ = self.user.try_send(Input::Notice(format!("the wall {}: {text}", self.layout.name)))
            }
            Heard::Message(..) => {}
        }
        true
    }

    fn lose(&mut self, peer: PeerId, how: &str) {
        if self.followers.remove(&peer).is_some() | self.newcomers.remove(&peer) {
            self.tell(peer, how);
        }
    }

    fn tell(&self, peer: PeerId, what: &str) {
        let name = self.names.get(&peer).map_or("", String::as_str);
        let _ =
            self.user.try_send(Input::Notice(format!("the screen {name} of {} {what}", self.layout.name)));
    }
}
