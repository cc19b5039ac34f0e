//! Rounding, `libm`'s functions, and the ways to move a number within a range.

use std::f64::consts::{PI, TAU};

use super::Call;
use super::support::SERIES;
use crate::error::Result;
use crate::value::Value;
use crate::vm::{Vm, remainder};

/// From here up, every number is whole, and not every whole number exists.
pub(super) const EXACT: f64 = (1u64 << 53) as f64;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Numbers";
    vm.define_constant(TOPIC, "tau", "A whole turn, in radians.", TAU.into());
    vm.define_constant(TOPIC, "inf", "Infinity: more than any other number.", f64::INFINITY.into());
    vm.define_constant(TOPIC, "nan", "Not a number: what `0 / 0` gives. Test for it with `is-nan`.", f64::NAN.into());
    vm.define(TOPIC, "is-nan(x)", "Whether `x` is `nan`.", |call| Ok(call.number(0)?.is_nan().into()));
    vm.define(TOPIC, "is-finite(x)", "Whether `x` is neither infinite nor `nan`.",
        |call| Ok(call.number(0)?.is_finite().into()));
    vm.define(TOPIC, "is-whole(x)", "Whether `x` is finite and has no fraction.",
        |call| Ok((call.number(0)?.fract() == 0.0).into()));

    vm.define(TOPIC, "ceil(x)", "The least whole number not below `x`.", |call| Ok(call.number(0)?.ceil().into()));
    vm.define(TOPIC, "trunc(x)", "`x` without its fraction: rounded toward 0.", |call| Ok(call.number(0)?.trunc().into()));
    vm.define(TOPIC, "round(x, digits?)",
        "The nearest number with that many decimals, by default none. Halves go away from 0; -2 digits gives hundreds.",
        round);
    vm.define(TOPIC, "snap(x, step)", "The nearest multiple of `step`. A step of 0 gives `x`.", |call| {
        let (x, step) = (call.number(0)?, call.number(1)?);
        Ok(if step == 0.0 { x } else { (x / step).round() * step }.into())
    });
    vm.define(TOPIC, "fract(x)", "`x - floor(x)`.", |call| {
        let x = call.number(0)?;
        Ok((x - x.floor()).into())
    });
    vm.define(TOPIC, "sign(x)", "-1, 0 or 1.", |call| {
        let x = call.number(0)?;
        Ok(if x == 0.0 { 0.0 } else { x.signum() }.into())
    });

    vm.define(TOPIC, "cbrt(x)", "The cube root.", |call| series(call, libm::cbrt));
    vm.define(TOPIC, "hypot(x, y)", "`sqrt(x * x + y * y)`, without overflow.", |call| {
        let y = call.number(1)?;
        series(call, |x| libm::hypot(x, y))
    });
    vm.define(TOPIC, "exp(x)", "Euler's number to the power `x`.", |call| series(call, libm::exp));
    vm.define(TOPIC, "log(x, base?)", "The logarithm, by default the natural one.", |call| {
        match call.optional(1, Call::number)? {
            None => series(call, libm::log),
            Some(2.0) => series(call, libm::log2),
            Some(10.0) => series(call, libm::log10),
            Some(base) => series(call, |x| libm::log(x) / libm::log(base)),
        }
    });
    vm.define(TOPIC, "tan(angle)", "The tangent of an angle in radians.", |call| series(call, libm::tan));
    vm.define(TOPIC, "asin(x)", "The angle whose sine is `x`, from -pi/2 to pi/2.", |call| series(call, libm::asin));
    vm.define(TOPIC, "acos(x)", "The angle whose cosine is `x`, from 0 to pi.", |call| series(call, libm::acos));
    vm.define(TOPIC, "atan(x)", "The angle whose tangent is `x`, from -pi/2 to pi/2.", |call| series(call, libm::atan));
    vm.define(TOPIC, "sinh(x)", "The hyperbolic sine.", |call| series(call, libm::sinh));
    vm.define(TOPIC, "cosh(x)", "The hyperbolic cosine.", |call| series(call, libm::cosh));
    vm.define(TOPIC, "tanh(x)", "The hyperbolic tangent.", |call| series(call, libm::tanh));
    vm.define(TOPIC, "degrees(angle)", "An angle in radians, as degrees.", |call| Ok((call.number(0)? / PI * 180.0).into()));
    vm.define(TOPIC, "radians(angle)", "An angle in degrees, as radians.", |call| Ok((call.number(0)? / 180.0 * PI).into()));
    vm.define(TOPIC, "angle-difference(from, to)", "The shorter turn from one angle to another, from -pi up to pi.",
        |call| Ok(turn(call)?.into()));
    vm.define(TOPIC, "lerp-angle(from, to, t)", "The angle `t` of the way along the shorter turn.",
        |call| Ok((call.number(0)? + turn(call)? * call.number(2)?).into()));

    vm.define(TOPIC, "inverse-lerp(a, b, x)", "How far `x` is on the way from `a` to `b`: 0 at `a`, 1 at `b`.",
        |call| Ok(progress(call.number(0)?, call.number(1)?, call.number(2)?).into()));
    vm.define(TOPIC, "remap(x, from-low, from-high, to-low, to-high)",
        "The number that lies in the second range as `x` does in the first. It is not clamped.", |call| {
        let (x, low, high) = (call.number(0)?, call.number(3)?, call.number(4)?);
        Ok((low + (high - low) * progress(call.number(1)?, call.number(2)?, x)).into())
    });
    vm.define(TOPIC, "smoothstep(low, high, x)", "0 up to `low`, 1 from `high` on, and an S-curve between.", |call| {
        let t = progress(call.number(0)?, call.number(1)?, call.number(2)?).clamp(0.0, 1.0);
        Ok((t * t * (3.0 - 2.0 * t)).into())
    });
    vm.define(TOPIC, "wrap(x, low, high)", "`x` brought into the range from `low` up to `high`, as on a dial.",
        |call| Ok(wrap(call.number(0)?, call.number(1)?, call.number(2)?).into()));
    vm.define(TOPIC, "ping-pong(x, high)", "Goes from 0 to `high` and back, again and again, as `x` grows.", |call| {
        let (x, high) = (call.number(0)?, call.number(1)?.abs());
        Ok(wrap(x, -high, high).abs().into())
    });

    vm.define(TOPIC, "to-base(x, base)", "A whole number's digits in a base from 2 to 36, in lower case.", to_base);
    vm.define(TOPIC, "from-base(text, base)", "The whole number that the text spells in a base from 2 to 36, or `nil`.", |call| {
        let number = i64::from_str_radix(call.scanned(0)?.trim(), base(call)?).ok();
        Ok(number.filter(|number| number.unsigned_abs() <= EXACT as u64).map(|number| number as f64).into())
    });
}

