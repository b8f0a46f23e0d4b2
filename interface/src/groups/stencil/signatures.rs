//! The function types that only the `stencil` group has.

use super::{Adjacency, Face};
use crate::groups::{Combiner, Routine};
use crate::{Context, Element, ReadAccess, Result, Tensor, WriteAccess};

/// Overwrites y from the neighbours in x.
pub type OverNeighbours<T, S> =
    fn(&Context, &Adjacency<S>, &ReadAccess<'_, T>, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element, S: Tensor<Element = T>> Routine<OverNeighbours<T, S>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        adjacency: &Adjacency<S>,
        x: &ReadAccess<'_, T>,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| {
            f(context, adjacency, x, y)
        })
    }
}

/// Overwrites y from one neighbour in x.
pub type Shift<T, S> =
    fn(&Context, &Adjacency<S>, usize, &ReadAccess<'_, T>, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element, S: Tensor<Element = T>> Routine<Shift<T, S>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        adjacency: &Adjacency<S>,
        point: usize,
        x: &ReadAccess<'_, T>,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| {
            f(context, adjacency, point, x, y)
        })
    }
}

/// Overwrites a buffer from a face of x.
pub type Pack<T> = fn(&Context, &Face, &ReadAccess<'_, T>, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<Pack<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        face: &Face,
        x: &ReadAccess<'_, T>,
        buffer: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), buffer.context()]), |f, context| {
            f(context, face, x, buffer)
        })
    }
}

/// Changes a face of y by a buffer.
pub type Unpack<T> =
    fn(&Context, Combiner, &Face, &ReadAccess<'_, T>, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<Unpack<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        combiner: Combiner,
        face: &Face,
        buffer: &ReadAccess<'_, T>,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([buffer.context(), y.context()]), |f, context| {
            f(context, combiner, face, buffer, y)
        })
    }
}
