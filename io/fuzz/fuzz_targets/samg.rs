//! SAMG files.

#![no_main]

use relama_fuzz::{check, seed};
use relama_io::Format::Samg;

libfuzzer_sys::fuzz_target!(init: seed(Samg), |bytes: &[u8]| check(Samg, bytes));
