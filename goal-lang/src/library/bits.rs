//! Whole numbers as 54 bits of two's complement: the widest range in which every result is exact.

use super::Call;
use crate::error::{Error, Result};
use crate::value::Value;
use crate::vm::Vm;

const TOP: i64 = 1 << 53;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Bits";
    vm.define(TOPIC, "bit-and(a, b)",
        "The bits set in both. Bits are those of a whole number from -2^53 to 2^53 - 1, in two's complement.",
        |call| Ok(give(bits(call, 0)? & bits(call, 1)?)));
    vm.define(TOPIC, "bit-or(a, b)", "The bits set in either.",
        |call| Ok(give(bits(call, 0)? | bits(call, 1)?)));
    vm.define(TOPIC, "bit-xor(a, b)", "The bits set in just one.",
        |call| Ok(give(bits(call, 0)? ^ bits(call, 1)?)));
    vm.define(TOPIC, "bit-not(x)", "Every bit flipped, which is `-x - 1`.",
        |call| Ok(give(!bits(call, 0)?)));
    vm.define(TOPIC, "shift-left(x, count)", "`x` doubled `count` times. A result past 2^53 is an error.",
        shift_left);
    vm.define(TOPIC, "shift-right(x, count)", "`x` halved `count` times, rounding down, so that it keeps its sign.",
        |call| Ok(give(bits(call, 0)? >> call.index(1)?.min(63))));
}

#[inline(always)]
fn bits(call: &Call<'_>, at: usize) -> Result<i64> {
    let number = call.arg(at).as_number().unwrap_or(f64::NAN);
    let whole = number as i64;
    if whole as f64 == number && (-TOP..TOP).contains(&whole) {
        return Ok(whole);
    }
    Err(call.refuse(at, "a whole number from -2^53 to 2^53 - 1"))
}

#[inline(always)]
fn give(bits: i64) -> Value {
    Value::from(bits as f64)
}

fn shift_left(call: &mut Call<'_>) -> Result<Value> {
    let (x, count) = (bits(call, 0)?, call.index(1)?);
    match i64::try_from(i128::from(x) << count.min(64)) {
        Ok(shifted) if (-TOP..TOP).contains(&shifted) => Ok(give(shifted)),
        _ => Err(Error::new(format!("`shift-left` of {x} by a `count` of {count} goes past 2^53"))
            .with_hint("drop the high bits first, with `bit-and`")),
    }
}
