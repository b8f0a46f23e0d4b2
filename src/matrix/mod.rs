//! Sparse matrices.

mod assembly;
mod blocks;
mod column_set;
mod dense;
mod editing;
mod files;
mod generators;
mod numbering;
mod operator;
mod product;
mod reach;
mod reading;
mod remote;
mod retimes;
mod stamp;
mod times;
mod transpose;
mod user_rows;

use std::fmt;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::groups::{Csr, Storage};
use crate::{Communicator, Context, Distribution, Error, Geometry, Result, Scalar};
pub(crate) use blocks::HostRows;
pub use generators::Model;
pub(crate) use generators::mix;
pub(crate) use numbering::Numbering;
pub use operator::SparseOperator;
pub(crate) use reach::Reach;
use remote::Remote;
pub(crate) use stamp::Following;
use stamp::Stamp;

/// A sparse matrix whose rows are spread over ranks.
///
/// A rank keeps its rows in two blocks: the columns whose x it owns, and those that come in a halo.
/// The host has both in compressed sparse rows, sorted and without repeats; explicit zeros are
/// kept. Products use its [`Storage`], and run on the
/// context of their result. Whatever is not about this rank alone is [collective](Communicator).
pub struct SparseMatrix<T: Scalar> {
    local: Csr<T>,
    /// `None` on a process alone.
    remote: Option<Remote<T>>,
    rows: Distribution,
    columns: Distribution,
    entries: u64,
    context: Context,
    storage: Storage,
    stamp: Stamp,
    derived: Derived<T>,
}

/// What is made when it is first needed.
struct Derived<T: Scalar> {
    operator: OnceCell<SparseOperator<T>>,
    /// Of the transpose and of the adjoint.
    mirrors: Mutex<[Option<SparseOperator<T>>; 2]>,
    /// What is left of the operator from before the values changed.
    layout: Option<operator::Layout<T>>,
    exchange: Option<Box<retimes::Exchange<T>>>,
}

impl<T: Scalar> Derived<T> {
    fn new() -> Self {
        Self { operator: OnceCell::new(), mirrors: Mutex::default(), layout: None, exchange: None }
    }
}

impl<T: Scalar> SparseMatrix<T> {
    fn from_blocks(
        local: Csr<T>,
        remote: Option<Remote<T>>,
        rows: &Distribution,
        columns: &Distribution,
        context: &Context,
    ) -> Result<Self> {
        let own =
            local.values().len() + remote.as_ref().map_or(0, |remote| remote.block.values().len());
        Ok(Self {
            local,
            remote,
            rows: rows.clone(),
            columns: columns.clone(),
            entries: rows.communicator().sum(own as u64)?,
            context: context.clone(),
            storage: Storage::Automatic,
            stamp: Stamp::new(),
            derived: Derived::new(),
        })
    }

    /// Comes before each change of the values.
    fn touch(&mut self) {
        let Derived { operator, mirrors, layout, .. } = &mut self.derived;
        *layout = operator.take().map(|operator| operator.layout()).or(layout.take());
        *mirrors = Mutex::default();
        self.stamp.values = Stamp::new().values;
    }

    /// The local block, and then any remote one.
    fn blocks(&self) -> impl Iterator<Item = &Csr<T>> {
        [&self.local].into_iter().chain(self.remote.as_ref().map(|remote| &remote.block))
    }

    fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Csr<T>> {
        [&mut self.local].into_iter().chain(self.remote.as_mut().map(|remote| &mut remote.block))
    }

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
}

/// |value|, without the cost of `hypot` where no square overflows or vanishes.
#[inline]
fn magnitude<T: Scalar>(value: T) -> f64 {
    let wide = value.widen();
    match wide.norm_sqr() {
        _ if !T::IS_COMPLEX => wide.re.abs(),
        square @ 1e-290..1e290 => square.sqrt(),
        _ => wide.norm(),
    }
}

/// Fails unless there is such a row or column.
fn check_index(kind: &str, index: u64, len: u64) -> Result<()> {
    match index < len {
        true => Ok(()),
        false => Err(Error::invalid(format_args!(
            "there is no {kind} {index} among {len}; they count from 0"
        ))),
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
