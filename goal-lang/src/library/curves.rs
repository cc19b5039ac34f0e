//! Splines and easing. A point of a spline is a weighted sum of the points that shape it.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::Call;
use super::limits::MAX_CURVE;
use super::support::{Numbers, SERIES};
use crate::error::{Error, Result};
use crate::value::Value;
use crate::vm::Vm;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Curves";
    vm.define(TOPIC, "bezier(points, t)",
        "The point at `t`, from 0 to 1, on the Bezier curve from the first point to the last. Points are numbers or vectors.",
        |call| {
            let points = control_points(call)?;
            blend(call, points.iter().zip(bernstein(points.len(), call.number(1)?)))
        });
    vm.define(TOPIC, "bezier-tangent(points, t)", "The velocity of `bezier` there, for each unit of `t`.", |call| {
        let points = control_points(call)?;
        let degree = points.len() - 1;
        let lower = bernstein(degree, call.number(1)?);
        let weight = |at: Option<usize>| at.and_then(|at| lower.get(at)).map_or(0.0, |it| it * degree as f64);
        blend(call, points.iter().enumerate().map(|(at, point)| (point, weight(at.checked_sub(1)) - weight(Some(at)))))
    });
    vm.define(TOPIC, "catmull-rom(points, t, closed?)",
        "The point at `t`, from 0 to 1, on a smooth path through all the points. A closed path comes back to the first, and `t` wraps.",
        |call| catmull_rom(call, |t, _| {
            [((2.0 - t) * t - 1.0) * t, (3.0 * t - 5.0) * t * t + 2.0, ((4.0 - 3.0 * t) * t + 1.0) * t, (t - 1.0) * t * t]
        }));
    vm.define(TOPIC, "catmull-rom-tangent(points, t, closed?)", "The velocity of `catmull-rom` there, for each unit of `t`.",
        |call| catmull_rom(call, |t, spans| {
            [(4.0 - 3.0 * t) * t - 1.0, (9.0 * t - 10.0) * t, (8.0 - 9.0 * t) * t + 1.0, (3.0 * t - 2.0) * t].map(|it| it * spans)
        }));
    vm.define(TOPIC, "ease(t, easing?)",
        "`t`, clamped from 0 to 1, along an easing: \"linear\", or \"in-\", \"out-\" or \"in-out-\" before quad, cubic, quart, quint, \
         sine, expo, circ, back, elastic or bounce. The default is \"in-out-cubic\".",
        ease);
}

fn points<'a>(call: &Call<'a>) -> Result<&'a [Value]> {
    call.arg(0)
        .as_list()
        .filter(|it| !it.is_empty())
        .ok_or_else(|| call.refuse(0, "a list of at least one point"))
}

fn control_points<'a>(call: &mut Call<'a>) -> Result<&'a [Value]> {
    let points = points(call)?;
    if points.len() > MAX_CURVE {
        return Err(call.refuse(0, &format!("a list of at most {MAX_CURVE} points")));
    }
    call.vm.charge(points.len() * points.len());
    Ok(points)
}

/// The weights of `count` control points.
fn bernstein(count: usize, t: f64) -> Numbers {
    let mut weights: Numbers = (0..count).map(|at| if at == 0 { 1.0 } else { 0.0 }).collect();
    for degree in 1..count {
        for at in (1..=degree).rev() {
            weights[at] = weights[at] * (1.0 - t) + weights[at - 1] * t;
        }
        weights[0] *= 1.0 - t;
    }
    weights
}

