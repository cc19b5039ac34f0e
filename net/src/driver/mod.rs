//! Runs the protocol over UDP multicast and links, in real time, for a kernel.
#![allow(clippy::disallowed_methods, reason = "the clock and the sockets live here")]

mod adapter;
mod error;
mod exchange;
mod hindrance;
mod network;
mod platform;

use std::future::poll_fn;
use std::net::SocketAddrV4;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use goal_low::PeerId;
use orbi_proc::{Input, MAILBOX_SIZE, Mailbox, Net, NetEvent, Outlet, Route};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;

pub use self::error::BindError;
use self::exchange::Exchange;
pub use self::exchange::Wan;
pub use self::hindrance::Hindrance;
use self::network::Network;
pub use self::network::Scope;
use crate::beacons::{Beacons, LOBBY};
use crate::limits::{OUTLET_RETRY, POST_WEIGHT, RESCAN, WRITES_PER_TURN};
use crate::{Config, Destination, Guard, group_of, port_of};

/// A world's sockets, bound and waiting to be run.
pub struct Driver {
    config: Config,
    guard: Guard,
    wan: Option<Box<dyn Wan>>,
    network: Network,
    lobby: Option<Network>,
    runtime: Runtime,
}

impl Driver {
    /// Opens the sockets and sends nothing. It does not wait, and starts no thread.
    pub fn bind(config: Config, guard: Guard, scope: Scope) -> Result<Self, BindError> {
        let runtime = Builder::new_current_thread().enable_io().enable_time().build();
        let runtime =
            runtime.map_err(|cause| BindError::System { doing: "start the network".into(), cause })?;
        let (network, lobby) = {
            let _context = runtime.enter();
            let group = SocketAddrV4::new(group_of(&config.world), port_of(&config.world));
            // A world goes on without its beacon, and a private one has none.
            (
                Network::open(&config.world, group, scope.clone())?,
                (!guard.is_private()).then(|| Network::open(&config.world, LOBBY, scope).ok()).flatten(),
            )
        };
        Ok(Self { config, guard, wan: None, network, lobby, runtime })
    }

    /// With a scope that reaches the LAN, this peer then bridges its site.
    pub fn with_links(self, wan: Box<dyn Wan>) -> Self {
        Self { wan: Some(wan), ..self }
    }

    /// For a group that is no world, and so is not to be listed among them.
    pub fn unlisted(self) -> Self {
        Self { lobby: None, ..self }
    }

    /// Serves `mailbox` on this thread until the kernel has ended, and then leaves the world.
    pub fn run(self, mailbox: Mailbox<dyn Net>, hindrance: Hindrance) {
        let mut station = Station {
            hindrance,
            beacons: Beacons::new(&self.config.world, self.network.reaches_lan()),
            lobby: self.lobby,
            worlds: None,
            exchange: Exchange::new(self.config, self.guard, self.network, self.wan),
            start: Instant::now(),
            rescan_at: RESCAN,
            outlet: mailbox.outlet(),
            refused: None,
            unacknowledged: 0,
        };
        self.runtime.block_on(station.run(mailbox));
    }
}

struct Station {
    hindrance: Hindrance,
    exchange: Exchange,
    /// The sockets on which worlds announce themselves, and the list that the kernel has yet to get.
    lobby: Option<Network>,
    beacons: Beacons,
    worlds: Option<Vec<(String, u16)>>,
    start: Instant,
    rescan_at: Duration,
    outlet: Outlet,
    /// What the outlet had no room for. All that follows it stays in the protocol, and slows its senders.
    refused: Option<Input>,
    unacknowledged: usize,
}

impl Net for Station {
    fn send(&mut self, route: Route, payload: Vec<u8>) {
        self.exchange.protocol.send(self.start.elapsed(), route, payload);
    }

    fn withhold(&mut self, peer: PeerId, is_withheld: bool) {
        self.exchange.protocol.withhold(peer, is_withheld);
    }

    fn report(&mut self) {
        self.exchange.protocol.report();
    }
}

impl Station {
    async fn run(&mut self, mailbox: Mailbox<dyn Net>) {
        let posted = Arc::new(Notify::new());
        let waker = posted.clone();
        mailbox.on_post(move || waker.notify_one());
        if let Some(wan) = &mut self.exchange.wan {
            let waker = posted.clone();
            wan.on_arrival(Box::new(move || waker.notify_one()));
        }
        let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
        loop {
            let is_busy = self.turn(&mailbox);
            if self.exchange.protocol.has_left() && self.hindrance.next_due().is_none() {
                return;
            }
            if !is_busy {
                timer.as_mut().reset((self.start + self.wake_at()).into());
                tokio::select! {
                    biased;
                    () = poll_fn(|context| self.exchange.network.poll_ready(context)) => {}
                    () = poll_fn(|context| self.lobby.as_ref().map_or(Poll::Pending, |it| it.poll_ready(context))) => {}
                    () = posted.notified() => {}
                    () = &mut timer => {}
                }
            }
        }
    }

