//! Groups strongly coupled nodes into aggregates, none of which reaches across ranks.

use crate::matrix::HostRows;
use crate::{Context, LatticeArray, Result, Scalar, SparseMatrix};

/// The aggregate of a node that is coupled to nothing, and is left to the smoother.
pub(super) const NONE: u32 = u32::MAX;
/// Rows this short, as on a grid, would make aggregates so small that the next level had half the
/// entries of this one.
const SHORT_ROW: usize = 7;

/// An array with an element for each of `len` rows, computed on the host's threads.
pub(super) fn for_rows<E: crate::Element>(
    len: usize,
    context: &Context,
    element: impl Fn(usize) -> E + Sync,
) -> Result<LatticeArray<E>> {
    let mut array = LatticeArray::zeros(len, context.host_context())?;
    context.for_each_chunk(array.as_mut_slice()?, 4096, |chunk, own| {
        (4096 * chunk..).zip(own).for_each(|(row, own)| *own = element(row));
    });
    Ok(array)
}

/// Which entries of a rank's rows are strong.
#[derive(Clone, Copy)]
pub(super) struct Couplings<'a, T> {
    pub rows: HostRows<'a, T>,
    /// 1 / |aⱼⱼ| for each of the rank's own columns, and then for its halo.
    scales: &'a [f64],
    /// The least [`strength`](Self::strength) that is strong in each row.
    thresholds: &'a [f64],
}

impl<T: Scalar> Couplings<'_, T> {
    /// Lends them to `user`. A coupling is strong if |aᵢⱼ| / √|aⱼⱼ| is at least `share` of the
    /// greatest in its row. `scale` gives 1 / |aᵢᵢ| for a local row.
    pub fn with<R>(
        a: &SparseMatrix<T>,
        scale: impl Fn(usize) -> f64 + Sync,
        share: f64,
        user: impl FnOnce(Couplings<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let (ranks, rows, len) =
            (a.communicator(), HostRows::agreed(a)?, a.row_distribution().local_len());
        let halo = a.row_distribution().plan(rows.slots())?.gather_with(&scale)?;
        let scales =
            for_rows(
                len + halo.len(),
                a.context(),
                |j| if j < len { scale(j) } else { halo[j - len] },
            );
        let scales = ranks.agree(scales)?;
        let mut couplings = Couplings { rows, scales: scales.as_slice()?, thresholds: &[] };
        let thresholds = ranks.agree(for_rows(len, a.context(), |row| {
            let mut greatest = 0.0;
            rows.visit(row, |column, value| {
                let own = couplings.strength((column, value));
                greatest = if column != row && own > greatest { own } else { greatest };
            });
            (share * share * greatest).max(f64::MIN_POSITIVE)
        }))?;
        couplings.thresholds = thresholds.as_slice()?;
        user(couplings)
    }

    #[inline]
    fn strength(&self, (column, value): (usize, T)) -> f64 {
        let ((re, im), scale) = (value.parts(), self.scales[column]);
        let [re, im]: [f64; 2] = [re, im].map(crate::Primitive::cast);
        re * scale * re + if T::IS_COMPLEX { im * scale * im } else { 0.0 }
    }

    #[inline]
    pub fn is_strong(&self, row: usize, entry: (usize, T)) -> bool {
        entry.0 != row && self.strength(entry) >= self.thresholds[row]
    }

    /// The aggregate of each row, and their number.
    pub fn aggregate(&self, context: &Context) -> Result<(LatticeArray<u32>, usize)> {
        let len = self.thresholds.len();
        let own = |row| {
            let entries = self.rows.local.row(row).map(|(column, value)| (column as usize, value));
            entries.filter(move |&entry| self.is_strong(row, entry))
        };
        // A row whose strong neighbours are all free starts an aggregate with them and, if it is short,
        // with their free ones. This one pass is serial, so that the aggregates do not depend on the threads.
        let (mut cores, mut count) = (for_rows(len, context, |_| NONE)?, 0);
        let cores = cores.as_mut_slice()?;
        for row in 0..len {
            if cores[row] == NONE
                && own(row).all(|(column, _)| cores[column] == NONE)
                && self.rows.numbered(row).any(|entry| self.is_strong(row, entry))
            {
                own(row).for_each(|(column, _)| cores[column] = count);
                if self.rows.numbered(row).nth(SHORT_ROW).is_none() {
                    let next = own(row).flat_map(|(near, _)| own(near));
                    next.for_each(|(column, _)| cores[column] = cores[column].min(count));
                }
                (cores[row], count) = (count, count + 1);
            }
        }
        // Any other joins its strongest neighbour that has one.
        let nearest = |row| {
            let taken = own(row).filter(|&(column, _)| cores[column] != NONE);
            let best = taken.max_by(|&a, &b| self.strength(a).total_cmp(&self.strength(b)));
            best.map_or(NONE, |(column, _)| cores[column])
        };
        Ok((
            for_rows(
                len,
                context,
                |row| if cores[row] == NONE { nearest(row) } else { cores[row] },
            )?,
            count as usize,
        ))
    }
}