#[inline]
fn series(call: &mut Call<'_>, function: impl Fn(f64) -> f64) -> Result<Value> {
    call.vm.charge(SERIES);
    Ok(function(call.number(0)?).into())
}

fn round(call: &mut Call<'_>) -> Result<Value> {
    let x = call.number(0)?;
    let Some(digits) = call.optional(1, Call::whole)? else { return Ok(x.round().into()) };
    call.vm.charge(SERIES);
    let scale = libm::pow(10.0, digits.unsigned_abs().min(308) as f64);
    Ok(Value::from(match digits {
        ..0 => (x / scale).round() * scale,
        _ if (x * scale).abs() < EXACT => (x * scale).round() / scale,
        _ => x,
    }))
}

/// A range of no width is a step.
fn progress(from: f64, to: f64, x: f64) -> f64 {
    if from == to { f64::from(u8::from(x >= to)) } else { (x - from) / (to - from) }
}

fn wrap(x: f64, low: f64, high: f64) -> f64 {
    if (low..high).contains(&x) {
        return x;
    }
    let wrapped = low + remainder(x - low, high - low);
    // Rounding can land on the end that is left out.
    if wrapped == high || low == high { low } else { wrapped }
}

fn turn(call: &Call<'_>) -> Result<f64> {
    let from = call.number(0)?;
    Ok(wrap(call.number(1)? - from, -PI, PI))
}

fn base(call: &Call<'_>) -> Result<u32> {
    let base = call.arg(1).as_index().filter(|base| (2..=36).contains(base));
    base.map(|base| base as u32).ok_or_else(|| call.refuse(1, "a whole number from 2 to 36"))
}

fn to_base(call: &mut Call<'_>) -> Result<Value> {
    let x = call.number(0)?;
    let digits = digits(x, base(call)?).ok_or_else(|| call.refuse(0, "a whole number from -2^53 to 2^53"))?;
    call.vm.charge(SERIES + 2 * digits.len());
    Ok([if x < 0.0 { "-" } else { "" }, &digits].concat().into())
}

/// The digits of a whole number that is exact, without its sign.
pub(super) fn digits(number: f64, base: u32) -> Option<String> {
    let size = (number.fract() == 0.0 && number.abs() <= EXACT).then_some(number.abs() as u64)?;
    let radix = u64::from(base);
    let places = (0..=size.checked_ilog(radix).unwrap_or(0)).rev();
    places.map(|place| char::from_digit((size / radix.pow(place) % radix) as u32, base)).collect()
}
