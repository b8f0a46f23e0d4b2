//! The smoothed map from the aggregates of a level.

use super::aggregation::Couplings;
use super::hierarchy::Level;
use super::tentative::{Modes, node_rows};
use crate::groups::RowAccumulator;
use crate::matrix::{HostRows, Reach};
use crate::{Distribution, Geometry, Result, Scalar, SparseMatrix};

/// The tentative P₀, P = (I − ω·D⁻¹·A)·P₀, and the near null space of the next level.
pub(super) fn smoothed<T: Scalar>(
    a: &SparseMatrix<T>,
    level: &Level<T>,
    modes: &Modes<T>,
    strength: f64,
) -> Result<(SparseMatrix<T>, SparseMatrix<T>, Modes<T>)> {
    let (ranks, rows) = (a.communicator(), HostRows::agreed(a)?);
    let inverse = ranks.agree(level.inverse.local())?;
    let size = |row: usize| {
        if T::IS_COMPLEX { inverse[row].widen().norm() } else { inverse[row].widen().re.abs() }
    };
    let scale = |row: usize| modes.scales.get(row).copied().unwrap_or_else(|| size(row).recip());
    let omega = T::from_f64(4.0 / 3.0 / level.radius);

    if let Some(nodes) = &modes.nodes {
        let graph = node_graph(a, nodes, size)?;
        let (aggregates, count) = Couplings::with(
            &graph,
            |_| 1.0,
            strength,
            |own| ranks.agree(own.aggregate(a.context())),
        )?;
        let aggregates = aggregates.as_slice()?;
        let (tentative, coarse) =
            modes.tentative(a, (|row| aggregates[nodes[row] as usize], count), scale)?;
        let smoothed = smooth(a, &tentative, |row, terms| {
            rows.visit(row, |column, value| terms.push((column, -omega * inverse[row] * value)));
            terms.push((row, T::one()));
        })?;
        Ok((tentative, smoothed, coarse))
    } else {
        Couplings::with(a, size, strength, |couplings| {
            let (aggregates, count) = ranks.agree(couplings.aggregate(a.context()))?;
            let (aggregates, own) = (aggregates.as_slice()?, modes.values.as_slice()?);
            let (tentative, coarse) = modes.tentative(a, (|row| aggregates[row], count), scale)?;
            let halo = a.row_distribution().plan(rows.slots())?.gather(own)?;
            let mode = |column: usize| {
                own.get(column).copied().unwrap_or_else(|| halo[column - own.len()])
            };
            // Weak couplings move to the diagonal, in a way that keeps the product with the vector.
            let smoothed = smooth(a, &tentative, |row, terms| {
                let (factor, mut weak) = (-omega * inverse[row], T::zero());
                rows.visit(row, |column, value| match couplings.is_strong(row, (column, value)) {
                    true => terms.push((column, factor * value)),
                    false => weak += value * mode(column),
                });
                terms.push((
                    row,
                    T::one() + if own[row].is_zero() { -omega } else { factor * weak / own[row] },
                ));
            })?;
            Ok((tentative, smoothed, coarse))
        })
    }
}

/// S·P₀, where `terms` lists a row of S.
fn smooth<T: Scalar>(
    a: &SparseMatrix<T>,
    tentative: &SparseMatrix<T>,
    terms: impl Fn(usize, &mut Vec<(usize, T)>) + Sync,
) -> Result<SparseMatrix<T>> {
    Reach::with(tentative, HostRows::agreed(a)?.slots(), |tentative| {
        SparseMatrix::from_numbered_rows(
            a.row_distribution(),
            &tentative.numbering,
            a.context(),
            || {
                let (mut sum, mut listed, terms) = (RowAccumulator::default(), Vec::new(), &terms);
                move |row, entries: &mut Vec<_>| {
                    listed.clear();
                    terms(row, &mut listed);
                    tentative.add_rows(&mut sum, listed.iter().copied());
                    sum.drain_sorted(entries);
                }
            },
        )
    })
}

/// The matrix of the norms of the blocks between nodes, once A's diagonal is scaled to 1. `size` gives
/// 1 / |aᵢᵢ|.
fn node_graph<T: Scalar>(
    a: &SparseMatrix<T>,
    nodes: &[u32],
    size: impl Fn(usize) -> f64 + Sync,
) -> Result<SparseMatrix<f64>> {
    let (members, rows) = (node_rows(nodes), HostRows::agreed(a)?);
    let all = Distribution::from_local_len(members.len(), a.communicator())?;
    let (plan, node) = (a.row_distribution().plan(rows.slots())?, |row: usize| {
        all.global_index(nodes[row] as usize)
    });
    let halo = Vec::from_iter(plan.gather_with(node)?.into_iter().zip(plan.gather_with(&size)?));
    let numbering = crate::matrix::Numbering::new(&all, halo.iter().map(|&(node, _)| node))?;
    let own = (0..nodes.len()).map(|row| (nodes[row], size(row).sqrt()));
    let columns = Vec::from_iter(
        own.chain(halo.iter().map(|&(node, size)| (numbering.number(node), size.sqrt()))),
    );
    SparseMatrix::from_numbered_rows(&all, &numbering, a.context(), || {
        let (mut sum, members, columns) = (RowAccumulator::default(), &members, &columns);
        move |node: usize, entries: &mut Vec<(u32, f64)>| {
            for row in members[node].clone() {
                rows.visit(row, |column, value| {
                    let scaled = value.widen() * columns[row].1 * columns[column].1;
                    sum.add([(columns[column].0, scaled.norm_sqr())].into_iter());
                });
            }
            sum.drain_sorted(entries);
            entries.iter_mut().for_each(|entry| entry.1 = entry.1.sqrt());
        }
    })
}
