//! One process: a kernel and a protocol, joined as the real program's threads join them.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use goal_low::{Instruction, PeerId};
use orbi_kernel::{KINGDOM_MEMORY, Kernel, Source, SourceFile, StartError};
use orbi_net::{Destination, Protocol, Transmit};
use orbi_proc::{
    AssetEvent, Assets, Audience, Closure, Core, Input, Module, Net, NetEvent, Post, Records, Route,
};

use crate::clock::Clock;
use crate::disk::Disk;
use crate::files::{Files, offer};
use crate::keys::{identity_of, key_of, position_of};
use crate::record::Record;
use crate::trace::Trace;
use crate::wire::{Packet, address_of};

const WORLD: &str = "sim";

/// The date on which each simulation begins, in seconds since 1970.
const FIRST_DAY: u64 = 1_800_000_000;

/// What one step of a busy kernel costs, so that time passes beside a runaway.
const STEP: Duration = Duration::from_micros(500);

/// Steps in a row that cost nothing, each answering the modules' acknowledgements of the last.
const FREE_STEPS: usize = 256;

/// How long the program waits for a kernel that was told to quit.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Packets that wait for a paused process: about a socket's 4 MiB.
const SOCKET_BUFFER: usize = 3_500;

/// A process's command line, and its machine's clock.
#[derive(Clone, Copy, Default)]
pub struct Launch<'a> {
    /// A kingdom of one file, with the peer's name. A visitor has none.
    pub source: Option<&'a str>,
    /// In place of that, any kingdom.
    pub kingdom: Option<&'a Source>,
    pub at: Option<[f64; 2]>,
    pub fresh: bool,
    pub safe: bool,
    pub hosts: bool,
    /// Bytes that another's kingdom may hold. Only a program that has `orbi_meter`'s allocator counts them.
    pub memory: Option<usize>,
    /// Seconds that the clock gains in a second.
    pub drift: f64,
    /// Seconds by which the machine's date is ahead.
    pub wrong_date: i64,
}

/// Bytes of packets since the process started. One that is multicast is sent once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub sent: u64,
    pub received: u64,
}

pub struct Peer {
    pub key: PeerId,
    pub session: u64,
    pub record: Record,
    pub traffic: Traffic,
    pub files: Files,
    /// In place of `files`, real ones.
    pub depot: Option<Box<dyn Assets>>,
    pub(crate) name: String,
    clock: Clock,
    is_running: bool,
    paused_until: Option<Duration>,
    is_quitting: bool,
    /// The uptime at which a quitting kernel is no longer waited for.
    give_up_at: Option<Duration>,
    has_ended: bool,
    socket: Vec<Rc<Packet>>,
    kernel: Kernel,
    kernel_wake: Option<Duration>,
    /// As the kernel last said. Most packets give it nothing, and asking takes a look at each member.
    wants_net_input: bool,
    inputs: VecDeque<Input>,
    lines: VecDeque<String>,
    port: Port,
    /// The network's mailbox, which waits while the protocol has no room.
    posts: VecDeque<Closure<dyn Net>>,
    disk: Disk,
}

struct Port {
    protocol: Protocol,
    uptime: Duration,
    sent: Option<Vec<Vec<u8>>>,
    trace: Trace,
}

impl Net for Port {
    fn send(&mut self, route: Route, payload: Vec<u8>) {
        let Route { to, quality, priority } = &route;
        let (size, to) = (payload.len(), Named(to));
        self.trace.note_traffic("sends", format_args!("{size} B to {to}, {quality:?}, {priority:?}"));
        self.sent.iter_mut().for_each(|sent| sent.push(payload.clone()));
        self.protocol.send(self.uptime, route, payload);
    }

    fn withhold(&mut self, peer: PeerId, is_withheld: bool) {
        self.protocol.withhold(peer, is_withheld);
    }

    fn report(&mut self) {
        self.protocol.report();
    }
}

struct Named<'a>(&'a Audience);

impl std::fmt::Display for Named<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.0 {
            Audience::World => write!(out, "all"),
            Audience::Peer(peer) => write!(out, "#{}", position_of(peer)),
            Audience::Group(peers) => write!(out, "#{:?}", peers.iter().map(position_of).collect::<Vec<_>>()),
        }
    }
}

