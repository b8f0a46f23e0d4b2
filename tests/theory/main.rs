//! The conformance suite of lattice field theory. Its kernels are large and rest on nothing but the
//! kernel language, so it is a program of its own, which is built once and run on fewer rank counts.

mod examples;
mod fermion;
mod gauge;
#[allow(dead_code)]
#[path = "../conformance/harness.rs"]
mod harness;
mod physics;
#[allow(dead_code)]
#[path = "../conformance/reference.rs"]
mod reference;
