//! Kingdoms on their way into a recording, and out of one.

use goal_lang::Vm;
use goal_low::UnitId;
use orbi_meter::Account;
use orbi_proc::Listing;

use crate::save::Saved;
use crate::source::SourceFile;
use crate::wire::{hash, kingdom_id, mix};
use crate::world::World;

impl World {
    /// It changes whenever the listing does.
    pub(crate) fn listing_mark(&self, at: u32) -> u64 {
        let it = &self.kingdoms[at];
        let parts = it.values.values().map(|it| it.0).chain([it.edition, it.chain.len() as u64]);
        parts.chain(it.origin.unwrap_or_default().map(f64::to_bits)).fold(hash(&[]), mix)
    }

    /// As any visitor gets it, and so with no secrets.
    pub(crate) fn listing(&self, vm: &Vm, at: u32) -> Listing {
        let it = &self.kingdoms[at];
        let files =
            |files: &[SourceFile]| files.iter().map(|it| (it.path.clone(), it.text.clone())).collect();
        Listing {
            id: it.id,
            name: it.name.clone(),
            origin: it.origin.unwrap_or_default(),
            units: it
                .chain
                .iter()
                .zip(self.kingdoms.units_of(at))
                .map(|(&id, it)| (id, it.typed, files(&it.files)))
                .collect(),
            values: it
                .values
                .iter()
                .map(|(&global, it)| (vm.global_name(global).1.into(), it.1.clone()))
                .collect(),
        }
    }

    /// A kingdom of this peer's that nobody may inherit, under that name or one like it.
    pub(crate) fn open_replayed(&mut self, vm: &mut Vm, name: &str, origin: [f64; 2]) -> u32 {
        let mut names = (1..).map(|count| if count == 1 { name.into() } else { format!("{name}-{count}") });
        let name = names
            .find(|it| self.kingdoms.find(kingdom_id(self.config.peer, it)).is_none())
            .unwrap_or_default();
        let at = self.open_home(vm, &name, &Saved::default());
        let kingdom = &mut self.kingdoms[at];
        (kingdom.is_replayed, kingdom.is_fixed, kingdom.quota.memory) = (true, true, Account::open());
        let mut terms = kingdom.law.as_ref().map(|law| law.terms.clone());
        terms.iter_mut().for_each(|terms| terms.heirs = Some(Vec::new()));
        self.renew_law(at, terms);
        self.place(vm, at, origin);
        at
    }

    /// Compiles recorded code, and runs none of it. Gives each unit's old identity and its new one.
    pub(crate) fn compile_replayed(
        &mut self,
        vm: &mut Vm,
        listings: &[(u32, Listing)],
    ) -> Vec<(UnitId, UnitId)> {
        let mut chains: Vec<_> = listings.iter().map(|(at, it)| (*at, it.units.iter().peekable())).collect();
        let (mut ids, mut before) = (Vec::new(), None);
        // A unit may need another kingdom's. One that has failed though nothing has changed is left out.
        while chains.iter_mut().any(|it| it.1.peek().is_some()) {
            let is_stuck = before.replace(ids.len()) == Some(ids.len());
            for (at, chain) in &mut chains {
                while let Some((old, typed, files)) = chain.peek() {
                    let files = files
                        .iter()
                        .map(|(path, text)| SourceFile { path: path.clone(), text: text.clone() });
                    let length = self.kingdoms[*at].chain.len();
                    match self.compile(vm, *at, files.collect(), *typed) {
                        Ok(_) => {
                            ids.push((*old, self.kingdoms[*at].chain.get(length).copied().unwrap_or(*old)))
                        }
                        Err(_) if !is_stuck => break,
                        Err(errors) => {
                            let why = errors.first().map_or("", |it| it.message());
                            self.out.notice(format!(
                                "some recorded code of {} is left out: {why}",
                                self.kingdoms[*at].name
                            ));
                        }
                    }
                    chain.next();
                }
            }
        }
        ids
    }
}
