//! The driver, on loopback only, under a kernel that passes messages to and from the test.
#![allow(clippy::disallowed_methods, reason = "these tests use real sockets and threads")]

use std::net::{Ipv4Addr, UdpSocket};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use orbi_net::{BindError, Config, Driver, Guard, Scope, port_of};
use orbi_proc::{
    Audience, Closure, Core, Input, MAILBOX_SIZE, Net, NetEvent, Outlet, Post, Priority, Quality, Route,
    Switchboard,
};

use crate::cluster::payload;
use crate::guard::{identity, key};

const PATIENCE: Duration = Duration::from_secs(20);

struct Relay {
    posts: Receiver<Closure<dyn Net>>,
    events: Sender<NetEvent>,
    unacknowledged: usize,
    /// Ctrl-C turns it on and off.
    is_deaf: bool,
    has_ended: bool,
}

impl Core for Relay {
    fn handle(&mut self, _now: Duration, input: Input) {
        match input {
            Input::Net(event) => _ = self.events.send(event),
            Input::Ack(_, count) => self.unacknowledged -= count,
            Input::Interrupt => self.is_deaf = !self.is_deaf,
            Input::Quit => self.has_ended = true,
            _ => {}
        }
    }

    fn step(&mut self, _now: Duration) -> Option<Duration> {
        None
    }

    fn poll_post(&mut self) -> Option<Post> {
        let closure = (self.unacknowledged < MAILBOX_SIZE).then(|| self.posts.try_recv().ok())??;
        self.unacknowledged += 1;
        Some(Post::Net(closure))
    }

    fn wants_net_input(&self) -> bool {
        !self.is_deaf
    }

    fn has_ended(&self) -> bool {
        self.has_ended
    }
}

struct Peer {
    posts: Sender<Closure<dyn Net>>,
    events: Receiver<NetEvent>,
    terminal: Outlet,
    driver: JoinHandle<()>,
}

impl Peer {
    fn start(world: &str, index: usize) -> Self {
        let driver = bind(config(world, index), index).unwrap();
        let (switchboard, mailboxes) = Switchboard::new();
        let ((post, posts), (events, heard)) = (mpsc::channel(), mpsc::channel());
        let mut relay = Relay { posts, events, unacknowledged: 0, is_deaf: false, has_ended: false };
        thread::spawn(move || switchboard.run(&mut relay, Some(3 * PATIENCE)));
        let terminal = mailboxes.term.outlet();
        Self {
            posts: post,
            events: heard,
            terminal,
            driver: thread::spawn(move || driver.run(mailboxes.net, orbi_net::Hindrance::none())),
        }
    }

    fn pair(world: &str) -> [Self; 2] {
        let peers = [0, 1].map(|index| Self::start(world, index));
        for (index, peer) in peers.iter().enumerate() {
            assert!(matches!(peer.next(), NetEvent::Joined { peer, .. } if peer == key(1 - index)));
        }
        peers
    }

    fn post(&self, closure: Closure<dyn Net>) {
        self.posts.send(closure).unwrap();
        self.terminal.send(Input::Notice("wake up".into()));
    }

    fn send(&self, to: Audience, quality: Quality, payload: Vec<u8>) {
        self.post(Box::new(move |net| net.send(Route { to, quality, priority: Priority::Normal }, payload)));
    }

    fn next(&self) -> NetEvent {
        self.events.recv_timeout(PATIENCE).expect("no event came")
    }

    fn quit(self) {
        self.terminal.send(Input::Quit);
        self.driver.join().unwrap();
    }
}

fn config(world: &str, index: usize) -> Config {
    let world = format!("{world} {}", std::process::id());
    Config { world, peer: key(index), name: format!("peer {index}"), nonce: 1, seed: 0 }
}

fn bind(config: Config, index: usize) -> Result<Driver, BindError> {
    let guard = Guard::new(&config, identity(index), [index as u8; 32], None);
    Driver::bind(config, guard, Scope::Loopback)
}

