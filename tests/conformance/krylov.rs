//! The iterative methods other than CG.

use relama::method::{self, Method};
use relama::prelude::*;
use relama::{Kaczmarz, Result, Solver, Status};

use crate::cg::{diagonal, failure, hermitian, product, tridiagonal, true_residual};
use crate::harness::{ALONE, assert_refused, on_every_context, world};
use crate::reference::*;

fn check_solves<T: Scalar>(
    method: impl Method + Copy,
    a: &SparseMatrix<T>,
    most: usize,
) -> Result<()> {
    let b = Vector::from_slice(&random::<T>(a.rows() as usize, 3), world(), a.context())?;
    let tolerance = 1000.0 * epsilon::<T>();
    let magnitudes = Vec::from_iter((0..a.rows()).map(|i| T::from_f64(1.0 + (i % 3) as f64 / 8.0)));
    let scaling = Jacobi::from_diagonal(Vector::from_slice(&magnitudes, world(), a.context())?)?;
    for solver in [Solver::with_method(method), Solver::with_method(method).preconditioner(scaling)]
    {
        let mut x = b.zeros_like()?;
        let report = solver.tolerance(tolerance).solve(a, &b, &mut x)?;
        assert!(
            report.iterations <= most && true_residual(a, &b, &x)? <= 1.01 * tolerance,
            "{report}"
        );
    }
    Ok(())
}

fn check_scalar<T: Scalar>(context: &Context) -> Result<()> {
    let entry = |re, im| T::narrow(C64::new(re, im));
    let row = |i: u64| {
        [
            (i, i, entry(4.0, 1.0)),
            (i, (i + 1) % 200, entry(-1.5, 0.5)),
            ((i + 1) % 200, i, entry(-0.5, 0.2)),
        ]
    };
    let general = SparseMatrix::from_triplets(
        [200; 2],
        &Vec::from_iter((0..200).flat_map(row)),
        world(),
        context,
    )?;
    check_solves(method::BiCgStab, &general, 35)?;
    check_solves(method::Cgs, &general, 35)?;
    check_solves(method::Qmr, &general, 60)?;
    check_solves(method::Tfqmr, &general, 35)?;
    check_solves(method::Gmres::default(), &general, 60)?;
    check_solves(method::Gmres { restart: 4, is_flexible: true }, &general, 60)?;

    let b = Vector::filled(general.row_distribution(), T::one(), context)?;
    let jacobi = Richardson::new().preconditioner(Jacobi::new(&general)?);
    for solver in [jacobi, Kaczmarz::solver(&general)?] {
        let mut x = b.zeros_like()?;
        let report = solver.max_iterations(100).solve(&general, &b, &mut x)?;
        assert!(
            (report.residual / true_residual(&general, &b, &x)? - 1.0).abs() < 0.02,
            "{report}"
        );
    }

    let mut indefinite = hermitian::<T>(200, context)?;
    check_solves(method::PipelinedCg, &indefinite, 40)?;
    check_solves(method::Chebyshev::default(), &indefinite, 50)?;
    indefinite.update_values(|row, column, value| {
        *value = if row == column && row % 2 == 0 { -*value } else { *value };
    })?;
    check_solves(method::Minres, &indefinite, 120)
}

#[test]
fn each_method_solves_its_kind_of_system() {
    on_every_context(|context| check_scalar::<f32>(context).and(check_scalar::<C64>(context)));
}

#[test]
fn gmres_and_minres_give_the_least_residual() {
    on_every_context(|context| {
        let a = hermitian::<C64>(50, context)?;
        let values = random::<C64>(50, 4);
        let b = Vector::from_slice(&values, world(), context)?;
        let (mut x, mut y) = (b.zeros_like()?, b.zeros_like()?);
        let reports = [
            failure(Gmres::new().max_iterations(3).solve(&a, &b, &mut x)),
            failure(Minres::new().max_iterations(3).solve(&a, &b, &mut y)),
        ];
        for (report, x) in reports.into_iter().zip([x, y]) {
            assert_eq!((report.status, report.iterations), (Status::LimitReached, 3));
            // The residual is orthogonal to A·b, A²·b and A³·b.
            let (ax, mut power) = (product(&a, &x.to_vec()?)?, values.clone());
            for k in 1..=3 {
                power = product(&a, &power)?;
                let overlap: C64 = (0..50).map(|i| power[i].conj() * (values[i] - ax[i])).sum();
                assert!(overlap.norm() < 1e-12 * 20_f64.powi(k), "{overlap}");
            }
        }
        Ok(())
    });
}

