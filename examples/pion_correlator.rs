//! The pion correlator of Wilson fermions on an SU(3) gauge configuration, as rows `t C(t)`.
//!
//! ```sh
//! cargo run --release --example pion_correlator -- FILE --kappa 0.12 --clover 1.0
//! ```

mod common;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use relama::fermion::{Spinor, WilsonOptions, WilsonSolver};
use relama::prelude::*;

/// Prints C(t), the sum over space and all components of |M⁻¹ source|², for a source at the origin.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Arguments {
    /// An SU(3) configuration, in any format that relama reads.
    file: PathBuf,
    /// The hopping parameter; the bare mass is 1/2κ − 4.
    #[arg(long, default_value_t = 0.12)]
    kappa: f64,
    /// The twisted mass.
    #[arg(long, default_value_t = 0.0)]
    twisted_mass: f64,
    /// The factor of the spatial hops.
    #[arg(long, default_value_t = 1.0)]
    anisotropy: f64,
    /// The clover coefficient.
    #[arg(long, default_value_t = 0.0)]
    clover: f64,
    /// That of the temporal planes, if it differs.
    #[arg(long)]
    temporal_clover: Option<f64>,
    /// Makes time periodic, not antiperiodic.
    #[arg(long)]
    periodic: bool,
    /// The steps of Gaussian smearing on the source.
    #[arg(long, default_value_t = 0)]
    smearing_steps: usize,
    /// The α of each step, 1 + α∇².
    #[arg(long, default_value_t = 0.2)]
    smearing: f64,
    /// The true relative residual of each solve.
    #[arg(long, default_value_t = 1e-10)]
    tolerance: f64,
}

pub(crate) fn run(arguments: Arguments, context: &Context, out: &mut dyn Write) -> common::Outcome {
    let world = Communicator::world()?;
    let gauge = GaugeField::<f64, 3>::read(&arguments.file, &world, context)?;
    let options = WilsonOptions::kappa(arguments.kappa)
        .twisted_mass(arguments.twisted_mass)
        .anisotropy(arguments.anisotropy)
        .anisotropic_clover(arguments.clover, arguments.temporal_clover.unwrap_or(arguments.clover))
        .border(T, if arguments.periodic { Border::Periodic } else { Border::Antiperiodic });
    let solver = WilsonSolver::new(&gauge, &options)?.tolerance(arguments.tolerance);
    let links = gauge.transporter()?;

    let mut density = Field::<f64, 4>::zeros(gauge.lattice(), context)?;
    for colour in 0..3 {
        let (mut sources, mut solutions) = (Vec::new(), Vec::new());
        for spin in 0..4 {
            let (mut source, mut unit) =
                (Field::zeros(gauge.lattice(), context)?, Spinor::<f64, 3>::zeros());
            unit[spin][colour] = Complex::ONE;
            source.set([0; 4], unit)?;
            links.smear_gaussian(arguments.smearing, arguments.smearing_steps, &mut source)?;
            solutions.push(source.zeros_like()?);
            sources.push(source);
        }
        for (report, solution) in
            solver.solve_many(&sources, &mut solutions)?.iter().zip(&solutions)
        {
            density.update(|sum| sum + solution.norm_sqr())?;
            writeln!(out, "# {report}")?;
        }
    }
    for (t, value) in density.slice_sums(T)?.into_iter().enumerate() {
        writeln!(out, "{t} {value:.12e}")?;
    }
    Ok(())
}

fn main() -> ExitCode {
    common::main(run)
}
