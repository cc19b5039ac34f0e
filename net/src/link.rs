//! What this peer knows of one other process, member or not: its address, the handshake, and its silence.

use std::net::SocketAddr;
use std::time::Duration;

use orbi_proc::Priority;

use crate::agenda::Booking;
use crate::channel::Channel;
use crate::limits::{
    ADDRESS_SILENCE, FAR_SILENCE, FIRST_RETRY, FORGET_AFTER, HELLO_RETRY, PING_AFTER, PING_RETRY, SILENCE,
};
use crate::protocol::FAR;
use crate::wire::Stamp;

pub(crate) struct Link {
    pub(crate) address: SocketAddr,
    address_heard: Duration,
    heard: Duration,
    ping_at: Duration,
    /// Ours. Each is used for one channel at most, and the next is higher.
    pub(crate) epoch: u64,
    /// The highest that they have sent, or 0.
    pub(crate) their_epoch: u64,
    /// Whether they may become a member. Their epoch is not echoed otherwise, so they cannot think they are.
    pub(crate) is_welcome: bool,
    /// When they started, in microseconds on our clock. Delay only adds to it, so the lowest is kept.
    pub(crate) started: i64,
    /// The user has been told that they share a key with another process.
    pub(crate) is_known_twin: bool,
    pub(crate) hello_due: bool,
    hello_at: Duration,
    hello_pause: Duration,
    /// Their last hello's stamp, and when it came.
    pub(crate) stamp: (Stamp, Duration),
    pub(crate) booking: Booking,
    /// Present while they are a member.
    pub(crate) channel: Option<Box<Channel>>,
}

/// What a link's timers have found.
pub(crate) enum Verdict {
    Keep,
    Silent,
    Forget,
}

impl Link {
    pub(crate) fn new(now: Duration, address: SocketAddr, epoch: u64) -> Self {
        Self {
            address,
            address_heard: now,
            heard: now,
            ping_at: now + PING_AFTER,
            epoch,
            their_epoch: 0,
            is_welcome: false,
            started: i64::MAX,
            is_known_twin: false,
            hello_due: true,
            hello_at: now + FIRST_RETRY,
            hello_pause: FIRST_RETRY,
            stamp: (Stamp::default(), now),
            booking: Booking::default(),
            channel: None,
        }
    }

    /// Ends the channel and starts a new handshake, whose hellos also tell the other side.
    pub(crate) fn reset(&mut self, now: Duration, epoch: u64) -> Option<Box<Channel>> {
        (self.epoch, self.is_welcome, self.heard) = (epoch, false, now);
        self.greet(now);
        self.channel.take()
    }

    /// Sends a hello now, and again until the handshake is complete.
    pub(crate) fn greet(&mut self, now: Duration) {
        (self.hello_due, self.hello_at, self.hello_pause) = (true, now + FIRST_RETRY, FIRST_RETRY);
    }

    /// Notes a packet. Only a new one is a sign of life, but a copy still shows that its path works.
    pub(crate) fn hear(&mut self, now: Duration, source: SocketAddr, is_new: bool) {
        let is_better = self.address == FAR || self.address_heard + ADDRESS_SILENCE <= now;
        if source == self.address || is_new && is_better {
            (self.address, self.address_heard) = (source, now);
        }
        if is_new {
            self.heard = now;
            // The timer moves in steps, and so not with every packet.
            if self.ping_at < now + PING_AFTER - PING_RETRY {
                self.ping_at = now + PING_AFTER;
            }
        }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.channel.as_ref().is_some_and(|channel| channel.inbox.is_some())
    }

    pub(crate) fn is_quiet(&self, now: Duration) -> bool {
        self.heard + PING_AFTER <= now
    }

    fn silent_at(&self) -> Duration {
        self.heard + if self.address == FAR { FAR_SILENCE } else { SILENCE }
    }

    /// The priority of what it could send now.
    pub(crate) fn output(&self, now: Duration) -> Option<Priority> {
        if self.hello_due { Some(Priority::Urgent) } else { self.channel.as_ref()?.output(now) }
    }

    pub(crate) fn deadline(&self, now: Duration) -> Duration {
        let hello = if self.is_complete() { Duration::MAX } else { self.hello_at };
        hello.min(match &self.channel {
            Some(channel) => self.ping_at.min(self.silent_at()).min(channel.deadline(now)),
            None => self.heard + FORGET_AFTER,
        })
    }

    pub(crate) fn handle_timeout(&mut self, now: Duration) -> Verdict {
        if !self.is_complete() && self.hello_at <= now {
            self.hello_pause = HELLO_RETRY.min(2 * self.hello_pause);
            (self.hello_due, self.hello_at) = (true, now + self.hello_pause);
        }
        let silent_at = self.silent_at();
        match &mut self.channel {
            None if self.heard + FORGET_AFTER <= now => Verdict::Forget,
            None => Verdict::Keep,
            Some(_) if silent_at <= now => Verdict::Silent,
            Some(channel) => {
                if self.ping_at <= now {
                    self.ping_at = now + PING_RETRY;
                    channel.ping();
                }
                channel.handle_timeout(now);
                Verdict::Keep
            }
        }
    }
}
