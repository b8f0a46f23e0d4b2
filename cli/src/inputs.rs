//! The files of `relama solve`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use relama::MatrixReader as Reader;
use relama::prelude::*;
use relama::{Error, Result};

#[derive(Args)]
#[command(group = ArgGroup::new("matrix").required(true))]
pub struct Files {
    /// The matrix A, a Matrix Market file
    #[arg(group = "matrix")]
    pub file: Option<PathBuf>,

    /// Use the 7-point Poisson matrix of an N × N × N grid with Dirichlet borders
    #[arg(long, value_name = "N", group = "matrix")]
    poisson: Option<usize>,

    /// The right-hand side b, a Matrix Market file [default: all ones]
    #[arg(long, value_name = "FILE")]
    rhs: Option<PathBuf>,

    /// Write x to this Matrix Market file, if the solve converges
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

/// The opened input files, of which only the headers have been read.
pub struct Inputs {
    matrix: Option<Reader>,
    rhs: Option<Reader>,
}

impl Inputs {
    /// All that can be refused before the work starts.
    pub fn open(arguments: &Files, as_json: bool, world: &Communicator) -> Result<Self> {
        world.agree(Self::open_here(arguments, as_json, world))
    }

    pub fn is_complex(&self) -> bool {
        self.matrix.iter().chain(&self.rhs).any(Reader::is_complex)
    }

    fn open_here(arguments: &Files, as_json: bool, world: &Communicator) -> Result<Self> {
        let open = |path: &Option<PathBuf>| path.as_ref().map(Reader::open).transpose();
        let inputs = Inputs { matrix: open(&arguments.file)?, rhs: open(&arguments.rhs)? };
        if let Some(matrix) =
            inputs.matrix.as_ref().filter(|matrix| matrix.shape()[0] != matrix.shape()[1])
        {
            return Err(Error::shape(
                "a square matrix",
                format_args!("{} × {}", matrix.shape()[0], matrix.shape()[1]),
            ));
        }
        if let Some(output) = arguments.output.as_ref().filter(|_| world.rank() == 0) {
            let place = |path: &PathBuf| path.canonicalize().ok().filter(|path| path.is_file());
            let mut inputs = arguments.file.iter().chain(&arguments.rhs).filter_map(place);
            if place(output).is_some_and(|output| inputs.any(|input| input == output)) {
                let name = output.display();
                return Err(Error::invalid(format_args!(
                    "--output would replace the input {name}"
                )));
            } else if as_json && output.as_os_str() == "/dev/stdout" {
                return Err(Error::invalid("with --json, standard output has the report alone"));
            }
            relama::io::check_writable(output)?;
        }
        Ok(inputs)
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
            Some(reader)
                if [[a.rows(), 1], [1, a.rows()]]
                    .contains(&[reader.shape()[0], reader.shape()[1]]) =>
            {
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
