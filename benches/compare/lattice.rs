//! Lattice field theory: the Dslash, Wilson CG, the plaquette and the gradient flow.
//!
//! Grid and QUDA are not run here. Their times were taken once on the same kinds of machine, and
//! are printed as "stated".

use std::time::Instant;

use relama::HalfField;
use relama::fermion::{
    LinkStorage, Pack, Schur, Spinor, Spinors, Unpack, WilsonOptions, WilsonSolver,
};
use relama::gauge::{Action, GradientFlow, LinkField, projection};
use relama::prelude::*;

use crate::Result;
use crate::report::Line;
use crate::timing::{check, seconds};

/// A peer and its time in µs, by whether it is on the host, the row and the extent.
const STATED: [(bool, &str, usize, &str, f64); 22] = [
    (true, "Dslash, f64, TwoRows", 8, "Grid", 25.0),
    (true, "Dslash, f64, TwoRows", 24, "Grid", 6800.0),
    (true, "Dslash, f32, TwoRows", 8, "Grid", 11.0),
    (true, "Dslash, f32, TwoRows", 24, "Grid", 2900.0),
    (true, "CG iteration, f64", 8, "Grid", 364.0),
    (true, "CG iteration, f64", 24, "Grid", 40_000.0),
    (true, "plaquette, f64", 24, "Grid", 468_000.0),
    (true, "SU(3) product, f64", 8, "Grid", 7.4),
    (true, "SU(3) product, f64", 24, "Grid", 1800.0),
    (false, "Dslash, f64, TwoRows", 32, "QUDA", 250.0),
    (false, "Dslash, f32, TwoRows", 32, "QUDA", 120.0),
    (false, "Dslash, 16-bit links and spinors", 32, "QUDA", 69.0),
    (false, "Dslash, f64, Whole", 32, "QUDA", 321.0),
    (false, "Dslash, f32, Whole", 32, "QUDA", 154.0),
    (false, "Dslash, f32, TwoRows, each of 12 sides", 32, "QUDA with one", 120.0),
    (false, "Dslash, f32, SixteenBit, each of 12 sides", 32, "QUDA with one", 69.0),
    (false, "CG iteration, f64", 32, "QUDA", 2000.0),
    (false, "CG iteration, f64", 16, "QUDA", 157.0),
    (false, "CG iteration, f64", 8, "QUDA", 90.0),
    (false, "CG iteration, SixteenBit inside", 32, "QUDA", 990.0),
    (false, "CG iteration, SixteenBit inside", 16, "QUDA", 120.0),
    (false, "CG iteration, SixteenBit inside", 8, "QUDA", 94.0),
];

/// A row, beside its peer if it has one.
pub fn line(name: &str, lattice: &Lattice<4>, context: &Context, time: f64) -> Line {
    let key = (context.is_host(), name, lattice.extents());
    let peer = STATED.iter().find(|&&(host, name, extent, ..)| (host, name, [extent; 4]) == key);
    peer.into_iter().fold(
        Line::new(format_args!("{name}, {:?}", lattice.extents()), time),
        |line, (.., peer, stated)| line.peer(format_args!("{peer} as stated"), stated * 1e-6),
    )
}

pub fn run(context: &Context, world: &Communicator) -> Result {
    let last =
        if context.is_host() { [[24; 4], [18, 20, 14, 22]] } else { [[32; 4], [28, 24, 36, 40]] };
    for extents in [[8; 4], [16; 4]].into_iter().chain(last) {
        let lattice = Lattice::new(extents, world)?;
        pure_gauge(&lattice, context)?;
        solves(&lattice, context)?;
    }
    Ok(())
}

