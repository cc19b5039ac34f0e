//! Bob's kernel at the opening of the simulator's tour, with a kingdom and two members that have greeted it.
//! The input is what they send next. It must not panic or hang, and must still answer a typed line.
//!
//! An input is payloads with `BREAK` between them, each after a byte that says who sends it and what follows.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use goal_low::PeerId;
use orbi_kernel::{Config, Kernel, Source, SourceFile};
use orbi_proc::{Core, Input, Module, NetEvent, Post, Records};
use orbi_sim::Record;
use orbi_sim::tour::{NAMES, SOURCES, by_kind, opening, tour};

const BREAK: [u8; 4] = *b"\xfeMSG";
const BOB: usize = 1;
const OTHERS: [usize; 2] = [0, 2];

/// The steps in which a typed line must be answered, a tick apart: longer than any message may be held.
const PATIENCE: usize = 600;
const TICK: Duration = Duration::from_millis(17);

/// Seeds for each kind of message, and the payloads in a seed that is a stretch of the history.
const SAMPLES: usize = 6;
const STRETCH: usize = 8;

struct Opening {
    /// Each peer's key and session.
    peers: [(PeerId, u64); 3],
    greetings: Vec<(usize, Vec<u8>)>,
}

static OPENING: LazyLock<Opening> = LazyLock::new(|| {
    let sim = opening(0);
    Opening {
        peers: [0, 1, 2].map(|at| (sim[at].key, sim[at].session)),
        greetings: sim[BOB].record.heard.clone(),
    }
});

libfuzzer_sys::fuzz_target!(
    init: std::env::var_os("ORBI_SEEDS").into_iter().for_each(|folder| write_seeds(folder.as_ref())),
    |input: &[u8]| {
        let (mut bob, mut rest) = (Bob::new(), input);
        while let Some((&how, after)) = rest.split_first() {
            let end = after.windows(BREAK.len()).position(|it| it == BREAK).unwrap_or(after.len());
            let from = OTHERS[usize::from(how % 2)];
            bob.hear(from, &after[..end]);
            bob.step(Duration::ZERO);
            match how / 2 % 8 {
                1..4 => bob.step(TICK * u32::from(how / 16).pow(2)),
                4 => bob.leave(from),
                5 => bob.enter(". till <- add(1); . cart <- add(2); . radio <- beep(3)"),
                6 => bob.enter("task { claim(till) }"),
                _ => {}
            }
            rest = after.get(end + BREAK.len()..).unwrap_or_default();
        }
        // Long enough for what waits for code to give up.
        [1, 3].into_iter().for_each(|seconds| bob.step(Duration::from_secs(seconds)));
        bob.enter("print(\"still\", 1 + 1)");
        let has_answered = |bob: &Bob| bob.record.printed.iter().any(|line| line == "still 2");
        for _ in 0..PATIENCE {
            if !has_answered(&bob) {
                bob.step(TICK);
            }
        }
        assert!(has_answered(&bob), "a typed line gets no answer: {:?}", bob.record.errors);
    }
);

fn write_seeds(folder: &Path) {
    let write = |name: String, payloads: &[(usize, Vec<u8>)]| {
        let parts = payloads.iter().map(|(from, it)| [&[u8::from(*from == OTHERS[1])], &it[..]].concat());
        std::fs::write(folder.join(name), parts.collect::<Vec<_>>().join(&BREAK[..])).unwrap();
    };
    let mut sim = opening(0);
    let sent = tour(&mut sim);
    for (kind, payloads) in by_kind(&sent).iter().enumerate() {
        assert!(!payloads.is_empty(), "the tour sends no message of kind {kind}");
        for (at, payload) in payloads.iter().enumerate().step_by(payloads.len().div_ceil(SAMPLES)) {
            write(format!("kind-{kind}-{at}"), std::slice::from_ref(payload));
        }
    }
    for from in OTHERS {
        let payloads: Vec<_> = sent[from].iter().map(|it| (from, it.clone())).collect();
        for (at, stretch) in payloads.chunks(STRETCH).enumerate() {
            write(format!("stretch-{from}-{at}"), stretch);
        }
    }
}

struct Bob {
    kernel: Kernel,
    now: Duration,
    record: Record,
}

impl Bob {
    fn new() -> Self {
        let (peer, session) = OPENING.peers[BOB];
        let config = Config {
            peer,
            identity: orbi_sim::identity_of(BOB),
            name: NAMES[BOB].into(),
            session,
            world: "sim".into(),
            at: None,
            display: true,
            lan: false,
            links: false,
            memory: orbi_kernel::KINGDOM_MEMORY,
            color: false,
            saves: true,
            safe: false,
            fresh: false,
            hosts: false,
            tape: Default::default(),
            started: 0,
        };
        let files = vec![SourceFile { path: "main.goal".into(), text: SOURCES[BOB].into() }];
        let kernel = Kernel::new(config, vec![Source { name: NAMES[BOB].into(), files }], Records::new());
        let mut bob = Self { kernel: kernel.unwrap(), now: Duration::ZERO, record: Record::default() };
        bob.step(TICK);
        for at in OTHERS {
            let (peer, session) = OPENING.peers[at];
            bob.kernel
                .handle(bob.now, Input::Net(NetEvent::Joined { peer, session, name: NAMES[at].into() }));
        }
        for (from, payload) in &OPENING.greetings {
            bob.hear(*from, payload);
            bob.step(Duration::ZERO);
        }
        bob.step(TICK * 2);
        assert!(bob.record.shown("till").is_some(), "the greetings have not brought Ann's kingdom");
        bob
    }

    fn hear(&mut self, from: usize, payload: &[u8]) {
        let event = NetEvent::Message { from: OPENING.peers[from].0, payload: payload.into() };
        self.kernel.handle(self.now, Input::Net(event));
    }

    fn leave(&mut self, at: usize) {
        self.kernel.handle(self.now, Input::Net(NetEvent::Left { peer: OPENING.peers[at].0 }));
    }

    fn enter(&mut self, line: &str) {
        self.kernel.handle(self.now, Input::Line { text: line.into(), echo: true });
        self.step(TICK);
    }

    fn step(&mut self, after: Duration) {
        self.now += after;
        self.kernel.step(self.now);
        while let Some(post) = self.kernel.poll_post() {
            let module = match post {
                Post::Net(_) => Module::Net,
                Post::Store(_) => Module::Store,
                Post::Assets(_) => Module::Assets,
                Post::Recorder(_) => Module::Recorder,
                Post::Term(closure) => {
                    closure(&mut self.record);
                    Module::Term
                }
                Post::Display(closure) => {
                    closure(&mut self.record);
                    Module::Display
                }
            };
            self.kernel.handle(self.now, Input::Ack(module, 1));
        }
    }
}
