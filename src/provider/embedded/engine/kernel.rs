//! The one matrix product behind every layer, with the instruction set chosen at run time.
//!
//! Each output is a single chain of multiply-adds in a fixed order: vector lanes and threads only
//! ever hold different outputs. So a token's result is the same to the bit whether it is computed
//! alone or in a batch, and a reply does not depend on what was cached. General-purpose libraries
//! pick their order of summation by the shape of the batch, and cannot promise that.

use pulp::{Arch, Simd, WithSimd};

/// The number of outputs computed side by side.
pub(super) const WIDTH: usize = 64;

/// The most rows whose sums fit in registers together.
pub(super) const REGISTER_ROWS: usize = 6;

/// `WIDTH` neighbouring columns of one row, aligned for the widest vectors.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Strip(pub(super) [f32; WIDTH]);

impl Strip {
    pub(super) const ZERO: Self = Self([0.0; WIDTH]);
}

/// The right-hand side of a product: up to `WIDTH` rows of `WIDTH` columns.
pub(super) trait Panel {
    /// The vector of the given row that starts at the given column.
    fn load<S: Simd>(&self, row: usize, column: usize) -> S::f32s;
}

impl Panel for [Strip; WIDTH] {
    #[inline(always)]
    fn load<S: Simd>(&self, row: usize, column: usize) -> S::f32s {
        S::as_simd_f32s(&self[row].0[column..]).0[0]
    }
}

/// The left-hand side of a product: rows of `depth` values, which start `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    values: &'a [f32],
    stride: usize,
    depth: usize,
}

impl<'a> Rows<'a> {
    /// Up to `WIDTH` columns of a matrix that is `stride` wide, from the column `start`.
    pub(super) fn columns(matrix: &'a [f32], stride: usize, start: usize) -> Self {
        Self { values: &matrix[start..], stride, depth: (stride - start).min(WIDTH) }
    }
}

/// Adds `rows × panel` to `sums`, which holds one strip a row.
pub(super) fn accumulate(rows: Rows, panel: &impl Panel, sums: &mut [Strip]) {
    Arch::new().dispatch(Product { rows, panel, sums });
}

struct Product<'a, P> {
    rows: Rows<'a>,
    panel: &'a P,
    sums: &'a mut [Strip],
}

impl<P: Panel> WithSimd for Product<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { rows, panel, sums } = self;
        for (group, sums) in sums.chunks_mut(REGISTER_ROWS).enumerate() {
            let values = &rows.values[group * REGISTER_ROWS * rows.stride..];
            let rows = Rows { values, ..rows };
            let roomy = S::REGISTER_COUNT >= 32;
            match sums.len() {
                1 => tile::<S, 1, 4>(simd, rows, panel, sums),
                2 => tile::<S, 2, 4>(simd, rows, panel, sums),
                3 => tile::<S, 3, 4>(simd, rows, panel, sums),
                4 => tile::<S, 4, 2>(simd, rows, panel, sums),
                5 => tile::<S, 5, 2>(simd, rows, panel, sums),
                _ if roomy => tile::<S, REGISTER_ROWS, 4>(simd, rows, panel, sums),
                _ => tile::<S, REGISTER_ROWS, 2>(simd, rows, panel, sums),
            }
        }
    }
}

/// Works through `R` rows, `V` vectors at a time, with the sums held in registers.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "counted loops unroll fully")]
fn tile<S: Simd, const R: usize, const V: usize>(simd: S, rows: Rows, panel: &impl Panel, sums: &mut [Strip]) {
    let depth = rows.depth.min(WIDTH);
    let left: [&[f32]; R] = std::array::from_fn(|r| &rows.values[r * rows.stride..][..depth]);
    for pass in 0..WIDTH / (V * S::F32_LANES) {
        let mut held = [[simd.splat_f32s(0.0); V]; R];
        for r in 0..R {
            held[r].copy_from_slice(&S::as_simd_f32s(&sums[r].0).0[pass * V..][..V]);
        }
        for k in 0..depth {
            let mut right = [simd.splat_f32s(0.0); V];
            for v in 0..V {
                right[v] = panel.load::<S>(k, (pass * V + v) * S::F32_LANES);
            }
            for r in 0..R {
                let factor = simd.splat_f32s(left[r][k]);
                for v in 0..V {
                    held[r][v] = simd.mul_add_e_f32s(factor, right[v], held[r][v]);
                }
            }
        }
        for r in 0..R {
            S::as_mut_simd_f32s(&mut sums[r].0).0[pass * V..][..V].copy_from_slice(&held[r]);
        }
    }
}

/// Runs plain loops with the widest instructions this processor has. Mark the closure
/// `#[inline(always)]`, or it is compiled without them.
#[inline(always)]
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// `e` to the power `x`, to about six digits, in a form the compiler can vectorise.
/// Exactly zero below -60, which keeps slow subnormal numbers out of later products.
#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    // Adding 1.5 × 2^23 rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let clamped = x.clamp(-60.0, 60.0);
    let shifted = clamped * std::f32::consts::LOG2_E + ROUNDER;
    let rest = clamped - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let mut series = 1.0 / 720.0;
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + term;
    }
    let power_of_two = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < -60.0 { 0.0 } else { series * power_of_two }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_agrees_with_the_standard_library() {
        for step in -600..=600 {
            let x = step as f32 / 10.0;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-5, "at {x}");
        }
        assert_eq!(exp(f32::NEG_INFINITY), 0.0);
    }

    #[test]
    fn every_instruction_set_multiplies_any_number_of_rows() {
        let mut sets = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        sets.extend(pulp::x86::V3::try_new().map(Arch::V3));
        let panel: [Strip; WIDTH] = std::array::from_fn(|k| Strip(std::array::from_fn(|j| ((k * 7 + j) % 11) as f32)));
        let left: Vec<f32> = (0..13 * 40).map(|i| (i % 17) as f32 - 8.0).collect();
        for set in sets {
            for count in 1..=13 {
                let mut sums = vec![Strip([1.0; WIDTH]); count];
                set.dispatch(Product { rows: Rows::columns(&left, 40, 0), panel: &panel, sums: &mut sums });
                for (row, sum) in left.chunks(40).zip(&sums) {
                    let expected: [f32; WIDTH] =
                        std::array::from_fn(|j| 1.0 + row.iter().zip(&panel).map(|(a, b)| a * b.0[j]).sum::<f32>());
                    assert_eq!(sum.0, expected);
                }
            }
        }
    }
}
