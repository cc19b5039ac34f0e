//! Six screens on one desktop, each a process.

use rustix::process::Signal;

use crate::support::{Peer, World, finish};
use crate::window_desktop::{Desktop, Picture};

const LAYOUT: &str = include_str!("../../worlds/wall.toml");
const NAMES: [&str; 6] =
    ["top-left", "top-middle", "top-right", "bottom-left", "bottom-middle", "bottom-right"];

fn screens(world: &World, desktop: &Desktop, quality: &str) -> [Peer; 6] {
    world.write("wall.toml", LAYOUT.replace("lobby", &world.name).replace("fair", quality));
    NAMES.map(|name| {
        Peer::start(
            world.orbi(&format!("screen wall.toml {name} --for 120")).env("DISPLAY", &desktop.display),
        )
    })
}

fn conductor(world: &World, source: &str, flags: &str) -> Peer {
    world.write("land.goal", source);
    let peer = Peer::start(&mut world.headless("ann", &format!("run land.goal {flags}")));
    peer.until("true", "true");
    peer
}

/// A sheet of one colour that fills the view.
fn sheet(members: &str) -> String {
    format!(
        r#"object sheet : Thing {{ shape = "box"; size = [50, 50, 1]; pos = [0, 0, 7]; glow = 1; {members} }}"#
    )
}

fn tiles(picture: &Picture) -> [[u8; 3]; 6] {
    std::array::from_fn(|at| {
        picture.pixels[(180 + at / 3 * 360) * picture.width + 213 + at % 3 * 427].map(|it| it / 128)
    })
}

#[test]
fn six_tiles_join_into_the_single_views_picture() {
    let (world, desktop) = (World::new(), Desktop::start());
    let _screens = screens(&world, &desktop, "fair");
    let land = r#"for n in 0..60 {
      spawn Solid(shape = ["box", "sphere", "cone"][n % 3], color = [n / 60, n % 7 / 7, n % 2], pos = [n % 10 * 1.7 - 8, 0.5 + n % 4, -floor(n / 10)])
    }"#;
    let single = world.path("single.png");
    conductor(&world, land, "--screenshot single.png --quality fair").quit();
    let (single, _ann) = (Picture::from_png(&single), conductor(&world, land, "--wall wall.toml"));
    desktop.until(|wall| {
        let differs = |(a, b): &(&[u8; 3], &[u8; 3])| (0..3).any(|at| a[at].abs_diff(b[at]) > 12);
        let count = single.pixels.iter().zip(&wall.pixels).filter(differs).count();
        (count < single.pixels.len() / 500).then_some(()).ok_or(format!("{count} pixels differ"))
    });
}

#[test]
fn all_show_one_tick_a_dead_screen_stalls_nobody_and_a_lent_wall_comes_back() {
    let (world, desktop) = (World::new(), Desktop::start());
    let screens = screens(&world, &desktop, "coarse");
    let colours =
        "slot n = 0; every tick { self.n += 1; self.color = [self.n % 2, floor(self.n / 2) % 2, 1] }";
    let ann = conductor(&world, &sheet(colours), "--wall wall.toml");
    NAMES.iter().for_each(|name| ann.says(&format!("the screen {name} of")));
    desktop
        .until(|wall| tiles(wall).iter().all(|it| it[2] == 1).then_some(()).ok_or("some are black".into()));
    let agree = |count: usize| {
        let (mut last, mut changes) = (None, 0);
        desktop.until(|wall| {
            let seen = tiles(wall);
            if seen[..count] == [seen[0]; 6][..count] {
                changes += usize::from(last.replace(seen[0]) != Some(seen[0]));
            }
            (changes >= 10).then_some(()).ok_or(format!("{changes} changes in step; now {seen:?}"))
        });
    };
    agree(6);
    // Whenever their conductor stops, all come to rest on one frame.
    for _ in 0..3 {
        ann.process.signal(Signal::STOP);
        desktop.until(|wall| {
            Some(tiles(wall)).filter(|it| *it == [it[0]; 6]).ok_or(format!("{:?}", tiles(wall)))
        });
        ann.process.signal(Signal::CONT);
        agree(6);
    }
    screens[5].process.signal(Signal::STOP);
    agree(5);
    screens[5].process.signal(Signal::CONT);

    let other = World::new();
    other.write("wall.toml", std::fs::read(world.path("wall.toml")).unwrap());
    let mut borrower = conductor(&other, &sheet(r#"color = "red""#), "--wall wall.toml");
    desktop.until(|wall| (tiles(wall) == [[1, 0, 0]; 6]).then_some(()).ok_or(format!("{:?}", tiles(wall))));
    ann.says("is lent to another peer");
    borrower.quit();
    agree(6);
}

#[test]
fn a_bad_layout_names_its_line() {
    let world = World::new();
    for (old, new, words) in [
        ("format = 1", "format = 2", "line 2: this layout is for a newer orbi"),
        ("\"fair\"", "\"grand\"", "line 4"),
        ("top-middle", "top-left", "line 13: two screens"),
        ("0.4663, -1]]", "0.0, -1]]", "line 8: these must be"),
        ("pixels", "pixel", "line 9: unknown field"),
    ] {
        world.write("bad.toml", LAYOUT.replacen(old, new, 1));
        finish(&mut world.orbi("screen bad.toml")).refused(1, &["bad.toml", words]);
        finish(&mut world.headless("ann", "join --wall bad.toml")).refused(1, &["bad.toml", words]);
    }
    assert!(!world.path("data").exists());
}
