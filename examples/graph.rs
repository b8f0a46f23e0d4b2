//! Partitions a mesh by its coordinates, moves it to its new owners, and searches it there.
//!
//! ```sh
//! mpirun -n 4 target/release/examples/graph --side 200 --parts 4
//! ```
//!
//! The mesh is a square grid whose vertices are numbered in a scrambled order, so that the right
//! answers are known and a block of numbers is a bad part.

mod common;

use std::io::Write;
use std::num::NonZero;
use std::process::ExitCode;

use clap::Parser;
use relama::groups::CsrView;
use relama::prelude::*;
use relama::{Plan, Result};

/// Partitions a scrambled grid by balanced k-means.
#[derive(Parser)]
pub(crate) struct Arguments {
    /// The vertices along each side.
    #[arg(long, default_value_t = 100)]
    side: u64,
    /// The number of parts, which are dealt to the ranks in turn.
    #[arg(long, default_value = "4")]
    parts: NonZero<usize>,
}

/// The numbering of the grid. Reading a number backwards in base 2, where that stays in range, is
/// its own inverse.
fn scramble(number: u64, len: u64) -> u64 {
    let reversed = number.reverse_bits().unbounded_shr((len - 1).leading_zeros());
    if reversed < len { reversed } else { number }
}

fn position(vertex: u64, side: u64) -> [u64; 2] {
    let cell = scramble(vertex, side * side);
    [cell % side, cell / side]
}

/// The adjacency matrix. Each rank gives the compressed rows of its own vertices.
fn mesh(side: u64, vertices: &Distribution, context: &Context) -> Result<SparseMatrix<f64>> {
    let (mut offsets, mut neighbours) = (vec![0], Vec::new());
    for [x, y] in vertices.local_indexes().map(|vertex| position(vertex, side)) {
        let around = [[x.wrapping_sub(1), y], [x + 1, y], [x, y.wrapping_sub(1)], [x, y + 1]];
        let inside = around.into_iter().filter(|&[x, y]| x < side && y < side);
        neighbours.extend(inside.map(|[x, y]| scramble(x + side * y, side * side)));
        offsets.push(neighbours.len());
    }
    let weights = vec![1.0; neighbours.len()];
    SparseMatrix::from_local_csr(vertices, vertices, &offsets, &neighbours, &weights, context)
}

/// A rank's edges as raw compressed rows, with the plan that reaches their ends on other ranks.
struct Edges<'a> {
    own: CsrView<'a, f64>,
    outward: Option<CsrView<'a, f64>>,
    halo: Plan,
}

impl<'a> Edges<'a> {
    fn of(graph: &'a SparseMatrix<f64>) -> Result<Self> {
        let (outward, ghosts) = graph.halo_block().unzip();
        Ok(Self {
            own: graph.local_block().view()?,
            outward: outward.map(|block| block.view()).transpose()?,
            halo: graph.row_distribution().plan(ghosts.unwrap_or_default())?,
        })
    }

    /// Calls `visit` with each edge's first vertex, and the label of its second.
    fn visit(&self, labels: &[u32], mut visit: impl FnMut(usize, u32)) -> Result<()> {
        let ghosts = self.halo.gather(labels)?;
        for (block, labels) in [(Some(self.own), labels), (self.outward, &ghosts)] {
            let Some(block) = block else { continue };
            for vertex in 0..block.offsets.len() - 1 {
                block.row(vertex).for_each(|(end, _)| visit(vertex, labels[end as usize]));
            }
        }
        Ok(())
    }
}

