//! The vectors that the coarse levels must represent, and the map that does so on each aggregate.

use std::ops::Range;

use super::aggregation::{NONE, for_rows};
use crate::matrix::Numbering;
use crate::{
    Complex, Context, Distribution, Error, Geometry, LatticeArray, Result, Scalar, SparseMatrix,
    Vector,
};

/// The most vectors, and the most unknowns of a node.
const MOST: usize = 32;
/// On an aggregate, a vector with less than this share of its squared length outside the span of those
/// before it adds nothing.
const DEPENDENT: f64 = 1e-11;

/// The near null space of a level, on this rank.
pub(super) struct Modes<T: Scalar> {
    /// The number of vectors.
    pub count: usize,
    /// Their elements, row after row.
    pub values: LatticeArray<T>,
    /// The node of each row, rising from 0. If there is one vector and no blocks, each row is its own.
    pub nodes: Option<Vec<u32>>,
    /// On a coarse level, a mean of the finest level's |aᵢᵢ| under each row.
    pub scales: Vec<f64>,
}

impl<T: Scalar> Modes<T> {
    pub fn new(
        rows: &Distribution,
        block_size: usize,
        given: &[Vector<T>],
        host: &Context,
    ) -> Result<Self> {
        let (count, len) =
            (if given.is_empty() { block_size } else { given.len() }, rows.local_len());
        if !(1..=MOST).contains(&block_size)
            || count > MOST
            || !rows.global_len().is_multiple_of(block_size as u64)
        {
            return Err(Error::invalid(format_args!(
                "multigrid takes up to {MOST} vectors, and a block size from 1 to {MOST} that divides the {} rows, \
                 not {count} and {block_size}",
                rows.global_len()
            )));
        }
        for vector in given {
            vector.check_geometry(rows)?;
            if !num_traits::Float::is_finite(vector.norm_max()?) {
                return Err(Error::invalid(
                    "a vector of the near null space has an infinity or a NaN",
                ));
            }
        }
        let given: Vec<_> = rows.communicator().agree(given.iter().map(Vector::local).collect())?;
        let values = rows.communicator().agree(for_rows(len * count, host, |at| {
            match given.get(at % count) {
                Some(vector) => vector[at / count],
                None if count == 1
                    || rows.global_index(at / count) % count as u64 == (at % count) as u64 =>
                {
                    T::one()
                }
                None => T::zero(),
            }
        }))?;
        // A node that ranks share is cut in pieces.
        let block = |row: usize| rows.global_index(row) / block_size as u64;
        let node = |node: &mut u32, row: usize| {
            *node += u32::from(row > 0 && block(row) != block(row - 1));
            Some(*node)
        };
        let nodes = (count > 1 || block_size > 1).then(|| (0..len).scan(0, node).collect());
        Ok(Self { count, values, nodes, scales: Vec::new() })
    }

    /// The same on a coarse level whose blocks of rows have been joined.
    pub fn moved(self, from: &Distribution, to: &Distribution, host: &Context) -> Result<Self> {
        let (plan, k, ranks) = (from.plan_to(to)?, self.count, from.communicator());
        let own = ranks.agree(self.values.as_slice())?;
        let vectors: Vec<_> =
            (0..k).map(|j| plan.gather_with(|row| own[row * k + j])).collect::<Result<_>>()?;
        let values =
            ranks.agree(for_rows(to.local_len() * k, host, |at| vectors[at % k][at / k]))?;
        let nodes = self.nodes.map(|nodes| {
            let starts =
                plan.gather_with(|row| u32::from(row == 0 || nodes[row] != nodes[row - 1]))?;
            Ok::<_, Error>(
                starts
                    .into_iter()
                    .scan(0, |count, starts| {
                        *count += starts;
                        Some(*count - 1)
                    })
                    .collect(),
            )
        });
        Ok(Self { count: k, values, nodes: nodes.transpose()?, scales: plan.gather(&self.scales)? })
    }

