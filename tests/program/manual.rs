//! The pages that are followed step by step, with real peers and files.
//!
//! A `sh` block's commands are run, and `run` and `join` stay as peers. A `goal,file` block is saved under the name in
//! its first line. In a `console` block, each line after `goal>` or `NAME>` is typed, and the lines below it must be
//! shown, with `...` for any text.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{Peer, World, eventually, finish};

struct Reader {
    world: World,
    peers: BTreeMap<String, Peer>,
}

impl Reader {
    fn new() -> Self {
        Self { world: World::new(), peers: BTreeMap::new() }
    }

    fn follow(&mut self, page: &str) {
        let text = fs::read_to_string(format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        for (mark, body) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
            match mark {
                "sh" => body.lines().for_each(|line| self.run(line.strip_prefix("orbi ").unwrap())),
                "goal,file" => self.save(body),
                "console" => self.converse(body),
                _ => {}
            }
        }
    }

    fn run(&mut self, arguments: &str) {
        let (name, arguments) = match arguments.split_once(" --name ") {
            Some((arguments, name)) => (name, arguments),
            None if arguments.starts_with("run") => ("goal", arguments),
            None => return drop(finish(&mut self.world.orbi(arguments)).succeeded()),
        };
        let peer = Peer::start(&mut self.world.headless(name, &format!("{arguments} --guest")));
        peer.until(&format!("len(peers()) > {}", self.peers.len()), "true");
        self.peers.insert(name.into(), peer);
    }

    fn save(&self, body: &str) {
        let (title, source) = body.split_once('\n').unwrap();
        let (author, name) = (&self.peers["goal"], title.strip_prefix("# ").unwrap());
        let seen = author.err.len();
        self.world.write(name, source);
        if name.ends_with("/main.goal") {
            author.says_from(seen, "reloaded");
            let last = source
                .rsplit("\nobject ")
                .next()
                .unwrap()
                .trim_start_matches("object ")
                .split(' ')
                .next()
                .unwrap();
            let methods = format!("methods-of(find(\"{last}\") or Peer)");
            self.peers.values().for_each(|peer| peer.until(&methods, &author.ask(&methods)));
        }
    }

    /// A line that only reads is typed until the news has come.
    fn converse(&mut self, body: &str) {
        let mut lines = body.lines().peekable();
        while let Some((name, line)) = lines.next().map(|line| line.split_once("> ").unwrap()) {
            let is_typed = |line: &&str| self.peers.keys().any(|name| line.starts_with(&format!("{name}> ")));
            let wanted: Vec<_> = std::iter::from_fn(|| lines.next_if(|line| !is_typed(line))).collect();
            if line == ":quit" {
                self.peers.remove(name).unwrap().quit();
                continue;
            }
            let (peer, mut seen) = (&self.peers[name], None);
            eventually(|| {
                let (out, err) = *seen.get_or_insert_with(|| (peer.out.len(), peer.err.len()));
                if (out, err) == (peer.out.len(), peer.err.len()) || !line.contains([' ', '(']) {
                    peer.output_of(line);
                }
                let shown = [peer.out.since(out), peer.err.since(err)].concat();
                let is_shown = |wanted: &&str| shown.iter().any(|line| fits(wanted, line));
                let has_failed = wanted.is_empty() && shown.iter().any(|line| line.starts_with("error"));
                (wanted.iter().all(is_shown) && !has_failed)
                    .then_some(())
                    .ok_or(format!("{line} gave {shown:#?}"))
            });
        }
    }
}

fn fits(pattern: &str, line: &str) -> bool {
    let Some((head, rest)) = pattern.split_once("...") else { return pattern == line };
    line.strip_prefix(head)
        .is_some_and(|line| (0..=line.len()).any(|at| line.get(at..).is_some_and(|it| fits(rest, it))))
}

#[test]
fn the_tutorial_holds_word_for_word() {
    Reader::new().follow("tutorial.md");
}

#[test]
fn the_tools_do_as_their_page_says() {
    let mut reader = Reader::new();
    reader.run("new bell");
    reader.run("run");
    reader.follow("tools.md");
    reader.run("test bell");
}