/// The random links g(x)·g(x + μ̂)†, for which everything has a closed form.
fn pure_gauge(lattice: &Lattice<4>, context: &Context) -> Result {
    let mut g = LinkField::<f64, 3>::zeros(lattice, context)?;
    Random::new(1).gaussian(&mut g)?;
    let (g, mut gauge) = (projection(&g)?, GaugeField::unit(lattice, context)?);
    gauge.transform(&g)?;
    let time = seconds(context, || gauge.plaquette())?;
    check("the plaquette", gauge.plaquette()? - 1.0, 1e-12)?;
    line("plaquette, f64", lattice, context, time)
        .bytes(576 * lattice.volume() as usize)
        .print(context)?;

    // Dψ = 8ψ for ψ = g·u.
    let mut psi = Field::zeros(lattice, context)?;
    psi.assign(
        g.each()
            * Spinor::<f64, 3>::from_fn(|i| {
                SiteVector::from_fn(|j| Complex::cis((3 * i + j) as f64))
            }),
    )?;
    let (single, mut low, mut four) =
        (gauge.with::<f32>()?, Field::zeros(lattice, context)?, Field::zeros(lattice, context)?);
    low.assign(psi.with::<f32>())?;
    four.stack([&low; 4])?;
    for storage in [LinkStorage::TwoRows, LinkStorage::Whole] {
        dslash(&gauge, storage, &psi)?;
    }
    for storage in [LinkStorage::TwoRows, LinkStorage::Whole, LinkStorage::SixteenBit] {
        dslash(&single, storage, &low)?;
    }
    for storage in [LinkStorage::TwoRows, LinkStorage::SixteenBit] {
        dslash(&single, storage, &four)?;
    }
    if context.is_host() { Ok(()) } else { packed_dslash(&single, &low) }
}

fn packed_dslash(gauge: &GaugeField<f32, 3>, psi: &Field<Spinor<f32, 3>, 4>) -> Result {
    let (lattice, context) = (gauge.lattice(), gauge.context());
    let operator = Schur::new(gauge, &WilsonOptions::mass(0.0).storage(LinkStorage::SixteenBit))?;
    let (odd, mut error) = (psi.half(Parity::Odd)?, psi.half(Parity::Even)?);
    let mut x = HalfField::zeros(odd.geometry(), context)?;
    let mut y = HalfField::zeros(error.geometry(), context)?;
    x.assign((&odd).map(Pack))?;
    let time = seconds(context, || operator.hopping_packed(&x, &mut y))?;
    error.update(|psi| (&y).map(Unpack) - 8.0 * psi)?;
    check("the packed Dslash", error.norm_max()?.into(), 1e-3)?;
    let bytes = lattice.volume() as usize / 2 * (192 + 2 * 52);
    line("Dslash, 16-bit links and spinors", lattice, context, time).bytes(bytes).print(context)
}

/// One parity. Fields of several sides are taken 12 sides at a time.
fn dslash<R: Real, S: Spinors<R, 3>>(
    gauge: &GaugeField<R, 3>,
    storage: LinkStorage,
    psi: &Field<S, 4>,
) -> Result {
    let (operator, sides) =
        (Schur::new(gauge, &WilsonOptions::mass(0.0).storage(storage))?, S::ELEMENTS / 12);
    let (passes, several) = if sides == 1 { (1, "") } else { (12 / sides, ", each of 12 sides") };
    let pair = |_| Ok((psi.half(Parity::Odd)?, psi.half(Parity::Even)?));
    let mut pairs = (0..passes).map(pair).collect::<Result<Vec<(HalfField<S, 4>, _)>>>()?;
    let time = seconds(gauge.context(), || {
        pairs.iter_mut().try_for_each(|(x, y)| operator.hopping(x, y))
    })? / (passes * sides) as f64;

    let error = &mut pairs[0].1;
    error.axpy(Complex::from_f64(-8.0), &psi.half(Parity::Even)?)?;
    let bound =
        if storage == LinkStorage::SixteenBit { 1e-3 } else { 256.0 * R::epsilon().cast::<f64>() };
    check("the Dslash", error.norm_max()?.cast(), bound)?;
    let links = match storage {
        LinkStorage::Whole => 144 * size_of::<R>(),
        LinkStorage::SixteenBit => 96 * 2,
        _ => 96 * size_of::<R>(),
    };
    let sites = gauge.lattice().volume() as usize / 2;
    let name = format!("Dslash, {}, {storage:?}{several}", R::TYPE.name());
    line(&name, gauge.lattice(), gauge.context(), time)
        .bytes(sites * (links + 2 * size_of::<S>()) / sides)
        .note(format_args!("{:.0} GFLOP/s", 1320.0 * sites as f64 / time / 1e9))
        .print(gauge.context())
}

