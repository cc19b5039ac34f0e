//! A map from frames that is found by position and not by hash. In a large world each hash look-up is
//! several cache misses, and those are most of what a change costs.

use goal_lang::Frame;

/// Frames that are close in the machine's table share a page, which is made when the first is added.
const PAGE: usize = 64;

type Page<T> = [Option<Cell<T>>; PAGE];

pub(super) struct ByFrame<T> {
    pages: Vec<Option<Box<Page<T>>>>,
    frames: Vec<Frame>,
}

struct Cell<T> {
    frame: Frame,
    /// Its place in `frames`.
    at: u32,
    value: T,
}

impl<T> Default for ByFrame<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), frames: Vec::new() }
    }
}

impl<T: Default> ByFrame<T> {
    pub(super) fn frames(&self) -> &[Frame] {
        &self.frames
    }

    pub(super) fn get(&self, frame: Frame) -> Option<&T> {
        let page = self.pages.get(frame.index() / PAGE)?.as_ref()?;
        page[frame.index() % PAGE].as_ref().filter(|cell| cell.frame == frame).map(|cell| &cell.value)
    }

    fn cell_mut(&mut self, frame: Frame) -> Option<&mut Cell<T>> {
        let page = self.pages.get_mut(frame.index() / PAGE)?.as_mut()?;
        page[frame.index() % PAGE].as_mut().filter(|cell| cell.frame == frame)
    }

    pub(super) fn get_mut(&mut self, frame: Frame) -> Option<&mut T> {
        self.cell_mut(frame).map(|cell| &mut cell.value)
    }

    pub(super) fn get_or_default(&mut self, frame: Frame) -> &mut T {
        // One that had this position has been reclaimed.
        if let Some(gone) = self.place(frame).as_ref().map(|cell| cell.frame).filter(|&it| it != frame) {
            self.remove(gone);
        }
        let at = self.frames.len() as u32;
        if self.place(frame).is_none() {
            self.frames.push(frame);
        }
        &mut self.place(frame).get_or_insert_with(|| Cell { frame, at, value: T::default() }).value
    }

    pub(super) fn remove(&mut self, frame: Frame) {
        let Some(cell) = self.place(frame).take_if(|cell| cell.frame == frame) else { return };
        self.frames.swap_remove(cell.at as usize);
        if let Some(moved) = self.frames.get(cell.at as usize).copied().and_then(|moved| self.cell_mut(moved))
        {
            moved.at = cell.at;
        }
    }

    fn place(&mut self, frame: Frame) -> &mut Option<Cell<T>> {
        let page = frame.index() / PAGE;
        if self.pages.len() <= page {
            self.pages.resize_with(page + 1, || None);
        }
        &mut self.pages[page].get_or_insert_with(|| Box::new([const { None }; PAGE]))[frame.index() % PAGE]
    }
}
