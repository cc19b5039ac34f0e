//! The compiler and the prelude without a world, for tools.

use goal_lang::{Ask, Error, Load, Neighbours, Space, Vm};

use crate::words::WORDS;
use crate::world::World;
use crate::{Config, Source, SourceFile};

/// Checking leaves nothing behind, so one serves for any number of kingdoms and editions.
pub struct Checker {
    vm: Vm,
    space: Space,
    /// The kingdoms that later ones may name.
    admitted: Vec<(String, Space)>,
}

struct Known<'k> {
    own: (&'k str, Space),
    admitted: &'k [(String, Space)],
}

impl Neighbours for Known<'_> {
    fn answer(&mut self, _: &Vm, ask: Ask<'_>) -> Result<Option<Space>, Error> {
        let mut all = [self.own].into_iter().chain(self.admitted.iter().map(|it| (it.0.as_str(), it.1)));
        Ok(all.find(|it| matches!(ask, Ask::Space(name) if name == it.0)).map(|it| it.1))
    }
}

/// A public name of the prelude's, or a word of the language.
pub struct Entry {
    pub name: String,
    pub usage: String,
    pub text: String,
    /// If it is a class.
    pub members: Option<Members>,
}

/// The inherited ones too.
pub struct Members {
    pub slots: Vec<String>,
    pub methods: Vec<String>,
}

impl Default for Checker {
    fn default() -> Self {
        let (mut vm, _) = World::boot(Config::alone(false));
        Self { space: vm.add_space(), vm, admitted: Vec::new() }
    }
}

impl Checker {
    /// All of a kingdom's errors, in the order of its files. Nothing is run.
    pub fn check(&mut self, source: &Source) -> Vec<Error> {
        let sources: Vec<_> = source.files.iter().map(SourceFile::to_goal).collect();
        let mut known = Known { own: (&source.name, self.space), admitted: &self.admitted };
        self.vm.check(Load { is_edition: true, ..Load::new(self.space, &sources) }, &mut known)
    }

    /// Lets later kingdoms use its names, as `orbi run` does, if it compiles.
    pub fn admit(&mut self, source: &Source) {
        let (sources, space) =
            (Vec::from_iter(source.files.iter().map(SourceFile::to_goal)), self.vm.add_space());
        let mut known = Known { own: (&source.name, space), admitted: &self.admitted };
        if self.vm.load(Load::new(space, &sources), &mut known).is_ok() {
            self.admitted.push((source.name.clone(), space));
        }
    }

    pub fn library(&self) -> Vec<Entry> {
        let vm = &self.vm;
        let public = |names: &mut dyn Iterator<Item = &str>| {
            names.filter(|name| !name.starts_with(['_', '~'])).map(String::from).collect::<Vec<_>>()
        };
        let names = public(&mut vm.names(Space::LIBRARY)).into_iter().filter_map(|name| {
            let help = vm.help(vm.global(Space::LIBRARY, &name)?)?;
            let members =
                vm.class_named(Space::LIBRARY, &name).map(|class| vm.layout(class)).map(|layout| Members {
                    slots: public(&mut vm.slot_names(layout)),
                    methods: public(&mut layout.messages().map(|name| vm.symbol_name(name))),
                });
            Some(Entry { name, usage: help.usage.clone(), text: help.text.clone(), members })
        });
        let words = WORDS.iter().map(|&(name, usage, text)| Entry {
            name: name.into(),
            usage: usage.into(),
            text: text.into(),
            members: None,
        });
        names.chain(words).collect()
    }
}
