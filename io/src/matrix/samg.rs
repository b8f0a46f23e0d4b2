//! SAMG files, which LAMA uses: a text header, `.frm` or `.frv`, with its data in `.amg` or `.vec`.

use std::path::{Path, PathBuf};

use relama_interface::PrimitiveType::{I32, I64};
use relama_interface::{Error, Result};

use super::ScalarType;
use super::arrays::{Array, Element};
use super::stored::{Body, Rows, Stored};
use crate::input::{Input, product};
use crate::number::{Endian, Number};
use crate::text::{Cursor, Parsed, without_mark};

pub const MATRIX: [&str; 2] = ["frm", "amg"];
pub const VECTOR: [&str; 2] = ["frv", "vec"];
pub const VERSION: u64 = 4;
const LONGEST_HEADER: u64 = 1 << 12;

/// How the data is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// One number a line.
    Text,
    Binary,
    /// Each array has its bytes before and after it.
    Fortran,
    /// Each array has its length and its element's size before and after it.
    Xdr,
}

fn mode(word: &[u8]) -> Option<Mode> {
    let modes = [("f", Mode::Text), ("b", Mode::Binary), ("u", Mode::Fortran), ("x", Mode::Xdr)];
    modes
        .into_iter()
        .find(|known| word.eq_ignore_ascii_case(known.0.as_bytes()))
        .map(|known| known.1)
}

/// Whether a header starts like this.
pub fn is_header(text: &[u8]) -> bool {
    let rest = text.get(1..).unwrap_or_default();
    mode(Cursor::new(text).word()).is_some()
        && rest.trim_ascii_start().first().is_none_or(u8::is_ascii_digit)
}

pub fn is_header_name(path: &Path) -> bool {
    path.extension()
        .is_some_and(|own| [MATRIX[0], VECTOR[0]].iter().any(|e| own.eq_ignore_ascii_case(e)))
}

/// `path` with another extension, in the case of its own.
pub fn sibling(path: &Path, extension: &str) -> PathBuf {
    let is_upper = path.extension().is_some_and(|own| own == own.to_ascii_uppercase());
    path.with_extension(if is_upper { extension.to_ascii_uppercase() } else { extension.into() })
}

/// The header of a data file.
pub fn header_beside(path: &Path) -> Option<PathBuf> {
    let extension = path.extension()?;
    let [header, _] =
        [MATRIX, VECTOR].into_iter().find(|pair| extension.eq_ignore_ascii_case(pair[1]))?;
    Some(sibling(path, header)).filter(|header| header.is_file())
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub mode: Mode,
    pub rows: u64,
    /// A vector has none.
    pub entries: Option<u64>,
    /// A matrix has none.
    pub element_bytes: Option<u64>,
}

impl Header {
    /// Reads the header that `path` is or belongs to, and gives the path of the data.
    pub fn read(path: &Path) -> Result<(Self, PathBuf)> {
        let input = Input::open(&header_beside(path).unwrap_or(path.into()))?;
        input.ends_with(0, input.len.min(LONGEST_HEADER).into(), "the longest SAMG header")?;
        let text = input.head(LONGEST_HEADER)?;
        let mut cursor = Cursor::new(without_mark(&text));
        let is_matrix =
            path.extension().is_some_and(|own| MATRIX.iter().any(|e| own.eq_ignore_ascii_case(e)));
        let header = Self::parse(&mut cursor, is_matrix).map_err(|cause| Error::Parse {
            path: input.path,
            line: cursor.lines + 1,
            cause,
        })?;
        Ok((header, sibling(path, if header.entries.is_some() { MATRIX[1] } else { VECTOR[1] })))
    }

    fn parse(cursor: &mut Cursor, is_matrix: bool) -> Parsed<Self> {
        cursor.next_record();
        let mode = mode(cursor.word()).ok_or("the header does not start with f, b, u or x")?;
        let mut sizes = Vec::new();
        while cursor.next_record() {
            sizes.push(cursor.count("a size")?);
        }
        match sizes[..] {
            [rows, bytes @ (4 | 8 | 16)] if !is_matrix => {
                Ok(Self { mode, rows, entries: None, element_bytes: Some(bytes) })
            }
            [VERSION, entries, rows, _, _, _] => {
                Ok(Self { mode, rows, entries: Some(entries), element_bytes: None })
            }
            _ => Err(format!(
                "the header is truncated or malformed: a matrix has the version {VERSION} and five \
                 sizes, and a vector its length and an element size of 4, 8 or 16, not {sizes:?}"
            )),
        }
    }

