//! What to try on a matrix, from the quickest to the sturdiest.

use super::recipe::Recipe;
use super::{MethodName as M, PreconditionerName as P};
use crate::matrix::HostRows;
use crate::{Result, Scalar, SparseMatrix};

/// Past this many entries, even finding the size of the factors takes long.
const DIRECT_ENTRIES: u64 = 50_000_000;

/// The most values of the last factors to be tried, which take some minutes.
const DIRECT_VALUES: usize = 300_000_000;

/// One thing to try.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub recipe: Recipe,
    /// The most iterations, unless it is the last.
    pub patience: usize,
}

/// What the choice depends on.
struct Features {
    is_hermitian: bool,
    /// No entry of the diagonal is zero.
    has_diagonal: bool,
    /// All its entries have one sign.
    has_one_sign: bool,
    /// In each row the others add up to at most 0.9 of it.
    is_dominant: bool,
}

impl Features {
    fn of<T: Scalar>(a: &SparseMatrix<T>) -> Result<Self> {
        let (rows, len) = (HostRows::agreed(a)?, a.square_distribution()?.local_len());
        // Whether some row has a zero, a positive entry, a negative entry, and no dominance.
        let mut chunks = vec![[0_u32; 4]; len.div_ceil(4096)];
        a.context().for_each_chunk(&mut chunks, 1, |chunk, seen| {
            for row in 4096 * chunk..len.min(4096 * (chunk + 1)) {
                let diagonal = rows
                    .local
                    .find(row, row as u32)
                    .map_or(T::zero(), |at| rows.local.values[at])
                    .widen();
                let sum: f64 = rows.numbered(row).map(|(_, value)| value.widen().l1_norm()).sum();
                let own = [
                    diagonal.l1_norm() == 0.0,
                    diagonal.re > 0.0,
                    diagonal.re < 0.0,
                    sum > 1.9 * diagonal.l1_norm(),
                ];
                seen[0].iter_mut().zip(own).for_each(|(seen, own)| *seen |= u32::from(own));
            }
        });
        let mut seen = [0, 1, 2, 3].map(|k| chunks.iter().fold(0, |all, seen| all | seen[k]));
        a.communicator().sum_each(&mut seen)?;
        let [zero, positive, negative, weak] = seen.map(|count| count > 0);
        Ok(Self {
            is_hermitian: a.is_nearly_hermitian()?,
            has_diagonal: !zero,
            has_one_sign: !(zero || positive && negative),
            is_dominant: !(zero || weak),
        })
    }
}

/// The steps for a matrix, within what the user has chosen.
pub(super) fn steps<T: Scalar>(
    a: &SparseMatrix<T>,
    method: Option<M>,
    preconditioner: Option<P>,
) -> Result<Vec<Step>> {
    let step = |method, preconditioner, patience| Step {
        recipe: Recipe { method, preconditioner, most_values: usize::MAX },
        patience,
    };
    match (method, preconditioner) {
        (Some(method), Some(preconditioner)) => return Ok(vec![step(method, preconditioner, 0)]),
        (Some(method), None) if !method.is_preconditioned() => {
            return Ok(vec![step(method, P::None, 0)]);
        }
        _ => {}
    }
    let Features { is_hermitian, has_diagonal, has_one_sign, is_dominant } = Features::of(a)?;
    let may_be_definite = is_hermitian && has_one_sign;
    let plain = if has_diagonal { P::Jacobi } else { P::None };
    let when = |condition: bool, step: Step| condition.then_some(step);
    let steps = match (method, preconditioner) {
        (Some(M::Minres), _) if !has_one_sign => vec![Some(step(M::Minres, P::None, 0))],
        (Some(method), _) => vec![Some(step(method, plain, 0))],
        (_, Some(given)) => vec![
            when(may_be_definite && given != P::Ilut, step(M::Cg, given, usize::MAX)),
            when(
                is_hermitian && matches!(given, P::None | P::Jacobi),
                step(M::Minres, given, usize::MAX),
            ),
            Some(step(M::Gmres, given, 3000)),
            Some(step(M::BiCgStab, given, 0)),
        ],
        _ => {
            let direct = |method, most_values| {
                let recipe = Recipe { method, preconditioner: P::None, most_values };
                when(a.entries() <= DIRECT_ENTRIES, Step { recipe, patience: 30 })
            };
            let cheap = DIRECT_VALUES.min(1_000_000 + 100 * a.entries() as usize);
            // On a device, multigrid's set-up on the host takes as long as thousands of iterations.
            let is_quick = is_dominant || !a.context().is_host();
            let first = if may_be_definite { M::Cg } else { M::BiCgStab };
            vec![
                when(
                    has_diagonal && is_quick && (may_be_definite || is_dominant),
                    step(first, P::Jacobi, 1000),
                ),
                when(may_be_definite, step(M::Cg, P::Amg, 200)),
                when(has_one_sign && !is_hermitian, step(M::Gmres, P::Amg, 90)),
                when(is_hermitian && !may_be_definite, step(M::Minres, P::None, 500)),
                when(has_diagonal && !is_hermitian, step(M::Gmres, P::Ilu, 300)),
                direct(M::Cholesky, cheap).filter(|_| may_be_definite),
                direct(M::Lu, cheap),
                when(may_be_definite, step(M::Cg, P::Amg, 3000)),
                when(!may_be_definite, step(M::Gmres, P::Ilut, 900)),
                when(is_hermitian, step(M::Minres, P::None, 5000)),
                when(!is_hermitian, step(M::BiCgStab, plain, 3000)),
                direct(M::Cholesky, DIRECT_VALUES).filter(|_| may_be_definite),
                direct(M::Lu, DIRECT_VALUES),
                Some(step(if is_hermitian { M::Minres } else { M::Gmres }, P::None, 0)),
            ]
        }
    };
    Ok(steps.into_iter().flatten().collect())
}
