//! One process: a kernel and a protocol, joined as the real program's threads join them.

use std::collections::VecDeque;
use std::time::Duration;

use goal_low::{Instruction, PeerId};
use orbi_kernel::{Kernel, Source};
use orbi_net::{Protocol, Transmit};
use orbi_proc::{Closure, Core, Input, Module, Net, NetEvent, Post, Route};

use crate::record::Record;
use crate::wire::address_of;

const WORLD: &str = "sim";

/// What one step of a busy kernel costs, so that time passes beside a runaway.
const STEP: Duration = Duration::from_micros(500);

pub struct Peer {
    pub record: Record,
    pub(crate) name: String,
    started: Duration,
    is_running: bool,
    kernel: Kernel,
    kernel_wake: Option<Duration>,
    inputs: VecDeque<Input>,
    lines: VecDeque<String>,
    port: Port,
    /// The network's mailbox, which waits while the protocol has no room.
    posts: VecDeque<Closure<dyn Net>>,
}

struct Port {
    protocol: Protocol,
    uptime: Duration,
    sent: Vec<Vec<u8>>,
}

impl Net for Port {
    fn send(&mut self, route: Route, payload: Vec<u8>) {
        self.sent.push(payload.clone());
        self.protocol.send(self.uptime, route, payload);
    }

    fn report(&mut self) {
        self.protocol.report();
    }
}

fn key_of(at: usize) -> PeerId {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&(at as u64 + 1).to_le_bytes());
    PeerId(key)
}

impl Peer {
    pub(crate) fn new(at: usize, name: &str, kingdom: Option<Source>, session: u64, now: Duration) -> Self {
        let peer = key_of(at);
        let config = orbi_kernel::Config {
            peer,
            name: name.into(),
            session,
            world: WORLD.into(),
            at: None,
            display: true,
            lan: false,
            color: false,
            saves: false,
            safe: false,
            started: 0,
        };
        let kernel =
            Kernel::new(config, kingdom.into_iter().collect(), Default::default()).unwrap_or_else(|error| {
                match error {
                    orbi_kernel::StartError::Code(errors) => panic!("{}", errors.join("\n")),
                    orbi_kernel::StartError::Save(fault) => panic!("{fault}"),
                }
            });
        let config =
            orbi_net::Config { world: WORLD.into(), peer, name: name.into(), session, seed: session };
        let protocol = Protocol::new(config, Duration::ZERO);
        Self {
            record: Record::default(),
            name: name.into(),
            started: now,
            is_running: true,
            kernel,
            kernel_wake: Some(Duration::ZERO),
            inputs: VecDeque::new(),
            lines: VecDeque::new(),
            port: Port { protocol, uptime: Duration::ZERO, sent: Vec::new() },
            posts: VecDeque::new(),
        }
    }

    /// The line waits for the prompt, as one from a pipe does.
    pub fn type_line(&mut self, line: &str) {
        self.lines.push_back(line.into());
    }

    pub fn gesture(&mut self, instruction: Instruction) {
        self.inputs.push_back(Input::Instruction(instruction));
    }

    /// Hands the kernel a payload as if the peer `from` had sent it.
    pub fn inject(&mut self, from: usize, payload: Vec<u8>) {
        self.inputs.push_back(Input::Net(NetEvent::Message { from: key_of(from), payload }));
    }

    pub fn quit(&mut self) {
        self.inputs.push_back(Input::Quit);
    }

    pub fn crash(&mut self) {
        self.is_running = false;
    }

    /// Whether it shows a prompt, with no line left to take.
    pub fn is_idle(&self) -> bool {
        self.record.is_ready && self.lines.is_empty()
    }

    pub(crate) fn receive(&mut self, now: Duration, from: usize, bytes: &[u8]) {
        if self.is_running {
            self.port.protocol.handle_packet(now - self.started, address_of(from), bytes);
        }
    }

    pub(crate) fn wake(&self) -> Option<Duration> {
        let wakes = self.kernel_wake.into_iter().chain(self.port.protocol.poll_timeout());
        wakes.min().filter(|_| self.is_running).map(|uptime| self.started + uptime)
    }

    /// Does all that is due, and gives the packets to send.
    pub(crate) fn advance(&mut self, now: Duration) -> Vec<Transmit> {
        if !self.is_running {
            return Vec::new();
        }
        let uptime = now - self.started;
        self.port.uptime = uptime;
        self.port.protocol.handle_timeout(uptime);
        loop {
            let has_input = self.feed(uptime);
            if has_input || self.kernel_wake.is_some_and(|wake| wake <= uptime) {
                let wake = self.kernel.step(uptime);
                self.kernel_wake = wake.map(|wake| if wake > uptime { wake } else { uptime + STEP });
            }
            self.serve_modules();
            if self.inputs.is_empty() {
                break;
            }
        }
        if self.kernel.has_ended() && self.posts.is_empty() {
            self.port.protocol.leave(uptime);
        }
        let transmits = std::iter::from_fn(|| self.port.protocol.poll_transmit(uptime)).collect();
        self.is_running = !self.port.protocol.has_left();
        transmits
    }

    /// False if there was nothing for the kernel.
    fn feed(&mut self, uptime: Duration) -> bool {
        if let Some(text) = self.lines.pop_front_if(|_| self.record.is_ready) {
            (self.record.is_ready, self.record.value) = (false, None);
            self.inputs.push_back(Input::Line { text, echo: true });
        }
        self.inputs.extend(std::iter::from_fn(|| self.port.protocol.poll_notice()).map(Input::Notice));
        let mut has_input = !self.inputs.is_empty();
        self.inputs.drain(..).for_each(|input| self.kernel.handle(uptime, input));
        while self.kernel.wants_net_input()
            && let Some(event) = self.port.protocol.poll_event()
        {
            self.kernel.handle(uptime, Input::Net(event));
            has_input = true;
        }
        has_input
    }

    fn serve_modules(&mut self) {
        while let Some(post) = self.kernel.poll_post() {
            match post {
                Post::Net(closure) => self.posts.push_back(closure),
                Post::Term(closure) => {
                    closure(&mut self.record);
                    self.inputs.push_back(Input::Ack(Module::Term, 1));
                }
                Post::Store(_) => self.inputs.push_back(Input::Ack(Module::Store, 1)),
                Post::Display(closure) => {
                    closure(&mut self.record);
                    self.inputs.push_back(Input::Ack(Module::Display, 1));
                }
            }
        }
        while let Some(closure) = self.posts.pop_front_if(|_| self.port.protocol.has_room()) {
            closure(&mut self.port);
            self.inputs.push_back(Input::Ack(Module::Net, 1));
        }
        self.record.sent.append(&mut self.port.sent);
    }
}
