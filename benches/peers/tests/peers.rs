//! Each peer against textbook conjugate gradients.

mod poisson;

use std::io::Write;

use poisson::Poisson;
use relama_peers::{Run, System, cuda, host, petsc};

/// Far from convergence, so that one iteration more or less shows.
const ITERATIONS: usize = 7;

/// Not constant, or Jacobi would leave the iterates as they are.
fn diagonal(row: u32) -> f64 {
    6.0 + f64::from(row % 5) / 4.0
}

fn textbook(system: &System, jacobi: bool) -> Vec<f64> {
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    let add = |x: &[f64], a: f64, y: &[f64]| x.iter().zip(y).map(|(x, y)| x + a * y).collect();
    let zero = vec![0.0; system.rhs.len()];
    let (mut x, mut p, mut r, mut previous) = (zero.clone(), zero, system.rhs.to_vec(), 1.0);
    for _ in 0..ITERATIONS {
        let z: Vec<_> =
            r.iter().zip(0..).map(|(&r, i)| if jacobi { r / diagonal(i) } else { r }).collect();
        let rho = dot(&r, &z);
        p = add(&z, rho / previous, &p);
        let term = |k: u32| system.values[k as usize] * p[system.columns[k as usize] as usize];
        let q: Vec<_> = system.offsets.windows(2).map(|o| (o[0]..o[1]).map(term).sum()).collect();
        let alpha = rho / dot(&p, &q);
        (x, r, previous) = (add(&x, alpha, &p), add(&r, -alpha, &q), rho);
    }
    x
}

/// Reports a missing peer past the harness's capture. Any other error fails the test.
fn unless_missing<T>(result: Result<T, String>) -> Option<T> {
    let skip = |error: String| {
        assert!(error.contains("is missing: install"), "{error}");
        std::io::stderr().write_all(format!("SKIPPED: {error}\n").as_bytes()).unwrap();
    };
    result.map_err(skip).ok()
}

fn agrees(formats: usize, cg: impl Fn(&System, bool) -> Result<Vec<Run>, String>) {
    // An odd size leaves a partial slice and unequal ranks.
    let poisson = Poisson::new(11, diagonal);
    for jacobi in [false, true] {
        let Some(runs) = unless_missing(cg(&poisson.system(), jacobi)) else { return };
        let expected = textbook(&poisson.system(), jacobi);
        assert_eq!(runs.len(), formats);
        for Run { peer, x, .. } in runs {
            assert_eq!(x.len(), expected.len());
            let close = x.iter().zip(&expected).all(|(x, e)| (x - e).abs() < 1e-11 * e.abs());
            assert!(close, "{peer} differs, jacobi = {jacobi}");
        }
    }
}

#[test]
fn petsc_gives_the_textbook_iterate() {
    for ranks in [1, 2] {
        agrees(3, |system, jacobi| petsc::cg(system, jacobi, ITERATIONS, ranks));
    }
}

#[test]
fn cuda_gives_the_textbook_iterate() {
    agrees(2, |system, jacobi| cuda::cg(system, jacobi, ITERATIONS));
}

#[test]
fn a_column_out_of_range_is_refused() {
    let system =
        System { offsets: &[0, 1, 2], columns: &[0, 2], values: &[1.0; 2], rhs: &[1.0; 2] };
    assert!(petsc::cg(&system, false, 1, 1).unwrap_err().contains("row 1"));
    assert!(cuda::cg(&system, false, 1).unwrap_err().contains("row 1"));
}

#[test]
fn host_bandwidth_takes_any_length_but_zero() {
    // It checks the results of its own loops.
    for (len, threads) in [(1, 1), (100_003, 2)] {
        host::bandwidth(len, threads).unwrap();
    }
    assert!(host::bandwidth(0, 1).is_err() && host::bandwidth(1, 0).is_err());
}
