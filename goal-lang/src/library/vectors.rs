//! Vectors of any length.

use super::Call;
use super::support::{Numbers, SERIES};
use crate::error::Result;
use crate::value::Value;
use crate::vm::Vm;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Vectors";
    vm.define(TOPIC, "length-squared(vector)", "`dot(vector, vector)`.",
        |call| Ok(call.numbers(0).map(|vector| dot(&vector, &vector))?.into()));
    vm.define(TOPIC, "distance(a, b)", "The distance between two points.",
        |call| Ok(pair(call).map(|(a, b)| apart(&a, &b).sqrt())?.into()));
    vm.define(TOPIC, "distance-squared(a, b)", "The square of the distance.",
        |call| Ok(pair(call).map(|(a, b)| apart(&a, &b))?.into()));
    vm.define(TOPIC, "direction-to(from, to)", "`normalize(to - from)`.", |call| {
        let (from, to) = pair(call)?;
        let distance = apart(&from, &to).sqrt();
        Ok(mix(&from, &to, |from, to| over(to - from, distance)))
    });
    vm.define(TOPIC, "multiply-each(a, b)", "The vectors multiplied element by element.",
        |call| pair(call).map(|(a, b)| mix(&a, &b, |a, b| a * b)));
    vm.define(TOPIC, "limit-length(vector, most)", "The vector, shortened to that length if it is longer.", |call| {
        let (vector, most) = (call.numbers(0)?, call.number(1)?.max(0.0));
        let length = dot(&vector, &vector).sqrt();
        Ok(if length > most { vector.iter().map(|part| part * most / length).collect() } else { call.arg(0).clone() })
    });
    vm.define(TOPIC, "angle-between(a, b)", "The angle between two directions, from 0 to pi.", |call| {
        call.vm.charge(SERIES);
        Ok(pair(call).map(|(a, b)| angle(&a, &b))?.into())
    });
    vm.define(TOPIC, "signed-angle(from, to, axis)",
        "As `angle-between`, but negative if the turn is clockwise, seen from the tip of `axis`.", |call| {
        let (from, to, axis) = (call.vector(0)?, call.vector(1)?, call.vector(2)?);
        call.vm.charge(2 * SERIES);
        Ok(if dot(&cross(from, to), &axis) < 0.0 { -angle(&from, &to) } else { angle(&from, &to) }.into())
    });
    vm.define(TOPIC, "project(vector, onto)", "The part of the vector that lies along another.",
        |call| split(call, |_, along| along));
    vm.define(TOPIC, "project-on-plane(vector, normal)", "The part that lies in a plane: how it slides along a wall.",
        |call| split(call, |whole, along| whole - along));
    vm.define(TOPIC, "reflect(vector, normal)", "The vector as it bounces off a plane.",
        |call| split(call, |whole, along| whole - 2.0 * along));
    vm.define(TOPIC, "move-toward(from, to, step)", "A number or point, moved by `step` toward another and never past it.",
        move_toward);
    vm.define(TOPIC, "is-near(a, b, tolerance?)", "Whether two numbers or points are within the tolerance, by default 1e-9.", |call| {
        let ((a, b), tolerance) = (numbers_or_points(call)?, call.optional(2, Call::number)?.unwrap_or(1e-9));
        Ok((a == b || apart(&a, &b).sqrt() <= tolerance).into())
    });
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
}

pub(super) fn cross([ax, ay, az]: [f64; 3], [bx, by, bz]: [f64; 3]) -> [f64; 3] {
    [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]
}

/// The squared distance.
fn apart(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b))
}

/// Division by a length. A vector of none has no direction, and gives zero.
pub(super) fn over(part: f64, length: f64) -> f64 {
    if length == 0.0 { 0.0 } else { part / length }
}

/// Kahan's formula, which unlike `acos` stays exact for directions that nearly agree.
pub(super) fn angle(a: &[f64], b: &[f64]) -> f64 {
    let (a_length, b_length) = (dot(a, a).sqrt(), dot(b, b).sqrt());
    let side = |sign: f64| {
        let parts = a.iter().zip(b).map(|(a, b)| a * b_length + sign * b * a_length);
        parts.fold(0.0, |sum, part| sum + part * part).sqrt()
    };
    2.0 * libm::atan2(side(-1.0), side(1.0))
}

fn mix(a: &[f64], b: &[f64], part: impl Fn(f64, f64) -> f64) -> Value {
    a.iter().zip(b).map(|(&a, &b)| part(a, b)).collect()
}

fn pair(call: &mut Call<'_>) -> Result<(Numbers, Numbers)> {
    let (a, b) = (call.numbers(0)?, call.numbers(1)?);
    if a.len() != b.len() {
        return Err(call.refuse(1, &format!("a vector of {} numbers", a.len())));
    }
    Ok((a, b))
}

fn numbers_or_points(call: &mut Call<'_>) -> Result<(Numbers, Numbers)> {
    match call.arg(0).as_number() {
        Some(a) => Ok((Numbers::from_elem(a, 1), Numbers::from_elem(call.number(1)?, 1))),
        None if call.arg(0).as_list().is_some() => pair(call),
        None => Err(call.refuse(0, "a number or a vector")),
    }
}

/// Combines each element of the first vector with that of its part along the second.
fn split(call: &mut Call<'_>, part: fn(f64, f64) -> f64) -> Result<Value> {
    let (vector, axis) = pair(call)?;
    let share = over(dot(&vector, &axis), dot(&axis, &axis));
    Ok(mix(&vector, &axis, |whole, axis| part(whole, axis * share)))
}

fn move_toward(call: &mut Call<'_>) -> Result<Value> {
    let ((from, to), step) = (numbers_or_points(call)?, call.number(2)?);
    let distance = apart(&from, &to).sqrt();
    Ok(match call.arg(0).as_number() {
        _ if distance <= step.max(0.0) => call.arg(1).clone(),
        Some(from) => (from + (to[0] - from).signum() * step).into(),
        None => mix(&from, &to, |from, to| from + (to - from) / distance * step),
    })
}
