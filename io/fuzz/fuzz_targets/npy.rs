//! NumPy files.

#![no_main]

use relama_fuzz::{check, seed};
use relama_io::Format::Npy;

libfuzzer_sys::fuzz_target!(init: seed(Npy), |bytes: &[u8]| check(Npy, bytes));
