//! What only the CUDA context has: its kernel cache on disk.

use std::path::Path;
use std::time::SystemTime;

use relama::backend::DiskCache;
use relama::prelude::*;
use relama::{CudaOptions, Result};

use crate::harness::{WORLD, available};

/// Runs one kernel on a new context, and gives the size and the time of each file in the cache.
fn run(folder: &Path) -> Result<Vec<(u64, SystemTime)>> {
    let context =
        CudaOptions { device: 0, cache: DiskCache::in_folder(folder) }.open(&Context::host()?)?;
    assert_eq!((3.0 * &Vector::from_slice(&[1.0, 2.0], WORLD, &context)?).sum()?, 9.0);
    let files = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|file| file.unwrap().metadata().unwrap());
    Ok(files.map(|file| (file.len(), file.modified().unwrap())).collect())
}

#[test]
fn a_second_run_compiles_nothing_and_a_damaged_cache_does_no_harm() -> Result<()> {
    if available("cuda", Context::cuda(0)).is_none() {
        return Ok(());
    }
    let folder = tempfile::tempdir().unwrap();
    let first = run(folder.path())?;
    assert_eq!((first.len(), run(folder.path())?), (1, first.clone()));

    let entry = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    std::fs::File::options().write(true).open(&entry).unwrap().set_len(100).unwrap();
    assert_eq!(run(folder.path())?[0].0, first[0].0);
    assert_eq!(run(&entry.join("cannot be made"))?, []);
    Ok(())
}
