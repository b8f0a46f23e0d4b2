//! The function types that only the `utils` group has.

use super::{Binary, Combiner, Direction, Relation, Section, Unary};
use crate::groups::Routine;
use crate::{Context, Element, ReadAccess, Result, WriteAccess};

/// Overwrites x from a first value and a step.
pub type Sequence<T> = fn(&Context, T, T, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<Sequence<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, first: T, step: T, x: &mut WriteAccess<'_, T>) -> Result<()> {
        self.invoke(self.check([x.context()]), |f, context| f(context, first, step, x))
    }
}

/// Overwrites z from two arrays.
pub type Compose<T, U, V> =
    fn(&Context, &ReadAccess<'_, T>, &ReadAccess<'_, U>, &mut WriteAccess<'_, V>) -> Result<()>;

impl<T: Element, U: Element, V: Element> Routine<Compose<T, U, V>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        x: &ReadAccess<'_, T>,
        y: &ReadAccess<'_, U>,
        z: &mut WriteAccess<'_, V>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context(), z.context()]), |f, context| {
            f(context, x, y, z)
        })
    }
}

/// Overwrites y with a function of x.
pub type MapUnary<T> =
    fn(&Context, Unary, &ReadAccess<'_, T>, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<MapUnary<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        function: Unary,
        x: &ReadAccess<'_, T>,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| f(context, function, x, y))
    }
}

/// Changes x by a function.
pub type UpdateUnary<T> = fn(&Context, Unary, &mut WriteAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<UpdateUnary<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, function: Unary, x: &mut WriteAccess<'_, T>) -> Result<()> {
        self.invoke(self.check([x.context()]), |f, context| f(context, function, x))
    }
}

/// Overwrites z with a function of x and y.
pub type MapBinary<T> = fn(
    &Context,
    Binary,
    &ReadAccess<'_, T>,
    &ReadAccess<'_, T>,
    &mut WriteAccess<'_, T>,
) -> Result<()>;

impl<T: Element> Routine<MapBinary<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        function: Binary,
        x: &ReadAccess<'_, T>,
        y: &ReadAccess<'_, T>,
        z: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context(), z.context()]), |f, context| {
            f(context, function, x, y, z)
        })
    }
}

/// Changes x by a function of it and y.
pub type UpdateBinary<T> =
    fn(&Context, Binary, &mut WriteAccess<'_, T>, &ReadAccess<'_, T>) -> Result<()>;

impl<T: Element> Routine<UpdateBinary<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        function: Binary,
        x: &mut WriteAccess<'_, T>,
        y: &ReadAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| f(context, function, x, y))
    }
}

/// Changes x by a function of it and a scalar.
pub type UpdateScalar<T> = fn(&Context, Binary, &mut WriteAccess<'_, T>, T) -> Result<()>;

impl<T: Element> Routine<UpdateScalar<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, function: Binary, x: &mut WriteAccess<'_, T>, alpha: T) -> Result<()> {
        self.invoke(self.check([x.context()]), |f, context| f(context, function, x, alpha))
    }
}

/// Compares two arrays.
pub type All<T> = fn(&Context, &ReadAccess<'_, T>, Relation, &ReadAccess<'_, T>) -> Result<bool>;

impl<T: Element> Routine<All<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        x: &ReadAccess<'_, T>,
        relation: Relation,
        y: &ReadAccess<'_, T>,
    ) -> Result<bool> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| f(context, x, relation, y))
    }
}

/// Compares an array with a scalar.
pub type AllScalar<T> = fn(&Context, &ReadAccess<'_, T>, Relation, T) -> Result<bool>;

impl<T: Element> Routine<AllScalar<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, x: &ReadAccess<'_, T>, relation: Relation, alpha: T) -> Result<bool> {
        self.invoke(self.check([x.context()]), |f, context| f(context, x, relation, alpha))
    }
}

/// Changes a section of y by a section of x.
pub type Sections<T> = fn(
    &Context,
    Combiner,
    &ReadAccess<'_, T>,
    Section,
    &mut WriteAccess<'_, T>,
    Section,
) -> Result<()>;

impl<T: Element> Routine<Sections<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        combiner: Combiner,
        x: &ReadAccess<'_, T>,
        from: Section,
        y: &mut WriteAccess<'_, T>,
        to: Section,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), y.context()]), |f, context| {
            f(context, combiner, x, from, y, to)
        })
    }
}

/// Changes y at some indexes by x.
pub type Scatter<T> = fn(
    &Context,
    Combiner,
    &ReadAccess<'_, T>,
    &ReadAccess<'_, u32>,
    &mut WriteAccess<'_, T>,
) -> Result<()>;

impl<T: Element> Routine<Scatter<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        combiner: Combiner,
        x: &ReadAccess<'_, T>,
        indexes: &ReadAccess<'_, u32>,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        self.invoke(self.check([x.context(), indexes.context(), y.context()]), |f, context| {
            f(context, combiner, x, indexes, y)
        })
    }
}

/// Changes keys, and overwrites their permutation.
pub type Sort<T> =
    fn(&Context, Direction, &mut WriteAccess<'_, T>, &mut WriteAccess<'_, u32>) -> Result<()>;

impl<T: Element> Routine<Sort<T>> {
    /// Runs the routine.
    #[inline]
    pub fn call(
        &self,
        direction: Direction,
        keys: &mut WriteAccess<'_, T>,
        permutation: &mut WriteAccess<'_, u32>,
    ) -> Result<()> {
        self.invoke(self.check([keys.context(), permutation.context()]), |f, context| {
            f(context, direction, keys, permutation)
        })
    }
}

/// Checks indexes against a length.
pub type CheckIndexes = fn(&Context, &ReadAccess<'_, u32>, usize) -> Result<()>;

impl Routine<CheckIndexes> {
    /// Runs the routine.
    #[inline]
    pub fn call(&self, indexes: &ReadAccess<'_, u32>, len: usize) -> Result<()> {
        self.invoke(self.check([indexes.context()]), |f, context| f(context, indexes, len))
    }
}
