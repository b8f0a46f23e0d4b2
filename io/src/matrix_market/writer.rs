//! Writing matrices and vectors.

use std::io::{self, Write};
use std::path::Path;

use relama_interface::{Error, Result, Scalar};

use crate::text::{BUFFER_BYTES, append_count, append_value};
use crate::{output, progress};

/// Writes `(row, column, value)` entries, counted from 0, as a general coordinate file.
///
/// Values read back exactly. A name that ends in `.gz` is gzipped. A file at `path` is replaced
/// only once the new one is complete; a pipe or a device is written directly.
pub fn write_matrix<T: Scalar>(
    path: impl AsRef<Path>,
    rows: u64,
    columns: u64,
    entries: impl ExactSizeIterator<Item = (u64, u64, T)>,
) -> Result<()> {
    let header = format!("{}\n{rows} {columns} {}\n", banner::<T>("coordinate"), entries.len());
    write_lines(path.as_ref(), header, entries, |text, (row, column, value)| {
        if row >= rows || column >= columns {
            let expected = format!("entries within {rows} × {columns}");
            return Err(Error::shape(expected, format!("({row}, {column}), counted from 0")));
        }
        for index in [row, column] {
            append_count(text, index + 1);
            text.push(b' ');
        }
        Ok(value)
    })
}

/// Writes an n × 1 array, in the way that [`write_matrix`] writes a matrix.
pub fn write_vector<T: Scalar>(path: impl AsRef<Path>, values: &[T]) -> Result<()> {
    write_values(path, values.iter().copied())
}

/// The same for values that arrive one by one.
pub fn write_values<T: Scalar>(
    path: impl AsRef<Path>,
    values: impl ExactSizeIterator<Item = T>,
) -> Result<()> {
    let header = format!("{}\n{} 1\n", banner::<T>("array"), values.len());
    write_lines(path.as_ref(), header, values, |_, value| Ok(value))
}

fn banner<T: Scalar>(format: &str) -> String {
    let field = if T::IS_COMPLEX { "complex" } else { "real" };
    format!("%%MatrixMarket matrix {format} {field} general")
}

/// Writes a line for each item: whatever `start` adds to the text, then the value that it returns.
fn write_lines<T: Scalar, I: ExactSizeIterator>(
    path: &Path,
    header: String,
    items: I,
    start: impl Fn(&mut Vec<u8>, I::Item) -> Result<T>,
) -> Result<()> {
    output::write(path, |sink: &mut dyn Write| {
        let (mut text, declared, mut written) = (header.into_bytes(), items.len(), 0);
        for item in items {
            let value = start(&mut text, item).map_err(io::Error::other)?;
            append_value(&mut text, value);
            text.push(b'\n');
            written += 1;
            if text.len() >= BUFFER_BYTES {
                sink.write_all(&text)?;
                progress::advance(text.len());
                text.clear();
            }
        }
        if written != declared {
            return Err(io::Error::other(Error::shape(format!("{declared} entries"), written)));
        }
        sink.write_all(&text)
    })
}
