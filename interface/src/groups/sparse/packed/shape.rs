//! The kinds of part that a packed matrix has.

use std::sync::Arc;

use crate::groups::sparse::blocks::Blocks;
use crate::groups::sparse::classic::Classic;
use crate::groups::sparse::csr::{Pattern, Schedule};
use crate::groups::sparse::diagonals::Diagonals;
use crate::groups::sparse::product::Product;
use crate::groups::sparse::ragged::Ragged;
use crate::{LatticeArray, Result, Scalar};

/// Where the entries of some rows are.
#[derive(Debug)]
pub(super) enum Shape {
    Rows(Arc<Pattern>, Schedule),
    Blocks(Box<Blocks>),
    Diagonals(Box<Diagonals>),
    Ragged(Box<Ragged>),
    Classic(Box<Classic>),
}

impl Shape {
    /// What a product reads, besides the values.
    pub fn arrays(&self) -> [&LatticeArray<u32>; 3] {
        match self {
            Self::Rows(pattern, _) => pattern.arrays(),
            Self::Blocks(blocks) => blocks.arrays(),
            Self::Diagonals(diagonals) => diagonals.arrays(),
            Self::Ragged(ragged) => ragged.arrays(),
            Self::Classic(classic) => classic.arrays(),
        }
    }

    pub fn bytes(&self) -> usize {
        let [first, second, third] = self.arrays();
        let arrays =
            [first, second].into_iter().chain((!std::ptr::eq(second, third)).then_some(third));
        let schedule = if let Self::Rows(_, schedule) = self { schedule.bytes() } else { 0 };
        arrays.map(|array| array.raw().data_bytes).sum::<usize>() + schedule
    }

    /// Whether it reads the values of the `whole` matrix where they are.
    pub fn shares_values(&self, whole: &Arc<Pattern>) -> bool {
        match self {
            Self::Rows(pattern, _) => Arc::ptr_eq(pattern, whole),
            other => matches!(other, Self::Blocks(_)),
        }
    }

    /// # Safety
    /// The values and the product fit it.
    pub unsafe fn multiply<T: Scalar>(
        &self,
        values: &LatticeArray<T>,
        product: &Product<'_, T>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Rows(pattern, schedule) => pattern.multiply(values, schedule, product),
                Self::Blocks(blocks) => blocks.multiply(values, product),
                Self::Diagonals(diagonals) => diagonals.multiply(values, product),
                Self::Ragged(ragged) => ragged.multiply(values, product),
                Self::Classic(classic) => classic.multiply(values, product),
            }
        }
    }

    /// Tells `visit` each entry of the `whole` matrix that is in this part, and its place there,
    /// unless it [shares](Self::shares_values) their values.
    pub fn places(&self, whole: &Pattern, visit: impl FnMut(usize, usize)) -> Result<()> {
        let offsets = whole.offsets.as_slice()?;
        match self {
            Self::Rows(pattern, _) => pattern.places(offsets, visit),
            Self::Blocks(_) => Ok(()),
            Self::Diagonals(diagonals) => diagonals.places(offsets, visit),
            Self::Ragged(ragged) => ragged.places(offsets, visit),
            Self::Classic(classic) => classic.places(offsets, whole.indexes.as_slice()?, visit),
        }
    }
}
