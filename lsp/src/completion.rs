//! What may stand at the cursor. The line there seldom parses, so it is read as text.

use std::collections::BTreeMap;

use goal_syntax::ast::Span;
use orbi_kernel::Entry;
use orbi_tools::{Kind, Meaning, Mention};
use serde_json::{Value, json};

use crate::meanings::kind_of;
use crate::places::Lines;
use crate::workspace::View;

const METHOD: u8 = 2;
const FUNCTION: u8 = 3;
const FIELD: u8 = 5;
const VARIABLE: u8 = 6;
const CLASS: u8 = 7;
const KEYWORD: u8 = 14;

/// Each one's kind, usage and description, by its name. The first of a name stands.
#[derive(Default)]
struct Offers(BTreeMap<String, (u8, String, String)>);

impl Offers {
    fn add(&mut self, name: &str, kind: u8, describe: impl FnOnce() -> (String, String)) {
        self.0.entry(name.into()).or_insert_with(|| {
            let (usage, text) = describe();
            (kind, usage, text)
        });
    }

    fn add_entry(&mut self, Entry { name, usage, text, members }: &Entry) {
        let kind = match usage {
            _ if members.is_some() => CLASS,
            _ if usage.contains("<-") => METHOD,
            _ if usage.starts_with(&format!("{name}(")) => FUNCTION,
            _ if usage == name => VARIABLE,
            _ => KEYWORD,
        };
        self.add(name, kind, || (usage.clone(), text.clone()));
    }
}

