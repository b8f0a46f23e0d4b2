//! Where a dense matrix lies in a plain array, and how a routine is to read it.

use std::fmt;
use std::ops::Range;

use crate::{Element, Error, Layout, ReadAccess, Result};

/// The place of a matrix in a plain array: column after column, as in faer and cuBLAS, unless it
/// has been [`transposed`](Self::transposed).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimensions {
    rows: usize,
    columns: usize,
    leading: usize,
    offset: usize,
    is_row_major: bool,
}

impl Dimensions {
    /// A matrix with no gaps between its columns.
    pub fn new(rows: usize, columns: usize) -> Result<Self> {
        Self::with_leading(rows, columns, rows)
    }

    /// A matrix whose columns start `leading` elements apart.
    pub fn with_leading(rows: usize, columns: usize, leading: usize) -> Result<Self> {
        if leading < rows {
            return Err(Error::invalid(format_args!(
                "the leading dimension is {leading}, less than the {rows} rows"
            )));
        }
        let size = leading.max(1) as u128 * columns.max(1) as u128;
        Error::check_limit("the size of the matrix", size, isize::MAX as u128 / 32)?;
        Ok(Self { leading: leading.max(1), ..Self::packed(rows, columns) })
    }

    /// As [`new`](Self::new), for a size that is known to fit.
    pub(super) fn packed(rows: usize, columns: usize) -> Self {
        Self { rows, columns, leading: rows.max(1), offset: 0, is_row_major: false }
    }

    /// The transpose, in the same memory. That is how a row-major matrix is described.
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, is_row_major: !self.is_row_major, ..self }
    }

    /// The part with these rows and columns, in the same memory.
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Result<Self> {
        let fits = |range: &Range<usize>, len| range.start <= range.end && range.end <= len;
        if !fits(&rows, self.rows) || !fits(&columns, self.columns) {
            return Err(Error::invalid(format_args!(
                "rows {rows:?} and columns {columns:?} are not a block of {self}"
            )));
        }
        Ok(self.part(rows, columns))
    }

    pub(super) fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let offset = self.position(rows.start, columns.start);
        Self { rows: rows.len(), columns: columns.len(), offset, ..self }
    }

    /// The diagonal of a square matrix, as one row.
    pub(super) fn diagonal(self) -> Self {
        Self { rows: 1, leading: self.leading + 1, is_row_major: false, ..self }
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(self) -> usize {
        self.columns
    }

    /// Whether there are no entries.
    pub fn is_empty(self) -> bool {
        self.rows == 0 || self.columns == 0
    }

    /// The distance between columns or, in a row-major matrix, between rows.
    pub fn leading(self) -> usize {
        self.leading
    }

    /// Whether it lies row after row.
    pub fn is_row_major(self) -> bool {
        self.is_row_major
    }

    /// The distances from an entry to the one below it, and to the one on its right.
    #[inline]
    pub fn strides(self) -> [usize; 2] {
        if self.is_row_major { [self.leading, 1] } else { [1, self.leading] }
    }

    /// The indexes in the array from the first entry to the last.
    pub fn span(self) -> Range<usize> {
        if self.is_empty() {
            return 0..0;
        }
        self.offset..self.position(self.rows - 1, self.columns - 1) + 1
    }

    /// The index of an entry in the array.
    pub fn index(self, row: usize, column: usize) -> Result<usize> {
        if row >= self.rows || column >= self.columns {
            return Err(Error::invalid(format_args!(
                "entry ({row}, {column}) is outside {self}; indexes count from 0"
            )));
        }
        Ok(self.position(row, column))
    }

    #[inline(always)]
    pub(super) fn position(self, row: usize, column: usize) -> usize {
        let [down, across] = self.strides();
        self.offset + row * down + column * across
    }

    /// Fails unless an array with this layout holds the matrix.
    pub fn check_array(self, layout: Layout) -> Result<()> {
        let end = self.span().end;
        if matches!(layout, Layout::Plain { len } if len >= end) {
            return Ok(());
        }
        Err(Error::shape(
            format_args!("a plain array of at least {end} elements for {self}"),
            layout,
        ))
    }

    /// The number of rows, which must be that of the columns.
    pub fn order(self) -> Result<usize> {
        if self.rows == self.columns {
            Ok(self.rows)
        } else {
            Err(Error::shape("a square matrix", self))
        }
    }

    /// This matrix in the array of `access`, as an input of a routine.
    pub fn of<'a, T: Element>(self, access: &'a ReadAccess<'a, T>, op: Op) -> Operand<'a, T> {
        Operand { access, dimensions: self, op }
    }
}

impl fmt::Display for Dimensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a {} × {} matrix", self.rows, self.columns)
    }
}

/// What a routine does to a matrix as it reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// A.
    None,
    /// Aᵀ.
    Transpose,
    /// Aᴴ, the conjugate transpose.
    Adjoint,
}

impl Op {
    /// The dimensions of op(A), given those of A.
    pub fn dimensions(self, stored: Dimensions) -> Dimensions {
        if self == Self::None { stored } else { stored.transposed() }
    }
}

/// op(A), as an input of a routine. [`Dimensions::of`] makes one.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a, T: Element> {
    /// The array that holds A.
    pub access: &'a ReadAccess<'a, T>,
    /// Where A lies in it.
    pub dimensions: Dimensions,
    /// What is done to A.
    pub op: Op,
}

/// The part of a square matrix A that a triangular solve reads, before its [`Op`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// The diagonal and what is below it.
    Lower,
    /// The diagonal and what is above it.
    Upper,
    /// What is below the diagonal, which counts as ones.
    UnitLower,
    /// What is above the diagonal, which counts as ones.
    UnitUpper,
}

impl Triangle {
    pub(super) fn is_lower(self) -> bool {
        matches!(self, Self::Lower | Self::UnitLower)
    }

    pub(super) fn is_unit(self) -> bool {
        matches!(self, Self::UnitLower | Self::UnitUpper)
    }

    pub(super) fn transposed(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
            Self::UnitLower => Self::UnitUpper,
            Self::UnitUpper => Self::UnitLower,
        }
    }
}

/// The side of the unknown on which a triangular matrix stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// op(A)·X = α·B.
    Left,
    /// X·op(A) = α·B.
    Right,
}
