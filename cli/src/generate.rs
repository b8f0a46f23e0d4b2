//! `relama generate`.

use clap::{ArgAction, Args, Subcommand};
use relama::prelude::*;
use relama::{Error, Model, Result, ScalarType};
use serde_json::json;

use crate::Outcome;
use crate::progress::ProgressLine;
use crate::target::Target;

#[derive(Subcommand)]
pub enum Kind {
    /// The negative Laplacian of a grid
    Poisson(Poisson),
    /// Random places, with values between −1 and 1
    Random(Random),
}

#[derive(Args)]
pub struct Poisson {
    /// The grid, such as 100,100,100
    #[arg(required = true, value_delimiter = ',', num_args = 1, action = ArgAction::Set)]
    extents: Vec<usize>,

    #[command(flatten)]
    target: Target,

    /// The stencil: 3 points in one dimension; 5 or 9 in two; 7, 19 or 27 in three; 9 in four
    /// [default: the least]
    #[arg(long, value_name = "N")]
    points: Option<usize>,

    /// Let neighbours wrap round [default: absorbing borders]
    #[arg(long)]
    periodic: bool,
}

#[derive(Args)]
pub struct Random {
    /// ROWS,COLUMNS, or one size for a square matrix
    #[arg(required = true, value_delimiter = ',', num_args = 1, action = ArgAction::Set)]
    shape: Vec<u64>,

    #[command(flatten)]
    target: Target,

    /// The entries of each row [default: 10, or all the columns]
    #[arg(long, value_name = "N")]
    per_row: Option<u64>,

    /// The same seed gives the same matrix
    #[arg(long, default_value = "0")]
    seed: u64,

    /// Give the values imaginary parts
    #[arg(long)]
    complex: bool,
}

pub fn run(kind: &Kind, as_json: bool, world: &Communicator) -> Result<Outcome> {
    let (model, target, is_complex) = match kind {
        Kind::Poisson(Poisson { extents, target, points, periodic }) => {
            let points = points.unwrap_or(2 * extents.len() + 1);
            (
                Model::Poisson { extents: extents.clone(), points, is_periodic: *periodic },
                target,
                false,
            )
        }
        Kind::Random(Random { shape, target, per_row, seed, complex }) => {
            let (&[rows @ columns] | &[rows, columns]) = &shape[..] else {
                return Err(Error::invalid(format_args!("a shape is ROWS,COLUMNS, not {shape:?}")));
            };
            let per_row = per_row.unwrap_or(columns.min(10));
            (Model::Random { shape: [rows, columns], per_row, seed: *seed }, target, *complex)
        }
    };
    target.check(None, as_json, world)?;
    target.check_precision(false)?;
    match (is_complex, target.is_single()) {
        (false, true) => write::<f32>(&model, target, world),
        (false, false) => write::<f64>(&model, target, world),
        (true, true) => write::<Complex<f32>>(&model, target, world),
        (true, false) => write::<Complex<f64>>(&model, target, world),
    }
}

fn write<T: Scalar>(model: &Model, target: &Target, world: &Communicator) -> Result<Outcome> {
    let (line, format) = (ProgressLine::start(world.rank() == 0), target.matrix_format());
    line.stage("making the matrix");
    let a = SparseMatrix::<T>::generate(model, world, &world.agree(Context::host())?)?;
    line.transfer("writing", &target.output);
    a.write_as(&target.output, format)?;
    Ok(target.outcome(
        json!({
            "rows": a.rows(),
            "cols": a.columns(),
            "entries": a.entries(),
            "format": format.name(),
            "scalar": ScalarType::of::<T>().to_string(),
        "read_with": target.read_with(ScalarType::of::<T>()),
        }),
        world,
    ))
}
