//! Sparse LU and Cholesky factors, by faer.
//!
//! The entry points are not generic, and this crate imports no other of relama's, so faer's
//! factorisations are compiled once, beside the rest, and not again in each program.

mod lu;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::cholesky::{LltRef, SymbolicCholesky, factorize_symbolic_cholesky};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::traits::ComplexField;
use faer::{Conj, MatMut, Par, Side, c64};

/// A kind of factorisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// P·A·Q = L·U, with partial pivoting on scaled rows.
    Lu,
    /// P·A·Pᵀ = L·Lᴴ, from the lower triangle.
    Cholesky,
}

/// Why there are no factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// They would have up to this many values, which was refused.
    TooLarge(usize),
    /// A column has no pivot.
    Singular,
    /// A pivot of Cholesky's is not positive.
    NotDefinite,
}

/// A square matrix in compressed columns, each of which is sorted.
#[derive(Clone, Copy, Debug)]
pub struct Columns<'a, F> {
    /// Where each column starts, and then the number of entries.
    pub offsets: &'a [usize],
    /// The row of each entry.
    pub indexes: &'a [usize],
    /// The value of each entry.
    pub values: &'a [F],
}

/// The factors of a matrix A.
pub trait Factors<F>: Send + Sync {
    /// x = A⁻¹·x, or the same with the adjoint.
    fn solve(&self, x: &mut [F], is_adjoint: bool);
}

/// The factors, or why there are none.
pub type Outcome<F> = Result<Box<dyn Factors<F>>, Failure>;

/// Factorises a real matrix, if `admits` the number of values that this may take.
#[inline(never)]
pub fn real(kind: Kind, matrix: Columns<'_, f64>, admits: &dyn Fn(usize) -> bool) -> Outcome<f64> {
    factorise(kind, matrix, admits)
}

/// The same for a complex one.
#[inline(never)]
pub fn complex(
    kind: Kind,
    matrix: Columns<'_, c64>,
    admits: &dyn Fn(usize) -> bool,
) -> Outcome<c64> {
    factorise(kind, matrix, admits)
}

fn factorise<F: ComplexField<Real = f64> + 'static>(
    kind: Kind,
    Columns { offsets, indexes, values }: Columns<'_, F>,
    admits: &dyn Fn(usize) -> bool,
) -> Outcome<F> {
    let order = offsets.len() - 1;
    let pattern = SymbolicSparseColMatRef::new_checked(order, order, offsets, None, indexes);
    let admit = |len| if admits(len) { Ok(len) } else { Err(Failure::TooLarge(len)) };
    let no_room = |_| Failure::TooLarge(values.len());
    if kind == Kind::Lu {
        return Ok(Box::new(lu::Lu::new(pattern, values, &admit)?));
    }
    let matrix = SparseColMatRef::new(pattern, values);
    let symbolic =
        factorize_symbolic_cholesky(pattern, Side::Lower, Default::default(), Default::default());
    let symbolic = symbolic.map_err(no_room)?;
    let mut values = vec![F::zero_impl(); admit(symbolic.len_val())?];
    let room = &mut MemBuffer::new(
        symbolic.factorize_numeric_llt_scratch::<F>(Par::Seq, Default::default()),
    );
    symbolic
        .factorize_numeric_llt(
            &mut values,
            matrix,
            Side::Lower,
            Default::default(),
            Par::Seq,
            MemStack::new(room),
            Default::default(),
        )
        .map_err(|_| Failure::NotDefinite)?;
    Ok(Box::new(Cholesky { symbolic, values }))
}

fn column<F>(x: &mut [F]) -> MatMut<'_, F> {
    let len = x.len();
    MatMut::from_column_major_slice_mut(x, len, 1)
}

struct Cholesky<F> {
    symbolic: SymbolicCholesky<usize>,
    values: Vec<F>,
}

impl<F: ComplexField> Factors<F> for Cholesky<F> {
    fn solve(&self, x: &mut [F], _: bool) {
        let room = &mut MemBuffer::new(self.symbolic.solve_in_place_scratch::<F>(1, Par::Seq));
        let factor = LltRef::new(&self.symbolic, &self.values);
        factor.solve_in_place_with_conj(Conj::No, column(x), Par::Seq, MemStack::new(room));
    }
}
