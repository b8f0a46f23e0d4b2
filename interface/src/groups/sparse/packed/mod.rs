//! A matrix in the storage that its products use.

mod arrangement;
mod choice;
mod shape;

use std::fmt;
use std::sync::Arc;

use super::csr::convert;
use super::product::{Multiply, Product};
use super::{Csr, Format, addresses};
use crate::{Context, LatticeArray, Result, Scalar};
pub use arrangement::Arrangement;

/// A storage format. All hold exactly the same entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// The fastest form for the context, chosen for each slice of rows.
    #[default]
    Automatic,
    /// Compressed sparse rows.
    Csr,
    /// A row and a column for each entry.
    Coo,
    /// ELLPACK: each row is padded to the longest.
    Ell,
    /// Jagged diagonals: the rows by falling length.
    Jds,
    /// Whole diagonals.
    Dia,
    /// Every value, so an infinity in x reaches every row.
    Dense,
    /// The diagonals of each slice of 32 rows, at most 256, with a constant one stored once.
    Stencil,
}

impl Storage {
    /// All of them.
    pub const ALL: [Self; 8] = [
        Self::Automatic,
        Self::Csr,
        Self::Coo,
        Self::Ell,
        Self::Jds,
        Self::Dia,
        Self::Dense,
        Self::Stencil,
    ];
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One rank's matrix in any [`Storage`]. Clones share the arrays.
#[derive(Clone, Debug)]
pub struct Packed<T: Scalar> {
    arrangement: Arrangement,
    /// For each part of the arrangement.
    values: Vec<Arc<LatticeArray<T>>>,
}

impl<T: Scalar> Packed<T> {
    /// Converts a matrix, on the host. It runs on any context, and best on the kind given here.
    pub fn new(matrix: &Csr<T>, storage: Storage, context: &Context) -> Result<Self> {
        Self::after_misses(0, matrix, storage, context)
    }

    /// `misses` counts the new values in a row that have not fitted what was shared before them.
    fn after_misses(
        misses: u8,
        matrix: &Csr<T>,
        storage: Storage,
        context: &Context,
    ) -> Result<Self> {
        let matrix = matrix.sorted()?;
        let (shapes, values): (_, Vec<_>) =
            choice::parts(&matrix, storage, misses < 2, context)?.into_iter().unzip();
        let lens = values.iter().map(|values| values.len()).collect();
        Ok(Self {
            arrangement: Arrangement::new(&matrix, storage, context, shapes, lens, misses),
            values,
        })
    }

    /// All but its values, which new values can be put into.
    pub fn arrangement(&self) -> &Arrangement {
        &self.arrangement
    }

    /// The same with each value converted, on `context`.
    pub fn converted<U: Scalar>(&self, context: &Context) -> Result<Packed<U>> {
        let values = self.values.iter().map(|values| convert(values, context));
        Ok(Packed { arrangement: self.arrangement.clone(), values: values.collect::<Result<_>>()? })
    }

    fn parts(&self) -> impl Iterator<Item = (&shape::Shape, &LatticeArray<T>)> {
        self.arrangement.0.shapes.iter().zip(self.values.iter().map(|values| &**values))
    }
}

impl<T: Scalar> Multiply<T> for Packed<T> {
    fn entries(&self) -> usize {
        self.arrangement.0.entries
    }

    unsafe fn multiply(&self, product: &Product<'_, T>) -> Result<()> {
        let mut product = *product;
        for (shape, values) in self.parts() {
            // SAFETY: the caller's promise, and each row is in one part.
            unsafe { shape.multiply(values, &product) }?;
            product = product.continued();
        }
        Ok(())
    }
}

impl<T: Scalar> Format<T> for Packed<T> {
    fn rows(&self) -> usize {
        self.arrangement.0.rows
    }

    fn columns(&self) -> usize {
        self.arrangement.0.columns
    }

    fn bytes(&self) -> usize {
        self.parts().map(|(shape, values)| shape.bytes() + values.raw().data_bytes).sum()
    }

    fn prefetch(&self, context: &Context) -> Result<()> {
        self.parts()
            .try_for_each(|(shape, values)| addresses(shape.arrays(), values, context).map(drop))
    }
}
