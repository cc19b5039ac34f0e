//! Frames and declarations, written back out as Goal.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::rc::Rc;

use goal_lang::{Call, Class, Error, Frame, Load, OrderedMap, Result, Space, Value, View, Vm};
use goal_low::Datum;
use goal_syntax::ast::{self, MemberKind, Span, Stmt, StmtKind};

use crate::frames::Standing;
use crate::kingdom::{HOME, Surroundings};
use crate::limits::MAX_SHARED_DEPTH;
use crate::relations;
use crate::remake::BY_HAND;
use crate::world::World;

/// A declaration, and the text that its spans count in.
type Declaration<'w> = (Stmt, &'w str);

struct Writer<'w> {
    world: &'w World,
    vm: &'w Vm,
    /// The frames that are to be written, oldest first, and their names.
    names: OrderedMap<Frame, String>,
    /// How many of them the text has made so far.
    made: usize,
    text: String,
    /// Statements that need every frame to exist.
    afterword: String,
}

impl World {
    pub(super) fn source_of(&mut self, call: &mut Call<'_>) -> Result<Value> {
        self.require_line("write source")?;
        if !call.has(0) {
            return Ok(self.built_by_hand(call.vm)?.trim_end().into());
        }
        let vm = &*call.vm;
        let declared = |space, name: &str| {
            let found =
                self.kingdoms.of_space(space).and_then(|at| self.declarations(at, false).swap_remove(name));
            found.ok_or_else(|| Error::new(format!("`{name}` is the prelude's; `:help {name}` describes it")))
        };
        let mut writer = Writer::new(self, vm);
        match call.arg(0).view() {
            View::Class(class) => writer.verbatim(&declared(vm.class_space(class), vm.class_name(class))?),
            View::Function(code, _) => {
                let text = vm.function_text(code);
                match goal_syntax::is_name(&text) {
                    true => writer.verbatim(&declared(vm.code_space(code), &text)?),
                    false => writer.text = text,
                }
            }
            View::Frame(frame) => match vm.living(frame).map(|_| vm.frame_name(frame))? {
                Some(name) => {
                    writer.object(frame, &declared(vm.class_space(vm.declared_class(frame)), name)?)
                }
                None => {
                    writer.christen(frame, None);
                    writer.nameless(frame);
                }
            },
            _ => return Err(call.refuse(0, "a frame, a class or a function in Goal")),
        }
        Ok(writer.finish().trim_end().into())
    }

    /// What has been declared at the prompt, and what lines and gestures have spawned, as a kingdom of its own.
    pub(super) fn built_by_hand(&self, vm: &mut Vm) -> Result<String> {
        let (mut text, mut needed) = (self.as_typed(vm)?, BTreeSet::new());
        let space = vm.add_space();
        // The compiler finds the names that only a prompt knows, a hundred at a time.
        loop {
            let sources = [goal_lang::Source::new("export", &text)];
            let load = Load::new(space, &sources);
            let errors = vm.check(load, &mut Surroundings { world: self, typed: false, links: Vec::new() });
            let unknown = errors.iter().filter(|it| it.message().starts_with("unknown name"));
            let places = unknown.filter_map(Error::place).filter(|it| Rc::ptr_eq(&it.source, &sources[0]));
            let homes = places.filter_map(|place| {
                let kingdom = self.kingdoms.of_space(vm.global_name(self.resolve(vm, place.text())?).0)?;
                let name = &self.kingdoms[kingdom].name;
                let is_bare = !text[..place.span.start as usize].ends_with(&format!("{name}."));
                (is_bare && goal_syntax::is_name(name) && name != place.text())
                    .then_some((place.span.start as usize, name))
            });
            let homes: Vec<_> = homes.collect();
            if homes.is_empty() {
                break;
            }
            for &(at, name) in homes.iter().rev() {
                text.insert_str(at, &format!("{name}."));
                needed.insert(name.as_str());
            }
        }
        let needed = Vec::from_iter(needed).join(", ");
        Ok(if needed.is_empty() {
            text
        } else {
            format!("# It needs {needed} to be run before it.\n\n{text}")
        })
    }

