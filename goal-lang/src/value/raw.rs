//! A value in eight bytes: a number, or a NaN whose top 16 bits are a tag.
//!
//! Invariant: a value with a heap tag holds the address of a live `Heap<T>` of that tag's `T`, and owns
//! one of its counts. Only this file makes bits, and no NaN from outside gets in with its payload.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::ptr;

use compact_str::CompactString;
use smallvec::SmallVec;

use super::text::Text;
use super::{Builtin, Class, Code, Frame, Map, Symbol, View};

/// A list's items. A vector's three need no second allocation.
pub type Items = SmallVec<[Value; 3]>;

const NIL: u64 = 0xFFF9 << 48;
const FALSE: u64 = NIL + 1;
const TRUE: u64 = NIL + 2;
const UNSET: u64 = NIL + 3;
const FRAME: u64 = 0xFFFA;
/// Tags of 32 bits, above an index.
const CLASS: u64 = 0xFFFB_0000;
const CODE: u64 = 0xFFFB_0001;
const BUILTIN: u64 = 0xFFFB_0002;
const SYMBOL: u64 = 0xFFFB_0003;
const TEXT: u64 = 0xFFFC;
const LIST: u64 = 0xFFFD;
const MAP: u64 = 0xFFFE;
const CLOSURE: u64 = 0xFFFF;
const ADDRESS: u64 = (1 << 48) - 1;

/// Freed list cells kept for reuse, so that vector arithmetic does not call the allocator.
const SPARE_LISTS: usize = 256;

/// How deep dropping may recurse before the rest is queued.
const DROP_DEPTH: u32 = 32;

#[repr(transparent)]
pub struct Value {
    bits: u64,
    /// Counts are not atomic.
    one_thread: PhantomData<*const ()>,
}

#[repr(C)]
struct Header {
    count: Cell<u32>,
    /// A string's hash, or the last collection that saw a container; 0 for neither yet.
    note: Cell<u32>,
}

#[repr(C)]
struct Heap<T> {
    header: Header,
    data: T,
}

pub(crate) struct Closure {
    pub(crate) code: Code,
    pub(crate) captures: Box<[Value]>,
}

#[derive(Default)]
struct Recycling {
    #[allow(clippy::vec_box, reason = "the boxes themselves are what is kept")]
    spare: RefCell<Vec<Box<MaybeUninit<Heap<Items>>>>>,
    depth: Cell<u32>,
    /// Values whose count has reached zero, too deep to free at once.
    queued: RefCell<Vec<u64>>,
}

thread_local! {
    static RECYCLING: Recycling = Recycling::default();
}

impl Value {
    pub const NIL: Self = Self::from_bits(NIL);
    /// In a top-level name that has no value yet. Scripts never hold it.
    pub(crate) const UNSET: Self = Self::from_bits(UNSET);

    #[inline(always)]
    const fn from_bits(bits: u64) -> Self {
        Self { bits, one_thread: PhantomData }
    }

    #[inline]
    fn from_heap<T>(tag: u64, cell: Box<MaybeUninit<Heap<T>>>, data: T) -> Self {
        let header = Header { count: Cell::new(1), note: Cell::new(0) };
        let address = Box::into_raw(Box::write(cell, Heap { header, data })).expose_provenance() as u64;
        assert!(address <= ADDRESS, "heap addresses fit 48 bits");
        Self::from_bits(tag << 48 | address)
    }

    pub(super) fn text(text: CompactString) -> Self {
        Self::from_heap(TEXT, Box::new_uninit(), Text::new(text))
    }

    pub fn function(code: Code, captures: Box<[Value]>) -> Self {
        if captures.is_empty() {
            return Self::from_bits(CODE << 32 | u64::from(code.0));
        }
        Self::from_heap(CLOSURE, Box::new_uninit(), Closure { code, captures })
    }

    /// Equal bits mean the very same value, whatever it is.
    #[inline(always)]
    pub(crate) fn bits(&self) -> u64 {
        self.bits
    }

    /// The number, or a NaN for anything else: so a sum that is no NaN proves both sides numbers.
    #[inline(always)]
    pub(crate) fn float(&self) -> f64 {
        f64::from_bits(self.bits)
    }

    #[inline(always)]
    pub fn is_nil(&self) -> bool {
        self.bits == NIL
    }

    #[inline(always)]
    pub(crate) fn is_unset(&self) -> bool {
        self.bits == UNSET
    }

    #[inline(always)]
    pub fn is_true(&self) -> bool {
        self.bits.wrapping_sub(NIL) > 1
    }

    #[inline(always)]
    pub(crate) fn is_heap(&self) -> bool {
        self.bits >= TEXT << 48
    }

    #[inline(always)]
    pub fn as_number(&self) -> Option<f64> {
        (self.bits < NIL).then(|| self.float())
    }

