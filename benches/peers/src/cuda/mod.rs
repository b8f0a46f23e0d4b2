//! cuSPARSE and cuBLAS on the first CUDA device.

mod bandwidth;
mod cg;
mod device;
mod product;

pub use bandwidth::{Bandwidth, bandwidth};
pub use cg::cg;
