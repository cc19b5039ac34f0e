//! The places of this peer's own frames, and who holds each. Places that the same members hold share a group.

use std::collections::VecDeque;

use goal_lang::{FastMap, OrderedMap, OrderedSet};
use orbi_proc::Audience;

use super::{ANY_KIND, Cell, Place, Topic};
use crate::clock::{NEVER, Time};
use crate::limits::{MAX_ROUTES, SITE_LINGER};
use crate::members::{ME, Member};
use crate::wire::Message;
use crate::world::World;

/// A place, and the kingdom and the kind of its frames.
type Key = (Place, u32, u32);

/// In a route, stands for those of a site's members who watch it.
const WATCHERS: u32 = u32::MAX;

#[derive(Default)]
struct Site {
    frames: OrderedSet<u32>,
    /// In order.
    members: Vec<u32>,
    /// Since when it has had no frame.
    emptied: Time,
}

#[derive(Default)]
pub(crate) struct Sites {
    all: OrderedMap<Key, Site>,
    emptied: VecDeque<(Time, Key)>,
    /// How many there are in each cell.
    cells: FastMap<Cell, u32>,
    /// Worked out since interest last changed: the audience of a place, with one more member if it is
    /// another's, and of a set of members.
    routes: FastMap<(Key, u32), Option<Audience>>,
    groups: FastMap<Vec<u32>, Audience>,
    /// Some route may be for another's frame, and so for no site.
    has_others_routes: bool,
    /// The members that may have a snapshot to come.
    pub(super) streaming: OrderedSet<u32>,
    changes: u32,
}

impl Sites {
    pub(crate) fn forget_routes(&mut self) {
        self.routes.clear();
        self.groups.clear();
        self.changes = self.changes.wrapping_add(2);
    }

    /// It is another whenever all sites may have other members, and never 0.
    #[inline]
    pub(crate) fn era(&self) -> u32 {
        self.changes + 1
    }

    pub(crate) fn cell_count(&self) -> usize {
        self.cells.len()
    }
}

impl World {
    fn site_of(&self, tag: u32) -> Option<Key> {
        let shared = &self.frames[tag];
        Some((shared.site?, shared.kingdom, shared.site_kind))
    }

    /// An author holds all of its kingdom, so that what a claimer carries off comes back when that leaves.
    pub(crate) fn wants(&self, member: u32, key: Key) -> bool {
        let Member { present, interest, .. } = &self.members[member as usize];
        *present
            && interest.view.is_some()
            && (interest.has(Topic::Home(self.kingdoms[key.1].id)) || self.watches(member, key))
    }

    fn watches(&self, member: u32, (place, kingdom, kind): Key) -> bool {
        let interest = &self.members[member as usize].interest;
        match place {
            Place::Everywhere => true,
            Place::Kingdom => self.kingdoms[kingdom].area().is_none_or(|it| interest.sees(it)),
            Place::Cell(cell) => interest.sees_cell(cell, self.ranges.marks(kind)),
        }
    }

    /// A host's standby holds all that it does.
    fn is_to_hold(&self, member: u32, key: Key) -> bool {
        self.wants(member, key)
            || self.sectors.standby(key.1) == Some(member) && self.members[member as usize].present
    }

    /// Whether a frame of this peer's is filed where it belongs.
    pub(crate) fn is_filed(&self, tag: u32) -> bool {
        let shared = &self.frames[tag];
        shared.site == shared.place && shared.site_kind == self.tree_kind(tag)
    }

    pub(crate) fn others(&self) -> impl Iterator<Item = u32> {
        (1..self.members.len() as u32).filter(|&at| self.members[at as usize].present)
    }

    /// `members` are present, and in order.
    pub(crate) fn audience_of(&mut self, members: &[u32]) -> Option<Audience> {
        match *members {
            [] => return None,
            _ if members.len() == self.audience => return Some(Audience::World),
            [one] => return Some(Audience::Peer(self.members[one as usize].id)),
            _ => {}
        }
        if let Some(audience) = self.sites.groups.get(members) {
            return Some(audience.clone());
        }
        let mut peers: Vec<_> = members.iter().map(|&at| self.members[at as usize].id).collect();
        peers.sort_unstable();
        if self.sites.groups.len() == MAX_ROUTES {
            self.sites.groups.clear();
        }
        Some(self.sites.groups.entry(members.to_vec()).or_insert(Audience::Group(peers.into())).clone())
    }

