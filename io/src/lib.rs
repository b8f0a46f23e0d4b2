//! File formats: bytes to and from plain local data.

pub mod matrix_market;
mod memory;
mod output;
mod text;

pub use output::check_writable;
