//! Where one move ends. It is a leap: only what is at its end can stop it. Then it backs off the way that it
//! came, and slides along each axis as far as it can, so it never leaves the box between its two ends.

use smallvec::SmallVec;

use crate::ledger::Ledger;
use crate::survey::{Link, Sight};
use crate::{Key, Pose, Stamp};

/// Places in a metre or a radian where a move that yields may end. People read these numbers.
const GRAINS: f64 = 1e4;

/// Solids that one move backs past before it gives up, and stays where it was.
const MAX_RETREATS: usize = 16;

/// A solid that is rightly inside this many others is in a heap, which it leaves unchecked: a thousand
/// that are spawned at one point must not cost a million tests on every tick.
const HEAP: usize = 16;

/// How far a solid with no way back looks for room, in metres: from the first, doubling this many times.
const ESCAPE: (f64, usize) = (1.0 / 64.0, 20);

/// X and Z come first, since people drag things along the ground.
const AXES: [usize; 3] = [0, 2, 1];

pub(crate) struct Ending {
    pub(crate) pose: Pose,
    pub(crate) is_inside: bool,
    /// The part that was in the way of another solid, and that solid.
    pub(crate) blocked: Option<(Key, Key)>,
}

/// A move among the bodies as they were at its stamp.
pub(crate) struct Trial<'a> {
    pub(crate) ledger: &'a Ledger,
    pub(crate) stamp: Stamp,
    /// The mover, where it starts.
    pub(crate) from: Link<'a>,
    pub(crate) parts: &'a [Key],
}

/// A part of the mover, and a solid that it overlaps.
type Hit = (Key, Sight);
type Hits = SmallVec<[Hit; 1]>;

impl Trial<'_> {
    pub(crate) fn end(&self, target: Pose) -> Ending {
        let (hits, is_inside) = self.probe(target);
        let Some(first) = hits.iter().min_by_key(|(_, other)| other.change.0) else {
            return Ending { pose: target, is_inside, blocked: None };
        };
        let start = self.from.pose;
        let pose = match self.probe(start).0.is_empty() {
            true => Some(self.slide(self.advance(start, target), target)),
            false => self.escape(target),
        };
        let is_inside = pose.is_none_or(|pose| self.probe(pose).1);
        Ending { pose: pose.unwrap_or(start), is_inside, blocked: Some((first.0, first.1.key)) }
    }

    pub(crate) fn part_at(&self, part: Key, pose: Pose) -> Option<Sight> {
        self.ledger.sight(part, self.stamp, Some(&Link { pose, ..self.from }))
    }

    fn overlap(&self, a: &Sight, b: &Sight) -> bool {
        a.bulk.overlaps(&b.bulk, &self.ledger.work)
    }

    /// What is in the way at `pose`, and whether the mover is inside anything by right there.
    pub(crate) fn probe(&self, pose: Pose) -> (Hits, bool) {
        let (mut hits, mut is_inside) = (Hits::new(), false);
        for part in self.parts.iter().filter_map(|&part| self.part_at(part, pose)) {
            let (mut start, mut around) = (None, 0);
            for other in self.ledger.overlapped(&part, self.stamp) {
                let start = start.get_or_insert_with(|| self.part_at(part.key, self.from.pose));
                // Whichever of the two changed last knows whether their overlap is by right.
                if start.as_ref().is_some_and(|it| it.change.max(other.change).1 && self.overlap(it, &other))
                {
                    (is_inside, around) = (true, around + 1);
                } else {
                    hits.push((part.key, other));
                }
                if around == HEAP {
                    return (Hits::new(), true);
                }
            }
        }
        (hits, is_inside)
    }

    /// The free pose nearest to `to`, on the line from `from`, which is free.
    fn advance(&self, from: Pose, to: Pose) -> Pose {
        let spans = (0..3).flat_map(|axis| [to.pos[axis] - from.pos[axis], to.rot[axis] - from.rot[axis]]);
        let grain = 1.0 / (spans.fold(0.0, |most, span| span.abs().max(most)) * GRAINS);
        let (mut pose, mut high) = (to, 1.0);
        for _ in 0..MAX_RETREATS {
            let hits = if pose == from { return from } else { self.probe(pose).0 };
            if hits.is_empty() {
                return pose;
            }
            let is_clear = |at: f64| {
                let pose = between(from, to, at);
                !hits
                    .iter()
                    .any(|(part, other)| self.part_at(*part, pose).is_some_and(|it| self.overlap(&it, other)))
            };
            // Most that are blocked lean on the other already.
            if grain >= high || !is_clear(grain) {
                return from;
            }
            let mut low = grain;
            while high - low > (grain / 2.0).max(f64::EPSILON) {
                let middle = f64::midpoint(low, high);
                *(if is_clear(middle) { &mut low } else { &mut high }) = middle;
            }
            (pose, high) = (between(from, to, low), low);
        }
        from
    }

    /// Twice, since along a slanted wall one axis makes room for another.
    fn slide(&self, mut pose: Pose, target: Pose) -> Pose {
        for _ in 0..2 {
            let before = pose;
            for axis in AXES {
                let mut to = pose;
                to.pos[axis] = target.pos[axis];
                pose = self.advance(pose, to);
            }
            pose = self.advance(pose, Pose { rot: target.rot, ..pose });
            if pose == before {
                break;
            }
        }
        pose
    }

    /// The nearest room to a side or above, for a mover whose start has been taken too.
    fn escape(&self, target: Pose) -> Option<Pose> {
        let ways = [(0, 1.0), (0, -1.0), (2, 1.0), (2, -1.0), (1, 1.0)];
        let distances = std::iter::successors(Some(ESCAPE.0), |distance| Some(distance * 2.0)).take(ESCAPE.1);
        let exits = ways.into_iter().filter_map(|(axis, sign)| {
            let mut poses = distances.clone().map(|distance| {
                let mut pose = target;
                pose.pos[axis] += sign * distance;
                pose
            });
            let exit = self.advance(poses.find(|&pose| self.probe(pose).0.is_empty())?, target);
            Some(((exit.pos[axis] - target.pos[axis]).abs(), exit))
        });
        exits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, exit)| exit)
    }
}

fn between(from: Pose, to: Pose, at: f64) -> Pose {
    let mix = |from: [f64; 3], to: [f64; 3]| {
        std::array::from_fn(|axis| {
            let (a, b) = (from[axis], to[axis]);
            (((a + (b - a) * at) * GRAINS).round() / GRAINS).clamp(a.min(b), a.max(b)) + 0.0
        })
    };
    Pose { pos: mix(from.pos, to.pos), rot: mix(from.rot, to.rot) }
}
