//! Incomplete factorisations of each rank's own block.

mod factors;
mod no_fill;
mod threshold;

use super::jacobi::refuse_row;
use crate::matrix::{Following, HostRows};
use crate::{Distribution, Error, Geometry, Operator, Result, Scalar, SparseMatrix, Vector};
use factors::Factors;

/// Incomplete L·U factors of each rank's own block, without pivoting.
///
/// It works on one host thread: vectors on a device are copied there and back.
#[derive(Debug)]
pub struct Ilu<T> {
    factors: Following<Factors<T>>,
    distribution: Distribution,
    kind: Kind,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    NoFill,
    Cholesky,
    Threshold { drop: f64, fill: usize },
}

impl<T: Scalar> Ilu<T> {
    /// ILU(0), with the places of the matrix. A pivot that is zero is an error that names its row.
    pub fn new(a: &SparseMatrix<T>) -> Result<Self> {
        Self::of_kind(a, Kind::NoFill)
    }

    /// IC(0), as L·D·Lᴴ, for a Hermitian definite matrix. If a pivot would change its sign, the diagonal
    /// is raised until none does (Manteuffel, 1980), so it always serves [`Cg`](crate::Cg).
    pub fn cholesky(a: &SparseMatrix<T>) -> Result<Self> {
        Self::of_kind(a, Kind::Cholesky)
    }

    /// ILUT (Saad, 1994). It drops what is below `drop` times the norm of its row, and each row keeps
    /// at most `fill` entries more than the matrix has in L, and as many in U, where at most 200 count. A pivot that vanishes
    /// is replaced by a small one.
    pub fn threshold(a: &SparseMatrix<T>, drop: f64, fill: usize) -> Result<Self> {
        if !(0.0..=1.0).contains(&drop) {
            return Err(Error::invalid(format_args!(
                "the drop tolerance must be from 0 to 1, not {drop}"
            )));
        }
        Self::of_kind(a, Kind::Threshold { drop, fill })
    }

    fn of_kind(a: &SparseMatrix<T>, kind: Kind) -> Result<Self> {
        let distribution = a.square_distribution()?.clone();
        Ok(Self { factors: Following::new(Some(a), factorise(a, kind)?), distribution, kind })
    }

    fn substitute(
        &self,
        x: &Vector<T>,
        y: &mut Vector<T>,
        with: fn(&Factors<T>, &[T], &mut [T]),
    ) -> Result<()> {
        x.check_geometry(&self.distribution).and(y.check_geometry(&self.distribution))?;
        y.write_with(|context, y| {
            with(
                &self.factors.get(),
                x.local()?,
                y.write_only(context.host_context())?.as_mut_slice()?,
            );
            Ok(())
        })
    }
}

fn factorise<T: Scalar>(a: &SparseMatrix<T>, kind: Kind) -> Result<Factors<T>> {
    let view = HostRows::agreed(a)?.local;
    a.communicator()
        .check_memory((size_of_val(view.indexes) + size_of_val(view.values)) as u128)?;
    let outcome = match kind {
        Kind::NoFill => no_fill::lu(view),
        Kind::Cholesky if a.is_nearly_hermitian()? => no_fill::cholesky(view),
        Kind::Cholesky => return Err(Error::NoFactors("not Hermitian")),
        Kind::Threshold { drop, fill } => {
            a.communicator().agree(threshold::lu(view, drop, fill))?
        }
    };
    let failed = outcome.as_ref().err().map(|&row| a.row_distribution().global_index(row));
    refuse_row(failed, a.communicator()).map(|()| outcome.unwrap_or_default())
}

impl<T: Scalar> Operator<T, Distribution> for Ilu<T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.substitute(x, y, Factors::solve)
    }

    fn apply_adjoint(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.substitute(x, y, Factors::solve_adjoint)
    }

    fn follow(&self, a: &dyn Operator<T, Distribution>) -> Result<()> {
        self.factors
            .follow(a.as_source(), |own, a, _| factorise(a, self.kind).map(|new| *own = new))
    }
}
