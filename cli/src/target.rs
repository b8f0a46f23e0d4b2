//! The file that `convert` and `generate` write.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use relama::{Communicator, Format, PrimitiveType, Result, ScalarType};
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
    /// Fails before the work if the file could not be written after it, or is the `input`.
    pub fn check(&self, input: Option<&Path>, as_json: bool, world: &Communicator) -> Result<()> {
        inputs::check_output("the output", Some(&self.output), input, as_json, world)
    }

    /// The format for a matrix or a vector.
    pub fn matrix_format(&self) -> Format {
        self.format.or(Format::of_name(&self.output)).unwrap_or(Format::MatrixMarket)
    }

    /// Fails if values would be rounded to 32 bits, only to be stored in 64.
    pub fn check_precision(&self, is_real_vector: bool) -> Result<()> {
        if self.is_single() && self.matrix_format() == Format::Samg && !is_real_vector {
            return Err(relama::Error::invalid(format_args!(
                "{}: binary SAMG has matrices and complex vectors in 64 bits; leave out --precision",
                self.output.display()
            )));
        }
        Ok(())
    }

    /// The option that the written file must be read with, if any.
    pub fn read_with(&self, scalar: ScalarType) -> Option<String> {
        (self.matrix_format() == Format::Petsc && scalar != ScalarType::F64)
            .then(|| format!("--scalar {scalar}"))
    }

    pub fn is_single(&self) -> bool {
        self.precision == Some(PrimitiveType::F32)
    }

    /// The report, which stays out of a file that goes to standard output.
    pub fn outcome(&self, mut json: Value, world: &Communicator) -> Outcome {
        json["output"] = self.output.to_string_lossy().into();
        let text = if self.output == Path::new("/dev/stdout") {
            let lost = json["left_out"].as_array().filter(|_| world.rank() == 0);
            for what in lost.into_iter().flatten().filter_map(Value::as_str) {
                let _ = writeln!(std::io::stderr(), "left out: {what}");
            }
            String::new()
        } else {
            info::table(&json)
        };
        Outcome { text, json, is_success: true }
    }
}
