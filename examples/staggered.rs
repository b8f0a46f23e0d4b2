//! A Dirac operator that the library lacks, written as a kernel and solved on the even sites.
//!
//! ```sh
//! cargo run --release --example staggered -- [FILE] --mass 0.1
//! ```
//!
//! It prints the pion correlator of staggered fermions, on random links if no file is named. The
//! operator is M = m + D, with (Dχ)(x) = ½ Σ_μ η_μ(x) [U_μ(x) χ(x + μ̂) − U_μ(x − μ̂)† χ(x − μ̂)].

mod common;

use std::cell::RefCell;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use relama::HalfField;
use relama::fermion::Colour;
use relama::gauge::Links;
use relama::prelude::*;

type Quark = Colour<f64, 3>;
type Half = HalfField<Quark, 4>;

/// Prints the pion correlator of staggered fermions.
#[derive(Parser)]
pub(crate) struct Arguments {
    /// An SU(3) configuration, in any format that relama reads. The default is random links.
    file: Option<PathBuf>,
    /// The bare mass.
    #[arg(long, default_value_t = 0.1)]
    mass: f64,
}

/// y = D·x, with the phases η_μ already in the links.
#[derive(Clone, PartialEq, Eq)]
struct Hop;

impl Kernel for Hop {
    type Parameters = (Out<Quark>, Around<Quark>, Around<Links<f64, 3>>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (y, x, links): &Self::Parameters) {
        let mut sum = Value::<Quark, L>::zero();
        for mu in 0..4 {
            sum += s.neighbour_entry(links, 4, mu) * s.neighbour(x, mu);
            sum -= s.neighbour_entry(links, mu, mu).adjoint() * s.neighbour(x, 4 + mu);
        }
        s.set(y, Value::<f64, L>::literal(0.5) * sum);
    }
}

pub(crate) fn run(
    Arguments { file, mass }: Arguments,
    context: &Context,
    out: &mut dyn Write,
) -> common::Outcome {
    let world = Communicator::world()?;
    let gauge = match file {
        Some(file) => GaugeField::<f64, 3>::read(file, &world, context)?,
        None => GaugeField::random(&Lattice::new([4; 4], &world)?, &mut Random::new(1), context)?,
    };
    let lattice = gauge.lattice();

    // η_μ(x) is −1 to the sum of the coordinates before μ. The links also take the antiperiodic
    // border in time, so that the quarks can be periodic.
    let mut links = gauge.links().try_clone()?;
    links.sites_mut()?.for_each(|x, links| {
        for mu in 0..4 {
            let crosses = mu == T && x[T] + 1 == lattice.extents()[T];
            if (x[..mu].iter().sum::<usize>() + usize::from(crosses)) % 2 == 1 {
                links[mu] = -links[mu];
            }
        }
    });

    let (near, behind) =
        (LatticeStencil::nearest_neighbours(), LatticeStencil::backward().with_centre());
    let hop = |x: &Half, y: &mut Half| {
        let sites = y.geometry().clone();
        Hop.launch((y, x.around_from(&sites, &near)?, links.around_from(&sites, &behind)?))
    };
    // D is anti-Hermitian and changes the parity, so M†M is m² − D² on the even sites.
    let between = RefCell::new(Half::zeros(&lattice.sublattice(Parity::Odd)?, context)?);
    let normal = |x: &Half, y: &mut Half| {
        hop(x, &mut between.borrow_mut())?;
        hop(&between.borrow(), y)?;
        y.update(|y| mass * mass * x - y)
    };

    let mut density = Field::<f64, 4>::zeros(lattice, context)?;
    for colour in 0..3 {
        let mut source = Field::<Quark, 4>::zeros(lattice, context)?;
        source.set([0; 4], Quark::from_fn(|c| f64::from(c == colour).into()))?;
        let b = source.half(Parity::Even)?;
        let (mut even, mut odd) = (b.zeros_like()?, between.borrow().zeros_like()?);
        let report = Cg::new().tolerance(1e-10).solve(&normal, &b, &mut even)?;

        // M⁻¹b = (m − D)(M†M)⁻¹b.
        hop(&even, &mut odd)?;
        even.scal(mass.into())?;
        odd.scal(-Complex::ONE)?;
        let mut solution = source.zeros_like()?;
        solution.set_half(&even)?;
        solution.set_half(&odd)?;
        density.update(|sum| sum + solution.norm_sqr())?;

        // The Ward identity says that m‖M⁻¹b‖² = Re b†M⁻¹b.
        let ward = mass * solution.norm()?.powi(2) / source.dot(&solution)?.re;
        writeln!(out, "# {report}; Ward ratio {ward:.7}")?;
    }
    for (t, value) in density.slice_sums(T)?.into_iter().enumerate() {
        writeln!(out, "{t} {value:.12e}")?;
    }
    Ok(())
}

fn main() -> ExitCode {
    common::main(run)
}
