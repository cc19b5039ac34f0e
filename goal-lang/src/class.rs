//! Classes: what each declares, and the layout that follows from it and its ancestors.

use std::rc::Rc;

use goal_syntax::ast::Prefixes;

use crate::error::{Error, Place, Result};
use crate::limits::MAX_SLOTS;
use crate::names::Space;
use crate::value::{Class, Code, Items, Map, Symbol, Value};
use crate::vm::Vm;
use crate::{FastMap, OrderedMap, OrderedSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Class,
    /// Holds the members of one named frame.
    Object,
    /// Its parent and one slot added at run time. Frames that gain the same slot share it.
    Extension,
}

#[derive(Clone)]
pub(crate) struct Decl {
    pub(crate) name: Rc<str>,
    pub(crate) space: Space,
    pub(crate) role: Role,
    pub(crate) parent: Option<Class>,
    pub(crate) members: Vec<(Member, Option<Place>)>,
}

#[derive(Clone)]
pub(crate) enum Member {
    Slot {
        name: Symbol,
        prefixes: Prefixes,
        precision: Option<f64>,
        kind: Option<Type>,
        initial: Option<Initial>,
        added: bool,
    },
    Default(Symbol, Initial),
    Daemon(Symbol, Code),
    Method(Symbol, Method),
    On(Symbol, On),
    /// The period is a number, or else the symbol of the hidden slot that holds it.
    Every(Code, Value),
}

#[derive(Clone)]
pub(crate) enum Initial {
    Constant(Value),
    /// Worked out for each new frame.
    Computed(Code),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Number,
    Bool,
    Text,
    List,
    Map,
    Function,
    Class,
    Frame,
    /// A list of three numbers.
    Vector,
    Instance(Class),
}

#[derive(Clone, Copy)]
pub struct Method {
    pub(crate) code: Code,
    /// The only space that may call it.
    pub private: Option<Space>,
    pub is_secret: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct On {
    pub(crate) code: Code,
    pub(crate) private: bool,
}

#[derive(Clone)]
pub struct Slot {
    pub name: Symbol,
    pub prefixes: Prefixes,
    /// How coarsely a host may send it while it changes. The machine itself rounds nothing.
    pub precision: Option<f64>,
    /// Added at run time, and so unknown to others who compile the same source.
    pub added: bool,
    pub(crate) home: Space,
    pub(crate) kind: Option<Type>,
    pub(crate) computed: Option<Code>,
    /// The parent's first.
    pub(crate) daemons: Vec<Code>,
    pub(crate) wants_old: bool,
}

#[derive(Clone)]
pub struct Behaviour {
    /// Takes `dt`.
    pub code: Code,
    pub(crate) period: Value,
}

/// Everything that frames of one class have, inherited or not.
#[derive(Clone, Default)]
pub struct Layout {
    /// Differs from every other layout's, past ones too: caches check themselves against it.
    pub(crate) key: u32,
    pub slots: Vec<Slot>,
    pub(crate) index: FastMap<Symbol, u16>,
    /// Each slot's default, where that is a constant.
    pub defaults: Vec<Value>,
    pub(crate) any_computed: bool,
    /// Whether a slot or a method is `secret`.
    pub has_secrets: bool,
    pub(crate) methods: OrderedMap<Symbol, Method>,
    pub(crate) init: Option<Code>,
    pub(crate) handlers: FastMap<Symbol, Vec<On>>,
    pub behaviours: Vec<Behaviour>,
}

pub(crate) struct ClassData {
    pub(crate) decl: Decl,
    pub(crate) layout: Rc<Layout>,
    pub(crate) extensions: FastMap<Symbol, Class>,
}

impl Slot {
    /// True if its default is worked out for each frame, and so is not in [`Layout::defaults`].
    pub fn is_computed(&self) -> bool {
        self.computed.is_some()
    }

    /// Takes the place of an inherited slot, whose daemons still watch it. A `transient` one also keeps all
    /// that it does not state. Gives whether the inherited default stands.
    fn inherit(&mut self, old: &Self) -> bool {
        (self.daemons, self.wants_old) = (old.daemons.clone(), old.wants_old);
        if old.prefixes.secret {
            (self.prefixes.secret, self.prefixes.private, self.home) = (true, true, old.home);
        }
        if !self.prefixes.transient {
            return false;
        }
        self.kind = self.kind.or(old.kind);
        self.prefixes.local |= old.prefixes.local;
        self.prefixes.optional |= old.prefixes.optional;
        if old.prefixes.private {
            (self.prefixes.private, self.home) = (true, old.home);
        }
        self.computed = old.computed;
        true
    }
}

impl Layout {
    #[inline]
    pub fn slot(&self, name: Symbol) -> Option<usize> {
        self.index.get(&name).map(|&slot| usize::from(slot))
    }

