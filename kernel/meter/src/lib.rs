//! Counts memory by whom it was taken for. Each block remembers its [`Account`], which gets it back whoever frees it.
//!
//! A program makes [`Metered`] its global allocator. Without that, every account stays empty.
//!
//! Invariant: each block is followed by its account, unaligned, in bytes that only this file touches.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, Ordering};

/// A block of this size that is nobody's stays so as it grows. It is a table that all share, and whoever adds the
/// entry that doubles it should not pay for it all.
const COMMON: usize = 1 << 20;

/// Its counter is never freed, since a block may outlive all else. The default is nobody's, and counts nothing.
#[derive(Clone, Copy, Default)]
pub struct Account(Option<&'static AtomicIsize>);

thread_local! {
    /// The account that this thread takes memory for, and the bytes that it has yet to be told of.
    static OPEN: (Cell<Account>, Cell<isize>) = const { (Cell::new(Account(None)), Cell::new(0)) };
}

impl Account {
    pub fn open() -> Self {
        Self(Some(Box::leak(Box::default())))
    }

    /// What this thread takes from now on is this account's. Gives the one that it replaces.
    #[inline]
    pub fn enter(self) -> Self {
        OPEN.with(|(open, untold)| {
            let last = open.replace(self);
            if let Some(counter) = last.0.filter(|_| untold.get() != 0) {
                counter.fetch_add(untold.take(), Ordering::Relaxed);
            }
            last
        })
    }

    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = self.enter();
        let result = work();
        outer.enter();
        result
    }

    #[inline]
    pub fn bytes(self) -> usize {
        let Some(counter) = self.0 else { return 0 };
        let untold = OPEN.with(|(open, untold)| if open.get().is(counter) { untold.get() } else { 0 });
        (counter.load(Ordering::Relaxed) + untold).max(0) as usize
    }

    #[inline]
    fn is(self, counter: &AtomicIsize) -> bool {
        self.0.is_some_and(|own| std::ptr::eq(own, counter))
    }

    #[inline]
    fn count(self, size: usize, sign: isize) {
        let Some(counter) = self.0 else { return };
        // About what an allocator keeps beside a block.
        let bytes = sign * (size + 2 * size_of::<Self>()) as isize;
        OPEN.with(|(open, untold)| match open.get().is(counter) {
            true => untold.set(untold.get() + bytes),
            false => _ = counter.fetch_add(bytes, Ordering::Relaxed),
        });
    }
}

#[inline]
fn open_account() -> Account {
    OPEN.with(|(open, _)| open.get())
}

#[inline]
fn widened(size: usize, align: usize) -> Option<Layout> {
    Layout::from_size_align(size + size_of::<Account>(), align).ok()
}

/// `block` must be null, or have room for an account after `size` bytes.
#[inline]
unsafe fn mark(block: *mut u8, size: usize, account: Account) -> *mut u8 {
    if !block.is_null() {
        // SAFETY: the caller's promise.
        unsafe { block.add(size).cast::<Account>().write_unaligned(account) };
        account.count(size, 1);
    }
    block
}

/// `block` must have been marked with this `size`.
#[inline]
unsafe fn account_of(block: *mut u8, size: usize) -> Account {
    // SAFETY: the invariant.
    unsafe { block.add(size).cast::<Account>().read_unaligned() }
}

pub struct Metered<A>(pub A);

// SAFETY: each call goes to `A` with the layout widened in the same way, and the caller's bytes are left alone.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Metered<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(wide) = widened(layout.size(), layout.align()) else { return std::ptr::null_mut() };
        // SAFETY: the wide layout is not empty, and has the room.
        unsafe { mark(self.0.alloc(wide), layout.size(), open_account()) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let Some(wide) = widened(layout.size(), layout.align()) else { return std::ptr::null_mut() };
        // SAFETY: as in `alloc`.
        unsafe { mark(self.0.alloc_zeroed(wide), layout.size(), open_account()) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from here, so its layout could be widened, and it was marked.
        unsafe {
            account_of(block, layout.size()).count(layout.size(), -1);
            self.0.dealloc(block, widened(layout.size(), layout.align()).unwrap_unchecked());
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let Some(wide) = widened(size, layout.align()) else { return std::ptr::null_mut() };
        // SAFETY: as in `dealloc`, and then as in `alloc`.
        unsafe {
            let old = account_of(block, layout.size());
            let moved =
                self.0.realloc(block, widened(layout.size(), layout.align()).unwrap_unchecked(), wide.size());
            if !moved.is_null() {
                old.count(layout.size(), -1);
            }
            mark(moved, size, if old.0.is_none() && layout.size() >= COMMON { old } else { open_account() })
        }
    }
}

#[cfg(test)]
mod tests {
    use std::alloc::System;
    use std::hint::black_box;

    use super::*;

    #[global_allocator]
    static ALLOCATOR: Metered<System> = Metered(System);

    #[test]
    #[allow(clippy::disallowed_methods, reason = "it is about threads")]
    fn a_block_is_its_last_growers_until_any_thread_frees_it() {
        let (ann, bob) = (Account::open(), Account::open());
        let mut block = ann.during(|| black_box(vec![7u8; 1000]));
        assert_eq!([ann.bytes(), bob.bytes()], [1016, 0]);
        bob.during(|| block.reserve_exact(1000));
        assert_eq!([ann.bytes(), bob.bytes()], [0, 2016]);
        std::thread::spawn(move || assert_eq!(block, [7; 1000])).join().unwrap();
        assert_eq!(bob.bytes(), 0);
    }

    #[test]
    fn a_large_common_table_stays_nobodys() {
        let (ann, mut table) = (Account::open(), black_box(vec![0u8; COMMON]));
        ann.during(|| table.push(1));
        assert_eq!(ann.bytes(), 0);
    }
}
