//! Other simulations' entities, from their PDUs to the prelude.

use std::collections::{HashMap, VecDeque};

use dis_rs::entity_state::model::EntityState;
use dis_rs::model::{EntityId, Location, PduBody, SimulationAddress};
use goal_low::Datum;

use super::DisFlags;
use super::outgoing::Outgoing;
use super::reckoning::{Motion, point_of};
use crate::earth::{Fix, rot_of};
use crate::feed::{BATCH, Feed, Sighting};

const MAX_ENTITIES: usize = 20_000;

/// Munitions that may wait for the kernel.
const MAX_MUNITIONS: usize = 10 * BATCH;

/// The least bytes of a header, and of entity state, fire and detonation.
const HEADER: usize = 12;
const SHORTEST: [usize; 3] = [144, 96, 104];

/// The byte of an entity's appearance that every kind has alike, and two of its bits.
const STATUS: usize = 85;
const FROZEN: u8 = 1 << 5;
const DEACTIVATED: u8 = 1 << 7;

struct Entity {
    marking: String,
    kind: (String, u8),
    motion: Motion,
    heard: f64,
    is_due: bool,
}

pub(super) struct Incoming {
    own: SimulationAddress,
    only: Option<u8>,
    pub(super) exercise: u8,
    timeout: f64,
    entities: HashMap<EntityId, Entity>,
    /// Those that the prelude has yet to hear of, the longest waiting first. One that is no entity has gone.
    due: VecDeque<EntityId>,
    munitions: Vec<Datum>,
}

/// The first PDU, which it takes off.
fn cut<'a>(datagram: &mut &'a [u8]) -> Result<&'a [u8], &'static str> {
    let header = datagram.first_chunk::<HEADER>().ok_or("short")?;
    let length = usize::from(u16::from_be_bytes([header[8], header[9]]));
    let shortest = SHORTEST.get(usize::from(header[2]).wrapping_sub(1)).copied().unwrap_or(HEADER);
    if !matches!(header[0], 6 | 7) {
        return Err("unknown version");
    }
    // Some libraries leave the length 0.
    let length = if length == 0 { datagram.len() } else { length };
    let pdu = datagram.split_off(..length).filter(|it| it.len() >= shortest).ok_or("short")?;
    // Version 7 pads the PDUs of a bundle.
    while datagram.first() == Some(&0) {
        datagram.split_off_first();
    }
    Ok(pdu)
}

impl Incoming {
    pub(super) fn new(own: SimulationAddress, flags: &DisFlags) -> Self {
        let (entities, due, munitions) = Default::default();
        let (only, timeout) = (flags.exercise, flags.timeout);
        Self { own, only, exercise: only.unwrap_or(1), timeout, entities, due, munitions }
    }

    pub(super) fn take(&mut self, mut datagram: &[u8], now: f64, feed: &mut Feed, outgoing: &Outgoing) {
        loop {
            match cut(&mut datagram).map(|pdu| self.take_pdu(pdu, now, feed, outgoing)) {
                Ok(Ok(what)) => _ = feed.count(what),
                Ok(Err(why)) => feed.skip(why),
                Err(why) => return feed.skip(why),
            }
            if datagram.is_empty() {
                return;
            }
        }
    }

    /// Gives what to count it as.
    fn take_pdu(
        &mut self,
        bytes: &[u8],
        now: f64,
        feed: &mut Feed,
        outgoing: &Outgoing,
    ) -> Result<&'static str, &'static str> {
        if self.only.is_some_and(|it| it != bytes[1]) {
            return Err("another exercise");
        } else if !(1..=3).contains(&bytes[2]) {
            return Err("unknown type");
        }
        let mut whole = bytes.to_vec();
        whole[8..10].copy_from_slice(&(bytes.len() as u16).to_be_bytes());
        let pdu = dis_rs::parse(&whole).ok().and_then(|all| all.into_iter().next()).ok_or("malformed")?;
        self.exercise = bytes[1];
        let (kind, event, who, place, result) = match pdu.body {
            PduBody::EntityState(it) if it.entity_id.simulation_address == self.own => return Ok("own"),
            PduBody::EntityState(it) => {
                return self.take_state(it, bytes[STATUS], now, feed).map(|()| "entity states");
            }
            PduBody::Fire(it) => {
                ("fire", it.event_id, [it.firing_entity_id, it.target_entity_id], it.location_in_world, None)
            }
            PduBody::Detonation(it) => {
                let (who, result) =
                    ([it.source_entity_id, it.target_entity_id], u8::from(it.detonation_result));
                ("detonation", it.event_id, who, it.location_in_world_coordinates, Some(result))
            }
            _ => return Err("unknown type"),
        };
        if event.simulation_address == self.own {
            return Ok("own");
        }
        let who = who.map(|id| outgoing.frame_of(id).map_or(Datum::Text(id.to_string()), Datum::Frame));
        self.take_munition(kind, who, place, result, feed).map(|()| kind)
    }

