//! NERSC files.

#![no_main]

use relama_fuzz::{check, seed};
use relama_io::Format::Nersc;

libfuzzer_sys::fuzz_target!(init: seed(Nersc), |bytes: &[u8]| check(Nersc, bytes));
