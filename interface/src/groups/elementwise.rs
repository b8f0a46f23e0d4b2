//! What elementwise kernels share, so that each is right on arrays of either layout.

use crate::array::{Rows, row_sites};
use crate::kernel::{Argument, Table};
use crate::{Context, Element, Kernel, Lanes, Layout, Result, Site, Value};

impl Context {
    /// Launches the form of `kernel` whose packing suits `layout`. For a real or an integer `T`
    /// the two forms are one.
    #[inline]
    pub(super) fn elementwise<T: Element, K, A>(
        &self,
        kernel: K,
        layout: Layout,
        arguments: A,
    ) -> Result<()>
    where
        K: Kernel<(T, Rows)> + Kernel<(T, T::Packing)>,
        A: Argument<<K as Kernel<(T, Rows)>>::Parameters>
            + Argument<<K as Kernel<(T, T::Packing)>>::Parameters>,
    {
        match layout {
            Layout::Plain { .. } => self.launch::<(T, T::Packing), K>(&kernel, arguments),
            Layout::Aosoa { .. } => self.launch::<(T, Rows), K>(&kernel, arguments),
        }
    }
}

/// Where the elements of an array lie, for a kernel that visits them one at a time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Order {
    /// The elements of a site.
    pub elements: usize,
    /// The sites of a group, a power of two. It is 1 where sites lie one after another.
    pub row: usize,
}

impl Order {
    /// The order of an array of `T`.
    pub fn of<T: Element>(layout: Layout) -> Self {
        match layout {
            Layout::Plain { .. } => Self { elements: 1, row: 1 },
            Layout::Aosoa { elements, .. } => Self { elements, row: row_sites::<T::Primitive>() },
        }
    }

    /// The site and its element at a position, which is (group · elements + element) · row + lane.
    #[inline(always)]
    pub fn locate<L: Lanes>(self, position: Value<u64, L>) -> (Value<u64, L>, Value<u64, L>) {
        if self.elements == 1 {
            return (position, Value::zero());
        }
        let (row, lane) = self.split(position);
        let group = row / count(self.elements);
        (group << self.row.ilog2() | lane, row - group * count(self.elements))
    }

    /// The index of the element at a position, counted site after site.
    #[inline(always)]
    pub fn index<L: Lanes>(self, position: Value<u64, L>) -> Value<u64, L> {
        let (site, element) = self.locate(position);
        site * count(self.elements) + element
    }

    /// One element of one site, from the [`Stored`](crate::kernel::Stored) primitives of an array.
    #[inline(always)]
    pub fn read<T: Element, L: Lanes>(
        self,
        s: &Site<L>,
        primitives: &Table<T::Primitive>,
        (site, element): (Value<u64, L>, Value<u64, L>),
    ) -> Value<T, L> {
        let (group, lane) = self.split(site);
        let first = (group * count(self.elements) + element) << (T::COMPONENTS * self.row).ilog2();
        let re = s.look_up(primitives, first + lane);
        if const { T::COMPONENTS == 1 } {
            return Value::from_re_im(re, Value::zero());
        }
        Value::from_re_im(re, s.look_up(primitives, first + lane + count(self.row)))
    }

    #[inline(always)]
    fn split<L: Lanes>(self, index: Value<u64, L>) -> (Value<u64, L>, Value<u64, L>) {
        (index >> self.row.ilog2(), index & count(self.row - 1))
    }
}

#[inline(always)]
fn count<L: Lanes>(count: usize) -> Value<u64, L> {
    Value::constant(count as u64)
}

/// Converts each part as `as` does. A type that is not complex drops the imaginary one.
#[inline(always)]
pub(super) fn converted<T: Element, U: Element, L: Lanes>(x: Value<T, L>) -> Value<U, L> {
    Value::from_re_im(x.re().cast(), x.im().cast())
}
