//! What the kernel knows of each shared frame, beside its slots.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Index, IndexMut};

use goal_lang::{Class, Error, FastMap, Frame, OrderedSet, Result, Vm};
use goal_low::FrameId;

use crate::clock::Time;
use crate::history::{Epoch, Ledger, Tenure};
use crate::limits::MAX_SHARED_FRAMES;
use crate::members::ME;
use crate::overlay::Overlay;
use crate::run::Kind;
use crate::schedule::Ticket;
use crate::view::Place;
use crate::wire::mix;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Named by a reference, and not held. Its `owner` is the last that answered, or `ME` for none.
    Unknown,
    /// Made by a prediction, until the owner makes the real one.
    Likeness,
    /// Made by a private run, or by `new` with behaviours: animated, but never sent.
    Private,
    /// This peer's own, or a copy.
    Held,
    Destroyed,
}

/// A set of slots. The last bit stands for all from there on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct SlotSet(u64);

impl SlotSet {
    pub(crate) const ALL: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn add(&mut self, slot: usize) {
        self.0 |= 1 << slot.min(63);
    }

    pub(crate) fn add_if(&mut self, slot: usize, is_in: bool) {
        self.0 |= u64::from(is_in) << slot.min(63);
    }

    /// Removes one, and gives whether it was there.
    #[inline]
    pub(crate) fn take(&mut self, slot: usize) -> bool {
        let was_there = self.has(slot);
        self.0 &= !(1 << slot.min(63));
        was_there
    }

    pub(crate) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Its slots, of a frame that has so many.
    #[inline]
    pub(crate) fn below(self, count: usize) -> impl Iterator<Item = usize> {
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)));
        let each = rests.map(|rest| rest.trailing_zeros() as usize).take_while(move |&at| at < count.min(64));
        each.chain(64..if self.has(63) { count } else { 0 })
    }

    pub(crate) fn has(self, slot: usize) -> bool {
        self.0 & 1 << slot.min(63) != 0
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// How a frame's changes must next be published.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum News {
    None,
    Glimpse,
    Commit,
    Whole,
}

pub(crate) struct Shared {
    pub(crate) frame: Frame,
    pub(crate) id: FrameId,
    /// With `id`, the order of identities: that in which frames were made.
    pub(crate) rank: u64,
    pub(crate) standing: Standing,
    /// If `new` made it: the kind of run that its behaviours are. It is neither drawn nor listed.
    pub(crate) plain: Option<Kind>,
    /// A member, and a kingdom, by position.
    pub(crate) owner: u32,
    pub(crate) kingdom: u32,
    pub(crate) is_thing: bool,
    pub(crate) has_secrets: bool,
    pub(crate) mode_slot: Option<u16>,
    pub(crate) replicated: bool,
    /// A link has made it, and moves it in place of its behaviours.
    pub(crate) is_passive: bool,

    /// The tick of its making, the last whose behaviours have run, and the next that has any.
    pub(crate) born: Time,
    pub(crate) beat: Time,
    pub(crate) due: Time,
    pub(crate) in_beats: bool,
    /// A behaviour that has been preempted. The next waits for it.
    pub(crate) beating: Option<Ticket>,

    pub(crate) epoch: Epoch,
    pub(crate) tenure: Tenure,
    /// A copy whose owner has left or let go, and has no successor yet.
    pub(crate) is_orphan: bool,
    /// A copy that another than its owner has spoken for.
    pub(crate) is_contested: bool,
    /// It goes with its peer: an avatar, a `Peer`, a part.
    pub(crate) is_personal: bool,
    /// The uptime at which this peer gained it, and how many members had left by then. 0 if it had a life
    /// before that, of which others may have their own state.
    pub(crate) gained: Time,
    pub(crate) departures: u32,

    /// Its kingdom's top level made it; has made it, or found it, in this session; and has had no word
    /// from an heir since.
    pub(crate) is_sourced: bool,
    pub(crate) is_remade: bool,
    pub(crate) is_restored: bool,
    /// The kingdom whose present top level has made or found it, or 0.
    pub(crate) builder: u8,
    /// The frame of a top level's whose `init` made it, and that frame's life; or `BY_HAND`.
    pub(crate) maker: Option<Box<(FrameId, u32)>>,
    /// Its top level did not find it in the save.
    pub(crate) is_made_anew: bool,
    /// The slots that no longer follow the source.
    pub(crate) written: SlotSet,
    /// Whether the save has it; whether it has changed since; and whether its `transient` slots have.
    pub(crate) is_saved: bool,
    pub(crate) is_unsaved: bool,
    pub(crate) is_drifting: bool,

