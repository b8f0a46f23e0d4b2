//! The file that `info` and `convert` read, whatever it holds.

use std::ops::Range;
use std::path::PathBuf;

use clap::Args;
use relama::io::lattice::{Sites, StoredField};
use relama::prelude::*;
use relama::{
    Bare, Error, Format, LatticeReader, Loaded, MatrixReader, Primitive, Result, ScalarType,
};

pub const SCALAR_HELP: &str = "The type of the values in a file that does not record it, as PETSc's \
    do not: f32, f64, or their complex forms c32 and c64 [default: f64]";

#[derive(Args)]
pub struct Source {
    /// The file, whose content tells its format
    pub file: PathBuf,

    #[arg(long, value_name = "TYPE", help = SCALAR_HELP)]
    scalar: Option<ScalarType>,

    /// The lattice of a NumPy field or of data without a description, such as 8,8,8,16
    #[arg(long, value_name = "X,Y,Z,T", value_delimiter = ',')]
    extents: Vec<usize>,

    /// Do not compare a lattice file's data with its checksum or its header
    #[arg(long)]
    no_verify: bool,
}

pub enum Opened {
    Matrix(MatrixReader),
    Lattice(LatticeReader),
}

impl Source {
    pub fn open(&self, world: &Communicator) -> Result<Opened> {
        world.agree(relama::io::check_shareable(&self.file, world))?;
        let matrix = || match Format::of_file(&self.file)? {
            format if format.is_lattice() => Ok(None),
            format => match MatrixReader::open_as(&self.file, self.scalar) {
                // It has more than two axes.
                Err(Error::ShapeMismatch { .. }) if format == Format::Npy => Ok(None),
                outcome => outcome.map(Some),
            },
        };
        let file = if self.extents.is_empty() {
            if let Some(reader) = world.agree(matrix())? {
                return Ok(Opened::Matrix(reader.alone()));
            }
            LatticeReader::open(&self.file, world)?
        } else {
            let number = self.scalar.unwrap_or(ScalarType::F64).real();
            LatticeReader::open_bare(
                &self.file,
                &Bare { extents: self.extents.clone(), number },
                world,
            )?
        };
        // Any bytes pass for a list of f64, but links of f32 never have the size of links of f64.
        let is_guess = |field: &StoredField| field.is_bare && field.colours().is_none();
        if self.scalar.is_none() && file.fields().iter().any(is_guess) {
            return Err(Error::invalid(format_args!(
                "{}: the data does not record its precision; give --scalar f32 or --scalar f64",
                self.file.display()
            )));
        }
        Ok(Opened::Lattice(if self.no_verify { file.unverified() } else { file }))
    }
}

/// The index of the file's one field on a lattice. Global records may stand beside it.
pub fn only_field(file: &LatticeReader) -> Option<usize> {
    let mut found =
        (0..file.fields().len()).filter(|&index| !file.fields()[index].extents().is_empty());
    found.next().filter(|_| found.next().is_none())
}

/// N, if that is a gauge field with N colours.
pub fn colours(file: &LatticeReader) -> Option<usize> {
    file.fields()[only_field(file)?].colours()
}

/// This rank's slab of a field of any shape, or all of a global record.
pub fn plain_sites<P: Primitive>(
    file: &LatticeReader,
    index: usize,
    world: &Communicator,
    host: &Context,
) -> Result<Loaded<Sites<LatticeArray<P>>>> {
    let stored = file.stored(index)?;
    let mut sides = Vec::from_iter(stored.extents().iter().map(|&extent| 0..extent));
    let Some(last) = sides.last_mut() else {
        let Loaded { data, integrity } = file.global(index, host)?;
        let numbers = LatticeArray::from_vec(data, host)?;
        return Ok(Loaded { data: Sites { sides, numbers, is_aosoa: false }, integrity });
    };
    let [start, end] = [0, 1].map(|next| last.end * (world.rank() + next) / world.size());
    *last = start..end;
    let len = sides.iter().map(Range::len).product::<usize>() * stored.site.numbers();
    let mut numbers = world.agree(LatticeArray::<P>::zeros(len, host))?;
    let local = Sites { sides: sides.clone(), numbers: numbers.as_mut_slice()?, is_aosoa: false };
    let integrity = file.read(index, local, world, host)?;
    Ok(Loaded { data: Sites { sides, numbers, is_aosoa: false }, integrity })
}
