//! How a person moves among obstacles: stands, steps up, slides along, falls, and gets out of what they are put in.
//!
//! The body is a capsule that floats a step above the feet, so what is lower than that never stops it; rays from there
//! find the floor. Everything counts from the feet, so it is as exact far out as at the origin.

mod obstacle;
#[cfg(test)]
mod tests;

use obstacle::Pieces;
pub use obstacle::{Hull, MeshIndex, Obstacle};
use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::glamx::DVec3;
use parry3d_f64::shape::Segment;

const HEIGHT: f64 = 1.8;
const RADIUS: f64 = 0.3;

/// The highest ledge that one walks onto, and the deepest that one walks down without falling.
const STEP: f64 = 0.45;

/// The cosine of the steepest slope that one stands on, which is 50°.
const STEEPEST: f64 = 0.64;

/// The floor is felt for at these offsets from the feet, so that one can stand on an edge and over a crack.
const SOLES: [[f64; 2]; 5] = [[0.0, 0.0], [0.2, 0.0], [-0.2, 0.0], [0.0, 0.2], [0.0, -0.2]];

/// Twice the earth's, as in most games: a true jump feels like floating. It rises 1.1 m.
const GRAVITY: f64 = 20.0;
const JUMP: f64 = 6.7;
const FASTEST_FALL: f64 = 40.0;

/// Metres moved between two tests, which is less than the radius, so that no wall is too thin.
const LONGEST_MOVE: f64 = 0.2;

/// The seconds of one stride at most, whatever is asked for, which bounds its work.
const LONGEST_STRIDE: f64 = 0.25;

/// Pushes that may be needed in a corner, and the overlap that may remain after them.
const PUSHES: usize = 6;
const SLACK: f64 = 0.02;

