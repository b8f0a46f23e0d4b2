//! Sparse matrices with dense ones, of which each rank has its own rows.

use super::SparseMatrix;
use super::blocks::HostRows;
use crate::groups::{Combiner, Section};
use crate::{
    DenseMatrix, Distribution, Error, Geometry, LatticeArray, Operator, Result, Scalar, Vector,
};

/// The columns that are multiplied at a time.
const COLUMNS: usize = 8;

fn column<T: Scalar>(matrix: &DenseMatrix<T>, column: usize) -> Section {
    let (dimensions, [down, across]) = (matrix.dimensions(), matrix.dimensions().strides());
    Section {
        first: dimensions.span().start + column * across,
        step: down as isize,
        len: dimensions.rows(),
    }
}

impl<T: Scalar> SparseMatrix<T> {
    /// This rank's rows of A·X, on the context of A, from its rows of X, which are distributed as the
    /// columns of A are.
    pub fn times_dense(&self, x: &DenseMatrix<T>) -> Result<DenseMatrix<T>> {
        let (ranks, context) = (self.communicator(), &self.context);
        let y = match x.rows() == self.columns.local_len() {
            true => DenseMatrix::zeros(self.rows.local_len(), x.columns(), context),
            false => Err(Error::shape(
                format_args!("{} rows of X for {self}", self.columns.local_len()),
                x.rows(),
            )),
        };
        let mut y = ranks.agree_on(&[("the columns of X", x.columns() as u64)], y)?;
        // On the host, long vectors gain nothing from each other, and new ones cost their pages.
        let is_long = self.columns() / ranks.size() as u64 * size_of::<T>() as u64 > 1 << 20;
        let width =
            ranks.min(if is_long && context.is_host() { 1 } else { COLUMNS as u64 })? as usize;
        let vectors = |distribution| {
            (0..x.columns().min(width)).map(move |_| Vector::zeros(distribution, context))
        };
        let mut xs: Vec<_> = vectors(&self.columns).collect::<Result<_>>()?;
        let mut ys: Vec<_> = vectors(&self.rows).collect::<Result<_>>()?;
        let section = context.interface().utils.section::<T>();
        let copy = |from: &LatticeArray<T>, source, to: &mut LatticeArray<T>, target| {
            let mut copy = || {
                section.call(
                    Combiner::Replace,
                    &section.read(from)?,
                    source,
                    &mut section.write(to)?,
                    target,
                )
            };
            ranks.or_end_job(copy())
        };
        for first in (0..x.columns()).step_by(width) {
            let columns = first..x.columns().min(first + width);
            for (j, own) in columns.clone().zip(&mut xs) {
                copy(x.array(), column(x, j), own.array_mut(), Section::leading(x.rows()))?;
            }
            self.apply_many(&xs[..columns.len()], &mut ys[..columns.len()])?;
            for (j, own) in columns.zip(&ys) {
                let target = column(&y, j);
                copy(own.array(), Section::leading(target.len), y.array_mut(), target)?;
            }
        }
        Ok(y)
    }

    /// This rank's rows, with all columns. It is not collective.
    pub fn to_dense(&self) -> Result<DenseMatrix<T>> {
        let rows = HostRows::of(self)?;
        let entry = |row, column| rows.get(row, column as u64);
        DenseMatrix::from_fn(self.rows.local_len(), self.columns() as usize, &self.context, entry)
    }

    /// The entries other than zero, from each rank's own rows with all columns.
    pub fn from_dense(
        rows: &Distribution,
        columns: &Distribution,
        dense: &DenseMatrix<T>,
    ) -> Result<Self> {
        let (expected, found) =
            ((rows.local_len(), columns.global_len()), (dense.rows(), dense.columns() as u64));
        let values = rows.communicator().agree(match expected == found {
            true => dense.as_slice(),
            false => Err(Error::shape(
                format_args!("{expected:?} as this rank's rows"),
                format_args!("{found:?}"),
            )),
        })?;
        let [down, across] = dense.dimensions().strides();
        Self::from_row_fn(rows, columns, dense.context(), |row| {
            let all = (0..found.1)
                .map(move |column| (column, values[row * down + column as usize * across]));
            all.filter(|(_, value)| !value.is_zero())
        })
    }
}
