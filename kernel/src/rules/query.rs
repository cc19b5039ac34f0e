//! `query`: a search of the world as it is, in pieces between which its task can be preempted.

use goal_lang::{Call, Error, FastMap, Result, Value};

use super::live::{Live, Present};
use super::pattern::Pattern;
use super::rows::Rows;
use super::search::{LOOK, Search, Step};
use crate::limits::MAX_MATCHED;
use crate::world::World;

/// Fuel of one piece: a small part of a time slice.
const PIECE: i64 = 10_000;

pub(super) struct Query {
    pattern: Pattern,
    /// Until it has ended.
    search: Option<Search>,
    rows: Rows,
    matches: Vec<Value>,
}

impl Query {
    pub(super) fn roots(&self, visit: &mut dyn FnMut(&Value)) {
        self.search.iter().for_each(|search| search.roots(visit));
        self.rows.values().chain(&self.matches).for_each(visit);
    }

    /// True once `matches` has them all.
    fn advance(&mut self, live: &mut Live<'_>, fuel: &mut i64) -> Result<bool> {
        let row_cost = 4 * LOOK * self.pattern.width() as i64;
        while let Some(search) = &mut self.search {
            match search.next(live, fuel)? {
                Step::OutOfFuel => return Ok(false),
                Step::Ended => self.search = None,
                Step::Found => {
                    *fuel -= row_cost;
                    self.rows.insert(search.row(&self.pattern), live.present.vm, live.present.frames);
                }
            }
            if self.rows.len() * self.pattern.width() > MAX_MATCHED {
                return Err(Error::new(format!("a query's matches may hold at most {MAX_MATCHED} values")));
            }
        }
        while *fuel > 0 {
            let Some(row) = self.rows.pop_first() else { return Ok(true) };
            *fuel -= row_cost;
            self.matches.push(self.pattern.match_of(&row));
        }
        Ok(false)
    }
}

impl World {
    /// The matches, or `nil` if the caller must go on with `continue_query`.
    pub(super) fn begin_query(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let pattern = Pattern::read(call)?;
        let search = Some(Search::new(&pattern));
        self.advance_query(call, Query { pattern, search, rows: Rows::default(), matches: Vec::new() })
    }

    pub(super) fn continue_query(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let query = self.rules.queries.remove(&self.tasks.running);
        self.advance_query(call, query.ok_or_else(|| Error::new("this task has begun no query"))?)
    }

    fn advance_query(&mut self, call: &mut Call<'_>, mut query: Query) -> Result<Value> {
        let mut live = Live {
            present: Present { vm: call.vm, frames: &self.frames },
            relations: &self.relations,
            indexes: &mut self.rules.indexes,
            class_sizes: FastMap::default(),
        };
        let mut fuel = PIECE;
        let is_done = query.advance(&mut live, &mut fuel);
        call.vm.charge((PIECE - fuel) as usize);
        self.rules.review_attention();
        if is_done? {
            return Ok(query.matches.into_iter().collect());
        }
        self.rules.queries.insert(self.tasks.running, query);
        Ok(Value::NIL)
    }

    /// Forgets the queries of tasks that have been killed, and of replays that were cut short.
    pub(super) fn drop_orphan_queries(&mut self) {
        let tasks = &mut self.tasks;
        self.rules.queries.retain(|task, _| task.is_some_and(|ticket| tasks.get(ticket).is_some()));
    }
}
