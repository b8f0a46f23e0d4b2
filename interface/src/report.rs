//! How an iterative solve ended. It lives beside [`Error`](crate::Error), which carries it.

use std::fmt;

/// The outcome of a solve.
#[derive(Clone, PartialEq)]
pub struct Report {
    /// Why the solver stopped.
    pub status: Status,
    /// The iterations that it ran.
    pub iterations: usize,
    /// ‖b − Ax‖ / ‖b‖, computed afresh from the x that the caller now holds.
    pub residual: f64,
    /// The same at the start, and then the method's own estimate of it after each iteration.
    pub history: Vec<f64>,
    /// The method and the preconditioner, if the library chose them.
    pub chosen: Option<String>,
}

/// Why a solver stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The true residual met the tolerance.
    Converged,
    /// The iteration limit was reached first.
    LimitReached,
    /// The true residual has stopped falling, above the tolerance.
    Stagnated,
    /// The operator or the preconditioner is indefinite, which the method cannot handle.
    Indefinite,
    /// The method divided by zero, as it does on a singular system.
    Breakdown,
    /// An infinity or a NaN turned up.
    NotFinite,
    /// The residual grew past the bound of a criterion.
    Diverged,
    /// The monitor asked to stop.
    Cancelled,
    /// The operator is singular, and b has a part that no x can remove.
    Inconsistent,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::LimitReached => "limit reached",
            Self::Stagnated => "stagnated",
            Self::Indefinite => "not positive definite",
            Self::Breakdown => "breakdown",
            Self::NotFinite => "not finite",
            Self::Diverged => "diverged",
            Self::Cancelled => "cancelled",
            Self::Inconsistent => "inconsistent",
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, iterations, residual, chosen, .. } = self;
        write!(f, "{status} after {iterations} iterations, relative residual {residual:.3e}")?;
        chosen.iter().try_for_each(|chosen| write!(f, ", by {chosen}"))
    }
}

/// It leaves out the history, which may be long.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Report({self})")
    }
}
