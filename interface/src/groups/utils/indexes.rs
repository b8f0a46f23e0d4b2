//! Arrays of indexes: their validation, gathering by them, and their inverse.

use super::convert::sequence;
use super::reductions::Greatest;
use super::scatter::scatter;
use super::{Combiner, check_indexable, plain_len};
use crate::kernel::{In, Max, Out, Table};
use crate::{
    Context, Element, Error, Kernel, Lanes, LatticeArray, ReadAccess, Result, Site, Value,
    WriteAccess,
};

/// Fails unless every index is below `len`.
pub(super) fn check_range(
    context: &Context,
    indexes: &ReadAccess<'_, u32>,
    len: usize,
) -> Result<()> {
    let mut greatest = 0;
    context.launch::<u32, _>(&Greatest, (indexes, &mut greatest))?;
    if (greatest as usize) < len || indexes.array().is_empty() {
        return Ok(());
    }
    let mut all = indexes.array().to_vec()?.into_iter().enumerate();
    let (position, index) = all.find(|&(_, index)| index as usize >= len).unwrap_or_default();
    Err(Error::invalid(format_args!(
        "index {index}, at position {position}, is outside an array of {len} elements"
    )))
}

/// Whether a plain array never falls.
pub(super) fn is_sorted(context: &Context, indexes: &ReadAccess<'_, u32>) -> Result<bool> {
    if context.is_host() {
        // Unlike a kernel, each part stops at its first fall.
        let all = indexes.as_slice()?;
        let rises =
            |own: std::ops::Range<usize>| all[own.start.saturating_sub(1)..own.end].is_sorted();
        return Ok(context.map_ranges(all.len(), 1 << 18, rises).all(|rises| rises));
    }
    let mut fall = 0;
    context.launch(&GreatestFall, (indexes, indexes.array(), &mut fall)).map(|()| fall == 0)
}

pub(super) fn gather<T: Element>(
    context: &Context,
    x: &ReadAccess<'_, T>,
    indexes: &ReadAccess<'_, u32>,
    y: &mut WriteAccess<'_, T>,
) -> Result<()> {
    let len = plain_len("the indexes", indexes.layout())?;
    if plain_len("y", y.layout())? != len {
        return Err(Error::shape(
            format_args!("y with an element for each of {len} indexes"),
            y.layout(),
        ));
    }
    check_range(context, indexes, plain_len("x", x.layout())?)?;
    context.launch::<T, _>(&Gather, (x.array(), indexes, y))
}

pub(super) fn invert_permutation(
    context: &Context,
    permutation: &ReadAccess<'_, u32>,
    inverse: &mut WriteAccess<'_, u32>,
) -> Result<()> {
    let len = plain_len("the permutation", permutation.layout())?;
    if plain_len("the inverse", inverse.layout())? != len {
        return Err(Error::shape(format_args!("an inverse of length {len}"), inverse.layout()));
    }
    check_indexable("the length of a permutation", len)?;
    // Positions count from 1 here, so that a zero is left where an index is missing.
    let (mut positions, mut found) =
        (LatticeArray::zeros(len, context)?, LatticeArray::zeros(len, context)?);
    sequence(context, 1_u32, 1, &mut positions.write_only(context)?)?;
    let positions = positions.read(context)?;
    scatter(context, Combiner::Replace, &positions, permutation, &mut found.write(context)?)?;
    let mut missing = 0;
    context.launch(&LastMissing, (&found, &mut missing))?;
    if missing > 0 {
        return Err(Error::invalid(format_args!(
            "not a permutation of {len} indexes: it lacks {}, and repeats another",
            missing - 1
        )));
    }
    context.launch(&CountFromZero, (&found, inverse))
}

#[derive(Clone, PartialEq, Eq)]
struct Gather;

impl<T: Element> Kernel<T> for Gather {
    type Parameters = (Table<T>, In<u32>, Out<T, T::Packing>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, indexes, y): &Self::Parameters) {
        s.set(y, s.look_up(x, s.get(indexes).cast()));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct GreatestFall;

impl Kernel for GreatestFall {
    type Parameters = (In<u32>, Table<u32>, Max<u32>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (here, all, fall): &Self::Parameters) {
        let (here, next) = (s.get(here), s.look_up(all, s.index() + Value::constant(1)));
        s.reduce(fall, here - here.min(next));
    }
}

/// One more than the last position that holds a zero.
#[derive(Clone, PartialEq, Eq)]
struct LastMissing;

impl Kernel for LastMissing {
    type Parameters = (In<u32>, Max<u32>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (found, missing): &Self::Parameters) {
        let position = s.index().cast::<u32>() + Value::constant(1);
        s.reduce(missing, s.get(found).equal(Value::zero()).select(position, Value::zero()));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct CountFromZero;

impl Kernel for CountFromZero {
    type Parameters = (In<u32>, Out<u32>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (from_one, from_zero): &Self::Parameters) {
        s.set(from_zero, s.get(from_one) - Value::constant(1));
    }
}
