//! Sparse matrices.

mod assembly;
mod blocks;
mod draft;
mod files;
mod generators;
mod product;
mod times;

use std::fmt;
use std::sync::Arc;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::groups::Csr;
use crate::ranks::Halo;
use crate::{
    Communicator, Context, Diagonal, Distribution, Error, Geometry, Result, Scalar, Vector,
};
use assembly::add;
use blocks::HostRows;

/// A sparse matrix whose rows are spread over ranks.
///
/// A rank keeps its rows in two blocks: the columns whose x it owns, and those that come in a halo.
/// The host has both in compressed sparse rows, sorted and without repeats; explicit zeros are
/// kept. Products use a [`Sliced`](crate::groups::Sliced) copy where that is faster, and run on the
/// context of their result. Whatever is not about this rank alone is [collective](Communicator).
pub struct SparseMatrix<T: Scalar> {
    local: Csr<T>,
    /// `None` on a process alone.
    remote: Option<Remote<T>>,
    rows: Distribution,
    columns: Distribution,
    entries: u64,
    context: Context,
    derived: Derived<T>,
}

/// The entries in the columns of other ranks.
struct Remote<T: Scalar> {
    /// Its columns are the halo's slots.
    block: Csr<T>,
    halo: Arc<Halo>,
    /// The global column of each slot.
    columns: Vec<u64>,
}

/// What is made from the values when first needed, and again after they have changed.
struct Derived<T: Scalar> {
    storage: OnceCell<product::Storage<T>>,
    transpose: Mutex<Option<Arc<SparseMatrix<T>>>>,
}

impl<T: Scalar> Default for Derived<T> {
    fn default() -> Self {
        Self { storage: OnceCell::new(), transpose: Mutex::new(None) }
    }
}

impl<T: Scalar> SparseMatrix<T> {
    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.rows.global_len()
    }

    /// The number of columns.
    pub fn columns(&self) -> u64 {
        self.columns.global_len()
    }

    /// The number of stored entries on all ranks.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// The distribution of y in y = A·x.
    pub fn row_distribution(&self) -> &Distribution {
        &self.rows
    }

    /// The distribution of x in y = A·x.
    pub fn column_distribution(&self) -> &Distribution {
        &self.columns
    }

    /// The one distribution of both x and y, which a preconditioner needs.
    pub fn square_distribution(&self) -> Result<&Distribution> {
        match self.rows == self.columns {
            true => Ok(&self.rows),
            false => {
                Err(Error::shape(format_args!("columns of {}, as the rows are", self.rows), self))
            }
        }
    }

    /// The ranks that share it.
    pub fn communicator(&self) -> &Communicator {
        self.rows.communicator()
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// This rank's rows and its own columns, both by their local positions.
    pub fn local_block(&self) -> &Csr<T> {
        &self.local
    }

    /// This rank's rows and the other ranks' columns, with the global column of each of its own.
    /// A process alone has none.
    pub fn halo_block(&self) -> Option<(&Csr<T>, &[u64])> {
        self.remote.as_ref().map(|remote| (&remote.block, &remote.columns[..]))
    }

    /// This rank's entries as global (row, column, value), by row and then by column.
    pub fn triplets(&self) -> Result<impl ExactSizeIterator<Item = (u64, u64, T)>> {
        Ok(HostRows::of(self)?.triplets())
    }

    /// Changes each stored value, given its global row and column. It is not collective.
    pub fn update_values(&mut self, mut change: impl FnMut(u64, u64, &mut T)) -> Result<()> {
        self.derived = Derived::default();
        let Self { rows, columns, .. } = self;
        self.local.update_values(|row, column, value| {
            change(rows.global_index(row), columns.global_index(column), value)
        })?;
        self.remote.iter_mut().try_for_each(|Remote { block, columns, .. }| {
            block.update_values(|row, slot, value| {
                change(rows.global_index(row), columns[slot], value)
            })
        })
    }

    /// One entry, on every rank. It is zero if it is not stored.
    pub fn get(&self, row: u64, column: u64) -> Result<T> {
        check_position([self.rows(), self.columns()], row, column)?;
        let rows = self.communicator().agree(HostRows::of(self))?;
        self.communicator()
            .sum(self.rows.local_index(row).map_or(T::zero(), |row| rows.get(row, column)))
    }

    /// Whether the matrix is square and each |aᵢⱼ − conj(aⱼᵢ)| is at most `tolerance` times the
    /// larger of the two.
    pub fn is_hermitian(&self, tolerance: f64) -> Result<bool> {
        if self.rows() != self.columns() {
            return Ok(false);
        }
        let ranks = self.communicator();
        let rows = ranks.agree(HostRows::of(self))?;
        // An entry is compared by the rank that has its mirror image.
        let mut is_hermitian = true;
        let mut compare = |image: (u64, u64, T)| match self.rows.local_index(image.0) {
            Some(row) => {
                let (value, image) = (rows.get(row, image.1).widen(), image.2.widen());
                is_hermitian &= value == image
                    || (value - image).norm() <= tolerance * value.norm().max(image.norm());
                None
            }
            None => Some(image),
        };
        let images = rows.triplets().map(|(row, column, value)| (column, row, value.conjugate()));
        let foreign = Vec::from_iter(images.filter_map(&mut compare));
        if ranks.size() > 1 {
            let received = Self::assemble(&self.rows, &self.columns, foreign, add, &self.context)?;
            ranks.agree(received.triplets())?.filter_map(compare).for_each(drop);
        }
        Ok(ranks.min(u32::from(is_hermitian))? == 1)
    }
}

fn check_position([rows, columns]: [u64; 2], row: u64, column: u64) -> Result<()> {
    if row < rows && column < columns {
        return Ok(());
    }
    Err(Error::invalid(format_args!(
        "entry ({row}, {column}) is outside a {rows} × {columns} matrix; indexes count from 0"
    )))
}

impl<T: Scalar> Diagonal<T, Distribution> for SparseMatrix<T> {
    fn diagonal(&self) -> Result<Vector<T>> {
        if self.rows() != self.columns() {
            return Err(Error::shape("a square matrix", self));
        }
        let rows = self.communicator().agree(HostRows::of(self))?;
        Vector::from_fn(&self.rows, &self.context, |index| {
            self.rows.local_index(index).map_or(T::zero(), |row| rows.get(row, index))
        })
    }
}

impl<T: Scalar> fmt::Display for SparseMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a {} × {} matrix", self.rows(), self.columns())
    }
}

impl<T: Scalar> fmt::Debug for SparseMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} of {} with {} entries, on {}", T::NAME, self.entries(), self.context)
    }
}
