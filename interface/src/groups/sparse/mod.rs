//! The `sparse` group. Rows differ in length, so each format has a host form and a device form of
//! its product.

mod blocks;
mod calls;
mod classic;
mod csr;
mod diagonals;
mod listed;
mod packed;
mod product;
mod ragged;
mod select;
pub(super) mod signatures;

use super::Routine;
use super::signatures::{
    AddMatrixProduct, AddProduct, AddQuadratic, Apply, ApplyMany, Quadratic, Sweep,
};
use crate::{Context, Error, LatticeArray, Result, Scalar};
use calls::{beside_y, run};
pub use csr::{Csr, CsrView, Listing, RowAccumulator};
pub use listed::ListedRows;
pub use packed::{Arrangement, Packed, Storage};
use product::{Finish, Multiply};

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

/// The addresses on `context` of the arrays of a format, and of its values.
fn addresses<T: Scalar>(
    arrays: [&LatticeArray<u32>; 3],
    values: &LatticeArray<T>,
    context: &Context,
) -> Result<[usize; 4]> {
    let [first, second, third] = arrays.map(|array| array.raw().fetch(context));
    Ok([first?, second?, third?, values.raw().fetch(context)?])
}

fn check_square<T: Scalar>(a: &impl Format<T>) -> Result<()> {
    let (rows, columns) = (a.rows(), a.columns());
    if rows == columns {
        Ok(())
    } else {
        Err(Error::shape("a square matrix", format_args!("{rows} × {columns}")))
    }
}

impl Sparse<'_> {
    /// y = α·A·x + β·y.
    pub fn apply<T: Scalar, A: Format<T>>(self) -> Routine<Apply<T, A>> {
        Routine::resolve::<T>(self.0, "sparse.apply", |context, alpha, a, x, beta, y| {
            run(context, a, x, (y, !T::is_zero(&beta)), |w| Finish::Scaled { alpha, beta, w })
        })
    }

    /// yₖ = A·xₖ for each k, with one pass over the matrix for every four.
    pub fn apply_many<T: Scalar, A: Format<T>>(self) -> Routine<ApplyMany<T, A>> {
        Routine::resolve::<T>(self.0, "sparse.apply_many", |context, a: &A, xs, ys| {
            calls::many(context, a, xs, ys)
        })
    }

    /// y = b − α·A·x, from [x, b].
    pub fn residual<T: Scalar, A: Format<T>>(self) -> Routine<Sweep<T, A, 2>> {
        Routine::resolve::<T>(self.0, "sparse.residual", |context, alpha: T, a, [x, b], y| {
            let w = beside_y(a, "b", b)?;
            run(context, a, x, (y, false), |_| Finish::Scaled { alpha: -alpha, beta: T::one(), w })
        })
    }

    /// A Jacobi sweep, y = x + α·D·(b − A·x), from [x, b, D]. D is the inverse of the diagonal.
    pub fn jacobi<T: Scalar, A: Format<T>>(self) -> Routine<Sweep<T, A, 3>> {
        Routine::resolve::<T>(self.0, "sparse.jacobi", |context, alpha, a, [x, b, factors], y| {
            check_square(a)?;
            let (w, b, factors) =
                (x.address(), Some(beside_y(a, "b", b)?), beside_y(a, "D", factors)?);
            run(context, a, x, (y, false), |_| Finish::Relaxed { alpha, w, factors, b })
        })
    }

    /// y = A·x and form = Re xᴴy, in one pass over a square matrix.
    pub fn quadratic<T: Scalar, A: Format<T>>(self) -> Routine<Quadratic<T, A, T::Real>> {
        Routine::resolve::<T>(self.0, "sparse.quadratic", |context, a: &A, x, y, form| {
            check_square(a).and_then(|()| calls::with_form(context, a, [x, x], (y, false), form))
        })
    }

    /// y += α·A·x, visiting only the rows of A that have entries.
    pub fn add_rows<T: Scalar>(self) -> Routine<AddProduct<T, ListedRows<T>>> {
        Routine::resolve::<T>(
            self.0,
            "sparse.add_rows",
            |context, a: &ListedRows<T>, alpha, x, y| {
                run(context, &a.0, x, (y, true), |w| Finish::Scaled { alpha, beta: T::one(), w })
            },
        )
    }

    /// y −= α·D·A·x in the same way, from [x, D]. After [`jacobi`](Self::jacobi) on a rank's own
    /// columns, with x the halo, it completes the sweep.
    pub fn add_rows_jacobi<T: Scalar>(self) -> Routine<Sweep<T, ListedRows<T>, 2>> {
        Routine::resolve::<T>(
            self.0,
            "sparse.add_rows_jacobi",
            |context, alpha, a: &ListedRows<T>, [x, factors], y| {
                let factors = beside_y(&a.0, "D", factors)?;
                run(context, &a.0, x, (y, true), |w| Finish::Relaxed { alpha, w, factors, b: None })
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
                calls::with_form(context, &a.0, [x, w], (y, true), form)
            },
        )
    }

    /// C += A·B, at the places that C has. If there is a list, column j of C takes the column of B
    /// that the list has at j, or nothing if B has no such column.
    pub fn add_product<T: Scalar>(self) -> Routine<AddMatrixProduct<T>> {
        Routine::resolve::<T>(self.0, "sparse.add_product", csr::add_product)
    }
}
