//! The function types of the slots, and how a [`Routine`] of each is called.
//!
//! A function's first argument is the context on which it runs, where its guards hold their data.

use super::Routine;
pub use super::dense::signatures::*;
pub use super::sparse::signatures::*;
pub use super::stencil::signatures::*;
pub use super::utils::signatures::*;
use crate::{Context, DeviceScalar, Element, ReadAccess, Result, WriteAccess};

/// Changes one array.
pub type InPlace<T> = fn(&Context, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<InPlace<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, x: &mut WriteAccess<'_, T>) -> Result<()> {
        self.invoke(self.check([x.context()]), |f, context| f(context, x))
    }
}

/// Changes one array by a scalar.
pub type WithScalar<T> = fn(&Context, T, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<WithScalar<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, alpha: T, x: &mut WriteAccess<'_, T>) -> Result<()> {
        self.invoke(self.check([x.context()]), |f, context| f(context, alpha, x))
    }
}

/// Overwrites y from x.
pub type Assign<T, U = T> = fn(&Context, &ReadAccess<'_, T>, &mut WriteAccess<'_, U>) -> Result<()>;

impl<T: Element, U: Element> Routine<Assign<T, U>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, x: &ReadAccess<'_, T>, y: &mut WriteAccess<'_, U>) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| f(context, x, y))
    }
}

/// Changes two arrays.
pub type Swap<T> = fn(&Context, &mut WriteAccess<'_, T>, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<Swap<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, x: &mut WriteAccess<'_, T>, y: &mut WriteAccess<'_, T>) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| f(context, x, y))
    }
}

/// Changes y by a scalar and x.
pub type Axpy<T> = fn(&Context, T, &ReadAccess<'_, T>, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<Axpy<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, alpha: T, x: &ReadAccess<'_, T>, y: &mut WriteAccess<'_, T>) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| f(context, alpha, x, y))
    }
}

/// Overwrites z from two scaled arrays.
pub type Axpby<T> = fn(
    &Context,
    T,
    &ReadAccess<'_, T>,
    T,
    &ReadAccess<'_, T>,
    &mut WriteAccess<'_, T>,
) -> Result<()>;

impl<T: Element> Routine<Axpby<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        alpha: T,
        x: &ReadAccess<'_, T>,
        beta: T,
        y: &ReadAccess<'_, T>,
        z: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context(), z.context()]), |f, context| {
            f(context, alpha, x, beta, y, z)
        })
    }
}

/// Reduces one array to an `R`.
pub type Reduce<T, R> = fn(&Context, &ReadAccess<'_, T>) -> Result<R>;

impl<T: Element, R: 'static> Routine<Reduce<T, R>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, x: &ReadAccess<'_, T>) -> Result<R> {
        self.invoke(self.check([x.context()]), |f, context| f(context, x))
    }
}

/// Reduces two arrays to a scalar.
pub type Dot<T, R = T> = fn(&Context, &ReadAccess<'_, T>, &ReadAccess<'_, T>) -> Result<R>;

impl<T: Element, R: 'static> Routine<Dot<T, R>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, x: &ReadAccess<'_, T>, y: &ReadAccess<'_, T>) -> Result<R> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| f(context, x, y))
    }
}

/// Applies a descriptor `A`: y = α·A·x + β·y. If β is 0, y is not read.
pub type Apply<T, A> =
    fn(&Context, T, &A, &ReadAccess<'_, T>, T, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element, A: 'static> Routine<Apply<T, A>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        alpha: T,
        a: &A,
        x: &ReadAccess<'_, T>,
        beta: T,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| {
            f(context, alpha, a, x, beta, y)
        })
    }
}

/// Applies a descriptor `A`, and reduces in the same pass: y = A·x, form = Re xᴴy.
pub type Quadratic<T, A, R> = fn(
    &Context,
    &A,
    &ReadAccess<'_, T>,
    &mut WriteAccess<'_, T>,
    DeviceScalar<'_, R>,
) -> Result<()>;

impl<T: Element, A: 'static, R: Element> Routine<Quadratic<T, A, R>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        a: &A,
        x: &ReadAccess<'_, T>,
        y: &mut WriteAccess<'_, T>,
        form: DeviceScalar<'_, R>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| f(context, a, x, y, form))
    }
}

/// Adds the product of a descriptor `A`: y += α·A·x.
pub type AddProduct<T, A> =
    fn(&Context, &A, T, &ReadAccess<'_, T>, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element, A: 'static> Routine<AddProduct<T, A>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        a: &A,
        alpha: T,
        x: &ReadAccess<'_, T>,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| f(context, a, alpha, x, y))
    }
}

/// Adds a product and its form: y += A·x, form += Re wᴴAx.
pub type AddQuadratic<T, A, R> = fn(
    &Context,
    &A,
    &ReadAccess<'_, T>,
    &ReadAccess<'_, T>,
    &mut WriteAccess<'_, T>,
    DeviceScalar<'_, R>,
) -> Result<()>;

impl<T: Element, A: 'static, R: Element> Routine<AddQuadratic<T, A, R>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        a: &A,
        x: &ReadAccess<'_, T>,
        w: &ReadAccess<'_, T>,
        y: &mut WriteAccess<'_, T>,
        form: DeviceScalar<'_, R>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), w.context(), y.context()]), |f, context| {
            f(context, a, x, w, y, form)
        })
    }
}
