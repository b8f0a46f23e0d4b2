//! What all methods share: criteria, monitors, null spaces, several systems, and solvers inside others.

use std::ops::ControlFlow;

use relama::operator::{Lowered, Shifted, SumOf, WithAdjoint};
use relama::prelude::*;
use relama::{Error, Report, Result, Solver, Status, method};

use crate::cg::{failure, hermitian, tridiagonal, true_residual};
use crate::harness::{assert_refused, on_every_context, world};
use crate::reference::*;

fn failures(result: Result<Vec<Report>>) -> Vec<Report> {
    match result {
        Err(Error::NotAllConverged(reports)) => reports,
        other => panic!("{other:?}, where a solve should not converge"),
    }
}

#[test]
fn criteria_combine() {
    on_every_context(|context| {
        use Criterion::{Absolute, Divergence, Iterations, Reduction, Relative, Stagnation};
        let a = hermitian::<f64>(300, context)?;
        let b = Vector::filled(a.row_distribution(), 100.0, context)?;
        let solve = |criterion, start| {
            let mut x = Vector::filled(a.row_distribution(), start, context)?;
            match Cg::new().stop_when(criterion).solve(&a, &b, &mut x) {
                Ok(report) | Err(Error::NotConverged(report)) => {
                    Ok((report.status, report.iterations, report.history))
                }
                Err(error) => Err(error),
            }
        };
        let (_, iterations, history) = solve(Relative(1e-12), 0.0)?;
        assert!(history.len() == iterations + 1 && history[0] == 1.0);
        let reaching = |goal| history.iter().position(|&residual| residual <= goal).unwrap();
        let (b_norm, converged) = (b.norm()?, Status::Converged);
        for (criterion, expected) in [
            (Absolute(1e-3), (converged, reaching(1e-3 / b_norm))),
            (Relative(1e-9) | Absolute(1.0), (converged, reaching(1.0 / b_norm))),
            (Relative(1e-9) & Absolute(1.0), (converged, reaching(1e-9))),
            (Relative(1e-9) | Iterations(4), (Status::LimitReached, 4)),
            (Relative(0.5) & Iterations(7), (converged, 7)),
            (Iterations(5), (Status::LimitReached, 5)),
        ] {
            let (status, iterations, _) = solve(criterion.clone(), 0.0)?;
            assert_eq!((status, iterations), expected, "{criterion:?}");
        }
        let (_, iterations, far) = solve(Reduction(1e-4), 1e6)?;
        assert!(
            far[0] > 1e4 && far[iterations] <= 1e-4 * far[0] && far[iterations - 1] > 1e-4 * far[0]
        );
        assert_refused(solve(Iterations(1) & Absolute(-1.0), 0.0), &["tolerance", "-1"]);

        let richardson = |weight, criterion| {
            let (solver, mut x) =
                (Solver::with_method(method::Richardson { weight: Some(weight) }), b.zeros_like()?);
            let report =
                failure(solver.stop_when(Relative(1e-8) | criterion).solve(&a, &b, &mut x));
            Ok::<_, Error>((report, x.norm()?))
        };
        let (report, x_norm) = richardson(1.0, Divergence(1e3))?;
        assert!(
            report.status == Status::Diverged && report.iterations == 3 && x_norm == 0.0,
            "{report}"
        );
        let (report, _) = richardson(1e-5, Stagnation { iterations: 10, factor: 0.9 })?;
        assert_eq!((report.status, report.iterations), (Status::Stagnated, 10));
        Ok(())
    });
}

#[test]
fn a_monitor_on_one_rank_cancels_the_solve() {
    on_every_context(|context| {
        let a = tridiagonal::<f64>(400, context)?;
        let b = Vector::filled(a.row_distribution(), 1.0, context)?;
        let (mut x, mut same) = (b.zeros_like()?, b.zeros_like()?);
        let is_last = world().rank() + 1 == world().size();
        let report =
            failure(Cg::new().solve_monitored(
                &a,
                &b,
                &mut x,
                |progress| match progress.iterations {
                    10 if is_last => ControlFlow::Break(()),
                    _ => ControlFlow::Continue(()),
                },
            ));
        assert!(
            report.status == Status::Cancelled && (10..20).contains(&report.iterations),
            "{report}"
        );
        failure(Cg::new().max_iterations(report.iterations).solve(&a, &b, &mut same));
        assert_eq!(x.to_vec()?, same.to_vec()?);
        Ok(())
    });
}

