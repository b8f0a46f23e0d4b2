//! Sparse matrices.

mod assembly;
mod generators;

use std::fmt;
use std::path::Path;

use once_cell::sync::OnceCell;
use relama_io::matrix_market;

use crate::groups::{Csr, Format, Sliced};
use crate::{
    Communicator, Context, DeviceScalar, Diagonal, Distribution, Error, Operator, Result, Scalar,
    Vector,
};

/// A sparse matrix whose rows are spread over ranks.
///
/// The host keeps it in compressed sparse rows, each sorted by column and without repeats. Explicit
/// zeros are kept. Products use a [`Sliced`] copy in their place where that is faster, and run on
/// the context of their result.
pub struct SparseMatrix<T: Scalar> {
    local: Csr<T>,
    /// Made when first needed, and again after the values have changed.
    sliced: OnceCell<Option<Sliced<T>>>,
    rows: Distribution,
    columns: Distribution,
    context: Context,
}

impl<T: Scalar> SparseMatrix<T> {
    /// Reads a Matrix Market file.
    pub fn read(
        path: impl AsRef<Path>,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        Self::from_matrix_market(matrix_market::Reader::open(path)?, communicator, context)
    }

    /// Reads the rest of a Matrix Market file whose header has been looked at.
    pub fn from_matrix_market(
        reader: matrix_market::Reader,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let shape = [reader.rows(), reader.columns()];
        Csr::<T>::check_size(shape[0].into(), shape[1].into(), 0)?;
        Self::from_triplets(shape, &reader.read_entries()?, communicator, context)
    }

    /// Writes a Matrix Market file. A failure leaves an existing file as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        matrix_market::write_matrix(path, self.rows(), self.columns(), self.triplets()?)
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.rows.global_len()
    }

    /// The number of columns.
    pub fn columns(&self) -> u64 {
        self.columns.global_len()
    }

    /// The number of stored entries.
    pub fn entries(&self) -> u64 {
        self.local.values().len() as u64
    }

    /// The distribution of y in y = A·x.
    pub fn row_distribution(&self) -> &Distribution {
        &self.rows
    }

    /// The distribution of x in y = A·x.
    pub fn column_distribution(&self) -> &Distribution {
        &self.columns
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Hands it to a context. It is inspected and copied there now, and not in its first product.
    pub fn move_to(&mut self, context: &Context) -> Result<()> {
        self.storage()?.prefetch(context)?;
        self.context = context.clone();
        Ok(())
    }

    /// The bytes of this rank's storage that a product reads.
    pub fn product_bytes(&self) -> Result<usize> {
        Ok(self.storage()?.bytes())
    }

    /// This rank's rows.
    pub fn local(&self) -> &Csr<T> {
        &self.local
    }

    /// This rank's values on the host, in the order of [`triplets`](Self::triplets), to change.
    pub fn local_values_mut(&mut self) -> Result<&mut [T]> {
        self.sliced.take();
        self.local.values_mut()
    }

    /// This rank's entries as (row, column, value), by row and then by column.
    pub fn triplets(&self) -> Result<impl ExactSizeIterator<Item = (u64, u64, T)>> {
        let HostRows { offsets, indexes, values } = self.host_rows()?;
        let mut row = 0;
        Ok(indexes.iter().zip(values).enumerate().map(move |(entry, (&column, &value))| {
            while offsets[row + 1] as usize <= entry {
                row += 1;
            }
            (row as u64, column.into(), value)
        }))
    }

    /// One entry, which is zero if it is not stored.
    pub fn get(&self, row: u64, column: u64) -> Result<T> {
        check_position([self.rows(), self.columns()], row, column)?;
        Ok(self.host_rows()?.get(row as usize, column as usize))
    }

    /// Whether the matrix is square and each |aᵢⱼ − conj(aⱼᵢ)| is at most `tolerance` times the
    /// larger of the two.
    pub fn is_hermitian(&self, tolerance: f64) -> Result<bool> {
        let rows = self.host_rows()?;
        let is_mirrored = |(row, column, value): (u64, u64, T)| {
            let (value, mirror) =
                (value.widen(), rows.get(column as usize, row as usize).widen().conj());
            (value - mirror).norm() <= tolerance * value.norm().max(mirror.norm())
        };
        Ok(self.rows() == self.columns() && self.triplets()?.all(is_mirrored))
    }

    /// y = α·A·x + β·y. If β is 0, y is not read.
    pub fn multiply_add(&self, alpha: T, x: &Vector<T>, beta: T, y: &mut Vector<T>) -> Result<()> {
        self.check_operands(x, y)?;
        match self.sliced()? {
            Some(sliced) => multiply_add(alpha, sliced, x, beta, y),
            None => multiply_add(alpha, &self.local, x, beta, y),
        }
    }

    fn sliced(&self) -> Result<Option<&Sliced<T>>> {
        self.sliced.get_or_try_init(|| Sliced::compress(&self.local)).map(Option::as_ref)
    }

    fn storage(&self) -> Result<&dyn Format<T>> {
        Ok(self.sliced()?.map_or(&self.local, |sliced| sliced))
    }

    fn check_operands(&self, x: &Vector<T>, y: &Vector<T>) -> Result<()> {
        for (vector, expected) in [(x, &self.columns), (y, &self.rows)] {
            if vector.geometry() != expected {
                return Err(Error::shape(format_args!("{expected} for {self}"), vector.geometry()));
            }
        }
        Ok(())
    }

    fn host_rows(&self) -> Result<HostRows<'_, T>> {
        let csr = &self.local;
        Ok(HostRows {
            offsets: csr.offsets().as_slice()?,
            indexes: csr.indexes().as_slice()?,
            values: csr.values().as_slice()?,
        })
    }
}