    /// True if it has an `on` for `event`, or with `private` an `@ on`.
    pub fn handles(&self, event: Symbol, private: bool) -> bool {
        self.handlers.get(&event).is_some_and(|all| all.iter().any(|on| on.private == private))
    }

    pub fn has_method(&self, name: Symbol) -> bool {
        self.methods.contains_key(&name)
    }

    #[inline]
    pub fn method(&self, name: Symbol) -> Option<&Method> {
        self.methods.get(&name)
    }

    /// The names of its methods, then those of the events that it handles.
    pub fn messages(&self) -> impl Iterator<Item = Symbol> + Clone {
        self.methods.keys().chain(self.handlers.keys()).copied()
    }
}

impl Type {
    pub(crate) const NAMED: [(&str, Self); 9] = [
        ("number", Self::Number),
        ("vector", Self::Vector),
        ("string", Self::Text),
        ("bool", Self::Bool),
        ("list", Self::List),
        ("map", Self::Map),
        ("function", Self::Function),
        ("class", Self::Class),
        ("frame", Self::Frame),
    ];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|it| it.0 == name).map(|it| it.1)
    }

    /// The default of a slot that states none. Types that start as `nil` may always hold it.
    fn zero(self) -> Value {
        match self {
            Self::Number => 0.0.into(),
            Self::Vector => [0.0; 3].into(),
            Self::Text => "".into(),
            Self::Bool => false.into(),
            Self::List => Items::new().into(),
            Self::Map => Map::default().into(),
            _ => Value::NIL,
        }
    }
}

impl Vm {
    #[inline]
    pub fn layout(&self, class: Class) -> &Rc<Layout> {
        &self.classes[class.0 as usize].layout
    }

    pub(crate) fn decl(&self, class: Class) -> &Decl {
        &self.classes[class.0 as usize].decl
    }

    pub fn class_name(&self, class: Class) -> &str {
        &self.decl(class).name
    }

    pub fn class_space(&self, class: Class) -> Space {
        self.decl(class).space
    }

    /// The names that are, or have been, `secret` in some class.
    pub fn secrets(&self) -> &OrderedSet<Symbol> {
        &self.secrets
    }

    /// `class`, its parent, and so on up.
    pub fn lineage(&self, class: Class) -> impl Iterator<Item = Class> {
        std::iter::successors(Some(class), |&class| self.decl(class).parent)
    }

    pub fn inherits(&self, class: Class, ancestor: Class) -> bool {
        self.lineage(class).any(|it| it == ancestor)
    }

    #[inline]
    pub(crate) fn fits(&self, kind: Type, value: &Value) -> bool {
        match kind {
            Type::Number => value.as_number().is_some(),
            Type::Vector => value.as_vector().is_some(),
            Type::Bool => value.as_bool().is_some(),
            Type::Text => value.as_text().is_some(),
            Type::List => value.as_list().is_some(),
            Type::Map => value.as_map().is_some(),
            _ if value.is_nil() => true,
            Type::Function => value.type_name() == "function",
            Type::Class => value.as_class().is_some(),
            Type::Frame => value.as_frame().is_some(),
            // A frame that this peer does not hold yet gets the benefit of the doubt.
            Type::Instance(class) => value
                .as_frame()
                .is_some_and(|frame| self.exact_class(frame).is_none_or(|it| self.inherits(it, class))),
        }
    }

    #[inline]
    pub fn check_fit(&self, slot: &Slot, value: &Value) -> Result<()> {
        match slot.kind {
            Some(kind) if !self.fits(kind, value) => Err(self.misfit(slot.name, kind, value)),
            _ => Ok(()),
        }
    }

    #[cold]
    fn misfit(&self, slot: Symbol, kind: Type, value: &Value) -> Error {
        let wanted = match kind {
            Type::Vector => "a vector of three numbers".into(),
            Type::Instance(class) => match self.classes.get(class.0 as usize) {
                Some(data) => format!("a frame of class {}", data.decl.name),
                None => "a frame".into(),
            },
            _ => format!("a {}", Type::NAMED.into_iter().find(|it| it.1 == kind).map_or("", |it| it.0)),
        };
        Error::new(format!("slot `{}` holds {wanted}, not {}", self.symbol_name(slot), self.brief(value)))
    }

    /// The names of the slots that scripts can see. Hidden ones start with `~`.
    pub fn slot_names<'a>(&'a self, layout: &'a Layout) -> impl Iterator<Item = &'a str> + Clone {
        layout.slots.iter().map(|slot| self.symbol_name(slot.name)).filter(|name| !name.starts_with('~'))
    }

