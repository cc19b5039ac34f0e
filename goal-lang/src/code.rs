//! The bytecode. This list of instructions is its specification.
//!
//! A call has a window of registers. Register 0 holds `self` or the function itself, and the arguments
//! follow. A caller puts these at `base` and up, and finds the result at `base`. Registers are not
//! cleared on return: what is dead is dropped only when it would force a copy, or when its task pauses.

use std::cell::Cell;
use std::rc::Rc;

use goal_syntax::ast::Span;

use crate::error::{Place, Source};
use crate::names::{Global, Space};
use crate::value::{Builtin, Class, Code, Symbol, Value};

/// A register of the current call.
pub(crate) type R = u16;

/// A class's layout key in a cache that is still empty. No layout has it.
pub(crate) const NO_KEY: u32 = u32::MAX;

/// `by` counts instructions from the next one. `cost` is fuel. A `Cell` is a cache, good while the
/// frame's key equals `key`. The names that slots and sends need are in the instruction's [`Site`].
#[derive(strum::IntoStaticStr)]
#[repr(u8)]
#[rustfmt::skip]
pub(crate) enum Op {
    Move { to: R, from: R },
    /// A move from a variable that is not read again, which leaves a list with one holder.
    Take { to: R, from: R },
    Const { to: R, value: Value },
    GetGlobal { to: R, global: Global },
    SetGlobal { from: R, global: Global },
    /// Gives a top-level `let` or `var` its first value, and tells the host.
    Define { from: R, global: Global },
    GetCapture { to: R, index: u16 },
    /// Makes a function that captures `count` registers from `first` on.
    Closure { to: R, first: R, count: u16, code: Code },

    Add { to: R, a: R, b: R },
    Subtract { to: R, a: R, b: R },
    Multiply { to: R, a: R, b: R },
    Divide { to: R, a: R, b: R },
    Remainder { to: R, a: R, b: R },
    /// `a + k`, and so on.
    AddK { to: R, a: R, k: f64 },
    SubtractK { to: R, a: R, k: f64 },
    MultiplyK { to: R, a: R, k: f64 },
    DivideK { to: R, a: R, k: f64 },
    RemainderK { to: R, a: R, k: f64 },
    /// `k + b`, and so on.
    KAdd { to: R, b: R, k: f64 },
    KSubtract { to: R, b: R, k: f64 },
    KMultiply { to: R, b: R, k: f64 },
    KDivide { to: R, b: R, k: f64 },
    Negate { to: R, a: R },
    /// `a ++ b`, in place where `to` is `a`.
    Join { to: R, a: R, b: R },
    /// `global = a ++ b`, in place where `a` is what the global holds. `a` is a temporary.
    JoinGlobal { a: R, b: R, global: Global },
    /// `a..b` as a list.
    Range { to: R, a: R, b: R },
    /// The most used built-ins without a call. What is not the plain case goes to `builtin`.
    Len { to: R, a: R, builtin: Builtin },
    Sqrt { to: R, a: R, builtin: Builtin },
    Abs { to: R, a: R, builtin: Builtin },
    Floor { to: R, a: R, builtin: Builtin },

    Jump { by: i32 },
    /// A jump backwards.
    Loop { by: i32, cost: u32 },
    /// Each test jumps if its result is `when`.
    Test { when: bool, a: R, by: i32 },
    Less { when: bool, a: R, b: R, by: i32 },
    LessOrEqual { when: bool, a: R, b: R, by: i32 },
    Equal { when: bool, a: R, b: R, by: i32 },
    LessK { when: bool, a: R, by: i32, k: f64 },
    LessOrEqualK { when: bool, a: R, by: i32, k: f64 },
    GreaterK { when: bool, a: R, by: i32, k: f64 },
    GreaterOrEqualK { when: bool, a: R, by: i32, k: f64 },
    EqualK { when: bool, a: R, by: i32, k: f64 },
    /// Compares with `nil`, `true` or `false`.
    Is { when: bool, a: R, by: i32, value: Value },
    /// Jumps past a loop whose counter, in `at`, is not below its limit, in `at + 1`.
    RangeStart { at: R, by: i32 },
    /// Counts, and jumps back while the counter is below the limit.
    RangeNext { at: R, by: i32, cost: u32 },
    /// Steps the cursor in `at + 1` through the collection in `at`. While there is more, puts the item
    /// (or, for a `pair`, the key and the item) from `at + 2` on and jumps back.
    Each { pair: bool, at: R, by: i32, cost: u32 },

