//! The core of relama: contexts, arrays, function groups and the kernel language.
//!
//! Programs use it through the `relama` crate. A new kind of context needs only this one; see
//! [`backend`].

pub mod array;
pub mod backend;
mod context;
mod dictionary;
mod error;
mod graph;
pub mod groups;
pub mod kernel;
mod lanes;
mod list;
mod number;
pub mod ranks;
mod report;
mod source;
mod tensor;
pub mod timers;
mod value;

pub use array::{
    BorrowedArray, DeviceScalar, DeviceScalars, LatticeArray, Layout, ReadAccess, Writable,
    WriteAccess,
};
pub use context::{Context, Fallback, FallbackPolicy, NodeShare, Statistics, Token, Traffic};
pub use error::{Error, Result};
pub use groups::Interface;
pub use kernel::{Kernel, Site};
pub use lanes::{Isa, Lanes};
pub use num_complex::Complex;
pub use number::{Element, Integer, Primitive, PrimitiveType, Real, Scalar};
pub use report::{Report, Status};
pub use tensor::{Each, Matrix, SiteVector, Square, Tensor, Times};
pub use value::{Mask, Value};