/// The time of the second of two calls, and what it gives.
fn second<X>(context: &Context, mut call: impl FnMut() -> relama::Result<X>) -> Result<(f64, X)> {
    call().and_then(|_| context.synchronize())?;
    let (start, result) = (Instant::now(), call()?);
    context.synchronize()?;
    Ok((start.elapsed().as_secs_f64(), result))
}

/// On random links. An iteration's time is that of a whole solve to 1e-10, over the count.
fn solves(lattice: &Lattice<4>, context: &Context) -> Result {
    let mut random = Random::new(2);
    let gauge = GaugeField::<f64, 3>::random(lattice, &mut random, context)?;
    let mut b = Field::<Spinor<f64, 3>, 4>::zeros(lattice, context)?;
    random.gaussian(&mut b)?;
    let options = WilsonOptions::mass(-1.45).border(T, Border::Antiperiodic);
    let (schur, single, even) =
        (Schur::new(&gauge, &options)?, gauge.with::<f32>()?, b.half(Parity::Even)?);
    let (normal, mut x, mut r) = (schur.normal(), even.zeros_like()?, even.zeros_like()?);

    for storage in [None, Some(LinkStorage::TwoRows), Some(LinkStorage::SixteenBit)] {
        let low =
            storage.map(|storage| Schur::new(&single, &options.storage(storage))).transpose()?;
        let low = low.as_ref().map(Schur::normal);
        let (time, solved) = second(context, || {
            x.fill(Complex::ZERO)?;
            match &low {
                Some(low) => {
                    MixedCg::with_single(low).tolerance(1e-10).solve(&normal, &even, &mut x)
                }
                None => Cg::new().tolerance(1e-10).solve(&normal, &even, &mut x),
            }
        })?;
        normal.apply(&x, &mut r)?;
        check(
            "the solution",
            ((&r - &even).norm_sqr().sum()? / even.norm_sqr().sum()?).sqrt(),
            1.001e-10,
        )?;
        let name = storage.map_or("CG iteration, f64".into(), |storage| {
            format!("CG iteration, {storage:?} inside")
        });
        line(&name, lattice, context, time / solved.iterations as f64)
            .note(format_args!("{} iterations", solved.iterations))
            .print(context)?;
    }
    drop((normal, x, r));
    drop((schur, single, even));

    for (name, options) in [("Wilson", options), ("clover", options.clover(1.0))] {
        let solver = WilsonSolver::new(&gauge, &options)?.tolerance(1e-10);
        let (time, solved) = second(context, || solver.solve(&b, &mut b.zeros_like()?))?;
        line(&format!("a whole {name} solve"), lattice, context, time)
            .note(solved)
            .print(context)?;
    }
    drop(b);
    let mut flow = GradientFlow::new(gauge, Action::WILSON)?;
    let before = flow.gauge().plaquette()?;
    let (time, ()) = second(context, || flow.step(0.05))?;
    check("the flow", f64::from(flow.gauge().plaquette()? < before + 0.05), 0.0)?;
    // Each of 3 stages must read and write the links and the generators, and takes 48 products for
    // the staples and 32 for the rest.
    let sites = lattice.volume() as usize;
    line("a step of the Wilson flow", lattice, context, time)
        .bytes(sites * 3 * 4 * 576)
        .flops(sites as f64 * 3.0 * 80.0 * 198.0)
        .print(context)
}
