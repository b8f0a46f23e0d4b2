//! LU factors, of a matrix whose rows are scaled so that pivoting weighs them fairly.
//!
//! A dense row would fill the factors if it gave an early pivot. So it is scaled far down, and is then
//! taken only where no other row will do.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::lu::{
    LuRef, LuSymbolicParams, NumericLu, SymbolicLu, factorize_symbolic_lu,
};
use faer::sparse::linalg::qr::factorize_symbolic_qr;
use faer::sparse::linalg::{LuError, SupernodalThreshold};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::traits::ComplexField;
use faer::traits::math_utils::{abs, mul_real};
use faer::{Conj, Par};

use crate::{Factors, Failure, column};

/// How much less a dense row weighs.
const DENSE_WEIGHT: f64 = 1e-10;

pub(crate) struct Lu<F> {
    symbolic: SymbolicLu<usize>,
    numeric: NumericLu<usize, F>,
    /// What each row was multiplied by.
    scales: Vec<f64>,
}

/// The most values that the factors have, if the dense rows give the last pivots.
///
/// Whatever the other pivots are, the factors fit in the places of QR's (George and Ng, 1985).
fn bound(pattern: SymbolicSparseColMatRef<'_, usize>, is_dense: &[bool]) -> Option<usize> {
    let (order, mut offsets, mut indexes) = (is_dense.len(), vec![0], Vec::new());
    for j in 0..order {
        indexes.extend(pattern.row_idx_of_col(j).filter(|&row| !is_dense[row]));
        offsets.push(indexes.len());
    }
    let sparse = SymbolicSparseColMatRef::new_checked(order, order, &offsets, None, &indexes);
    let dense = is_dense.iter().filter(|&&is_dense| is_dense).count();
    Some(factorize_symbolic_qr(sparse, Default::default()).ok()?.len_val() + dense * order)
}

impl<F: ComplexField<Real = f64>> Lu<F> {
    pub fn new(
        pattern: SymbolicSparseColMatRef<'_, usize>,
        values: &[F],
        admit: &dyn Fn(usize) -> Result<usize, Failure>,
    ) -> Result<Self, Failure> {
        let (order, rows) = (pattern.nrows(), pattern.row_idx());
        let mut sizes = vec![(0, f64::MIN_POSITIVE); order];
        for (&row, value) in rows.iter().zip(values) {
            sizes[row] = (sizes[row].0 + 1, sizes[row].1.max(abs(value)));
        }
        // Where all rows are that long, none is worse than another.
        let long = (10 * order.isqrt()).max(10 * values.len() / order);
        let is_dense = Vec::from_iter(sizes.iter().map(|&(len, _)| len > long));
        let scale = |(&(_, greatest), &is_dense): (&(usize, f64), &bool)| {
            [1.0, DENSE_WEIGHT][usize::from(is_dense)] / greatest
        };
        let scales = Vec::from_iter(sizes.iter().zip(&is_dense).map(scale));
        let scaled = Vec::from_iter(
            rows.iter().zip(values).map(|(&row, value)| mul_real(value, &scales[row])),
        );

        let no_room = Failure::TooLarge(admit(
            bound(pattern, &is_dense).ok_or(Failure::TooLarge(values.len()))?,
        )?);
        let mut settings = LuSymbolicParams::default();
        if is_dense.contains(&true) {
            // Supernodes come from AᴴA, which is then dense.
            settings.supernodal_flop_ratio_threshold = SupernodalThreshold::FORCE_SIMPLICIAL;
        }
        let (symbolic, mut numeric) =
            (factorize_symbolic_lu(pattern, settings).map_err(|_| no_room)?, NumericLu::new());
        let room = symbolic.factorize_numeric_lu_scratch::<F>(Par::Seq, Default::default());
        let (matrix, room) = (
            SparseColMatRef::new(pattern, &scaled),
            &mut MemBuffer::try_new(room).map_err(|_| no_room)?,
        );
        match symbolic.factorize_numeric_lu(
            &mut numeric,
            matrix,
            Par::Seq,
            MemStack::new(room),
            Default::default(),
        ) {
            Ok(_) => Ok(Self { symbolic, numeric, scales }),
            Err(LuError::SymbolicSingular { .. }) => Err(Failure::Singular),
            Err(LuError::Generic(_)) => Err(no_room),
        }
    }
}

impl<F: ComplexField<Real = f64>> Factors<F> for Lu<F> {
    fn solve(&self, x: &mut [F], is_adjoint: bool) {
        let scale = |x: &mut [F]| {
            x.iter_mut().zip(&self.scales).for_each(|(x, scale)| *x = mul_real(x, scale))
        };
        let room = self.symbolic.solve_in_place_scratch::<F>(1, Par::Seq);
        let room = &mut MemBuffer::new(
            room.or(self.symbolic.solve_transpose_in_place_scratch::<F>(1, Par::Seq)),
        );
        let factors = LuRef::new_unchecked(&self.symbolic, &self.numeric);
        if is_adjoint {
            factors.solve_transpose_in_place_with_conj(
                Conj::Yes,
                column(x),
                Par::Seq,
                MemStack::new(room),
            );
            scale(x);
        } else {
            scale(x);
            factors.solve_in_place_with_conj(Conj::No, column(x), Par::Seq, MemStack::new(room));
        }
    }
}