    /// Where it is and, at the owner, where its holders have been told that it is.
    pub(crate) place: Option<Place>,
    pub(crate) site: Option<Place>,
    pub(crate) is_unlocated: bool,
    /// Its class, as viewers' distances go by it; and that of its tree's root, under which it is filed.
    pub(crate) kind: u32,
    pub(crate) site_kind: u32,
    /// The [era](crate::view::Sites::era) in which its site was last found to have nobody for glimpses, or 0.
    pub(crate) unheld_in: u32,
    /// At the owner: the frame whose place it shares, and how far it may go from that. Without one, how far it
    /// and those that follow it reach.
    pub(crate) leader: Option<u32>,
    pub(crate) reach: f32,

    /// Rises with each state that the owner sends. 0 for a copy that awaits a whole one.
    pub(crate) version: u64,
    /// For each session, the last of its inputs in this state. For each peer, the writes that its user has caused.
    pub(crate) taken: Ledger,
    pub(crate) acts: Ledger,
    /// The causes of the last sends within sends that it has taken, as keys.
    pub(crate) causes: Ledger,
    /// At the owner: the last version that was sent reliably, and the slots changed since.
    pub(crate) committed: u64,
    pub(crate) changed: SlotSet,
    pub(crate) news: News,
    /// Bytes added in place since a slot was last measured.
    pub(crate) grown: u32,
    pub(crate) overlay: Option<Box<Overlay>>,
    pub(crate) undrawn: SlotSet,
    pub(crate) unrecorded: SlotSet,
    /// The slots that may name files, unless it is about to be looked over for them.
    pub(crate) file_slots: SlotSet,
    /// The slots that a component provides, and that are not the owner's meanwhile.
    pub(crate) lent: SlotSet,
}

#[derive(Default)]
pub(crate) struct Frames {
    /// By tag.
    table: Vec<Shared>,
    free: Vec<u32>,
    ids: FastMap<FrameId, u32>,
    /// The frames that are alive, by declared class and identity.
    instances: FastMap<Class, BTreeMap<(u64, FrameId), Frame>>,
    /// How many of them each kingdom has.
    counts: FastMap<u32, usize>,
    last_rank: u64,

    pub(crate) likenesses: VecDeque<(Time, Frame)>,
    /// Made by an input that was run a second time, in place of one that has been destroyed.
    pub(crate) doomed: Vec<FrameId>,
    /// The copies that have an overlay, or had one.
    pub(crate) overlaid: OrderedSet<u32>,
}

impl Index<u32> for Frames {
    type Output = Shared;

    #[inline]
    fn index(&self, tag: u32) -> &Shared {
        &self.table[tag as usize]
    }
}

impl IndexMut<u32> for Frames {
    #[inline]
    fn index_mut(&mut self, tag: u32) -> &mut Shared {
        &mut self.table[tag as usize]
    }
}

impl Shared {
    fn unknown(frame: Frame, id: FrameId) -> Self {
        Self {
            frame,
            id,
            rank: 0,
            standing: Standing::Unknown,
            plain: None,
            owner: ME,
            kingdom: 0,
            is_thing: false,
            has_secrets: false,
            mode_slot: None,
            replicated: false,
            is_passive: false,
            born: 0,
            beat: 0,
            due: 0,
            in_beats: false,
            beating: None,
            epoch: Epoch::default(),
            tenure: Tenure::Home,
            is_orphan: false,
            is_contested: false,
            is_personal: false,
            gained: 0,
            departures: 0,
            is_sourced: false,
            is_remade: false,
            builder: 0,
            is_restored: false,
            maker: None,
            is_made_anew: false,
            written: SlotSet::default(),
            is_saved: false,
            is_unsaved: false,
            is_drifting: false,
            place: None,
            site: None,
            is_unlocated: false,
            kind: 0,
            site_kind: 0,
            unheld_in: 0,
            leader: None,
            reach: 0.0,
            version: 0,
            taken: Ledger::default(),
            acts: Ledger::default(),
            causes: Ledger::default(),
            committed: 0,
            changed: SlotSet::default(),
            news: News::None,
            grown: 0,
            overlay: None,
            undrawn: SlotSet::default(),
            unrecorded: SlotSet::default(),
            file_slots: SlotSet::default(),
            lent: SlotSet::default(),
        }
    }

    #[inline]
    pub(crate) fn is_mine(&self) -> bool {
        self.owner == ME && self.standing == Standing::Held
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.owner != ME && self.standing == Standing::Held
    }

    /// Whether every slot of it is this peer's to write.
    #[inline]
    pub(crate) fn is_wholly_mine(&self) -> bool {
        self.is_mine() && self.lent.is_empty()
    }

    pub(crate) fn is_copy_from(&self, owner: u32) -> bool {
        self.owner == owner && self.is_copy()
    }

