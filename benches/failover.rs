//! How soon a killed owner's frames work again, and how soon it has them back.

use std::time::Instant;

use crate::kingdoms::{census, check_calm, field_of};
use crate::support::{Peer, World};
use crate::table::Table;

/// Waits until every frame has a living owner, which is the author or is not.
const AWAIT_OWNER: &str = r#"
fn await-owner(is-author) {
  for it in instances(Post) ++ [tally] {
    while not alive(owner-of(it)) or (owner-of(it).name == "ann") != is-author { wait(0) }
  }
}
fn await-count(count) { while tally.count < count { wait(0) } }"#;

pub(crate) fn measure(table: &Table) {
    for (label, posts) in [("one frame", 0), ("10,000 frames", 10_000)] {
        let world = World::new();
        let mut ann = world.author("ann", &format!("{AWAIT_OWNER}\n{}", field_of(posts)));
        let heirs = ["bob", "cy"].map(|name| world.visitor(name, "tally"));
        heirs.iter().for_each(|heir| heir.until("census()", &census(posts)));
        // The owner has saved, and speaks just before its death: the longest silence to wait out.
        ann.output_of("wait(1.5); . tally <- add()");
        heirs.iter().for_each(|heir| heir.until("tally.count", "1"));

        let killed = ann.kill();
        let line = "await-owner(false); . tally <- add(); await-count(3); print(\"taken\")";
        heirs.iter().for_each(|heir| heir.enter(line));
        // One of the two is the new owner, so its count is no prediction.
        let taken = heirs.iter().map(|heir| heir.prints(0, "taken")).max().unwrap();
        let figure = format!("{label}: from `kill -9` until an heir takes a send");
        table.row(&figure, (taken - killed).as_secs_f64(), "s", Some(3.0));

        heirs.iter().for_each(|heir| heir.enter("await-owner(true); print(\"back\")"));
        let start = Instant::now();
        let ann = Peer::start(&mut world.headless("ann", "run land_of_ann.goal"));
        ann.enter("await-count(3); await-owner(true); print(\"back\")");
        let all = [&ann, &heirs[0], &heirs[1]];
        let back = all.iter().map(|peer| peer.prints(0, "back")).max().unwrap();
        let figure = format!("{label}: from its restart until the author owns all");
        table.row(&figure, (back - start).as_secs_f64(), "s", None);

        heirs[0].enter(". tally <- add()");
        let whole = format!("[4, \"ann\", {}]", census(posts));
        all.iter().for_each(|peer| peer.until("[tally.count, owner-of(tally).name, census()]", &whole));
        check_calm(all);
    }
}
