//! From source to declarations and bytecode. Text with an error changes nothing in the machine.

mod call;
mod class;
mod condition;
mod emit;
mod expr;
mod files;
mod heir;
mod place;
mod scope;
mod stmt;
mod walk;

use std::rc::Rc;

use compact_str::CompactString;
pub use files::{declared_names, imports};
use goal_syntax::ast::{self, Name, Span, StmtKind};

use self::emit::Function;
use self::files::File;
use crate::class::{Decl, Layout};
use crate::code::{Op, Proto};
use crate::error::{Error, Place, Result, Source};
use crate::frame::Life;
use crate::names::{Binding, Global, Help, Kind, Space};
use crate::redefine::Reshaped;
use crate::value::{Class, Code, Value};
use crate::vm::Vm;
use crate::{FastMap, OrderedMap};

/// Errors reported for one load. More would only be consequences.
const MAX_ERRORS: usize = 100;

pub struct Load<'a> {
    pub space: Space,
    /// The main file first, then all that it imports, named by their paths from its folder.
    pub sources: &'a [Rc<Source>],
    /// A line at a prompt: it reads variations, gives the value of its last expression, and may assign
    /// to the variables of other spaces.
    pub typed: bool,
    /// It was typed at another's prompt, so such an assignment fails here when it runs.
    pub is_foreign: bool,
    /// The top level will run here, so its objects' names get frames to be made in.
    pub runs_here: bool,
    /// It is the whole of its space from now on: no later code can use a name that it does not declare.
    pub is_edition: bool,
    /// The heading of its descriptions.
    pub topic: &'a str,
    /// This is an old edition of that space, compiled in a `space` apart for the sake of its functions. They
    /// get that space's rights, and its meaning of each name that both declare by now. The top level is not
    /// meant to run.
    pub heir_of: Option<Space>,
}

impl<'a> Load<'a> {
    pub fn new(space: Space, sources: &'a [Rc<Source>]) -> Self {
        Self {
            space,
            sources,
            typed: false,
            is_foreign: false,
            runs_here: true,
            is_edition: false,
            topic: "",
            heir_of: None,
        }
    }
}

pub struct Loaded {
    /// The top level: see [`Vm::start_code`].
    pub main: Code,
    /// All of its code, in an order that depends on the text alone.
    pub codes: Vec<Code>,
    /// It declares a name, or holds a function that could be stored: others may need its source.
    pub is_lasting: bool,
    /// Every name that it declares, in the order of its files and lines.
    pub declared: Vec<Global>,
    pub objects: Vec<Global>,
    pub reshaped: Vec<Reshaped>,
}

