//! Site tensors and neighbours: the SU(3) product and the Laplacian.

use relama::prelude::*;
use relama::{HostOptions, Primitive};

use crate::Result;
use crate::lattice::line;
use crate::report::Line;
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
        let lattice = Lattice::new([extent; 3], world)?;
        laplacian::<f64>(&lattice, context)?;
        laplacian::<f32>(&lattice, context)?;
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
    let sites = lattice.volume() as usize;
    line(&format!("SU(3) product, {label}"), lattice, context, time)
        .bytes(3 * size_of::<Link<R>>() * sites)
        .note(format_args!("{:.0} GFLOP/s", 198.0 * sites as f64 / time / 1e9))
        .print(context)
}

/// As an operator, and as an expression with shifts.
fn laplacian<R: Real>(lattice: &Lattice<3>, context: &Context) -> Result {
    let [n, ..] = lattice.extents();
    let value = |[x, y, z]: [usize; 3]| random(1, (x % n + n * (y % n + n * (z % n))) as u64);
    let f = Field::from_fn(lattice, context, |x| value(x).cast::<R>())?;
    let operator = StencilOperator::laplacian(lattice, context)?;
    let both = |mu: usize| f.shift(mu, 1) + f.shift(mu, -1);
    for form in ["operator", "shifts"] {
        let mut g = f.zeros_like()?;
        let time = seconds(context, || match form {
            "operator" => operator.apply(&f, &mut g),
            _ => g.assign(both(X) + both(Y) + both(Z) - 6.0 * &f),
        })?;
        let sites = g.sites()?;
        for site in (0..lattice.local_sites()).step_by(1009) {
            let [x, y, z] = lattice.coordinates(site);
            let around: f64 = [1, n - 1]
                .iter()
                .map(|d| value([x + d, y, z]) + value([x, y + d, z]) + value([x, y, z + d]))
                .sum();
            let error = sites.get([x, y, z])?.cast::<f64>() - (around - 6.0 * value([x, y, z]));
            check("the Laplacian", error, 40.0 * R::epsilon().cast::<f64>())?;
        }
        Line::new(format_args!("Laplacian, {form}, {}, {n}³", R::TYPE.name()), time)
            .bytes(2 * size_of::<R>() * lattice.volume() as usize)
            .print(context)?;
    }
    Ok(())
}
