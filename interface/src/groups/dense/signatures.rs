//! The function types of the dense slots, and how a [`Routine`] of each is called.

use super::{Dimensions, Operand, Side, Triangle};
use crate::groups::Routine;
use crate::{Context, Element, ReadAccess, Result, WriteAccess};

/// y = α·op(A)·x + β·y.
pub type Gemv<T> =
    fn(&Context, T, Operand<'_, T>, &ReadAccess<'_, T>, T, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<Gemv<T>> {
    /// Runs the routine.
    pub fn call(
        &self,
        alpha: T,
        a: Operand<'_, T>,
        x: &ReadAccess<'_, T>,
        beta: T,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        let guards = self.check([a.access.context(), x.context(), y.context()]);
        self.invoke(guards, |f, context| f(context, alpha, a, x, beta, y))
    }
}

/// C = α·op(A)·op(B) + β·C. The dimensions are those of C.
pub type Gemm<T> = fn(
    &Context,
    T,
    Operand<'_, T>,
    Operand<'_, T>,
    T,
    &mut WriteAccess<'_, T>,
    Dimensions,
) -> Result<()>;

impl<T: Element> Routine<Gemm<T>> {
    /// Runs the routine.
    pub fn call(
        &self,
        alpha: T,
        a: Operand<'_, T>,
        b: Operand<'_, T>,
        beta: T,
        c: &mut WriteAccess<'_, T>,
        dimensions: Dimensions,
    ) -> Result<()> {
        let guards = self.check([a.access.context(), b.access.context(), c.context()]);
        self.invoke(guards, |f, context| f(context, alpha, a, b, beta, c, dimensions))
    }
}

/// C = α·op(A) + β·op(B), from the terms (α, A) and (β, B). The dimensions are those of C.
pub type Geam<T> = fn(
    &Context,
    (T, Operand<'_, T>),
    (T, Operand<'_, T>),
    &mut WriteAccess<'_, T>,
    Dimensions,
) -> Result<()>;

impl<T: Element> Routine<Geam<T>> {
    /// Runs the routine.
    pub fn call(
        &self,
        a: (T, Operand<'_, T>),
        b: (T, Operand<'_, T>),
        c: &mut WriteAccess<'_, T>,
        dimensions: Dimensions,
    ) -> Result<()> {
        let guards = self.check([a.1.access.context(), b.1.access.context(), c.context()]);
        self.invoke(guards, |f, context| f(context, a, b, c, dimensions))
    }
}

/// Overwrites B with the solution of a triangular system. The dimensions are those of B.
pub type Trsm<T> = fn(
    &Context,
    Side,
    Triangle,
    T,
    Operand<'_, T>,
    &mut WriteAccess<'_, T>,
    Dimensions,
) -> Result<()>;

impl<T: Element> Routine<Trsm<T>> {
    /// Runs the routine.
    pub fn call(
        &self,
        side: Side,
        triangle: Triangle,
        alpha: T,
        a: Operand<'_, T>,
        b: &mut WriteAccess<'_, T>,
        dimensions: Dimensions,
    ) -> Result<()> {
        let guards = self.check([a.access.context(), b.context()]);
        self.invoke(guards, |f, context| f(context, side, triangle, alpha, a, b, dimensions))
    }
}

/// Overwrites a matrix with its factors, and gives the order of their rows.
pub type Factorise<T> =
    fn(&Context, &mut WriteAccess<'_, T>, Dimensions, &mut WriteAccess<'_, u32>) -> Result<()>;

impl<T: Element> Routine<Factorise<T>> {
    /// Runs the routine.
    pub fn call(
        &self,
        a: &mut WriteAccess<'_, T>,
        dimensions: Dimensions,
        order: &mut WriteAccess<'_, u32>,
    ) -> Result<()> {
        let guards = self.check([a.context(), order.context()]);
        self.invoke(guards, |f, context| f(context, a, dimensions, order))
    }
}

/// X = A⁻¹·op(B), from the factors of A and the order of their rows. The dimensions are those of X.
pub type SolveFactors<T> = fn(
    &Context,
    Operand<'_, T>,
    &ReadAccess<'_, u32>,
    Operand<'_, T>,
    &mut WriteAccess<'_, T>,
    Dimensions,
) -> Result<()>;

impl<T: Element> Routine<SolveFactors<T>> {
    /// Runs the routine.
    pub fn call(
        &self,
        factors: Operand<'_, T>,
        order: &ReadAccess<'_, u32>,
        b: Operand<'_, T>,
        x: &mut WriteAccess<'_, T>,
        dimensions: Dimensions,
    ) -> Result<()> {
        let guards = self.check([
            factors.access.context(),
            order.context(),
            b.access.context(),
            x.context(),
        ]);
        self.invoke(guards, |f, context| f(context, factors, order, b, x, dimensions))
    }
}

/// Changes one matrix.
pub type MatrixInPlace<T> = fn(&Context, &mut WriteAccess<'_, T>, Dimensions) -> Result<()>;

impl<T: Element> Routine<MatrixInPlace<T>> {
    /// Runs the routine.
    pub fn call(&self, a: &mut WriteAccess<'_, T>, dimensions: Dimensions) -> Result<()> {
        let guards = self.check([a.context()]);
        self.invoke(guards, |f, context| f(context, a, dimensions))
    }
}
