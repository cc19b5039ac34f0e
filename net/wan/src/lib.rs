//! Links between sites, on Zenoh. A packet's topic is a key expression, so Zenoh carries it once over each link
//! that has a listener beyond it, and over no other.
//!
//! Zenoh waits, and refuses a current-thread runtime, so it has a thread of its own here.

mod address;
mod bundle;
mod config;
mod keys;
mod tls;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use orbi_net::{Topic, Wan, WorldKey};
use zenoh::key_expr::KeyExpr;
use zenoh::pubsub::Subscriber;
use zenoh::qos::CongestionControl;
use zenoh::sample::{Locality, Sample};
use zenoh::{Session, Wait};

pub use crate::address::Address;
use crate::keys::Keys;
use crate::tls::{Aliases, Tunnels};

/// Packets that wait to be read, and turns' worth of them that wait for Zenoh. More are lost, as in a router.
const ARRIVALS: usize = 4096;
const DEPARTURES: usize = 256;

/// Notices that wait to be read.
const NOTICES: usize = 16;

/// How long the last packets have to leave. Zenoh itself may take 8 s to close.
const FAREWELL: Duration = Duration::from_millis(300);

type Packet = (Topic, Vec<u8>);

/// What Zenoh's threads and ours have in common.
struct Shared {
    arrivals: Sender<Packet>,
    notices: Sender<String>,
    wake: OnceLock<Box<dyn Fn() + Send + Sync>>,
    /// The topics to listen to, if they have changed.
    topics: Mutex<Option<BTreeSet<Topic>>>,
    /// The far ends of the links that are up.
    links: Mutex<Vec<String>>,
    aliases: Aliases,
    is_up: AtomicBool,
}

impl Shared {
    fn notice(&self, text: String) {
        let _ = self.notices.try_send(text);
        self.wake();
    }

    fn wake(&self) {
        self.wake.get().inspect(|wake| wake());
    }
}

/// Dropping it closes them.
pub struct Links {
    shared: Arc<Shared>,
    departures: Option<Sender<Vec<Packet>>>,
    arrivals: Receiver<Packet>,
    notices: Receiver<String>,
    /// Disconnects when Zenoh has closed.
    closed: Receiver<()>,
    topics: BTreeSet<Topic>,
}

impl Links {
    /// Fails if it cannot listen. It dials in the background, again and again, and says how that goes.
    pub fn open(
        world: &str,
        key: Option<&WorldKey>,
        listen: &[Address],
        connect: &[Address],
    ) -> Result<Self, String> {
        let cannot = |cause: &dyn std::fmt::Display| format!("cannot open the links: {cause}");
        let aliases = Aliases::default();
        let key_for_tls = key.filter(|_| listen.iter().chain(connect).any(|it| it.is_tls));
        let tunnels = key_for_tls
            .map(|key| Tunnels::new(key, aliases.clone()))
            .transpose()
            .map_err(|it| cannot(&it))?;
        let session = open_session(tunnels.as_ref(), listen, connect)?;
        let ((arrive, arrivals), (notice, notices)) = (bounded(ARRIVALS), bounded(NOTICES));
        let (wake, topics, links, is_up) = Default::default();
        let shared =
            Arc::new(Shared { arrivals: arrive, notices: notice, wake, topics, links, aliases, is_up });
        watch::start(&session, &shared, connect).map_err(|it| cannot(&it))?;

        let ((departures, orders), (is_open, closed)) = (bounded(DEPARTURES), bounded(0));
        let carrier = Carrier {
            session,
            keys: Keys::new(world, key),
            shared: shared.clone(),
            subscribers: BTreeMap::new(),
        };
        let carry = move || {
            carrier.run(&orders);
            drop((tunnels, is_open));
        };
        thread::Builder::new().name("links".into()).spawn(carry).map_err(|it| cannot(&it))?;
        Ok(Self { shared, departures: Some(departures), arrivals, notices, closed, topics: BTreeSet::new() })
    }
}

