//! What a program asks of this peer through the prelude, be it Python's or a controller's: lines, answers and files.

use goal_lang::{Call, Error, FastMap, Result, Value, Vm};

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::limits::MAX_FILE_ERRANDS;
use crate::terminal::Desk;
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("", "_start-line(text)", "", Gives(|world, call| { world.agent.line = Some(call.text(0)?.into()); Ok(Value::NIL) })),
    ("", "_stop-line()", "", Gives(|world, _| { world.agent.must_stop = true; Ok(Value::NIL) })),
    ("", "_reply(message)", "", Gives(|world, call| {
        let (message, name) = (call.arg(0).clone(), call.vm.symbol("reply"));
        world.measure(call.vm, &message).map_err(|why| why.in_send(call.vm, name))?;
        Ok(world.out.reply(world.pack(call.vm, &message)).into())
    })),
    ("", "_is-shared(frame)", "", Gives(|world, call| {
        Ok(call.vm.tag(call.frame(0)?).is_some_and(|tag| world.frames[tag].plain.is_none()).into())
    })),
    ("", "_named(name)", "", Gives(|world, call| {
        let name = call.text(0)?;
        let is_path = name.split('.').all(|part| goal_syntax::is_name(part) && !part.starts_with('_'));
        is_path.then(|| world.peek(call.vm, name)).flatten().ok_or_else(|| Error::new(format!("unknown name {name:?}")))
    })),
    ("", "_say-notice(text)", "", Gives(|world, call| { world.out.notice(call.text(0)?.into()); Ok(Value::NIL) })),
    ("", "_start-filing(path, text)", "", Gives(start_filing)),
    ("", "_filed(ticket)", "", Gives(|world, call| match world.agent.filings.get(&(call.index(0)? as u32)) {
        Some(None) => Ok(Value::NIL),
        _ => world.agent.filings.remove(&(call.index(0)? as u32)).flatten().unwrap_or(Ok(String::new())).map(Value::from).map_err(Error::new),
    })),
];

/// The kinds of file that a kingdom's own code may read from its folder.
const READABLE: [&str; 2] = [".bvh", ".snapshot"];

#[derive(Default)]
pub(crate) struct Agent {
    line: Option<String>,
    must_stop: bool,
    /// By ticket: what has been read or why not, once that is known.
    filings: FastMap<u32, Option<std::result::Result<String, String>>>,
    last_ticket: u32,
}

/// Reads a file or, given a text, writes a new one.
fn start_filing(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (path, text) = (call.text(0)?.to_owned(), call.arg(1).as_text().map(str::to_owned));
    let is_in_person =
        world.is_users_line() || world.is_users_own() && world.run.by_hand && world.run.subject.is_none();
    let is_readable = text.is_none() && READABLE.iter().any(|it| path.to_lowercase().ends_with(it));
    if !world.is_users_own() || world.run.is_dry || !world.run.has_voice() || !is_in_person && !is_readable {
        return Err(Error::new(format!(
            "only a typed line may {} {path}",
            if text.is_some() { "write" } else { "read" }
        ))
        .with_hint("your own kingdom's code may read the .bvh and .snapshot files in its folder"));
    }
    let folder = (!is_in_person).then(|| world.kingdoms[world.run.in_charge()].name.clone());
    let agent = &mut world.agent;
    if agent.filings.len() == MAX_FILE_ERRANDS {
        // Those whose tasks were killed.
        agent.filings.retain(|_, outcome| outcome.is_none());
    }
    if agent.filings.len() == MAX_FILE_ERRANDS {
        return Err(Error::new(format!("{MAX_FILE_ERRANDS} files are being read or written already")));
    }
    agent.last_ticket += 1;
    let ticket = agent.last_ticket;
    agent.filings.insert(ticket, None);
    world.file_text(ticket, folder, path, text);
    Ok(f64::from(ticket).into())
}

impl Agent {
    pub(crate) fn filed(&mut self, ticket: u32, outcome: std::result::Result<String, String>) {
        self.filings.insert(ticket, Some(outcome));
    }
}

impl World {
    /// Between tasks, since a line must be compiled.
    pub(crate) fn attend_agent(&mut self, vm: &mut Vm) {
        if std::mem::take(&mut self.agent.must_stop) && self.prompt.is_running(Desk::Agent) {
            self.out.error_at(Some(Desk::Agent), "stopped".into());
            self.interrupt(vm, Desk::Agent);
        }
        if let Some(text) = self.agent.line.take() {
            self.take_line(vm, Desk::Agent, text, false);
            if !self.prompt.is_running(Desk::Agent) {
                self.end_agents_line(vm, &Value::NIL);
            }
        }
    }

    pub(crate) fn end_agents_line(&mut self, vm: &mut Vm, value: &Value) {
        let error = self.out.agents_error.take().map(Value::from);
        self.call_prelude_later(
            vm,
            self.own_run(0),
            "_line-ended",
            &[error.unwrap_or_default(), value.clone()],
        );
    }
}
