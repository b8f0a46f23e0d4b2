//! `relama solve`.

use std::fmt::Write;
use std::time::Instant;

use clap::{Args, ValueEnum};
use relama::prelude::*;
use relama::{Error, Result, Status};
use serde_json::json;

use crate::Outcome;
use crate::inputs::{Files, Inputs};
use crate::methods::{Job, Method, Preconditioner};
use crate::progress::ProgressLine;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,

    /// The method
    #[arg(long, value_enum, default_value = "cg")]
    solver: Method,

    /// The preconditioner
    #[arg(long, value_enum, default_value = "jacobi")]
    precond: Preconditioner,

    /// The true residual to reach, ‖b − Ax‖ / ‖b‖
    #[arg(long, default_value = "1e-8", allow_hyphen_values = true, value_parser = tolerance)]
    tol: f64,

    /// The most iterations [default: 10 for each row, within 10,000 and 100,000]
    #[arg(long, value_name = "N")]
    max_iter: Option<usize>,

    /// host, cuda, opencl or sycl, with a device's number as in cuda:1 [default: the best present]
    #[arg(long)]
    context: Option<String>,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0)
        .ok_or("it must be a number, 0 or more")
}

fn name(choice: impl ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

const UNSUITED: &str =
    "the matrix is not symmetric (or Hermitian), which cg and minres need; try --solver gmres";

pub fn run(arguments: &Arguments, as_json: bool, world: &Communicator) -> Result<Outcome> {
    let inputs = Inputs::open(&arguments.files, as_json, world)?;
    let context = arguments.context.as_deref().map_or_else(Context::best, Context::named);
    let context = world.agree(context)?;
    if inputs.is_complex() {
        solve::<Complex<f64>>(arguments, inputs, world, &context)
    } else {
        solve::<f64>(arguments, inputs, world, &context)
    }
}

fn solve<T: Scalar>(
    arguments: &Arguments,
    inputs: Inputs,
    world: &Communicator,
    context: &Context,
) -> Result<Outcome> {
    let mut line = ProgressLine::start(world.rank() == 0);
    line.stage("loading the system");
    let (mut a, mut b) = inputs.load::<T>(&arguments.files, world, context.host_context())?;

    let is_unsuited = arguments.solver.needs_symmetry()
        && arguments.files.file.is_some()
        && !a.is_hermitian(1e-10)?;
    if is_unsuited && world.rank() == 0 {
        tracing::warn!("{UNSUITED}");
    }

    line.stage(format!("setting up on {context}"));
    let start = Instant::now();
    a.move_to(context)?;
    b.move_to(context)?;
    let mut x = b.zeros_like()?;
    let preconditioner = arguments.precond.build(&a)?;
    world.agree(context.synchronize())?;
    let setup_seconds = world.max(start.elapsed().as_secs_f64())?;

    let start = Instant::now();
    let job =
        Job { a: &a, b: &b, preconditioner, tolerance: arguments.tol, limit: arguments.max_iter };
    let monitor = |progress| line.iteration(progress, arguments.tol);
    let report = match job.run(arguments.solver, &mut x, monitor) {
        Ok(report) | Err(Error::NotConverged(report)) => report,
        Err(error) => return Err(error),
    };
    world.agree(context.synchronize())?;
    let solve_seconds = world.max(start.elapsed().as_secs_f64())?;

    let is_success = report.status == Status::Converged;
    let output = arguments.files.output.as_ref().filter(|_| is_success);
    if let Some(path) = output {
        line.stage(format!("writing {}", path.display()));
        x.write(path)?;
    }

    let (solver, preconditioner, advice) =
        (name(arguments.solver), name(arguments.precond), advice(report.status, is_unsuited));
    let mut text = format!(
        "matrix   {} × {}, {} entries of {}\ncontext  {context}{world}\nsolver   {solver}, preconditioner {preconditioner}\n\
         result   {report}\ntime     {setup_seconds:.3} s to set up, {solve_seconds:.3} s to solve",
        a.rows(),
        a.columns(),
        a.entries(),
        T::NAME,
    );
    if let Some(advice) = advice {
        let _ = write!(text, "\ncause    {advice}");
    }
    if let Some(path) = &arguments.files.output {
        let _ = write!(
            text,
            "\noutput   {}{}",
            path.display(),
            if is_success { "" } else { " was not written" }
        );
    }
    let json = json!({
        "status": report.status.to_string(),
        "iterations": report.iterations,
        "residual": report.residual,
        "setup_seconds": setup_seconds,
        "solve_seconds": solve_seconds,
        "context": context.name(),
        "ranks": world.size(),
        "solver": solver,
        "preconditioner": preconditioner,
        "rows": a.rows(),
        "entries": a.entries(),
        "cause": advice,
    });
    Ok(Outcome { text, json, is_success })
}

/// What lies behind a failure, in the user's terms.
fn advice(status: Status, is_unsuited: bool) -> Option<&'static str> {
    Some(match status {
        Status::Converged => return None,
        _ if is_unsuited => UNSUITED,
        Status::LimitReached => {
            "more iterations (--max-iter) or another --precond may reach the tolerance"
        }
        Status::Stagnated => {
            "the residual has stopped falling, through rounding or the method's limits"
        }
        Status::Indefinite => {
            "the matrix or its preconditioner is not positive definite; try --solver minres --precond none"
        }
        Status::Breakdown => "the matrix is singular, or does not suit this method",
        _ => "the numbers overflowed; scale the system",
    })
}
