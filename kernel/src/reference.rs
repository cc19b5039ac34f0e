//! The library's reference page, made from the descriptions that `:help` shows.

use goal_lang::{OrderedMap, Space, Vm, limits};

use crate::builtins;
use crate::words::{self, WORDS};

const INTRODUCTION: &str = "# The library

Every kingdom sees these names, and may shadow any of them. `:help NAME` shows one entry. A parameter with `?`
may be left out or be `nil`, and `...` stands for any number more. No function changes a list, map or string that
it is given: it gives a new one. Positions count from 0, and angles are in radians.

This page is generated from the description beside each definition, by `UPDATE_EXPECT=1 cargo test --test language reference`.
";

/// The page in Markdown, or the public names that have no description.
pub fn reference() -> Result<String, Vec<String>> {
    let mut vm = Vm::new();
    builtins::install(&mut vm);
    let (mut topics, mut undescribed) = (OrderedMap::<&str, String>::default(), Vec::new());
    for name in vm.names(Space::LIBRARY) {
        let help = vm.global(Space::LIBRARY, name).and_then(|global| vm.help(global));
        match help.filter(|help| !help.text.is_empty() && !help.topic.is_empty()) {
            Some(help) => {
                let row = format!("| `{}` | {} |\n", help.usage, help.text.replace('|', "\\|"));
                topics.entry(&help.topic).or_default().push_str(&row);
            }
            None => undescribed.push(name.to_owned()),
        }
    }
    if !undescribed.is_empty() {
        return Err(undescribed);
    }
    let words = WORDS.iter().map(|(_, usage, text)| format!("| `{usage}` | {text} |\n"));
    topics.insert(words::TOPIC, words.collect());
    let link = |topic: &&str| format!("[{topic}](#{})", topic.to_lowercase().replace(' ', "-"));
    let links: Vec<_> = topics.keys().chain(&["Limits"]).map(link).collect();
    let mut page = format!("{INTRODUCTION}\n{}\n", links.join(" · "));
    for (topic, rows) in topics {
        page += &format!("\n## {topic}\n\n| name | description |\n|---|---|\n{rows}");
    }
    page += "\n## Limits\n\nPast one comes an error that names it.\n\n| what | at most |\n|---|---|\n";
    page.extend(LIMITS.iter().map(|(what, most)| format!("| {what} | {most} |\n")));
    Ok(page)
}

const LIMITS: &[(&str, usize)] = &[
    ("items in a list or map", limits::MAX_ITEMS),
    ("bytes in a string", limits::MAX_TEXT),
    ("bytes of a list or map as text", limits::MAX_SHOWN),
    (
        "fuel of one call: about 3 million pieces of a string, 5 MB through Unicode's tables, or 10 MB of JSON",
        limits::MAX_OVERRUN,
    ),
    ("nesting in JSON", limits::MAX_JSON_DEPTH),
    ("bytes in a regular expression", limits::MAX_PATTERN),
    ("nesting in one", limits::MAX_PATTERN_DEPTH as usize),
    ("bytes of one, compiled", limits::MAX_PATTERN_MEMORY),
    ("classes in one that has `(?i)`", limits::MAX_CASELESS_CLASSES),
    ("steps of one call: bytes read, times the size of the pattern", limits::MAX_PATTERN_STEPS),
    ("points of a Bezier curve; numbers in a point of any curve", limits::MAX_CURVE),
    ("octaves of noise", limits::MAX_OCTAVES),
    ("width, or decimals, of a field of `format`", limits::MAX_FIELD),
    ("arguments that `apply` passes to a built-in", limits::MAX_APPLIED),
];
