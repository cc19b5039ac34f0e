//! Top-level names, in one space for the library and one for each kingdom.

use std::rc::Rc;

use crate::compile::Aspect;
use crate::value::{Builtin, Class, Symbol, Value};
use crate::vm::Vm;
use crate::{OrderedMap, OrderedSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Space(pub(crate) u32);

impl Space {
    /// The standard library, and whatever the host adds to it. Every other space sees its names, except
    /// those that start with `_`.
    pub const LIBRARY: Self = Self(0);
}

/// A top-level name. Declaring it again keeps the same one, so that old code sees the new value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global(pub(crate) u32);

#[derive(Clone)]
pub(crate) enum Kind {
    Let,
    Var,
    Function {
        params: usize,
    },
    Class(Class),
    Object,
    Aspect(Rc<Aspect>),
    Builtin(Builtin),
    /// A built-in that is called by its mere mention, such as `sender`.
    Getter(Builtin),
    /// Known when compiling, such as `pi`.
    Constant,
}

#[derive(Clone)]
pub(crate) struct Binding {
    pub(crate) name: Rc<str>,
    pub(crate) space: Space,
    pub(crate) kind: Kind,
    pub(crate) help: Option<Help>,
}

/// The one description of a name, from which `:help` and the reference are made.
#[derive(Clone)]
pub struct Help {
    pub topic: Rc<str>,
    pub usage: String,
    pub text: String,
}

#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(crate) globals: OrderedMap<Rc<str>, Global>,
    /// Those of earlier editions. Old code still has them, and one that is declared again is the same.
    pub(crate) retired: OrderedMap<Rc<str>, Global>,
    /// The classes of classes and of objects.
    pub(crate) classes: OrderedMap<Rc<str>, Class>,
}

pub(crate) struct Symbols(OrderedSet<Rc<str>>);

impl Symbol {
    pub(crate) const INIT: Self = Self(3);

    /// 0, 1 or 2 for `x`, `y` or `z`.
    #[inline(always)]
    pub fn axis(self) -> Option<usize> {
        (self.0 < 3).then_some(self.0 as usize)
    }
}

impl Default for Symbols {
    fn default() -> Self {
        Self(["x", "y", "z", "init"].into_iter().map(Rc::from).collect())
    }
}

impl Vm {
    pub fn symbol(&mut self, name: &str) -> Symbol {
        self.known_symbol(name).unwrap_or_else(|| Symbol(self.symbols.0.insert_full(name.into()).0 as u32))
    }

    /// The symbol if any code has used it. Looking up a stranger's text this way costs no memory.
    pub fn known_symbol(&self, name: &str) -> Option<Symbol> {
        self.symbols.0.get_index_of(name).map(|index| Symbol(index as u32))
    }

    pub fn symbol_name(&self, symbol: Symbol) -> &str {
        &self.symbols.0[symbol.0 as usize]
    }

    pub fn add_space(&mut self) -> Space {
        self.spaces.push(Names::default());
        Space(self.spaces.len() as u32 - 1)
    }

    pub fn global(&self, space: Space, name: &str) -> Option<Global> {
        self.spaces[space.0 as usize].globals.get(name).copied()
    }

    /// The names that other spaces may use, in the order declared.
    pub fn names(&self, space: Space) -> impl Iterator<Item = &str> + Clone {
        let names = self.spaces[space.0 as usize].globals.keys().map(|name| &**name);
        names.filter(move |name| space != Space::LIBRARY || !name.starts_with('_'))
    }

    pub fn global_name(&self, global: Global) -> (Space, &str) {
        let binding = &self.bindings[global.0 as usize];
        (binding.space, &binding.name)
    }

    /// True for a `let`, a `var` or an object: a name that gets its value when the top level runs.
    pub fn is_state(&self, global: Global) -> bool {
        matches!(self.bindings[global.0 as usize].kind, Kind::Let | Kind::Var | Kind::Object)
    }

    /// Whether the name is that of this class, or of the object that it holds the members of.
    pub fn names_class(&self, global: Global, class: Class) -> bool {
        let Binding { name, space, kind, .. } = &self.bindings[global.0 as usize];
        matches!(kind, Kind::Class(_) | Kind::Object) && self.class_named(*space, name) == Some(class)
    }

    /// True for a built-in that is called by its mere mention.
    pub fn is_getter(&self, global: Global) -> bool {
        matches!(self.bindings[global.0 as usize].kind, Kind::Getter(_))
    }

    pub fn help(&self, global: Global) -> Option<&Help> {
        self.bindings[global.0 as usize].help.as_ref()
    }

    /// Says that the library's functions under these topics act with their caller's rights. Mentioned as a value, one
    /// becomes a function of the code that mentions it, which takes only its required arguments.
    pub fn guard_topics(&mut self, is_guarded: fn(&str) -> bool) {
        self.is_guarded = Some(is_guarded);
    }

    pub fn uses_rights(&self, global: Global) -> bool {
        let is_guarded =
            || self.is_guarded.zip(self.help(global)).is_some_and(|(test, help)| test(&help.topic));
        self.global_name(global).0 == Space::LIBRARY && is_guarded()
    }

    /// `None` until it has been given a value.
    pub fn get(&self, global: Global) -> Option<&Value> {
        Some(&self.globals[global.0 as usize]).filter(|value| !value.is_unset())
    }

    /// The value of `name` in `space`, if it has one.
    pub fn lookup(&self, space: Space, name: &str) -> Option<&Value> {
        self.get(self.global(space, name)?)
    }

    pub fn set(&mut self, global: Global, value: Value) {
        self.globals[global.0 as usize] = value;
    }

    /// The class that `space` declares as `name`, or the one that holds the members of its object `name`.
    pub fn class_named(&self, space: Space, name: &str) -> Option<Class> {
        self.spaces[space.0 as usize].classes.get(name).copied()
    }

    /// Adds a constant to the library.
    pub fn define_constant(&mut self, topic: &str, name: &str, text: &str, value: Value) {
        let help = Help { topic: topic.into(), usage: name.into(), text: text.into() };
        let global = self.declare(Space::LIBRARY, name, Kind::Constant, Some(help));
        self.set(global, value);
    }

    pub(crate) fn declare(&mut self, space: Space, name: &str, kind: Kind, help: Option<Help>) -> Global {
        let binding = Binding { name: name.into(), space, kind, help };
        let names = &mut self.spaces[space.0 as usize];
        names.globals.extend(names.retired.swap_remove_entry(name));
        if let Some(global) = self.global(space, name) {
            self.bindings[global.0 as usize] = binding;
            return global;
        }
        let global = Global(self.globals.len() as u32);
        self.spaces[space.0 as usize].globals.insert(binding.name.clone(), global);
        self.globals.push(Value::UNSET);
        self.bindings.push(binding);
        global
    }
}
