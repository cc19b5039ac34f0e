//! What an author asks of a running world: traces, the forms of a line, a profile, copies, and source.

mod clone;
mod dry;
mod profile;
mod source;
mod trace;

use goal_lang::{Call, Error, Load, Result, Value};
pub(crate) use profile::Profile;
pub(crate) use trace::Traces;

use crate::builtins::Body::{Gives, Steers};
use crate::builtins::Builtins;
use crate::kingdom::{HOME, Surroundings};
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("Terminal", "trace(frame, name?)",
        "Prints each write to a shared frame and each message to it, as this peer sees them; with a name, those of that slot or method. \
         The command is `:trace FRAME` or `:trace FRAME.NAME`.",
        Gives(World::trace)),
    ("Terminal", "untrace(frame?, name?)", "Ends that trace, or all. Gives how many. The command is `:untrace`.", Gives(World::untrace)),
    ("Terminal", "show-low(function)",
        "Prints the sends, writes and spawns that the function would ask of the world, in low Goal, and does none of them. \
         The command is `:low LINE`.",
        Steers(World::run_dry)),
    ("Terminal", "bytecode-of(subject)",
        "The bytecode of a function, of a class's or a frame's own code, or of a line in a string. The command is `:bytecode LINE`.",
        Gives(bytecode_of)),
    ("Terminal", "source-of(subject?)",
        "A frame, class or function as Goal source, with the values that slots have now; with no subject, all that was built by hand \
         in this peer's kingdom. The command is `:source`.",
        Gives(World::source_of)),
    ("Terminal", "export(file)", "Writes `source-of()` to a new file. The command is `:export FILE`.", Gives(|world, call| {
        world.require_line("write a file")?;
        let (path, text) = (call.text(0)?.into(), world.built_by_hand(call.vm)?);
        world.export(path, text);
        Ok(Value::NIL)
    })),
    ("Terminal", "reload()", "Reads this peer's kingdoms and their assets again, as saving a file does. The command is `:reload`.",
        Gives(|world, _| {
            world.require_line("reload")?;
            world.ask_for_sources();
            Ok(Value::NIL)
        })),
    ("", "_start-profile(seconds)", "", Gives(World::start_profile)),
    ("", "_end-profile()", "", Gives(World::end_profile)),
    ("", "_copy(frames, slots)", "", Gives(World::copy_frames)),
];

impl World {
    /// Another's code gets none of this, though a line has called it.
    pub(crate) fn require_line(&self, deed: &str) -> Result<()> {
        if self.is_users_line() { Ok(()) } else { Err(Error::new(format!("only a typed line may {deed}"))) }
    }
}

fn bytecode_of(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    world.require_line("list bytecode")?;
    let given = call.arg(0).clone();
    let line = given.as_text();
    let is_path = |text: &&str| text.split('.').all(goal_syntax::is_name);
    let named = line.filter(is_path).and_then(|path| world.peek(call.vm, path));
    let (vm, subject) = (&mut *call.vm, named.as_ref().unwrap_or(&given));
    let living = subject.as_frame().filter(|&frame| vm.is_alive(frame));
    let codes = match (subject.as_class().or(living.map(|frame| vm.declared_class(frame))), line) {
        (Some(class), _) => vm.codes_of(class),
        _ if let Some(code) = subject.as_function() => vec![code],
        (None, Some(line)) => {
            let sources = [goal_lang::Source::new("terminal", line)];
            let load = Load { typed: true, ..Load::new(world.kingdoms[HOME].space, &sources) };
            let listed = vm.list(load, &mut Surroundings { world, typed: true, links: Vec::new() });
            let first =
                |errors: Vec<Error>| errors.into_iter().next().unwrap_or(Error::new("it has no code"));
            return Ok(listed.map_err(first)?.trim_end().into());
        }
        (None, None) => return Err(call.refuse(0, "a function in Goal, a class, a frame or a line")),
    };
    Ok(if codes.is_empty() {
        "it has no code of its own".into()
    } else {
        vm.listing(&codes).trim_end().into()
    })
}