fn blend<'a>(call: &mut Call<'a>, terms: impl Iterator<Item = (&'a Value, f64)>) -> Result<Value> {
    let shape = |point: &Value| point.as_list().map(<[Value]>::len);
    let wanted = shape(&points(call)?[0]);
    let mut sum = Numbers::from_elem(0.0, wanted.unwrap_or(1).min(MAX_CURVE));
    for (point, weight) in terms {
        let parts = point.as_list().unwrap_or(std::slice::from_ref(point));
        if shape(point) != wanted
            || parts.len() > MAX_CURVE
            || parts.iter().any(|it| it.as_number().is_none())
        {
            return Err(
                call.refuse(0, &format!("a list of numbers, or of vectors of one length up to {MAX_CURVE}"))
            );
        }
        call.vm.charge(4 + 2 * parts.len());
        sum.iter_mut().zip(parts).for_each(|(sum, part)| *sum += weight * part.as_number().unwrap_or(0.0));
    }
    Ok(if wanted.is_some() { sum.into_iter().collect() } else { sum[0].into() })
}

/// `doubled(t, spans)` gives twice the weights of the four points about a span. An open path repeats its ends.
fn catmull_rom(call: &mut Call<'_>, doubled: fn(f64, f64) -> [f64; 4]) -> Result<Value> {
    let (points, t, closed) = (points(call)?, call.number(1)?, call.arg(2).is_true());
    let count = points.len();
    let spans = if closed { count } else { count - 1 };
    let along = if closed { t - t.floor() } else { t.clamp(0.0, 1.0) } * spans as f64;
    let span = (along as usize).min(spans.saturating_sub(1));
    let point = |at: usize| &points[if closed { (at + count - 1) % count } else { at.clamp(1, count) - 1 }];
    let weights = doubled(along - span as f64, spans as f64);
    blend(call, (0..4).map(|at| (point(span + at), weights[at] / 2.0)))
}

type Easing = fn(f64) -> f64;

/// Each eases in. Easing out is its mirror image.
const EASINGS: [(&str, Easing); 10] = [
    ("quad", |t| t * t),
    ("cubic", |t| t * t * t),
    ("quart", |t| t * t * t * t),
    ("quint", |t| t * t * t * t * t),
    ("sine", |t| 1.0 - libm::cos(t * FRAC_PI_2)),
    ("expo", |t| libm::exp2(10.0 * t - 10.0)),
    ("circ", |t| 1.0 - (1.0 - t * t).sqrt()),
    ("back", |t| t * t * (2.70158 * t - 1.70158)),
    ("elastic", |t| -libm::exp2(10.0 * t - 10.0) * libm::sin((10.0 * t - 10.75) * TAU / 3.0)),
    ("bounce", |t| 1.0 - bounce(1.0 - t)),
];

/// A fall, and three bounces that are each a quarter as high.
fn bounce(t: f64) -> f64 {
    let (apex, top) = match 2.75 * t {
        ..1.0 => (0.0, 0.0),
        ..2.0 => (1.5, 0.75),
        ..2.5 => (2.25, 0.9375),
        _ => (2.625, 0.984375),
    };
    top + (2.75 * t - apex) * (2.75 * t - apex)
}

fn ease(call: &mut Call<'_>) -> Result<Value> {
    let (t, name) =
        (call.number(0)?.clamp(0.0, 1.0), call.optional(1, Call::text)?.unwrap_or("in-out-cubic"));
    if name == "linear" {
        return Ok(t.into());
    }
    call.vm.charge(2 * SERIES);
    let parts = ["in-out-", "in-", "out-"].into_iter().find_map(|way| {
        let kind = name.strip_prefix(way)?;
        Some((way, EASINGS.iter().find(|easing| easing.0 == kind)?.1))
    });
    let (way, curve) = parts.ok_or_else(|| unknown_easing(call))?;
    Ok(Value::from(match way {
        _ if t == 0.0 || t == 1.0 => t,
        "in-" => curve(t),
        "out-" => 1.0 - curve(1.0 - t),
        _ if t < 0.5 => curve(2.0 * t) / 2.0,
        _ => 1.0 - curve(2.0 - 2.0 * t) / 2.0,
    }))
}

fn unknown_easing(call: &Call<'_>) -> Error {
    let kinds = EASINGS.map(|easing| easing.0).join(", ");
    call.refuse(1, "an easing's name")
        .with_hint(format!("write \"linear\", or \"in-\", \"out-\" or \"in-out-\" before one of: {kinds}"))
}