impl View<'_> {
    pub(crate) fn complete(&self, offset: u32) -> Value {
        let word = Span { end: offset, ..self.word_at(offset) };
        let (before, mut offers) = (&self.text()[..word.start as usize], Offers::default());
        let is_for_list = |entry: &&Entry| entry.usage.contains("<-");
        if self.is_in_comment(offset) || is_in_text(before) {
            return json!([]);
        } else if let Some(receiver) = before.trim_end_matches([' ', '\t']).strip_suffix("<-") {
            let class = self.class_before(receiver.trim_end());
            self.offer_members(class, false, &mut offers);
            self.library
                .iter()
                .filter(is_for_list)
                .filter(|_| class.is_none())
                .for_each(|it| offers.add_entry(it));
        } else if before.ends_with("prelude.") {
            self.library.iter().filter(|it| !is_for_list(it)).for_each(|it| offers.add_entry(it));
        } else if let Some(owner) = before.strip_suffix('.').filter(|it| it.ends_with(ends_value)) {
            let class = self.class_before(owner);
            self.offer_members(class, true, &mut offers);
            ["x", "y", "z"]
                .iter()
                .filter(|_| class.is_none())
                .for_each(|it| offers.add(it, FIELD, Default::default));
        } else {
            self.slot_giver(before)
                .into_iter()
                .for_each(|class| self.offer_members(Some(class), true, &mut offers));
            let globals = self.index.mentions.iter().filter(|it| matches!(it.meaning, Meaning::Global(_)));
            self.locals(offset).chain(globals).for_each(|it| self.offer(it, &mut offers));
            self.library.iter().filter(|it| !is_for_list(it)).for_each(|it| offers.add_entry(it));
            goal_syntax::KEYWORDS.iter().for_each(|it| offers.add(it, KEYWORD, Default::default));
        }
        // Editors end a word at `-`, so they are told what to replace.
        let (range, typed) = (Lines::new(self.text()).range(word), self.index.files[self.file].slice(word));
        let head = typed.chars().next().map(|c| c.to_lowercase().to_string()).unwrap_or_default();
        let fitting = offers.0.into_iter().filter(|(name, _)| name.to_lowercase().contains(&head));
        let items = fitting.map(|(name, (kind, usage, text))| {
            json!({
                "label": name,
                "kind": kind,
                "detail": usage,
                "documentation": { "kind": "markdown", "value": text },
                "textEdit": { "range": range, "newText": name },
            })
        });
        items.collect()
    }

    fn offer(&self, mention: &Mention, offers: &mut Offers) {
        let kind = match kind_of(mention) {
            _ if mention.declares.is_none() => return,
            Kind::Function => FUNCTION,
            Kind::Class | Kind::Aspect => CLASS,
            Kind::Slot | Kind::LocalSlot => FIELD,
            Kind::Method | Kind::Handler => METHOD,
            Kind::Constant | Kind::Variable | Kind::Parameter | Kind::Object => VARIABLE,
        };
        offers.add(self.index.name(mention), kind, || self.describe_declaration(mention));
    }

    /// Those of every class, if the frame's is not known.
    fn offer_members(&self, class: Option<&str>, wants_slots: bool, offers: &mut Offers) {
        let lineage = class.map(|class| self.index.lineage(class));
        let is_meant = |class: &str| lineage.as_ref().is_none_or(|lineage| lineage.contains(&class));
        for mention in self.index.mentions.iter().filter(|it| it.of.as_deref().is_some_and(is_meant)) {
            if matches!(mention.meaning, Meaning::Slot(_)) == wants_slots {
                self.offer(mention, offers);
            }
        }
        for (class, members) in self.library.iter().filter_map(|it| Some((it, it.members.as_ref()?))) {
            let (names, kind) =
                if wants_slots { (&members.slots, FIELD) } else { (&members.methods, METHOD) };
            for name in names.iter().filter(|_| is_meant(&class.name)) {
                offers.add(name, kind, || (format!("of {}", class.name), String::new()));
            }
        }
    }

    /// The innermost first.
    fn locals(&self, offset: u32) -> impl Iterator<Item = &Mention> {
        let own = self
            .index
            .mentions
            .iter()
            .rev()
            .filter(|it| it.file == self.file && matches!(it.meaning, Meaning::Local(_)));
        own.filter(move |it| {
            it.declares.as_ref().is_some_and(|it| (it.scope.start..=it.scope.end).contains(&offset))
        })
    }

    /// The declarations that `offset` lies within, the outermost first.
    fn around(&self, offset: u32) -> impl Iterator<Item = &Mention> {
        let own = self.index.mentions.iter().filter(|it| it.file == self.file);
        own.filter(move |it| {
            it.declares.as_ref().is_some_and(|it| (it.whole.start..=it.whole.end).contains(&offset))
        })
    }

    fn enclosing_class(&self, offset: u32) -> Option<&str> {
        let class = self
            .around(offset)
            .find(|it| matches!(kind_of(it), Kind::Class | Kind::Object | Kind::Aspect))?;
        Some(self.index.name(class))
    }

    /// Of the name that `text` ends with, if the source shows it.
    fn class_before<'v>(&'v self, text: &'v str) -> Option<&'v str> {
        let (offset, lead) = (text.len() as u32, text.trim_end_matches(goal_syntax::is_name_char));
        let name = match &text[lead.len()..] {
            "avatar" => "Avatar",
            _ if lead.strip_suffix('.').is_some_and(|it| it.ends_with(ends_value)) => return None,
            "self" | "super" => return self.enclosing_class(offset),
            "me" | "sender" => "Peer",
            name => name,
        };
        let name = match self.locals(offset).find(|it| self.index.name(it) == name) {
            Some(local) => local.declares.as_ref()?.bases.first()?,
            None => name,
        };
        let is_class = |name: &&str| match self.index.global(name) {
            Some(global) => matches!(kind_of(global), Kind::Class | Kind::Object),
            None => self.entry(name).is_some_and(|it| it.members.is_some()),
        };
        self.index.lineage(name).iter().any(is_class).then_some(name)
    }

    /// The class whose slot may be named after `before`: in a `spawn`, or at the start of a member.
    fn slot_giver<'v>(&'v self, before: &'v str) -> Option<&'v str> {
        let (offset, line) = (before.len() as u32, before.rsplit('\n').next()?.trim_end());
        let made = ["spawn ", "new "].iter().find_map(|word| line.rsplit_once(word)?.1.split_once('('));
        let is_member = line.trim().is_empty() || line.ends_with(['{', ';']) || line.ends_with("daemon");
        match made {
            Some((class, _)) => line.ends_with(['(', ',']).then_some(class),
            None => self.enclosing_class(offset).filter(|_| is_member && self.around(offset).count() == 1),
        }
    }
}

/// Whether `before` ends within a string, and outside its `{ }`.
fn is_in_text(before: &str) -> bool {
    let (mut open, mut line) = (Vec::new(), before.rsplit('\n').next().unwrap_or_default().chars());
    while let Some(c) = line.next() {
        match (open.last(), c) {
            (Some('"'), '\\') => _ = line.next(),
            (Some('"'), '"') | (Some('{'), '}') => _ = open.pop(),
            (_, '"' | '{') => open.push(c),
            _ => {}
        }
    }
    open.last() == Some(&'"')
}

fn ends_value(c: char) -> bool {
    goal_syntax::is_name_char(c) || c == ')' || c == ']'
}
