//! Reading a file's entries.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use relama_interface::{Error, Result, Scalar};

use super::Entry;
use super::header::{Field, Format, Header, Object};
use super::symmetry::{Listed, Symmetry};
use crate::matrix::Entries;
use crate::memory::{LONGEST_VECTOR, push, zeros};
use crate::text::{Cursor, Parsed, Refusal, Source, read_records};

/// The places and the values of the entries that each rank has sent to this one.
pub(super) type Received<T> = Vec<(Vec<[u64; 2]>, Vec<T>)>;

/// A Matrix Market file whose header has been read.
pub struct Reader {
    pub(super) source: Source,
    pub(super) header: Header,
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
    pub fn read_entries<T: Scalar>(mut self) -> Result<Vec<(u64, u64, T)>> {
        self.rows_from(None, 0..self.rows())?.into_vec()
    }

    /// The same for some rows. The others take no memory.
    pub(super) fn rows_from<T: Scalar>(
        &mut self,
        received: Option<Received<T>>,
        own: Range<u64>,
    ) -> Result<Entries<T>> {
        let Header { format, symmetry, rows, banner_line, .. } = self.header;
        // A line has at least two bytes, whatever the header promises.
        let most = received.as_ref().map_or_else(
            || self.source.rest().map_or(0, |bytes| bytes / 2).min(self.header.listed),
            |lists| lists.iter().map(|(places, _)| places.len() as u64).sum(),
        );
        let mut matrix = Listed::new(symmetry, own, most);
        self.for_each_listed(received, |entry| matrix.add(entry))?;
        if (format, symmetry) == (Format::Array, Symmetry::Skew) {
            (0..rows).try_for_each(|row| matrix.keep((row, row, T::zero())))?;
        }
        if let Some((i, j)) = matrix.listed_twice()?.map(|(row, column)| (row + 1, column + 1)) {
            let cause = format!(
                "the banner declares a symmetry, but both ({i}, {j}) and ({j}, {i}) are listed; \
                 list one triangle, or declare the matrix general"
            );
            return Err(self.source.malformed(banner_line, cause));
        }
        Ok(matrix.entries)
    }

    /// Reads a `vector` object, or a matrix with one row or one column. Duplicates are summed.
    pub fn read_vector<T: Scalar>(mut self) -> Result<Vec<T>> {
        self.elements_from(None, 0..u64::MAX)
    }

    /// Whether it is a `vector` object, or an array of one column.
    pub(crate) fn is_vector(&self) -> bool {
        let Header { object, format, columns, .. } = self.header;
        object == Object::Vector || format == Format::Array && columns == 1
    }

    fn vector_len(&self) -> Result<u64> {
        let Header { rows, columns, .. } = self.header;
        let ((length, 1) | (1, length)) = (rows, columns) else {
            let found = format!("a {rows} × {columns} matrix in {}", self.source.path().display());
            return Err(Error::shape("one row or one column", found));
        };
        Ok(length)
    }

    /// The elements of a vector whose indexes are in `part`.
    pub(super) fn elements_from<T: Scalar>(
        &mut self,
        received: Option<Received<T>>,
        part: Range<u64>,
    ) -> Result<Vec<T>> {
        let length = self.vector_len()?.min(part.end).saturating_sub(part.start);
        if self.header.symmetry != Symmetry::General {
            let sum =
                self.rows_from(received, 0..1)?.iter().fold(T::zero(), |sum, entry| sum + entry.2);
            return Ok(vec![sum; length as usize]);
        }
        if self.header.format == Format::Array {
            let mut vector = Vec::new();
            self.for_each_listed(received, |(row, column, value)| {
                match part.contains(&(row + column)) {
                    true => push(&mut vector, value).map_err(Refusal::Other),
                    false => Ok(()),
                }
            })?;
            vector.shrink_to_fit();
            return Ok(vector);
        }
        Error::check_limit("the length of a sparse vector", length.into(), LONGEST_VECTOR)?;
        let mut vector = zeros::<T>(length)?;
        self.for_each_listed(received, |(row, column, value)| {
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

    /// Gives `take` the entries that other ranks have parsed, or else those of the file.
    fn for_each_listed<T: Scalar>(
        &mut self,
        received: Option<Received<T>>,
        mut take: impl FnMut(Entry<T>) -> Result<(), Refusal> + Send,
    ) -> Result<()> {
        let header = self.header_for::<T>()?;
        let (source, line, count) = (&mut self.source, header.size_line, Some(header.listed));
        if let Some(received) = received {
            let mut entries =
                received.into_iter().flat_map(|(places, values)| places.into_iter().zip(values));
            let outcome = entries.try_for_each(|([row, column], value)| take((row, column, value)));
            outcome.map_err(|_| Error::invalid("an entry is refused"))
        } else if header.format == Format::Coordinate {
            read_records(source, line, count, coordinates(header), take).map(drop)
        } else {
            let mut places = header.places_from(0);
            let place =
                |value| places.next().map_or(Ok(()), |(row, column)| take((row, column, value)));
            read_records(source, line, count, |cursor| value(cursor, header.field), place).map(drop)
        }
    }

    /// The header, if `T` can hold the file's values.
    pub(super) fn header_for<T: Scalar>(&self) -> Result<Header> {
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

/// The parser of a coordinate file's lines.
pub(super) fn coordinates<T: Scalar>(header: Header) -> impl Fn(&mut Cursor) -> Parsed<Entry<T>> {
    let Header { object, field, rows, columns, .. } = header;
    move |cursor| {
        let row = index(cursor, "the row", rows)?;
        let column = match object {
            Object::Matrix => index(cursor, "the column", columns)?,
            Object::Vector => 0,
        };
        Ok((row, column, value(cursor, field)?))
    }
}

/// An index from 1 to `extent`, as one from 0.
#[inline(always)]
fn index(cursor: &mut Cursor, what: &str, extent: u64) -> Parsed<u64> {
    match cursor.count(what)? {
        index if index.wrapping_sub(1) < extent => Ok(index - 1),
        index => Err(bad_index(what, index, extent)),
    }
}

#[cold]
fn bad_index(what: &str, index: u64, extent: u64) -> String {
    match index {
        0 => format!("{what} is 0, but Matrix Market counts from 1"),
        _ => format!("{what} is {index}, but there are only {extent}"),
    }
}

/// The value that ends a line.
#[inline(always)]
pub(super) fn value<T: Scalar>(cursor: &mut Cursor, field: Field) -> Parsed<T> {
    if field == Field::Pattern {
        return cursor.end("the indices of a pattern").map(|()| T::one());
    }
    let re = cursor.real("the value")?;
    let complex = T::IS_COMPLEX && field == Field::Complex;
    let im = if complex { cursor.real("the imaginary part")? } else { T::Real::default() };
    cursor.end("the value").map(|()| T::from_parts(re, im))
}
