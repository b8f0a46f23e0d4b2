//! Kaczmarz's method (1937): projections onto one equation after another.
//!
//! Rows that share no column are taken at once, so that a sweep is a few sparse products. Rows of one
//! group that do share a column, on two ranks or for lack of groups, each take a share of it
//! (Censor, Gordon and Gordon, 2001).

use super::jacobi::invert;
use crate::matrix::{Following, HostRows};
use crate::{
    Distribution, Geometry, Operator, Result, Richardson, Scalar, SparseMatrix, SparseOperator,
    Vector,
};

/// One sweep of Kaczmarz's method over A·y = x, from y = 0. It runs on any context.
pub struct Kaczmarz<T: Scalar> {
    groups: Following<Vec<Group<T>>>,
}

/// Some rows of A.
struct Group<T: Scalar> {
    /// Picks their elements from a vector.
    pick: SparseOperator<T>,
    rows: SparseOperator<T>,
    /// Their adjoint, with each divided by its squared length.
    back: SparseOperator<T>,
    misfit: Vector<T>,
}

impl<T: Scalar> Kaczmarz<T> {
    /// The sweep for a matrix. It keeps two more copies of the entries.
    pub fn new(a: &SparseMatrix<T>) -> Result<Self> {
        Ok(Self { groups: Following::new(Some(a), groups(a)?) })
    }

    /// Kaczmarz's method, which converges, if slowly, for any square matrix that has an inverse.
    pub fn solver<'a>(a: &SparseMatrix<T>) -> Result<Richardson<'a, T, Distribution>> {
        Ok(Richardson::new().preconditioner(Self::new(a)?))
    }
}

fn groups<T: Scalar>(a: &SparseMatrix<T>) -> Result<Vec<Group<T>>> {
    let rows = HostRows::agreed(a)?;
    // For each column, a bit for each group that has it.
    let mut taken = vec![0_u32; a.column_distribution().local_len() + rows.slots().len()];
    let mut members = vec![Vec::new(); u32::BITS as usize];
    for row in (0..a.row_distribution().local_len())
        .filter(|&row| rows.numbered(row).any(|(_, value)| !value.is_zero()))
    {
        let free =
            rows.numbered(row).fold(0, |all, (column, _)| all | taken[column]).trailing_ones();
        let group = if free < u32::BITS { free } else { row as u32 % u32::BITS };
        rows.numbered(row).for_each(|(column, _)| taken[column] |= 1 << group);
        members[group as usize].push(row);
    }
    let own = members.iter().rposition(|rows| !rows.is_empty()).map_or(0, |last| last as u32 + 1);
    members[..a.communicator().max(own)? as usize]
        .iter()
        .map(|members| Group::new(a, rows, members))
        .collect()
}

impl<T: Scalar> Group<T> {
    fn new(a: &SparseMatrix<T>, all: HostRows<'_, T>, members: &[usize]) -> Result<Self> {
        let (ranks, context, columns) = (a.communicator(), a.context(), a.column_distribution());
        let own = Distribution::from_local_len(members.len(), ranks)?;
        // Each equation is scaled to a greatest entry of 1, so that squares stay in range.
        let scale = |row: usize| {
            all.numbered(members[row])
                .map(|(_, value)| value.widen().norm())
                .fold(0.0, f64::max)
                .recip()
        };
        let scales = Vec::from_iter((0..members.len()).map(scale).map(T::from_f64));
        let mapped = |map: fn(T) -> T| {
            SparseMatrix::from_row_fn(&own, columns, context, |row| {
                let scale = scales[row];
                all.global(members[row]).map(move |(column, value)| (column, map(scale * value)))
            })
        };
        let (ones, mut shares) =
            (Vector::filled(&own, T::one(), context)?, Vector::zeros(columns, context)?);
        let mut misfit = ones.zeros_like()?;
        mapped(|_| T::one())?.apply_adjoint(&ones, &mut shares)?;
        mapped(|value| value.conjugate() * value)?.apply(&shares, &mut misfit)?;
        invert(&mut misfit)?;

        let (rows, mut weighted) = (mapped(|value| value)?, mapped(|value| value)?);
        weighted.scale_rows(&misfit)?;
        let source = |row: usize| {
            [(a.row_distribution().global_index(members[row]), scales[row])].into_iter()
        };
        let pick = SparseMatrix::from_row_fn(&own, a.row_distribution(), context, source)?;
        let [pick, rows, back] =
            [pick, rows, weighted.adjoint()?].map(|matrix| ranks.agree(matrix.operator().cloned()));
        Ok(Self { pick: pick?, rows: rows?, back: back?, misfit })
    }
}

impl<T: Scalar> Operator<T, Distribution> for Kaczmarz<T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        y.fill(T::zero())?;
        self.groups.get().iter_mut().try_for_each(|Group { pick, rows, back, misfit }| {
            pick.apply(x, misfit)?;
            rows.multiply_add(-T::one(), y, T::one(), misfit)?;
            back.multiply_add(T::one(), misfit, T::one(), y)
        })
    }

    fn follow(&self, a: &dyn Operator<T, Distribution>) -> Result<()> {
        self.groups.follow(a.as_source(), |own, a, _| groups(a).map(|new| *own = new))
    }
}