fn open_session(
    tunnels: Option<&Tunnels>,
    listen: &[Address],
    connect: &[Address],
) -> Result<Session, String> {
    // Each is tried first, and held until all have been: Zenoh's own errors name its source files.
    let mut held = Vec::new();
    let mut hold = |address: &Address| -> io::Result<String> {
        let tunnels = tunnels.filter(|_| address.is_tls);
        let listener = match tunnels {
            Some(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
            None => TcpListener::bind(address.host_and_port())?,
        };
        let bound = listener.local_addr()?;
        held.push(listener);
        tunnels.map_or(Ok(()), |it| it.listen(address, bound)).map(|()| bound.to_string())
    };
    let listen = listen.iter().map(|it| hold(it).map_err(|cause| format!("cannot listen at {it}: {cause}")));
    let listen = listen.collect::<Result<Vec<_>, _>>()?;
    let connect = connect.iter().map(|address| match tunnels.filter(|_| address.is_tls) {
        Some(tunnels) => tunnels
            .connect(address)
            .map(|it| it.to_string())
            .map_err(|cause| format!("cannot dial {address}: {cause}")),
        None => Ok(address.host_and_port()),
    });
    let connect = connect.collect::<Result<Vec<_>, _>>()?;
    drop(held);
    let session = config::build(&listen, &connect).and_then(|config| zenoh::open(config).wait());
    session.map_err(|cause| format!("cannot open the links: {cause}"))
}

impl Drop for Links {
    fn drop(&mut self) {
        self.departures = None;
        let _ = self.closed.recv_timeout(FAREWELL);
    }
}

impl Wan for Links {
    fn on_arrival(&mut self, wake: Box<dyn Fn() + Send + Sync>) {
        let _ = self.shared.wake.set(wake);
    }

    fn listen_to(&mut self, topics: BTreeSet<Topic>) {
        if topics != self.topics {
            self.topics.clone_from(&topics);
            *self.shared.topics.lock().unwrap() = Some(topics);
            self.put(Vec::new());
        }
    }

    fn put(&mut self, packets: Vec<Packet>) {
        self.departures.as_ref().inspect(|departures| _ = departures.try_send(packets));
    }

    fn poll_packet(&mut self) -> Option<Packet> {
        self.arrivals.try_recv().ok()
    }

    fn poll_notice(&mut self) -> Option<String> {
        self.notices.try_recv().ok()
    }

    fn is_up(&self) -> bool {
        self.shared.is_up.load(Ordering::Relaxed)
    }

    fn describe(&self) -> String {
        match &self.shared.links.lock().unwrap()[..] {
            [] => "no link is up".into(),
            links => format!("linked to {}", links.join(", ")),
        }
    }
}

struct Carrier {
    session: Session,
    keys: Keys,
    shared: Arc<Shared>,
    subscribers: BTreeMap<Topic, Subscriber<()>>,
}

impl Carrier {
    fn run(mut self, orders: &Receiver<Vec<Packet>>) {
        let mut last: Option<(Topic, KeyExpr)> = None;
        for packets in orders {
            if let Some(topics) = { self.shared.topics.lock().unwrap().take() } {
                self.listen_to(&topics);
            }
            for (topic, bytes) in bundle::pack(&packets) {
                // `Block` would stall for 5 s and then lose it anyway. The protocol repairs what is dropped.
                let key = last.take().filter(|it| it.0 == topic).map(|it| it.1);
                let Some(key) = key.or_else(|| self.keys.of(topic).try_into().ok()) else { continue };
                let put = self
                    .session
                    .put(&last.insert((topic, key)).1, bytes)
                    .congestion_control(CongestionControl::Drop);
                let _ = put.allowed_destination(Locality::Remote).wait();
            }
        }
        let _ = self.session.close().wait();
    }

    fn listen_to(&mut self, topics: &BTreeSet<Topic>) {
        self.subscribers.retain(|topic, _| topics.contains(topic));
        for &topic in topics {
            if self.subscribers.contains_key(&topic) {
                continue;
            }
            let shared = self.shared.clone();
            // It runs on Zenoh's thread, which all links share, so it never waits.
            let take = move |sample: Sample| {
                if sample.payload().len() <= bundle::LARGEST {
                    for packet in bundle::unpack(&sample.payload().to_bytes()) {
                        let _ = shared.arrivals.try_send((topic, packet.into()));
                    }
                    shared.wake();
                }
            };
            match self.session.declare_subscriber(self.keys.of(topic)).callback(take).wait() {
                Ok(subscriber) => _ = self.subscribers.insert(topic, subscriber),
                Err(cause) => self.shared.notice(format!("cannot listen on the links: {cause}")),
            }
        }
    }
}
