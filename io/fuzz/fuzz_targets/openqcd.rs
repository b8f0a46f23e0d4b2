//! openQCD files.

#![no_main]

use relama_fuzz::{check, seed};
use relama_io::Format::OpenQcd;

libfuzzer_sys::fuzz_target!(init: seed(OpenQcd), |bytes: &[u8]| check(OpenQcd, bytes));
