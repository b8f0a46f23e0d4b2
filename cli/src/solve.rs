//! `relama solve`.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use relama::prelude::*;
use relama::{
    Attempt, AutoSolver, Error, MethodName, PreconditionerName, Primitive, Result, Status,
};
use serde_json::json;

use crate::Outcome;
use crate::inputs::{Files, Inputs, check_output};
use crate::methods::{UNSUITED, advice, parser, restate};
use crate::progress::ProgressLine;

/// A choice that may be left to the tool. Under this name clap does not take it for an optional flag.
type OrAuto<C> = Option<C>;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,

    /// The method
    #[arg(long, default_value = "auto", value_parser = parser(MethodName::ALL, "chosen from the matrix, with sturdier ones to follow"))]
    solver: OrAuto<MethodName>,

    /// The preconditioner
    #[arg(long, default_value = "auto", value_parser = parser(PreconditionerName::ALL, "chosen with the method; for a named method, jacobi"))]
    precond: OrAuto<PreconditionerName>,

    /// The true residual to reach, ‖b − Ax‖ / ‖b‖
    #[arg(long, default_value = "1e-8", allow_hyphen_values = true, value_parser = tolerance)]
    tol: f64,

    /// The most iterations [default: 10 for each row, within 10,000 and 100,000]
    #[arg(long, value_name = "N")]
    max_iter: Option<usize>,

    /// Draw the convergence in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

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

pub fn run(arguments: &Arguments, as_json: bool, world: &Communicator) -> Result<Outcome> {
    let (files, plot) = (&arguments.files, arguments.plot.as_deref());
    let inputs =
        Inputs::open(files, arguments.solver != Some(MethodName::LeastSquares), as_json, world)?;
    check_output("--plot", plot, files.inputs(), as_json, world)?;
    if plot.is_some() && plot == files.output.as_deref() {
        return Err(Error::invalid("--plot and --output name the same file"));
    }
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

    let is_unsuited = arguments.solver.is_some_and(MethodName::needs_symmetry)
        && arguments.files.file.is_some()
        && !a.is_hermitian(1e-10)?;
    if is_unsuited && world.rank() == 0 {
        tracing::warn!("{UNSUITED}");
    }

    line.stage(format!("setting up on {context}"));
    let start = Instant::now();
    a.move_to(context)?;
    b.move_to(context)?;
    let mut x = Vector::zeros(a.column_distribution(), context)?;
    world.agree(context.synchronize())?;
    let moved = start.elapsed().as_secs_f64();

    let mut solver = AutoSolver {
        tolerance: Some(arguments.tol),
        max_iterations: arguments.max_iter,
        method: arguments.solver,
        preconditioner: arguments.precond,
        ..AutoSolver::default()
    };
    let mut report = match solver
        .solve_monitored(&a, &b, &mut x, |progress| line.iteration(progress, arguments.tol))
    {
        Ok(report) | Err(Error::NotConverged(report)) => report,
        Err(error) => return Err(restate(error)),
    };
    world.agree(context.synchronize())?;
    let attempts = &solver.attempts;
    let setup_seconds =
        world.max(moved + attempts.iter().map(|attempt| attempt.setup_seconds).sum::<f64>())?;
    let solve_seconds = world.max(start.elapsed().as_secs_f64())? - setup_seconds;

    // Least squares goes by the residual of the normal equations.
    let normal = (arguments.solver == Some(MethodName::LeastSquares)).then_some(report.residual);
    if normal.is_some() {
        let b_norm = b.norm()?.cast::<f64>().max(f64::MIN_POSITIVE);
        a.multiply_add(-T::one(), &x, T::one(), &mut b)?;
        report.residual = b.norm()?.cast::<f64>() / b_norm;
    }
    let is_success = report.status == Status::Converged;
    if let Some(path) = arguments.files.output.as_ref().filter(|_| is_success) {
        line.stage(format!("writing {}", path.display()));
        x.write(path)?;
    }
    let plot = arguments.plot.as_ref().filter(|_| world.rank() == 0);
    let title = arguments
        .files
        .file
        .as_ref()
        .and_then(|path| path.file_name())
        .map_or("Poisson".into(), |name| name.to_string_lossy());
    world.agree(
        plot.map_or(Ok(()), |path| crate::plot::draw(path, &title, attempts, arguments.tol)),
    )?;

    let was_free = arguments.solver.is_none()
        && arguments.precond.is_none()
        && Some(report.iterations) != arguments.max_iter;
    let advice = advice(report.status, is_unsuited, was_free);
    let chosen = attempts
        .iter()
        .rfind(|attempt| Some(attempt.to_string()) == report.chosen)
        .unwrap_or(&attempts[0]);
    let mut text = format!(
        "matrix   {} × {}, {} entries of {}\ncontext  {context}{world}",
        a.rows(),
        a.columns(),
        a.entries(),
        T::NAME
    );
    for attempt in attempts.iter().filter(|_| attempts.len() > 1) {
        let _ = write!(text, "\ntried    {attempt}: {}", ending(attempt));
    }
    let _ = write!(
        text,
        "\nsolver   {}, preconditioner {}\nresult   {}\ntime     {setup_seconds:.3} s to set up, {solve_seconds:.3} s to solve",
        chosen.method,
        chosen.preconditioner,
        relama::Report { chosen: None, ..report.clone() },
    );
    if let Some(normal) = normal {
        let _ = write!(text, "\nnormal   ‖Aᴴ(b − Ax)‖ / ‖Aᴴb‖ is {normal:.3e}");
    }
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
    let describe = |attempt: &Attempt| {
        json!({
            "solver": attempt.method.to_string(),
            "preconditioner": attempt.preconditioner.to_string(),
            "outcome": ending(attempt),
        })
    };
    let json = json!({
        "status": report.status.to_string(),
        "iterations": report.iterations,
        "residual": report.residual,
        "normal_residual": normal,
        "setup_seconds": setup_seconds,
        "solve_seconds": solve_seconds,
        "context": context.name(),
        "ranks": world.size(),
        "solver": chosen.method.to_string(),
        "preconditioner": chosen.preconditioner.to_string(),
        "attempts": Vec::from_iter(attempts.iter().map(describe)),
        "rows": a.rows(),
        "entries": a.entries(),
        "cause": advice,
    });
    Ok(Outcome { text, json, is_success })
}

fn ending(attempt: &Attempt) -> String {
    attempt.outcome.as_ref().map_or_else(String::clone, ToString::to_string)
}
