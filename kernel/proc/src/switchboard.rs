//! Runs a pure kernel in real time, between its modules' threads.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::mailbox::Line;
use crate::mirror::reflect;
use crate::{Assets, Core, Display, Input, Mailbox, Mirror, Module, Net, Post, Recorder, Store, Term};

/// Inputs taken from one module between two steps, so that a flood from one cannot starve the others.
const INPUTS_PER_STEP: usize = 64;

/// How long a kernel that was told to quit may wait for a stuck module to take its last posts.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// How often an order to quit that waits for assets looks whether they have come.
const DEFERRAL_POLL: Duration = Duration::from_millis(10);

pub struct Mailboxes {
    pub term: Mailbox<dyn Term>,
    pub net: Mailbox<dyn Net>,
    pub display: Mailbox<dyn Display>,
    pub store: Mailbox<dyn Store>,
    pub assets: Mailbox<dyn Assets>,
    pub recorder: Mailbox<dyn Recorder>,
}

pub struct Switchboard {
    term: Line<dyn Term>,
    net: Line<dyn Net>,
    display: Line<dyn Display>,
    store: Line<dyn Store>,
    assets: Line<dyn Assets>,
    recorder: Line<dyn Recorder>,
    /// How long an order to quit waits for assets that are on their way.
    patience: Duration,
    mirrors: Vec<Mirror>,
    doorbell: Receiver<()>,
    /// Keeps the bell connected after every module has gone.
    _bell_pull: Sender<()>,
}

impl Switchboard {
    pub fn new() -> (Self, Mailboxes) {
        let (pull, doorbell) = bounded(1);
        let (term, term_box) = Line::new(&pull);
        let (net, net_box) = Line::new(&pull);
        let (display, display_box) = Line::new(&pull);
        let (store, store_box) = Line::new(&pull);
        let (assets, assets_box) = Line::new(&pull);
        let (recorder, recorder_box) = Line::new(&pull);
        let mailboxes = Mailboxes {
            term: term_box,
            net: net_box,
            display: display_box,
            store: store_box,
            assets: assets_box,
            recorder: recorder_box,
        };
        (
            Self {
                term,
                net,
                display,
                store,
                assets,
                recorder,
                patience: Duration::ZERO,
                mirrors: Vec::new(),
                doorbell,
                _bell_pull: pull,
            },
            mailboxes,
        )
    }

    /// For a peer whose last view is to be saved. A second order to quit does not wait.
    pub fn await_assets(&mut self, patience: Duration) {
        self.patience = patience;
    }

    pub fn mirror_display(&mut self, mirrors: Vec<Mirror>) {
        self.mirrors = mirrors;
    }

    /// Runs `core` on this thread until it has ended. After `lifetime` it is told to quit.
    pub fn run(self, core: &mut impl Core, lifetime: Option<Duration>) {
        let start = Instant::now();
        let mut quit_at = lifetime;
        let (mut deferred_until, mut give_up_at) = (None, None);
        // Batches that the store has not acknowledged, and whether one is from after the order to quit.
        let (mut unsaved, mut has_saved_last) = (0, false);
        while !core.has_ended() {
            let now = start.elapsed();
            let mut inputs = self.take_inputs(core.wants_net_input());
            if quit_at.take_if(|at| *at <= now).is_some() {
                inputs.push(Input::Quit);
            }
            if let Some(at) = inputs.iter().position(|input| matches!(input, Input::Quit))
                && deferred_until.is_none()
                && give_up_at.is_none()
            {
                inputs.remove(at);
                deferred_until = Some(now + self.patience);
            }
            // What the other inputs begin is waited for too.
            let is_settled = inputs.is_empty() && deferred_until.is_some() && !core.is_loading();
            if deferred_until.take_if(|until| *until <= now || is_settled).is_some() {
                inputs.push(Input::Quit);
            }
            let busy = !inputs.is_empty();
            for input in inputs {
                match input {
                    Input::Quit => give_up_at = give_up_at.or(Some(now + LAST_WORDS)),
                    Input::Ack(Module::Store, count) => unsaved -= count,
                    _ => {}
                }
                core.handle(now, input);
            }
            let next = core.step(now);
            let (posted, batches) = self.deliver(core);
            unsaved += batches;
            has_saved_last |= batches > 0 && give_up_at.is_some();
            // The kernel holds its last batch back while a slow disk works on the one before.
            let give_up_at = give_up_at.filter(|_| unsaved == 0 || has_saved_last);
            if give_up_at.is_some_and(|at| at <= now) {
                break;
            }
            let look_again = deferred_until.map(|_| now + DEFERRAL_POLL);
            if !busy && !posted && !core.has_ended() {
                self.sleep(start, [next, quit_at, look_again, give_up_at].into_iter().flatten().min());
            }
        }
    }

    fn take_inputs(&self, from_net: bool) -> Vec<Input> {
        let acks = [
            (Module::Term, self.term.take_acks()),
            (Module::Net, self.net.take_acks()),
            (Module::Display, self.display.take_acks()),
            (Module::Store, self.store.take_acks()),
            (Module::Assets, self.assets.take_acks()),
            (Module::Recorder, self.recorder.take_acks()),
        ];
        let acks = acks.into_iter().filter(|&(_, count)| count > 0);
        acks.map(|(module, count)| Input::Ack(module, count))
            .chain(self.term.inputs.try_iter().take(INPUTS_PER_STEP))
            .chain(self.display.inputs.try_iter().take(INPUTS_PER_STEP))
            .chain(self.store.inputs.try_iter().take(INPUTS_PER_STEP))
            .chain(self.assets.inputs.try_iter().take(INPUTS_PER_STEP))
            .chain(self.recorder.inputs.try_iter().take(INPUTS_PER_STEP))
            .chain(self.net.inputs.try_iter().take(if from_net { INPUTS_PER_STEP } else { 0 }))
            .collect()
    }

    /// Whether anything was posted, and how many batches to the store.
    fn deliver(&self, core: &mut impl Core) -> (bool, usize) {
        let (mut posted, mut batches) = (false, 0);
        while let Some(post) = core.poll_post() {
            posted = true;
            batches += usize::from(matches!(post, Post::Store(_)));
            match post {
                Post::Term(closure) => self.term.post(closure),
                Post::Net(closure) => self.net.post(closure),
                Post::Display(closure) if self.mirrors.is_empty() => self.display.post(closure),
                Post::Display(closure) => self.display.post(reflect(closure, self.mirrors.clone())),
                Post::Store(closure) => self.store.post(closure),
                Post::Assets(closure) => self.assets.post(closure),
                Post::Recorder(closure) => self.recorder.post(closure),
            }
        }
        (posted, batches)
    }

    fn sleep(&self, start: Instant, until: Option<Duration>) {
        // Ringing and timing out both mean "look again".
        match until.and_then(|until| start.checked_add(until)) {
            Some(deadline) if deadline <= Instant::now() => {}
            Some(deadline) => drop(self.doorbell.recv_deadline(deadline)),
            None => drop(self.doorbell.recv()),
        }
    }
}
