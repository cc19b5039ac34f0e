//! Where the fuel goes, by kingdom and by what each task was started to run.

use goal_lang::{Call, Code, Exit, Map, OrderedMap, Result, TaskId, Value, Vm};

use crate::clock::{Time, from_seconds};
use crate::schedule::Ticket;
use crate::world::World;

const MAX_ROWS: usize = 10_000;

pub(crate) struct Profile {
    /// So that it ends though the line that began it is stopped.
    until: Time,
    rows: OrderedMap<(u32, Code), Row>,
}

struct Row {
    title: String,
    fuel: u64,
    turns: u64,
    /// The task that has had the last turn.
    ticket: Option<Ticket>,
}

impl World {
    pub(super) fn start_profile(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let until = self.clock.now.saturating_add(from_seconds(call.number(0)? + 1.0));
        self.profile = Some(Box::new(Profile { until, rows: OrderedMap::default() }));
        Ok(Value::NIL)
    }

    pub(super) fn end_profile(&mut self, _: &mut Call<'_>) -> Result<Value> {
        let rows = self.profile.take().into_iter().flat_map(|profile| profile.rows);
        let rows = rows.map(|((kingdom, _), Row { title, fuel, turns, ticket })| {
            let living = ticket.filter(|&ticket| self.tasks.get(ticket).is_some());
            let kingdom = if kingdom == 0 { "the prelude".into() } else { self.title(kingdom) };
            Map::from([
                ("kingdom", kingdom.into()),
                ("code", title.into()),
                ("fuel", (fuel as f64).into()),
                ("turns", (turns as f64).into()),
                ("task", living.map(|ticket| f64::from(self.tasks.number(ticket))).into()),
            ])
        });
        Ok(rows.collect())
    }

    #[cold]
    pub(crate) fn profile_slice(&mut self, vm: &mut Vm, id: TaskId, fuel: i64) -> Exit {
        let (before, kingdom, ticket) = (self.tasks.spent, self.run.kingdom, self.tasks.running);
        let code = vm.task_code(id).filter(|_| !self.is_line_running());
        let exit = self.spend(vm, id, fuel);
        self.profile.take_if(|profile| profile.until < self.clock.now);
        if let Some((Profile { rows, .. }, code)) = self.profile.as_deref_mut().zip(code)
            && (rows.len() < MAX_ROWS || rows.contains_key(&(kingdom, code)))
        {
            let first = || Row { title: vm.title(code), fuel: 0, turns: 0, ticket };
            let row = rows.entry((kingdom, code)).or_insert_with(first);
            (row.fuel, row.turns, row.ticket) =
                (row.fuel + (self.tasks.spent - before) as u64, row.turns + 1, ticket);
        }
        exit
    }
}
