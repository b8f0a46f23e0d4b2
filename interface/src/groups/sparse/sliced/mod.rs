//! Slices of rows stored by their diagonals: what a matrix from a regular grid compresses to.
//!
//! Within a slice of 32 rows, the entries at one distance from the main diagonal need no column
//! indexes, and their x is one contiguous load. A diagonal whose entries are equal keeps one value,
//! and one below the main diagonal of a symmetric matrix reads those of its mirror image. Slices
//! with the same diagonals share one pattern. Slices that do not compress stay in compressed rows,
//! so a few odd rows cost nothing elsewhere.

mod inspection;
mod packing;
mod product;

use bytemuck::{Pod, Zeroable};

use super::{Csr, Format};
use crate::{Context, LatticeArray, Result, Scalar};

/// The rows of a slice: one bit of a mask each, and one warp of a GPU.
const SLICE_ROWS: usize = 32;

/// One diagonal of a pattern. Row r has the entry `values[base + stride·r]`, with wrapping
/// arithmetic, in column `r + offset`, if its bit of the mask is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
struct Diagonal {
    offset: i32,
    mask: u32,
    base: u32,
    stride: u32,
}

/// Which pattern a slice has, and which of its rows that is for.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct Slice {
    first_diagonal: u32,
    /// The number of diagonals.
    width: u16,
    /// 0 for a slice that is in the remainder, and less than 32 for a short last one.
    rows: u8,
    /// 1 if even the rows that a diagonal lacks have their columns inside the matrix.
    is_inner: u8,
}

/// A matrix in slices of diagonals. It holds exactly the entries of the [`Csr`] that it came from.
#[derive(Debug)]
pub struct Sliced<T: Scalar> {
    rows: usize,
    columns: usize,
    entries: usize,
    /// [`Slice`]s, in whole tiles.
    slices: LatticeArray<u32>,
    /// [`Diagonal`]s.
    diagonals: LatticeArray<u32>,
    /// A whole slice's worth can be read wherever a diagonal points.
    values: LatticeArray<T>,
    /// The rows of the slices that do not compress.
    remainder: Option<Csr<T>>,
}

impl<T: Scalar> Sliced<T> {
    /// Inspects a matrix on the host, and compresses it if that makes its products faster.
    pub fn compress(matrix: &Csr<T>) -> Result<Option<Self>> {
        let found = inspection::inspect(matrix)?;
        let compressed: usize = found.iter().map(|block| block.entries).sum();
        if 2 * compressed <= matrix.values().len() {
            Ok(None)
        } else {
            packing::pack(matrix, &found)
        }
    }

    /// The addresses of the slices, diagonals and values on `context`.
    fn addresses(&self, context: &Context) -> Result<[usize; 3]> {
        Ok([
            self.slices.raw().fetch(context)?,
            self.diagonals.raw().fetch(context)?,
            self.values.raw().fetch(context)?,
        ])
    }

    fn own_bytes(&self) -> usize {
        self.slices.raw().data_bytes
            + self.diagonals.raw().data_bytes
            + self.values.raw().data_bytes
    }
}

impl<T: Scalar> Format<T> for Sliced<T> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn columns(&self) -> usize {
        self.columns
    }

    fn bytes(&self) -> usize {
        self.own_bytes() + self.remainder.as_ref().map_or(0, Csr::bytes)
    }

    fn prefetch(&self, context: &Context) -> Result<()> {
        self.addresses(context)?;
        self.remainder.iter().try_for_each(|remainder| remainder.prefetch(context))
    }
}