impl Peer {
    pub(crate) fn new(
        at: usize,
        name: &str,
        launch: Launch,
        saved: Records,
        record: Record,
        seed: u64,
        now: Duration,
    ) -> Result<Self, String> {
        let Launch { source, at: plot, fresh, safe, drift, wrong_date, .. } = launch;
        let (peer, trace) = (key_of(at), record.trace.clone());
        trace.note("STARTS", format_args!("as #{at}, with {} saved records", saved.len()));
        if drift != 0.0 || wrong_date != 0 {
            trace.note("clock", format_args!("gains {:.0} ppm, and is {wrong_date} s ahead", drift * 1e6));
        }
        let net = orbi_net::Config { world: WORLD.into(), peer, name: name.into(), nonce: seed, seed };
        let session = net.session();
        let config = orbi_kernel::Config {
            peer,
            identity: identity_of(at),
            name: name.into(),
            session,
            world: WORLD.into(),
            at: plot,
            display: true,
            lan: false,
            links: false,
            memory: launch.memory.unwrap_or(KINGDOM_MEMORY),
            color: false,
            saves: true,
            safe,
            fresh,
            hosts: launch.hosts,
            tape: Default::default(),
            started: (FIRST_DAY + now.as_secs()).saturating_add_signed(wrong_date),
        };
        let kingdom = source.map(|text| Source {
            name: name.into(),
            files: vec![SourceFile { path: "main.goal".into(), text: text.into() }],
        });
        let kernel = match Kernel::new(
            config,
            kingdom.or(launch.kingdom.cloned()).into_iter().collect(),
            saved.clone(),
        ) {
            Ok(kernel) => kernel,
            Err(StartError::Code(errors)) => panic!("{}", errors.join("\n")),
            Err(StartError::Save(fault)) => return Err(fault),
        };
        let protocol = Protocol::new(net, Duration::ZERO);
        let sent = record.keeps_history.then(Vec::new);
        Ok(Self {
            key: peer,
            session,
            record,
            traffic: Traffic::default(),
            files: Files::default(),
            depot: None,
            name: name.into(),
            clock: Clock::new(now, drift),
            is_running: true,
            paused_until: None,
            is_quitting: false,
            give_up_at: None,
            has_ended: false,
            socket: Vec::new(),
            kernel,
            kernel_wake: Some(Duration::ZERO),
            wants_net_input: true,
            inputs: VecDeque::new(),
            lines: VecDeque::new(),
            port: Port { protocol, uptime: Duration::ZERO, sent, trace: trace.clone() },
            posts: VecDeque::new(),
            disk: Disk::new(saved, trace),
        })
    }

    /// The line waits for the prompt, as one from a pipe does.
    pub fn type_line(&mut self, line: &str) {
        self.lines.push_back(line.into());
    }

    pub fn gesture(&mut self, instruction: Instruction) {
        self.record.trace.note("gesture", format_args!("{instruction:x?}"));
        self.inputs.push_back(Input::Instruction(instruction));
    }

    /// The author saves its kingdom's file.
    pub fn save_source(&mut self, text: &str) {
        self.files.source = Some((self.name.clone(), text.into()));
        self.inputs.push_back(Input::Assets(AssetEvent::Saved(offer(&self.name, text))));
    }

    pub fn give(&mut self, input: Input) {
        self.inputs.push_back(input);
    }

    pub fn drop_file(&mut self, path: &str, at: [f64; 3]) {
        self.inputs.push_back(Input::Drop { path: path.into(), at });
    }

    /// Hands the kernel a payload as if the peer `from` had sent it.
    pub fn inject(&mut self, from: usize, payload: Vec<u8>) {
        self.inputs.push_back(Input::Net(NetEvent::Message { from: key_of(from), payload }));
    }

    pub fn quit(&mut self) {
        self.record.trace.note("QUITS", format_args!(""));
        self.inputs.push_back(Input::Quit);
        self.is_quitting = true;
    }

    /// What has not reached the disk is lost.
    pub fn crash(&mut self) {
        if std::mem::take(&mut self.is_running) {
            self.record.trace.note("CRASHES", format_args!(""));
        }
    }

    pub fn is_running(&self) -> bool {
        self.is_running
    }

    pub fn is_paused(&self) -> bool {
        self.paused_until.is_some()
    }

    /// Whether it shows a prompt, with no line left to take.
    pub fn is_idle(&self) -> bool {
        self.record.is_ready && self.lines.is_empty()
    }

    /// What is on its disk.
    pub fn saved(&self) -> &Records {
        &self.disk.records
    }

    pub(crate) fn pause(&mut self, until: Duration) {
        self.record.trace.note("PAUSES", format_args!("until {:.4}", until.as_secs_f64()));
        self.paused_until = Some(until);
    }

    /// False if the process has not heard it.
    pub(crate) fn receive(&mut self, now: Duration, packet: Rc<Packet>) -> bool {
        let Transmit { to, bytes, .. } = &packet.transmit;
        if !self.is_running || matches!(*to, Destination::Group(it) if !self.port.protocol.listens_to(it)) {
            return false;
        }
        if self.is_paused() {
            self.socket.extend(Some(packet).filter(|_| self.socket.len() < SOCKET_BUFFER));
            return false;
        }
        self.traffic.received += bytes.len() as u64;
        self.port.protocol.handle_packet(self.clock.uptime(now), address_of(packet.from), bytes);
        true
    }