#[test]
fn a_declared_null_space_gives_the_solution_of_least_norm() {
    on_every_context(|context| {
        let mut a = tridiagonal::<f64>(4, context)?;
        a.set(0, 0, 1.0).and(a.set(3, 3, 1.0))?;
        let vector = |values: &[f64]| Vector::from_slice(values, world(), context);
        let null_space = NullSpace::constant(&vector(&[0.0; 4])?)?;
        for solver in [
            Cg::new(),
            Cg::new().preconditioner(Jacobi::new(&a)?),
            Cg::new().preconditioner(Amg::new(&a)?),
        ] {
            let (solver, mut x) = (solver.null_space(&null_space), vector(&[7.0; 4])?);
            solver.solve(&a, &vector(&[1.0, 0.0, 0.0, -1.0])?, &mut x)?;
            assert_close(&x.to_vec()?, widen(&[1.5, 0.5, -0.5, -1.5]), 100.0);
            x.axpy(1.0, &vector(&[8.0; 4])?)?;
            assert_eq!(solver.solve(&a, &vector(&[1.0, 0.0, 0.0, -1.0])?, &mut x)?.iterations, 0);
            assert!(x.sum()?.abs() < 1e-13);
            let report = failure(solver.solve(&a, &vector(&[1.0, 0.0, 0.0, 0.0])?, &mut x));
            assert!(
                report.status == Status::Inconsistent && (report.residual - 0.5).abs() < 1e-12,
                "{report}"
            );
            assert_close(&x.to_vec()?, widen(&[0.875, 0.125, -0.375, -0.625]), 100.0);
        }
        // With its rows scaled, the adjoint annuls another vector.
        let scales = [1.0, 2.0, 4.0, 8.0];
        a.scale_rows(&vector(&scales)?)?;
        let null_space = null_space.with_left(vec![vector(&scales.map(f64::recip))?])?;
        let mut x = vector(&[0.0; 4])?;
        Gmres::new().null_space(&null_space).solve(&a, &vector(&[1.0, 0.0, 0.0, -8.0])?, &mut x)?;
        assert_close(&x.to_vec()?, widen(&[1.5, 0.5, -0.5, -1.5]), 1000.0);
        assert_refused(NullSpace::new(vec![x.try_clone()?, x]), &["vector 1"]);
        Ok(())
    });
}

#[test]
fn several_right_hand_sides_each_have_a_status() {
    on_every_context(|context| {
        let a = tridiagonal::<f64>(10, context)?;
        let column = |k: u64| {
            Vector::from_fn(a.row_distribution(), context, |i| {
                f64::from(k.is_multiple_of(2) || k % 4 == 3 && i == 0)
            })
        };
        let bs: Vec<_> = (0..16).map(column).collect::<Result<_>>()?;
        let zeros = || bs.iter().map(Vector::zeros_like).collect::<Result<Vec<_>>>();
        let (mut xs, mut others) = (zeros()?, zeros()?);
        let reports = Cg::new().preconditioner(Jacobi::new(&a)?).solve_many(&a, &bs, &mut xs)?;
        assert_eq!(
            Vec::from_iter(reports.iter().map(|report| report.iterations)),
            [5, 0, 5, 10].repeat(4)
        );
        Gmres::new().solve_many(&a, &bs, &mut others)?;
        for xs in [xs, others] {
            assert_close(
                &xs[14].to_vec()?,
                (0..10).map(|i| C64::from(f64::from((i + 1) * (10 - i)) / 2.0)),
                1000.0,
            );
            assert_close(
                &xs[3].to_vec()?,
                (0..10).map(|i| C64::from(f64::from(10 - i) / 11.0)),
                1000.0,
            );
            assert_eq!(xs[1].norm()?, 0.0);
        }
        let reports =
            failures(Cg::new().max_iterations(7).solve_many(&a, &bs[..4], &mut zeros()?[..4]));
        let statuses = Vec::from_iter(reports.iter().map(|report| report.status));
        assert_eq!(
            statuses,
            [Status::Converged, Status::Converged, Status::Converged, Status::LimitReached]
        );
        assert_refused(Cg::new().solve_many(&a, &bs, &mut zeros()?[1..]), &["16", "15"]);
        Ok(())
    });
}

fn shifted<T: Scalar>(a: &SparseMatrix<T>, shift: f64) -> Result<SparseMatrix<T>> {
    let mut shifted = a.converted::<T>()?;
    shifted.update_values(|row, column, value| {
        *value += T::from_f64(if row == column { shift } else { 0.0 })
    })?;
    Ok(shifted)
}

