//! The whole program, as people and scripts use it. One binary, because linking is the slow part.

#[path = "../support/mod.rs"]
mod support;

mod assets;
mod check;
mod collisions;
mod command_line;
mod components;
mod editor;
mod ending;
mod exports;
mod gateways;
mod golden;
mod hosts;
mod identity;
mod lan;
mod links;
mod looks;
mod manual;
mod maps;
mod network;
mod physics;
mod pictures;
mod piped;
mod private_worlds;
mod prompt;
mod pty;
mod recordings;
mod reloading;
mod saves;
mod saving;
mod sectors;
mod sharing;
mod sites;
mod sound;
mod strangers;
mod tools;
mod walls;
mod window;
mod window_acting;
mod window_desktop;
mod window_drop;
mod window_prompts;

/// A kingdom with something to move, and a counter to show that an earlier message would have come by now.
const SMITHY: &str = r#"
object anvil : Solid {
  movable = true
  daemon pos { print("anvil at {self.pos}") }
}
object tally : Thing {
  slot count = 0
  slot note = ""
  method add(n) { self.count += n }
  method keep(text) { self.note = text }
}
"#;