    fn as_typed(&self, vm: &Vm) -> Result<String> {
        let (declarations, space) = (self.declarations(HOME, true), self.kingdoms[HOME].space);
        let held = |name: &str| vm.lookup(space, name)?.as_frame().filter(|&frame| vm.is_alive(frame));
        let mut writer = Writer::new(self, vm);
        for frame in self.frames.instances(|_| true) {
            let Some(shared) = vm.tag(frame).map(|tag| &self.frames[tag]) else { continue };
            let is_spawned = shared.maker.as_deref() == Some(&BY_HAND) && vm.frame_name(frame).is_none();
            let is_typed = vm.frame_name(frame).is_some_and(|name| declarations.contains_key(name));
            if shared.kingdom == HOME && shared.standing == Standing::Held && (is_spawned || is_typed) {
                let name = declarations.keys().find(|name| held(name) == Some(frame));
                writer.christen(frame, vm.frame_name(frame).or(name.map(String::as_str)));
            }
        }
        let is_code = |it: &&Declaration| {
            matches!(it.0.kind, StmtKind::Class(_) | StmtKind::Fn { .. } | StmtKind::Aspect { .. })
        };
        declarations.values().filter(is_code).for_each(|it| writer.verbatim(it));
        // An object's defaults may use a variable, and a variable may hold a frame.
        let mut variables: Vec<_> = declarations.iter().collect();
        variables.retain(|(name, (stmt, _))| !writer.variable(space, name, stmt));
        for (frame, name) in writer.names.clone() {
            match declarations.get(&name).filter(|_| vm.frame_name(frame).is_some()) {
                Some(declaration) => writer.object(frame, declaration),
                None => writer.nameless(frame),
            }
        }
        for (name, (stmt, text)) in variables {
            if !writer.variable(space, name, stmt) {
                writer.verbatim(&(stmt.clone(), text));
            }
        }
        let text = writer.finish();
        if text.trim().is_empty() {
            Err(Error::new("nothing has been built by hand here yet"))
        } else {
            Ok(text)
        }
    }

    /// The last of each name in a kingdom's code, or `only_typed` of that.
    fn declarations(&self, kingdom: u32, only_typed: bool) -> OrderedMap<String, Declaration<'_>> {
        let units = self.kingdoms.units_of(kingdom);
        let mut found = OrderedMap::default();
        for file in units.filter(|unit| unit.typed || !only_typed).flat_map(|unit| &unit.files) {
            for stmt in goal_syntax::parse(&file.text).0.body {
                if let Some(name) = stmt.declared_name().map(|name| name.text.to_string()) {
                    found.insert(name, (stmt, file.text.as_str()));
                }
            }
        }
        found
    }
}

impl<'w> Writer<'w> {
    fn new(world: &'w World, vm: &'w Vm) -> Self {
        Self {
            world,
            vm,
            names: OrderedMap::default(),
            made: 0,
            text: String::new(),
            afterword: String::new(),
        }
    }

    fn finish(self) -> String {
        let text = self.text + &self.afterword;
        goal_syntax::format(&text).unwrap_or(text)
    }

    fn christen(&mut self, frame: Frame, name: Option<&str>) {
        let class = self.vm.class_name(self.vm.declared_class(frame)).to_lowercase();
        let mut numbered = (self.names.len() + 1..).map(|number| format!("{class}_{number}"));
        let free = || numbered.find(|name| self.world.resolve(self.vm, name).is_none());
        self.names.insert(frame, name.map(String::from).or_else(free).unwrap_or_default());
    }

    fn verbatim(&mut self, (stmt, text): &Declaration) {
        let _ = write!(self.text, "{}\n\n", &text[stmt.span.start as usize..stmt.span.end as usize]);
    }

    /// With the value that it has now. False if that cannot be written, or not yet.
    fn variable(&mut self, space: Space, name: &str, stmt: &Stmt) -> bool {
        let word = match stmt.kind {
            _ if self.names.values().any(|taken| taken == name) => return true,
            StmtKind::Let { .. } => "let",
            StmtKind::Var { .. } => "var",
            _ => return true,
        };
        let value =
            self.vm.lookup(space, name).and_then(|value| self.literal(value, self.made, MAX_SHARED_DEPTH));
        value.is_some_and(|value| writeln!(self.text, "{word} {name} = {value}").is_ok())
    }

    /// The copy of an object is written as an object, so that it keeps its code.
    fn nameless(&mut self, frame: Frame) {
        let (vm, class) = (self.vm, self.vm.declared_class(frame));
        let home =
            self.world.kingdoms.of_space(vm.class_space(class)).filter(|_| vm.class_of(frame) != Some(class));
        match home.and_then(|at| self.world.declarations(at, false).swap_remove(vm.class_name(class))) {
            Some(declaration @ (Stmt { kind: StmtKind::Object(_), .. }, _)) => {
                self.object(frame, &declaration)
            }
            _ => self.spawn(frame),
        }
    }

    fn spawn(&mut self, frame: Frame) {
        let class =
            self.vm.class_of(frame).and_then(|class| self.literal(&class.into(), 0, 1)).unwrap_or_default();
        let slots: Vec<_> = self
            .slots(frame, self.vm.class_of(frame))
            .iter()
            .map(|(name, value)| format!("{name} = {value}"))
            .collect();
        let _ = writeln!(self.text, "let {} = spawn {class}({})", self.names[&frame], slots.join(", "));
    }