    /// Does a bounded share of each job. True if one of them may have more.
    fn turn(&mut self, mailbox: &Mailbox<dyn Net>) -> bool {
        // Packets come before timers: after a stall, what was waiting for us is not overdue.
        let now = self.start.elapsed();
        let more_to_read = self.exchange.receive(now);
        self.exchange.protocol.handle_timeout(now);
        let served = self.serve(mailbox);
        if mailbox.is_finished() {
            self.exchange.protocol.leave(now);
        }
        let more_beacons = self.lobby.as_mut().is_some_and(|lobby| {
            lobby.flush();
            lobby.receive(|_, bytes| self.beacons.hear(now, bytes))
        });
        if self.rescan_at <= now {
            self.rescan_at = now + RESCAN;
            self.exchange.network.rescan();
            self.exchange.forget_strangers();
            self.tend_lobby(now);
        }
        self.exchange.tend(now);
        self.deliver();
        let more_to_write = self.transmit();
        more_to_read || more_beacons || more_to_write || served > 0
    }

    /// It shares the rescan's timer, so that an idle peer wakes no more often for it.
    fn tend_lobby(&mut self, now: Duration) {
        let Some(lobby) = &mut self.lobby else { return };
        lobby.rescan();
        if let Some(bytes) = self.beacons.announce(now, self.exchange.protocol.head_count()) {
            // Some networks drop multicast.
            let broadcast = lobby.reaches_lan().then_some(Destination::Broadcast);
            for to in broadcast.into_iter().chain([Destination::Group(*LOBBY.ip())]) {
                lobby.send(to, &bytes);
            }
        }
        self.worlds = self.beacons.poll_worlds(now).or(self.worlds.take());
    }

    /// Takes every post at once, so that none waits behind bulk, and holds the kernel back by late
    /// acknowledgements. They return one by one as the backlog drains, each for the kernel's most urgent.
    fn serve(&mut self, mailbox: &Mailbox<dyn Net>) -> usize {
        let served = (0..MAILBOX_SIZE).take_while(|_| mailbox.try_apply(self)).count();
        let owed = self.unacknowledged + served;
        self.unacknowledged = owed.min(self.exchange.protocol.excess().div_ceil(POST_WEIGHT) as usize);
        if self.unacknowledged < owed {
            mailbox.acknowledge(owed - self.unacknowledged);
        }
        served
    }

    fn deliver(&mut self) {
        while let Some(input) = self.refused.take().or_else(|| self.next_input()) {
            if let Err(input) = self.outlet.try_send(input) {
                self.refused = Some(input);
                return;
            }
        }
    }

    fn next_input(&mut self) -> Option<Input> {
        if let Some(notice) = self.exchange.poll_notice() {
            return Some(Input::Notice(notice));
        }
        if let Some(worlds) = self.worlds.take() {
            return Some(Input::Worlds(worlds));
        }
        let mut event = self.exchange.protocol.poll_event()?;
        if let NetEvent::Report(lines) = &mut event {
            lines.splice(1..1, self.exchange.describe());
        }
        Some(Input::Net(event))
    }

    fn transmit(&mut self) -> bool {
        let now = self.start.elapsed();
        self.exchange.network.flush();
        let (mut transmits, mut has_more) = (Vec::new(), true);
        for _ in 0..WRITES_PER_TURN {
            let passed = match self.hindrance.release(now) {
                Some(held) => Some(held),
                None if let Some(transmit) = self.exchange.protocol.poll_transmit(now) => {
                    self.hindrance.admit(now, transmit)
                }
                None => {
                    has_more = false;
                    break;
                }
            };
            transmits.extend(passed);
        }
        self.exchange.send(transmits);
        has_more
    }

    fn wake_at(&self) -> Duration {
        let retry_at = self.refused.is_some().then(|| self.start.elapsed() + OUTLET_RETRY);
        [self.exchange.protocol.poll_timeout(), retry_at, self.hindrance.next_due()]
            .into_iter()
            .flatten()
            .fold(self.rescan_at, Duration::min)
    }
}
