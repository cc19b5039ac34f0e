//! Reflection, and daemons added at run time.

use super::{Call, Flow};
use crate::class::Layout;
use crate::error::{Error, Result};
use crate::frame::Watcher;
use crate::host::{Host, Permit, Write};
use crate::names::Space;
use crate::value::{Value, View};
use crate::vm::{Change, Vm};

pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Frames";
    vm.define(TOPIC, "class-of(frame)", "The frame's class; `nil` for a class, which has none.", |call| {
        Ok(if call.arg(0).as_class().is_some() { None } else { call.vm.class_of(call.frame(0)?) }.into())
    });
    vm.define(
        TOPIC,
        "name-of(frame)",
        "The name of a class or an object; `nil` for any other frame.",
        |call| match call.arg(0).view() {
            View::Class(class) => Ok(call.vm.class_name(class).into()),
            _ => Ok(call.vm.frame_name(call.frame(0)?).into()),
        },
    );
    vm.define(TOPIC, "parent-of(class)", "The class that it extends, or `nil`.", |call| {
        Ok(call.vm.decl(call.class(0)?).parent.into())
    });
    vm.define(
        TOPIC,
        "slots-of(frame)",
        "The slots of a frame or class by name, as declared, the parent's first.",
        |call| {
            let (layout, space) = (layout(call)?, call.space());
            let public = layout.slots.iter().filter(|slot| !slot.prefixes.private || slot.home == space);
            Ok(public
                .map(|slot| call.vm.symbol_name(slot.name))
                .filter(|name| !name.starts_with('~'))
                .collect())
        },
    );
    vm.define(
        TOPIC,
        "methods-of(frame)",
        "The methods of a frame or class by name, as declared, the parent's first.",
        |call| {
            let (layout, space) = (layout(call)?, call.space());
            let public =
                layout.methods.iter().filter(|(_, method)| method.private.is_none_or(|home| home == space));
            Ok(public.map(|(&name, _)| call.vm.symbol_name(name)).collect())
        },
    );
    vm.define(
        TOPIC,
        "is-a(value, class)",
        "Whether it is a frame of that class, that class, or a descendant.",
        |call| {
            let (value, ancestor) = (call.arg(0), call.class(1)?);
            let class = value.as_frame().and_then(|frame| call.vm.exact_class(frame)).or(value.as_class());
            Ok(class.is_some_and(|class| call.vm.inherits(class, ancestor)).into())
        },
    );
    vm.define(
        TOPIC,
        "alive(frame)",
        "Whether it is a class, or a frame that exists and that this peer holds.",
        |call| {
            Ok(call
                .arg(0)
                .as_frame()
                .map_or(call.arg(0).as_class().is_some(), |frame| call.vm.is_alive(frame))
                .into())
        },
    );
    vm.define(
        TOPIC,
        "get-slot(frame, name)",
        "`frame.name`, for a name in a string. A class gives its default.",
        |call| {
            let name = call.symbol(1)?;
            if call.arg(0).as_class().is_some() {
                return call.vm.item(call.arg(0), &name.into());
            }
            let frame = call.frame(0)?;
            Ok(call.read(frame, call.vm.find_slot(frame, name, call.space())?).clone())
        },
    );
    vm.define_control(
        TOPIC,
        "set-slot(frame, name, value)",
        "`frame.name = value`, for a name in a string.",
        |call, _| {
            let (frame, name) = (call.frame(0)?, call.symbol(1)?);
            Ok(Flow::Write(frame, call.vm.find_slot(frame, name, call.space())?, call.arg(2).clone()))
        },
    );
    vm.define_control(
        TOPIC,
        "add-slot(frame, name, value)",
        "Gives one frame a new slot, or all the frames of a class.",
        add_slot,
    );
    vm.define_control(
        TOPIC,
        "send(frame, method, args?)",
        "`frame <- method(...)`, for a name in a string and a list.",
        |call, _| {
            let args = if call.has(2) { call.list(2)? } else { &[] };
            call.vm.charge(args.len());
            Ok(Flow::Send(call.frame(0)?, call.symbol(1)?, args.to_vec()))
        },
    );
    vm.define_control(
        TOPIC,
        "watch(frame, slot, daemon)",
        "Calls `daemon(old, now)` after each change to the slot, on this peer. Gives a handle for `unwatch`.",
        watch,
    );
    vm.define(TOPIC, "unwatch(handle)", "Ends a `watch`. Gives whether it was still watching.", |call| {
        let parts = match call.arg(0).as_list() {
            Some([frame, id]) => frame.as_frame().zip(id.as_number()),
            _ => None,
        };
        let (frame, id) = parts.ok_or_else(|| call.refuse(0, "what `watch` gave"))?;
        let vm = &mut *call.vm;
        vm.shade(frame);
        let watchers =
            vm.extras.get_mut(&frame.index).filter(|_| vm.journal.is_none()).map(|it| &mut it.watchers);
        let ended =
            watchers.is_some_and(|all| all.extract_if(.., |watcher| watcher.id == id as u64).count() > 0);
        vm.rekey(frame);
        Ok(ended.into())
    });
}

