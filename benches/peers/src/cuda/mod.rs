//! cuSPARSE and cuBLAS on the first CUDA device.

mod bandwidth;
mod cg;
mod dense;
mod device;
mod launch;
mod product;

pub use bandwidth::{Bandwidth, bandwidth};
pub use cg::cg;
pub use dense::{Dense, dense};
pub use launch::launch_seconds;
pub use product::product;
