//! The files of `relama solve`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use relama::io::matrix::check_vector_name;
use relama::prelude::*;
use relama::{Error, Format, MatrixReader, Result, ScalarType};

use crate::source::SCALAR_HELP;

#[derive(Args)]
#[command(group = ArgGroup::new("matrix").required(true))]
pub struct Files {
    /// The matrix A: a Matrix Market, PETSc, LAMA or NumPy file
    #[arg(group = "matrix")]
    pub file: Option<PathBuf>,

    /// Use the 7-point Poisson matrix of an N × N × N grid with Dirichlet borders
    #[arg(long, value_name = "N", group = "matrix")]
    poisson: Option<usize>,

    /// The right-hand side b, in any of those formats [default: all ones]
    #[arg(long, value_name = "FILE")]
    rhs: Option<PathBuf>,

    #[arg(long, value_name = "TYPE", help = SCALAR_HELP)]
    scalar: Option<ScalarType>,

    /// Write x to this file, in the format of its extension, if the solve converges
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl Files {
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.file.iter().chain(&self.rhs).map(PathBuf::as_path)
    }
}

/// The opened input files, of which only the headers have been read.
pub struct Inputs {
    matrix: Option<MatrixReader>,
    rhs: Option<MatrixReader>,
}

impl Inputs {
    /// All that can be refused before the work starts.
    pub fn open(
        arguments: &Files,
        is_square: bool,
        as_json: bool,
        world: &Communicator,
    ) -> Result<Self> {
        world.agree(
            arguments.inputs().try_for_each(|path| relama::io::check_shareable(path, world)),
        )?;
        let inputs = world.agree(Self::open_here(arguments, is_square))?;
        check_output("--output", arguments.output.as_deref(), arguments.inputs(), as_json, world)?;
        Ok(inputs)
    }

    pub fn is_complex(&self) -> bool {
        self.matrix.iter().chain(&self.rhs).any(MatrixReader::is_complex)
    }

    fn open_here(arguments: &Files, is_square: bool) -> Result<Self> {
        let open = |path: &Option<PathBuf>| {
            path.as_ref().map(|path| MatrixReader::open_as(path, arguments.scalar)).transpose()
        };
        let (matrix, rhs) =
            (open(&arguments.file)?, open(&arguments.rhs)?.map(MatrixReader::to_vector));
        if let Some([rows, columns]) = matrix.as_ref().map(MatrixReader::shape)
            && rows != columns
            && is_square
        {
            return Err(Error::shape(
                "a square matrix, or --solver least-squares",
                format_args!("{rows} × {columns}"),
            ));
        }
        if let Some(path) = &arguments.output {
            check_vector_name(path, Format::of_name(path).unwrap_or(Format::MatrixMarket))?;
        }
        Ok(Self { matrix, rhs })
    }

    /// A and b, on the host.
    pub fn load<T: Scalar>(
        self,
        arguments: &Files,
        world: &Communicator,
        host: &Context,
    ) -> Result<(SparseMatrix<T>, Vector<T>)> {
        let a = match self.matrix {
            Some(reader) => SparseMatrix::<T>::from_reader(reader, world, host)?,
            None => SparseMatrix::poisson([arguments.poisson.unwrap_or_default(); 3], world, host)?,
        };
        let bad = world.agree(a.triplets())?.find(|(.., value)| !value.widen().is_finite());
        world.agree(bad.map_or(Ok(()), |(row, column, value)| {
            Err(Error::invalid(format_args!(
                "the matrix has {value} in row {}, column {}",
                row + 1,
                column + 1
            )))
        }))?;
        let b = match self.rhs {
            None => Vector::filled(a.row_distribution(), T::one(), host)?,
            Some(reader) if [[a.rows(), 1], [1, a.rows()]].contains(&reader.shape()) => {
                Vector::from_reader(reader, world, host)?
            }
            Some(reader) => {
                let expected = format!("a right-hand side of length {}", a.rows());
                return Err(Error::shape(
                    expected,
                    format_args!("{} × {}", reader.shape()[0], reader.shape()[1]),
                ));
            }
        };
        Ok((a, b))
    }
}

/// Fails if `output`, which `what` names, cannot be written or is one of the `inputs`.
pub fn check_output<'a>(
    what: &str,
    output: Option<&Path>,
    inputs: impl IntoIterator<Item = &'a Path>,
    as_json: bool,
    world: &Communicator,
) -> Result<()> {
    // SAMG's data is one file with its header.
    let place = |path: &Path| {
        let is_pair = Format::of_name(path) == Some(Format::Samg);
        let is_vector = check_vector_name(path, Format::Samg).is_ok();
        let path = path.canonicalize().ok().filter(|path| path.is_file())?;
        Some((if is_pair { path.with_extension("") } else { path }, is_vector))
    };
    let check = |output: &Path| {
        if place(output)
            .is_some_and(|own| inputs.into_iter().filter_map(place).any(|input| input == own))
        {
            Err(Error::invalid(format_args!("{what} would replace the input {}", output.display())))
        } else if as_json && output.as_os_str() == "/dev/stdout" {
            Err(Error::invalid("with --json, standard output has the report alone"))
        } else {
            relama::io::check_writable(output)
        }
    };
    world.agree(output.filter(|_| world.rank() == 0).map_or(Ok(()), check))
}