    /// Moves `count` registers from `first` on into a new list.
    List { to: R, first: R, count: u16 },
    /// Shows `count` registers from `first` on, one after another, as a string.
    Text { to: R, first: R, count: u16 },
    GetIndex { to: R, from: R, index: R },
    GetSlot { slot: Cell<u8>, to: R, from: R, key: Cell<u32> },
    /// `.x`, `.y` or `.z`: a list's item number `axis`, or else as `GetSlot`.
    GetAxis { slot: Cell<u8>, to: R, from: R, axis: u8, key: Cell<u32> },
    /// `frame.slot = value`. In a `variable`, `frame`
    /// may also be a vector, and the slot one of its axes.
    SetSlot { slot: Cell<u8>, frame: R, value: R, takes: Cell<Takes>, variable: bool, key: Cell<u32> },
    /// `variable[index] = value`.
    SetIndex { variable: R, index: R, value: R },
    SetGlobalIndex { index: R, value: R, global: Global },
    /// `frame.slot[index] = value`.
    SetSlotIndex { slot: Cell<u8>, frame: R, index: R, value: R, takes: Cell<Takes>, key: Cell<u32> },
    /// Any other change to a place. After `base` come `steps` indexes or symbols, and then the verb's
    /// arguments. A verb that reaches a frame is an ordinary send.
    Edit { verb: Verb, steps: u8, base: R, root: Root },
    /// Gives the slot of `self` its first value: no daemon fires.
    InitSlot { value: R },

    /// Calls the function in `base`.
    Call { count: u8, base: R },
    CallGlobal { count: u8, base: R, global: Global },
    CallBuiltin { count: u8, base: R, builtin: Builtin },
    /// Copies `target` to `base`, and calls its method.
    Send { count: u8, base: R, target: R, key: Cell<u32>, code: Cell<Code> },
    /// Calls the method of the parent of `class` on the frame in `base`.
    Super { count: u8, base: R, class: Class },
    /// Makes a frame of the class in `base`, with the values after it for the slots of `makes[site]`.
    Make { base: R, site: u32 },
    Return { from: R },
    ReturnNil,
    Throw { from: R },
}

const _: () = assert!(size_of::<Op>() == 16);

/// What a slot takes with no more ado than a look at the value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Takes {
    Anything,
    Number,
    Vector,
    /// It has another type, which says nothing of its parts.
    Parts,
    /// It has daemons.
    #[default]
    Nothing,
}

impl Takes {
    #[inline(always)]
    pub(crate) fn whole(self, value: &Value) -> bool {
        self == Self::Anything || self == Self::Number && value.as_number().is_some()
    }

    #[inline(always)]
    pub(crate) fn part(self, value: &Value) -> bool {
        matches!(self, Self::Anything | Self::Parts) || self == Self::Vector && value.as_number().is_some()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Set,
    Push,
    Pop,
    Insert,
    Remove,
}

impl Verb {
    pub(crate) const MESSAGES: [Self; 4] = [Self::Push, Self::Pop, Self::Insert, Self::Remove];

    pub(crate) fn name(self) -> &'static str {
        ["=", "push", "pop", "insert", "remove"][self as usize]
    }

    pub(crate) fn arguments(self) -> usize {
        [1, 1, 0, 2, 1][self as usize]
    }
}

/// Where the path of a write starts.
#[derive(Clone, Copy)]
pub(crate) enum Root {
    Variable(R),
    Global(Global),
    /// Not to be changed itself: the path must pass through a frame.
    Constant(R),
}

/// What is known of an instruction and not needed while all goes well.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub(crate) span: Span,
    /// Its operands in the source, to name a culprit.
    pub(crate) operands: [Span; 2],
    pub(crate) name: Symbol,
    /// Registers from this one up are dead when the instruction starts.
    pub(crate) live: R,
}

/// A `try` over the instructions `start..end`.
pub(crate) struct Handler {
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) catch: usize,
    pub(crate) error: R,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Making {
    New,
    Spawn,
    /// `base` holds the unmade frame, not a class.
    Object,
}

pub(crate) struct MakeSite {
    pub(crate) making: Making,
    /// The top-level `let` or `var` whose first value it makes.
    pub(crate) holder: Option<Symbol>,
    pub(crate) names: Vec<Symbol>,
    /// The slot of each name, in the layout `key`.
    pub(crate) slots: Box<[Cell<u16>]>,
    pub(crate) key: Cell<u32>,
}

pub(crate) struct Proto {
    /// As messages name it: "fn area", "method gust".
    pub(crate) name: String,
    /// The class that it is written in, and whether it is in no other function but the top level.
    pub(crate) class: Option<Class>,
    pub(crate) is_outermost: bool,
    pub(crate) ops: Box<[Op]>,
    pub(crate) sites: Box<[Site]>,
    /// Innermost first.
    pub(crate) handlers: Vec<Handler>,
    pub(crate) makes: Vec<MakeSite>,
    /// Each `let` or `var`, and the instructions from its last use to the end of its block.
    pub(crate) spent: Vec<(R, std::ops::Range<u32>)>,
    pub(crate) params: u8,
    /// How many values it captures, if it is a function that a script can hold.
    pub(crate) captures: Option<usize>,
    /// Above every register that `ops` names.
    pub(crate) registers: u16,
    pub(crate) source: Rc<Source>,
    pub(crate) space: Space,
    /// Typed at a prompt, and so reads this peer's variations.
    pub(crate) typed: bool,
}

impl Proto {
    pub(crate) fn place(&self, span: Span) -> Place {
        Place { source: self.source.clone(), span }
    }

    /// "area" for "fn area".
    pub(crate) fn short_name(&self) -> &str {
        self.name.split_once(' ').map_or(&self.name, |(_, name)| name)
    }
}