    /// Its declaration, with the present values in place of the defaults.
    fn object(&mut self, frame: Frame, (stmt, text): &Declaration) {
        let StmtKind::Object(ast::Class { name, members, .. }) = &stmt.kind else { return };
        let end = stmt.span.end - u32::from(text[..stmt.span.end as usize].ends_with('}'));
        let (mut edits, mut added) = (Vec::new(), String::new());
        edits.extend(self.names.get(&frame).map(|new| (name.span, new.clone())));
        for (name, value) in self.slots(frame, Some(self.vm.declared_class(frame))) {
            let own = members.iter().find_map(|member| match &member.kind {
                MemberKind::Default { name: it, value }
                | MemberKind::Slot { name: it, default: Some(value), .. } => {
                    (it.text == name).then_some((value.span, ""))
                }
                MemberKind::Slot { name: it, .. } => {
                    (it.text == name).then_some((Span { start: member.span.end, ..member.span }, " = "))
                }
                _ => None,
            });
            match own {
                Some((span, lead)) => edits.push((span, format!("{lead}{value}"))),
                None => added += &format!("\n{name} = {value}"),
            }
        }
        let mut source = text[..end as usize].trim_end().to_owned();
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.0.start));
        edits
            .iter()
            .for_each(|(span, new)| source.replace_range(span.start as usize..span.end as usize, new));
        let source = &source[stmt.span.start as usize..];
        let (head, body) = source.split_once('{').unwrap_or((source, ""));
        let _ = match (body.starts_with(['\r', '\n']), added.is_empty()) {
            (false, true) => write!(self.text, "{head}{{{body} }}\n\n"),
            _ => write!(self.text, "{head}{{\n{}{added}\n}}\n\n", body.trim_start()),
        };
    }

    /// The slots that were given or written, and that can be given as a frame of `class` is made. The rest, and its
    /// relations, go to the afterword.
    fn slots(&mut self, frame: Frame, class: Option<Class>) -> Vec<(&'w str, String)> {
        let (vm, layout, mut given) = (self.vm, self.vm.frame_layout(frame), Vec::new());
        let this = self.literal(&frame.into(), usize::MAX, 1).unwrap_or_default();
        let written = vm.tag(frame).map(|tag| self.world.frames[tag].written);
        for (at, (slot, value)) in layout.slots.iter().zip(vm.slots(frame)).enumerate() {
            let (name, home) = (vm.symbol_name(slot.name), self.world.kingdoms[HOME].space);
            let in_the_end = |value| self.literal(value, usize::MAX, MAX_SHARED_DEPTH);
            if let Some((relation, targets)) = name.strip_prefix(relations::PREFIX).zip(value.as_map()) {
                let relate = |to| format!("relate({this}, {}, {to})\n", Datum::Text(relation.into()));
                self.afterword +=
                    &targets.iter().filter_map(|it| in_the_end(it.0)).map(relate).collect::<String>();
                continue;
            }
            let is_public = !name.starts_with(['~', '_']) && vm.find_slot(frame, slot.name, home).is_ok();
            let Some(text) = in_the_end(value).filter(|_| is_public && !slot.prefixes.local) else {
                continue;
            };
            let is_default =
                !slot.is_computed() && layout.defaults.get(at).and_then(in_the_end).as_ref() == Some(&text);
            let is_known = |class| vm.layout(class).slot(slot.name).is_some();
            if slot.added || !class.is_some_and(is_known) {
                let _ = writeln!(self.afterword, "add-slot({this}, {}, {text})", Datum::Text(name.into()));
            } else if is_default || slot.is_computed() && written.is_some_and(|it| !it.has(at)) {
                continue;
            } else if self.literal(value, self.made, MAX_SHARED_DEPTH).is_some() {
                given.push((name, text));
            } else {
                let _ = writeln!(self.afterword, "{this}.{name} = {text}");
            }
        }
        self.made += 1;
        given
    }

    /// `None` if it holds a frame that has no name, or none when `made` of the frames have been written.
    fn literal(&self, value: &Value, made: usize, depth: usize) -> Option<String> {
        let (vm, depth) = (self.vm, depth.checked_sub(1)?);
        let part = |part| self.literal(part, made, depth);
        let in_brackets = |parts: Option<Vec<String>>| Some(format!("[{}]", parts?.join(", ")));
        match value.view() {
            View::List(items) => in_brackets(items.iter().map(part).collect()),
            View::Map(map) if !map.is_empty() => in_brackets(
                map.iter().map(|(key, value)| Some(format!("{}: {}", part(key)?, part(value)?))).collect(),
            ),
            View::Frame(frame) if let Some((at, _, name)) = self.names.get_full(&frame) => {
                (at < made).then(|| name.clone())
            }
            View::Frame(_) | View::Class(_) => self.world.name_at_prompt(vm, value),
            View::Function(code, []) => Some(vm.function_text(code)),
            View::Function(..) => None,
            _ => Some(self.world.pack(vm, value).to_string()),
        }
    }
}
