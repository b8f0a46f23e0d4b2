//! Lazy expressions over vectors and fields. One statement is one kernel, with no temporaries.
//!
//! ```
//! use relama::prelude::*;
//!
//! # fn main() -> relama::Result<()> {
//! let (context, world) = (Context::best()?, Communicator::world()?);
//! let lattice = Lattice::new([4, 4, 4, 8], &world)?;
//! let a = Field::filled(&lattice, Matrix::<Complex<f64>, 3, 3>::identity(), &context)?;
//! let mut c = a.zeros_like()?;
//!
//! c.assign(&a * &a + a.shift(X, 1).adjoint())?;
//! c.update(|c| &a * &a + 2.0 * c)?;
//! assert_eq!(c.trace().re().sum()?, 5.0 * 3.0 * 512.0);
//! # Ok(())
//! # }
//! ```
//!
//! An operand is a field or a vector by `&`, a plain tensor, a [`uniform`] device scalar, or
//! another expression. `*` is the product of the site tensors. A number on the left of an operator
//! is an `f64`, which is rounded to the expression's precision; on the right it has that precision
//! already. Numbers are passed to the kernel, so new ones compile nothing.
//!
//! The field that is being updated cannot be shifted, since other threads may have overwritten
//! its neighbours:
//!
//! ```compile_fail,E0277
//! # use relama::prelude::*;
//! # fn smooth(field: &mut Field<f64, 2>) -> relama::Result<()> {
//! field.update(|field| field + field.shift(X, 1))
//! # }
//! ```

mod formula;
mod methods;
pub mod operations;
mod operators;
mod shift;
mod statements;

use std::marker::PhantomData;

use crate::distributed::PackingOf;
use crate::kernel::{Argument, In, Param, Uniform};
use crate::{DeviceScalar, Distributed, Element, Geometry, Tensor};
pub use formula::{Binary, Choice, Current, Formula, Leaf, Neighbour, Unary};
pub use methods::Expression;
pub use shift::{Shift, ShiftedField};
pub use statements::UpdateId;

/// A formula `F`, which is only a type, and the arguments `A` of its leaves.
#[must_use = "an expression does nothing until it is assigned or reduced"]
pub struct Expr<F, A> {
    arguments: A,
    formula: PhantomData<F>,
}

impl<F, A> Expr<F, A> {
    #[inline]
    pub(crate) fn new(arguments: A) -> Self {
        Self { arguments, formula: PhantomData }
    }
}

impl<F, A: Copy> Copy for Expr<F, A> {}
impl<F, A: Copy> Clone for Expr<F, A> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Anything that can stand in an expression.
#[diagnostic::on_unimplemented(note = "fields and vectors enter an expression by `&`")]
pub trait Operand: Sized {
    /// Its tensor at each site.
    type Site: Tensor;
    /// How a kernel computes it.
    type Formula: Formula<Site = Self::Site>;
    /// What a launch passes for it.
    type Arguments: Argument<<Self::Formula as Formula>::Parameters>;

    /// The arguments.
    fn into_arguments(self) -> Self::Arguments;
}

/// The operation `O` on the operand `A`.
pub type Mapped<O, A> = Expr<Unary<O, <A as Operand>::Formula>, <A as Operand>::Arguments>;

/// The operation `O` on the operands `A` and `B`.
pub type Zipped<O, A, B> = Expr<
    Binary<O, <A as Operand>::Formula, <B as Operand>::Formula>,
    (<A as Operand>::Arguments, <B as Operand>::Arguments),
>;

#[inline]
fn zip<O, A: Operand, B: Operand>(a: A, b: B) -> Zipped<O, A, B> {
    Expr::new((a.into_arguments(), b.into_arguments()))
}

/// The same tensor at every site. It lets a number of a generic type stand on the left.
pub fn constant<S: Tensor>(value: S) -> Expr<Leaf<Param<S>>, S> {
    Expr::new(value)
}

/// A device scalar at every site. The host does not wait for its value.
pub fn uniform<T: Element>(
    scalar: DeviceScalar<'_, T>,
) -> Expr<Leaf<Uniform<T>>, DeviceScalar<'_, T>> {
    Expr::new(scalar)
}

impl<F: Formula, A: Argument<F::Parameters>> Operand for Expr<F, A> {
    type Site = F::Site;
    type Formula = F;
    type Arguments = A;

    #[inline]
    fn into_arguments(self) -> A {
        self.arguments
    }
}

impl<S: Tensor, G: Geometry> Operand for &Distributed<S, G> {
    type Site = S;
    type Formula = Leaf<In<S, PackingOf<S, G>>>;
    type Arguments = Self;

    #[inline]
    fn into_arguments(self) -> Self {
        self
    }
}

impl<S: Tensor> Operand for S {
    type Site = S;
    type Formula = Leaf<Param<S>>;
    type Arguments = S;

    #[inline]
    fn into_arguments(self) -> S {
        self
    }
}
