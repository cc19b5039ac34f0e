//! The places of this peer's own frames, and who holds each. Places that the same members hold share a group.

use std::collections::VecDeque;

use goal_lang::{FastMap, OrderedMap, OrderedSet};
use orbi_proc::Audience;

use super::{Place, Topic};
use crate::clock::{NEVER, Time};
use crate::limits::{MAX_ROUTES, SITE_LINGER};
use crate::members::ME;
use crate::wire::Message;
use crate::world::World;

/// A place and, where it makes a difference to who holds it, the kingdom of its frames.
type Key = (Place, u32);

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
    /// Worked out since interest last changed: the audience of a place, with one more member if it is
    /// another's, and of a set of members.
    routes: FastMap<(Key, u32), Option<Audience>>,
    groups: FastMap<Vec<u32>, Audience>,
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

    /// It is another whenever a site may have other members, and never 0.
    #[inline]
    pub(crate) fn era(&self) -> u32 {
        self.changes + 1
    }

    pub(crate) fn cell_count(&self) -> usize {
        self.all.keys().filter(|key| matches!(key.0, Place::Cell(_))).count()
    }
}

impl World {
    fn key(&self, place: Place, kingdom: u32) -> Key {
        (place, if place == Place::Kingdom || !self.kingdoms[kingdom].is_home { kingdom } else { 0 })
    }

    /// An author holds all of its kingdom, so that what a claimer carries off comes back when that leaves.
    pub(crate) fn wants(&self, member: u32, place: Place, kingdom: u32) -> bool {
        let (member, kingdom) = (&self.members[member as usize], &self.kingdoms[kingdom]);
        let interest = &member.interest;
        member.present
            && interest.view.is_some()
            && (interest.has(Topic::Home(kingdom.id))
                || match place {
                    Place::Everywhere => true,
                    Place::Kingdom => kingdom.area().is_none_or(|it| interest.sees(it)),
                    Place::Cell(cell) => interest.sees_cell(cell),
                })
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
        let shared = &self.frames[tag];
        let site = shared.site.and_then(|place| self.sites.all.get(&self.key(place, shared.kingdom)));
        site.map_or(&[], |site| &site.members)
    }

    /// Those who hold a frame, as far as this peer knows, and its owner.
    pub(crate) fn audience_for(&mut self, tag: u32) -> Option<Audience> {
        let shared = &self.frames[tag];
        let (is_mine, owner, kingdom) = (shared.is_mine(), shared.owner, shared.kingdom);
        let place = if is_mine {
            shared.site?
        } else {
            shared.place.filter(|_| owner != ME).unwrap_or(Place::Everywhere)
        };
        let route = (self.key(place, kingdom), if is_mine { ME } else { owner.max(1) });
        if let Some(audience) = self.sites.routes.get(&route) {
            return audience.clone();
        }
        let members = match is_mine {
            true => self.holders(tag).to_vec(),
            false => self.others().filter(|&at| at == owner || self.wants(at, place, kingdom)).collect(),
        };
        let audience = self.audience_of(&members);
        if self.sites.routes.len() == MAX_ROUTES {
            self.sites.routes.clear();
        }
        self.sites.routes.insert(route, audience.clone());
        audience
    }

    /// Files a frame of this peer's under another place, or under none.
    pub(crate) fn set_site(&mut self, tag: u32, place: Option<Place>) {
        self.frames[tag].unheld_in = 0;
        let kingdom = self.frames[tag].kingdom;
        if let Some(old) =
            std::mem::replace(&mut self.frames[tag].site, place).map(|it| self.key(it, kingdom))
            && let Some(site) = self.sites.all.get_mut(&old)
            && site.frames.swap_remove(&tag)
            && site.frames.is_empty()
            && std::mem::replace(&mut site.emptied, self.clock.uptime().max(1)) == 0
        {
            self.sites.emptied.push_back((site.emptied + SITE_LINGER, old));
        }
        let Some(place) = place else { return };
        let key = self.key(place, kingdom);
        if !self.sites.all.contains_key(&key) {
            let members = self.others().filter(|&at| self.wants(at, place, kingdom)).collect();
            self.sites.all.insert(key, Site { members, ..Site::default() });
            if let Place::Cell(cell) = place {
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
                self.sites.routes.remove(&(key, ME));
                let is_used = (0..=self.kingdoms.iter().count() as u32)
                    .any(|at| self.sites.all.contains_key(&(key.0, at)));
                if let (Place::Cell(cell), false) = (key.0, is_used) {
                    self.wish(Topic::Cell(cell), false);
                }
            }
        }
        self.sites.emptied.front().map_or(NEVER, |it| it.0)
    }

    /// A member's interest has changed, or it has left: it gains the places that it now wants, and loses the others.
    pub(crate) fn review_sites(&mut self, member: u32) {
        self.review(member, 0..self.sites.all.len());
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
        if let Some(at) = self.sites.all.get_index_of(&(Place::Kingdom, kingdom)) {
            self.others().collect::<Vec<_>>().into_iter().for_each(|member| self.review(member, at..at + 1));
        }
    }

    fn review(&mut self, member: u32, sites: std::ops::Range<usize>) {
        self.sites.forget_routes();
        self.tasks.spent += 5 * sites.len() as i64;
        let view = self.members[member as usize].interest.view;
        let (mut gained, mut lost) = (Vec::new(), Vec::new());
        for at in sites {
            let (&(place, kingdom), site) = self.sites.all.get_index(at).expect("it is in range");
            match (site.members.binary_search(&member), self.wants(member, place, kingdom)) {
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
