//! Numbers and vectors. `libm` gives the same bits on every platform.

use super::Call;
use crate::error::Result;
use crate::value::Value;
use crate::vm::{Arith, Vm};

/// Fuel for a function that `libm` works out.
const SERIES: usize = 16;

pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Numbers";
    vm.define_constant(TOPIC, "pi", "Half a turn, in radians.", std::f64::consts::PI.into());
    vm.define(TOPIC, "abs(x)", "`x` without its sign.", |call| Ok(call.number(0)?.abs().into()));
    vm.define(TOPIC, "floor(x)", "The greatest whole number not above `x`.", |call| {
        Ok(call.number(0)?.floor().into())
    });
    vm.define(TOPIC, "sqrt(x)", "The square root.", |call| Ok(call.number(0)?.sqrt().into()));
    vm.define(TOPIC, "min(x, ...)", "The least of some numbers, or of one list of them.", |call| {
        extreme(call, f64::min)
    });
    vm.define(TOPIC, "max(x, ...)", "The greatest of some numbers, or of one list of them.", |call| {
        extreme(call, f64::max)
    });
    vm.define(TOPIC, "clamp(x, low, high)", "`x`, or the bound that it passes.", |call| {
        Ok(call.number(0)?.max(call.number(1)?).min(call.number(2)?).into())
    });
    vm.define(TOPIC, "pow(x, power)", "`x` to a power.", |call| {
        series(call, libm::pow(call.number(0)?, call.number(1)?))
    });
    vm.define(TOPIC, "sin(angle)", "The sine of an angle in radians.", |call| {
        series(call, libm::sin(call.number(0)?))
    });
    vm.define(TOPIC, "cos(angle)", "The cosine of an angle in radians.", |call| {
        series(call, libm::cos(call.number(0)?))
    });
    vm.define(TOPIC, "atan2(y, x)", "The angle from the X axis to the point, from -pi to pi.", |call| {
        series(call, libm::atan2(call.number(0)?, call.number(1)?))
    });
    vm.define(
        TOPIC,
        "lerp(a, b, t)",
        "The number or vector that is `t` of the way from `a` to `b`.",
        |call| {
            let t = call.number(2)?;
            call.vm.charge(call.arg(0).as_list().map_or(0, |items| 3 * items.len()));
            let (a, b) = (call.arg(0), call.arg(1));
            let way = Arith::Subtract.apply(b, a).map_err(|_| match Arith::Subtract.apply(a, a) {
                Ok(_) => call.refuse(1, "a value of the same shape as `a`"),
                Err(_) => call.refuse(0, "a number or a vector"),
            })?;
            // Counting from the nearer end is exact at both, and where they are equal.
            let (end, t) = if t <= 0.5 { (a, t) } else { (b, t - 1.0) };
            Arith::Add.apply(end, &Arith::Multiply.apply(&way, &t.into())?)
        },
    );

    const VECTORS: &str = "Vectors";
    vm.define(VECTORS, "dot(a, b)", "The dot product.", |call| Ok(dot(call, 0, 1)?.into()));
    vm.define(VECTORS, "length(vector)", "Its length.", |call| Ok(dot(call, 0, 0)?.sqrt().into()));
    vm.define(
        VECTORS,
        "normalize(vector)",
        "The vector of length 1 that points its way. Zero stays zero.",
        |call| {
            let length = dot(call, 0, 0)?.sqrt();
            if length == 0.0 {
                Ok(call.arg(0).clone())
            } else {
                Arith::Divide.apply(call.arg(0), &length.into())
            }
        },
    );
    vm.define(VECTORS, "cross(a, b)", "The cross product.", |call| {
        let ([ax, ay, az], [bx, by, bz]) = (call.vector(0)?, call.vector(1)?);
        Ok([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx].into())
    });
}

fn series(call: &mut Call<'_>, result: f64) -> Result<Value> {
    call.vm.charge(SERIES);
    Ok(result.into())
}

fn extreme(call: &mut Call<'_>, pick: fn(f64, f64) -> f64) -> Result<Value> {
    if let ([_], Some(items)) = (call.args(), call.arg(0).as_list()) {
        call.vm.charge(items.len());
        let best = items.iter().map(Value::as_number).reduce(|a, b| Some(pick(a?, b?))).flatten();
        return best.map(Value::from).ok_or_else(|| call.refuse(0, "a list of at least one number"));
    }
    Ok((1..call.args().len())
        .try_fold(call.number(0)?, |best, at| Ok::<_, crate::Error>(pick(best, call.number(at)?)))?
        .into())
}

fn dot(call: &mut Call<'_>, first: usize, second: usize) -> Result<f64> {
    let (a, b) = (call.list(first)?, call.list(second)?);
    if a.len() != b.len() {
        return Err(call.refuse(second, &format!("a vector of {} numbers", a.len())));
    }
    call.vm.charge(a.len());
    a.iter().zip(b).try_fold(0.0, |sum, (a, b)| {
        let part = |value: &Value, at| value.as_number().ok_or_else(|| call.refuse(at, "a list of numbers"));
        Ok(sum + part(a, first)? * part(b, second)?)
    })
}
