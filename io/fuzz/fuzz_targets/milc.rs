//! MILC files.

#![no_main]

use relama_fuzz::{check, seed};
use relama_io::Format::Milc;

libfuzzer_sys::fuzz_target!(init: seed(Milc), |bytes: &[u8]| check(Milc, bytes));
