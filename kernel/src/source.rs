//! A kingdom's files, before they are compiled.

use std::rc::Rc;

use goal_lang::Error;
use goal_low::PeerId;
use serde::{Deserialize, Serialize};

use crate::Config;
use crate::limits::{MAX_KINGDOM_FILES, MAX_KINGDOM_SOURCE};

#[derive(Clone)]
pub struct Source {
    pub name: String,
    /// The main file first.
    pub files: Vec<SourceFile>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SourceFile {
    /// From the kingdom's folder, with `/` between its parts.
    pub path: String,
    pub text: String,
}

impl SourceFile {
    pub fn to_goal(&self) -> Rc<goal_lang::Source> {
        goal_lang::Source::new(&self.path, &self.text)
    }
}

impl Source {
    /// Reads the file `main` and all that it imports. `read` takes a path from the kingdom's folder, and
    /// its error names the file and the cause. Gives what could be read, and why the rest could not.
    pub fn gather(
        name: &str,
        main: &str,
        mut read: impl FnMut(&str) -> Result<Vec<u8>, String>,
    ) -> (Self, Vec<Error>) {
        let mut wanted = vec![(main.to_owned(), None)];
        let (mut files, mut errors) = (Vec::<SourceFile>::new(), Vec::new());
        let mut size = 0;
        while let Some((path, place)) = wanted.pop() {
            if files.iter().any(|file| file.path == path) {
                continue;
            }
            let mut fail =
                |message| errors.push(place.clone().into_iter().fold(Error::new(message), Error::at));
            let decode = |bytes: Vec<u8>| {
                goal_syntax::decode(&bytes).map_err(|why| format!("cannot read {path}: {why}"))
            };
            let Ok(text) = read(&path).and_then(decode).map_err(&mut fail) else { continue };
            size += text.len();
            if size > MAX_KINGDOM_SOURCE || files.len() == MAX_KINGDOM_FILES {
                let most = MAX_KINGDOM_SOURCE >> 20;
                fail(format!("a kingdom may have {MAX_KINGDOM_FILES} files and {most} MiB of source"));
                break;
            }
            let file = SourceFile { path, text };
            let imports = goal_lang::imports(&file.to_goal()).map_err(|error| errors.push(error));
            wanted.extend(imports.into_iter().flatten().rev().map(|(path, place)| (path, Some(place))));
            files.push(file);
        }
        (Self { name: name.into(), files }, errors)
    }
}

impl Config {
    /// A peer with no network and no display, and the same chance at every start.
    pub(crate) fn alone(color: bool) -> Self {
        let (name, world) = ("me".into(), String::new());
        Self {
            peer: PeerId([0; 32]),
            identity: crate::SigningKey::from_bytes(&[0; 32]),
            name,
            session: 0,
            world,
            at: None,
            display: false,
            lan: false,
            links: false,
            memory: crate::KINGDOM_MEMORY,
            color,
            saves: false,
            safe: false,
            fresh: false,
            hosts: false,
            tape: Default::default(),
            started: 0,
        }
    }
}
