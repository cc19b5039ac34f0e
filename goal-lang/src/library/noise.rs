//! Gradient noise. Worlds are built from its values, so they may never change: it uses only integer
//! hashing and the arithmetic that IEEE 754 fixes, and no crate that might be retuned.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::Call;
use super::limits::MAX_OCTAVES;
use super::support::Numbers;
use crate::error::Result;
use crate::value::Value;
use crate::vm::Vm;

/// Fuel for each corner of a cell.
const CORNER: usize = 8;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Noise";
    vm.define(TOPIC, "noise(point, seed?)",
        "Smooth noise from -1 to 1 at a number, or at a vector of two or three. Its features are about 1 apart, \
         and it is 0 at whole coordinates. The seed is a number; every peer gets the same values.",
        |call| layers(call, 1, 1));
    vm.define(TOPIC, "fractal-noise(point, octaves, seed?)",
        "Layers of `noise`, each twice as fine and half as strong, from -1 to 1: for hills and clouds.", |call| {
        let octaves = call.arg(1).as_index().filter(|octaves| (1..=MAX_OCTAVES).contains(octaves));
        let octaves = octaves.ok_or_else(|| call.refuse(1, &format!("a whole number from 1 to {MAX_OCTAVES}")))?;
        layers(call, octaves, 2)
    });
}

fn layers(call: &mut Call<'_>, octaves: usize, seed_at: usize) -> Result<Value> {
    let parts = call.arg(0).as_list().unwrap_or(std::slice::from_ref(call.arg(0)));
    let point: Option<Numbers> = parts.iter().take(4).map(Value::as_number).collect();
    let point = point.filter(|point| (1..=3).contains(&point.len()));
    let mut point = point.ok_or_else(|| call.refuse(0, "a number, or a vector of up to three"))?;
    // Adding zero turns -0 into 0.
    let mut seed = (call.optional(seed_at, Call::number)?.unwrap_or(0.0) + 0.0).max(f64::MIN).to_bits();
    call.vm.charge((octaves * CORNER) << point.len());
    let (mut sum, mut total, mut strength) = (0.0, 0.0, 1.0);
    for _ in 0..octaves {
        seed = scramble(seed);
        sum += strength * noise(&point, seed);
        total += strength;
        strength /= 2.0;
        point.iter_mut().for_each(|part| *part *= 2.0);
    }
    Ok((sum / total).into())
}

/// One step of SplitMix64.
fn scramble(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

fn noise(point: &[f64], seed: u64) -> f64 {
    let mut sum = 0.0;
    for corner in 0..1 << point.len() {
        let (mut hash, mut weight, mut offset) = (seed, 1.0, [0.0; 3]);
        for (axis, part) in point.iter().enumerate() {
            let (cell, side) = (part.floor(), corner >> axis & 1);
            let t = part - cell;
            let fade = t * t * t * (t * (t * 6.0 - 15.0) + 10.0);
            hash = scramble(hash ^ (cell as i64).wrapping_add(side) as u64);
            weight *= if side == 1 { fade } else { 1.0 - fade };
            offset[axis] = t - side as f64;
        }
        sum += weight * slope(hash, &offset[..point.len()]);
    }
    sum.clamp(-1.0, 1.0)
}

/// The height at `offset` of a corner's slope, scaled so that the noise about fills its range.
fn slope(hash: u64, offset: &[f64]) -> f64 {
    let signed = |bit: u64, part: f64| if hash & bit == 0 { part } else { -part };
    match (offset, hash >> 32) {
        (&[x, y, z], choice) => {
            let (a, b) = [(x, y), (y, z), (z, x)][(choice % 3) as usize];
            signed(1, a) + signed(2, b)
        }
        (&[x, y], choice) => {
            let (a, b) = (signed(1, x), signed(2, y));
            [a, b, (a + b) * FRAC_1_SQRT_2, (a - b) * FRAC_1_SQRT_2][(choice % 4) as usize] * SQRT_2
        }
        (_, choice) => signed(1, offset[0]) * 2.0 * choice as f64 / f64::from(u32::MAX),
    }
}
