//! Writing matrices and vectors. Binary files are written by all ranks, and text through rank 0.

use std::ops::Range;
use std::path::{Path, PathBuf};

use relama_distribution::Communicator;
use relama_interface::PrimitiveType::{I32, I64};
use relama_interface::{Error, Primitive, Result, Scalar};

use super::arrays::{Array, Element};
use super::{Entry, ScalarType, lmf, petsc, samg};
use crate::Format::{self, *};
use crate::number::{Endian, Number};
use crate::shared_output::Output;
use crate::text::{append_count, append_value};
use crate::{matrix_market, npy};

/// Writes a matrix of which each rank has the rows `own`, after those of the rank before.
/// `entries` gives them by row, with global indexes, each time it is called. It is collective.
pub fn write_matrix<T: Scalar, I: ExactSizeIterator<Item = (u64, u64, T)>>(
    path: &Path,
    format: Format,
    [rows, columns]: [u64; 2],
    own: Range<u64>,
    entries: impl Fn() -> I,
    ranks: &Communicator,
) -> Result<()> {
    let is_samg = matches!(format, Samg | SamgText);
    if format == MatrixMarket {
        return ranks.funnel(entries().map(pack), |all| {
            matrix_market::write_matrix::<T>(path, rows, columns, all.map(unpack))
        });
    } else if !is_samg && !matches!(format, Petsc | Lmf) {
        return Err(format.unsuited(path, "a matrix", &[MatrixMarket, Petsc, Samg, SamgText, Lmf]));
    } else if is_samg && rows != columns {
        let what = format!("a {rows} × {columns} matrix, which is not square,");
        return Err(format.unsuited(path, &what, &[MatrixMarket, Petsc, Lmf]));
    }

    let count = entries().len() as u64;
    let (first, total) = (ranks.scan(count)?, ranks.sum(count)?);
    let mut lens = vec![0_u64; (own.end - own.start) as usize];
    entries().for_each(|(row, ..)| lens[(row - own.start) as usize] += 1);
    if is_samg {
        // Where each row starts, counted from 1, and on the last rank where they end.
        lens.extend((ranks.rank() + 1 == ranks.size()).then_some(0));
        lens.iter_mut().fold(first + 1, |start, len| start + std::mem::replace(len, start));
    }
    let entries = || arranged(entries(), is_samg);
    let indexes = entries().map(|(_, column, _)| column + u64::from(is_samg));
    let values = entries().map(|(.., value)| value);

    // SAMG's binary matrices are read as f64 or its complex form unless the reader says otherwise.
    let scalar = match format {
        Samg if T::IS_COMPLEX => ScalarType::C64,
        Samg => ScalarType::F64,
        _ => ScalarType::of::<T>(),
    };
    let (integer, value) = types(format, rows.max(columns).max(total), scalar);
    let header = match format {
        Petsc => integer.header(&[petsc::MATRIX as u64, rows, columns, total]),
        Lmf => [lmf::header(lmf::CSR, integer, value), integer.header(&[rows, columns, total])]
            .concat(),
        _ => format!("{} \t{}\n\t\t{total}\t{rows}\t22\t1\t0\n", letter(format), samg::VERSION)
            .into(),
    };
    write(path, format, samg::MATRIX, &header, ranks, |output| {
        if format == SamgText {
            output.append_lines(lens.into_iter(), append_count)?;
            output.append_lines(indexes, append_count)?;
            return output.append_lines(values, append_value);
        }
        append(output, integer.into(), rows + u64::from(is_samg), own.start, lens.into_iter())?;
        append(output, integer.into(), total, first, indexes)?;
        append(output, value, total, first, values)
    })
}

/// Writes a vector of which each rank has the elements after those of the rank before. It is
/// collective.
pub fn write_vector<T: Scalar>(
    path: &Path,
    format: Format,
    own: &[T],
    ranks: &Communicator,
) -> Result<()> {
    check_vector_name(path, format)?;
    let (first, len) = (ranks.scan(own.len() as u64)?, ranks.sum(own.len() as u64)?);
    // SAMG records only the size of a value, which for Complex<f32> is that of f64.
    let scalar =
        if format == Samg && T::IS_COMPLEX { ScalarType::C64 } else { ScalarType::of::<T>() };
    let (integer, value) = types(format, len, scalar);
    let header = match format {
        MatrixMarket => {
            return ranks.funnel(own.iter().copied(), |all| matrix_market::write_values(path, all));
        }
        Petsc => integer.header(&[petsc::VECTOR as u64, len]),
        Lmf => [lmf::header(lmf::GRID, integer, value), integer.header(&[1, len])].concat(),
        Npy => npy::header(scalar.real(), scalar.is_complex(), [len].into_iter()),
        _ => format!("{}\n{len}\n{}\n", letter(format), scalar.bytes()).into(),
    };
    write(path, format, samg::VECTOR, &header, ranks, |output| match format {
        SamgText => output.append_lines(own.iter().copied(), append_value),
        _ => append(output, value, len, first, own.iter().copied()),
    })
}

