//! The function types of the `sparse` group that no other group has.

use super::Csr;
use crate::groups::Routine;
use crate::{Context, Element, ReadAccess, Result, Scalar, WriteAccess};

/// Makes y from a scalar, a descriptor `A` and `N` vectors.
pub type Sweep<T, A, const N: usize> =
    fn(&Context, T, &A, [&ReadAccess<'_, T>; N], &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element, A: 'static, const N: usize> Routine<Sweep<T, A, N>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        alpha: T,
        a: &A,
        inputs: [&ReadAccess<'_, T>; N],
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        let guards = self.check(inputs.map(ReadAccess::context)).and(self.check([y.context()]));
        self.invoke(guards, |f, context| f(context, alpha, a, inputs, y))
    }
}

/// Applies a descriptor `A` to several vectors: yₖ = A·xₖ.
pub type ApplyMany<T, A> =
    fn(&Context, &A, &[ReadAccess<'_, T>], &mut [WriteAccess<'_, T>]) -> Result<()>;

impl<T: Element, A: 'static> Routine<ApplyMany<T, A>> {
    /// Runs the routine.
    pub fn call(
        &self,
        a: &A,
        xs: &[ReadAccess<'_, T>],
        ys: &mut [WriteAccess<'_, T>],
    ) -> Result<()> {
        let guards =
            (xs.iter().map(ReadAccess::context).chain(ys.iter().map(WriteAccess::context)))
                .try_for_each(|guard| self.check([guard]));
        self.invoke(guards, |f, context| f(context, a, xs, ys))
    }
}

/// Adds to the values of C from A and B, where a list may give the column of B for each one of C.
pub type AddMatrixProduct<T> =
    fn(&Context, &Csr<T>, &Csr<T>, Option<&ReadAccess<'_, u32>>, &mut Csr<T>) -> Result<()>;

impl<T: Scalar> Routine<AddMatrixProduct<T>> {
    /// Runs the routine.
    pub fn call(
        &self,
        a: &Csr<T>,
        b: &Csr<T>,
        columns: Option<&ReadAccess<'_, u32>>,
        c: &mut Csr<T>,
    ) -> Result<()> {
        let guards = columns.iter().try_for_each(|columns| self.check([columns.context()]));
        self.invoke(guards, |f, context| f(context, a, b, columns, c))
    }
}