/// What a person wants to do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wish {
    /// In metres a second. Its Y counts only in flight.
    pub velocity: [f64; 3],
    pub jumps: bool,
    pub flies: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Footing {
    #[default]
    Air,
    /// The plane y = 0.
    Ground,
    /// By its position among those given.
    Obstacle(usize),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Gait {
    pub feet: [f64; 3],
    pub footing: Footing,
    /// Upward, in metres a second.
    rise: f64,
    /// It has not been outside a closed mesh since it was put somewhere, and so may walk out of one.
    may_be_enclosed: bool,
}

impl Gait {
    pub fn at(feet: [f64; 3]) -> Self {
        Self { feet, may_be_enclosed: true, ..Self::default() }
    }

    /// Moves on by `seconds`. With none, it only gets out of what it is in.
    pub fn stride(&mut self, obstacles: &[Obstacle<'_>], wish: Wish, seconds: f64) {
        let seconds = seconds.clamp(0.0, LONGEST_STRIDE);
        let mut origin = DVec3::from(self.feet);
        origin.y =
            obstacles.iter().filter_map(|it| it.land_above(origin, STEP)).fold(origin.y.max(0.0), f64::max);
        if wish.jumps && !wish.flies && self.footing != Footing::Air {
            (self.rise, self.footing) = (JUMP, Footing::Air);
        }
        let velocity = DVec3::from(wish.velocity);
        let way = (velocity.length() + self.rise.abs() + GRAVITY * seconds) * seconds;
        let margin = DVec3::splat(way + 1.0);
        let mut pieces = Pieces::new(obstacles, origin, Aabb::new(-margin, margin + DVec3::Y * HEIGHT));
        let chest = DVec3::Y * HEIGHT / 2.0;
        self.may_be_enclosed = self.may_be_enclosed && obstacles.iter().any(|it| it.encloses(origin + chest));
        if self.may_be_enclosed {
            pieces.drop_backs(chest);
        }

        let mut feet = match make_room(&pieces, DVec3::ZERO, true) {
            Ok(feet) => feet,
            Err(top) => {
                // What is there may be another obstacle, which the next stride climbs in turn.
                *self = Self::at((origin + DVec3::Y * top).into());
                return;
            }
        };
        let moves = (way / LONGEST_MOVE).ceil().max(1.0);
        for _ in 0..moves as usize {
            feet = self.advance(&pieces, feet, -origin.y, wish, seconds / moves);
        }
        // Rounding must not stir one who stands still.
        let end = origin + feet;
        if !end.abs_diff_eq(self.feet.into(), 1e-6) {
            self.feet = end.into();
        }
    }

    fn advance(&mut self, pieces: &Pieces, from: DVec3, ground: f64, wish: Wish, seconds: f64) -> DVec3 {
        let stands = self.footing != Footing::Air && !wish.flies;
        let before = self.rise;
        self.rise = match () {
            () if wish.flies => wish.velocity[1],
            () if stands => 0.0,
            () => (self.rise - GRAVITY * seconds).max(-FASTEST_FALL),
        };
        let climb = if wish.flies { self.rise } else { f64::midpoint(before, self.rise) } * seconds;
        let aim = from + (DVec3::from(wish.velocity) * seconds).with_y(climb);
        let mut feet = make_room(pieces, aim, stands).unwrap_or(from);
        let is_stopped = (feet.y - from.y) * climb < 0.1 * climb * climb;

        let reach = if stands { STEP } else { 1e-3 };
        let floor = floor(pieces, feet, ground, reach).filter(|&(y, _)| self.rise <= 0.0 || y > feet.y);
        self.footing = Footing::Air;
        if let Some((y, footing)) = floor {
            // A step with no room above it is a wall.
            feet = make_room(pieces, feet.with_y(y), true).unwrap_or(from);
            if self.rise <= 0.0 {
                (self.footing, self.rise) = (footing, 0.0);
            }
        } else if is_stopped && self.rise > 0.0 {
            self.rise = 0.0;
        } else if is_stopped && self.rise < -JUMP {
            // Wedged between slopes too steep to stand on, one can still jump.
            (self.footing, self.rise) = (Footing::Ground, 0.0);
        }
        feet
    }
}

/// The highest floor from a step above the feet to `reach` below them.
fn floor(pieces: &Pieces, feet: DVec3, ground: f64, reach: f64) -> Option<(f64, Footing)> {
    let floors = SOLES.into_iter().filter_map(|[x, z]| {
        let from = feet + DVec3::new(x, STEP, z);
        let (depth, normal, obstacle) = pieces.cast(from, DVec3::NEG_Y, STEP + reach)?;
        (normal.y >= STEEPEST).then_some((from.y - depth, Footing::Obstacle(obstacle)))
    });
    let ground = (ground >= feet.y - reach).then_some((ground, Footing::Ground));
    ground.into_iter().chain(floors).max_by(|a, b| a.0.total_cmp(&b.0))
}

/// The nearest place where the body is free; or else the height of the top of what it is in. One who `stands` is pushed
/// only sideways, and so does not creep up a cliff.
fn make_room(pieces: &Pieces, mut feet: DVec3, stands: bool) -> Result<DVec3, f64> {
    let spine =
        |feet: DVec3| Segment::new(feet + DVec3::Y * (STEP + RADIUS), feet + DVec3::Y * (HEIGHT - RADIUS));
    let first = pieces.deepest(&spine(feet), RADIUS);
    let mut overlap = first;
    for _ in 0..PUSHES {
        let Some(found) = overlap else { break };
        let sideways = found.normal.with_y(0.0);
        feet += match stands {
            true if sideways.length() < 0.2 => break,
            true => sideways * found.depth / sideways.length_squared(),
            false => found.normal * found.depth,
        };
        overlap = pieces.deepest(&spine(feet), RADIUS);
    }
    match first.zip(overlap) {
        Some((first, left)) if left.depth > SLACK => Err(first.top),
        _ => Ok(feet),
    }
}

/// How many metres of the way from one point to another are clear of the obstacles.
pub fn clear_way(obstacles: &[Obstacle<'_>], from: [f64; 3], to: [f64; 3]) -> f64 {
    let way = DVec3::from(to) - DVec3::from(from);
    let pieces = Pieces::new(obstacles, from.into(), Aabb::new(way.min(DVec3::ZERO), way.max(DVec3::ZERO)));
    let hit = way.try_normalize().and_then(|along| pieces.cast(DVec3::ZERO, along, way.length()));
    hit.map_or(way.length(), |(distance, ..)| distance)
}
