//! The kinds of part that a packed matrix has.

use std::sync::Arc;

use crate::groups::sparse::classic::Classic;
use crate::groups::sparse::csr::Pattern;
use crate::groups::sparse::diagonals::Diagonals;
use crate::groups::sparse::product::Product;
use crate::groups::sparse::ragged::Ragged;
use crate::{LatticeArray, Result, Scalar};

/// Where the entries of some rows are.
#[derive(Debug)]
pub(super) enum Shape {
    Rows(Arc<Pattern>),
    Diagonals(Box<Diagonals>),
    Ragged(Box<Ragged>),
    Classic(Box<Classic>),
}

impl Shape {
    /// What a product reads, besides the values.
    pub fn arrays(&self) -> [&LatticeArray<u32>; 3] {
        match self {
            Self::Rows(pattern) => pattern.arrays(),
            Self::Diagonals(diagonals) => diagonals.arrays(),
            Self::Ragged(ragged) => ragged.arrays(),
            Self::Classic(classic) => classic.arrays(),
        }
    }

    pub fn bytes(&self) -> usize {
        let [first, second, third] = self.arrays();
        let arrays =
            [first, second].into_iter().chain((!std::ptr::eq(second, third)).then_some(third));
        arrays.map(|array| array.raw().data_bytes).sum()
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
                Self::Rows(pattern) => pattern.multiply(values, product),
                Self::Diagonals(diagonals) => diagonals.multiply(values, product),
                Self::Ragged(ragged) => ragged.multiply(values, product),
                Self::Classic(classic) => classic.multiply(values, product),
            }
        }
    }

    /// Tells `visit` each entry of the `whole` matrix that is in this part, and its place there.
    pub fn places(&self, whole: &Pattern, visit: impl FnMut(usize, usize)) -> Result<()> {
        let offsets = whole.offsets.as_slice()?;
        match self {
            Self::Rows(pattern) => pattern.places(offsets, visit),
            Self::Diagonals(diagonals) => diagonals.places(offsets, visit),
            Self::Ragged(ragged) => ragged.places(offsets, visit),
            Self::Classic(classic) => classic.places(offsets, whole.indexes.as_slice()?, visit),
        }
    }
}