#[test]
fn shifts_share_their_products_and_each_is_held_to_its_true_residual() {
    on_every_context(|context| {
        let (a, shifts, products) =
            (hermitian::<C64>(300, context)?, [30.0, -2.0, 0.5], std::cell::Cell::new(0));
        let b = Vector::from_slice(&random::<C64>(300, 1), world(), context)?;
        let counted = |x: &Vector<C64>, y: &mut Vector<C64>| {
            a.apply(x, y).map(|()| products.set(products.get() + 1))
        };
        let mut xs = [b.try_clone()?, b.try_clone()?, b.try_clone()?];
        let reports = Cg::new().solve_shifted(&counted, &shifts, &b, &mut xs)?;
        assert_eq!(products.get(), reports[1].iterations + 4);
        for ((shift, x), report) in shifts.into_iter().zip(&xs).zip(reports) {
            let alone = Cg::new().solve(
                &Shifted(a.by_ref(), C64::from(shift)),
                &b,
                &mut b.zeros_like()?,
            )?;
            assert!(
                report.iterations == alone.iterations
                    && true_residual(&shifted(&a, shift)?, &b, x)? <= 1e-8
            );
        }

        let (a, shifts) = (tridiagonal::<f32>(100, context)?, [0.0, 0.125]);
        let b = Vector::from_fn(a.row_distribution(), context, |i| {
            ((i + 1).pow(2) as f64).sin() as f32
        })?;
        let mut xs = [b.zeros_like()?, b.zeros_like()?];
        let reports = failures(Cg::new().tolerance(1e-10).solve_shifted(&a, &shifts, &b, &mut xs));
        for ((shift, x), report) in shifts.into_iter().zip(&xs).zip(reports) {
            let ratio = report.residual / true_residual(&shifted(&a, shift)?, &b, x)?;
            assert!(
                report.status != Status::Converged
                    && (0.3..3.0).contains(&ratio)
                    && report.residual < 1e-4,
                "{report}"
            );
        }
        Ok(())
    });
}

#[test]
fn least_squares_fits_a_line() {
    on_every_context(|context| {
        // The points (t, t²) for t from 0 to 9 are nearest to 9t − 12.
        let entries =
            Vec::from_iter((0..10).flat_map(|t| [(t, 0, C64::I), (t, 1, C64::from(t as f64))]));
        let a = SparseMatrix::from_triplets([10, 2], &entries, world(), context)?;
        let b = Vector::from_fn(a.row_distribution(), context, |t| C64::from((t * t) as f64))?;
        let mut x = Vector::zeros(a.column_distribution(), context)?;
        assert_eq!(Cg::new().solve_least_squares(&a, &b, &mut x)?.iterations, 2);
        assert_close(&x.to_vec()?, [12.0 * C64::I, C64::from(9.0)], 1e4);

        // Of the many solutions of the transposed system, it finds that of least norm.
        let (forward, back) =
            (|x: &_, y: &mut _| a.apply_adjoint(x, y), |x: &_, y: &mut _| a.apply(x, y));
        let mut y = b.zeros_like()?;
        a.apply_adjoint(&b, &mut x)?;
        Minres::new().solve_least_squares(&WithAdjoint(forward, back), &x, &mut y)?;
        assert_close(&y.to_vec()?, (0..10).map(|t| C64::from(f64::from(9 * t - 12))), 1e5);
        assert_refused(Cg::new().solve_least_squares(&forward, &x, &mut y), &["adjoint"]);
        Ok(())
    });
}

#[test]
fn a_solver_preconditions_another_in_either_precision() {
    on_every_context(|context| {
        let a = hermitian::<C64>(300, context)?;
        // Far outside the range of single precision.
        let b =
            Vector::from_fn(a.row_distribution(), context, |i| C64::new(1e-80, 1e-81 * i as f64))?;
        let inner = Cg::new().max_iterations(4).inverse(a.by_ref());
        let (flexible, mut x) = (Solver::with_method(method::Gmres::flexible()), b.zeros_like()?);
        let report = flexible.tolerance(1e-13).preconditioner(inner).solve(&a, &b, &mut x)?;
        assert!(report.iterations <= 9 && true_residual(&a, &b, &x)? <= 1.1e-13, "{report}");

        let single = Lowered::new(
            Cg::new().tolerance(1e-5).inverse(a.converted::<C32>()?),
            a.row_distribution(),
            context,
        )?;
        x.fill(C64::ZERO)?;
        let report =
            Richardson::new().tolerance(1e-13).preconditioner(single).solve(&a, &b, &mut x)?;
        assert!(report.iterations == 3 && true_residual(&a, &b, &x)? <= 1.1e-13, "{report}");

        let (sum, mut y) =
            (SumOf::new(C64::I, a.by_ref(), C64::from(2.0), a.by_ref()), b.zeros_like()?);
        sum.apply_adjoint(&x, &mut y)?;
        y.axpy(C64::new(-2.0, 1.0), &b)?;
        assert!(y.norm()? < 1e-12 * b.norm()?);
        Ok(())
    });
}
