//! Files, on any number of ranks. Each parser's own tests are in `io/tests`.

mod corpus;
mod fields;
mod matrices;

use std::path::Path;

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
