//! The numbers that arrays hold and kernels compute with.

mod element;
mod operation;
mod primitive;

pub use element::{Element, Scalar};
pub use operation::{Arithmetic, Comparison, Function, Function2, IntegerOp, Reduction};
pub use primitive::{Integer, Machine, OnPrimitive, Primitive, PrimitiveType, Real};
