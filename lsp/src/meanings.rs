//! What a name is, where else it stands, and how to change it.

use std::collections::BTreeMap;

use goal_syntax::ast::Span;
use orbi_kernel::{Entry, SourceFile};
use orbi_tools::{Declaration, Index, Kind, Meaning, Mention};
use serde_json::{Value, json};

use crate::places::Lines;
use crate::workspace::View;

/// Members that the kernel or a vector knows by name, though no class of the prelude's need have them.
const KNOWN_BY_NAME: &str = "x y z init appear click hover unhover drag grab drop key key-up hear approach depart contact push pop insert remove";

impl View<'_> {
    pub(crate) fn hover(&self, offset: u32) -> Value {
        let (span, described) = match self.index.at(self.file, offset) {
            Some(mention) => (mention.span, self.describe(mention)),
            None => {
                let word = self.word_at(offset);
                let is_comment = self.is_in_comment(offset);
                (
                    word,
                    self.entry(self.index.files[self.file].slice(word)).filter(|_| !is_comment).map(of_entry),
                )
            }
        };
        described.map_or(Value::Null, |(usage, text)| {
            let value = format!("```goal\n{usage}\n```\n{text}");
            json!({ "contents": { "kind": "markdown", "value": value }, "range": Lines::new(self.text()).range(span) })
        })
    }

    /// Its first line, and what is said of it.
    fn describe(&self, mention: &Mention) -> Option<(String, String)> {
        let name = self.index.name(mention);
        let own = self.index.declarations(mention).first().map(|it| self.describe_declaration(it));
        own.or_else(|| match mention.meaning {
            Meaning::Slot(_) | Meaning::Message(_) => {
                let lineage = mention.of.iter().flat_map(|class| self.index.lineage(class));
                let classes = lineage.filter_map(|class| self.entry(class)).chain(self.library);
                let having: Vec<_> = classes.filter(|class| has_member(class, &mention.meaning)).collect();
                let telling = having.iter().find(|class| class.text.contains(&format!("`{name}`")));
                telling
                    .or(having.first())
                    .copied()
                    .or_else(|| self.entry(name).filter(|it| it.usage.contains("<-")))
                    .map(of_entry)
            }
            _ => self.entry(name).map(of_entry),
        })
    }

    pub(crate) fn describe_declaration(&self, mention: &Mention) -> (String, String) {
        let (file, whole) =
            (&self.index.files[mention.file], mention.declares.as_ref().map_or(mention.span, |it| it.whole));
        let line = file.slice(whole).lines().next().unwrap_or_default();
        let has_body =
            !matches!(kind_of(mention), Kind::Constant | Kind::Variable | Kind::Slot | Kind::LocalSlot);
        let usage = if has_body { line.split('{').next().unwrap_or(line) } else { line };
        let mut before = file.text[..whole.start as usize].rsplit('\n');
        let begins_line = before.next().is_some_and(|lead| lead.trim().is_empty());
        let mut comment: Vec<_> =
            before.map_while(|line| line.trim().strip_prefix('#').filter(|_| begins_line)).collect();
        comment.reverse();
        (usage.trim().into(), comment.join("\n").trim().into())
    }

    pub(crate) fn definition(&self, offset: u32) -> Value {
        self.locations(
            self.index.at(self.file, offset).map(|it| self.index.declarations(it)).unwrap_or_default(),
        )
    }

    pub(crate) fn references(&self, offset: u32, with_declarations: bool) -> Value {
        self.locations(
            self.namesakes(offset).filter(|it| with_declarations || it.declares.is_none()).collect(),
        )
    }

    pub(crate) fn highlights(&self, offset: u32) -> Value {
        let lines = Lines::new(self.text());
        self.namesakes(offset)
            .filter(|it| it.file == self.file)
            .map(|it| json!({ "range": lines.range(it.span) }))
            .collect()
    }

    fn namesakes(&self, offset: u32) -> impl Iterator<Item = &Mention> {
        let meaning = self.index.at(self.file, offset).map(|it| &it.meaning);
        self.index.mentions.iter().filter(move |it| Some(&it.meaning) == meaning)
    }

    fn locations(&self, mentions: Vec<&Mention>) -> Value {
        let lines: Vec<_> = self.index.files.iter().map(|file| Lines::new(&file.text)).collect();
        mentions
            .iter()
            .map(|it| json!({ "uri": self.uris[it.file], "range": lines[it.file].range(it.span) }))
            .collect()
    }

    pub(crate) fn prepare_rename(&self, offset: u32) -> Result<Value, String> {
        let mention = self.index.at(self.file, offset).ok_or("there is no name here")?;
        if self.index.declarations(mention).is_empty() || self.is_preludes(&mention.meaning) {
            return Err(format!("`{}` is not this kingdom's to rename", self.index.name(mention)));
        }
        Ok(Lines::new(self.text()).range(mention.span))
    }

    fn is_preludes(&self, meaning: &Meaning) -> bool {
        let (Meaning::Slot(name) | Meaning::Message(name)) = meaning else { return false };
        let is_inherited = |mention: &Mention| {
            let lineage = mention.of.iter().flat_map(|class| self.index.lineage(class));
            lineage.filter_map(|class| self.entry(class)).any(|class| has_member(class, meaning))
        };
        KNOWN_BY_NAME.split(' ').any(|known| known == name)
            || self.index.mentions.iter().filter(|it| it.meaning == *meaning).any(is_inherited)
    }

    /// Refused if any name would then mean something else.
    pub(crate) fn rename(&self, offset: u32, name: &str) -> Result<Value, String> {
        self.prepare_rename(offset)?;
        if !goal_syntax::is_name(name) {
            return Err(format!("`{name}` cannot be a name in Goal"));
        }
        let mut renamed: Vec<_> = self.namesakes(offset).collect();
        renamed.sort_by_key(|it| (it.file, it.span.start));
        let copy = |file: &orbi_tools::File| SourceFile { path: file.path.clone(), text: file.text.clone() };
        let mut files: Vec<_> = self.index.files.iter().map(copy).collect();
        for Mention { file, span, .. } in renamed.iter().rev() {
            files[*file].text.replace_range(span.start as usize..span.end as usize, name);
        }
        let after = View { index: Index::new(&files), file: 0, uris: Vec::new(), library: self.library };
        let at = self.index.mentions.iter().position(|it| it.meaning == renamed[0].meaning).unwrap_or(0);
        if families(&self.index) != families(&after.index)
            || after.is_preludes(&after.index.mentions[at].meaning)
        {
            return Err(format!("`{name}` means something else here already"));
        }
        let mut changes = BTreeMap::<_, Vec<_>>::new();
        let lines: Vec<_> = self.index.files.iter().map(|file| Lines::new(&file.text)).collect();
        for Mention { file, span, .. } in renamed {
            changes
                .entry(&self.uris[*file])
                .or_default()
                .push(json!({ "range": lines[*file].range(*span), "newText": name }));
        }
        Ok(json!({ "changes": changes }))
    }

    pub(crate) fn outline(&self) -> Value {
        let lines = Lines::new(self.text());
        let symbol =
            |mention: &Mention, Declaration { kind, whole, .. }: &Declaration, children: Vec<Value>| {
                json!({
                    "name": self.index.name(mention),
                    "detail": self.describe_declaration(mention).0,
                    "kind": symbol_kind(*kind),
                    "range": lines.range(*whole),
                    "selectionRange": lines.range(mention.span),
                    "children": children,
                })
            };
        let declared = self
            .index
            .mentions
            .iter()
            .filter(|it| it.file == self.file && !matches!(it.meaning, Meaning::Local(_)));
        let declared: Vec<_> = declared.filter_map(|it| Some((it, it.declares.as_ref()?))).collect();
        // A declaration's members follow it.
        let groups = declared.chunk_by(|_, next| !matches!(next.0.meaning, Meaning::Global(_)));
        let members = |rest: &[(&Mention, &Declaration)]| {
            rest.iter().map(|it| symbol(it.0, it.1, Vec::new())).collect()
        };
        groups.map(|group| symbol(group[0].0, group[0].1, members(&group[1..]))).collect()
    }

    pub(crate) fn word_at(&self, offset: u32) -> Span {
        let (before, after) = self.text().split_at(offset as usize);
        let word = &before[before.trim_end_matches(goal_syntax::is_name_char).len()..];
        let start = offset - word.trim_start_matches(|c: char| c == '-' || c.is_ascii_digit()).len() as u32;
        Span {
            start,
            end: offset + (after.len() - after.trim_start_matches(goal_syntax::is_name_char).len()) as u32,
        }
    }

    pub(crate) fn is_in_comment(&self, offset: u32) -> bool {
        self.index.files[self.file].module.comments.iter().any(|it| it.start < offset && offset <= it.end)
    }
}

/// For each mention, the first that means the same.
fn families(index: &Index) -> Vec<usize> {
    let mut first = std::collections::HashMap::new();
    index.mentions.iter().enumerate().map(|(at, it)| *first.entry(&it.meaning).or_insert(at)).collect()
}

fn of_entry(entry: &Entry) -> (String, String) {
    (entry.usage.clone(), entry.text.clone())
}

fn has_member(class: &Entry, meaning: &Meaning) -> bool {
    class.members.as_ref().is_some_and(|members| match meaning {
        Meaning::Slot(name) => members.slots.contains(name),
        Meaning::Message(name) => members.methods.contains(name),
        _ => false,
    })
}

pub(crate) fn kind_of(mention: &Mention) -> Kind {
    mention.declares.as_ref().map_or(Kind::Variable, |it| it.kind)
}

fn symbol_kind(kind: Kind) -> u8 {
    match kind {
        Kind::Class => 5,
        Kind::Method => 6,
        Kind::Slot | Kind::LocalSlot => 8,
        Kind::Aspect => 11,
        Kind::Function => 12,
        Kind::Variable | Kind::Parameter => 13,
        Kind::Constant => 14,
        Kind::Object => 19,
        Kind::Handler => 24,
    }
}
