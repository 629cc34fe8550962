//! Reads tensors from one safetensors file or from several shards.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::EngineError;
use super::files::{Files, read_json};
use super::matrix::Matrix;

const SINGLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

enum Tensor {
    Vector(Vec<f32>),
    Matrix(Matrix),
}

/// Tensors by name, with their shapes, each handed out once.
pub(super) struct Weights {
    path: PathBuf,
    tensors: HashMap<String, (Vec<usize>, Tensor)>,
}

impl Weights {
    pub(super) fn load(files: &Files) -> Result<Self, EngineError> {
        let path = files.require_any(&[SINGLE, INDEX])?;
        let shards = if path.ends_with(INDEX) {
            let index: Index = read_json(&path)?;
            let names: BTreeSet<_> = index.weight_map.into_values().collect();
            if let Some(name) = names.iter().find(|name| name.contains(['/', '\\'])) {
                let problem = format!("the shard {name:?} is not in the model's own folder");
                return Err(EngineError::broken(&path, problem));
            }
            let paths = names.iter().map(|name| files.require(name));
            paths.collect::<Result<_, _>>()?
        } else {
            vec![path.clone()]
        };
        let mut tensors = HashMap::new();
        for shard in shards {
            let bytes = std::fs::read(&shard).map_err(|e| EngineError::broken(&shard, e))?;
            let file = SafeTensors::deserialize(&bytes)
                .map_err(|e| EngineError::broken(&shard, format!("not valid safetensors ({e})")))?;
            for (name, view) in file.iter() {
                let numbers = floats(view.dtype(), view.data()).ok_or_else(|| {
                    let problem = format!("{name} is {}, not BF16, F16 or F32", view.dtype());
                    EngineError::broken(&shard, problem)
                })?;
                let tensor = match *view.shape() {
                    [_, inputs] if inputs > 0 => Tensor::Matrix(Matrix::new(&numbers, inputs)),
                    _ => Tensor::Vector(numbers),
                };
                tensors.insert(name.to_owned(), (view.shape().to_vec(), tensor));
            }
        }
        Ok(Self { path, tensors })
    }

    pub(super) fn vector(&mut self, name: &str, size: usize) -> Result<Vec<f32>, EngineError> {
        match self.tensors.remove(&format!("{name}.weight")) {
            Some((shape, Tensor::Vector(vector))) if shape == [size] => Ok(vector),
            _ => Err(self.lacks(name, &[size])),
        }
    }

    pub(super) fn matrix(&mut self, name: &str, size: [usize; 2]) -> Result<Matrix, EngineError> {
        match self.tensors.remove(&format!("{name}.weight")) {
            Some((shape, Tensor::Matrix(matrix))) if shape == size => Ok(matrix),
            _ => Err(self.lacks(name, &size)),
        }
    }

    fn lacks(&self, name: &str, shape: &[usize]) -> EngineError {
        let problem = format!("no tensor {name}.weight of shape {shape:?}, as config.json implies");
        EngineError::broken(&self.path, problem)
    }
}

fn floats(kind: Dtype, bytes: &[u8]) -> Option<Vec<f32>> {
    let pairs = bytes.as_chunks().0.iter();
    let fours = bytes.as_chunks().0.iter();
    Some(match kind {
        Dtype::BF16 => pairs.map(|b| bf16::from_le_bytes(*b).to_f32()).collect(),
        Dtype::F16 => pairs.map(|b| f16::from_le_bytes(*b).to_f32()).collect(),
        Dtype::F32 => fours.map(|b| f32::from_le_bytes(*b)).collect(),
        _ => return None,
    })
}
