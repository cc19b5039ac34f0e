//! Hosts share out the frames of a kingdom that allows it.
//!
//! A curve runs through all cells, and each host has a stretch of it. The first host draws the borders, from the loads
//! that owners report. They are only advice: whoever owns a frame hands it over as any gift, so borders that are old or
//! disputed lose nothing.

use goal_lang::{Call, FastMap, Map, Result, Value, Vm};
use goal_low::{KingdomId, PeerId};

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::clock::{NEVER, SECOND, Time};
use crate::history::Tenure;
use crate::members::ME;
use crate::view::{Place, Topic};
use crate::wire::{Message, Terms, mix};
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("Sectors", "hosts(frame)",
        "The peers that host a frame's kingdom, as a map from each to its standby. The command is `:hosts FRAME`.", Gives(hosts)),
];

/// How often an owner looks for frames that have crossed a border, and how many it hands over at one look.
const LOOK: Time = SECOND / 4;
const HANDS: usize = 1000;

/// How often borders may move, and how often they are told though they have not.
const REDRAW: Time = SECOND;
const RETELL: Time = 2 * SECOND;

/// The share of the mean load above which a host is relieved.
const TOLERANCE: f64 = 1.15;

/// A frame with behaviours weighs as much as so many without.
const BUSY: u64 = 16;

/// Points of the curve by which an owner describes its load.
const MARKS: usize = 64;

const DEEPEST: usize = 64;

#[derive(Default)]
pub(crate) struct Sectors {
    /// By kingdom.
    charts: FastMap<u32, Chart>,
    due: Time,
}

#[derive(Default)]
struct Chart {
    /// Where each host's stretch begins, in order.
    borders: Vec<(u64, PeerId)>,
    standby: Option<u32>,
    /// At the first host, by member: when it said so, its load, and points that cut that into equal parts.
    loads: FastMap<u32, (Time, u64, Vec<u64>)>,
    drawn: Time,
    told: Time,
}

impl Sectors {
    /// Hosts, or a law, may have changed.
    pub(crate) fn stir(&mut self) {
        self.due = if self.due == NEVER { 0 } else { self.due };
    }

    /// Who holds all that this peer hosts of a kingdom.
    pub(crate) fn standby(&self, kingdom: u32) -> Option<u32> {
        self.charts.get(&kingdom)?.standby
    }
}

/// Points that cut weighted ones, which are in order, into so many equal parts.
fn cuts(points: &[(u64, u64)], parts: usize) -> impl Iterator<Item = u64> {
    let (total, mut passed, mut rest) =
        (points.iter().map(|it| it.1).sum::<u64>(), 0, points.iter().peekable());
    (0..parts as u64).filter_map(move |part| {
        while let Some(point) = rest.next_if(|it| passed + it.1 <= total * part / parts as u64) {
            passed += point.1;
        }
        rest.peek().map(|it| it.0)
    })
}

fn hosts(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let tag = world.held(call.vm, call.arg(0)).ok_or_else(|| call.refuse(0, "a shared frame"))?;
    let (kingdom, mut map) = (world.frames[tag].kingdom, Map::default());
    let peer = |member: u32| world.members[member as usize].frame;
    for host in world.hosts_of(kingdom) {
        map.insert(&peer(host).into(), world.host_after(host, kingdom).map(peer).into())?;
    }
    Ok(map.into())
}

impl World {
    pub(crate) fn is_sector_host(&self, member: u32, kingdom: u32) -> bool {
        self.kingdoms[kingdom].allows_hosts()
            && self.members[member as usize].interest.has(Topic::Host)
            && self.may_inherit(member, kingdom)
    }

    /// In the order of their keys.
    fn hosts_of(&self, kingdom: u32) -> Vec<u32> {
        let mut hosts: Vec<_> =
            self.others().chain([ME]).filter(|&it| self.is_sector_host(it, kingdom)).collect();
        hosts.sort_by_key(|&it| self.members[it as usize].id);
        hosts
    }