    pub(crate) fn wake(&self) -> Option<Duration> {
        if !self.is_running || self.is_paused() {
            return self.paused_until.filter(|_| self.is_running);
        }
        let kernel = [self.kernel_wake, self.give_up_at].into_iter().flatten().filter(|_| !self.has_ended);
        let uptime = kernel.chain(self.port.protocol.poll_timeout()).min();
        uptime.map(|uptime| self.clock.when(uptime)).into_iter().chain(self.disk.wake()).min()
    }

    /// Does all that is due, and hands `send` the packets.
    pub(crate) fn advance(&mut self, now: Duration, mut send: impl FnMut(Transmit)) {
        if self.is_running && self.paused_until.take_if(|until| *until <= now).is_some() {
            self.record.trace.note("RESUMES", format_args!("with {} packets waiting", self.socket.len()));
            std::mem::take(&mut self.socket).into_iter().for_each(|packet| _ = self.receive(now, packet));
        }
        if !self.is_running || self.is_paused() {
            return;
        }
        let uptime = self.clock.uptime(now);
        self.port.uptime = uptime;
        self.port.protocol.handle_timeout(uptime);
        if let written @ 1.. = self.disk.advance(now) {
            self.inputs.push_back(Input::Ack(Module::Store, written));
        }
        if !self.has_ended {
            self.run_kernel(now, uptime);
        }
        if self.is_quitting && !self.has_ended {
            let is_overdue = *self.give_up_at.get_or_insert(uptime + LAST_WORDS) <= uptime;
            self.has_ended = is_overdue || self.kernel.has_ended() && self.posts.is_empty();
        }
        if self.has_ended {
            self.port.protocol.leave(uptime);
        }
        while let Some(transmit) = self.port.protocol.poll_transmit(uptime) {
            self.traffic.sent += transmit.bytes.len() as u64;
            send(transmit);
        }
        if self.port.protocol.has_left() {
            self.disk.advance(Duration::MAX);
            self.record.trace.note("EXITS", format_args!(""));
            self.is_running = false;
        }
    }

    fn run_kernel(&mut self, now: Duration, uptime: Duration) {
        for _ in 0..FREE_STEPS {
            let has_input = self.feed(uptime);
            if has_input || self.kernel_wake.is_some_and(|wake| wake <= uptime) {
                let wake = self.kernel.step(uptime);
                self.kernel_wake = wake.map(|wake| if wake > uptime { wake } else { uptime + STEP });
                self.wants_net_input = self.kernel.wants_net_input();
            }
            self.serve_modules(now);
            if self.inputs.is_empty() {
                return;
            }
        }
        self.kernel_wake = Some(uptime + STEP);
    }

    /// False if there was nothing for the kernel.
    fn feed(&mut self, uptime: Duration) -> bool {
        if let Some(text) = self.lines.pop_front_if(|_| self.record.is_ready) {
            self.record.trace.note(">", format_args!("{text}"));
            (self.record.is_ready, self.record.value) = (false, None);
            self.inputs.push_back(Input::Line { text, echo: true });
        }
        self.inputs.extend(std::iter::from_fn(|| self.port.protocol.poll_notice()).map(Input::Notice));
        let mut has_input = !self.inputs.is_empty();
        self.inputs.drain(..).for_each(|input| self.kernel.handle(uptime, input));
        while self.wants_net_input
            && let Some(event) = self.port.protocol.poll_event()
        {
            if let NetEvent::Message { from, payload } = &event {
                let (size, from) = (payload.len(), position_of(from));
                self.record.heard.extend(self.record.keeps_history.then(|| (from, payload.clone())));
                self.record.trace.note_traffic("gets", format_args!("{size} B from #{from}"));
            }
            self.kernel.handle(uptime, Input::Net(event));
            (has_input, self.wants_net_input) = (true, self.kernel.wants_net_input());
        }
        has_input
    }

    fn serve_modules(&mut self, now: Duration) {
        while let Some(post) = self.kernel.poll_post() {
            match post {
                Post::Net(closure) => self.posts.push_back(closure),
                Post::Recorder(_) => unreachable!("no simulated peer records"),
                Post::Store(closure) => self.disk.post(now, closure),
                Post::Assets(closure) => {
                    let assets = self.depot.as_deref_mut().unwrap_or(&mut self.files);
                    closure(assets);
                    self.inputs.push_back(Input::Ack(Module::Assets, 1));
                    self.inputs.extend(std::iter::from_fn(|| assets.poll_event()).map(Input::Assets));
                }
                Post::Term(closure) => {
                    closure(&mut self.record);
                    self.inputs.push_back(Input::Ack(Module::Term, 1));
                }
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
        self.port.sent.iter_mut().for_each(|sent| self.record.sent.append(sent));
    }
}
