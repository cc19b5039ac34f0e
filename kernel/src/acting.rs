//! What the prelude's gestures and people stand on: who handles an event, whose land a place is, and how a value
//! is written at the prompt. The prelude knows a kingdom by its position on this peer.

use goal_lang::{Call, Flow, Frame, Map, Result, Value, Vm};
use goal_low::Datum;

use crate::builtins::Body::{Gives, Steers};
use crate::builtins::Builtins;
use crate::kingdom::Kingdom;
use crate::members::ME;
use crate::run::{Kind, Run};
use crate::tell::start_private;
use crate::view::Area;
use crate::world::World;

/// Metres from its origin within which the nearest kingdom counts as stood in, though it has no Things so far out.
/// Somebody who strays off a plot can still be gathered.
const OUTSKIRTS: f64 = 128.0;

/// The events that the pointer must know a Thing to handle, before it sends any.
const POINTER_EVENTS: [&str; 4] = ["click", "hover", "unhover", "drag"];

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("", "_handlers(event)", "", Gives(|world, call| {
        let event = call.symbol(0)?;
        let frames = world.frames.instances(|class| {
            [false, true].into_iter().any(|private| call.vm.layout(class).handles(event, private))
        });
        call.vm.charge(50 + 4 * frames.len());
        Ok(frames.into_iter().collect())
    })),
    ("", "_send-privately(frame, event, args)", "", Steers(send_privately)),
    ("", "_peek(frame, slot)", "", Gives(|_, call| {
        let (frame, name) = (call.frame(0)?, call.symbol(1)?);
        Ok(call.vm.living(frame)?.slot(name).map(|at| call.vm.seen(frame, at).clone()).unwrap_or_default())
    })),
    ("", "_is-in-person()", "", Gives(|world, _| {
        Ok((world.is_users_own() && !world.run.is_dry && world.run.subject.is_none()).into())
    })),
    ("", "_kingdom-of(frame?)", "", Gives(|world, call| {
        let tag = call.arg(0).as_frame().and_then(|frame| call.vm.tag(frame));
        Ok(f64::from(tag.map_or(world.run.in_charge(), |tag| world.frames[tag].kingdom)).into())
    })),
    ("", "_kingdom-at(point)", "", Gives(kingdom_at)),
    ("", "_charter(kingdom)", "", Gives(charter)),
    ("", "_name-at-prompt(value)", "", Gives(|world, call| Ok(world.name_at_prompt(call.vm, call.arg(0)).into()))),
    ("", "_literal(value)", "", Gives(|world, call| Ok(world.pack(call.vm, call.arg(0)).to_string().into()))),
    ("", "_reset()", "", Steers(World::reset)),
];

/// As `@`, but in the frame's kingdom: a stranger's handler must not pass for this peer's own code.
fn send_privately(world: &mut World, call: &mut Call<'_>) -> Result<Flow> {
    let (frame, event, args) = (call.frame(0)?, call.symbol(1)?, call.arg(2).clone());
    let tag = call.vm.tag(frame);
    let kingdom = tag.map_or(0, |tag| world.frames[tag].kingdom);
    let run = Run { kind: Kind::Private, kingdom, subject: tag, ..world.nested_run()? };
    let id = start_private(call.vm, frame, event, &args)?;
    Ok(world.run_first(call, id, run))
}

fn kingdom_at(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let Some([x, _, z]) = call.arg(0).as_vector() else { return Ok(Value::NIL) };
    let distance = |kingdom: &Kingdom| {
        let [east, south] = kingdom.origin.filter(|_| kingdom.founded.is_some())?;
        let distance = ((x - east) * (x - east) + (z - south) * (z - south)).sqrt();
        let is_built_on = || kingdom.area().is_some_and(|area| area.contains(Area::around([x, z], 0.0)));
        (distance <= OUTSKIRTS || is_built_on()).then_some(distance)
    };
    let near = world.kingdoms.iter().filter_map(|(at, it)| Some((distance(it)?, it.id, at)));
    let nearest = near.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    Ok(nearest.map(|(_, _, at)| f64::from(at)).into())
}

fn charter(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let kingdom = &world.kingdoms[call.index(0)? as u32];
    let [x, z] = kingdom.origin.unwrap_or_default();
    let author = world.member_of(kingdom.author).map(|at| world.members[at as usize].frame);
    let charter = Map::from([
        ("name", kingdom.name.as_str().into()),
        ("origin", [x, 0.0, z].into()),
        ("author", author.into()),
        ("has-plot", kingdom.founded.is_some().into()),
    ]);
    Ok(charter.into())
}

fn handles(vm: &Vm, frame: Frame, event: &str) -> bool {
    let layout = vm.frame_layout(frame);
    vm.known_symbol(event).is_some_and(|event| layout.handles(event, false) || layout.handles(event, true))
}

impl World {
    /// What a typed line would call a class or a named frame.
    pub(crate) fn name_at_prompt(&self, vm: &Vm, value: &Value) -> Option<String> {
        let (name, kingdom) = match (value.as_class(), value.as_frame()) {
            (Some(class), _) => (vm.class_name(class), self.kingdoms.of_space(vm.class_space(class))),
            (_, frame) => (vm.frame_name(frame?)?, Some(self.frames[vm.tag(frame?)?].kingdom)),
        };
        let meant = self.resolve(vm, name).and_then(|global| vm.get(global));
        if meant.is_some_and(|it| (it.as_class(), it.as_frame()) == (value.as_class(), value.as_frame())) {
            return Some(name.into());
        }
        let kingdom = &self.kingdoms[kingdom.unwrap_or(0)].name;
        Some(match value.as_frame() {
            Some(_) if !kingdom.chars().all(goal_syntax::is_name_char) => {
                format!("find({})", Datum::Text(format!("{kingdom}.{name}")))
            }
            _ => format!("{kingdom}.{name}"),
        })
    }

    /// What the display learns of a Thing beside its slots, as words: the pointer's events that it handles, and
    /// "own" if this peer is its author.
    pub(crate) fn affordances(&self, vm: &Vm, tag: u32) -> Datum {
        let events = POINTER_EVENTS.into_iter().filter(|event| handles(vm, self.frames[tag].frame, event));
        let own = self.may_write(ME, tag).then_some("own");
        Datum::List(events.chain(own).map(|word| Datum::Text(word.into())).collect())
    }

    /// Nothing measures the avatar's distance from Things until one of them cares.
    pub(crate) fn heed_approach(&mut self, vm: &mut Vm, tag: u32) {
        let shared = &self.frames[tag];
        if shared.is_thing && ["approach", "depart"].into_iter().any(|it| handles(vm, shared.frame, it)) {
            self.call_prelude_later(vm, self.own_run(0), "_heed-approach", &[]);
        }
    }

    /// Somebody has come or gone.
    pub(crate) fn list_people(&mut self, vm: &mut Vm) {
        if self.config.display {
            self.call_prelude_later(vm, self.own_run(0), "_list-people", &[]);
        }
    }
}
