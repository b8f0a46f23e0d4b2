//! Files, on any number of ranks. Each parser's own tests are in `io/tests`.

mod corpus;
mod fields;
mod gauge;
mod matrices;

use std::path::Path;

use relama::io::lime;
use relama::prelude::*;
use relama::{Isa, Result};

use crate::harness::world;

fn host() -> Context {
    crate::harness::host(2, Isa::best())
}

/// Makes a file that all ranks then see.
fn put(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    world().barrier()?;
    if world().rank() == 0 {
        std::fs::write(path, bytes).unwrap();
    }
    world().barrier()
}

fn get(path: &Path) -> Vec<u8> {
    std::fs::read(path).unwrap()
}

fn noise([x, y, z, t]: [usize; 4], index: usize) -> f64 {
    ((x + 10 * y + 100 * z + 1000 * t) as f64 + 0.37 * index as f64).sin()
}

fn numbers<S: Tensor<Primitive = f64>>(tensors: &[S]) -> &[f64] {
    bytemuck::cast_slice(tensors)
}

fn put_lime(path: &Path, records: &[(&str, &[u8])]) -> Result<()> {
    lime::Writer::create(path, world())?.message(records)?.finish()
}
