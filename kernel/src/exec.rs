//! One kingdom alone, in virtual time.

use goal_lang::Vm;
use orbi_proc::{Assets, Module, Post, Term};

use crate::clock::{NEVER, TICK};
use crate::save::Saved;
use crate::world::World;
use crate::{Config, Source};

/// How many slices of a busy task make a tick.
const SLICES_PER_TICK: u64 = 4;

#[derive(Clone, Copy, Default)]
pub struct Exec {
    /// How many ticks to run for. With none, it runs until no task is left.
    pub ticks: Option<u64>,
    pub color: bool,
    /// Preempts and at once resumes a task after this much fuel. No program can tell, which is what
    /// running the tests with a tiny one shows.
    pub sliver: Option<i64>,
}

/// False if anything ended in an error.
pub fn exec(
    source: Source,
    Exec { ticks, color, sliver }: Exec,
    term: &mut (dyn Term + 'static),
    assets: &mut (dyn Assets + 'static),
) -> bool {
    let (mut vm, mut world) = World::boot(Config::alone(color));
    world.tasks.sliver = sliver;
    if let Err(errors) = world.found(&mut vm, &[source], Saved::default()) {
        errors.iter().for_each(|error| term.error(error));
        return false;
    }
    let end = ticks.map_or(NEVER - 1, |ticks| ticks.saturating_mul(TICK).min(NEVER - 1));
    loop {
        let slices = world.work(&mut vm);
        world.settle_solids(&mut vm);
        world.keep_physics(&mut vm);
        world.keep_rules(&mut vm);
        world.forget_frames(&mut vm);
        serve_modules(&mut vm, &mut world, term, assets);
        if ticks.is_none() && world.tasks.is_empty() && !world.rules.is_busy() {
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

/// The clock stands while files are read.
fn serve_modules(
    vm: &mut Vm,
    world: &mut World,
    term: &mut (dyn Term + 'static),
    assets: &mut (dyn Assets + 'static),
) {
    world.tend_assets(vm);
    while let Some(post) = world.out.poll() {
        match post {
            Post::Term(closure) => {
                closure(term);
                world.out.acknowledge(Module::Term, 1);
            }
            Post::Assets(closure) => {
                closure(assets);
                world.out.acknowledge(Module::Assets, 1);
                std::iter::from_fn(|| assets.poll_event())
                    .for_each(|event| world.take_asset_event(vm, event));
                world.tend_assets(vm);
            }
            _ => {}
        }
    }
}
