//! PETSc files.

#![no_main]

use relama_fuzz::{check, seed};
use relama_io::Format::Petsc;

libfuzzer_sys::fuzz_target!(init: seed(Petsc), |bytes: &[u8]| check(Petsc, bytes));