    /// The arrays of binary data. Values of 8 bytes are `f64` unless `scalar` says otherwise.
    pub fn stored(self, input: &Input, scalar: Option<ScalarType>) -> Result<Stored> {
        let endian = if self.mode == Mode::Xdr { Endian::Big } else { Endian::Little };
        let (mut data, rows) =
            (Data { input, mode: self.mode, endian, offset: 0, scalar }, self.rows);
        let stored = match self.entries {
            None => Stored::vector(data.values(rows, self.element_bytes)?),
            Some(entries) => {
                // The first row starts at 1, so 8 such bytes are a long integer.
                let is_long = self.mode == Mode::Binary && input.head(8)? == 1_i64.to_le_bytes();
                let integer = Number(if is_long { I64 } else { I32 }, endian).into();
                let starts = data.array(u128::from(rows) + 1, integer, "row starts")?;
                let columns = data.array(entries.into(), integer, "columns")?;
                let values = data.values(entries, None)?;
                let base = i64::from(self.mode != Mode::Xdr);
                Stored {
                    shape: [rows; 2],
                    body: Body::Rows(Rows { rows: starts, columns, base, values }),
                }
            }
        };
        input.ends_with(data.offset, 0, "the values").map(|()| stored)
    }
}

/// A place in a data file.
struct Data<'a> {
    input: &'a Input,
    mode: Mode,
    endian: Endian,
    offset: u64,
    scalar: Option<ScalarType>,
}

impl Data<'_> {
    fn array(&mut self, len: u128, element: Element, what: &str) -> Result<Array> {
        self.marker(len, element, what)?;
        let array = Array::take(self.input, &mut self.offset, len, element, what)?;
        self.marker(len, element, what).map(|()| array)
    }

    fn marker(&mut self, len: u128, element: Element, what: &str) -> Result<()> {
        let (start, integer, bytes) =
            (self.offset, Number(I32, self.endian), u128::from(element.bytes()));
        let fits = match self.mode {
            Mode::Fortran => {
                u128::from(self.input.sizes::<1>(&mut self.offset, integer, "a marker")?[0])
                    == len * bytes
            }
            Mode::Xdr => {
                let [a, b] =
                    self.input.sizes(&mut self.offset, integer, "a marker")?.map(u128::from);
                // They come in either order, and the count of the row starts leaves out the last.
                let fits = |count, size| size == bytes && (count == len || count + 1 == len);
                fits(a, b) || fits(b, a)
            }
            Mode::Text | Mode::Binary => true,
        };
        let refusal = || {
            self.input
                .malformed(start, format!("the marker does not fit {len} {what} of {bytes} bytes"))
        };
        fits.then_some(()).ok_or_else(refusal)
    }

    /// The last array, whose type follows from the bytes that are left.
    fn values(&mut self, len: u64, bytes: Option<u64>) -> Result<Array> {
        let markers = match self.mode {
            Mode::Fortran => 8,
            Mode::Xdr => 16,
            Mode::Text | Mode::Binary => 0,
        };
        let left = self.input.len.saturating_sub(self.offset + markers);
        let fits = |scalar: &ScalarType| match bytes {
            Some(bytes) => scalar.bytes() == bytes,
            None => product([len, scalar.bytes()]) == left.into(),
        };
        // Half of an array would pass for one of a narrower type, so that must be recorded.
        let (asked, is_recorded) =
            (self.scalar.unwrap_or(ScalarType::F64), bytes.is_some() || markers > 0);
        let others = [ScalarType::F64, ScalarType::C64, ScalarType::F32].into_iter();
        let others = others.filter(|other| is_recorded || other.bytes() > asked.bytes());
        let scalar = [asked].into_iter().chain(others).find(fits);
        let scalar = scalar.ok_or_else(|| {
            let cause = format!(
                "the file is truncated or has another scalar type: {left} bytes are not {len} values \
                 of {asked}; if it has another type, give that (--scalar, or `open_as`)"
            );
            self.input.malformed(self.offset, cause)
        })?;
        self.array(len.into(), Element::new(scalar, self.endian), "values")
    }
}