    #[inline(always)]
    pub fn as_bool(&self) -> Option<bool> {
        (self.bits.wrapping_sub(FALSE) < 2).then_some(self.bits == TRUE)
    }

    #[inline(always)]
    pub fn as_frame(&self) -> Option<Frame> {
        (self.bits >> 48 == FRAME)
            .then_some(Frame { index: self.bits as u32, generation: (self.bits >> 32) as u16 })
    }

    #[inline(always)]
    fn index_if(&self, tag: u64) -> Option<u32> {
        (self.bits >> 32 == tag).then_some(self.bits as u32)
    }

    #[inline(always)]
    pub fn as_class(&self) -> Option<Class> {
        self.index_if(CLASS).map(Class)
    }

    /// A `.name` step in the path of a write. Scripts never hold one.
    #[inline(always)]
    pub fn as_symbol(&self) -> Option<Symbol> {
        self.index_if(SYMBOL).map(Symbol)
    }

    /// The body of a function written in Goal.
    #[inline(always)]
    pub fn as_function(&self) -> Option<Code> {
        self.index_if(CODE).map(Code).or_else(|| self.as_closure().map(|closure| closure.code))
    }

    #[inline(always)]
    fn address<T>(&self) -> *mut T {
        ptr::with_exposed_provenance_mut((self.bits & ADDRESS) as usize)
    }

    #[inline(always)]
    fn header(&self) -> Option<&Header> {
        // SAFETY: every `Heap<T>` starts with its header, and this value keeps it alive.
        self.is_heap().then(|| unsafe { &*self.address::<Header>() })
    }

    /// `T` must be the type of `tag`.
    #[inline(always)]
    unsafe fn data<T>(&self, tag: u64) -> Option<&T> {
        // SAFETY: the invariant. Nothing changes the data while it has another holder or a borrow.
        (self.bits >> 48 == tag).then(|| unsafe { &(*self.address::<Heap<T>>()).data })
    }

    /// `T` must be the type of `tag`.
    #[inline(always)]
    unsafe fn data_mut<T>(&mut self, tag: u64) -> Option<&mut T> {
        if self.bits >> 48 != tag {
            return None;
        }
        let heap = self.address::<Heap<T>>();
        // SAFETY: the invariant. With a count of one, this exclusive borrow is the only way to the data.
        unsafe { ((*heap).header.count.get() == 1).then(|| &mut (*heap).data) }
    }

    #[inline(always)]
    pub(crate) fn as_counted(&self) -> Option<&Text> {
        // SAFETY: the tag's type.
        unsafe { self.data(TEXT) }
    }

    #[inline(always)]
    pub fn as_text(&self) -> Option<&str> {
        self.as_counted().map(Text::as_str)
    }

    #[inline(always)]
    pub fn as_list(&self) -> Option<&[Value]> {
        // SAFETY: the tag's type.
        unsafe { self.data::<Items>(LIST) }.map(Items::as_slice)
    }

    #[inline(always)]
    pub fn as_map(&self) -> Option<&Map> {
        // SAFETY: the tag's type.
        unsafe { self.data(MAP) }
    }

    #[inline(always)]
    pub(crate) fn as_closure(&self) -> Option<&Closure> {
        // SAFETY: the tag's type.
        unsafe { self.data(CLOSURE) }
    }

    /// The string, if nothing else holds it.
    pub(crate) fn own_text(&mut self) -> Option<&mut Text> {
        self.header()?.note.set(0);
        // SAFETY: the tag's type.
        unsafe { self.data_mut(TEXT) }
    }

    /// The list, if nothing else holds it.
    #[inline(always)]
    pub(crate) fn own_list(&mut self) -> Option<&mut Items> {
        // SAFETY: the tag's type.
        unsafe { self.data_mut(LIST) }
    }

    /// The map, if nothing else holds it.
    #[inline(always)]
    pub(crate) fn own_map(&mut self) -> Option<&mut Map> {
        // SAFETY: the tag's type.
        unsafe { self.data_mut(MAP) }
    }

    /// True if a change in place would have to copy first.
    #[inline]
    pub(crate) fn is_held_elsewhere(&self) -> bool {
        self.header().is_some_and(|header| header.count.get() > 1)
    }

    /// A string's hash, worked out once.
    #[inline]
    pub(super) fn text_hash(&self) -> Option<u32> {
        let (text, note) = (self.as_text()?, &self.header()?.note);
        if note.get() == 0 {
            note.set(foldhash::fast::FixedState::default().hash_one(text) as u32 | 1 << 31);
        }
        Some(note.get())
    }

