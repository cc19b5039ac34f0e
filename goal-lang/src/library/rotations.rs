//! Rotations as a Thing's `rot` holds them: `[pitch, yaw, roll]`, with -Z forward.
//!
//! The quaternions are worked out here, over `libm`, because every peer must get the same bits.

use std::f64::consts::PI;
use std::ops::Mul;

use super::Call;
use super::support::SERIES;
use super::vectors::{angle, cross, dot, over};
use crate::error::Result;
use crate::value::Value;
use crate::vm::Vm;

type Vector = [f64; 3];

const RIGHT: Vector = [1.0, 0.0, 0.0];
const UP: Vector = [0.0, 1.0, 0.0];
const BACK: Vector = [0.0, 0.0, 1.0];

/// A sine below this is rounding error: the directions are parallel.
const PARALLEL: f64 = 1e-8;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Rotations";
    vm.define(TOPIC, "rotate(vector, rot)",
        "The vector turned by a rot: `[pitch, yaw, roll]` in radians, which yaws about Y, then pitches about X, then rolls about Z.",
        |call| Ok(call.vector(0).and_then(|vector| Ok(rot(call, 1)?.turn(vector)))?.into()));
    vm.define(TOPIC, "rotate-about(vector, axis, angle)", "The vector turned about an axis, anticlockwise as seen from its tip.", |call| {
        let vector = call.vector(0)?;
        Ok(about(call, 1)?.turn(vector).into())
    });
    vm.define(TOPIC, "forward-of(rot)", "The direction that it faces: `[0, 0, -1]`, turned.",
        |call| Ok(rot(call, 0)?.turn([0.0, 0.0, -1.0]).into()));
    vm.define(TOPIC, "right-of(rot)", "The direction to its right: `[1, 0, 0]`, turned.",
        |call| Ok(rot(call, 0)?.turn(RIGHT).into()));
    vm.define(TOPIC, "up-of(rot)", "The direction above it: `[0, 1, 0]`, turned.", |call| Ok(rot(call, 0)?.turn(UP).into()));
    vm.define(TOPIC, "look-at(from, to, up?)",
        "The rot that faces `to` from `from`, with its top toward `up`, by default `[0, 1, 0]`.", look_at);
    vm.define(TOPIC, "compose-rot(outer, inner)", "The rot of a child with rot `inner`, in a parent with rot `outer`.",
        |call| Ok((rot(call, 0)? * rot(call, 1)?).into()));
    vm.define(TOPIC, "invert-rot(rot)", "The rot that undoes it.", |call| Ok(rot(call, 0)?.inverse().into()));
    vm.define(TOPIC, "rot-about(axis, angle)", "The rot that turns about an axis by an angle.", |call| Ok(about(call, 0)?.into()));
    vm.define(TOPIC, "rot-axis(rot)", "The axis of the one turn that equals the rot; `[0, 1, 0]` for no turn.",
        |call| Ok(rot(call, 0)?.axis_angle().0.into()));
    vm.define(TOPIC, "rot-angle(rot)", "The angle of that turn, from 0 to pi.",
        |call| Ok(rot(call, 0)?.axis_angle().1.into()));
    vm.define(TOPIC, "rot-between(from, to)", "The least rot that turns one direction into another.", |call| {
        let (from, to) = (unit(call.vector(0)?), unit(call.vector(1)?));
        call.vm.charge(8 * SERIES);
        let (axis, angle) = (cross(from, to), angle(&from, &to));
        Ok(Turn::about(if angle > PI - PARALLEL { across(from, UP) } else { axis }, angle).into())
    });
    vm.define(TOPIC, "slerp(from, to, t)", "The rot `t` of the way along the shortest turn from one rot to another.", |call| {
        let t = call.number(2)?;
        approach(call, |_| t)
    });
    vm.define(TOPIC, "turn-toward(from, to, step)", "A rot, turned by the angle `step` toward another and never past it.", |call| {
        let step = call.number(2)?;
        approach(call, |angle| if angle <= step.max(0.0) { 1.0 } else { step / angle })
    });
}

/// A unit quaternion.
#[derive(Clone, Copy)]
struct Turn {
    axis: Vector,
    real: f64,
}

