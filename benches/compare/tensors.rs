//! Site tensors and neighbours: the SU(3) product and the Laplacian.

use relama::prelude::*;
use relama::{HostOptions, Primitive};

use crate::Result;
use crate::timing::{check, random, seconds};

type Link<R> = Matrix<Complex<R>, 3, 3>;

pub fn run(context: &Context, world: &Communicator) -> Result {
    if context.is_host() {
        let one_core = HostOptions { threads: 1, ..HostOptions::from_environment()? }.open()?;
        for extents in [[4, 4, 4, 1], [4, 4, 4, 4], [4, 4, 8, 8]] {
            product::<f64>("one core, f64", &Lattice::new(extents, world)?, &one_core)?;
        }
    }
    for extent in if context.is_host() { [8, 24] } else { [16, 48] } {
        let lattice = Lattice::new([extent; 4], world)?;
        product::<f64>("f64", &lattice, context)?;
        product::<f32>("f32", &lattice, context)?;
    }
    for extent in if context.is_host() { [32, 256, 251] } else { [128, 512, 509] } {
        laplacian(&Lattice::new([extent; 3], world)?, context)?;
    }
    Ok(())
}

fn product<R: Real>(label: &str, lattice: &Lattice<4>, context: &Context) -> Result {
    let entry = |seed: u64, site: usize, i: usize, j: usize| {
        let [re, im] = [0, 1].map(|part| random(seed, (18 * site + 6 * i + 2 * j + part) as u64));
        Complex::new(re, im)
    };
    let field = |seed| {
        Field::from_fn(lattice, context, |x| {
            let site = lattice.index(x).expect("the site is on the lattice") as usize;
            Link::<R>::from_fn(|i, j| {
                Complex::new(entry(seed, site, i, j).re.cast(), entry(seed, site, i, j).im.cast())
            })
        })
    };
    let (a, b, mut c) = (field(1)?, field(2)?, field(3)?);
    let time = seconds(context, || c.assign(&a * &b))?;
    for (site, (_, found)) in c.sites()?.iter().enumerate().step_by(37) {
        let expected: Complex<f64> =
            (0..3).map(|k| entry(1, site, 1, k) * entry(2, site, k, 2)).sum();
        check("the product", (found[(1, 2)].widen() - expected).norm(), 1e-5)?;
    }
    let sites = lattice.volume() as f64;
    let (flops, bytes) = (198.0 * sites / time, 3.0 * size_of::<Link<R>>() as f64 * sites / time);
    let note = format!("{:.1} GFLOP/s, {:.1} GB/s", flops / 1e9, bytes / 1e9);
    crate::lattice::report(&format!("SU(3) product, {label}"), lattice, context, time, &note);
    Ok(())
}

fn laplacian(lattice: &Lattice<3>, context: &Context) -> Result {
    let [n, ..] = lattice.extents();
    let value = |[x, y, z]: [usize; 3]| random(1, (x % n + n * (y % n + n * (z % n))) as u64);
    let (f, operator) =
        (Field::from_fn(lattice, context, value)?, StencilOperator::laplacian(lattice, context)?);
    let mut g = f.zeros_like()?;
    let time = seconds(context, || operator.apply(&f, &mut g))?;
    for ([x, y, z], found) in g.sites()?.iter().step_by(1009) {
        let around: f64 = [1, n - 1]
            .iter()
            .map(|d| value([x + d, y, z]) + value([x, y + d, z]) + value([x, y, z + d]))
            .sum();
        check("the Laplacian", found - (around - 6.0 * value([x, y, z])), 1e-14)?;
    }
    let name = format!("Laplacian, f64, {:?}", lattice.extents());
    println!(
        "  {name:44} {:9.2} µs {:23.1} GB/s",
        time * 1e6,
        16.0 * lattice.volume() as f64 / time / 1e9
    );
    Ok(())
}