fn check_edges(method: impl Method + Copy, context: &Context) -> Result<()> {
    let (solver, ones) =
        (Solver::with_method(method), Vector::from_slice(&[1.0; 2], world(), context)?);
    let mut x = ones.zeros_like()?;
    assert_eq!(solver.solve(&diagonal(&[1.0; 2], context)?, &ones, &mut x)?.iterations, 1);
    assert_close(&x.to_vec()?, [C64::ONE; 2], 4.0);
    for (entries, status) in [([1.0, 0.0], Status::Breakdown), ([1.0, f64::NAN], Status::NotFinite)]
    {
        x.fill(0.0)?;
        let report = failure(solver.solve(&diagonal(&entries, context)?, &ones, &mut x));
        assert!(report.status == status && x.norm_max()?.is_finite(), "{report}");
    }
    Ok(())
}

#[test]
fn the_identity_takes_one_iteration_and_failures_are_named() {
    on_every_context(|context| {
        check_edges(method::Minres, context)?;
        check_edges(method::BiCgStab, context)?;
        check_edges(method::Cgs, context)?;
        check_edges(method::Qmr, context)?;
        check_edges(method::Tfqmr, context)?;
        check_edges(method::PipelinedCg, context)?;
        check_edges(method::Gmres::default(), context)
    });
}

#[test]
fn gmres_meets_the_hard_cases() {
    on_every_context(|context| {
        let vector = |values: &[f64]| Vector::from_slice(values, world(), context);
        let (ones, mut x) = (vector(&[1.0; 2])?, vector(&[0.0; 2])?);
        let lopsided = Gmres::new().preconditioner(diagonal(&[1.0, 1e-12], context)?);
        lopsided.solve(&diagonal(&[1.0; 2], context)?, &ones, &mut x)?;
        assert!(x.to_vec()?.iter().all(|x| (x - 1.0).abs() < 2e-8));

        let swap =
            SparseMatrix::from_triplets([2, 2], &[(0, 1, 1.0), (1, 0, 1.0)], world(), context)?;
        x.fill(0.0)?;
        Gmres::new().solve(&swap, &vector(&[1.0, 2.0])?, &mut x)?;
        assert_close(&x.to_vec()?, widen(&[2.0, 1.0]), 16.0);
        let stored = swap.plus(1.0, 1.0, &diagonal(&[0.0; 2], context)?)?;
        x.fill(0.0)?;
        Gmres::new().solve(&stored, &vector(&[1.0, 2.0])?, &mut x)?;
        assert_close(&x.to_vec()?, widen(&[2.0, 1.0]), 16.0);
        assert_eq!(stored.entries(), 4);
        assert_refused(Jacobi::new(&stored), &["row 0"]);

        let restarted =
            |restart| Solver::with_method(method::Gmres { restart, is_flexible: false });
        x.fill(0.0)?;
        let report = failure(restarted(1).solve(&swap, &vector(&[1.0, 0.0])?, &mut x));
        assert_eq!(report.status, Status::Stagnated);
        assert_refused(restarted(0).solve(&swap, &ones, &mut x), &["restart"]);

        let (a, b) = (tridiagonal(100, context)?, vector(&[1.0; 100])?);
        let mut x = b.zeros_like()?;
        let report = failure(restarted(2).max_iterations(3).solve(&a, &b, &mut x));
        assert_eq!((report.status, report.iterations), (Status::LimitReached, 3));
        // From exact arithmetic: two steps of least residual, and one more after the restart.
        let third = (0..100).map(|i: usize| C64::from([2.0, 3.0, 3.5][i.min(99 - i).min(2)]));
        assert_close(&x.to_vec()?, third, 1000.0);
        assert!(
            (report.residual - true_residual(&a, &b, &x)?).abs() < 1e-14 && report.residual < 0.98
        );
        Ok(())
    });
}