    #[inline]
    pub(crate) fn is_present(&self) -> bool {
        matches!(self.standing, Standing::Held | Standing::Private)
    }
}

impl Frames {
    pub(crate) fn find(&self, id: FrameId) -> Option<u32> {
        self.ids.get(&id).copied()
    }

    pub(crate) fn held(&self, id: FrameId) -> Option<u32> {
        self.find(id).filter(|&tag| self[tag].standing == Standing::Held)
    }

    /// As `find`, for one that is to be used though it may not be here: the collector may have taken it.
    pub(crate) fn revive(&mut self, vm: &mut Vm, id: FrameId) -> Option<u32> {
        let tag = self.find(id)?;
        if !vm.revive(self[tag].frame) {
            self.ids.remove(&id);
            return None;
        }
        Some(tag)
    }

    /// Frees the entry of a frame that was not here, and that nothing mentions any more.
    pub(crate) fn forget(&mut self, tag: u32) {
        let Shared { frame, id, .. } = self[tag];
        if self.find(id) == Some(tag) {
            self.ids.remove(&id);
        }
        self[tag] = Shared::unknown(frame, FrameId(0));
        self.free.push(tag);
    }

    /// Files a living frame under its class.
    pub(crate) fn list(&mut self, vm: &Vm, tag: u32) {
        let Shared { frame, rank, id, kingdom, .. } = self[tag];
        self.last_rank = self.last_rank.max(rank);
        if self.instances.entry(vm.declared_class(frame)).or_default().insert((rank, id), frame).is_none() {
            *self.counts.entry(kingdom).or_default() += 1;
        }
    }

    pub(crate) fn unlist(&mut self, vm: &Vm, tag: u32) {
        let Shared { frame, rank, id, kingdom, .. } = self[tag];
        if self.instances.get_mut(&vm.declared_class(frame)).and_then(|it| it.remove(&(rank, id))).is_some() {
            self.counts.entry(kingdom).and_modify(|count| *count = count.saturating_sub(1));
        }
    }

    pub(crate) fn count_in(&self, kingdom: u32) -> usize {
        self.counts.get(&kingdom).copied().unwrap_or(0)
    }

    /// Later than that of any frame that has been here.
    pub(crate) fn next_rank(&mut self) -> u64 {
        self.last_rank += 1;
        self.last_rank
    }

    /// A new entry for `frame` or an absent one, as `id` or, if that is taken, the next that is not.
    pub(crate) fn fresh(&mut self, vm: &mut Vm, mut id: FrameId, frame: Option<Frame>) -> Result<u32> {
        if self.ids.len() == MAX_SHARED_FRAMES {
            return Err(Error::new(format!("a peer may hold at most {MAX_SHARED_FRAMES} shared frames")));
        }
        while self.ids.contains_key(&id) {
            id = FrameId(mix(id.0, self.last_rank));
        }
        let frame = frame.map_or_else(|| vm.absent_frame(), Ok)?;
        let shared = Shared::unknown(frame, id);
        let tag = self.free.pop().unwrap_or(self.table.len() as u32);
        match self.table.get_mut(tag as usize) {
            Some(cell) => *cell = shared,
            None => self.table.push(shared),
        }
        self.ids.insert(id, tag);
        vm.set_tag(frame, Some(tag));
        Ok(tag)
    }

    /// The tags of the frames that pass `test`, in the order of their identities.
    pub(crate) fn tags(&self, test: impl Fn(&Shared) -> bool) -> Vec<u32> {
        let mut tags: Vec<_> = (0..self.table.len() as u32).filter(|&tag| test(&self[tag])).collect();
        tags.sort_by_key(|&tag| (self[tag].rank, self[tag].id));
        tags
    }

    /// The living frames whose declared class passes `test`, in the order of their identities.
    pub(crate) fn instances(&self, test: impl Fn(Class) -> bool) -> Vec<Frame> {
        let classes = self.instances.iter().filter(|(class, _)| test(**class));
        let mut frames: Vec<_> = classes.flat_map(|(_, frames)| frames).collect();
        frames.sort_by_key(|(order, _)| **order);
        frames.into_iter().map(|(_, frame)| *frame).collect()
    }

    /// The living frames of each declared class.
    pub(crate) fn by_class(&self) -> impl Iterator<Item = (Class, impl ExactSizeIterator<Item = Frame>)> {
        self.instances.iter().map(|(class, frames)| (*class, frames.values().copied()))
    }

    /// Every tag is below this.
    pub(crate) fn tag_count(&self) -> u32 {
        self.table.len() as u32
    }

    pub(crate) fn overlays(&self) -> impl Iterator<Item = &Overlay> {
        self.overlaid.iter().filter_map(|&tag| self[tag].overlay.as_deref())
    }
}
