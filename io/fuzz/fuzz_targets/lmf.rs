//! `.lmf` files.

#![no_main]

use relama_fuzz::{check, seed};
use relama_io::Format::Lmf;

libfuzzer_sys::fuzz_target!(init: seed(Lmf), |bytes: &[u8]| check(Lmf, bytes));