#[test]
fn pipelined_cg_has_the_iterates_of_cg_and_one_reduction() {
    on_every_context(|context| {
        let a = hermitian::<C64>(200, context)?;
        let (b, jacobi) =
            (Vector::from_slice(&random::<C64>(200, 1), world(), context)?, Jacobi::new(&a)?);
        let (mut x, mut y, mut reductions) = (b.zeros_like()?, b.zeros_like()?, Vec::new());
        failure(Cg::new().preconditioner(jacobi.by_ref()).max_iterations(6).solve(&a, &b, &mut x));
        let solver = PipelinedCg::new().preconditioner(jacobi.by_ref()).max_iterations(6);
        failure(solver.solve_monitored(&a, &b, &mut y, |_| {
            reductions.push(world().statistics().reductions.count)
        }));
        assert_close(&y.to_vec()?, x.to_vec()?, 64.0);
        assert_eq!(reductions[5] - reductions[0], if world().size() > 1 { 5 } else { 0 });
        Ok(())
    });
}

#[test]
fn the_stationary_methods_have_their_known_rates() {
    on_every_context(|context| {
        // An eigenvector of the least eigenvalue, which each method shrinks by its slowest rate.
        let (a, angle) = (tridiagonal::<f64>(20, context)?, std::f64::consts::PI / 21.0);
        let b = Vector::from_fn(a.row_distribution(), context, |i| ((i + 1) as f64 * angle).sin())?;
        let eigenvalues = Some([2.0 - 2.0 * angle.cos(), 2.0 + 2.0 * angle.cos()]);
        let jacobi = Richardson::new().preconditioner(Jacobi::new(&a)?).max_iterations(9);
        let chebyshev = Solver::with_method(method::Chebyshev { eigenvalues }).max_iterations(9);
        let residuals = [
            failure(jacobi.solve(&a, &b, &mut b.zeros_like()?)).residual,
            failure(chebyshev.solve(&a, &b, &mut b.zeros_like()?)).residual,
        ];
        let expected = [angle.cos().powi(9), (9.0 * angle.cos().recip().acosh()).cosh().recip()];
        assert_close(&residuals, expected.map(C64::from), 1000.0);
        assert!(Richardson::new().solve(&a, &b, &mut b.zeros_like()?)?.iterations < 2000);

        // Orthogonal equations take Kaczmarz one sweep, where they are on one rank.
        let entries = [(0, 0, 1.0), (0, 1, 1.0), (1, 0, 300.0), (1, 1, -300.0)];
        let a = SparseMatrix::from_triplets([2, 2], &entries, ALONE, context)?;
        let (b, mut x) = (
            Vector::from_slice(&[3.0, 300.0], ALONE, context)?,
            Vector::from_slice(&[0.0; 2], ALONE, context)?,
        );
        assert_eq!(Kaczmarz::solver(&a)?.solve(&a, &b, &mut x)?.iterations, 1);
        assert_close(&x.to_vec()?, widen(&[2.0, 1.0]), 8.0);
        Ok(())
    });
}

#[test]
fn an_erratic_method_that_is_cut_short_keeps_its_best_iterate() -> Result<()> {
    let mut a = SparseMatrix::<f64>::poisson([40, 40], world(), &Context::host()?)?;
    a.update_values(|row, column, value| {
        *value += 0.4 * (column as f64 - row as f64).clamp(-1.0, 1.0)
    })?;
    let b = Vector::from_slice(&random::<f64>(1600, 1), world(), a.context())?;
    let mut has_risen = false;
    for limit in 10..40 {
        let report =
            failure(BiCgStab::new().max_iterations(limit).solve(&a, &b, &mut b.zeros_like()?));
        let least = report.history.iter().copied().fold(1.0, f64::min);
        assert!(report.residual <= 2.001 * least, "{report}, where {least} was reached");
        has_risen |= report.history[limit] > 3.0 * least;
    }
    assert!(has_risen);
    Ok(())
}
