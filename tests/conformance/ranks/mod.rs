//! What is particular to several ranks. All of it holds on one, too.

mod collectives;
mod distributions;
mod fields;
mod large;
mod sums;