    fn take_state(
        &mut self,
        state: EntityState,
        status: u8,
        now: f64,
        feed: &mut Feed,
    ) -> Result<(), &'static str> {
        let (id, motion) = (state.entity_id, Motion::of(&state, status & FROZEN != 0));
        let was_due = self.entities.get(&id).map(|it| it.is_due);
        if status & DEACTIVATED != 0 {
            self.entities.remove(&id);
            self.due.extend((was_due == Some(false)).then_some(id));
            return Ok(());
        }
        feed.origin_by(Fix::of(motion.point).ok_or("no place")?);
        if was_due.is_none() && self.entities.len().max(self.due.len()) >= MAX_ENTITIES {
            return Err("too many entities");
        }
        let marking =
            state.entity_marking.marking_string.split('\0').next().unwrap_or_default().trim().into();
        let kind = (state.entity_type.to_string().replace(':', "."), state.force_id.into());
        self.entities.insert(id, Entity { marking, kind, motion, heard: now, is_due: true });
        self.due.extend((was_due != Some(true)).then_some(id));
        Ok(())
    }

    fn take_munition(
        &mut self,
        kind: &str,
        who: [Datum; 2],
        place: Location,
        result: Option<u8>,
        feed: &mut Feed,
    ) -> Result<(), &'static str> {
        let fix = Fix::of(point_of(place)).ok_or("no place")?;
        if self.munitions.len() == MAX_MUNITIONS {
            return Err("too many munitions");
        }
        let ([shooter, target], result) = (who, result.map_or(Datum::Nil, |it| Datum::Number(it.into())));
        self.munitions.push(Datum::List(vec![
            Datum::Text(kind.into()),
            shooter,
            target,
            feed.place(fix),
            result,
        ]));
        Ok(())
    }

    /// Tells the prelude as much as it has room for.
    pub(super) fn post(&mut self, now: f64, feed: &mut Feed) {
        self.entities.retain(|&id, it| {
            let is_gone = now > it.heard + self.timeout;
            if (is_gone || !it.motion.is_still()) && !std::mem::replace(&mut it.is_due, true) {
                self.due.push_back(id);
            }
            !is_gone
        });
        while !self.due.is_empty() {
            let ids: Vec<_> = self.due.iter().take(BATCH).copied().collect();
            let sightings = ids.iter().filter_map(|&id| self.sighting(id, now, feed)).collect();
            if !feed.offer("_sight", sightings) {
                return;
            }
            for id in self.due.drain(..ids.len()) {
                self.entities.entry(id).and_modify(|it| it.is_due = false);
            }
        }
        while let some @ [_, ..] = &self.munitions[..self.munitions.len().min(BATCH)]
            && feed.offer("_sight-munitions", some.to_vec())
        {
            self.munitions.drain(..self.munitions.len().min(BATCH));
        }
    }

    /// Of one that has gone, only its id.
    fn sighting(&self, id: EntityId, now: f64, feed: &mut Feed) -> Option<Datum> {
        let Some(it) = self.entities.get(&id) else {
            return Some(Datum::List(vec![Datum::Text(id.to_string())]));
        };
        let motion = it.motion.after(now - it.heard);
        let fix = Fix::of(motion.point)?;
        Some(feed.sighting(Sighting {
            id: id.to_string(),
            label: &it.marking,
            fix,
            seconds: now,
            glide: 0.0,
            motion: Some([motion.velocity, rot_of(fix.level().inverse() * motion.turn)]),
            kind: Some((&it.kind.0, it.kind.1)),
        }))
    }
}
