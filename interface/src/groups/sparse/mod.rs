//! The `sparse` group. Rows differ in length, so a product has a host form and a device form.

mod csr;
mod device;
mod host;

use super::Routine;
use super::signatures::{Apply, Quadratic};
use crate::{Context, DeviceScalar, Error, Layout, ReadAccess, Result, Scalar, WriteAccess};
pub use csr::Csr;

/// Sparse matrix products, on plain arrays.
#[derive(Clone, Copy)]
pub struct Sparse<'c>(pub(super) &'c Context);

impl Sparse<'_> {
    /// y = α·A·x + β·y.
    pub fn csr_apply<T: Scalar>(self) -> Routine<Apply<T, Csr<T>>> {
        Routine::resolve::<T>(self.0, "sparse.csr_apply", |context, alpha, a, x, beta, y| {
            Product { alpha, a, x, beta, form: None }.run(context, y)
        })
    }

    /// y = A·x and form = Re xᴴy, in one pass over a square matrix.
    pub fn csr_quadratic<T: Scalar>(self) -> Routine<Quadratic<T, Csr<T>, T::Real>> {
        Routine::resolve::<T>(self.0, "sparse.csr_quadratic", |context, a, x, y, form| {
            if a.rows() != a.columns() {
                return Err(Error::shape(
                    "a square matrix",
                    format_args!("{} × {}", a.rows(), a.columns()),
                ));
            }
            Product { alpha: T::one(), a, x, beta: T::zero(), form: Some(form) }.run(context, y)
        })
    }
}

/// The inputs of y = α·A·x + β·y, and where Re xᴴy goes if it is wanted.
struct Product<'a, T: Scalar> {
    alpha: T,
    a: &'a Csr<T>,
    x: &'a ReadAccess<'a, T>,
    beta: T,
    form: Option<DeviceScalar<'a, T::Real>>,
}

impl<T: Scalar> Product<'_, T> {
    fn run(self, context: &Context, y: &mut WriteAccess<'_, T>) -> Result<()> {
        let (rows, columns) = (self.a.rows(), self.a.columns());
        for (name, len, found) in [("x", columns, self.x.layout()), ("y", rows, y.layout())] {
            if found != (Layout::Plain { len }) {
                return Err(Error::shape(
                    format_args!("{name} of length {len} for a {rows} × {columns} matrix"),
                    found,
                ));
            }
        }
        if !self.beta.is_zero() {
            y.array_mut().raw().fetch(context)?;
        }
        if context.is_host() { host::run(self, context, y) } else { device::run(self, context, y) }
    }
}
