//! What scripts ask of the ledger.

use goal_lang::{Call, Map, Result, Value, Vm};

use super::{BODY_COST, MAX_ROUNDS};
use crate::frames::Standing;
use crate::world::World;

impl World {
    /// Gives `query` a ledger in which every move so far is decided, and charges for both.
    fn survey<T>(&mut self, vm: &mut Vm, query: impl FnOnce(&mut orbi_space::Ledger) -> T) -> T {
        let mut fuel = 0;
        for _ in 0..MAX_ROUNDS {
            fuel += self.decide_moves(vm);
            if self.solids.ledger.is_settled() {
                break;
            }
        }
        let before = self.solids.ledger.work();
        let answer = query(&mut self.solids.ledger);
        vm.charge(fuel + ((self.solids.ledger.work() - before + 1) * BODY_COST) as usize);
        answer
    }

    pub(super) fn touching(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let frame = call.frame(0)?;
        call.vm.living(frame)?;
        let tag = call.vm.tag(frame);
        let mut found =
            self.survey(call.vm, |ledger| tag.map(|tag| ledger.touching(tag)).unwrap_or_default());
        found.retain(|&tag| self.frames[tag].standing == Standing::Held);
        found.sort_by_key(|&tag| (self.frames[tag].rank, self.frames[tag].id));
        Ok(found.into_iter().map(|tag| self.frames[tag].frame).collect())
    }

    pub(super) fn raycast(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let finite = |at| call.arg(at).as_vector().filter(|parts| parts.iter().all(|part| part.is_finite()));
        let from = finite(0).ok_or_else(|| call.refuse(0, "a vector of three finite numbers"))?;
        let direction = finite(1).filter(|&parts| parts != [0.0; 3]);
        let direction =
            direction.ok_or_else(|| call.refuse(1, "a vector of three finite numbers, not all 0"))?;
        let reach = if call.has(2) { call.number(2)? } else { f64::INFINITY };
        if reach.is_nan() || reach < 0.0 {
            return Err(call.refuse(2, "a number from 0 up"));
        }
        let kingdom = self.kingdoms.of_space(call.space()).filter(|&at| at != 0).unwrap_or(self.run.kingdom);
        let origin = self.kingdoms[kingdom].origin.unwrap_or_default();
        let shift = |[x, y, z]: [f64; 3], sign: f64| [x + sign * origin[0], y, z + sign * origin[1]];
        let hit = self.survey(call.vm, |ledger| ledger.cast(shift(from, 1.0), direction, reach));
        Ok(hit.map_or(Value::NIL, |hit| {
            Map::from([
                ("thing", hit.key.map(|tag| self.frames[tag].frame).into()),
                ("point", shift(hit.point, -1.0).into()),
                ("normal", hit.normal.into()),
                ("distance", hit.distance.into()),
            ])
            .into()
        }))
    }
}
