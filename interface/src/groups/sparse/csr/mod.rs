//! One rank's matrix in compressed sparse rows.

mod accumulator;
mod building;
mod entries;
mod matrix_product;
mod pattern;
mod product;
mod rows;
mod schedule;

use std::ops::Range;
use std::sync::Arc;

use super::Format;
use super::select::select;
use crate::{Context, Error, Isa, LatticeArray, Result, Scalar, WriteAccess};
pub use accumulator::RowAccumulator;
pub use entries::Listing;
pub(super) use matrix_product::add_product;
pub(super) use pattern::Pattern;
use pattern::TILE_ENTRIES;
pub(super) use schedule::Schedule;

/// A matrix in compressed sparse rows, whose indexes have been checked.
///
/// Clones share the arrays, until one of them changes its values.
#[derive(Clone, Debug)]
pub struct Csr<T: Scalar> {
    pub(super) pattern: Arc<Pattern>,
    pub(super) values: Arc<LatticeArray<T>>,
}

/// The arrays of a [`Csr`], on the host.
#[derive(Clone, Copy, Debug)]
pub struct CsrView<'a, T> {
    /// Where each row starts, and then the number of entries.
    pub offsets: &'a [u32],
    /// The column of each entry.
    pub indexes: &'a [u32],
    /// The value of each entry.
    pub values: &'a [T],
}

impl<'a, T: Copy> CsrView<'a, T> {
    /// The positions of a row's entries.
    #[inline]
    pub fn entries(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// The columns and the values of a row.
    #[inline]
    pub fn row(self, row: usize) -> impl ExactSizeIterator<Item = (u32, T)> + Clone + use<'a, T> {
        let entries = self.entries(row);
        self.indexes[entries.clone()].iter().copied().zip(self.values[entries].iter().copied())
    }

    /// Asks for the start of a row to be brought to the cache, which hides the wait for it if
    /// several are asked for before any is read.
    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        let first = self.offsets[row] as usize;
        Isa::prefetch(self.indexes.as_ptr().wrapping_add(first));
        Isa::prefetch(self.values.as_ptr().wrapping_add(first));
        Isa::prefetch(self.values.as_ptr().wrapping_add(first).wrapping_byte_add(64));
    }

    /// The position of an entry in a sorted row.
    #[inline]
    pub fn find(&self, row: usize, column: u32) -> Option<usize> {
        let entries = self.entries(row);
        self.indexes[entries.clone()].binary_search(&column).ok().map(|at| entries.start + at)
    }
}

impl<T: Scalar> Csr<T> {
    /// The most rows, columns or entries: local indexes are 32-bit.
    pub const LIMIT: usize = u32::MAX as usize - TILE_ENTRIES;

    /// Fails if a matrix of this size is past [`Self::LIMIT`].
    pub fn check_size(rows: u128, columns: u128, entries: u128) -> Result<()> {
        Error::check_limit("the number of rows on one rank", rows, Self::LIMIT as u128)?;
        Error::check_limit("the number of columns on one rank", columns, Self::LIMIT as u128)?;
        Error::check_limit("the number of entries on one rank", entries, Self::LIMIT as u128)
    }

    /// The matrix whose row i has the entries `offsets[i]..offsets[i + 1]` of `indexes` (their
    /// columns) and `values`. A row may be in any order, and repeated columns add up.
    pub fn new(
        columns: usize,
        offsets: LatticeArray<u32>,
        indexes: LatticeArray<u32>,
        values: LatticeArray<T>,
    ) -> Result<Self> {
        let (starts, found, entries) =
            (offsets.as_slice()?, indexes.as_slice()?, values.as_slice()?.len());
        Self::check_size(starts.len().saturating_sub(1) as u128, columns as u128, entries as u128)?;
        if found.len() != entries {
            let expected = format!("a column index for each of {entries} values");
            return Err(Error::shape(expected, found.len()));
        }
        check_offsets(starts, entries)?;
        let bands = rows::survey(starts, found, offsets.raw().host());
        let greatest = bands.iter().filter_map(|band| band.0).max();
        if let Some(column) = greatest.filter(|&column| column as usize >= columns) {
            return Err(outside(column as usize, columns));
        }
        let is_sorted = bands.iter().all(|band| band.1);
        let pattern = Arc::new(Pattern::new(columns, offsets, indexes, is_sorted)?);
        Ok(Self { pattern, values: Arc::new(values) })
    }

    /// Where each row starts, and then the number of entries.
    pub fn offsets(&self) -> &LatticeArray<u32> {
        &self.pattern.offsets
    }

    /// The column of each entry.
    pub fn indexes(&self) -> &LatticeArray<u32> {
        &self.pattern.indexes
    }

    /// The value of each entry.
    pub fn values(&self) -> &LatticeArray<T> {
        &self.values
    }

