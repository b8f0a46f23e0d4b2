//! Kernels that move values between the orders of two formats.

use crate::kernel::{In, Max, Out, Table};
use crate::{Context, Kernel, Lanes, LatticeArray, Result, Scalar, Site, Value};

/// The index of nothing.
pub(super) const NONE: u32 = u32::MAX;

/// The values at these indexes, and zero for [`NONE`].
pub(super) fn select<T: Scalar>(
    values: &LatticeArray<T>,
    indexes: &LatticeArray<u32>,
    context: &Context,
) -> Result<LatticeArray<T>> {
    let mut selected = LatticeArray::zeros(indexes.len(), context)?;
    context.launch::<T, _>(&Select, (&mut selected, values, indexes)).map(|()| selected)
}

/// Whether each of the values is in `stored` at its place, unless that is [`NONE`].
pub(super) fn are_at<T: Scalar>(
    values: &LatticeArray<T>,
    stored: &LatticeArray<T>,
    places: &LatticeArray<u32>,
    context: &Context,
) -> Result<bool> {
    let mut differs = 0;
    context.launch::<T, _>(&Differs, (values, stored, places, &mut differs)).map(|()| differs == 0)
}

#[derive(Clone, PartialEq, Eq)]
struct Select;

impl<T: Scalar> Kernel<T> for Select {
    type Parameters = (Out<T, T::Packing>, Table<T>, In<u32>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (selected, values, index): &Self::Parameters) {
        let index = s.get(index);
        let is_none = index.equal(Value::constant(NONE));
        s.set(selected, is_none.select(Value::zero(), s.look_up(values, index.cast())));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Differs;

impl<T: Scalar> Kernel<T> for Differs {
    type Parameters = (In<T, T::Packing>, Table<T>, In<u32>, Max<u32>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (value, stored, place, differs): &Self::Parameters) {
        let (place, value) = (s.get(place), s.get(value));
        let stored = s.look_up(stored, place.cast());
        let is_same = value.re().equal(stored.re()) & value.im().equal(stored.im());
        let is_fine = is_same | place.equal(Value::constant(NONE));
        s.reduce(differs, is_fine.select(Value::zero(), Value::constant(1)));
    }
}
