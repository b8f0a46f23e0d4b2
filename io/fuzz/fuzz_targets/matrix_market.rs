//! Matrix Market files.

#![no_main]

use relama_fuzz::{check, seed};
use relama_io::Format::MatrixMarket;

libfuzzer_sys::fuzz_target!(init: seed(MatrixMarket), |bytes: &[u8]| check(MatrixMarket, bytes));