    /// The three arrays, on the host.
    pub fn view(&self) -> Result<CsrView<'_, T>> {
        let (offsets, indexes) = (self.offsets().as_slice()?, self.indexes().as_slice()?);
        Ok(CsrView { offsets, indexes, values: self.values.as_slice()? })
    }

    /// The values on a context, to change there.
    pub fn write_values(&mut self, context: &Context) -> Result<WriteAccess<'_, T>> {
        if Arc::get_mut(&mut self.values).is_none() {
            let copy = context.interface().blas1.copy();
            let mut own = LatticeArray::zeros(self.values.len(), copy.context())?;
            copy.call(&copy.read(&self.values)?, &mut copy.write_only(&mut own)?)?;
            self.values = Arc::new(own);
        }
        Arc::get_mut(&mut self.values).expect("nothing else has the values").write(context)
    }

    /// Changes each value on the host, given its row and column.
    pub fn update_values(&mut self, mut change: impl FnMut(usize, usize, &mut T)) -> Result<()> {
        let pattern = self.pattern.clone();
        let (indexes, mut values) =
            (pattern.indexes.as_slice()?, self.write_values(pattern.host())?);
        let values = values.as_mut_slice()?;
        for (row, ends) in pattern.offsets.as_slice()?.windows(2).enumerate() {
            (ends[0] as usize..ends[1] as usize)
                .for_each(|entry| change(row, indexes[entry] as usize, &mut values[entry]));
        }
        Ok(())
    }

    /// Changes the values of each row on the host's threads, given the row and its columns.
    pub fn update_rows(&mut self, change: impl Fn(usize, &[u32], &mut [T]) + Sync) -> Result<()> {
        let pattern = self.pattern.clone();
        let (offsets, indexes) = (pattern.offsets.as_slice()?, pattern.indexes.as_slice()?);
        let mut values = self.write_values(pattern.host())?;
        let mut free = values.as_mut_slice()?;
        let mut bands = Vec::from_iter((0..pattern.rows).step_by(rows::BAND).map(|first| {
            let rows = first..pattern.rows.min(first + rows::BAND);
            let len = (offsets[rows.end] - offsets[first]) as usize;
            (rows, free.split_off_mut(..len).unwrap_or_default())
        }));
        pattern.host().for_each_chunk(&mut bands, 1, |_, band| {
            let (rows, mut free) = (band[0].0.clone(), &mut *band[0].1);
            for row in rows {
                let columns = &indexes[offsets[row] as usize..offsets[row + 1] as usize];
                change(row, columns, free.split_off_mut(..columns.len()).unwrap_or_default());
            }
        });
        Ok(())
    }

    /// Whether another matrix has its entries at the same places, in the same order.
    pub fn has_places_of(&self, other: &Self) -> Result<bool> {
        let (a, b) = (self.view()?, other.view()?);
        let is_same = |own: Range<usize>| a.indexes[own.clone()] == b.indexes[own];
        Ok(Arc::ptr_eq(&self.pattern, &other.pattern)
            || (self.columns(), a.offsets) == (other.columns(), b.offsets)
                && self.pattern.host().map_ranges(a.indexes.len(), 1 << 18, is_same).all(|is| is))
    }

    /// The matrix that shares these places, and has other values.
    pub fn with_values<U: Scalar>(&self, values: LatticeArray<U>) -> Result<Csr<U>> {
        if values.layout() != self.values.layout() {
            return Err(Error::shape(self.values.layout(), values.layout()));
        }
        Ok(Csr { pattern: self.pattern.clone(), values: Arc::new(values) })
    }

    /// The same with each value converted, on `context`.
    pub fn converted<U: Scalar>(&self, context: &Context) -> Result<Csr<U>> {
        Ok(Csr { pattern: self.pattern.clone(), values: convert(&self.values, context)? })
    }

    /// The same matrix with rising columns in each row, and its repeats added up.
    pub fn sorted(&self) -> Result<Self> {
        if self.pattern.is_sorted {
            return Ok(self.clone());
        }
        let (view, shape) = (self.view()?, [self.rows(), self.columns()]);
        Self::from_rows(shape, self.pattern.host(), || {
            move |row, entries: &mut Vec<_>| entries.extend(view.row(row))
        })
    }

    /// The entry aᵢᵢ of each row, or zero, on `context`.
    pub fn diagonal(&self, context: &Context) -> Result<LatticeArray<T>> {
        let sorted = self.sorted()?;
        select(&sorted.values, sorted.pattern.diagonal()?, context)
    }
}

fn check_offsets(offsets: &[u32], entries: usize) -> Result<()> {
    if offsets.first() == Some(&0)
        && offsets[offsets.len() - 1] as usize == entries
        && offsets.is_sorted()
    {
        return Ok(());
    }
    Err(Error::invalid(format_args!(
        "row offsets must rise from 0 to the number of entries, {entries}"
    )))
}

fn outside(column: usize, columns: usize) -> Error {
    Error::invalid(format_args!("column index {column} is outside a matrix of {columns} columns"))
}

/// The values in another type, which are these themselves if it is the same.
pub(super) fn convert<T: Scalar, U: Scalar>(
    values: &Arc<LatticeArray<T>>,
    context: &Context,
) -> Result<Arc<LatticeArray<U>>> {
    if let Some(same) = (values as &dyn std::any::Any).downcast_ref::<Arc<LatticeArray<U>>>() {
        return Ok(same.clone());
    }
    let convert = context.interface().utils.convert::<T, U>();
    let mut converted = LatticeArray::zeros(values.len(), convert.context())?;
    convert.call(&convert.read(values)?, &mut convert.write_only(&mut converted)?)?;
    Ok(Arc::new(converted))
}

impl<T: Scalar> Format<T> for Csr<T> {
    fn rows(&self) -> usize {
        self.pattern.rows
    }

    fn columns(&self) -> usize {
        self.pattern.columns
    }

    fn bytes(&self) -> usize {
        self.offsets().raw().data_bytes
            + self.indexes().raw().data_bytes
            + self.values.raw().data_bytes
    }

    fn prefetch(&self, context: &Context) -> Result<()> {
        super::addresses(self.pattern.arrays(), &self.values, context).map(drop)
    }
}
