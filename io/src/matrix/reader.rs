//! A matrix or vector file, whatever its format.

use std::ops::Range;
use std::path::{Path, PathBuf};

use relama_distribution::{Communicator, Distribution, Geometry};
use relama_interface::{Error, Result, Scalar};

use super::arrays::{Array, Element};
use super::objects::Objects;
use super::samg::{self, Mode};
use super::samg_text::Text;
use super::stored::{Body, Stored};
use super::{Entries, ScalarType, lmf, petsc};
use crate::input::{Input, product};
use crate::{Format, matrix_market, memory, npy};

/// A file whose header has been read, and checked against its size where the format allows.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    format: Format,
    data: Data,
}

#[derive(Debug)]
enum Data {
    Market(matrix_market::Reader),
    Text(Text),
    Binary(Input, Objects),
}

impl Reader {
    /// Tells the format from the content. Values whose type the file does not record are `f64`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_as(path, None)
    }

    /// The same, with the type of the values for a file that does not record it: PETSc's, and
    /// SAMG's raw binary. Other files ignore it.
    pub fn open_as(path: impl AsRef<Path>, scalar: impl Into<Option<ScalarType>>) -> Result<Self> {
        let (path, scalar) = (path.as_ref(), scalar.into());
        let binary = |objects: &dyn Fn(&Input) -> Result<Objects>, path: &Path| {
            let input = Input::open(path)?;
            objects(&input).map(|objects| Data::Binary(input, objects))
        };
        let mut format = Format::of_file(path)?;
        let data = match format {
            Format::MatrixMarket => Data::Market(matrix_market::Reader::open(path)?),
            Format::Petsc => {
                binary(&|input| petsc::read(input, scalar.unwrap_or(ScalarType::F64)), path)?
            }
            Format::Lmf => binary(&lmf::read, path)?,
            Format::Npy => binary(&array, path)?,
            Format::Samg => match samg::Header::read(path)? {
                (header, data) if header.mode == Mode::Text => {
                    format = Format::SamgText;
                    Data::Text(Text::open(header, &Input::open(&data)?)?)
                }
                (header, data) => {
                    binary(&|input| header.stored(input, scalar).map(Objects::one), &data)?
                }
            },
            _ => {
                let found = format_args!("a lattice file ({format}) in {}", path.display());
                return Err(Error::shape("a matrix or a vector", found));
            }
        };
        Ok(Self { path: path.into(), format, data })
    }

    /// Opens a file that is to be read as `T`. Values of unrecorded type are `f64` where that fits
    /// the file's size, and `T` where it does not. `Complex<f32>` has the size of `f64`, and so is
    /// refused where both fit.
    pub fn open_for<T: Scalar>(path: impl AsRef<Path>) -> Result<Self> {
        let (path, own) = (path.as_ref(), ScalarType::of::<T>());
        let is_unrecorded = matches!(Format::of_file(path)?, Format::Petsc | Format::Samg);
        match Self::open(path) {
            Err(error) if is_unrecorded => Self::open_as(path, own).map_err(|_| error),
            Ok(reader) if own == ScalarType::C32 && !reader.is_complex() && is_unrecorded => {
                match Self::open_as(path, own).is_ok_and(|other| other.is_complex()) {
                    false => Ok(reader),
                    true => Err(Error::invalid(format_args!(
                        "{}: the file does not record its scalar type, which may be f64 or \
                         Complex<f32>; say which with `MatrixReader::open_as`",
                        path.display()
                    ))),
                }
            }
            outcome => outcome,
        }
    }

    /// Moves on to the first vector, in a PETSc or `.lmf` file that has one after its matrix.
    pub fn to_vector(mut self) -> Self {
        if let Data::Binary(_, objects) = &mut self.data {
            objects.kept.drain(..objects.kept.len() - 1);
        }
        self
    }

    /// Keeps to the object at hand, so that a matrix of one column is the vector that is read.
    pub fn alone(mut self) -> Self {
        if let Data::Binary(_, objects) = &mut self.data {
            objects.kept.truncate(1);
        }
        self
    }

    /// What follows the first object of a PETSc or `.lmf` file, in words: `2 further vectors`.
    pub fn following(&self) -> Vec<String> {
        let Data::Binary(_, objects) = &self.data else { return Vec::new() };
        objects.following()
    }

    /// The type that the values are taken to have, if the format does not record it.
    pub fn assumed_scalar(&self) -> Option<ScalarType> {
        let (Format::Petsc | Format::Samg, Data::Binary(_, objects)) = (self.format, &self.data)
        else {
            return None;
        };
        let Element { number, is_complex } = objects.kept[0].element();
        Some(ScalarType::new(number.0, is_complex))
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The rows and the columns. A vector is one column.
    pub fn shape(&self) -> [u64; 2] {
        match &self.data {
            Data::Market(reader) => [reader.rows(), reader.columns()],
            Data::Text(Text { header, .. }) => {
                [header.rows, header.entries.map_or(1, |_| header.rows)]
            }
            Data::Binary(_, objects) => objects.kept[0].shape,
        }
    }

    /// Whether it is declared a vector, or is a dense array of one column.
    pub fn is_vector(&self) -> bool {
        match &self.data {
            Data::Market(reader) => reader.is_vector(),
            Data::Text(text) => text.header.entries.is_none(),
            Data::Binary(_, objects) => objects.kept[0].is_vector(),
        }
    }

    /// Whether the values have imaginary parts, and so need a complex type.
    pub fn is_complex(&self) -> bool {
        match &self.data {
            Data::Market(reader) => reader.is_complex(),
            Data::Text(text) => text.is_complex,
            Data::Binary(_, objects) => objects.kept[0].element().is_complex,
        }
    }

    /// The length, if it has one row or one column.
    pub fn vector_len(&self) -> Result<u64> {
        match self.shape() {
            [len, 1] | [1, len] => Ok(len),
            [rows, columns] => {
                let found = format!("a {rows} × {columns} matrix in {}", self.path.display());
                Err(Error::shape("one row or one column", found))
            }
        }
    }

    /// The entries, counted from 0, of this rank's [block](Distribution::block) of rows. Symmetry is
    /// expanded; duplicates and zeros are kept. It is collective.
    pub fn read_entries<T: Scalar>(self, ranks: &Communicator) -> Result<Entries<T>> {
        let (blocks, own) = self.start::<T>(Ok(self.shape()[0]), ranks)?;
        match self.data {
            Data::Market(reader) => reader.read_own_rows(&blocks, own),
            Data::Text(text) => Ok(Entries::general(own.clone(), ranks.agree(text.entries(own))?)),
            Data::Binary(input, objects) => {
                Ok(Entries::general(own.clone(), objects.kept[0].entries(&input, own, ranks)?))
            }
        }
    }

    /// This rank's block of one row or one column. Duplicates are summed. It is collective.
    pub fn read_vector<T: Scalar>(self, ranks: &Communicator) -> Result<Vec<T>> {
        let (blocks, own) = self.start::<T>(self.vector_len(), ranks)?;
        let len = blocks.local_len() as u64;
        let fits =
            Error::check_limit("a rank's part of a vector", len.into(), memory::LONGEST_VECTOR);
        ranks.agree(
            fits.map_err(|error| Error::invalid(format_args!("{}: {error}", self.path.display()))),
        )?;
        ranks.agree(match self.data {
            Data::Market(reader) => reader.read_own_elements(&blocks, own),
            Data::Binary(input, objects) => objects.kept[0].elements(&input, own, ranks),
            Data::Text(text) => text.entries::<T>(own.clone()).and_then(|entries| {
                let mut elements = memory::zeros(len)?;
                entries.iter().for_each(|&(row, _, value)| match text.header.entries {
                    None => elements[(row - own.start) as usize] = value,
                    Some(_) => elements[0] += value,
                });
                Ok(elements)
            }),
        })
    }

    /// The blocks of `len` indexes and this rank's, if all ranks have a file that `T` can hold.
    fn start<T: Scalar>(
        &self,
        len: Result<u64>,
        ranks: &Communicator,
    ) -> Result<(Distribution, Range<u64>)> {
        let is_lossy = self.is_complex() && !T::IS_COMPLEX && self.format != Format::MatrixMarket;
        let len = len.and_then(|len| match is_lossy {
            true => Err(Error::invalid(format_args!(
                "{}: the values are complex; read them as Complex<{1}>, not {1}",
                self.path.display(),
                T::NAME
            ))),
            false => Distribution::block(len, ranks),
        });
        let [rows, columns] = self.shape();
        let sizes = [
            ("the number of rows", rows),
            ("the number of columns", columns),
            ("the file's format", self.format as u64),
        ];
        let blocks = ranks.agree_on(&sizes, len)?;
        let first = blocks.global_index(0);
        Ok((blocks.clone(), first..first + blocks.local_len() as u64))
    }
}

/// A NumPy array of at most two axes.
fn array(input: &Input) -> Result<Objects> {
    let npy::Header { number, is_complex, shape, is_fortran, offset } = npy::Header::read(input)?;
    let len = product(shape.iter().copied()) as u64;
    let values = Array { offset, len, element: Element { number, is_complex } };
    Ok(Objects::one(match shape[..] {
        [] | [_] => Stored::vector(values),
        [rows, columns] => Stored {
            shape: [rows, columns],
            body: Body::Dense { values, is_by_columns: is_fortran },
        },
        _ => {
            let found = format_args!("an array of {shape:?} in {}", input.path.display());
            return Err(Error::shape("a matrix or a vector", found));
        }
    }))
}
