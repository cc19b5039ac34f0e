//! What each module does for the kernel, and what it tells the kernel.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use goal_low::{Datum, FrameId, Instruction, PeerId};

use crate::{AssetEvent, Assets, Playback, Recorder, Store};

/// A pure kernel: time and input go in, posts come out.
pub trait Core {
    /// Takes one input. `now` counts from the peer's start and never runs backwards.
    fn handle(&mut self, now: Duration, input: Input);

    /// Does a bounded amount of work, and says when there will be more. `None`: not before new input.
    fn step(&mut self, now: Duration) -> Option<Duration>;

    /// The next closure for a module. At most `MAILBOX_SIZE` per module are unacknowledged.
    fn poll_post(&mut self) -> Option<Post>;

    /// False while the kernel is behind: the network's input then waits, and so slows its senders.
    fn wants_net_input(&self) -> bool;

    /// Whether a picture taken now would lack an asset that is on its way.
    fn is_loading(&self) -> bool {
        false
    }

    /// True once it has been told to quit and has said its last words.
    fn has_ended(&self) -> bool;
}

/// A procedure and its environment, to be applied to a module on that module's thread.
pub type Closure<M> = Box<dyn FnOnce(&mut M) + Send>;

pub enum Post {
    Term(Closure<dyn Term>),
    Net(Closure<dyn Net>),
    Display(Closure<dyn Display>),
    Store(Closure<dyn Store>),
    Assets(Closure<dyn Assets>),
    Recorder(Closure<dyn Recorder>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Module {
    Term,
    Net,
    Display,
    Store,
    Assets,
    Recorder,
}

#[derive(Debug)]
pub enum Input {
    /// High Goal from the terminal. The next is sent only after [`Term::ready`].
    /// With `echo`, the value of a last expression comes back through [`Term::value`].
    Line {
        text: String,
        echo: bool,
    },
    /// Ctrl-C: stop the running line.
    Interrupt,
    /// Asks what may stand at the end of `text`; [`Term::completions`] answers.
    Complete {
        ticket: u64,
        text: String,
    },
    /// Low Goal from a gesture.
    Instruction(Instruction),
    /// The user has dropped a file on the window, over this point of the world.
    Drop {
        path: PathBuf,
        at: [f64; 3],
    },
    Window(Request),
    Net(NetEvent),
    Assets(AssetEvent),
    Playback(Playback),
    /// The other worlds within reach, with their head counts.
    Worlds(Vec<(String, u16)>),
    /// Something that a module wants the user to know.
    Notice(String),
    /// The module has applied this many more closures.
    Ack(Module, usize),
    Quit,
}

/// What the window asks beside gestures. Answers come through [`Display::cue`].
#[derive(Debug, PartialEq)]
pub enum Request {
    /// From now on the window hears "print", "value", "notice" and "error" too.
    Open,
    /// As [`Input::Line`], from the window's console. "ready" follows.
    Line {
        text: String,
        echo: bool,
    },
    Interrupt,
    /// "completions" answers, with the text, a start and words.
    Complete(String),
    /// An expression. "evaluated" answers with its value, or "misfit" with an error.
    Evaluate(String),
    /// "inspected" follows, whenever the frame has changed.
    Inspect(Option<FrameId>),
    /// Runs one of the prelude's functions in the user's name.
    Call {
        function: &'static str,
        args: Vec<Datum>,
    },
}

pub trait Term {
    /// One line of `print`, for standard output. It may come from a stranger's code.
    fn print(&mut self, line: &str);

    /// The value of the line just typed.
    fn value(&mut self, text: &str);

    /// Plain text for standard error. It may quote a stranger.
    fn notice(&mut self, text: &str);

    /// A rendered diagnostic for standard error. Its only control codes are its own newlines and colours.
    fn error(&mut self, rendered: &str);

    /// The kernel can take a line: it has started, or the last line has ended.
    fn ready(&mut self);

    /// Each of `words` may replace the asked text from byte `start` on.
    fn completions(&mut self, ticket: u64, start: usize, words: Vec<String>);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Every other member of the world.
    World,
    Peer(PeerId),
    /// These peers, sorted and without the sender. Those who are not members now are skipped.
    Group(Arc<[PeerId]>),
}

/// Each holds for as long as sender and receiver stay members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quality {
    /// At most once.
    Unreliable,
    /// For each sender and key, never an older one after a newer, and the last arrives.
    Latest(u64),
    /// Once, in any order.
    Reliable,
    /// Once, and in the sender's order at each priority, whatever the audiences.
    Ordered,
}

/// A higher one passes a lower, at the sender and at the receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Bulk,
    Normal,
    Urgent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    pub to: Audience,
    pub quality: Quality,
    pub priority: Priority,
}

/// The largest `Reliable` or `Ordered` payload, and the largest of the others, which must fit one packet.
pub const MAX_MESSAGE: usize = 64 << 20;
pub const MAX_UNRELIABLE: usize = 1100;

pub trait Net {
    fn send(&mut self, route: Route, payload: Vec<u8>);

    /// Keeps a member's messages back until told otherwise, or until it leaves. That slows it, and nobody else.
    fn withhold(&mut self, peer: PeerId, is_withheld: bool);

    /// Describes the links for `:net`, as a [`NetEvent::Report`].
    fn report(&mut self);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NetEvent {
    /// Comes before any message from the peer. Whatever is sent reliably after this reaches it, or
    /// `Left` follows. `session` differs at each start of the peer. After a lost link both sides see
    /// `Left` and then `Joined` again.
    Joined {
        peer: PeerId,
        session: u64,
        name: String,
    },
    Left {
        peer: PeerId,
    },
    Message {
        from: PeerId,
        payload: Vec<u8>,
    },
    Report(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Asset {
    /// So many bytes of so many have come; of 0, while its size is unknown. `name` is for people.
    Coming { name: String, have: u64, of: u64 },
    /// A bundle of `orbi-content`.
    Ready { name: String, bundle: Arc<[u8]> },
    /// The user has been told why.
    Failed,
    /// Nothing names it any more. If something does again, it is sent again.
    Unused,
}

pub trait Display {
    /// Adds a frame to the scene, or changes these slots of one that is there.
    fn show(&mut self, frame: FrameId, slots: Vec<(Arc<str>, Datum)>);

    fn hide(&mut self, frame: FrameId);

    /// The user sees through this avatar, from where it was last shown. Posted at the start, and again
    /// whenever something other than the user's own walking has moved it.
    fn inhabit(&mut self, avatar: FrameId);

    /// Something that happens once, such as a sound or a line of chat. The prelude gives the names.
    fn cue(&mut self, name: &str, args: &[Datum]);

    /// News of the file that shown slots and cues call `key`.
    fn asset(&mut self, key: &str, news: Asset);
}
