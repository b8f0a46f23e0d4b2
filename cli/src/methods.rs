//! The values of `--solver` and `--precond`, and what to say when a solve fails.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use relama::{Error, Status};

/// A choice from one of the library's tables, or `None` for `auto`.
pub fn parser<C: Copy + Send + Sync>(
    table: &'static [(C, &'static str, &'static str)],
    about_auto: &'static str,
) -> impl TypedValueParser<Value = Option<C>> {
    let named = table.iter().map(|&(_, name, about)| PossibleValue::new(name).help(about));
    PossibleValuesParser::new(
        [PossibleValue::new("auto").help(about_auto)].into_iter().chain(named),
    )
    .map(|name| table.iter().find(|entry| entry.1 == name).map(|entry| entry.0))
}

pub const UNSUITED: &str =
    "the matrix is not symmetric (or Hermitian), which this method needs; try --solver gmres";

/// The error in the tool's terms. Files count their rows from 1.
pub fn restate(error: Error) -> Error {
    match error {
        Error::ZeroDiagonal { row } => Error::invalid(format_args!(
            "the preconditioner finds a zero for the pivot, the block or the diagonal entry of row {}; try --precond none",
            row + 1
        )),
        other => other,
    }
}

/// What lies behind a failure.
pub fn advice(status: Status, is_unsuited: bool, was_free: bool) -> Option<&'static str> {
    Some(match status {
        Status::Converged => return None,
        _ if is_unsuited => UNSUITED,
        Status::Inconsistent => "the matrix is singular, and no x fits this right-hand side",
        _ if was_free => {
            "no method reached the tolerance: the matrix is singular, or too badly conditioned for it"
        }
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
        _ => {
            "the method diverged, or the numbers overflowed; try --solver auto, or scale the system"
        }
    })
}
