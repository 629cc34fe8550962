//! A weight matrix held in 8 bits a value, since generation is bound by memory bandwidth.

use pulp::Simd;
use rayon::prelude::*;

use super::kernel::{Panel, REGISTER_ROWS, Rows, Strip, WIDTH, accumulate, vectorised};

/// The weights from `WIDTH` inputs (rows) to `WIDTH` outputs (columns), with a scale an output.
struct Block {
    scales: Strip,
    values: [[i8; WIDTH]; WIDTH],
}

impl Block {
    /// Quantises the inputs from `start` on, given one row of `inputs` weights an output.
    fn new(weights: &[f32], inputs: usize, start: usize) -> Self {
        let mut block = Self { scales: Strip::ZERO, values: [[0; WIDTH]; WIDTH] };
        for (column, row) in weights.chunks(inputs).enumerate() {
            let row = &row[start..inputs.min(start + WIDTH)];
            let scale = row.iter().fold(0.0, |most, w| w.abs().max(most)) / 127.0;
            block.scales.0[column] = scale;
            for (values, weight) in block.values.iter_mut().zip(row) {
                values[column] = (weight / scale + 0.5_f32.copysign(*weight)) as i8;
            }
        }
        block
    }

    #[inline(always)]
    fn weight(&self, row: usize, column: usize) -> f32 {
        f32::from(self.values[row][column]) * self.scales.0[column]
    }

    fn expand(&self, panel: &mut [Strip; WIDTH]) {
        vectorised(
            #[inline(always)]
            || {
                let scales = self.scales;
                for (strip, values) in panel.iter_mut().zip(&self.values) {
                    let values = *values;
                    for ((weight, value), scale) in strip.0.iter_mut().zip(values).zip(scales.0) {
                        *weight = f32::from(value) * scale;
                    }
                }
            },
        );
    }
}

impl Panel for Block {
    #[inline(always)]
    fn load<S: Simd>(&self, row: usize, column: usize) -> S::f32s {
        let mut lanes = [0.0; WIDTH];
        for (offset, lane) in lanes[..S::F32_LANES].iter_mut().enumerate() {
            *lane = self.weight(row, column + offset);
        }
        S::as_simd_f32s(&lanes).0[0]
    }
}

pub(super) struct Matrix {
    inputs: usize,
    outputs: usize,
    /// For each `WIDTH` outputs, the blocks that cover all inputs.
    bands: Vec<Vec<Block>>,
}

impl Matrix {
    /// Takes one row of `inputs` weights an output, as safetensors files hold them.
    pub(super) fn new(weights: &[f32], inputs: usize) -> Self {
        let band = |weights| {
            let starts = (0..inputs).step_by(WIDTH);
            starts.map(|at| Block::new(weights, inputs, at)).collect()
        };
        Self { inputs, outputs: weights.len() / inputs, bands: weights.par_chunks(WIDTH * inputs).map(band).collect() }
    }

    /// The weights of one output, which in an embedding matrix are one token's vector.
    pub(super) fn row(&self, output: usize) -> impl Iterator<Item = f32> {
        let band = &self.bands[output / WIDTH];
        (0..self.inputs).map(move |at| band[at / WIDTH].weight(at % WIDTH, output % WIDTH))
    }

    /// Maps each row of inputs to a row of outputs.
    pub(super) fn apply(&self, rows: &[f32]) -> Vec<f32> {
        let count = rows.len() / self.inputs;
        let mut sums = vec![Strip::ZERO; count * self.bands.len()];
        let bands = sums.par_chunks_mut(count).zip(&self.bands);
        bands.for_each(|(sums, band)| {
            // Expanding a block once pays only when many rows share it.
            let mut expanded = (count > REGISTER_ROWS).then(|| Box::new([Strip::ZERO; WIDTH]));
            for (index, block) in band.iter().enumerate() {
                let rows = Rows::columns(rows, self.inputs, index * WIDTH);
                match expanded.as_deref_mut() {
                    Some(panel) => {
                        block.expand(panel);
                        accumulate(rows, panel, sums);
                    }
                    None => accumulate(rows, block, sums),
                }
            }
        });
        let mut result = Vec::with_capacity(count * self.outputs + WIDTH);
        for row in 0..count {
            for band in sums.chunks(count) {
                result.extend_from_slice(&band[row].0);
            }
            result.truncate((row + 1) * self.outputs);
        }
        result
    }
}
