//! Matrices by their address on a context: what the dense algorithms work on, once checked.

use std::ops::Range;

use super::{Dimensions, Op, Operand};
use crate::{Context, Error, Result, Scalar, WriteAccess};

/// A matrix in the memory of a context.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// The [address](crate::backend::Memory::address) of the array.
    pub address: usize,
    /// Where the matrix lies in the array.
    pub dimensions: Dimensions,
    /// Whether the entries are the conjugates of what is stored. Never so for an output.
    pub is_conjugated: bool,
}

impl Block {
    pub(super) fn new(address: usize, dimensions: Dimensions) -> Self {
        Self { address, dimensions, is_conjugated: false }
    }

    /// op(A), if its array holds it.
    pub(super) fn read<T: Scalar>(
        Operand { access, dimensions, op }: Operand<'_, T>,
    ) -> Result<Self> {
        dimensions.check_array(access.layout())?;
        let is_conjugated = T::IS_COMPLEX && op == Op::Adjoint;
        Ok(Self { address: access.address(), dimensions: op.dimensions(dimensions), is_conjugated })
    }

    /// Lets `work` change a matrix, of which it `reads` the old entries or sets them all. The rest
    /// of the array stays as it was, even under a write-only guard.
    pub(super) fn write<T: Scalar>(
        context: &Context,
        dimensions: Dimensions,
        access: &mut WriteAccess<'_, T>,
        reads: bool,
        work: impl FnOnce(Self) -> Result<()>,
    ) -> Result<()> {
        dimensions.check_array(access.layout())?;
        let is_whole = dimensions.rows() * dimensions.columns() == access.layout().sites();
        let array = access.array_mut().raw();
        let address =
            if is_whole && !reads { array.reserve(context)? } else { array.fetch(context)? };
        work(Self::new(address, dimensions))?;
        array.commit(context);
        Ok(())
    }

    pub(super) fn rows(self) -> usize {
        self.dimensions.rows()
    }

    pub(super) fn columns(self) -> usize {
        self.dimensions.columns()
    }

    pub(super) fn len(self) -> usize {
        self.rows() * self.columns()
    }

    pub(super) fn is_row_major(self) -> bool {
        self.dimensions.is_row_major()
    }

    pub(super) fn transposed(self) -> Self {
        Self { dimensions: self.dimensions.transposed(), ..self }
    }

    pub(super) fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self { dimensions: self.dimensions.part(rows, columns), ..self }
    }

    pub(super) fn some_rows(self, rows: Range<usize>) -> Self {
        self.part(rows, 0..self.columns())
    }

    pub(super) fn some_columns(self, columns: Range<usize>) -> Self {
        self.part(0..self.rows(), columns)
    }

    /// Where an entry is stored, on the host.
    #[inline(always)]
    pub(super) fn pointer<T>(self, row: usize, column: usize) -> *mut T {
        let position = self.dimensions.position(row, column);
        std::ptr::with_exposed_provenance_mut::<T>(self.address).wrapping_add(position)
    }

    /// # Safety
    /// The block holds `T`s on the host, and has this entry.
    #[inline(always)]
    pub(super) unsafe fn get<T: Scalar>(self, row: usize, column: usize) -> T {
        // SAFETY: the caller's promise.
        let stored: T = unsafe { *self.pointer(row, column) };
        if T::IS_COMPLEX && self.is_conjugated { stored.conjugate() } else { stored }
    }
}

/// Fails unless the matrix called `name` has these rows and columns.
pub(super) fn check_size(name: &str, found: Dimensions, [rows, columns]: [usize; 2]) -> Result<()> {
    if [found.rows(), found.columns()] == [rows, columns] {
        return Ok(());
    }
    Err(Error::shape(format_args!("{name} of {rows} × {columns}"), found))
}
