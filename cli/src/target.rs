//! The file that `convert` and `generate` write.

use std::path::{Path, PathBuf};

use clap::Args;
use relama::{Communicator, Format, PrimitiveType, Result};
use serde_json::Value;

use crate::{Outcome, info, inputs};

#[derive(Args)]
pub struct Target {
    /// The file to write, whose extension tells its format
    pub output: PathBuf,

    /// matrix-market, petsc, samg, samg-text, lmf, npy, ildg, scidac, nersc or nersc-2row
    /// [default: by the extension]
    #[arg(long)]
    pub format: Option<Format>,

    /// The bits of a real number, 32 or 64 [default: a lattice file's own, and otherwise 64]
    #[arg(long, value_name = "BITS", value_parser = precision)]
    pub precision: Option<PrimitiveType>,
}

fn precision(text: &str) -> Result<PrimitiveType, &'static str> {
    match text {
        "32" | "f32" | "single" => Ok(PrimitiveType::F32),
        "64" | "f64" | "double" => Ok(PrimitiveType::F64),
        _ => Err("it must be 32 or 64"),
    }
}

impl Target {
    /// Fails before the work if the file could not be written after it.
    pub fn check(&self, as_json: bool, world: &Communicator) -> Result<()> {
        inputs::check_output("the output", Some(&self.output), [], as_json, world)
    }

    /// The format for a matrix or a vector.
    pub fn matrix_format(&self) -> Format {
        self.format.or(Format::of_name(&self.output)).unwrap_or(Format::MatrixMarket)
    }

    pub fn is_single(&self) -> bool {
        self.precision == Some(PrimitiveType::F32)
    }

    /// The report, which stays out of a file that goes to standard output.
    pub fn outcome(&self, mut json: Value) -> Outcome {
        json["output"] = self.output.to_string_lossy().into();
        let text = if self.output == Path::new("/dev/stdout") {
            String::new()
        } else {
            info::table(&json)
        };
        Outcome { text, json, is_success: true }
    }
}