    /// True the first time that collection number `cycle` meets this list, map or closure.
    pub(crate) fn visit(&self, cycle: u32) -> bool {
        self.bits >> 48 > TEXT && self.header().is_some_and(|header| header.note.replace(cycle) != cycle)
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        let index = self.bits as u32;
        match self.bits >> 48 {
            ..=0xFFF8 => View::Number(self.float()),
            FRAME => self.as_frame().map_or(View::Nil, View::Frame),
            TEXT => self.as_text().map_or(View::Nil, View::Text),
            LIST => self.as_list().map_or(View::Nil, View::List),
            MAP => self.as_map().map_or(View::Nil, View::Map),
            CLOSURE => self.as_closure().map_or(View::Nil, |it| View::Function(it.code, &it.captures)),
            _ => match self.bits >> 32 {
                CLASS => View::Class(Class(index)),
                CODE => View::Function(Code(index), &[]),
                BUILTIN => View::Builtin(Builtin(index)),
                _ if self.bits == TRUE || self.bits == FALSE => View::Bool(self.bits == TRUE),
                _ => View::Nil,
            },
        }
    }
}

impl From<f64> for Value {
    #[inline(always)]
    fn from(number: f64) -> Self {
        if number.is_nan() {
            std::hint::cold_path();
            return Self::from_bits(f64::NAN.to_bits());
        }
        Self::from_bits(number.to_bits())
    }
}

impl From<bool> for Value {
    #[inline(always)]
    fn from(truth: bool) -> Self {
        Self::from_bits(FALSE + u64::from(truth))
    }
}

impl From<Frame> for Value {
    #[inline(always)]
    fn from(frame: Frame) -> Self {
        Self::from_bits(FRAME << 48 | u64::from(frame.generation) << 32 | u64::from(frame.index))
    }
}

impl From<Class> for Value {
    fn from(class: Class) -> Self {
        Self::from_bits(CLASS << 32 | u64::from(class.0))
    }
}

impl From<Builtin> for Value {
    fn from(builtin: Builtin) -> Self {
        Self::from_bits(BUILTIN << 32 | u64::from(builtin.0))
    }
}

impl From<Symbol> for Value {
    fn from(symbol: Symbol) -> Self {
        Self::from_bits(SYMBOL << 32 | u64::from(symbol.0))
    }
}

impl From<Items> for Value {
    #[inline]
    fn from(items: Items) -> Self {
        let spare = RECYCLING.try_with(|it| it.spare.borrow_mut().pop()).ok().flatten();
        Self::from_heap(LIST, spare.unwrap_or_else(Box::new_uninit), items)
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::from_heap(MAP, Box::new_uninit(), map)
    }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        if let Some(header) = self.header() {
            // As `Rc` does: a count that wrapped would free what is still held.
            header.count.set(header.count.get().checked_add(1).unwrap_or_else(|| std::process::abort()));
        }
        Self::from_bits(self.bits)
    }
}

impl Drop for Value {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_heap() {
            // SAFETY: this value's count is given up once, here.
            unsafe { release(self.bits) }
        }
    }
}

/// Gives up one count. `bits` must be a heap value that is never used again.
#[inline(never)]
unsafe fn release(bits: u64) {
    let value = mem::ManuallyDrop::new(Value::from_bits(bits));
    let Some(header) = value.header() else { return };
    header.count.set(header.count.get() - 1);
    if header.count.get() > 0 {
        return;
    }
    // A value that outlives the thread's own storage is leaked.
    let _ = RECYCLING.try_with(|recycling| {
        let depth = recycling.depth.get();
        if depth >= DROP_DEPTH {
            return recycling.queued.borrow_mut().push(bits);
        }
        recycling.depth.set(depth + 1);
        let mut next = Some(bits);
        while let Some(bits) = next {
            // SAFETY: its count is zero, and it is queued at most once.
            unsafe { free(bits, recycling) };
            next = if depth == 0 { recycling.queued.borrow_mut().pop() } else { None };
        }
        recycling.depth.set(depth);
    });
}

/// `bits` must be a heap value that nothing holds.
#[inline]
unsafe fn free(bits: u64, recycling: &Recycling) {
    let value = mem::ManuallyDrop::new(Value::from_bits(bits));
    // SAFETY: each address came from a box of its tag's type.
    unsafe {
        match bits >> 48 {
            TEXT => drop(Box::<Heap<Text>>::from_raw(value.address())),
            MAP => drop(Box::<Heap<Map>>::from_raw(value.address())),
            CLOSURE => drop(Box::<Heap<Closure>>::from_raw(value.address())),
            _ => {
                let mut cell = Box::<MaybeUninit<Heap<Items>>>::from_raw(value.address());
                cell.assume_init_drop();
                let mut spare = recycling.spare.borrow_mut();
                if spare.len() < SPARE_LISTS {
                    spare.push(cell);
                }
            }
        }
    }
}
