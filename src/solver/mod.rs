//! Solvers.

mod auto;
mod criterion;
mod inverse;
pub mod method;
mod multi_shift;
mod null_space;
mod refinement;
mod solve;
pub(crate) mod spectrum;
mod watch;

pub use auto::{Attempt, AutoSolver, MethodName, PreconditionerName, solve};
pub use criterion::Criterion;
pub use inverse::Inverse;
pub use null_space::NullSpace;
pub use solve::Solver;
pub use watch::{Progress, Verdict};

/// [Conjugate gradients](method::Cg), for Hermitian definite operators and preconditioners.
pub type Cg<'a, S, G> = Solver<'a, method::Cg, S, G>;
/// [Pipelined CG](method::PipelinedCg), for the same on many ranks.
pub type PipelinedCg<'a, S, G> = Solver<'a, method::PipelinedCg, S, G>;
/// [Conjugate gradients in two precisions](method::MixedCg), with reliable updates.
pub type MixedCg<'a, S, G> = Solver<'a, method::MixedCg<'a, S, G>, S, G>;
/// [MINRES](method::Minres), for Hermitian operators and definite preconditioners.
pub type Minres<'a, S, G> = Solver<'a, method::Minres, S, G>;
/// [BiCGStab](method::BiCgStab), for any operator.
pub type BiCgStab<'a, S, G> = Solver<'a, method::BiCgStab, S, G>;
/// [CGS](method::Cgs), for any operator.
pub type Cgs<'a, S, G> = Solver<'a, method::Cgs, S, G>;
/// [QMR](method::Qmr), for any operator and preconditioner that have adjoints.
pub type Qmr<'a, S, G> = Solver<'a, method::Qmr, S, G>;
/// [TFQMR](method::Tfqmr), for any operator.
pub type Tfqmr<'a, S, G> = Solver<'a, method::Tfqmr, S, G>;
/// [Restarted GMRES](method::Gmres), for any operator.
pub type Gmres<'a, S, G> = Solver<'a, method::Gmres, S, G>;
/// [Richardson's iteration](method::Richardson). With [`Jacobi`](crate::Jacobi) it is Jacobi's method.
pub type Richardson<'a, S, G> = Solver<'a, method::Richardson, S, G>;
/// [Chebyshev's iteration](method::Chebyshev), for real eigenvalues of one sign.
pub type Chebyshev<'a, S, G> = Solver<'a, method::Chebyshev, S, G>;
