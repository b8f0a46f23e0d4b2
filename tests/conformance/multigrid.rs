//! Algebraic multigrid.

use relama::prelude::*;
use relama::{AmgOptions, Result};

use crate::cg::{tridiagonal, true_residual};
use crate::harness::{assert_refused, on_every_context, world};
use crate::problems::{self, Mesh};
use crate::reference::*;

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
        let last = Distribution::single_owner(3, world().size() - 1, world())?;
        let x =
            solve_with_amg(&a.redistributed(&last, &last)?, &Vector::filled(&last, 1.0, context)?)?
                .1;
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

fn iterations(a: &SparseMatrix<f64>, amg: &Amg<f64>) -> Result<usize> {
    let b = Vector::filled(a.row_distribution(), 1.0, a.context())?;
    Ok(Cg::new().preconditioner(amg.by_ref()).solve(a, &b, &mut b.zeros_like()?)?.iterations)
}

#[test]
fn the_threads_do_not_change_a_bit() -> Result<()> {
    let solve = |threads| {
        let a = Mesh::new(24)
            .laplacian(world(), &crate::harness::host(threads, relama::Isa::best()))?;
        solve_with_amg(&a, &Vector::filled(a.row_distribution(), 1.0, a.context())?)
    };
    assert!(solve(1)? == solve(3)?);
    Ok(())
}

#[test]
fn anisotropy_and_jumps_take_few_iterations_in_three_dimensions() -> Result<()> {
    for (conductance, most) in [(problems::anisotropic as fn(_, _) -> _, 12), (problems::jumps, 20)]
    {
        let a = problems::diffusion(32, conductance, world(), &Context::host()?)?;
        let iterations = iterations(&a, &Amg::new(&a)?)?;
        assert!(iterations <= most, "{iterations}");
    }
    Ok(())
}

#[test]
fn rigid_motions_make_elasticity_quick() -> Result<()> {
    let (host, mesh) = (Context::host()?, Mesh::new(14));
    let (laplacian, a) = (mesh.laplacian(world(), &host)?, mesh.elasticity(world(), &host)?);
    assert!(iterations(&laplacian, &Amg::new(&laplacian)?)? <= 20);
    let (options, mut motions) =
        (AmgOptions { block_size: 3, ..AmgOptions::default() }, mesh.rigid_motions(&a)?);
    let with = |motions: &[Vector<f64>]| iterations(&a, &Amg::with_options(&a, options, motions)?);
    let (translating, rotating) = (with(&[])?, with(&motions)?);
    assert!(rotating <= 26 && 5 * rotating < 4 * translating, "{rotating}, {translating}");
    // A vector that repeats another adds nothing.
    motions.push(motions[4].try_clone()?);
    assert!(with(&motions)?.abs_diff(rotating) <= 1);
    assert_refused(
        Amg::with_options(&a, AmgOptions { block_size: 5, ..options }, &[]),
        &["8232", "5"],
    );
    Ok(())
}

#[test]
fn single_precision_is_used_only_where_it_costs_nothing() -> Result<()> {
    let host = Context::host()?;
    let mut a = problems::diffusion(20, problems::variable, world(), &host)?;
    let (single, double) = (
        Amg::new(&a)?,
        Amg::with_options(&a, AmgOptions { allows_single: false, ..AmgOptions::default() }, &[])?,
    );
    let (sizes, expected) = (single.sizes(), iterations(&a, &double)?);
    assert!(
        sizes[0] == (8000, a.entries())
            && sizes.is_sorted_by(|a, b| a.0 > 4 * b.0)
            && sizes[sizes.len() - 1].0 <= 128
    );
    assert_eq!(
        (single.is_lowered(), double.is_lowered(), iterations(&a, &single)?),
        (true, false, expected)
    );
    a.scale(1e-60)?;
    assert_eq!((iterations(&a, &single)?, single.is_lowered()), (expected, false));

    // Nearly singular, and then with parts of 7 rows that are each singular.
    for (len, ground) in [(3000, 1e-8), (7, 0.0)] {
        let links =
            (1..3000).filter(|i| i % len != 0).map(|i| (i - 1, i, 1.0 + (i % 5) as f64 / 7.0));
        let entries = links
            .flat_map(|(i, j, c)| [(i, i, c), (j, j, c), (i, j, -c), (j, i, -c)])
            .chain([(0, 0, ground)]);
        let a = SparseMatrix::from_triplets([3000; 2], &Vec::from_iter(entries), world(), &host)?;
        let x = Vector::from_slice(&random::<f64>(3000, 1), world(), &host)?;
        let mut b = x.zeros_like()?;
        a.apply(&x, &mut b)?;
        let (iterations, x) = solve_with_amg(&a, &b)?;
        assert!(iterations <= 20 && x.iter().all(|x| x.abs() < 100.0), "{iterations}");
    }
    Ok(())
}

#[test]
fn the_hub_of_a_graph_does_not_fill_the_coarse_level() -> Result<()> {
    let links = (1..20_000).flat_map(|i| [(i - 1, i, 1.0), (0, i, 0.5)]);
    let entries = links.flat_map(|(i, j, c)| [(i, i, c), (j, j, 1.01 * c), (i, j, -c), (j, i, -c)]);
    let hub = |i: u64| 19_999 - i;
    let entries = Vec::from_iter(entries.map(|(i, j, value)| (hub(i), hub(j), value)));
    let a = SparseMatrix::from_triplets([20_000; 2], &entries, world(), &Context::host()?)?;
    let amg = Amg::new(&a)?;
    assert!(amg.sizes()[1].1 < 2 * a.entries() && iterations(&a, &amg)? < 30, "{:?}", amg.sizes());
    Ok(())
}