fn multiply_add<T: Scalar, A: Format<T>>(
    alpha: T,
    a: &A,
    x: &Vector<T>,
    beta: T,
    y: &mut Vector<T>,
) -> Result<()> {
    let apply = y.context().interface().sparse.apply::<T, A>();
    let mut y = if beta.is_zero() {
        apply.write_only(y.array_mut())?
    } else {
        apply.write(y.array_mut())?
    };
    apply.call(alpha, a, &apply.read(x.array())?, beta, &mut y)
}

fn quadratic<T: Scalar, A: Format<T>>(
    a: &A,
    x: &Vector<T>,
    y: &mut Vector<T>,
    form: DeviceScalar<'_, T::Real>,
) -> Result<()> {
    let quadratic = y.context().interface().sparse.quadratic::<T, A>();
    quadratic.call(a, &quadratic.read(x.array())?, &mut quadratic.write_only(y.array_mut())?, form)
}

struct HostRows<'a, T> {
    offsets: &'a [u32],
    indexes: &'a [u32],
    values: &'a [T],
}

impl<T: Scalar> HostRows<'_, T> {
    fn get(&self, row: usize, column: usize) -> T {
        let entries = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        let found = self.indexes[entries.clone()].binary_search(&(column as u32));
        found.map_or(T::zero(), |entry| self.values[entries.start + entry])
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

impl<T: Scalar> Operator<T, Distribution> for SparseMatrix<T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.multiply_add(T::one(), x, T::zero(), y)
    }

    fn apply_quadratic(
        &self,
        x: &Vector<T>,
        y: &mut Vector<T>,
        form: DeviceScalar<'_, T::Real>,
    ) -> Result<()> {
        self.check_operands(x, y)?;
        match self.sliced()? {
            Some(sliced) => quadratic(sliced, x, y, form),
            None => quadratic(&self.local, x, y, form),
        }
    }
}

impl<T: Scalar> Diagonal<T, Distribution> for SparseMatrix<T> {
    fn diagonal(&self) -> Result<Vector<T>> {
        if self.rows != self.columns {
            return Err(Error::shape("a square matrix", self));
        }
        let rows = self.host_rows()?;
        Vector::from_fn(&self.rows, &self.context, |row| rows.get(row as usize, row as usize))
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
