//! Acoustic waves in two layers, with the shots shared out over groups of ranks.
//!
//! ```sh
//! cargo run --release --example waves -- --shots 2 --picture waves.pgm
//! ```
//!
//! On a staggered grid of unit spacing and density, ∂v/∂t = −∇p and ∂p/∂t = −c²∇·v + source. One
//! time loop serves stencils on fields and sparse matrices on vectors.

mod common;

use std::f64::consts::PI;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use relama::expression::constant;
use relama::prelude::*;
use relama::{Distributed, Result};

const EXTENTS: [usize; 2] = [144, 128];
/// The width of the rim that absorbs, and the depth at which the speed rises from 1 to 1.6.
const RIM: usize = 24;
const LAYER: usize = 90;
const STEP: f64 = 0.25;
/// The steps until the front is about to meet the layer, until its echo is back, and until all is over.
const STOPS: [usize; 3] = [152, 300, 640];

/// Fires shots into two layers, and checks each against the closed form.
#[derive(Parser)]
pub(crate) struct Arguments {
    /// The number of shots.
    #[arg(long, default_value_t = 2)]
    shots: usize,
    /// Where to draw the pressure of the first shot, as a PGM image.
    #[arg(long)]
    picture: Option<PathBuf>,
}

/// The derivative of a Gaussian, which puts no net volume in.
fn wavelet(time: f64) -> f64 {
    let phase = (time - 15.0) / 5.0;
    phase * (-phase * phase).exp()
}

/// The pressure in a uniform medium of speed 1: the wavelet's rate, through the Green's function.
fn closed_form(distance: f64, time: f64) -> f64 {
    let rate = |time| (wavelet(time + 1e-4) - wavelet(time - 1e-4)) / 2e-4;
    let terms = (0..200).map(|k| rate(time - distance * (0.02 * (f64::from(k) + 0.5)).cosh()));
    0.02 * terms.sum::<f64>() / (2.0 * PI)
}

fn coordinates(index: usize) -> [usize; 2] {
    [index % EXTENTS[0], index / EXTENTS[0]]
}

/// Cerjan's factor, which falls from 1 towards each border.
fn damping(site: [usize; 2]) -> f64 {
    let depth = |axis: usize| RIM.saturating_sub(site[axis].min(EXTENTS[axis] - 1 - site[axis]));
    (-1.5e-4 * (depth(X).pow(2) + depth(Y).pow(2)) as f64).exp()
}

/// The derivatives to fourth order, half a site forward along x and y, and then half a site back.
fn derivatives(lattice: &Lattice<2>, context: &Context) -> Result<Vec<StencilOperator<f64, 2>>> {
    let derivative = |(axis, first): (usize, isize)| {
        let offsets = (first..first + 4).map(|k| if axis == X { [k, 0] } else { [0, k] });
        let weights = [1.0 / 24.0, -9.0 / 8.0, 9.0 / 8.0, -1.0 / 24.0];
        StencilOperator::new(lattice, &LatticeStencil::new(offsets), &weights, context)
    };
    [(X, -1), (Y, -1), (X, -2), (Y, -2)].into_iter().map(derivative).collect()
}

/// The pressure at each of the stops.
fn fire<G: Geometry>(
    shot: [usize; 2],
    derivatives: &[impl Operator<f64, G>],
    grid: &G,
    context: &Context,
) -> Result<Vec<Vec<f64>>> {
    let map = |value: &(dyn Fn([usize; 2]) -> f64 + Sync)| {
        let at = |site| value(coordinates(grid.global_index(site) as usize));
        Distributed::from_sites(grid, context, at)
    };
    let (damping, source) = (map(&damping)?, map(&|site| f64::from(site == shot))?);
    let stiffness = map(&|[_, y]| if y < LAYER { 1.0 } else { 1.6 * 1.6 })?;
    let zeros = || source.zeros_like();
    let (mut p, mut v, mut slopes) = (zeros()?, [zeros()?, zeros()?], [zeros()?, zeros()?]);

    let mut snapshots = Vec::new();
    for step in 1..=STOPS[2] {
        for axis in [X, Y] {
            derivatives[axis].apply(&p, &mut slopes[axis])?;
            v[axis].update(|v| &damping * (v - STEP * &slopes[axis]))?;
            derivatives[2 + axis].apply(&v[axis], &mut slopes[axis])?;
        }
        let (divergence, volume) = (&slopes[X] + &slopes[Y], wavelet((step as f64 - 0.5) * STEP));
        p.update(|p| {
            &damping * (p + STEP * (constant(volume) * &source - &stiffness * divergence))
        })?;
        if STOPS.contains(&step) {
            snapshots.push(p.to_vec()?);
        }
    }
    Ok(snapshots)
}

fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or_default()
}

/// A grey image in which 0 is the middle tone.
fn image(pressure: &[f64]) -> Vec<u8> {
    let scale = 127.0 / greatest(pressure.iter().copied());
    let header = format!("P5 {} {} 255\n", EXTENTS[0], EXTENTS[1]);
    header.bytes().chain(pressure.iter().map(|p| (128.0 + scale * p) as u8)).collect()
}

pub(crate) fn run(arguments: Arguments, context: &Context, out: &mut dyn Write) -> common::Outcome {
    // Each group of ranks has the whole medium, and fires its own shots.
    let world = Communicator::world()?;
    let groups = arguments.shots.clamp(1, world.size());
    let group = world.rank() % groups;
    let ranks = world.split(group as u32, 0)?;
    let lattice = Lattice::new(EXTENTS, &ranks)?;
    let lattice = lattice.with_border(X, Border::Absorbing)?.with_border(Y, Border::Absorbing)?;
    let stencils = derivatives(&lattice, context)?;
    let matrices = stencils.iter().map(StencilOperator::to_matrix).collect::<Result<Vec<_>>>()?;

    let mut figures = vec![SiteVector([0.0; 3]); arguments.shots];
    for number in (group..arguments.shots).step_by(groups) {
        let shot = [60 + 24 * number / arguments.shots, 56];
        let by_stencils = fire(shot, &stencils, &lattice, context)?;
        let by_matrices = fire(shot, &matrices, matrices[0].row_distribution(), context)?;
        if ranks.rank() > 0 {
            continue;
        }
        let [early, echo, late] = [0, 1, 2].map(|stop| &by_stencils[stop]);
        let errors = early.iter().enumerate().map(|(index, p)| {
            let [x, y] = coordinates(index);
            let distance = (x as f64 - shot[X] as f64).hypot(y as f64 - shot[Y] as f64);
            let is_near = (3.0..32.0).contains(&distance);
            if is_near { p - closed_form(distance, STOPS[0] as f64 * STEP) } else { 0.0 }
        });
        let differences = echo.iter().zip(&by_matrices[1]).map(|(a, b)| a - b);
        let sizes = [greatest(errors), greatest(differences), greatest(late.iter().copied())];
        figures[number] = SiteVector(sizes) * greatest(early.iter().copied()).recip();
        if let (0, Some(path)) = (number, &arguments.picture) {
            std::fs::write(path, image(echo))?;
        }
    }

    world.sum_each(&mut figures)?;
    writeln!(
        out,
        "# shot, and over its peak: the error, stencils − matrices, what is left at the end"
    )?;
    for (number, SiteVector([error, difference, rest])) in figures.into_iter().enumerate() {
        writeln!(out, "{number} {error:.2e} {difference:.2e} {rest:.2e}")?;
        assert!(error < 0.01 && difference < 1e-12 && rest < 0.03);
    }
    Ok(())
}

fn main() -> ExitCode {
    common::main(run)
}
