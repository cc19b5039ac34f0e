//! The partial view. Each peer says what it wants to hold, and each owner sends its frames to those who want
//! their places. The owner alone decides who holds a frame: a copy begins with a whole state, and ends with a lapse.

mod grid;
mod place;
mod ranges;
mod sites;
mod snapshot;

use goal_lang::{OrderedMap, Value, Vm};
pub(crate) use grid::{BUILTINS, Grid};
pub(crate) use place::{Area, Cell, Interest, Place, Topic};
pub(crate) use ranges::{ANY_KIND, BUILTINS as RANGE_BUILTINS, Ranges};
pub(crate) use sites::Sites;
pub(crate) use snapshot::Snapshot;

use crate::limits::{MAX_SIGHTS, MAX_TOPICS, VIEW_MARGIN};
use crate::members::ME;
use crate::wire::{Message, Wish};
use crate::world::World;

/// With more in one wish, it is quicker to look at every site than to find those near each.
const FEW_TOPICS: usize = 32;

/// How this peer's own interest has changed since it last said.
#[derive(Default)]
pub(crate) struct Wishes {
    topics: OrderedMap<Topic, bool>,
    has_moved: bool,
    /// Counts the wishes that asked to be told when they are served.
    pub(crate) serial: u64,
}

impl World {
    /// Gives whether that is a change.
    pub(crate) fn wish(&mut self, topic: Topic, wanted: bool) -> bool {
        let topics = &mut self.members[ME as usize].interest.topics;
        let changed = if wanted { topics.insert(topic) } else { topics.remove(&topic) };
        if changed && self.audience > 0 {
            self.wishes.topics.insert(topic, wanted);
        }
        changed
    }

    /// Keeps the view about the avatar. It shrinks a cell late, so that pacing on a border costs nothing.
    pub(crate) fn follow_view(&mut self, vm: &Vm) {
        let read = |frame, slot| {
            let layout = vm.is_alive(frame).then(|| vm.frame_layout(frame))?;
            Some(vm.seen(frame, layout.slot(slot)?))
        };
        let radius = read(self.members[ME as usize].frame, self.prelude.radius).and_then(Value::as_number);
        let radius = radius.unwrap_or_default().max(0.0) + VIEW_MARGIN;
        let avatar = self.avatar(vm).and_then(|frame| vm.tag(frame)).map(|tag| &self.frames[tag]);
        let spot = avatar.map(|it| (it.leader.and(it.place), read(it.frame, self.prelude.pos)));
        let [needed, here] = [radius, 0.0].map(|radius| match spot {
            Some((Some(Place::Cell(cell)), _)) => cell.area().widened(Area::cells_in(radius)),
            Some((_, Some(pos))) => {
                let [x, _, z] = pos.as_vector().unwrap_or_default();
                Area::around([x, z], radius)
            }
            _ => Area::around([0.0; 2], radius),
        });
        let Interest { view, sights, .. } = &mut self.members[ME as usize].interest;
        let keep = |old: Option<Area>, new: Area| {
            old.and_then(|it| it.within(new.widened(1))).map_or(new, |it| it.union(new))
        };
        let old = |mark| sights.iter().find(|it| it.0 == mark).map(|it| it.1);
        let kept_sights = self.ranges.sights(here).map(|(mark, new)| (mark, keep(old(mark), new)));
        if !kept_sights.clone().eq(sights.iter().copied()) {
            (*sights, self.wishes.has_moved) = (kept_sights.collect(), true);
        }
        let kept = keep(*view, needed);
        self.wishes.has_moved |= view.replace(kept) != Some(kept);
    }

    /// Tells all what has changed in this peer's interest.
    pub(crate) fn announce_wishes(&mut self) {
        if !std::mem::take(&mut self.wishes.has_moved) && self.wishes.topics.is_empty() {
            return;
        }
        let topics = std::mem::take(&mut self.wishes.topics).into_iter().collect();
        let asks = self.prompt.is_starting();
        self.wishes.serial += u64::from(asks);
        let wish = self.wish_of(topics, false, asks);
        self.send_all(&wish);
    }

    /// All of this peer's interest, for a newcomer.
    pub(crate) fn whole_wish(&self) -> Message {
        let topics = self.members[ME as usize].interest.topics.iter().map(|&topic| (topic, true));
        self.wish_of(topics.collect(), true, true)
    }

    fn wish_of(&self, topics: Vec<(Topic, bool)>, is_whole: bool, asks: bool) -> Message {
        let Interest { view, ref sights, .. } = self.members[ME as usize].interest;
        Message::Wish(Wish {
            view,
            sights: sights.clone(),
            topics,
            is_whole,
            serial: asks.then_some(self.wishes.serial),
        })
    }

    pub(crate) fn take_wish(&mut self, from: u32, wish: &Wish) {
        let interest = &mut self.members[from as usize].interest;
        let cell_of = |it: &(Topic, bool)| if let Topic::Cell(cell) = it.0 { Some(cell) } else { None };
        let is_small = !wish.is_whole
            && wish.topics.len() <= FEW_TOPICS
            && (interest.view, &interest.sights) == (wish.view, &wish.sights);
        let cells: Option<Vec<_>> = is_small.then(|| wish.topics.iter().map(cell_of).collect()).flatten();
        if wish.is_whole {
            interest.topics.clear();
        }
        (interest.view, interest.sights) =
            (wish.view, wish.sights.iter().take(MAX_SIGHTS).copied().collect());
        let mut gained = Vec::new();
        for &(topic, wanted) in &wish.topics {
            if !wanted {
                interest.topics.remove(&topic);
            } else if interest.topics.len() < MAX_TOPICS && interest.topics.insert(topic) {
                gained.push(topic);
            }
        }
        self.tasks.spent += 10 * wish.topics.len() as i64;
        if gained.contains(&Topic::Host) {
            self.sectors.stir();
        }
        gained.into_iter().for_each(|topic| self.meet_topic(from, topic));
        match cells {
            Some(cells) => self.review_sites_near(from, &cells),
            None => self.review_sites(from),
        }
        let snapshot = &mut self.members[from as usize].snapshot;
        snapshot.owed = wish.serial.or(snapshot.owed);
        self.sites.streaming.insert(from);
    }
}
