//! File formats: bytes to and from plain local data.

mod format;
mod input;
pub mod lattice;
pub mod lime;
pub mod matrix;
pub mod matrix_market;
mod memory;
mod npy;
mod number;
mod output;
mod progress;
mod shared_output;
mod sites;
mod text;

pub use format::Format;
pub use input::check_shareable;
pub use lattice::xml::escape as escape_xml;
pub use output::{check_writable, write_file};
pub use progress::bytes_moved;
