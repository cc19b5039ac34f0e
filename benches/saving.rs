//! The size of a large save, and the time to start from it.

use std::time::Instant;

use crate::kingdoms::{FIELD, await_posts, census, check_calm};
use crate::samples::Samples;
use crate::support::{Peer, World};
use crate::table::Table;
use crate::usage::{resident_mb, save_mb};

const STARTS: usize = 3;

pub(crate) fn measure(table: &Table) {
    for (label, posts) in [("10,000 frames", 10_000), ("100,000 frames", 100_000)] {
        let world = World::new();
        // A typed line makes the frames, so only the save can bring them back.
        let mut author = world.author("ann", FIELD);
        author.output_of(&format!("plant({posts}, [0, 0, 0])"));
        author.quit();
        table.row(&format!("{label}: the save"), save_mb(&world, "ann"), "MB", None);

        let (mut starts, mut memory) = (Samples::default(), 0.0);
        for _ in 0..STARTS {
            let start = Instant::now();
            let mut author = Peer::start(&mut world.headless("ann", "run land_of_ann.goal"));
            author.enter(&await_posts(posts));
            starts.push(author.prints(0, "held") - start);
            assert_eq!(author.ask("census()"), census(posts));
            memory = resident_mb(&author);
            check_calm([&author]);
            author.quit();
        }
        table.row(
            &format!("{label}: from the start until all are back, median"),
            starts.median_ms(),
            "ms",
            None,
        );
        table.row(&format!("{label}: resident memory then"), memory, "MB", None);
    }
}