/// Fails if no vector can be written in this format under this name.
pub fn check_vector_name(path: &Path, format: Format) -> Result<()> {
    match format {
        MatrixMarket | Petsc | Lmf | Npy => Ok(()),
        Samg | SamgText => pair(path, samg::VECTOR).map(drop),
        _ => {
            Err(format.unsuited(path, "a vector", &[MatrixMarket, Petsc, Samg, SamgText, Lmf, Npy]))
        }
    }
}

/// SAMG's header and data files, of which `path` must be one.
fn pair(path: &Path, extensions: [&str; 2]) -> Result<[PathBuf; 2]> {
    let paths = extensions.map(|extension| samg::sibling(path, extension));
    if paths.iter().any(|own| own == path) {
        return Ok(paths);
    }
    let (path, extension) = (path.display(), extensions[0]);
    Err(Error::invalid(format_args!("{path}: as SAMG, its name must end in .{extension}")))
}

/// Integers are 32-bit where they can be, as PETSc's and LAMA's are by default.
fn types(format: Format, largest: u64, scalar: ScalarType) -> (Number, Element) {
    let endian = if format == Petsc { Endian::Big } else { Endian::Little };
    let integer = if largest < i32::MAX as u64 { I32 } else { I64 };
    (Number(integer, endian), Element::new(scalar, endian))
}

fn letter(format: Format) -> char {
    if format == SamgText { 'f' } else { 'b' }
}

/// Writes a header and what `fill` appends. SAMG has them in two files, with these extensions.
fn write(
    path: &Path,
    format: Format,
    extensions: [&str; 2],
    header: &[u8],
    ranks: &Communicator,
    fill: impl FnOnce(&mut Output) -> Result<()>,
) -> Result<()> {
    if !matches!(format, Samg | SamgText) {
        let mut output = Output::create(path, ranks)?;
        output.append(header)?;
        fill(&mut output)?;
        return Output::finish([output]);
    }
    let paths = pair(path, extensions)?;
    let (mut head, mut data) =
        (Output::create(&paths[0], ranks)?, Output::create(&paths[1], ranks)?);
    head.append(header)?;
    fill(&mut data)?;
    Output::finish([data, head])
}

/// Appends an array of `len` elements, of which this rank has those from `first` on.
fn append<E: relama_interface::Element>(
    output: &mut Output,
    element: Element,
    len: u64,
    first: u64,
    own: impl Iterator<Item = E>,
) -> Result<()> {
    output.append_shared(len * element.bytes(), |output, file, offset| {
        Array { offset, len, element }.write((output, file), first, own)
    })
}

/// The entries, with each row's diagonal one first if `is_samg`, which expects that.
fn arranged<T>(
    entries: impl ExactSizeIterator<Item = Entry<T>>,
    is_samg: bool,
) -> impl ExactSizeIterator<Item = Entry<T>> {
    let (len, mut entries, mut row) =
        (entries.len(), entries.peekable(), std::collections::VecDeque::new());
    (0..len).map(move |_| {
        if row.is_empty() {
            let number = entries.peek().map(|entry| entry.0);
            while let Some(entry) = entries.next_if(|entry| Some(entry.0) == number) {
                if is_samg && entry.0 == entry.1 {
                    row.push_front(entry)
                } else {
                    row.push_back(entry)
                }
            }
        }
        row.pop_front().expect("the iterator has the length that it states")
    })
}

/// Plain words, which every scalar fits exactly.
fn pack<T: Scalar>((row, column, value): Entry<T>) -> [u64; 4] {
    [row, column, value.widen().re.to_bits(), value.widen().im.to_bits()]
}

fn unpack<T: Scalar>([row, column, re, im]: [u64; 4]) -> Entry<T> {
    (row, column, T::from_parts(f64::from_bits(re).cast(), f64::from_bits(im).cast()))
}
