//! Reading a file's entries.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use relama_interface::{Error, Result, Scalar};

use super::Entry;
use super::header::{Field, Format, Header, Object};
use super::symmetry::{Expansion, Symmetry};
use crate::memory::{push, zeros};
use crate::text::{Cursor, Parsed, Refusal, Source, read_records};

/// The longest vector that is filled in from a coordinate file, whose size does not bound it.
const LONGEST_SPARSE_VECTOR: u128 = 1 << 32;

/// A Matrix Market file whose header has been read.
pub struct Reader {
    source: Source,
    header: Header,
}

impl Reader {
    /// Reads the header. The file may be gzipped, and it may be a pipe.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let mut source = Source::open(path.as_ref())?;
        let header = Header::read(&mut source)?;
        Ok(Self { source, header })
    }

    /// The number of rows, or the length of a `vector` object.
    pub fn rows(&self) -> u64 {
        self.header.rows
    }

    /// The number of columns, which is 1 for a `vector` object.
    pub fn columns(&self) -> u64 {
        self.header.columns
    }

    /// Whether the values have imaginary parts, and so need a complex type.
    pub fn is_complex(&self) -> bool {
        self.header.field == Field::Complex
    }

    /// Reads every `(row, column, value)`, counted from 0, in the file's order.
    ///
    /// Under a symmetry, each entry off the diagonal is followed by its mirror image. Duplicates
    /// and explicit zeros are kept, and a pattern's values are 1.
    pub fn read_entries<T: Scalar>(self) -> Result<Vec<(u64, u64, T)>> {
        self.read_rows(|_| true)
    }

    /// The same for the rows that `keeps` wants. The others take no memory.
    pub fn read_rows<T: Scalar>(
        mut self,
        keeps: impl Fn(u64) -> bool + Send,
    ) -> Result<Vec<(u64, u64, T)>> {
        let Header { format, symmetry, rows, banner_line, .. } = self.header;
        let mut matrix = Expansion::new(symmetry, keeps);
        if format == Format::Coordinate {
            self.read_coordinates(|entry| matrix.add(entry))?;
        } else {
            // Columns follow one another, each from its first stored row.
            let top = |column| match symmetry {
                Symmetry::General => 0,
                Symmetry::Skew => column + 1,
                Symmetry::Symmetric | Symmetry::Hermitian => column,
            };
            let (mut row, mut column) = (top(0), 0);
            self.read_values(|value| {
                if row == rows {
                    (row, column) = (top(column + 1), column + 1);
                }
                row += 1;
                matrix.add((row - 1, column, value))
            })?;
            if symmetry == Symmetry::Skew {
                (0..rows).try_for_each(|row| matrix.keep((row, row, T::zero()), false))?;
            }
        }
        if let Some((i, j)) = matrix.listed_twice()?.map(|(row, column)| (row + 1, column + 1)) {
            let cause = format!(
                "the banner declares a symmetry, but both ({i}, {j}) and ({j}, {i}) are listed; \
                 list one triangle, or declare the matrix general"
            );
            return Err(self.source.malformed(banner_line, cause));
        }
        matrix.entries.shrink_to_fit();
        Ok(matrix.entries)
    }

    /// Reads a `vector` object, or a matrix with one row or one column. Duplicates are summed.
    pub fn read_vector<T: Scalar>(self) -> Result<Vec<T>> {
        self.read_vector_part(0..u64::MAX)
    }

    /// The length, if the file is a vector.
    pub fn vector_len(&self) -> Result<u64> {
        let Header { rows, columns, .. } = self.header;
        let ((length, 1) | (1, length)) = (rows, columns) else {
            let found = format!("a {rows} × {columns} matrix in {}", self.source.path().display());
            return Err(Error::shape("one row or one column", found));
        };
        Ok(length)
    }

    /// Reads the elements of a vector whose indexes are in `part`.
    pub fn read_vector_part<T: Scalar>(mut self, part: Range<u64>) -> Result<Vec<T>> {
        let length = self.vector_len()?.min(part.end).saturating_sub(part.start);
        if self.header.symmetry != Symmetry::General {
            let sum = self.read_entries()?.iter().fold(T::zero(), |sum, entry| sum + entry.2);
            return Ok(vec![sum; length as usize]);
        }
        if self.header.format == Format::Array {
            let (mut vector, mut index) = (Vec::new(), 0);
            self.read_values(|value| {
                index += 1;
                if part.contains(&(index - 1)) {
                    push(&mut vector, value).map_err(Refusal::Other)
                } else {
                    Ok(())
                }
            })?;
            vector.shrink_to_fit();
            return Ok(vector);
        }
        Error::check_limit("the length of a sparse vector", length.into(), LONGEST_SPARSE_VECTOR)?;
        let mut vector = zeros::<T>(length)?;
        self.read_coordinates(|(row, column, value): Entry<T>| {
            let Some(sum) = (row + column)
                .checked_sub(part.start)
                .and_then(|index| vector.get_mut(index as usize))
            else {
                return Ok(());
            };
            let was_finite = sum.widen().is_finite() && value.widen().is_finite();
            *sum += value;
            if was_finite && !sum.widen().is_finite() {
                return Err(Refusal::Line(format!("the duplicates' sum overflows {}", T::NAME)));
            }
            Ok(())
        })?;
        Ok(vector)
    }

    fn read_values<T: Scalar>(
        &mut self,
        take: impl FnMut(T) -> Result<(), Refusal> + Send,
    ) -> Result<()> {
        let Header { field, listed, size_line, .. } = self.header_for::<T>()?;
        read_records(&mut self.source, size_line, listed, |cursor| value(cursor, field), take)
    }

    fn read_coordinates<T: Scalar>(
        &mut self,
        take: impl FnMut(Entry<T>) -> Result<(), Refusal> + Send,
    ) -> Result<()> {
        let Header { object, field, rows, columns, listed, size_line, .. } =
            self.header_for::<T>()?;
        let parse = move |cursor: &mut Cursor| {
            let row = index(cursor, "the row", rows)?;
            let column = match object {
                Object::Matrix => index(cursor, "the column", columns)?,
                Object::Vector => 0,
            };
            Ok((row, column, value(cursor, field)?))
        };
        read_records(&mut self.source, size_line, listed, parse, take)
    }

    /// The header, if `T` can hold the file's values.
    fn header_for<T: Scalar>(&self) -> Result<Header> {
        if self.is_complex() && !T::IS_COMPLEX {
            let cause =
                format!("the values are complex; read them as Complex<{0}>, not {0}", T::NAME);
            return Err(self.source.malformed(self.header.banner_line, cause));
        }
        Ok(self.header)
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Reader").field(&self.source.path()).field(&self.header).finish()
    }
}

/// An index from 1 to `extent`, as one from 0.
#[inline(always)]
fn index(cursor: &mut Cursor, what: &str, extent: u64) -> Parsed<u64> {
    match cursor.count(what)? {
        0 => Err(format!("{what} is 0, but Matrix Market counts from 1")),
        index if index > extent => Err(format!("{what} is {index}, but there are only {extent}")),
        index => Ok(index - 1),
    }
}

/// The value that ends a line.
#[inline(always)]
fn value<T: Scalar>(cursor: &mut Cursor, field: Field) -> Parsed<T> {
    if field == Field::Pattern {
        return cursor.end("the indices of a pattern").map(|()| T::one());
    }
    let re = cursor.real("the value")?;
    let complex = T::IS_COMPLEX && field == Field::Complex;
    let im = if complex { cursor.real("the imaginary part")? } else { T::Real::default() };
    cursor.end("the value").map(|()| T::from_parts(re, im))
}
