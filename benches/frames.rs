//! How long the meadow takes to draw while the kernel runs, and while it is stuck. The real kernel and
//! display run in this process, since nothing from outside can stall one thread of a peer.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use goal_low::PeerId;
use orbi_display::Offscreen;
use orbi_kernel::{Config, Kernel, Source, SourceFile};
use orbi_proc::{Core, Input, Mailboxes, Post, Records, Switchboard};

use crate::samples::Samples;
use crate::table::Table;

const WARM_UP_FRAMES: usize = 30;

/// The two cases take turns, so that noise falls on both.
const TURNS: usize = 5;
const FRAMES_PER_TURN: usize = 30;

pub(crate) fn measure(table: &Table) {
    let (switchboard, Mailboxes { term, net, display, store, assets }) = Switchboard::new();
    drop((term, net, store, assets));
    let outlet = display.outlet();
    let mut display = Offscreen::new(display, 1280, 720).unwrap_or_else(|error| panic!("{error}"));
    let gate = Arc::new(Mutex::new(()));
    let kernel_gate = gate.clone();
    let kernel =
        thread::spawn(move || switchboard.run(&mut Gated { kernel: meadow(), gate: kernel_gate }, None));

    let mut draw = |samples: &mut Samples, frames| {
        for _ in 0..frames {
            let start = Instant::now();
            display.frame().unwrap();
            samples.push(start.elapsed());
        }
    };
    draw(&mut Samples::default(), WARM_UP_FRAMES);
    let (mut free, mut stalled) = (Samples::default(), Samples::default());
    for _ in 0..TURNS {
        draw(&mut free, FRAMES_PER_TURN);
        let _shut = gate.lock().unwrap();
        draw(&mut stalled, FRAMES_PER_TURN);
    }
    drop(display);
    outlet.send(Input::Quit);
    kernel.join().unwrap();

    for (label, samples) in [("free", &free), ("stalled", &stalled)] {
        table.row(&format!("1280x720 with the kernel {label}, median"), samples.median_ms(), "ms", None);
        table.row(&format!("1280x720 with the kernel {label}, p99"), samples.percentile_ms(99), "ms", None);
    }
    table.row("stalled over free, medians", stalled.median_ms() / free.median_ms(), "x", Some(1.1));
}

fn meadow() -> Kernel {
    let file = SourceFile { path: "meadow.goal".into(), text: include_str!("../worlds/meadow.goal").into() };
    let config = Config {
        peer: PeerId([1; 32]),
        name: "ann".into(),
        session: 1,
        world: "frames".into(),
        at: None,
        display: true,
        lan: false,
        color: false,
        saves: false,
        safe: false,
        fresh: false,
        started: 0,
    };
    let kernel =
        Kernel::new(config, vec![Source { name: "meadow".into(), files: vec![file] }], Records::new());
    kernel.unwrap_or_else(|error| panic!("{error:?}"))
}

/// A kernel that stands still while another thread holds its gate.
struct Gated {
    kernel: Kernel,
    gate: Arc<Mutex<()>>,
}

impl Core for Gated {
    fn handle(&mut self, now: Duration, input: Input) {
        self.kernel.handle(now, input);
    }

    fn step(&mut self, now: Duration) -> Option<Duration> {
        drop(self.gate.lock());
        self.kernel.step(now)
    }

    fn poll_post(&mut self) -> Option<Post> {
        self.kernel.poll_post()
    }

    fn wants_net_input(&self) -> bool {
        self.kernel.wants_net_input()
    }

    fn has_ended(&self) -> bool {
        self.kernel.has_ended()
    }
}
