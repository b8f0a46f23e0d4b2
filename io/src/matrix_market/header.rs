//! The banner and the size line.

use relama_interface::Result;

use super::symmetry::Symmetry;
use crate::text::{Cursor, LONE_RETURNS, Parsed, Source, quote, without_mark};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Object {
    Matrix,
    /// One column, which the size line and the entries leave out.
    Vector,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Coordinate,
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    /// Integers too.
    Real,
    Complex,
    Pattern,
}

const OBJECTS: &[(&str, Object)] = &[("matrix", Object::Matrix), ("vector", Object::Vector)];
const FORMATS: &[(&str, Format)] = &[("coordinate", Format::Coordinate), ("array", Format::Array)];
const FIELDS: &[(&str, Field)] = &[
    ("real", Field::Real),
    ("double", Field::Real),
    ("integer", Field::Real),
    ("unsigned-integer", Field::Real),
    ("complex", Field::Complex),
    ("pattern", Field::Pattern),
];
const SYMMETRIES: &[(&str, Symmetry)] = &[
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::Skew),
    ("hermitian", Symmetry::Hermitian),
];

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub object: Object,
    pub format: Format,
    pub field: Field,
    pub symmetry: Symmetry,
    pub rows: u64,
    pub columns: u64,
    /// The entries that the file lists, before symmetry is expanded.
    pub listed: u64,
    pub banner_line: u64,
    pub size_line: u64,
}

impl Header {
    /// Reads up to the end of the size line.
    pub fn read(source: &mut Source) -> Result<Self> {
        let (mut text, mut line, mut header) = (Vec::new(), 0, None::<Self>);
        loop {
            line += 1;
            source.read_lines(&mut text, 0).map_err(|error| source.unreadable(line, error))?;
            let malformed = |cause| source.malformed(line, cause);
            if text.is_empty() {
                let missing = if header.is_some() { "size line" } else { "%%MatrixMarket banner" };
                return Err(malformed(format!("the file ends before its {missing}")));
            }
            let text = without_mark(&text);
            let mut cursor = Cursor::new(text);
            match header {
                None if text.trim_ascii().is_empty() => {}
                None => header = Some(Self::from_banner(text, line).map_err(malformed)?),
                Some(header) if cursor.next_record() => {
                    return header.with_sizes(&mut cursor, line).map_err(malformed);
                }
                Some(_) => {}
            }
        }
    }

    /// The row and the column of each value of an array, from the one with the number `first` on.
    /// Columns follow one another, each from its first stored row.
    pub fn places_from(self, mut first: u64) -> impl Iterator<Item = (u64, u64)> {
        let top = move |column| match self.symmetry {
            Symmetry::General => 0,
            Symmetry::Skew => column + 1,
            Symmetry::Symmetric | Symmetry::Hermitian => column,
        };
        let mut column = 0;
        while first > 0 && first >= self.rows - top(column) {
            (first, column) = (first - (self.rows - top(column)), column + 1);
        }
        let mut row = top(column) + first;
        std::iter::repeat_with(move || {
            if row == self.rows {
                (row, column) = (top(column + 1), column + 1);
            }
            row += 1;
            (row - 1, column)
        })
    }

    fn from_banner(text: &[u8], banner_line: u64) -> Parsed<Self> {
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'%', 0, ..] | [0, b'%', ..] = text {
            return Err("the file is UTF-16 text; save it as UTF-8 or ASCII".into());
        }
        let cursor = &mut Cursor::new(text);
        let word = cursor.word();
        if ![&b"%%MatrixMarket"[..], b"%MatrixMarket"].iter().any(|w| w.eq_ignore_ascii_case(word))
        {
            let hint = if text.contains(&0) {
                "; other formats are not read gzipped or from a pipe"
            } else {
                ""
            };
            return Err(format!("expected the %%MatrixMarket banner, found {}{hint}", quote(word)));
        }
        if text.trim_ascii().contains(&b'\r') {
            return Err(LONE_RETURNS.into());
        }
        let object = keyword(cursor, "object", OBJECTS)?;
        let format = keyword(cursor, "format", FORMATS)?;
        let field = keyword(cursor, "field", FIELDS)?;
        let symmetry = keyword(cursor, "symmetry", SYMMETRIES)?;
        cursor.end("the symmetry")?;
        if field == Field::Pattern && (format == Format::Array || symmetry == Symmetry::Skew) {
            return Err(
                "a pattern has no values, so it cannot be an array or skew-symmetric".into()
            );
        }
        let (rows, columns, listed, size_line) = (0, 1, 0, 0);
        Ok(Self { object, format, field, symmetry, rows, columns, listed, banner_line, size_line })
    }

    fn with_sizes(self, cursor: &mut Cursor, size_line: u64) -> Parsed<Self> {
        let rows = cursor.count("the number of rows")?;
        let columns = match self.object {
            Object::Matrix => cursor.count("the number of columns")?,
            Object::Vector => 1,
        };
        if self.symmetry != Symmetry::General && rows != columns {
            return Err(format!("a matrix with a symmetry must be square, not {rows} × {columns}"));
        }
        let listed = if self.format == Format::Coordinate {
            cursor.count("the number of entries")?
        } else {
            let all = rows.checked_mul(columns);
            let all = all.ok_or_else(|| format!("{rows} × {columns} is 2^64 entries or more"))?;
            match self.symmetry {
                Symmetry::General => all,
                Symmetry::Skew => (all - rows) / 2,
                Symmetry::Symmetric | Symmetry::Hermitian => (all - rows) / 2 + rows,
            }
        };
        cursor.end("the sizes")?;
        Ok(Self { rows, columns, listed, size_line, ..self })
    }
}

fn keyword<K: Copy>(cursor: &mut Cursor, what: &str, known: &[(&str, K)]) -> Parsed<K> {
    let word = cursor.word();
    let found = known.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
    found.map(|&(_, keyword)| keyword).ok_or_else(|| {
        let names = Vec::from_iter(known.iter().map(|&(name, _)| name)).join(", ");
        format!("expected the banner's {what} ({names}), found {}", quote(word))
    })
}