fn layout(call: &mut Call<'_>) -> Result<std::rc::Rc<Layout>> {
    let layout = match call.arg(0).as_class() {
        Some(class) => call.vm.layout(class),
        None => call.vm.living(call.frame(0)?)?,
    };
    let layout = layout.clone();
    call.vm.charge(16 * (layout.slots.len() + layout.methods.len()));
    Ok(layout)
}

fn add_slot(call: &mut Call<'_>, host: &mut dyn Host) -> Result<Flow> {
    let (name, value) = (call.symbol(1)?, call.arg(2).clone());
    let taken = layout(call)?.slot(name).is_some();
    if !taken && !host.may_extend(call)? {
        return Ok(Flow::Return(Value::NIL));
    }
    if let Some(class) = call.arg(0).as_class() {
        let class_name = call.vm.class_name(class);
        if taken {
            return Err(Error::new(format!("{class_name} already has a slot `{}`", call.text(1)?)));
        } else if call.vm.class_space(class) != call.space() || call.space() == Space::LIBRARY {
            return Err(Error::new(format!("{class_name} is not this kingdom's to change"))
                .with_hint("extend it with a class of your own"));
        }
        let reshaped = call.vm.add_class_slot(class, name, value)?;
        host.reshaped(call.vm, reshaped);
        return Ok(Flow::Return(Value::NIL));
    }
    let frame = call.frame(0)?;
    if taken {
        return Ok(Flow::Write(frame, call.vm.find_slot(frame, name, call.space())?, value));
    }
    let slot = call.vm.ensure_slot(frame, name)?;
    if value.is_nil() && call.vm.tag(frame).is_some() {
        // No write will change it, and yet the host must hear that it is there.
        let write = Write { frame, slot, path: &[], change: &Change::Set(Value::NIL), initial: false };
        if host.permit(call.vm, &write)? == Permit::Apply {
            host.written(call.vm, frame, slot, Permit::Apply);
        }
        return Ok(Flow::Return(Value::NIL));
    }
    Ok(Flow::Write(frame, slot, value))
}

fn watch(call: &mut Call<'_>, host: &mut dyn Host) -> Result<Flow> {
    let (frame, slot, function) = (call.frame(0)?, call.symbol(1)?, call.arg(2).clone());
    call.vm.find_slot(frame, slot, call.space())?;
    if function.as_function().is_none_or(|code| call.vm.proto(code).params > 2) {
        return Err(call.refuse(2, "a function such as `fn(old, now) { }`"));
    }
    let patron = if call.task.is_in_init(call.vm) { 0 } else { call.vm.patron };
    let vm = &mut *call.vm;
    let apart = host.watches_apart(vm, frame);
    vm.last_watcher += 1;
    if vm.journal.is_none() {
        vm.shade(frame);
        vm.extras.entry(frame.index).or_default().watchers.push(Watcher {
            id: vm.last_watcher,
            patron,
            slot,
            function,
            apart,
        });
        vm.rekey(frame);
    }
    Ok(Flow::Return([frame.into(), Value::from(vm.last_watcher as f64)].into_iter().collect()))
}