    #[cold]
    pub(crate) fn no_slot(&self, owner: &str, layout: &Layout, name: &str) -> Error {
        let error = Error::new(format!("{owner} has no slot `{name}`"));
        if layout.messages().any(|message| self.symbol_name(message) == name) {
            return error.with_hint(format!("`{name}` is a method: send it with `<- {name}()`"));
        }
        error
            .with_hint(format!("declare it in the class: `slot {name}`"))
            .suggesting(name, self.slot_names(layout))
    }

    /// Lays `decl` out over its parent. A member in error is left out.
    pub(crate) fn lay_out(
        &mut self,
        decl: &Decl,
        parent: Option<&Layout>,
        errors: &mut Vec<Error>,
    ) -> Layout {
        let mut layout = parent.cloned().unwrap_or_default();
        self.last_key += 1;
        layout.key = self.last_key;
        // Slots first, so that the order of members does not matter.
        let (slots, others): (Vec<_>, Vec<_>) =
            decl.members.iter().partition(|it| matches!(it.0, Member::Slot { .. }));
        for (member, place) in slots.into_iter().chain(others) {
            if let Err(mut error) = self.add_member(&mut layout, decl, member) {
                error.0.place = place.clone();
                errors.push(error);
            }
        }
        layout.any_computed = layout.slots.iter().any(|slot| slot.computed.is_some());
        let slots = layout.slots.iter().filter(|slot| slot.prefixes.secret).map(|slot| slot.name);
        let secrets: Vec<_> =
            slots.chain(layout.methods.iter().filter(|it| it.1.is_secret).map(|it| *it.0)).collect();
        layout.has_secrets = !secrets.is_empty();
        self.secrets.extend(secrets);
        layout.init = layout.methods.get(&Symbol::INIT).map(|method| method.code);
        layout
    }

    fn add_member(&self, layout: &mut Layout, decl: &Decl, member: &Member) -> Result<()> {
        let find = |layout: &Layout, name| {
            layout.slot(name).ok_or_else(|| self.no_slot(&decl.name, layout, self.symbol_name(name)))
        };
        match *member {
            Member::Slot { name, added: true, .. } if layout.slot(name).is_some() => {}
            Member::Slot { name, prefixes, precision, kind, ref initial, added } => {
                let at = layout.slot(name).unwrap_or(layout.slots.len());
                let mut slot = Slot {
                    name,
                    prefixes,
                    precision,
                    added,
                    home: decl.space,
                    kind,
                    computed: None,
                    daemons: vec![],
                    wants_old: false,
                };
                let keeps_default = layout.slots.get(at).is_some_and(|old| slot.inherit(old))
                    && self.check_fit(&slot, &layout.defaults[at]).is_ok();
                let kind = slot.kind;
                if precision.is_some()
                    && !matches!(kind, None | Some(Type::Number | Type::Vector | Type::List))
                {
                    let error = format!("slot `{}` holds no numbers to round", self.symbol_name(name));
                    return Err(Error::new(error).with_hint("write `transient` without a precision"));
                } else if at == MAX_SLOTS {
                    return Err(Error::new(format!("a frame may have at most {MAX_SLOTS} slots")));
                } else if at == layout.slots.len() {
                    layout.index.insert(name, at as u16);
                    layout.slots.push(slot);
                    layout.defaults.push(Value::NIL);
                } else {
                    layout.slots[at] = slot;
                }
                if !keeps_default {
                    layout.defaults[at] = kind.map_or(Value::NIL, Type::zero);
                }
                initial.as_ref().map_or(Ok(()), |initial| self.set_default(layout, at, initial))?;
            }
            Member::Default(name, ref initial) => self.set_default(layout, find(layout, name)?, initial)?,
            Member::Daemon(name, code) => {
                let at = find(layout, name)?;
                if layout.slots[at].prefixes.secret && layout.slots[at].home != decl.space {
                    return Err(Error::new(format!(
                        "slot `{}` is another kingdom's secret",
                        self.symbol_name(name)
                    )));
                }
                layout.slots[at].daemons.push(code);
                layout.slots[at].wants_old |= self.proto(code).params > 0;
            }
            Member::Method(name, method) => drop(layout.methods.insert(name, method)),
            Member::On(name, on) => layout.handlers.entry(name).or_default().push(on),
            Member::Every(code, ref period) => {
                layout.behaviours.push(Behaviour { code, period: period.clone() })
            }
        }
        Ok(())
    }

    fn set_default(&self, layout: &mut Layout, at: usize, initial: &Initial) -> Result<()> {
        layout.slots[at].computed = match initial {
            Initial::Computed(code) => Some(*code),
            Initial::Constant(value) => {
                self.check_fit(&layout.slots[at], value)?;
                layout.defaults[at] = value.clone();
                None
            }
        };
        Ok(())
    }
}