    /// The standby of a host, which may have gone.
    pub(crate) fn host_after(&self, member: u32, kingdom: u32) -> Option<u32> {
        let id = |member: u32| self.members[member as usize].id;
        let hosts = self.kingdoms[kingdom].allows_hosts().then(|| self.hosts_of(kingdom))?;
        hosts.into_iter().filter(|&it| it != member).min_by_key(|&it| (id(it) < id(member), id(it)))
    }

    /// By what right this peer comes to own a frame that nobody has handed it.
    pub(crate) fn heirs_tenure(&self, kingdom: u32) -> Tenure {
        if self.is_sector_host(ME, kingdom) { Tenure::Sector } else { Tenure::Heir }
    }

    pub(crate) fn take_load(&mut self, from: u32, kingdom: KingdomId, load: u32, marks: &[u64]) {
        if let Some(at) = self.kingdoms.find(kingdom).filter(|&at| self.may_inherit(from, at))
            && let Some(chart) = self.sectors.charts.get_mut(&at)
        {
            chart.loads.insert(
                from,
                (self.clock.uptime(), load.into(), marks.iter().take(MARKS).copied().collect()),
            );
        }
    }

    pub(crate) fn take_borders(&mut self, from: u32, kingdom: KingdomId, borders: &[(u64, PeerId)]) {
        if let Some(at) = self.kingdoms.find(kingdom).filter(|&at| self.hosts_of(at).first() == Some(&from)) {
            self.sectors.charts.entry(at).or_default().borders =
                borders.iter().take(self.members.len()).copied().collect();
        }
    }

    /// Gives the uptime of the next look.
    pub(crate) fn tend_sectors(&mut self, vm: &mut Vm) -> Time {
        let now = self.clock.uptime();
        if self.sectors.due <= now {
            let hosted = self.kingdoms.iter().map(|it| it.0).filter(|&at| self.kingdoms[at].allows_hosts());
            for at in hosted.collect::<Vec<_>>() {
                self.sectors.charts.entry(at).or_default();
            }
            let mut charted: Vec<_> = self.sectors.charts.keys().copied().collect();
            charted.sort_unstable();
            charted.into_iter().for_each(|at| self.tend_sector(vm, at));
            self.sectors.due = if self.sectors.charts.is_empty() { NEVER } else { now + LOOK };
        }
        self.sectors.due
    }

    fn tend_sector(&mut self, vm: &mut Vm, at: u32) {
        let hosts = self.hosts_of(at);
        let standby = hosts.contains(&ME).then(|| self.host_after(ME, at)).flatten();
        let old = std::mem::replace(&mut self.sectors.charts.entry(at).or_default().standby, standby);
        if old != standby {
            [old, standby].into_iter().flatten().for_each(|member| self.review_sites(member));
        }
        let mut points = Vec::new();
        for tag in self.frames.tags(|it| it.kingdom == at && it.is_mine() && !it.is_unlocated) {
            let point = self.point_of(tag).filter(|_| !hosts.is_empty());
            let tenure = if point.is_some() { self.heirs_tenure(at) } else { Tenure::Heir };
            if self.frames[tag].tenure == Tenure::Sector && tenure == Tenure::Heir {
                self.set_tenure(tag, tenure);
                self.raise_epoch(tag, self.frames[tag].epoch);
            }
            points.extend(point.map(|point| (point, tag)));
        }
        self.tasks.spent += 5 * points.len() as i64;
        let Some(&first) = hosts.first() else { return drop(self.sectors.charts.remove(&at)) };
        points.sort_by_key(|it| it.0);
        self.report_load(at, first, &points);
        if first == ME {
            self.draw_borders(at, &hosts);
        }
        let borders = &self.sectors.charts[&at].borders;
        let host_at = |point: u64| {
            let host = borders[..borders.partition_point(|it| it.0 <= point)].last()?.1;
            self.member_of(Some(host)).filter(|it| *it != ME && hosts.contains(it))
        };
        let mut strays: Vec<_> =
            points.into_iter().filter_map(|(point, tag)| Some((point, tag, host_at(point)?))).collect();
        // Those of one point are one tree, and go together.
        strays.truncate(strays.get(HANDS).map_or(HANDS, |last| strays.partition_point(|it| it.0 <= last.0)));
        for (_, tag, host) in strays.into_iter().filter(|_| !self.out.is_net_congested()).collect::<Vec<_>>()
        {
            self.tasks.spent += 200;
            self.hand(vm, tag, host, Terms::Gift(Tenure::Sector));
        }
    }

