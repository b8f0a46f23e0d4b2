//! The methods and the preconditioners that can be chosen at run time.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A way to solve a sparse system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`ALL` describes each")]
pub enum MethodName {
    Cg,
    PipelinedCg,
    Minres,
    BiCgStab,
    Cgs,
    Qmr,
    Tfqmr,
    Gmres,
    FlexibleGmres,
    LeastSquares,
    Jacobi,
    Richardson,
    Chebyshev,
    Kaczmarz,
    Mixed,
    Lu,
    Cholesky,
}

/// A preconditioner of a sparse matrix, with its default settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`ALL` describes each")]
pub enum PreconditionerName {
    None,
    Jacobi,
    BlockJacobi,
    Chebyshev,
    Ilu,
    Ic,
    Ilut,
    Amg,
}

/// Each choice, its name and what it is for.
type Table<C> = &'static [(C, &'static str, &'static str)];

impl MethodName {
    /// Each method, its name and what it is for.
    pub const ALL: Table<Self> = &[
        (Self::Cg, "cg", "conjugate gradients, for Hermitian definite matrices"),
        (Self::PipelinedCg, "pipelined-cg", "the same with one overlapped reduction"),
        (Self::Minres, "minres", "for Hermitian matrices that may be indefinite"),
        (Self::BiCgStab, "bicgstab", "for any matrix"),
        (Self::Cgs, "cgs", "for any matrix"),
        (Self::Qmr, "qmr", "for any matrix; it uses the adjoint"),
        (Self::Tfqmr, "tfqmr", "for any matrix"),
        (Self::Gmres, "gmres", "for any matrix, restarted every 30 iterations"),
        (Self::FlexibleGmres, "fgmres", "flexible GMRES"),
        (Self::LeastSquares, "least-squares", "CG on the normal equations, for any shape"),
        (Self::Jacobi, "jacobi", "for diagonally dominant matrices"),
        (Self::Richardson, "richardson", "the preconditioner, over and over"),
        (Self::Chebyshev, "chebyshev", "for Hermitian definite matrices"),
        (Self::Kaczmarz, "kaczmarz", "projections onto each equation in turn"),
        (Self::Mixed, "mixed", "refinement of solves in single precision"),
        (Self::Lu, "lu", "direct, on one host thread"),
        (Self::Cholesky, "cholesky", "the same for Hermitian positive definite matrices"),
    ];

    /// Whether it is only for Hermitian matrices.
    pub fn needs_symmetry(self) -> bool {
        matches!(self, Self::Cg | Self::PipelinedCg | Self::Minres | Self::Cholesky)
    }

    pub(super) fn is_direct(self) -> bool {
        matches!(self, Self::Lu | Self::Cholesky)
    }

    /// Whether it takes a preconditioner.
    pub fn is_preconditioned(self) -> bool {
        !matches!(
            self,
            Self::LeastSquares | Self::Jacobi | Self::Kaczmarz | Self::Lu | Self::Cholesky
        )
    }
}

impl PreconditionerName {
    /// Each preconditioner, its name and what it is.
    pub const ALL: Table<Self> = &[
        (Self::None, "none", "no preconditioner"),
        (Self::Jacobi, "jacobi", "division by the diagonal"),
        (Self::BlockJacobi, "block-jacobi", "the inverses of diagonal blocks of 8 rows"),
        (Self::Chebyshev, "chebyshev", "a polynomial of degree 4"),
        (Self::Ilu, "ilu", "incomplete LU without fill, on the host"),
        (Self::Ic, "ic", "incomplete Cholesky without fill, on the host"),
        (Self::Ilut, "ilut", "incomplete LU that keeps large entries, on the host"),
        (Self::Amg, "amg", "algebraic multigrid, for elliptic problems"),
    ];
}

fn name<C: PartialEq>(table: Table<C>, choice: &C) -> &'static str {
    table.iter().find(|entry| entry.0 == *choice).map_or("", |entry| entry.1)
}

fn parse<C: Copy>(table: Table<C>, text: &str) -> Result<C> {
    table.iter().find(|entry| entry.1 == text).map(|entry| entry.0).ok_or_else(|| {
        let names = Vec::from_iter(table.iter().map(|entry| entry.1));
        Error::invalid(format_args!("`{text}` is not one of {}", names.join(", ")))
    })
}

impl fmt::Display for MethodName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(name(Self::ALL, self))
    }
}

impl fmt::Display for PreconditionerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(name(Self::ALL, self))
    }
}

impl FromStr for MethodName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(Self::ALL, text)
    }
}

impl FromStr for PreconditionerName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(Self::ALL, text)
    }
}
