//! The gradient flow of an SU(3) gauge configuration, as rows `t Et Es Q`.
//!
//! ```sh
//! cargo run --release --example gradient_flow -- FILE --action symanzik --step 0.1 --steps 10
//! ```

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use relama::gauge::{Action, Densities, GradientFlow};
use relama::prelude::*;

/// Prints the clover energy densities and the topological charge at each flow time.
#[derive(Parser)]
struct Arguments {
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

fn run(Arguments { file, action, step, steps }: Arguments) -> relama::Result<()> {
    if !(step > 0.0 && step.is_finite()) {
        return Err(relama::Error::invalid(format_args!("--step must be positive, not {step}")));
    }
    let (context, world) = (Context::best()?, Communicator::world()?);
    let gauge = GaugeField::<f64, 3>::read(&file, &world, &context)?;
    let plaquette = gauge.plaquette()?;
    if world.rank() == 0 {
        println!(
            "# {action:?} flow on {}, plaquette {plaquette:.10}, on {context}",
            gauge.lattice()
        );
        println!("# t Et Es Q");
    }
    let action = match action {
        Name::Wilson => Action::WILSON,
        Name::Symanzik => Action::SYMANZIK,
    };
    let mut flow = GradientFlow::new(gauge, action)?;
    for done in 0..=steps {
        let Densities { temporal_energy, spatial_energy, charge } = flow.densities()?;
        if world.rank() == 0 {
            println!(
                "{:.8} {temporal_energy:.10e} {spatial_energy:.10e} {charge:.10e}",
                flow.time()
            );
        }
        if done < steps {
            flow.step(step)?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run(Arguments::parse()).inspect_err(|error| eprintln!("error: {error}"));
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