    /// Where on the curve a frame of this peer's is, if hosts may have it. A cell has 65,536 points, so that a crowd
    /// in one can be shared out too. A tree, and bodies that touch, have one.
    fn point_of(&self, tag: u32) -> Option<u64> {
        let mut root = std::iter::successors(Some(tag), |&it| self.frames[it].leader).take(DEEPEST).last()?;
        if let Some(dynamics) =
            self.physics.dynamics().filter(|_| self.is_body(root) && self.frames[root].is_mine())
        {
            root = dynamics.island(root).into_iter().min_by_key(|&it| self.frames[it].id).unwrap_or(root);
        }
        let stays = |tag: u32| {
            let it = &self.frames[tag];
            it.is_personal
                || it.has_secrets
                || it.is_passive
                || matches!(it.tenure, Tenure::Claim | Tenure::Guest)
        };
        // What has only lain in a save may be another's by now.
        let is_free = !stays(tag) && !stays(root) && !self.may_be_anothers(tag);
        let Some(Place::Cell(cell)) = self.frames[root].place.filter(|_| is_free) else { return None };
        Some(cell.along_curve() << 16 | mix(self.frames[root].id.0, 0) >> 48)
    }

    fn may_be_anothers(&self, tag: u32) -> bool {
        let is_meeting = || self.others().any(|it| self.members[it as usize].is_arriving);
        self.frames[tag].is_restored
            && (self.clock.uptime() < self.frames[tag].gained + SECOND || is_meeting())
    }

    fn report_load(&mut self, at: u32, first: u32, points: &[(u64, u32)]) {
        let weigh =
            |&(point, tag): &(u64, u32)| (point, if self.frames[tag].due == NEVER { 1 } else { BUSY });
        let points: Vec<_> = points.iter().map(weigh).collect();
        let (kingdom, load) = (self.kingdoms[at].id, points.iter().map(|it| it.1).sum::<u64>() as u32);
        let marks: Vec<_> = cuts(&points, MARKS).collect();
        if first == ME {
            self.take_load(ME, kingdom, load, &marks);
        } else if load > 0 {
            self.send_to(first, &Message::Load { kingdom, load, marks });
        }
    }

    fn draw_borders(&mut self, at: u32, hosts: &[u32]) {
        let (now, ids): (_, Vec<_>) =
            (self.clock.uptime(), hosts.iter().map(|&it| self.members[it as usize].id).collect());
        let chart = self.sectors.charts.entry(at).or_default();
        chart.loads.retain(|_, it| now < it.0 + 4 * LOOK);
        let mean = chart.loads.values().map(|it| it.1).sum::<u64>() as f64 / hosts.len() as f64;
        let is_uneven = chart.loads.values().any(|it| it.1 as f64 > mean * TOLERANCE + BUSY as f64);
        let is_stale = !chart.borders.iter().map(|it| &it.1).eq(&ids);
        if is_stale || is_uneven && chart.drawn + REDRAW <= now {
            let parts =
                chart.loads.values().flat_map(|(_, load, marks)| marks.iter().map(|&mark| (mark, *load)));
            let mut parts: Vec<_> = parts.collect();
            parts.sort_unstable();
            chart.borders = cuts(&parts, hosts.len()).zip(ids).collect();
            chart.borders.iter_mut().take(1).for_each(|first| first.0 = 0);
            (chart.drawn, chart.told) = (now, 0);
        }
        if chart.told <= now && !chart.borders.is_empty() {
            chart.told = now + RETELL;
            let borders = chart.borders.clone();
            self.send_all(&Message::Borders { kingdom: self.kingdoms[at].id, borders });
        }
    }
}
