//! From a matrix to its aggregates, and the smoothed map from them.

use super::smoother::Smoother;
use crate::groups::Csr;
use crate::{Distribution, Geometry, Result, Scalar, SparseMatrix};

/// A coupling is strong if |aᵢⱼ| / √|aⱼⱼ| is at least this share of the greatest in its row.
const STRENGTH: f64 = 0.1;

/// The aggregate of a row that is coupled to nothing, and is left to the smoother.
const NONE: u64 = u64::MAX;

/// The offsets, indexes and values of a block, and its first column.
type Block<'a, T> = (&'a [u32], &'a [u32], &'a [T], usize);

/// A rank's rows, whose columns count its own and then the slots of its halo.
struct Couplings<'a, T> {
    blocks: Vec<Block<'a, T>>,
    /// 1 / |aⱼⱼ| for each column.
    scales: Vec<f64>,
    /// The least [`strength`](Self::strength) that is strong in each row.
    thresholds: Vec<f64>,
}

impl<'a, T: Scalar> Couplings<'a, T> {
    fn new(a: &'a SparseMatrix<T>, scales: Vec<f64>) -> Result<Self> {
        let len = a.row_distribution().local_len();
        let block = |(block, first): (&'a Csr<T>, usize)| {
            block.as_slices().map(|(offsets, indexes, values)| (offsets, indexes, values, first))
        };
        let blocks = [(a.local_block(), 0)]
            .into_iter()
            .chain(a.halo_block().map(|(block, _)| (block, len)))
            .map(block)
            .collect::<Result<_>>()?;
        let mut couplings = Self { blocks, scales, thresholds: Vec::new() };
        let greatest = |row| {
            let others = couplings.row(row).filter(|&(column, _)| column != row);
            others.map(|entry| couplings.strength(entry)).fold(0.0, f64::max)
        };
        couplings.thresholds = (0..len)
            .map(|row| (STRENGTH * STRENGTH * greatest(row)).max(f64::MIN_POSITIVE))
            .collect();
        Ok(couplings)
    }

    fn row(&self, row: usize) -> impl Iterator<Item = (usize, T)> {
        self.blocks.iter().flat_map(move |&(offsets, indexes, values, first)| {
            let entries = offsets[row] as usize..offsets[row + 1] as usize;
            let columns = indexes[entries.clone()].iter().map(move |&index| first + index as usize);
            columns.zip(values[entries].iter().copied())
        })
    }

    fn strength(&self, (column, value): (usize, T)) -> f64 {
        let value = value.widen();
        (value * self.scales[column] * value.conj()).re
    }

    fn is_strong(&self, row: usize, entry: (usize, T)) -> bool {
        entry.0 != row && self.strength(entry) >= self.thresholds[row]
    }

    /// The aggregate of each row, and their number. None reaches across ranks.
    fn aggregate(&self) -> (Vec<u64>, usize) {
        let len = self.thresholds.len();
        let strong = |row| self.row(row).filter(move |&entry| self.is_strong(row, entry));
        let own = |row| strong(row).filter(|&(column, _)| column < len);

        // A row whose strong neighbours are all free starts an aggregate with them.
        let (mut cores, mut count) = (vec![NONE; len], 0);
        for row in 0..len {
            if cores[row] == NONE
                && own(row).all(|(column, _)| cores[column] == NONE)
                && strong(row).next().is_some()
            {
                own(row).for_each(|(column, _)| cores[column] = count);
                (cores[row], count) = (count, count + 1);
            }
        }
        // Any other joins its strongest neighbour that has one.
        let nearest = |row| {
            let taken = own(row).filter(|&(column, _)| cores[column] != NONE);
            let best = taken.max_by(|&a, &b| self.strength(a).total_cmp(&self.strength(b)));
            best.map_or(NONE, |(column, _)| cores[column])
        };
        let aggregate = |row: usize| if cores[row] == NONE { nearest(row) } else { cores[row] };
        ((0..len).map(aggregate).collect(), count as usize)
    }
}

/// P = (I − ω·D⁻¹·F)·P₀. Each column of P₀ is `smooth` on one aggregate, scaled to length 1, and
/// F is A with its weak couplings moved to the diagonal. `smooth` becomes those lengths.
pub(super) fn prolongation<T: Scalar>(
    a: &SparseMatrix<T>,
    smoother: &Smoother<T>,
    smooth: &mut Vec<f64>,
) -> Result<SparseMatrix<T>> {
    let (rows, ranks) = (a.row_distribution(), a.communicator());
    let halo = rows.plan(a.halo_block().map_or(&[], |(_, columns)| columns))?;
    let with_halo =
        |mut own: Vec<f64>| halo.gather(&own).map(|halo| own.extend(halo)).map(|()| own);

    let inverse = ranks.agree(smoother.inverse.local())?;
    let scales = with_halo(inverse.iter().map(|entry| entry.widen().norm()).collect())?;
    let couplings = ranks.agree(Couplings::new(a, scales))?;
    let (mut aggregates, count) = couplings.aggregate();

    let mut lengths = vec![0.0_f64; count];
    for (&aggregate, value) in aggregates.iter().zip(&*smooth).filter(|(at, _)| **at != NONE) {
        lengths[aggregate as usize] += value * value;
    }
    lengths.iter_mut().for_each(|length| *length = length.sqrt());
    let weight = |(&at, value): (&u64, &f64)| lengths.get(at as usize).map_or(0.0, |l| value / l);
    let weights = with_halo(aggregates.iter().zip(&*smooth).map(weight).collect())?;
    let fine = with_halo(std::mem::replace(smooth, lengths))?;

    let columns = Distribution::from_local_len(count, ranks)?;
    for aggregate in aggregates.iter_mut().filter(|at| **at != NONE) {
        *aggregate = columns.global_index(*aggregate as usize);
    }
    aggregates.extend(halo.gather(&aggregates)?);

    let omega = T::from_f64(4.0 / 3.0 / smoother.radius);
    let (mut offsets, mut indexes, mut values) = (vec![0], Vec::new(), Vec::<T>::new());
    for (row, &inverse) in inverse.iter().enumerate() {
        let (start, mut diagonal) = (indexes.len(), T::one());
        let mut add = |column: usize, factor: T| {
            let (index, value) = (aggregates[column], factor * T::from_f64(weights[column]));
            match indexes[start..].iter().rev().take(8).position(|&known| known == index) {
                Some(back) => values[indexes.len() - 1 - back] += value,
                None if index == NONE => {}
                None => {
                    indexes.push(index);
                    values.push(value);
                }
            }
        };
        couplings.row(row).for_each(|(column, value)| {
            let factor = -omega * inverse * value;
            if couplings.is_strong(row, (column, value)) {
                add(column, factor);
            } else {
                diagonal += factor * T::from_f64(fine[column] / fine[row]);
            }
        });
        add(row, diagonal);
        offsets.push(indexes.len());
    }
    SparseMatrix::from_local_csr(rows, &columns, &offsets, &indexes, &values, a.context())
}
