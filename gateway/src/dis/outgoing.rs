//! The world's Things and munitions as PDUs, from the prelude's surveys.

use std::collections::HashMap;
use std::time::UNIX_EPOCH;

use bytes::BytesMut;
use dis_rs::detonation::model::Detonation;
use dis_rs::entity_state::model::{DrParameters, EntityMarking, EntityState};
use dis_rs::fire::model::Fire;
use dis_rs::model::{EntityId, EventId, Location, Pdu, PduBody, PduHeader, SimulationAddress, VectorF32};
use dis_rs::timestamp::Timestamp;
use dis_rs::{BodyInfo, BodyRaw};
use glam::DVec3;
use goal_low::{Datum, FrameId};

use super::reckoning::Motion;
use crate::earth::{Origin, turn_of};

/// An entity's state is sent after so many seconds, or once others reckon it so many metres or radians wrong.
const HEARTBEAT: f64 = 5.0;
const ASTRAY: f64 = 0.5;
const ASKEW: f64 = 0.05;

/// The highest that an entity's number may be.
const LAST_NUMBER: u16 = 0xfffc;

/// Where a PDU says that its entity has gone.
const DEACTIVATED: (usize, u8) = (85, 1 << 7);

struct Entity {
    id: EntityId,
    name: String,
    is_person: bool,
    /// With their times.
    seen: (DVec3, f64),
    sent: (Motion, f64),
}

pub(super) struct Outgoing {
    own: SimulationAddress,
    version: u8,
    entities: HashMap<FrameId, Entity>,
    frames: HashMap<EntityId, FrameId>,
    last_number: u16,
    last_event: u16,
    /// By shooter, the event of its last fire, which its detonation shares.
    fires: HashMap<EntityId, u16>,
}

fn location(it: DVec3) -> Location {
    Location::new(it.x, it.y, it.z)
}

impl Entity {
    fn state(&self) -> PduBody {
        let (motion, velocity) = (self.sent.0, self.sent.0.velocity.as_vec3());
        let marking = self.name.chars().map(|it| if it.is_ascii_graphic() || it == ' ' { it } else { '?' });
        let kind = if self.is_person { "3:1:0:0:0:0:0" } else { "0:0:0:0:0:0:0" };
        let state = EntityState::builder()
            .with_entity_id(self.id)
            .with_entity_type(kind.parse().unwrap_or_default())
            .with_marking(EntityMarking::new_ascii(marking.chain(['\0'; 11]).take(11).collect::<String>()))
            .with_location(location(motion.point))
            .with_orientation(motion.orientation())
            .with_velocity(VectorF32::new(velocity.x, velocity.y, velocity.z))
            .with_dead_reckoning_parameters(DrParameters::default().with_algorithm(2.into()));
        state.build().into_pdu_body()
    }
}

impl Outgoing {
    pub(super) fn new(own: SimulationAddress, version: u8) -> Self {
        let (entities, frames, last_number, last_event, fires) = Default::default();
        Self { own, version, entities, frames, last_number, last_event, fires }
    }

    pub(super) fn frame_of(&self, id: EntityId) -> Option<FrameId> {
        self.frames.get(&id).copied()
    }

    /// A survey is its time, all the Things, and the new munitions.
    pub(super) fn report(&mut self, survey: &[Datum], origin: &Origin, exercise: u8) -> Vec<BytesMut> {
        let &[Datum::Number(now), Datum::List(ref things), Datum::List(ref munitions)] = survey else {
            return Vec::new();
        };
        let mut bodies: Vec<_> = things.iter().filter_map(|it| self.see(it, origin, now)).collect();
        bodies.extend(munitions.iter().filter_map(|it| self.munition(it, origin)));
        let mut pdus: Vec<_> = bodies.into_iter().filter_map(|it| self.encode(it, exercise)).collect();
        for (_, gone) in self.entities.extract_if(|_, it| it.seen.1 != now).collect::<Vec<_>>() {
            self.frames.remove(&gone.id);
            self.fires.remove(&gone.id);
            pdus.extend(self.encode(gone.state(), exercise).map(|mut pdu| {
                pdu[DEACTIVATED.0] |= DEACTIVATED.1;
                pdu
            }));
        }
        pdus
    }

