//! Heat flow on linear triangles, assembled again at each time step and solved with multigrid.
//!
//! ```sh
//! cargo run --release --example finite_elements -- --cells 256 --steps 10
//! ```
//!
//! It solves ∂u/∂t = ∇·(κ∇u) + f in the unit square with insulated borders, by backward Euler. The
//! conductivity is κ = 1 + 100·t·x, and f is chosen so that u = (1 + t)·cos πx·cos πy.

mod common;

use std::f64::consts::PI;
use std::io::Write;
use std::num::NonZero;
use std::process::ExitCode;

use clap::Parser;
use relama::Result;
use relama::prelude::*;

/// Solves a heat equation whose conductivity changes, and checks it against the closed form.
#[derive(Parser)]
pub(crate) struct Arguments {
    /// The cells along each side, each of which is two triangles.
    #[arg(long, default_value = "128")]
    cells: NonZero<u64>,
    /// The time steps from 0 to 1.
    #[arg(long, default_value_t = 10)]
    steps: u32,
}

fn conductivity([x, _]: [f64; 2], time: f64) -> f64 {
    1.0 + 100.0 * time * x
}

fn exact([x, y]: [f64; 2], time: f64) -> f64 {
    (1.0 + time) * (PI * x).cos() * (PI * y).cos()
}

fn heating(point @ [x, y]: [f64; 2], time: f64) -> f64 {
    let slope = -(1.0 + time) * PI * (PI * x).sin() * (PI * y).cos();
    let spreading = 2.0 * PI * PI * conductivity(point, time) * exact(point, time);
    exact(point, 0.0) + spreading - 100.0 * time * slope
}

struct Triangle {
    nodes: [u64; 3],
    corners: [[f64; 2]; 3],
}

impl Triangle {
    /// The edge opposite a corner. Turned by a right angle, it is 2·area times the hat's gradient.
    fn edge(&self, corner: usize) -> [f64; 2] {
        [X, Y]
            .map(|axis| self.corners[(corner + 1) % 3][axis] - self.corners[(corner + 2) % 3][axis])
    }

    fn area(&self) -> f64 {
        let ([a, b], [c, d]) = (self.edge(0), self.edge(1));
        (a * d - b * c).abs() / 2.0
    }

    /// The mean of two corners, or of all three.
    fn middle(&self, corners: &[usize]) -> [f64; 2] {
        let sum = |axis: usize| corners.iter().map(|&k| self.corners[k % 3][axis]).sum::<f64>();
        [X, Y].map(|axis| sum(axis) / corners.len() as f64)
    }

    /// Its nine entries of M + step·K.
    fn entries(&self, step: f64, time: f64) -> impl Iterator<Item = (u64, u64, f64)> {
        let (area, kappa) = (self.area(), conductivity(self.middle(&[0, 1, 2]), time));
        (0..9).map(|k| (k / 3, k % 3)).map(move |(i, j)| {
            let ([a, b], [c, d]) = (self.edge(i), self.edge(j));
            let mass = area / if i == j { 6.0 } else { 12.0 };
            (self.nodes[i], self.nodes[j], mass + step * kappa * (a * c + b * d) / (4.0 * area))
        })
    }

    /// The integral of f times each hat, from the middles of the edges.
    fn loads(&self, time: f64) -> [f64; 3] {
        let f = [0, 1, 2].map(|k| heating(self.middle(&[k, k + 1]), time));
        [0, 1, 2].map(|k| self.area() * (f[k] + f[(k + 2) % 3]) / 6.0)
    }
}

pub(crate) fn run(arguments: Arguments, context: &Context, out: &mut dyn Write) -> common::Outcome {
    let (cells, steps, world) = (arguments.cells.get(), arguments.steps, Communicator::world()?);
    let (side, step) = (cells + 1, f64::from(steps).recip());
    let point = |node| [node % side, node / side].map(|k: u64| k as f64 / cells as f64);

    // Ranks share out the cells and the nodes separately, and each adds to any node.
    let nodes = Distribution::block(side * side, &world)?;
    let own_cells = Distribution::block(cells * cells, &world)?;
    let firsts = own_cells.local_indexes().map(|cell| cell + cell / cells);
    let halves = firsts.flat_map(|n| [[n, n + 1, n + side + 1], [n, n + side + 1, n + side]]);
    let triangles =
        Vec::from_iter(halves.map(|nodes| Triangle { nodes, corners: nodes.map(point) }));
    let touched = Vec::from_iter(triangles.iter().flat_map(|triangle| triangle.nodes));
    let assemble = |step, time| -> Result<_> {
        let entries = triangles.iter().flat_map(|triangle| triangle.entries(step, time));
        SparseMatrix::assemble(&nodes, &nodes, entries, |sum, term| *sum += term, context)
    };

    let (mass, mut a) = (assemble(0.0, 0.0)?, assemble(step, 0.0)?);
    let solver = Cg::new().preconditioner(Amg::new(&a)?);
    let mut u = Vector::from_fn(&nodes, context, |node| exact(point(node), 0.0))?;
    writeln!(out, "# t, iterations, root mean square error")?;
    for time in (1..=steps).map(|k| f64::from(k) * step) {
        // The places stay, so the solve keeps the aggregates and only refreshes the levels.
        a.assign(assemble(step, time)?)?;
        let loads = Vec::from_iter(triangles.iter().flat_map(|triangle| triangle.loads(time)));
        let mut b = u.zeros_like()?;
        b.scatter(&touched, &loads, |sum, term| *sum += term)?;
        mass.multiply_add(1.0, &u, step, &mut b)?;
        let report = solver.solve(&a, &b, &mut u)?;

        let mut error = Vector::from_fn(&nodes, context, |node| exact(point(node), time))?;
        error.axpy(-1.0, &u)?;
        let error = error.norm()? / side as f64;
        writeln!(out, "{time:.3} {} {error:.3e}", report.iterations)?;
        // Backward Euler is exact for this u, which leaves that of the elements, of order h².
        assert!(error < 3.0 / (cells * cells) as f64);
    }
    Ok(())
}

fn main() -> ExitCode {
    common::main(run)
}