    /// Who has been sent this frame of this peer's, or will be.
    pub(crate) fn holders(&self, tag: u32) -> &[u32] {
        self.site_of(tag).and_then(|key| self.sites.all.get(&key)).map_or(&[], |site| &site.members)
    }

    /// Those who hold a frame, as far as this peer knows, and its owner.
    pub(crate) fn audience_for(&mut self, tag: u32) -> Option<Audience> {
        let shared = &self.frames[tag];
        if shared.is_mine() {
            return self.route((self.site_of(tag)?, ME), |world| world.holders(tag).to_vec());
        }
        let (owner, kingdom) = (shared.owner, shared.kingdom);
        let key = (shared.place.filter(|_| owner != ME).unwrap_or(Place::Everywhere), kingdom, ANY_KIND);
        self.route((key, owner.max(1)), |world| {
            let standby = world.host_after(owner, kingdom);
            world.others().filter(|&at| at == owner || standby == Some(at) || world.wants(at, key)).collect()
        })
    }

    /// Of a hosted kingdom, those who hold a frame only to keep it make do with its commits.
    pub(crate) fn glimpsers_of(&mut self, tag: u32, holders: &Audience) -> Option<Audience> {
        if !self.kingdoms[self.frames[tag].kingdom].allows_hosts() {
            return Some(holders.clone());
        }
        let key = self.site_of(tag)?;
        self.route((key, WATCHERS), |world| {
            world.holders(tag).iter().copied().filter(|&at| world.watches(at, key)).collect()
        })
    }

    #[inline]
    fn route(&mut self, route: (Key, u32), members: impl FnOnce(&Self) -> Vec<u32>) -> Option<Audience> {
        if let Some(audience) = self.sites.routes.get(&route) {
            return audience.clone();
        }
        let audience = self.audience_of(&members(self));
        if self.sites.routes.len() == MAX_ROUTES {
            self.sites.routes.clear();
        }
        self.sites.has_others_routes |= !matches!(route.1, ME | WATCHERS);
        self.sites.routes.insert(route, audience.clone());
        audience
    }

    /// Files a frame of this peer's under another place, or under none.
    pub(crate) fn set_site(&mut self, tag: u32, place: Option<Place>) {
        if let Some(old) = self.site_of(tag)
            && let Some(site) = self.sites.all.get_mut(&old)
            && site.frames.swap_remove(&tag)
            && site.frames.is_empty()
            && std::mem::replace(&mut site.emptied, self.clock.uptime().max(1)) == 0
        {
            self.sites.emptied.push_back((site.emptied + SITE_LINGER, old));
        }
        let (kind, shared) = (self.tree_kind(tag), &mut self.frames[tag]);
        (shared.site, shared.site_kind, shared.unheld_in) = (place, kind, 0);
        let Some(key) = self.site_of(tag) else { return };
        if !self.sites.all.contains_key(&key) {
            let members = self.others().filter(|&at| self.is_to_hold(at, key)).collect();
            self.sites.all.insert(key, Site { members, ..Site::default() });
            if let Place::Cell(cell) = key.0 {
                *self.sites.cells.entry(cell).or_default() += 1;
                self.wish(Topic::Cell(cell), true);
            }
        }
        self.sites.all[&key].frames.insert(tag);
    }

    /// Gives up the places that have been empty for a while. Gives the uptime of the next.
    pub(crate) fn close_sites(&mut self) -> Time {
        let now = self.clock.uptime();
        while let Some((_, key)) = self.sites.emptied.pop_front_if(|it| it.0 <= now) {
            let Some(site) = self.sites.all.get_mut(&key) else { continue };
            if !site.frames.is_empty() {
                site.emptied = 0;
            } else if now < site.emptied + SITE_LINGER {
                self.sites.emptied.push_back((now + SITE_LINGER / 2, key));
            } else {
                self.sites.all.swap_remove(&key);
                [ME, WATCHERS].into_iter().for_each(|who| _ = self.sites.routes.remove(&(key, who)));
                if let Place::Cell(cell) = key.0
                    && *self.sites.cells.entry(cell).and_modify(|count| *count -= 1).or_default() == 0
                {
                    self.sites.cells.remove(&cell);
                    self.wish(Topic::Cell(cell), false);
                }
            }
        }
        self.sites.emptied.front().map_or(NEVER, |it| it.0)
    }

