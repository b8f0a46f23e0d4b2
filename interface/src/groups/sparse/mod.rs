//! The `sparse` group. Rows differ in length, so each format has a host form and a device form of
//! its product.

mod csr;
mod listed;
mod product;
mod sliced;

use super::Routine;
use super::signatures::{AddProduct, AddQuadratic, Apply, Quadratic};
use crate::{Context, Error, Result, Scalar};
pub use csr::Csr;
pub use listed::ListedRows;
use product::{Multiply, Product};
pub use sliced::Sliced;

/// Sparse matrix products, on plain arrays.
#[derive(Clone, Copy)]
pub struct Sparse<'c>(pub(super) &'c Context);

/// One rank's matrix in some storage format.
pub trait Format<T: Scalar>: Multiply<T> + 'static {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// The number of columns.
    fn columns(&self) -> usize;

    /// The bytes that a product reads of it.
    fn bytes(&self) -> usize;

    /// Brings it to `context` ahead of its first product there.
    fn prefetch(&self, context: &Context) -> Result<()>;
}

impl Sparse<'_> {
    /// y = α·A·x + β·y.
    pub fn apply<T: Scalar, A: Format<T>>(self) -> Routine<Apply<T, A>> {
        Routine::resolve::<T>(self.0, "sparse.apply", |context, alpha, a, x, beta, y| {
            Product::run(context, alpha, a, x, beta, y, None)
        })
    }

    /// y = A·x and form = Re xᴴy, in one pass over a square matrix.
    pub fn quadratic<T: Scalar, A: Format<T>>(self) -> Routine<Quadratic<T, A, T::Real>> {
        Routine::resolve::<T>(self.0, "sparse.quadratic", |context, a: &A, x, y, form| {
            if a.rows() != a.columns() {
                return Err(Error::shape(
                    "a square matrix",
                    format_args!("{} × {}", a.rows(), a.columns()),
                ));
            }
            Product::run(context, T::one(), a, x, T::zero(), y, Some((form, x)))
        })
    }

    /// y += α·A·x, visiting only the rows of A that have entries.
    pub fn add_rows<T: Scalar>(self) -> Routine<AddProduct<T, ListedRows<T>>> {
        Routine::resolve::<T>(
            self.0,
            "sparse.add_rows",
            |context, a: &ListedRows<T>, alpha, x, y| {
                Product::run(context, alpha, &a.0, x, T::one(), y, None)
            },
        )
    }

    /// y += A·x and form += Re wᴴAx, in the same way. After [`quadratic`](Self::quadratic) on a
    /// rank's own columns, with x the halo of w, it completes the rank's share of both.
    pub fn add_rows_quadratic<T: Scalar>(self) -> Routine<AddQuadratic<T, ListedRows<T>, T::Real>> {
        Routine::resolve::<T>(
            self.0,
            "sparse.add_rows_quadratic",
            |context, a: &ListedRows<T>, x, w, y, form| {
                Product::run(context, T::one(), &a.0, x, T::one(), y, Some((form, w)))
            },
        )
    }
}