/// The part of each of this rank's points. A part that is too large is made to seem further away.
fn k_means(points: &[[f64; 2]], parts: usize, ranks: &Communicator) -> Result<Vec<u32>> {
    let share = ranks.sum(points.len() as f64)? / parts as f64;
    let on_circle = |part| Complex::cis(std::f64::consts::TAU * (part as f64 + 0.4) / parts as f64);
    let start = |part| ([0.5 + 0.3 * on_circle(part).re, 0.5 + 0.2 * on_circle(part).im], 1.0);
    let (mut centres, mut labels) = (Vec::from_iter((0..parts).map(start)), vec![0; points.len()]);
    for _ in 0..40 {
        let mut sums = vec![SiteVector([0.0; 3]); parts];
        for (&[x, y], label) in points.iter().zip(&mut labels) {
            let seems = |part: &usize| {
                let ([cx, cy], handicap) = centres[*part];
                handicap * (x - cx).hypot(y - cy)
            };
            let nearest = (0..parts).min_by(|a, b| seems(a).total_cmp(&seems(b))).unwrap_or(0);
            (*label, sums[nearest]) = (nearest as u32, sums[nearest] + SiteVector([x, y, 1.0]));
        }
        ranks.sum_each(&mut sums)?;
        for ((centre, handicap), SiteVector([x, y, count])) in centres.iter_mut().zip(sums) {
            *centre = if count > 0.0 { [x / count, y / count] } else { *centre };
            *handicap *= (count / share).clamp(0.5, 2.0).powf(0.2);
        }
    }
    Ok(labels)
}

/// The number of edges from the vertex 0 to each of this rank's, level by level.
fn distances(graph: &SparseMatrix<f64>) -> Result<Vec<u32>> {
    let (edges, vertices) = (Edges::of(graph)?, graph.row_distribution());
    let start = |vertex| if vertex == 0 { 0 } else { u32::MAX };
    let mut known = Vec::from_iter(vertices.local_indexes().map(start));
    loop {
        let mut next = known.clone();
        edges
            .visit(&known, |vertex, end| next[vertex] = next[vertex].min(end.saturating_add(1)))?;
        if graph.communicator().max(u32::from(next != known))? == 0 {
            return Ok(known);
        }
        known = next;
    }
}

pub(crate) fn run(arguments: Arguments, context: &Context, out: &mut dyn Write) -> common::Outcome {
    let (side, parts, world) = (arguments.side, arguments.parts.get(), Communicator::world()?);
    let blocks = Distribution::block(side * side, &world)?;
    let graph = mesh(side, &blocks, context)?;

    let point = |vertex| position(vertex, side).map(|x| (x as f64 + 0.5) / side as f64);
    let labels = k_means(&Vec::from_iter(blocks.local_indexes().map(point)), parts, &world)?;
    let owners = Vec::from_iter(labels.iter().map(|&part| part as usize % world.size()));
    let general = blocks.with_owners(&owners)?;
    let moved = graph.redistributed(&general, &general)?;
    let labels = blocks.plan_to(&general)?.gather(&labels)?;
    let ghosts = |graph| world.sum(Edges::of(graph)?.halo.len() as u64);
    writeln!(
        out,
        "ghost vertices: {} in blocks, {} after moving",
        ghosts(&graph)?,
        ghosts(&moved)?
    )?;

    // The cut from the raw rows, and again from products on the context: Σ xᵀA(1 − x) over the parts.
    let mut ends = 0;
    Edges::of(&moved)?.visit(&labels, |vertex, end| ends += u64::from(labels[vertex] != end))?;
    let (ends, mut by_products, mut largest) = (world.sum(ends)?, 0.0, 0.0_f64);
    for part in 0..parts as u32 {
        let x = Vector::from_sites(&general, context, |vertex| f64::from(labels[vertex] == part))?;
        let mut inside = x.zeros_like()?;
        moved.apply(&x, &mut inside)?;
        by_products += inside.sum()? - inside.dot(&x)?;
        largest = largest.max(x.sum()?);
    }
    let imbalance = largest * parts as f64 / (side * side) as f64 - 1.0;
    writeln!(out, "{} edges are cut, and the imbalance is {:.1}%", ends / 2, 100.0 * imbalance)?;
    assert_eq!(ends as f64, by_products);

    // On a grid, the distance from a corner is x + y.
    let expected = general.local_indexes().map(|vertex| position(vertex, side));
    let found = distances(&moved)?;
    assert_eq!(found, Vec::from_iter(expected.map(|[x, y]| (x + y) as u32)));
    writeln!(
        out,
        "the furthest vertex is {} edges away",
        world.max(found.into_iter().fold(0, u32::max))?
    )?;
    Ok(())
}

fn main() -> ExitCode {
    common::main(run)
}
