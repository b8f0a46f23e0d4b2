//! LIME, SciDAC, ILDG and ETMC files.

#![no_main]

use relama_fuzz::{check, seed};
use relama_io::Format::Scidac;

libfuzzer_sys::fuzz_target!(init: seed(Scidac), |bytes: &[u8]| check(Scidac, bytes));