impl Turn {
    /// No turn, if the axis is zero.
    fn about(axis: Vector, angle: f64) -> Self {
        let (sin, real) = libm::sincos(if axis == [0.0; 3] { 0.0 } else { angle / 2.0 });
        Self { axis: unit(axis).map(|part| part * sin), real }
    }

    fn inverse(self) -> Self {
        Self { axis: self.axis.map(|part| -part), real: self.real }
    }

    fn turn(self, vector: Vector) -> Vector {
        let once = cross(self.axis, vector);
        let twice = cross(self.axis, once);
        [0, 1, 2].map(|at| vector[at] + 2.0 * (self.real * once[at] + twice[at]))
    }

    /// The shorter of the two ways round.
    fn axis_angle(self) -> (Vector, f64) {
        let sin = dot(&self.axis, &self.axis).sqrt();
        let axis = if sin == 0.0 { UP } else { self.axis.map(|part| part / sin.copysign(self.real)) };
        (axis, 2.0 * libm::atan2(sin, self.real.abs()))
    }
}

impl Mul for Turn {
    type Output = Self;

    fn mul(self, inner: Self) -> Self {
        let both = cross(self.axis, inner.axis);
        Self {
            axis: [0, 1, 2].map(|at| self.real * inner.axis[at] + inner.real * self.axis[at] + both[at]),
            real: self.real * inner.real - dot(&self.axis, &inner.axis),
        }
    }
}

impl From<Turn> for Value {
    fn from(turn: Turn) -> Self {
        angles([RIGHT, UP, BACK].map(|axis| turn.turn(axis))).into()
    }
}

/// The rot that turns the three axes into these.
fn angles([right, up, back]: [Vector; 3]) -> Vector {
    let level = libm::hypot(right[1], up[1]);
    let pitch = libm::atan2(-back[1], level);
    if level < PARALLEL {
        // Facing straight up or down, yaw and roll are the same turn.
        return [pitch, libm::atan2(-right[2], right[0]), 0.0];
    }
    [pitch, libm::atan2(back[0], back[2]), libm::atan2(right[1], up[1])]
}

fn unit(vector: Vector) -> Vector {
    let length = dot(&vector, &vector).sqrt();
    vector.map(|part| over(part, length))
}

/// The direction square to the unit vector `line` that is nearest to `wish`, or failing that to an axis.
fn across(line: Vector, wish: Vector) -> Vector {
    let mut sides = [unit(wish), RIGHT, BACK].into_iter().map(|wish| cross(cross(line, wish), line));
    sides.find(|side| dot(side, side).sqrt() > PARALLEL).map_or(RIGHT, unit)
}

/// Pays for making it, and for turning a result back into angles.
fn rot(call: &mut Call<'_>, at: usize) -> Result<Turn> {
    let [pitch, yaw, roll] = call.vector(at)?;
    call.vm.charge(8 * SERIES);
    Ok(Turn::about(UP, yaw) * Turn::about(RIGHT, pitch) * Turn::about(BACK, roll))
}

fn about(call: &mut Call<'_>, at: usize) -> Result<Turn> {
    call.vm.charge(6 * SERIES);
    Ok(Turn::about(call.vector(at)?, call.number(at + 1)?))
}

fn look_at(call: &mut Call<'_>) -> Result<Value> {
    let (from, to) = (call.vector(0)?, call.vector(1)?);
    let up = call.optional(2, Call::vector)?.unwrap_or(UP);
    call.vm.charge(8 * SERIES);
    let back = unit([0, 1, 2].map(|at| from[at] - to[at]));
    if back == [0.0; 3] {
        return Ok(back.into());
    }
    let right = across(back, cross(up, back));
    Ok(angles([right, cross(back, right), back]).into())
}

/// Turns the first rot toward the second, by the `share` of the angle between them. The ends are exact.
fn approach(call: &mut Call<'_>, share: impl Fn(f64) -> f64) -> Result<Value> {
    let (from, to) = (rot(call, 0)?, rot(call, 1)?);
    let (axis, angle) = (from.inverse() * to).axis_angle();
    Ok(match share(angle) {
        0.0 => call.arg(0).clone(),
        1.0 => call.arg(1).clone(),
        share => (from * Turn::about(axis, angle * share)).into(),
    })
}