fn message(from: usize, payload: Vec<u8>) -> NetEvent {
    NetEvent::Message { from: key(from), payload }
}

#[test]
fn two_peers_meet_talk_and_part() {
    let [one, other] = Peer::pair("talk");
    one.send(Audience::World, Quality::Ordered, payload(0, 5 << 20));
    assert!(other.next() == message(0, payload(0, 5 << 20)));
    other.send(Audience::Peer(key(0)), Quality::Unreliable, b"state".into());
    assert_eq!(one.next(), message(1, b"state".into()));

    one.post(Box::new(|net| net.report()));
    let NetEvent::Report(lines) = one.next() else { panic!("no report") };
    assert!(lines[1].ends_with("(127.0.0.1)") && lines[5].contains("peer 1"), "{lines:?}");

    other.send(Audience::World, Quality::Ordered, b"farewell".into());
    other.quit();
    assert_eq!([one.next(), one.next()], [message(1, b"farewell".into()), NetEvent::Left { peer: key(1) }]);
    one.quit();
}

#[test]
fn a_kernel_that_was_behind_gets_everything_in_order() {
    let [one, other] = Peer::pair("behind");
    other.terminal.send(Input::Interrupt);
    // More than the outlet, the window and the backlog hold. The report shows that a post still gets in.
    (0..5000).for_each(|number| one.send(Audience::World, Quality::Ordered, payload(number, 1000)));
    one.post(Box::new(|net| net.report()));
    assert!(matches!(one.next(), NetEvent::Report(_)));
    other.terminal.send(Input::Interrupt);
    (0..5000).for_each(|number| assert!(other.next() == message(0, payload(number, 1000))));
    [one, other].into_iter().for_each(Peer::quit);
}

#[test]
fn groups_beyond_one_sockets_worth_reach_their_members_by_multicast() {
    const GROUPS: usize = 45;
    let peers = [0, 1, 2, 3].map(|index| Peer::start("groups", index));
    peers
        .iter()
        .for_each(|peer| (0..3).for_each(|_| assert!(matches!(peer.next(), NetEvent::Joined { .. }))));
    // Each names another absent peer, which makes it a set of its own.
    for number in 0..GROUPS {
        peers[0].send(
            Audience::Group([1, 2, 10 + number].map(key).into()),
            Quality::Ordered,
            payload(number, 20_000),
        );
    }
    peers[0].send(Audience::World, Quality::Ordered, b"end".into());
    for peer in &peers[1..3] {
        (0..GROUPS).for_each(|number| assert!(peer.next() == message(0, payload(number, 20_000))));
    }
    peers[1..].iter().for_each(|peer| assert_eq!(peer.next(), message(0, b"end".into())));

    let [sent, _, _, outsider] = peers.each_ref().map(|peer| {
        peer.post(Box::new(|net| net.report()));
        let NetEvent::Report(lines) = peer.next() else { panic!("no report") };
        lines[2].split(['(', ' ']).filter_map(|word| word.parse().ok()).collect::<Vec<usize>>()
    });
    assert!(sent[1] < 3 * GROUPS * 20_000 / 2 && outsider[3] < GROUPS * 2000, "{sent:?} {outsider:?}");
    peers.into_iter().for_each(Peer::quit);
}

#[test]
fn a_busy_port_is_named_with_the_way_out() {
    let hold = |config: Config| {
        Some((UdpSocket::bind((Ipv4Addr::UNSPECIFIED, port_of(&config.world))).ok()?, config))
    };
    let (_holder, config) = (0..10).find_map(|attempt| hold(config(&format!("busy {attempt}"), 0))).unwrap();
    let port = port_of(&config.world).to_string();
    let error = bind(config, 0).err().unwrap();
    assert!(matches!(error, BindError::PortBusy { .. }));
    assert!(error.to_string().contains(&port) && error.to_string().contains("--world"), "{error}");
}
