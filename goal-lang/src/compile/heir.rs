//! An old edition of a space's source: see [`Load::heir_of`](super::Load::heir_of).
//!
//! Names are looked up, and aspects compiled, as the old text declared them, so that it gives the same
//! functions in the same order. Only the instructions name the present globals.

use goal_syntax::ast::Expr;

use super::Compiler;
use crate::names::{Global, Kind, Space};
use crate::value::Class;

impl Compiler<'_> {
    /// The space whose private members the code may use.
    pub(super) fn rights(&self) -> Space {
        self.load.heir_of.unwrap_or(self.load.space)
    }

    /// What has taken the place of an old edition's name; or else the name itself.
    pub(super) fn present(&self, global: Global) -> Global {
        let (space, name) = self.vm.global_name(global);
        let present = self.load.heir_of.filter(|_| space == self.load.space);
        present.and_then(|present| self.vm.global(present, name)).unwrap_or(global)
    }

    pub(super) fn present_class(&self, global: Global) -> Option<Class> {
        if let Kind::Class(class) = *self.kind(self.present(global)) { Some(class) } else { None }
    }

    /// An old top level never runs, so only a constant can give one of its names a value.
    pub(super) fn keep_old_constant(&mut self, global: Global, first: &Expr) {
        if self.load.heir_of.is_some()
            && let Some(value) = self.constant(first)
        {
            self.values.push((global, value));
        }
    }
}
