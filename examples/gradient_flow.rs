//! The gradient flow of an SU(3) gauge configuration, as rows `t Et Es Q`.
//!
//! ```sh
//! cargo run --release --example gradient_flow -- FILE --action symanzik --step 0.1 --steps 10
//! ```

mod common;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use relama::gauge::{Action, Densities, GradientFlow};
use relama::prelude::*;

/// Prints the clover energy densities and the topological charge at each flow time.
#[derive(Parser)]
pub(crate) struct Arguments {
    /// An SU(3) configuration, in any format that relama reads.
    file: PathBuf,
    /// The action whose gradient is followed.
    #[arg(long, default_value = "wilson")]
    action: Name,
    /// The flow time of one step.
    #[arg(long, default_value_t = 0.1)]
    step: f64,
    /// The number of steps.
    #[arg(long, default_value_t = 10)]
    steps: usize,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Name {
    Wilson,
    Symanzik,
}

pub(crate) fn run(
    Arguments { file, action, step, steps }: Arguments,
    context: &Context,
    out: &mut dyn Write,
) -> common::Outcome {
    if !(step > 0.0 && step.is_finite()) {
        return Err(format!("--step must be positive, not {step}").into());
    }
    let world = Communicator::world()?;
    let gauge = GaugeField::<f64, 3>::read(&file, &world, context)?;
    let plaquette = gauge.plaquette()?;
    writeln!(
        out,
        "# {action:?} flow on {}, plaquette {plaquette:.10}, on {context}",
        gauge.lattice()
    )?;
    writeln!(out, "# t Et Es Q")?;
    let action = match action {
        Name::Wilson => Action::WILSON,
        Name::Symanzik => Action::SYMANZIK,
    };
    let mut flow = GradientFlow::new(gauge, action)?;
    for done in 0..=steps {
        let Densities { temporal_energy, spatial_energy, charge } = flow.densities()?;
        writeln!(
            out,
            "{:.8} {temporal_energy:.10e} {spatial_energy:.10e} {charge:.10e}",
            flow.time()
        )?;
        if done < steps {
            flow.step(step)?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    common::main(run)
}