    /// A member's interest has changed, or it has left: it gains the places that it now wants, and loses the others.
    pub(crate) fn review_sites(&mut self, member: u32) {
        self.sites.forget_routes();
        self.review(member, 0..self.sites.all.len());
    }

    /// Likewise, when it has only come to own frames in these cells, or ceased to. Hosts do so all the time.
    pub(crate) fn review_sites_near(&mut self, member: u32, cells: &[Cell]) {
        let areas: Vec<_> = cells.iter().map(|it| it.area().widened(1)).collect();
        let is_near = |key: &Key| match key.0 {
            Place::Everywhere => false,
            Place::Kingdom => true,
            Place::Cell(cell) => areas.iter().any(|it| it.meets(cell.reach())),
        };
        if std::mem::take(&mut self.sites.has_others_routes) {
            self.sites.routes.retain(|route, _| matches!(route.1, ME | WATCHERS));
        }
        self.tasks.spent += self.sites.all.len() as i64;
        let near: Vec<_> =
            (0..).zip(self.sites.all.keys()).filter(|it| is_near(it.1)).map(|it| it.0).collect();
        for (&key, site) in near.iter().filter_map(|&at| self.sites.all.get_index(at)) {
            [ME, WATCHERS].into_iter().for_each(|who| _ = self.sites.routes.remove(&(key, who)));
            site.frames.iter().for_each(|&tag| self.frames[tag].unheld_in = 0);
        }
        self.review(member, near.into_iter());
    }

    /// A member is sent again all that it holds.
    pub(crate) fn restart_snapshot(&mut self, member: u32) {
        for site in self.sites.all.values().filter(|site| site.members.contains(&member)) {
            self.tasks.spent += 5 * site.frames.len() as i64;
            self.members[member as usize].snapshot.unsent.extend(site.frames.iter().rev());
        }
        self.sites.streaming.insert(member);
    }

    /// A kingdom has grown or moved.
    pub(crate) fn review_kingdom(&mut self, kingdom: u32) {
        self.sites.forget_routes();
        let is_its = |key: &Key| (key.0, key.1) == (Place::Kingdom, kingdom);
        let sites: Vec<_> =
            (0..).zip(self.sites.all.keys()).filter(|it| is_its(it.1)).map(|it| it.0).collect();
        for at in sites {
            self.others().collect::<Vec<_>>().into_iter().for_each(|member| self.review(member, at..at + 1));
        }
    }

    fn review(&mut self, member: u32, sites: impl ExactSizeIterator<Item = usize>) {
        self.tasks.spent += 5 * sites.len() as i64;
        let view = self.members[member as usize].interest.view;
        let (mut gained, mut lost) = (Vec::new(), Vec::new());
        for at in sites {
            let (&key @ (place, ..), site) = self.sites.all.get_index(at).expect("it is in range");
            match (site.members.binary_search(&member), self.is_to_hold(member, key)) {
                (Err(gap), true) => {
                    self.sites.all[at].members.insert(gap, member);
                    let remoteness = match (place, view) {
                        (Place::Cell(cell), Some(view)) => Some(view.remoteness(cell.area())),
                        _ => None,
                    };
                    gained.push((remoteness, at));
                }
                (Ok(found), false) => {
                    self.sites.all[at].members.remove(found);
                    lost.extend(&self.sites.all[at].frames);
                }
                _ => {}
            }
        }
        // What has no place comes first, since the rest may read it.
        gained.sort_unstable();
        for (_, at) in gained.into_iter().rev() {
            let mut tags: Vec<u32> = self.sites.all[at].frames.iter().copied().collect();
            tags.sort_unstable_by_key(|&tag| std::cmp::Reverse((self.frames[tag].rank, tag)));
            self.tasks.spent += 5 * tags.len() as i64;
            self.members[member as usize].snapshot.unsent.extend(tags);
            self.sites.streaming.insert(member);
        }
        if self.members[member as usize].present && !lost.is_empty() {
            let frames = lost.into_iter().map(|tag: u32| self.frames[tag].id).collect();
            self.send_to(member, &Message::Lapse { frames });
        }
    }
}
