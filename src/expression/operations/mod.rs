//! The operations of expressions, as types. Each forwards to [`Value`].
//!
//! Implement one of the two traits to use a function of your own through
//! [`map`](super::Expression::map) or [`zip`](super::Expression::zip).

mod binary;
mod unary;

use crate::{Lanes, Tensor, Value};
pub use binary::*;
pub use unary::*;

/// A function of one site tensor.
pub trait UnaryOperation<S: Tensor>: 'static {
    /// The result.
    type Output: Tensor;

    /// Computes it.
    fn apply<L: Lanes>(x: Value<S, L>) -> Value<Self::Output, L>;
}

/// A function of two site tensors.
pub trait BinaryOperation<A: Tensor, B: Tensor>: 'static {
    /// The result.
    type Output: Tensor;

    /// Computes it.
    fn apply<L: Lanes>(a: Value<A, L>, b: Value<B, L>) -> Value<Self::Output, L>;
}