/// A name that is not the loading space's own.
#[derive(Clone, Copy)]
pub enum Ask<'a> {
    /// The `meadow` of `meadow.anvil`.
    Space(&'a str),
    /// A bare name. With no answer, it is the library's or unknown.
    Name { name: &'a str, called: bool },
}

/// The other spaces that a load may use.
pub trait Neighbours {
    fn answer(&mut self, vm: &Vm, ask: Ask<'_>) -> Result<Option<Space>>;

    /// The spaces whose names are worth suggesting for a misspelt one.
    fn spaces(&self) -> Vec<Space> {
        Vec::new()
    }
}

impl Neighbours for () {
    fn answer(&mut self, _: &Vm, _: Ask<'_>) -> Result<Option<Space>> {
        Ok(None)
    }
}

/// Compiled anew into each class that implements it.
pub(crate) struct Aspect {
    params: Vec<Name>,
    members: Vec<ast::Member>,
    source: Rc<Source>,
    space: Space,
}

/// Where the text being compiled was written.
#[derive(Clone)]
struct Context {
    source: Rc<Source>,
    space: Space,
    /// In an aspect: the slot that each of its parameters stands for.
    renames: Vec<(CompactString, CompactString)>,
    class: Option<Class>,
}

struct Compiler<'a> {
    vm: &'a mut Vm,
    load: &'a Load<'a>,
    neighbours: &'a mut dyn Neighbours,
    context: Context,
    /// The function being compiled, and those around it, outermost first.
    function: Function,
    outer: Vec<Function>,
    /// In the order of `Vm::coming_code`. A place is taken before its proto is ready.
    protos: Vec<Option<Proto>>,
    /// The top level that each `import` runs, by its place in the current file.
    imports: Vec<(Span, Code)>,
    /// Each class, with its name's place, once its declaration is compiled.
    classes: OrderedMap<Class, Option<(Decl, Place)>>,
    class_names: FastMap<CompactString, Class>,
    /// What each declared name is given when all has compiled.
    values: Vec<(Global, Value)>,
    objects: Vec<(Global, Class)>,
    /// Where each name was declared, and what it replaced.
    declared: OrderedMap<Global, (Place, Option<Binding>)>,
    texts: FastMap<String, Value>,
    has_functions: bool,
    errors: Vec<Error>,
}

impl Vm {
    /// Compiles `load` and declares its names. Nothing runs.
    pub fn load(
        &mut self,
        load: Load<'_>,
        neighbours: &mut dyn Neighbours,
    ) -> std::result::Result<Loaded, Vec<Error>> {
        let files = files::parse(load.sources)?;
        self.compile(&load, &files, neighbours, |compiler, codes, layouts| {
            Ok(compiler.install(codes, layouts))
        })
    }

    /// All the errors that `load` has, also beside syntax errors. Nothing is declared.
    pub fn check(&mut self, load: Load<'_>, neighbours: &mut dyn Neighbours) -> Vec<Error> {
        let (mut files, mut errors) = files::parse_leniently(load.sources);
        let unlinked = files::link(&mut files).err();
        if files.is_empty() {
            return unlinked.into_iter().collect();
        }
        let found = self.compile(&load, &files, neighbours, |_, _, _| Err::<(), _>(Vec::new()));
        // A file that is missing may declare any name.
        let is_excused = |error: &Error| unlinked.is_some() && error.message().starts_with("unknown name");
        let is_own = |error: &Error| !is_excused(error) && !files::may_follow_from(error, &errors);
        let found: Vec<_> = found.err().into_iter().flatten().filter(is_own).collect();
        errors.extend(found.into_iter().chain(unlinked));
        sort_errors(&mut errors);
        errors
    }

    /// The bytecode that `load` compiles to, as text. Nothing is declared.
    pub fn list(
        &mut self,
        load: Load<'_>,
        neighbours: &mut dyn Neighbours,
    ) -> std::result::Result<String, Vec<Error>> {
        let (files, mut listing) = (files::parse(load.sources)?, None);
        let outcome = self.compile(&load, &files, neighbours, |compiler, codes, _| {
            listing = Some(compiler.vm.listing(&codes));
            Err::<(), _>(Vec::new())
        });
        listing.ok_or(outcome.err().unwrap_or_default())
    }

    /// `finish` is given what has compiled without an error. Unless it succeeds, all is taken back.
    fn compile<T>(
        &mut self,
        load: &Load<'_>,
        files: &[File],
        neighbours: &mut dyn Neighbours,
        finish: impl FnOnce(
            &mut Compiler<'_>,
            Vec<Code>,
            FastMap<Class, Layout>,
        ) -> std::result::Result<T, Vec<Error>>,
    ) -> std::result::Result<T, Vec<Error>> {
        if load.heir_of == Some(load.space) {
            return Err(vec![Error::new("an old edition needs a space of its own")]);
        }
        let first_global = self.globals.len();
        let names = &mut self.spaces[load.space.0 as usize];
        let (names_before, edition_before) = (names.globals.len(), load.is_edition.then(|| names.clone()));
        if load.is_edition {
            names.retired.extend(std::mem::take(&mut names.globals));
        }
        let context =
            Context { source: load.sources[0].clone(), space: load.space, renames: Vec::new(), class: None };
        let mut compiler = Compiler {
            vm: self,
            load,
            neighbours,
            context,
            function: Function::default(),
            outer: Vec::new(),
            protos: files.iter().map(|_| None).collect(),
            imports: Vec::new(),
            classes: OrderedMap::default(),
            class_names: FastMap::default(),
            values: Vec::new(),
            objects: Vec::new(),
            declared: OrderedMap::default(),
            texts: FastMap::default(),
            has_functions: false,
            errors: Vec::new(),
        };
        files.iter().for_each(|file| compiler.declare_file(file));
        files.iter().enumerate().for_each(|(at, file)| compiler.file(at, file));
        let codes = std::mem::take(&mut compiler.protos).into_iter().flatten();
        let codes: Vec<_> = codes.map(|proto| compiler.vm.add_proto(proto)).collect();
        let layouts = compiler.lay_out_classes();
        if compiler.errors.is_empty() {
            match finish(&mut compiler, codes.clone(), layouts) {
                Ok(finished) => return Ok(finished),
                Err(errors) => compiler.errors = errors,
            }
        }

        let Compiler { mut errors, declared, .. } = compiler;
        for (global, (_, replaced)) in declared {
            if let Some(binding) = replaced {
                self.bindings[global.0 as usize] = binding;
            }
        }
        let names = &mut self.spaces[load.space.0 as usize];
        let revived = names.globals.drain(names_before.min(names.globals.len())..);
        names.retired.extend(revived.filter(|(_, global)| (global.0 as usize) < first_global));
        edition_before.into_iter().for_each(|before| *names = before);
        self.globals.truncate(first_global);
        self.bindings.truncate(first_global);
        self.drop_protos(&codes);
        sort_errors(&mut errors);
        Err(errors)
    }
}

fn sort_errors(errors: &mut Vec<Error>) {
    let key = |error: &Error| error.place().map(|place| (place.source.name.clone(), place.span.start));
    errors.sort_by_cached_key(key);
    errors.dedup_by(|a, b| key(a) == key(b) && a.message() == b.message());
}

impl Compiler<'_> {
    fn place(&self, span: Span) -> Place {
        Place { source: self.context.source.clone(), span }
    }

    fn fail(&mut self, span: Span, error: Error) {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(error.at(self.place(span)));
        }
    }

    fn code_at(&self, at: usize) -> Code {
        self.vm.coming_code(at)
    }

    fn declare_file(&mut self, file: &File) {
        self.context.source = file.source.clone();
        for stmt in &file.module.body {
            let (name, kind) = match &stmt.kind {
                StmtKind::Let { name, .. } => (name, Kind::Let),
                StmtKind::Var { name, .. } => (name, Kind::Var),
                StmtKind::Fn { name, function } => (name, Kind::Function { params: function.params.len() }),
                StmtKind::Class(class) => (&class.name, Kind::Class(self.reserve_class(&class.name))),
                StmtKind::Object(object) => {
                    self.reserve_class(&object.name);
                    (&object.name, Kind::Object)
                }
                StmtKind::Aspect { name, params, members } => {
                    let (source, space) = (file.source.clone(), self.load.space);
                    (
                        name,
                        Kind::Aspect(Rc::new(Aspect {
                            params: params.clone(),
                            members: members.clone(),
                            source,
                            space,
                        })),
                    )
                }
                _ => continue,
            };
            let help = file.comment_above(stmt.span).map(|text| Help {
                topic: self.load.topic.into(),
                usage: usage(name, &stmt.kind),
                text,
            });
            self.declare(name, kind, help);
        }
    }

    fn declare(&mut self, name: &Name, kind: Kind, help: Option<Help>) {
        let known = self.vm.global(self.load.space, &name.text);
        if let Some((first, _)) = known.and_then(|global| self.declared.get(&global)) {
            let error = Error::new(format!("`{}` is declared twice", name.text))
                .with_hint(format!("the first is at {first}"));
            return self.fail(name.span, error);
        }
        // Two parts of the library that chose one hidden name would break each other unseen.
        if known.is_some() && self.load.space == Space::LIBRARY {
            return self.fail(name.span, Error::new(format!("the library already has `{}`", name.text)));
        }
        let retired = self.vm.spaces[self.load.space.0 as usize].retired.get(name.text.as_str()).copied();
        let replaced = known.or(retired).map(|global| self.vm.bindings[global.0 as usize].clone());
        let global = self.vm.declare(self.load.space, &name.text, kind, help);
        self.declared.insert(global, (self.place(name.span), replaced));
    }

    fn file(&mut self, at: usize, file: &File) {
        self.context.source = file.source.clone();
        self.imports = file.imports.iter().map(|&(span, file)| (span, self.code_at(file))).collect();
        self.begin_function(None, &[]);
        self.function.typed = self.load.typed;
        let (body, shown) = match file.module.body.as_slice() {
            [body @ .., ast::Stmt { kind: StmtKind::Expr(last), .. }] if self.load.typed => {
                (body, Some(last))
            }
            body => (body, None),
        };
        body.iter().for_each(|stmt| self.top_statement(stmt));
        if let Some(expr) = shown {
            let from = self.operand(expr);
            self.emit(Op::Return { from }, expr.span);
        }
        self.protos[at] = Some(self.end_function("the top level".into(), Span::default()).0);
    }

    fn install(&mut self, codes: Vec<Code>, mut layouts: FastMap<Class, Layout>) -> Loaded {
        let (vm, space) = (&mut *self.vm, self.load.space);
        let mut redefined = Vec::new();
        self.classes.sort_keys();
        for (class, (decl, _)) in self.classes.drain(..).filter_map(|(class, decl)| Some((class, decl?))) {
            vm.spaces[space.0 as usize].classes.insert(decl.name.clone(), class);
            match vm.classes.get_mut(class.0 as usize) {
                Some(data) => {
                    data.decl = decl;
                    redefined.push(class);
                }
                None => drop(vm.add_class(decl, layouts.remove(&class).unwrap_or_default())),
            }
        }
        let reshaped = vm.relink(&redefined);
        self.values.drain(..).for_each(|(global, value)| vm.set(global, value));
        for &(global, class) in self.objects.iter().filter(|_| self.load.runs_here) {
            let held = vm.get(global).and_then(Value::as_frame);
            if held.is_none_or(|frame| vm.is_destroyed(frame) || vm.declared_class(frame) != class) {
                let frame = vm.allocate(class, Life::Absent, 0, Box::default());
                vm.set(global, frame.ok().into());
            }
        }
        let is_lasting = self.has_functions || !self.declared.is_empty();
        if self.load.typed {
            vm.add_line(if is_lasting { &codes[..1] } else { &codes });
        }
        Loaded {
            main: codes[0],
            codes,
            is_lasting,
            declared: self.declared.keys().copied().collect(),
            objects: self.objects.iter().map(|(global, _)| *global).collect(),
            reshaped,
        }
    }
}

fn usage(name: &Name, declaration: &StmtKind) -> String {
    let list = |names: &[Name]| names.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(", ");
    match declaration {
        StmtKind::Fn { function, .. } => format!("{}({})", name.text, list(&function.params)),
        StmtKind::Aspect { params, .. } => format!("aspect {}[{}]", name.text, list(params)),
        StmtKind::Class(ast::Class { parent: Some(parent), .. }) => {
            format!("class {} : {}", name.text, parent.name.text)
        }
        StmtKind::Class(_) => format!("class {}", name.text),
        _ => name.text.to_string(),
    }
}