    fn see(&mut self, thing: &Datum, origin: &Origin, now: f64) -> Option<PduBody> {
        let Datum::List(parts) = thing else { return None };
        let [Datum::Frame(frame), Datum::Text(name), pos, rot, Datum::Bool(is_person)] = &parts[..] else {
            return None;
        };
        let (point, turn) =
            (origin.point_of(pos.as_vector()?.into()), origin.turn * turn_of(rot.as_vector()?.into()));
        if !point.is_finite() || !turn.is_finite() {
            return None;
        }
        if !self.entities.contains_key(frame) {
            let numbers = (self.last_number + 1..=LAST_NUMBER).chain(1..=self.last_number);
            let id = numbers
                .map(|it| EntityId::new_sim_address(self.own, it))
                .find(|it| !self.frames.contains_key(it))?;
            let sent = (Motion::default(), now - HEARTBEAT);
            self.entities.insert(
                *frame,
                Entity { id, name: String::new(), is_person: *is_person, seen: (point, now), sent },
            );
            self.frames.insert(id, *frame);
            self.last_number = id.entity_id;
        }
        let it = self.entities.get_mut(frame)?;
        let (before, then) = std::mem::replace(&mut it.seen, (point, now));
        let (velocity, reckoned) =
            ((point - before) / (now - then).max(1e-3), it.sent.0.after(now - it.sent.1));
        let is_news = now >= it.sent.1 + HEARTBEAT
            || reckoned.point.distance(point) > ASTRAY
            || reckoned.turn.angle_between(turn) > ASKEW
            || (velocity == DVec3::ZERO) != (reckoned.velocity == DVec3::ZERO)
                && reckoned.point.distance(point) > ASTRAY / 10.0
            || it.name != *name;
        is_news.then(|| {
            (it.sent, it.name) = ((Motion::steady(point, turn, velocity), now), name.clone());
            it.state()
        })
    }

    fn munition(&mut self, munition: &Datum, origin: &Origin) -> Option<PduBody> {
        let Datum::List(parts) = munition else { return None };
        let [Datum::Text(kind), shooter, target, pos, result] = &parts[..] else { return None };
        let [shooter, target] = [shooter, target].map(|who| match who {
            Datum::Frame(frame) => self.entities.get(frame).map(|it| it.id),
            Datum::Text(id) => id.parse().ok(),
            _ => None,
        });
        let [shooter, target] = [shooter, target].map(|it| it.unwrap_or(EntityId::new(0, 0, 0)));
        let place = location(origin.point_of(pos.as_vector()?.into()));
        let event = self.fires.remove(&shooter).filter(|_| kind != "fire").unwrap_or_else(|| {
            self.last_event = self.last_event % LAST_NUMBER + 1;
            self.last_event
        });
        let event_id = EventId::new_sim_address(self.own, event);
        Some(if let Datum::Number(result) = result {
            let it = Detonation::builder().with_source_entity_id(shooter).with_target_entity_id(target);
            let it = it.with_event_id(event_id).with_world_location(place);
            it.with_detonation_result((*result as u8).into()).build().into_pdu_body()
        } else {
            self.fires.extend(self.frames.contains_key(&shooter).then_some((shooter, event)));
            let it = Fire::builder().with_firing_entity_id(shooter).with_target_entity_id(target);
            it.with_event_id(event_id).with_location_in_world(place).build().into_pdu_body()
        })
    }

    fn encode(&self, body: PduBody, exercise: u8) -> Option<BytesMut> {
        let header =
            if self.version == 6 { PduHeader::new_v6 } else { PduHeader::new_v7 }(exercise, body.body_type());
        // The share of the hour, and a 0 for "by this clock".
        let hour = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() / 3600.0;
        let pdu = Pdu::finalize_from_parts(
            header,
            body,
            Timestamp::new((hour.fract() * f64::from(u32::MAX)) as u32 & !1),
        );
        let mut bytes = BytesMut::with_capacity(pdu.pdu_length().into());
        pdu.serialize(&mut bytes).ok().map(|_| bytes)
    }
}
