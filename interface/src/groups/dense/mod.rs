//! What the `blas2` and `blas3` groups share: descriptors, algorithms and the calls of their slots.

mod block;
pub(super) mod defaults;
mod device;
mod dimensions;
mod host;
mod lu;
mod product;
pub(super) mod signatures;
mod sum;
mod triangular;

pub use block::Block;
pub use dimensions::{Dimensions, Op, Operand, Side, Triangle};
pub use product::DeviceGemm;
