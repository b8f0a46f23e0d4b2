//! Incomplete LU, multigrid, and the sparse products that multigrid is built with.

use std::collections::BTreeMap;

use relama::prelude::*;
use relama::{Error, Result};

use crate::cg::{tridiagonal, true_residual};
use crate::harness::{ALONE, assert_refused, on_every_context, world};
use crate::reference::*;

#[test]
fn products_of_matrices_match_plain_loops() -> Result<()> {
    let (host, mut rng) = (Context::host()?, fastrand::Rng::with_seed(5));
    let mut matrix = |rows: u64, columns: u64, entries: usize| {
        let mut entry =
            |_| (rng.u64(..rows), rng.u64(..columns), C64::new(rng.i8(-3..4).into(), 1.0));
        let triplets = Vec::from_iter((0..entries).map(&mut entry));
        SparseMatrix::from_triplets([rows, columns], &triplets, world(), &host)
    };
    for [rows, inner, columns, entries] in
        [[1, 1, 1, 1], [3, 2, 5, 0], [9, 30, 7, 60], [2500, 90, 3000, 900]]
    {
        let (a, b) =
            (matrix(rows, inner, entries as usize)?, matrix(inner, columns, entries as usize)?);
        let (mut expected, right) = (BTreeMap::new(), all_triplets(&b)?);
        for (i, k, a) in all_triplets(&a)? {
            for &(_, j, b) in right.iter().filter(|entry| entry.0 == k) {
                *expected.entry((i, j)).or_insert(C64::ZERO) += a * b;
            }
        }
        let expected = Vec::from_iter(expected.into_iter().map(|((i, j), value)| (i, j, value)));
        assert_eq!(all_triplets(&a.times(&b)?)?, expected);
        let cyclic = |len| Distribution::cyclic(len, 2, world());
        let a = a.redistributed(a.row_distribution(), &cyclic(inner)?)?;
        let b = b.redistributed(&cyclic(inner)?, &cyclic(columns)?)?;
        assert_eq!(all_triplets(&a.times(&b)?)?, expected);
    }
    assert_refused(matrix(2, 3, 1)?.times(&matrix(2, 3, 1)?), &["length 3", "length 2"]);
    Ok(())
}

#[test]
fn ilu_is_exact_where_there_is_no_fill() {
    on_every_context(|context| {
        // A tridiagonal matrix with a full last row and column.
        let band = (0..39).flat_map(|i| [(i, i, 5.0), (i, i + 1, -1.0), (i + 1, i, -2.0)]);
        let edge = (0..40).flat_map(|i| [(i, 39, 0.5), (39, i, 0.25)]);
        let triplets =
            Vec::from_iter(band.chain(edge).map(|(i, j, value)| (i, j, C64::new(value, 0.1))));
        let a = SparseMatrix::from_triplets([40, 40], &triplets, ALONE, context)?;
        let x = Vector::from_slice(&random::<C64>(40, 1), ALONE, context)?;
        let (mut b, mut found) = (x.zeros_like()?, x.zeros_like()?);
        a.apply(&x, &mut b)?;
        Ilu::new(&a)?.apply(&b, &mut found)?;
        assert_close(&found.to_vec()?, x.to_vec()?, 64.0);

        // On several ranks, each block adds two iterations at most.
        let a = tridiagonal::<f64>(40, context)?;
        let b = Vector::filled(a.row_distribution(), 1.0, context)?;
        let report = Cg::new().preconditioner(Ilu::new(&a)?).solve(&a, &b, &mut b.zeros_like()?)?;
        assert!(report.iterations < 2 * world().size(), "{report}");

        for stored in [&[(0, 0, 0.0), (0, 1, 1.0), (1, 0, 1.0)][..], &[(0, 1, 1.0), (1, 0, 1.0)]] {
            let swap = SparseMatrix::from_triplets([2, 2], stored, world(), context)?;
            assert!(matches!(Ilu::new(&swap), Err(Error::ZeroDiagonal { row: 0 })));
            assert!(matches!(Amg::new(&swap), Err(Error::ZeroDiagonal { row: 0 })));
        }
        Ok(())
    });
}

/// The iterations of CG with multigrid, and the bits of the solution.
fn solve_with_amg<T: Scalar>(a: &SparseMatrix<T>, b: &Vector<T>) -> Result<(usize, Vec<T>)> {
    let (mut x, tolerance) = (b.zeros_like()?, epsilon::<T>().sqrt());
    let report = Cg::new().tolerance(tolerance).preconditioner(Amg::new(a)?).solve(a, b, &mut x)?;
    assert!(true_residual(a, b, &x)? <= 1.05 * tolerance);
    Ok((report.iterations, x.to_vec()?))
}

fn solve_poisson<T: Scalar>(n: usize, context: &Context) -> Result<(usize, Vec<T>)> {
    let a = SparseMatrix::<T>::poisson([n; 3], world(), context)?;
    solve_with_amg(&a, &Vector::filled(a.row_distribution(), T::one(), context)?)
}

#[test]
fn multigrid_takes_few_iterations_at_any_size_and_repeats_its_bits() {
    on_every_context(|context| {
        let (small, large) =
            (solve_poisson::<f64>(12, context)?, solve_poisson::<f64>(30, context)?);
        assert!(large.0 <= 20 && large.0 <= small.0 + 5, "{}, {}", small.0, large.0);
        assert!(solve_poisson::<f64>(12, context)? == small);
        assert!(solve_poisson::<C32>(12, context)?.0 <= small.0);

        let a = tridiagonal::<f64>(3, context)?;
        let (iterations, x) =
            solve_with_amg(&a, &Vector::filled(a.row_distribution(), 1.0, context)?)?;
        assert_eq!(iterations, 1);
        assert_close(&x, widen(&[1.5, 2.0, 1.5]), 16.0);
        Ok(())
    });
}

#[test]
fn multigrid_copes_with_anisotropy_jumps_and_a_null_space() -> Result<()> {
    const N: u64 = 48;
    type Conductance = fn(u64, u64) -> f64;
    let host = Context::host()?;
    let cases: [(Conductance, f64); 4] = [
        (|_, step| if step == 1 { 1e-3 } else { 1.0 }, 1.0),
        (|i, _| if (i % N / 8 + i / N / 8).is_multiple_of(2) { 1e6 } else { 1.0 }, 1e6),
        (|_, _| 1.0, 0.0),
        (|_, _| 0.0, 1.0),
    ];
    for (case, (conductance, ground)) in cases.into_iter().enumerate() {
        let mut triplets = Vec::new();
        for i in 0..N * N {
            let is_grounded = i < N || conductance(i, 1) == 0.0;
            triplets.push((i, i, if is_grounded { ground } else { 0.0 }));
            for (step, _) in [(1, i % N), (N, i / N)].into_iter().filter(|&(_, at)| at < N - 1) {
                let (j, c) = (i + step, conductance(i, step));
                triplets.extend([(i, i, c), (j, j, c), (i, j, -c), (j, i, -c)]);
            }
        }
        let a = SparseMatrix::from_triplets([N * N; 2], &triplets, world(), &host)?;
        let x = Vector::from_slice(&random::<f64>((N * N) as usize, 1), world(), &host)?;
        let mut b = x.zeros_like()?;
        a.apply(&x, &mut b)?;
        let iterations = solve_with_amg(&a, &b)?.0;
        assert!(iterations <= 20, "case {case}: {iterations}");
    }
    Ok(())
}
