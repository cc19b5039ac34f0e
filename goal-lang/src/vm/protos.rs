//! The table of compiled code, whose places are reused after a failed load or a typed line.

use std::rc::Rc;

use goal_syntax::ast::Span;

use super::Vm;
use super::aside::Memo;
use crate::FastMap;
use crate::code::{Op, Proto, Site};
use crate::error::Source;
use crate::names::Space;
use crate::value::{Code, Symbol};

/// What a call needs of a proto, one load away.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) start: *const Op,
    pub(super) registers: u16,
    pub(super) params: u8,
    /// It is among the `Lines`.
    pub(super) is_line: bool,
    pub(super) cost: u32,
    pub(super) space: Space,
}

/// The code of typed lines that no script can hold: top levels, and the bodies of `task` blocks. Only the
/// first call of a task can be in it, so counting those tasks tells when it is done with.
#[derive(Default)]
pub(super) struct Lines {
    mains: FastMap<Code, Code>,
    by_main: FastMap<Code, Line>,
}

struct Line {
    codes: Vec<Code>,
    tasks: usize,
    is_unloaded: bool,
}

impl Vm {
    #[inline]
    pub(crate) fn proto(&self, code: Code) -> &Rc<Proto> {
        &self.protos[code.0 as usize]
    }

    /// Every place in the table of code: until some is freed, all that has been loaded, oldest first.
    pub fn codes(&self) -> impl Iterator<Item = Code> + use<> {
        (0..self.protos.len() as u32).map(Code)
    }

    /// How many values a function of this code captures, or `None` if no script can hold it as a value.
    pub fn captures(&self, code: Code) -> Option<usize> {
        self.proto(code).captures
    }

    /// "fn area" or "Kite method gust". `None` for code within a function, which is loaded just before that.
    pub fn declaration(&self, code: Code) -> Option<String> {
        let Proto { name, class, is_outermost, .. } = &**self.proto(code);
        is_outermost.then(|| class.map_or(name.clone(), |class| format!("{} {name}", self.class_name(class))))
    }

    pub fn code_space(&self, code: Code) -> Space {
        self.proto(code).space
    }

    /// What `add_proto` will give after `ahead` other calls.
    pub(crate) fn coming_code(&self, ahead: usize) -> Code {
        let reused = self.free_codes.iter().nth_back(ahead).copied();
        reused.unwrap_or_else(|| Code((self.protos.len() + ahead - self.free_codes.len()) as u32))
    }

    pub(crate) fn add_proto(&mut self, proto: Proto) -> Code {
        let code = self.free_codes.pop().unwrap_or(Code(self.protos.len() as u32));
        self.put_proto(code, Rc::new(proto));
        code
    }

    fn put_proto(&mut self, code: Code, proto: Rc<Proto>) {
        let Proto { ref ops, registers, params, space, .. } = *proto;
        let entry = Entry {
            start: ops.as_ptr(),
            registers,
            params,
            is_line: false,
            cost: 4 + ops.len() as u32 / 2,
            space,
        };
        self.widest = self.widest.max(registers.into());
        let at = code.0 as usize;
        if at == self.protos.len() {
            self.protos.push(proto);
            self.entries.push(entry);
        } else {
            (self.protos[at], self.entries[at]) = (proto, entry);
        }
    }

    /// Frees code that no call is in.
    pub(crate) fn drop_protos(&mut self, codes: &[Code]) {
        let vacant = Rc::new(vacant());
        for &code in codes.iter().rev() {
            self.put_proto(code, vacant.clone());
            self.free_codes.push(code);
        }
        // It knows instructions by their addresses, which new ones may now get.
        self.memo = Memo::default();
    }

    /// `codes` starts with the line's top level.
    pub(crate) fn add_line(&mut self, codes: &[Code]) {
        for &code in codes {
            self.entries[code.0 as usize].is_line = true;
            self.lines.mains.insert(code, codes[0]);
        }
        self.lines.by_main.insert(codes[0], Line { codes: codes.into(), tasks: 0, is_unloaded: false });
    }

    /// Counts a task that starts in `code`, and gives the top level of its line.
    #[cold]
    pub(super) fn enter_line(&mut self, code: Code) -> Option<Code> {
        let main = *self.lines.mains.get(&code)?;
        self.lines.by_main.get_mut(&main)?.tasks += 1;
        Some(main)
    }

    #[cold]
    pub(super) fn leave_line(&mut self, main: Code) {
        self.settle_line(main, |line| line.tasks -= 1);
    }

    /// Frees a typed line's top level, and all its code unless it [is lasting](crate::Loaded::is_lasting),
    /// as soon as no task is in that. The host may not use `main` again.
    pub fn unload(&mut self, main: Code) {
        self.settle_line(main, |line| line.is_unloaded = true);
    }

    fn settle_line(&mut self, main: Code, change: impl FnOnce(&mut Line)) {
        let Some(line) = self.lines.by_main.get_mut(&main) else { return };
        change(line);
        if line.is_unloaded && line.tasks == 0 {
            let codes = std::mem::take(&mut line.codes);
            self.lines.by_main.remove(&main);
            codes.iter().for_each(|code| _ = self.lines.mains.remove(code));
            self.drop_protos(&codes);
        }
    }
}

/// Stands in a free place, so that every entry points at sound code.
fn vacant() -> Proto {
    let span = Span::default();
    Proto {
        name: "unloaded code".into(),
        class: None,
        is_outermost: false,
        ops: [Op::ReturnNil].into(),
        sites: [Site { span, operands: [span; 2], name: Symbol::INIT, live: 0 }].into(),
        handlers: Vec::new(),
        makes: Vec::new(),
        spent: Vec::new(),
        params: 0,
        captures: None,
        registers: 1,
        source: Source::new("", ""),
        space: Space::LIBRARY,
        typed: false,
    }
}
