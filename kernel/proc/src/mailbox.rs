//! A module's two ends of its link with the kernel.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded};

use crate::{Closure, Input};

/// Closures that may wait in one mailbox. The kernel merges or holds back what it has beyond that.
pub const MAILBOX_SIZE: usize = 16;

/// Inputs that may wait for the kernel, per module.
const OUTLET_SIZE: usize = 256;

#[derive(Default)]
struct Signals {
    applied: AtomicUsize,
    closed: AtomicBool,
    waker: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

/// Where a module's closures wait.
pub struct Mailbox<M: ?Sized> {
    closures: Receiver<Closure<M>>,
    signals: Arc<Signals>,
    outlet: Outlet,
}

impl<M: ?Sized> Mailbox<M> {
    /// The way back to the kernel.
    pub fn outlet(&self) -> Outlet {
        self.outlet.clone()
    }

    /// For a module with an event loop of its own: `wake` is called after each post, and when the kernel
    /// ends. It runs on the kernel's thread and must not block. Only the first waker counts.
    pub fn on_post(&self, wake: impl Fn() + Send + Sync + 'static) {
        let _ = self.signals.waker.set(Box::new(wake));
    }

    /// Applies and acknowledges one closure if there is one. Never waits.
    pub fn try_serve(&self, module: &mut M) -> bool {
        self.closures.try_recv().map(|closure| self.apply(closure, module)).is_ok()
    }

    /// Applies one closure if there is one, and leaves it to the caller to [`acknowledge`](Self::acknowledge).
    /// A module that is full can so hold the kernel back, and still take an urgent post at once.
    pub fn try_apply(&self, module: &mut M) -> bool {
        self.closures.try_recv().map(|closure| closure(module)).is_ok()
    }

    /// Gives the kernel room for `count` more closures.
    pub fn acknowledge(&self, count: usize) {
        self.signals.applied.fetch_add(count, Ordering::Release);
        self.outlet.ring();
    }

    /// Waits for one closure, applies and acknowledges it. False once the kernel has ended and all is served.
    pub fn serve(&self, module: &mut M) -> bool {
        self.closures.recv().map(|closure| self.apply(closure, module)).is_ok()
    }

    /// True once the kernel has ended: nothing more will be posted.
    pub fn is_closed(&self) -> bool {
        self.signals.closed.load(Ordering::Acquire)
    }

    /// True once the kernel has ended and all is served.
    pub fn is_finished(&self) -> bool {
        self.is_closed() && self.closures.is_empty()
    }

    fn apply(&self, closure: Closure<M>, module: &mut M) {
        closure(module);
        self.acknowledge(1);
    }
}

/// A module's bounded queue of input for the kernel.
#[derive(Clone)]
pub struct Outlet {
    inputs: Sender<Input>,
    doorbell: Sender<()>,
}

impl Outlet {
    /// Waits while the queue is full. Input for a kernel that has ended is dropped.
    pub fn send(&self, input: Input) {
        let _ = self.inputs.send(input);
        self.ring();
    }

    /// Never waits: a full queue gives the input back.
    pub fn try_send(&self, input: Input) -> Result<(), Input> {
        let sent = self.inputs.try_send(input);
        self.ring();
        match sent {
            Err(TrySendError::Full(input)) => Err(input),
            _ => Ok(()),
        }
    }

    fn ring(&self) {
        // A full bell has been rung already.
        let _ = self.doorbell.try_send(());
    }
}

/// The kernel's end of one module's link. Dropping it tells the module that the kernel has ended.
pub(crate) struct Line<M: ?Sized> {
    closures: Sender<Closure<M>>,
    signals: Arc<Signals>,
    pub(crate) inputs: Receiver<Input>,
}

impl<M: ?Sized> Line<M> {
    pub(crate) fn new(doorbell: &Sender<()>) -> (Self, Mailbox<M>) {
        let (post, closures) = bounded(MAILBOX_SIZE);
        let (send, inputs) = bounded(OUTLET_SIZE);
        let signals = Arc::<Signals>::default();
        let outlet = Outlet { inputs: send, doorbell: doorbell.clone() };
        (Self { closures: post, signals: signals.clone(), inputs }, Mailbox { closures, signals, outlet })
    }

    pub(crate) fn post(&self, closure: Closure<M>) {
        match self.closures.try_send(closure) {
            Ok(()) => self.wake(),
            // A module that has gone takes everything, so that nothing waits for it.
            Err(TrySendError::Disconnected(_)) => {
                self.signals.applied.fetch_add(1, Ordering::Release);
            }
            Err(TrySendError::Full(_)) => unreachable!("the kernel posts only into acknowledged room"),
        }
    }

    pub(crate) fn take_acks(&self) -> usize {
        self.signals.applied.swap(0, Ordering::Acquire)
    }

    fn wake(&self) {
        if let Some(wake) = self.signals.waker.get() {
            wake();
        }
    }
}

impl<M: ?Sized> Drop for Line<M> {
    fn drop(&mut self) {
        self.signals.closed.store(true, Ordering::Release);
        self.wake();
    }
}
