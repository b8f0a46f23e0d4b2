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
pub struct Order {
    /// The elements of a site.
    pub elements: usize,
    /// The sites of a group, a power of two. It is 1 where sites lie one after another.
    pub row: usize,
    /// A factor and a shift that divide a row's number by `elements`, which no SIMD unit does.
    /// They are exact below 2³¹, so a longer array has none.
    reciprocal: Option<(u64, u32)>,
}

impl Order {
    /// The order of an array of `T`.
    pub fn of<T: Element>(layout: Layout) -> Self {
        Self::with_elements::<T>(layout, layout.elements())
    }

    /// The same, where a plain array holds sites of `elements` elements one after another.
    pub fn with_elements<T: Element>(layout: Layout, elements: usize) -> Self {
        let row = if let Layout::Plain { .. } = layout { 1 } else { row_sites::<T::Primitive>() };
        let rows = layout.sites().div_ceil(row) * layout.elements();
        let reciprocal = (rows.max(elements) <= 1 << 31).then(|| {
            let shift = 31 + elements.next_power_of_two().ilog2();
            ((1_u64 << shift).div_ceil(elements as u64), shift)
        });
        Self { elements, row, reciprocal }
    }

    /// The site and its element at a position, which is (group · elements + element) · row + lane.
    #[inline(always)]
    pub fn locate<L: Lanes>(self, position: Value<u64, L>) -> (Value<u64, L>, Value<u64, L>) {
        if self.elements == 1 {
            return (position, Value::zero());
        }
        let (row, lane) = self.split(position);
        let group = match self.reciprocal {
            Some((factor, shift)) => (row * Value::constant(factor)) >> shift,
            None => row / count(self.elements),
        };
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
    pub(super) fn read<T: Element, L: Lanes>(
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::Single;

    #[test]
    fn positions_are_located_up_to_the_end_of_any_array() {
        for len in [1 << 31, (1 << 31) + 1, 1 << 40] {
            for elements in [1, 3, 7, 24, 144, 65_537, (1 << 31) - 1] {
                let order = Order::with_elements::<f32>(Layout::Plain { len }, elements);
                let last_site = (len - 1) / elements * elements;
                for position in [0, elements - 1, elements, last_site - 1, last_site, len - 1] {
                    let (site, element) = order.locate::<Single>(count(position));
                    let found = [site, element].map(|value| value.into_plain() as usize);
                    assert_eq!(found, [position / elements, position % elements]);
                }
            }
        }
    }
}
