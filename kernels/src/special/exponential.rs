//! The exponential for WebAssembly, where Rust's own divides and branches, and takes twice as long.

use std::f64::consts::{LOG2_E, SQRT_2};

use crate::lanes::ROUNDER;

const STEP_BITS: u32 = 5;
const STEPS: usize = 1 << STEP_BITS;

/// ln 2 / `STEPS`, as a sum whose first term has exact products with any count of steps.
const STEP_PARTS: [f64; 2] = [0.021660849390173098, 2.325192846878874e-12];

/// 2 to the power of k / `STEPS`.
#[rustfmt::skip]
const POWERS: [f64; STEPS] = [
    1.0, 1.0218971486541166, 1.0442737824274138, 1.0671404006768237, 1.0905077326652577,
    1.1143867425958924, 1.1387886347566916, 1.1637248587775775, 1.189207115002721, 1.215247359980469,
    1.241857812073484, 1.2690509571917332, 1.2968395546510096, 1.3252366431597413, 1.3542555469368927,
    1.383909881963832, SQRT_2, 1.4451808069770467, 1.4768261459394993, 1.5091644275934228,
    1.5422108254079407, 1.5759808451078865, 1.6104903319492543, 1.645755478153965, 1.681792830507429,
    1.718619298122478, 1.7562521603732995, 1.7947090750031072, 1.8340080864093424, 1.8741676341103,
    1.9152065613971474, 1.9571441241754002,
];

/// It takes the place of the weak symbol that `f64::exp` calls, so that the sampler's library has it too.
#[cfg_attr(target_family = "wasm", unsafe(export_name = "exp"))]
extern "C" fn exp(x: f64) -> f64 {
    if x.abs() < 708.0 { ordinary(x, 0) } else { extreme(x) }
}

/// eˣ times 2 to the power of `shift`, where that is a normal number.
#[inline(always)]
fn ordinary(x: f64, shift: i64) -> f64 {
    let rounded = x * (LOG2_E * STEPS as f64) + ROUNDER;
    let (steps, bits) = (rounded - ROUNDER, rounded.to_bits());
    let r = x - steps * STEP_PARTS[0] - steps * STEP_PARTS[1];
    let exponent = (bits >> STEP_BITS).wrapping_add_signed(shift) << 52;
    let power = f64::from_bits(POWERS[bits as usize % STEPS].to_bits().wrapping_add(exponent));
    let square = r * r;
    let tail = (0.5 + r * (1.0 / 6.0)) + square * ((1.0 / 24.0 + r * (1.0 / 120.0)) + square * (1.0 / 720.0));
    power + power * (r + square * tail)
}

#[cold]
fn extreme(x: f64) -> f64 {
    const SHIFT: i64 = 63;
    const SCALE: f64 = (1_u64 << SHIFT) as f64;
    if x < 0.0 {
        ordinary(x.max(-746.0), SHIFT) / SCALE
    } else if x > 0.0 {
        ordinary(x.min(710.0), -SHIFT) * SCALE
    } else {
        x
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_ulps_eq;

    use super::exp;

    #[test]
    fn it_is_within_rounding_of_the_c_library() {
        let sweep = (-200_000..200_000).map(|k| f64::from(k) * 0.003_751);
        for x in sweep.chain([1e-20, 709.782, 709.783, -745.1, f64::INFINITY, f64::NEG_INFINITY]) {
            assert_ulps_eq!(exp(x), x.exp(), epsilon = 0.0, max_ulps = 1);
        }
        assert_eq!(exp(0.0), 1.0);
        assert!(exp(f64::NAN).is_nan());
    }
}