#[test]
fn new_values_refresh_the_levels_on_the_context() {
    on_every_context(|context| {
        let mut a = problems::diffusion(16, problems::variable, world(), context)?;
        let b = Vector::from_slice(&random::<f64>(4096, 1), world(), context)?;
        let (amg, mut before, mut after) = (Amg::new(&a)?, b.zeros_like()?, b.zeros_like()?);
        amg.apply(&b, &mut before)?;
        for round in 0..3 {
            let start = context.statistics();
            a.scale(4.0).and(amg.refresh(&a))?;
            let end = context.statistics();
            // Only scalars, halos and the coarsest level cross.
            let moved = end.uploads.bytes + end.downloads.bytes
                - start.uploads.bytes
                - start.downloads.bytes;
            assert!(
                round == 0 || world().size() > 1 || moved < 2 * a.entries(),
                "{moved} bytes in round {round}"
            );
            amg.apply(&b, &mut after)?;
            after.scale_add(f64::from(4 << (2 * round)), -1.0, &before)?;
            assert!(after.norm()? < 1e-5 * before.norm()?);
        }
        // A time step adds to the diagonal, and the solver sees to the refresh.
        a.update_values(|row, column, value| {
            *value += if row == column { (row % 50) as f64 } else { 0.0 }
        })?;
        assert!(iterations(&a, &amg)? <= iterations(&a, &Amg::new(&a)?)? + 1);
        a.set(0, 4095, -1.0).and(a.set(4095, 0, -1.0))?;
        assert_eq!(
            (iterations(&a, &amg)?, amg.sizes()[0].1),
            (iterations(&a, &Amg::new(&a)?)?, a.entries())
        );
        assert_refused(amg.refresh(&a.converted()?), &["another matrix"]);

        // A matrix that is made anew, first with the same places and then with fewer.
        for new in [a.plus(1.0, 3.0, &a)?, SparseMatrix::poisson([16; 3], world(), context)?] {
            let (expected, fresh) = (all_triplets(&new)?, iterations(&new, &Amg::new(&new)?)?);
            a.assign(new)?;
            assert!(all_triplets(&a)? == expected && iterations(&a, &amg)? == fresh);
            assert_eq!(amg.sizes()[0].1, a.entries());
        }
        let other = SparseMatrix::poisson([9], world(), context)?;
        assert_refused(a.assign(other), &["4096 × 4096", "9 × 9"]);
        Ok(())
    });
}

#[test]
fn a_random_graph_stays_sparse_and_a_phase_changes_nothing() -> Result<()> {
    let (host, mut rng) = (Context::host()?, fastrand::Rng::with_seed(1));
    let links = (0..90_000).map(|link| (link / 3, rng.u64(..30_000)));
    let entries = links.flat_map(|(i, j)| [(i, i, 1.001), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)]);
    let a = SparseMatrix::from_triplets([30_000; 2], &Vec::from_iter(entries), world(), &host)?;
    let sizes = Amg::new(&a)?.sizes();
    assert!(sizes.iter().all(|&(_, entries)| entries <= 3 * a.entries()), "{sizes:?}");

    let mut a = SparseMatrix::<C32>::poisson([30, 30], world(), &host)?;
    let b = Vector::filled(a.row_distribution(), C32::ONE, &host)?;
    let solve = |a: &SparseMatrix<C32>| {
        Gmres::new().preconditioner(Amg::new(a)?).solve(a, &b, &mut b.zeros_like()?)
    };
    let real = solve(&a)?.iterations;
    a.scale(C32::I)?;
    assert_eq!(solve(&a)?.iterations, real);
    Ok(())
}

#[test]
fn a_refresh_keeps_the_null_space() -> Result<()> {
    const N: u64 = 300;
    let mut triplets = Vec::new();
    for i in 0..N * N {
        for (step, _) in [(1, i % N), (N, i / N)].into_iter().filter(|&(_, at)| at < N - 1) {
            let (j, c) = (i + step, 1.0 + 0.5 * problems::noise(step, i));
            triplets.extend([(i, i, c), (j, j, c), (i, j, -c), (j, i, -c)]);
        }
    }
    let mut a = SparseMatrix::from_triplets([N * N; 2], &triplets, world(), &Context::host()?)?;
    let x = Vector::from_fn(a.row_distribution(), a.context(), |i| problems::noise(5, i))?;
    let (amg, mut b, mut seen) = (Amg::new(&a)?, x.zeros_like()?, Vec::new());
    for _ in 0..2 {
        let mut found = x.zeros_like()?;
        a.apply(&x, &mut b)?;
        let report = Cg::new().preconditioner(amg.by_ref()).solve(&a, &b, &mut found)?;
        assert!(found.norm_max()? < 2.0, "{}", found.norm_max()?);
        seen.push((report.iterations, amg.is_lowered()));
        a.scale(2.0)?;
    }
    assert_eq!(seen, [(seen[0].0, true); 2]);
    Ok(())
}

#[test]
fn a_grid_64_times_as_large_takes_at_most_4_more_iterations() -> Result<()> {
    let count = |n| {
        let a = SparseMatrix::poisson([n; 3], world(), &Context::host()?)?;
        iterations(&a, &Amg::new(&a)?)
    };
    let (small, large) = (count(32)?, count(128)?);
    assert!(large <= 25 && large <= small + 4, "{small}, {large}");
    Ok(())
}
