//! How long the meadow takes to draw at each quality, and while the kernel is stuck. The real kernel and
//! display run in this process, since nothing from outside can stall one thread of a peer.

use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use goal_low::PeerId;
use orbi_display::{Offscreen, Quality};
use orbi_kernel::{Config, Kernel, Source, SourceFile};
use orbi_proc::{Closure, Core, Display, Input, Mailboxes, Outlet, Post, Records, Switchboard};

use crate::samples::Samples;
use crate::table::Table;

pub(crate) const SIZE: (u32, u32) = (1280, 720);

/// For the kernel to start, and the shaders to be compiled.
const WARM_UP: Duration = Duration::from_secs(2);

/// The two cases take turns, so that noise falls on both.
const TURNS: usize = 5;
const FRAMES_PER_TURN: usize = 30;

pub(crate) fn measure(table: &Table) {
    for quality in Quality::ALL {
        let mut meadow = Meadow::start(quality);
        let mut samples = Samples::default();
        meadow.draw(&mut samples, 2 * FRAMES_PER_TURN);
        let (figure, rate) = (format!("the meadow at 1280x720, {quality}"), 1e3 / samples.median_ms());
        if quality == Quality::Brisk {
            table.row_at_least(&figure, rate, "fps", 40.0);
        } else {
            table.row(&figure, rate, "fps", None);
        }
        meadow.end();
    }

    let mut meadow = Meadow::start(Quality::Brisk);
    println!("{:<11} drawn by {}", table.subject, meadow.display.context().get_opengl_renderer_string());
    let (mut free, mut stalled) = (Samples::default(), Samples::default());
    let gate = meadow.gate.clone();
    for _ in 0..TURNS {
        meadow.draw(&mut free, FRAMES_PER_TURN);
        let _shut = gate.lock().unwrap();
        meadow.draw(&mut stalled, FRAMES_PER_TURN);
    }
    meadow.end();

    for (label, samples) in [("free", &free), ("stalled", &stalled)] {
        table.row(&format!("brisk with the kernel {label}, median"), samples.median_ms(), "ms", None);
        table.row(&format!("brisk with the kernel {label}, p99"), samples.percentile_ms(99), "ms", None);
    }
    table.row("stalled over free, medians", stalled.median_ms() / free.median_ms(), "x", Some(1.1));
}

/// What is to go to the display with the kernel's next post. The kernel stands still while it is held.
type Gate = Arc<Mutex<Vec<Closure<dyn Display>>>>;

pub(crate) struct Meadow {
    pub(crate) display: Offscreen,
    gate: Gate,
    outlet: Outlet,
    kernel: JoinHandle<()>,
}

impl Meadow {
    pub(crate) fn start(quality: Quality) -> Self {
        let (switchboard, Mailboxes { display, .. }) = Switchboard::new();
        let outlet = display.outlet();
        let display =
            Offscreen::with_quality(display, SIZE, quality).unwrap_or_else(|error| panic!("{error}"));
        let gate = Gate::default();
        let kernel_gate = gate.clone();
        let kernel =
            thread::spawn(move || switchboard.run(&mut Gated { kernel: meadow(), gate: kernel_gate }, None));
        let (mut meadow, start) = (Self { display, gate, outlet, kernel }, Instant::now());
        while start.elapsed() < WARM_UP {
            meadow.display.frame().unwrap();
        }
        meadow.draw(&mut Samples::default(), 3);
        meadow
    }

    pub(crate) fn draw(&mut self, samples: &mut Samples, frames: usize) {
        for _ in 0..frames {
            let start = Instant::now();
            self.display.frame().unwrap();
            samples.push(start.elapsed());
        }
    }

    pub(crate) fn extras(&self) -> MutexGuard<'_, Vec<Closure<dyn Display>>> {
        self.gate.lock().unwrap()
    }

    pub(crate) fn end(self) {
        drop(self.display);
        self.outlet.send(Input::Quit);
        self.kernel.join().unwrap();
    }
}

fn meadow() -> Kernel {
    let file = SourceFile { path: "meadow.goal".into(), text: include_str!("../worlds/meadow.goal").into() };
    let identity = orbi_kernel::SigningKey::from_bytes(&[1; 32]);
    let config = Config {
        peer: PeerId(identity.verifying_key().to_bytes()),
        identity,
        name: "ann".into(),
        session: 1,
        world: "frames".into(),
        at: None,
        display: true,
        lan: false,
        links: false,
        memory: orbi_kernel::KINGDOM_MEMORY,
        color: false,
        saves: false,
        safe: false,
        fresh: false,
        hosts: false,
        tape: Default::default(),
        started: 0,
    };
    let kernel =
        Kernel::new(config, vec![Source { name: "meadow".into(), files: vec![file] }], Records::new());
    kernel.unwrap_or_else(|error| panic!("{error:?}"))
}

struct Gated {
    kernel: Kernel,
    gate: Gate,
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
        let post = self.kernel.poll_post()?;
        let Post::Display(post) = post else { return Some(post) };
        let extras = std::mem::take(&mut *self.gate.lock().unwrap());
        Some(Post::Display(Box::new(move |display| {
            post(display);
            extras.into_iter().for_each(|extra| extra(display));
        })))
    }

    fn wants_net_input(&self) -> bool {
        self.kernel.wants_net_input()
    }

    fn has_ended(&self) -> bool {
        self.kernel.has_ended()
    }
}