    /// P₀, whose columns are an orthonormal basis of the vectors on each aggregate, and the vectors in
    /// that basis. `aggregate` gives that of a row, and `scale` its [scale](Self::scales).
    pub fn tentative(
        &self,
        a: &SparseMatrix<T>,
        (aggregate, aggregates): (impl Fn(usize) -> u32 + Sync, usize),
        scale: impl Fn(usize) -> f64,
    ) -> Result<(SparseMatrix<T>, Self)> {
        let (rows, ranks, k) = (a.row_distribution(), a.communicator(), self.count);
        let values = ranks.agree(self.values.as_slice())?;
        // For each aggregate, the upper triangle of BᴴB, which becomes R in B = Q·R.
        let mut squares = vec![Complex::<f64>::ZERO; aggregates * k * k];
        let mut scales = vec![(0.0, 0_u32); aggregates];
        for (row, own) in
            values.chunks_exact(k).enumerate().filter(|&(row, _)| aggregate(row) != NONE)
        {
            let at = aggregate(row) as usize;
            for (i, square) in squares[at * k * k..][..k * k].chunks_exact_mut(k).enumerate() {
                (i..k).for_each(|j| square[j] += own[i].widen().conj() * own[j].widen());
            }
            scales[at] = (scales[at].0 + scale(row), scales[at].1 + 1);
        }
        a.context().for_each_chunk(&mut squares, 1024 * k * k, |_, squares| {
            squares.chunks_exact_mut(k * k).for_each(|square| cholesky(square, k));
        });

        let (mut firsts, mut coarse, mut nodes, mut coarse_scales) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (square, (sum, len)) in squares.chunks_exact(k * k).zip(scales) {
            let node = nodes.last().map_or(0, |&last| last + 1);
            firsts.push(nodes.len() as u32);
            for (_, row) in square.chunks_exact(k).enumerate().filter(|(i, row)| row[*i].re > 0.0) {
                coarse.extend(row.iter().copied().map(T::narrow));
                nodes.push(node);
                coarse_scales.push(sum / f64::from(len));
            }
        }
        let numbering =
            Numbering::new(&Distribution::from_local_len(nodes.len(), ranks)?, [].into_iter())?;
        let map = SparseMatrix::from_numbered_rows(rows, &numbering, a.context(), || {
            let mut q = [Complex::ZERO; MOST];
            let (aggregate, firsts, squares) = (&aggregate, &firsts, &squares);
            move |row: usize, entries: &mut Vec<_>| {
                let at = aggregate(row) as usize;
                let Some(&first) = firsts.get(at) else { return };
                let r = &squares[at * k * k..][..k * k];
                for (column, j) in (first..).zip((0..k).filter(|j| r[j * k + j].re > 0.0)) {
                    // A row of R that was dropped is zero, so what q has there does not matter.
                    let known: Complex<f64> = (0..j).map(|i| q[i] * r[i * k + j]).sum();
                    q[j] = (values[row * k + j].widen() - known) / r[j * k + j].re;
                    entries.push((column, T::narrow(q[j])));
                }
            }
        })?;
        let values = ranks.agree(LatticeArray::from_vec(coarse, a.context().host_context()))?;
        Ok((map, Self { count: k, values, nodes: (k > 1).then_some(nodes), scales: coarse_scales }))
    }
}

/// The rows of each node.
pub(super) fn node_rows(nodes: &[u32]) -> Vec<Range<usize>> {
    let rows =
        |first: &mut usize, run: &[u32]| Some(std::mem::replace(first, *first + run.len())..*first);
    nodes.chunk_by(|a, b| a == b).scan(0, rows).collect()
}

/// Turns the upper triangle of BᴴB into R, with a row of zeros for each dependent column of B.
fn cholesky(square: &mut [Complex<f64>], k: usize) {
    for i in 0..k {
        let whole = square[i * k + i].re;
        for j in i..k {
            let known: Complex<f64> =
                (0..i).map(|above| square[above * k + i].conj() * square[above * k + j]).sum();
            square[i * k + j] -= known;
        }
        let rest = square[i * k + i].re;
        let factor = if rest > DEPENDENT * whole { rest.sqrt().recip() } else { 0.0 };
        square[i * k + i..(i + 1) * k].iter_mut().for_each(|entry| *entry *= factor);
    }
}
