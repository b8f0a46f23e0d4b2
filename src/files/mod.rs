//! Vectors, fields and gauge fields to and from files.

mod reader;
mod vector;
mod writer;

pub use reader::{LatticeReader, Loaded};
pub use writer::{ScidacWriter, WriteOptions};
