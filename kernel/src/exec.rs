//! One kingdom alone, in virtual time.

use orbi_proc::{Module, Post, Term};

use crate::clock::{NEVER, TICK};
use crate::world::World;
use crate::{Config, Source};

/// How many slices of a busy task make a tick.
const SLICES_PER_TICK: u64 = 4;

/// Runs until no task is left or, with `ticks`, for that many. False if anything ended in an error.
pub fn exec(source: Source, ticks: Option<u64>, color: bool, term: &mut (dyn Term + 'static)) -> bool {
    let (mut vm, mut world) = World::boot(Config::alone(color));
    if let Err(errors) = world.found(&mut vm, &[source]) {
        errors.iter().for_each(|error| term.error(error));
        return false;
    }
    let end = ticks.map_or(NEVER - 1, |ticks| ticks.saturating_mul(TICK).min(NEVER - 1));
    loop {
        let slices = world.work(&mut vm);
        while let Some(Post::Term(closure)) = world.out.poll() {
            closure(term);
            world.out.acknowledge(Module::Term, 1);
        }
        if ticks.is_none() && world.tasks.is_empty() {
            break;
        }
        // The clock stands while anything that is due now has not had its first slice.
        let due = world.next_turn();
        let next = match world.tasks.has_unfinished() {
            _ if due <= world.clock.now => continue,
            true => due.min(world.clock.now + slices * TICK / SLICES_PER_TICK),
            false => due,
        };
        if next > end {
            break;
        }
        world.clock.advance(next - world.clock.now);
    }
    !world.any_failed
}
