//! The built-ins that need a world, and the prelude that is written over them.

use goal_lang::{Call, Code, Error, Flow, Map, Result, Space, Value, Vm};

use crate::clock::{TICK, from_seconds, tick_of, to_seconds};
use crate::frames::{Shared, Standing};
use crate::kingdom::HOME;
use crate::limits::{MAX_LINEAGE, MAX_LISTED};
use crate::members::ME;
use crate::run::{Kind, Run};
use crate::schedule::{Pause, Role, State, Ticket};
use crate::state::ASIDE;
use crate::words::WORDS;
use crate::world::World;

pub(crate) enum Body {
    Gives(fn(&mut World, &mut Call<'_>) -> Result<Value>),
    Steers(fn(&mut World, &mut Call<'_>) -> Result<Flow>),
}

use Body::{Gives, Steers};

/// Each one's topic, usage, description and code. Those that start with `_` are the prelude's alone.
pub(crate) type Builtins = &'static [(&'static str, &'static str, &'static str, Body)];

const TABLES: &[Builtins] = &[
    BUILTINS,
    crate::assets::BUILTINS,
    crate::acting::BUILTINS,
    crate::agent::BUILTINS,
    crate::components::BUILTINS,
    crate::maps::BUILTINS,
    crate::owners::BUILTINS,
    crate::owners::SECTOR_BUILTINS,
    crate::physics::BUILTINS,
    crate::record::BUILTINS,
    crate::record::REPLAY_BUILTINS,
    crate::rules::BUILTINS,
    crate::scene::BUILTINS,
    crate::solids::BUILTINS,
    crate::tell::BUILTINS,
    crate::timers::BUILTINS,
    crate::trust::BUILTINS,
    crate::trust::LAW_BUILTINS,
    crate::trust::MUTE_BUILTINS,
    crate::view::BUILTINS,
    crate::view::RANGE_BUILTINS,
    crate::voice::BUILTINS,
    crate::window::BUILTINS,
    crate::workbench::BUILTINS,
];

#[rustfmt::skip]
const BUILTINS: Builtins = &[
    ("Values", "print(...)", "Writes the values on one line, with a space between them.", Gives(print)),
    ("Numbers", "random()", "A number from 0 up to 1. Every copy that runs the same message or tick draws the same.",
        Gives(|world, _| Ok(world.run.random().into()))),

    ("Time", "time()", "Seconds on the world clock.", Gives(|world, _| Ok(to_seconds(world.run.time).into()))),
    ("Time", "wait(seconds)", "Sleeps on the world clock; for 0 seconds, until the next tick.", Steers(wait)),
    ("Time", "tasks()", "This peer's tasks, up to 10,000 of them: maps with \"number\", \"state\", \"kingdom\" and \"place\".", Gives(tasks)),
    ("Time", "kill(task)", "Ends the task of that number, which `task { }` gives. Gives whether it was alive.", Steers(kill)),
    ("Terminal", "kill-all()", "Ends all of this peer's tasks but the line that calls it, and gives how many. The command is `:kill all`.",
        Gives(kill_all)),
    ("Time", "tween(frame, slot, to, seconds, easing?)",
        "Moves a slot's number or vector to `to`, a step each tick, and returns on arrival: run it in a `task { }` to go on meanwhile. \
         The easing is a name that `ease` knows or a function of `t`, by default linear. Gives `false` if another write or the frame's end cut it short.",
        Steers(|_, call| Ok(call.hand_over()))),
    ("", "_start-task(body)", "", Gives(start_task)),
    ("", "_end-task(number)", "", Gives(|world, call| {
        let task = call.arg(0).as_number().and_then(|number| world.tasks.numbered(number as u32)).map(|task| task.ticket);
        task.filter(|&it| Some(it) != world.tasks.running).into_iter().for_each(|ticket| world.kill(call.vm, ticket));
        Ok(Value::NIL)
    })),
    ("", "_builder()", "", Gives(|world, _| Ok(f64::from(world.run.builder()).into()))),
    ("", "_running-task()", "", Gives(|world, _| Ok(world.tasks.running.map(|it| f64::from(world.tasks.number(it))).into()))),
    ("", "_is-task-alive(number)", "", Gives(|world, call| Ok(world.tasks.numbered(call.number(0)? as u32).is_some().into()))),

    ("Frames", "destroy(frame)", "Ends the frame's life, and its relations.",
        Gives(|world, call| world.destroy(call.vm, call.frame(0)?).map(|()| Value::NIL))),
    ("Frames", "instances(class)", "The shared frames of the class and its descendants that this peer holds, oldest first.",
        Gives(instances)),
    ("Frames", "find(name)", "The frame of that name, `kingdom.name` or `author.kingdom.name`, or `nil` while this peer does not hold it.",
        Gives(find)),
    ("Frames", "kept-aside(frame)", "The saved values that the frame's class no longer allows, as a map. Each goes back when its slot can take it.",
        Gives(|world, call| {
            let (frame, name) = (call.frame(0)?, call.vm.symbol(ASIDE));
            let slot = call.vm.living(frame)?.slot(name);
            call.vm.tag(frame).map_or(Ok(()), |tag| world.check_rights(call.vm, tag, || "read what it keeps aside".into()))?;
            Ok(slot.map(|at| call.vm.slots(frame)[at].clone()).filter(Value::is_true).unwrap_or_else(|| Map::default().into()))
        })),
    ("Relations", "relate(a, relation, b)", "Relates `a` to `b` under a name such as \"member-of\".", Gives(World::relate)),
    ("Relations", "unrelate(a, relation, b)", "Ends that relation. Gives whether there was one.", Gives(World::unrelate)),
    ("Relations", "related(a, relation)", "The frames that `a` is related to, in the order made.", Gives(World::related)),
    ("Relations", "related-to(b, relation)", "The frames that are related to `b`, in the order made.", Gives(World::related_to)),

    ("People", "me", "This peer.", Gives(|world, _| Ok(world.members[ME as usize].frame.into()))),
    ("People", "sender", "The peer that this chain of sends began on.",
        Gives(|world, _| Ok(world.members[world.run.sender as usize].frame.into()))),
    ("People", "peers()", "All the peers that are present, this one first.",
        Gives(|world, _| Ok(world.members.iter().filter(|it| it.present).map(|it| it.frame).collect()))),
    ("People", "owner-of(frame, slot?)", "The peer that owns the frame, or that slot of it, which a component may provide.", Gives(owner_of)),
    ("People", "variations(frame)", "The slots that private runs have changed on this peer, as a map.", Gives(variations)),
    ("People", "revert(frame)", "Drops this peer's variations of the frame, so that it shows the shared values again.", Gives(revert)),

    ("", "_broadcast(frame, method, args)", "", Steers(World::broadcast)),
    ("", "_send-local(frame, method, args)", "", Steers(World::send_local)),
    ("", "_with-authority(body)", "", Steers(with_authority)),
    ("", "_listeners(event)", "", Gives(listeners)),
    ("", "_handles(frame, event, private)", "", Gives(|_, call| {
        let (frame, event) = (call.frame(0)?, call.symbol(1)?);
        Ok(call.vm.living(frame)?.handles(event, call.arg(2).is_true()).into())
    })),
    ("", "_is-request(frame, method)", "", Gives(|world, call| {
        let (frame, method) = (call.frame(0)?, call.symbol(1)?);
        let Run { is_request, input, told, subject, .. } = world.run;
        Ok((is_request && input.map(|it| it.1).or(told) == Some(method) && subject == call.vm.tag(frame)).into())
    })),
    ("", "_author-of(frame)", "", Gives(author_of)),
    ("", "_help(name)", "", Gives(help)),
    ("", "_ask-net()", "", Gives(|world, _| { world.ask_net_report(); Ok(Value::NIL) })),
    ("", "_quote(value)", "", Gives(|_, call| Ok(call.vm.excerpt(call.arg(0), 200).into()))),
];

const PRELUDE: &[(&str, &str, &str)] = &[
    ("Acting", "duties.goal", include_str!("../prelude/duties.goal")),
    ("Panels", "prompts.goal", include_str!("../prelude/prompts.goal")),
    ("People", "sharing.goal", include_str!("../prelude/sharing.goal")),
    ("Rights", "rights.goal", include_str!("../prelude/rights.goal")),
    ("Relations", "rules.goal", include_str!("../prelude/rules.goal")),
    ("Things", "grid.goal", include_str!("../prelude/grid.goal")),
    ("Things", "assets.goal", include_str!("../prelude/assets.goal")),
    ("Locks", "locks.goal", include_str!("../prelude/locks.goal")),
    ("Things", "grip.goal", include_str!("../prelude/grip.goal")),
    ("Things", "things.goal", include_str!("../prelude/things.goal")),
    ("Things", "solids.goal", include_str!("../prelude/solids.goal")),
    ("Things", "looks.goal", include_str!("../prelude/looks.goal")),
    ("Things", "building.goal", include_str!("../prelude/building.goal")),
    ("Ontology", "ontology.goal", include_str!("../prelude/ontology.goal")),
    ("World interface", "interface.goal", include_str!("../prelude/interface.goal")),
    ("Components", "components.goal", include_str!("../prelude/components.goal")),
    ("Motion and chance", "motion.goal", include_str!("../prelude/motion.goal")),
    ("Physics", "physics.goal", include_str!("../prelude/physics.goal")),
    ("Sound", "sound.goal", include_str!("../prelude/sound.goal")),
    ("Panels", "panels.goal", include_str!("../prelude/panels.goal")),
    ("Acting", "acting.goal", include_str!("../prelude/acting.goal")),
    ("Acting", "edits.goal", include_str!("../prelude/edits.goal")),
    ("Things", "drops.goal", include_str!("../prelude/drops.goal")),
    ("People", "listening.goal", include_str!("../prelude/listening.goal")),
    ("People", "people.goal", include_str!("../prelude/people.goal")),
    ("People", "seats.goal", include_str!("../prelude/seats.goal")),
    ("People", "visitors.goal", include_str!("../prelude/visitors.goal")),
    ("Acting", "phrases.goal", include_str!("../prelude/phrases.goal")),
    ("Acting", "gestures.goal", include_str!("../prelude/gestures.goal")),
    ("Control", "control.goal", include_str!("../prelude/control.goal")),
    ("Links", "trees.goal", include_str!("../prelude/trees.goal")),
    ("Links", "offers.goal", include_str!("../prelude/offers.goal")),
    ("Links", "mapping.goal", include_str!("../prelude/mapping.goal")),
    ("Links", "links.goal", include_str!("../prelude/links.goal")),
    ("Links", "snapshots.goal", include_str!("../prelude/snapshots.goal")),
    ("Control", "osc.goal", include_str!("../prelude/osc.goal")),
    ("Figures", "figures.goal", include_str!("../prelude/figures.goal")),
    ("Figures", "bvh.goal", include_str!("../prelude/bvh.goal")),
    ("Gateways", "proxies.goal", include_str!("../prelude/proxies.goal")),
    ("Sectors", "sectors.goal", include_str!("../prelude/sectors.goal")),
    ("Co-simulation", "timeline.goal", include_str!("../prelude/timeline.goal")),
    ("Co-simulation", "arenas.goal", include_str!("../prelude/arenas.goal")),
    ("Recording", "review.goal", include_str!("../prelude/review.goal")),
    ("Terminal", "terminal.goal", include_str!("../prelude/terminal.goal")),
    ("Terminal", "workbench.goal", include_str!("../prelude/workbench.goal")),
    ("Testing", "testing.goal", include_str!("../prelude/testing.goal")),
];

/// The topics whose functions touch no frame and no peer, and so may be passed about as they are.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "Values", "Lists", "Numbers", "Vectors", "Bits", "Lists and strings", "Strings", "Regular expressions", "Maps", "JSON", "Rotations", "Curves", "Noise", "Motion and chance",
];

/// Gives the prelude's top levels, to be run.
pub(crate) fn install(vm: &mut Vm) -> Vec<Code> {
    vm.define_constant("Time", "tick", "The seconds of one tick: 1/60.", to_seconds(TICK).into());
    for (table, builtins) in TABLES.iter().enumerate() {
        for (row, (topic, usage, text, _)) in builtins.iter().enumerate() {
            vm.define_host(topic, usage, text, row * TABLES.len() + table);
        }
    }
    vm.guard_topics(|topic| !HARMLESS.contains(&topic));
    PRELUDE.iter().map(|(topic, name, text)| vm.load_library(topic, name, text).main).collect()
}

#[inline]
pub(crate) fn run(world: &mut World, index: usize, call: &mut Call<'_>) -> Result<Flow> {
    match TABLES[index % TABLES.len()][index / TABLES.len()].3 {
        Gives(body) => body(world, call).map(Flow::Return),
        Steers(body) => body(world, call),
    }
}

fn print(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let mut line = String::new();
    let shown = call.args().iter().enumerate().try_for_each(|(at, value)| {
        line.extend((at > 0).then_some(' '));
        call.vm.show(value, &mut line)
    });
    call.vm.charge(50 + line.len());
    shown?;
    if !world.run.is_replay && !world.run.is_muted {
        world.charge_output(line.len())?;
        world.tasks.flooding |= world.out.print(world.running_desk(), line);
    }
    Ok(Value::NIL)
}

fn wait(world: &mut World, call: &mut Call<'_>) -> Result<Flow> {
    let seconds = Some(call.number(0)?)
        .filter(|seconds| !seconds.is_nan())
        .ok_or_else(|| call.refuse(0, "a number"))?;
    if world.run.is_beat {
        return Err(
            Error::new("a behaviour cannot `wait`").with_hint("start a `task { }` in it, or use `after`")
        );
    }
    let now = world.run.time;
    world.tasks.pause = match from_seconds(seconds) {
        _ if world.run.kind == Kind::Prediction => Pause::End,
        0 => Pause::Until(tick_of(now) + TICK),
        span => Pause::Until(now + span),
    };
    Ok(Flow::Pause)
}

/// A prediction starts no task: the owner's run does.
fn start_task(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let mut run = Run {
        lineage: world.run.lineage + 1,
        depth: 0,
        is_walk: false,
        is_muted: false,
        ..world.run.child()
    };
    if run.kind == Kind::Prediction || run.is_dry {
        return Ok(Value::NIL);
    }
    world.check_room_for_task()?;
    // A top level repeats its chance at each start; its tasks need not.
    run.seed ^= world.config.session;
    let is_endless = run.lineage > MAX_LINEAGE;
    run.lineage %= MAX_LINEAGE + 1;
    let id = call.vm.start(call.arg(0), &[])?;
    if call.arg(0).as_function().is_some_and(|code| call.vm.code_space(code) == Space::LIBRARY) {
        call.vm.set_origin(id, call.place());
        run.builder = 0;
    }
    call.vm.charge(50);
    let ticket = world.tasks.add(call.vm, id, run, Role::Plain);
    if is_endless {
        world.tasks.demote(ticket)
    } else {
        world.tasks.queue(ticket)
    }
    Ok(f64::from(world.tasks.number(ticket)).into())
}

fn with_authority(world: &mut World, call: &mut Call<'_>) -> Result<Flow> {
    if !world.run.has_voice() {
        return Ok(Flow::Return(Value::NIL));
    }
    let run = Run { kind: Kind::Authority, ..world.nested_run()? };
    let id = call.vm.start(call.arg(0), &[])?;
    Ok(world.run_first(call, id, run))
}

fn other_tasks(world: &World) -> impl Iterator<Item = Ticket> {
    world.tasks.iter().map(|task| task.ticket).filter(|&ticket| Some(ticket) != world.tasks.running)
}

/// In one go, or tasks that start tasks would outrun it.
fn kill_all(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    if !world.is_users_line() {
        return Err(Error::new("only a line at the terminal may end all tasks"));
    }
    let others: Vec<_> = other_tasks(world).collect();
    call.vm.charge(50 * others.len());
    others.iter().for_each(|&ticket| world.kill(call.vm, ticket));
    Ok(others.len().into())
}

fn tasks(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let listed: Vec<_> = other_tasks(world).take(MAX_LISTED).collect();
    let mut others: Vec<_> = listed.into_iter().map(|ticket| world.tasks.number(ticket)).collect();
    others.sort_unstable();
    call.vm.charge(200 * others.len());
    let rows = others.into_iter().filter_map(|number| Some((number, world.tasks.numbered(number)?))).map(
        |(number, task)| {
            let state = match task.state {
                State::Ready => "ready",
                State::Asleep => "waiting",
                State::Busy => "busy",
                State::Held => "held back",
                State::Sending => "sending",
                State::Slowed => "slowed",
            };
            Map::from([
                ("number", f64::from(number).into()),
                ("state", state.into()),
                ("kingdom", world.kingdoms[task.run.kingdom].name.as_str().into()),
                ("place", call.vm.task_place(task.ticket.id).map(|place| place.to_string()).into()),
            ])
        },
    );
    Ok(rows.collect())
}

/// The user's line may end any task; a kingdom's code, only its own.
fn kill(world: &mut World, call: &mut Call<'_>) -> Result<Flow> {
    if call.arg(0).is_nil() || world.run.kind == Kind::Prediction {
        return Ok(Flow::Return(false.into()));
    }
    let number = call.number(0)?;
    let Some((ticket, kingdom)) =
        world.tasks.numbered(number as u32).map(|task| (task.ticket, task.run.kingdom))
    else {
        return Ok(Flow::Return(false.into()));
    };
    if kingdom != world.run.in_charge() && !world.is_users_line() {
        return Err(Error::new(format!("task {number} is another kingdom's")));
    } else if world.tasks.running == Some(ticket) {
        world.tasks.pause = Pause::End;
        return Ok(Flow::Pause);
    }
    world.kill(call.vm, ticket);
    Ok(Flow::Return(true.into()))
}

fn instances(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let ancestor = call.class(0)?;
    let frames = world.frames.instances(|class| call.vm.inherits(class, ancestor));
    Ok(visible(world, call, frames.into_iter()))
}

/// The frames of the caller's kingdom that have an `on` for an event.
fn listeners(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (event, kingdom) =
        (call.symbol(0)?, world.kingdoms.of_space(call.space()).unwrap_or(world.run.kingdom));
    let mut frames = world.frames.instances(|class| call.vm.layout(class).handles(event, false));
    frames.retain(|&frame| call.vm.tag(frame).is_some_and(|tag| world.frames[tag].kingdom == kingdom));
    Ok(visible(world, call, frames.into_iter()))
}

/// Shared code does not see what private runs have made.
fn visible(
    world: &World,
    call: &mut Call<'_>,
    frames: impl ExactSizeIterator<Item = goal_lang::Frame>,
) -> Value {
    call.vm.charge(50 + 4 * frames.len());
    let sees_all = call.reads_variations();
    frames
        .filter(|&frame| {
            sees_all || call.vm.tag(frame).is_some_and(|tag| world.frames[tag].standing == Standing::Held)
        })
        .collect()
}

fn find(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (path, name) = call.text(0)?.rsplit_once('.').unwrap_or(("", call.text(0)?));
    let own = world.kingdoms.of_space(call.space()).unwrap_or(HOME);
    let is_meant = |at: u32| path.is_empty() || world.is_named(at, path);
    call.vm.charge(50);
    let kingdoms =
        [own].into_iter().chain(world.kingdoms.iter().map(|(at, _)| at)).filter(|&at| is_meant(at));
    let mut frames = kingdoms.filter_map(|at| call.vm.lookup(world.kingdoms[at].space, name)?.as_frame());
    Ok(frames.find(|&frame| call.vm.is_alive(frame)).into())
}

fn owner_of(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let frame = call.frame(0)?;
    call.vm.living(frame)?;
    let name = call.has(1).then(|| call.symbol(1)).transpose()?;
    let slot = name.map(|name| call.vm.find_slot(frame, name, call.space())).transpose()?;
    let owner = |tag| {
        slot.and_then(|slot| world.borrower(call.vm, tag, slot)).map_or(world.frames[tag].owner, |it| it.1)
    };
    Ok(world.members[call.vm.tag(frame).map_or(ME, owner) as usize].frame.into())
}

/// The author of the frame's kingdom or, for an avatar or a plain frame, its owner. The scripts that an heir
/// runs stand in for the author's.
fn author_of(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let shared = call.vm.tag(call.frame(0)?).map(|tag| &world.frames[tag]);
    let is_standing_in =
        |it: &&Shared| it.tenure.is_standing_in() && it.owner == world.run.sender && !world.run.by_hand;
    let kingdom = shared.filter(|it| !is_standing_in(it)).map(|it| &world.kingdoms[it.kingdom]);
    match kingdom.and_then(|kingdom| kingdom.author) {
        Some(author) => Ok(world.member_of(Some(author)).map(|at| world.members[at as usize].frame).into()),
        None => owner_of(world, call),
    }
}

fn variations(_: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let mut map = Map::default();
    for (name, value) in call.vm.variations(call.frame(0)?) {
        let name = call.vm.symbol_name(*name);
        if !name.starts_with('~') {
            map.insert(&name.into(), value.clone())?;
        }
    }
    Ok(map.into())
}

fn revert(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let frame = call.frame(0)?;
    if let Some(tag) = call.vm.tag(frame).filter(|_| !world.run.is_replay) {
        call.vm.take_variations(frame);
        world.redraw_all(tag);
    }
    Ok(Value::NIL)
}

/// A name's usage and description, as a list.
fn help(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let name = call.text(0)?;
    if let Some((_, usage, text)) =
        WORDS.iter().find(|it| it.0 == name && world.resolve(call.vm, name).is_none())
    {
        return Ok([*usage, *text].into_iter().collect());
    }
    // A slot or a method of the prelude's is described with its class.
    let mention = format!("`{name}`");
    let describes = |global: &_| {
        let help = call.vm.help(*global);
        help.is_some_and(|help| help.usage.starts_with("class ") && help.text.contains(&mention))
    };
    let class =
        || call.vm.names(Space::LIBRARY).filter_map(|it| call.vm.global(Space::LIBRARY, it)).find(describes);
    let Some(global) = world.resolve(call.vm, name).or_else(class).filter(|_| !name.starts_with('_')) else {
        return Err(Error::new(format!("there is no `{name}` to explain"))
            .suggesting(name, call.vm.names(Space::LIBRARY)));
    };
    Ok(match call.vm.help(global) {
        Some(help) => [help.usage.as_str(), &help.text].into_iter().collect(),
        None => [name, "It has no description: a comment on the lines above its declaration would be one."]
            .into_iter()
            .collect(),
    })
}
