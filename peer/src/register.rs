//! Who has used which profile of a data folder, so that peers get theirs back in whatever order they start.
//!
//! The file has a line for each use, oldest first: the profile's number, the world, `--name`, and a
//! kingdom's name and path, with tabs between. It is only advice, so a line that cannot be read is skipped.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

/// One kingdom of a starting peer. Each field is on one line, without tabs, and empty where there is none.
#[derive(Clone, PartialEq)]
pub(crate) struct Use {
    world: String,
    name: String,
    kingdom: String,
    path: String,
}

impl Use {
    pub(crate) fn new(world: &str, name: Option<&str>, kingdom: &str, path: &Path) -> Self {
        let path = path.canonicalize().unwrap_or_default();
        let fields = [world, name.unwrap_or(""), kingdom, &path.to_string_lossy()];
        let [world, name, kingdom, path] = fields.map(|field| field.replace(char::is_control, " "));
        Self { world, name, kingdom, path }
    }

    fn parse(line: &str) -> Option<(u32, Self)> {
        let fields: Vec<_> = line.strip_suffix('\n')?.split('\t').map(String::from).collect();
        let [number, world, name, kingdom, path] = fields.try_into().ok()?;
        Some((number.parse().ok().filter(|&number| number > 0)?, Self { world, name, kingdom, path }))
    }

    fn likeness(&self, earlier: &Self) -> Option<Likeness> {
        let same_name = self.name == earlier.name;
        let same_kingdom = self.world == earlier.world && self.kingdom == earlier.kingdom;
        match (same_kingdom, same_name) {
            (true, true) if self.path == earlier.path => Some(Likeness::Whole),
            (true, true) => Some(Likeness::Moved),
            (false, true) if !self.name.is_empty() && self.world == earlier.world => Some(Likeness::Person),
            (true, false) if !self.kingdom.is_empty() => Some(Likeness::Kingdom),
            (false, true) if !self.name.is_empty() => Some(Likeness::Name),
            _ => None,
        }
    }
}

/// What two uses share, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Name,
    Kingdom,
    Person,
    Moved,
    Whole,
}

pub(crate) struct Register {
    file: PathBuf,
    earlier: Vec<(u32, Use)>,
    /// Those of the peer that is starting. They share a world and a name, and there is at least one.
    uses: Vec<Use>,
}

impl Register {
    pub(crate) fn read(data: &Path, uses: Vec<Use>) -> Self {
        let file = data.join("profiles");
        let bytes = fs::read(&file).unwrap_or_default();
        let earlier = String::from_utf8_lossy(&bytes).split_inclusive('\n').filter_map(Use::parse).collect();
        Self { file, earlier, uses }
    }

    fn in_this_world(&self, number: u32) -> impl Iterator<Item = &Use> {
        let earlier =
            self.earlier.iter().filter(move |(at, it)| *at == number && it.world == self.uses[0].world);
        earlier.map(|(_, it)| it)
    }

    /// The profiles that this peer has had, the likeliest first, and among equals the one it had first.
    pub(crate) fn remembered(&self) -> Vec<u32> {
        let likeness = |earlier| self.uses.iter().filter_map(|it| it.likeness(earlier)).max();
        let mut alike: Vec<_> =
            self.earlier.iter().filter_map(|(at, it)| Some((*at, likeness(it)?))).collect();
        // A visitor stays out of an author's way where it can.
        let is_visitor = self.uses[0].kingdom.is_empty();
        let has_kingdom = |number| self.in_this_world(number).any(|it| !it.kingdom.is_empty());
        alike.sort_by_key(|&(number, likeness)| (Reverse(likeness), is_visitor && has_kingdom(number)));
        alike.into_iter().map(|(number, _)| number).collect()
    }

    /// Whether one of this peer's kingdoms has been saved in the profile, under this peer's name.
    pub(crate) fn keeps_a_kingdom(&self, number: u32) -> bool {
        self.in_this_world(number).any(|it| !it.kingdom.is_empty() && self.uses.contains(it))
    }

    /// Whether a peer that has no profile may take this one. The first is its user's, whatever they run,
    /// unless they give another name.
    pub(crate) fn is_open(&self, number: u32) -> bool {
        let is_stranger = |it: &Use| number > 1 || !(it.name.is_empty() || self.uses[0].name.is_empty());
        !self.in_this_world(number).any(is_stranger)
    }

    /// A failure must not keep anybody out: the disk may be full.
    pub(crate) fn record(&self, number: u32) {
        let new = self.uses.iter().filter(|it| self.in_this_world(number).all(|earlier| earlier != *it));
        let line = |Use { world, name, kingdom, path }: &Use| {
            format!("{number}\t{world}\t{name}\t{kingdom}\t{path}\n")
        };
        let lines: String = new.map(line).collect();
        if !lines.is_empty() {
            // One appending write does not mix with another peer's.
            let file = File::options().append(true).create(true).open(&self.file);
            let _ = file.and_then(|mut file| file.write_all(lines.as_bytes()));
        }
    }
}
