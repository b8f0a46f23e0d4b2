//! Conjugate gradients.

use relama::prelude::*;
use relama::{Error, Report, Result, Status};

use crate::harness::{assert_refused, new_lattice, on_every_context, world};
use crate::reference::*;

/// The tridiagonal matrix (−1, 2, −1).
pub fn tridiagonal<T: Scalar>(n: usize, context: &Context) -> Result<SparseMatrix<T>> {
    SparseMatrix::poisson([n], world(), context)
}

pub fn diagonal(entries: &[f64], context: &Context) -> Result<SparseMatrix<f64>> {
    let triplets = Vec::from_iter((0..).zip(entries).map(|(i, &entry)| (i, i, entry)));
    SparseMatrix::from_triplets([entries.len() as u64; 2], &triplets, world(), context)
}

pub fn product<T: Scalar>(a: &SparseMatrix<T>, x: &[C64]) -> Result<Vec<C64>> {
    let mut y = vec![C64::ZERO; x.len()];
    all_triplets(a)?
        .into_iter()
        .for_each(|(row, column, value)| y[row as usize] += value.widen() * x[column as usize]);
    Ok(y)
}

fn dot(x: &[C64], y: &[C64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| (x.conj() * y).re).sum()
}

/// ‖b − Ax‖ / ‖b‖, by plain loops in double precision.
pub fn true_residual<T: Scalar>(a: &SparseMatrix<T>, b: &Vector<T>, x: &Vector<T>) -> Result<f64> {
    let b = widen(&b.to_vec()?);
    let r = Vec::from_iter(b.iter().zip(product(a, &widen(&x.to_vec()?))?).map(|(b, ax)| b - ax));
    Ok((dot(&r, &r) / dot(&b, &b)).sqrt())
}

/// The textbook's iterate after `steps` steps with the diagonal preconditioner `m`, and the
/// relative residual after each.
fn textbook<T: Scalar>(
    a: &SparseMatrix<T>,
    b: &[C64],
    m: &[f64],
    steps: usize,
) -> Result<(Vec<C64>, Vec<f64>)> {
    let precondition = |r: &[C64]| Vec::from_iter(r.iter().zip(m).map(|(r, m)| r * m));
    let (mut x, mut r, mut p, mut history) =
        (vec![C64::ZERO; b.len()], b.to_vec(), precondition(b), Vec::new());
    for _ in 0..steps {
        let (q, rz) = (product(a, &p)?, dot(&r, &precondition(&r)));
        let alpha = rz / dot(&p, &q);
        (0..b.len()).for_each(|i| (x[i], r[i]) = (x[i] + alpha * p[i], r[i] - alpha * q[i]));
        let z = precondition(&r);
        let beta = dot(&r, &z) / rz;
        (0..b.len()).for_each(|i| p[i] = z[i] + beta * p[i]);
        history.push((dot(&r, &r) / dot(b, b)).sqrt());
    }
    Ok((x, history))
}

#[track_caller]
pub fn failure(result: Result<Report>) -> Report {
    match result {
        Err(Error::NotConverged(report)) => report,
        other => panic!("{other:?}, where the solve should not converge"),
    }
}

/// A Hermitian, diagonally dominant matrix with a varied diagonal.
pub fn hermitian<T: Scalar>(n: u64, context: &Context) -> Result<SparseMatrix<T>> {
    let mut triplets = Vec::from_iter((0..n).map(|i| (i, i, T::from_f64(9.0 + (i % 13) as f64))));
    for (i, value) in (0..).zip(random::<T>(2 * n as usize, 1)) {
        let (row, column) = (i / 2, (i / 2 + 1 + 16 * (i % 2)) % n);
        triplets.extend([(row, column, value), (column, row, value.conjugate())]);
    }
    SparseMatrix::from_triplets([n, n], &triplets, world(), context)
}

fn check_against_textbook<T: Scalar>(context: &Context) -> Result<()> {
    let (a, tolerance) = (hermitian::<T>(1001, context)?, 1000.0 * epsilon::<T>());
    let b = Vector::from_slice(&random::<T>(1001, 2), world(), context)?;
    let jacobi = Jacobi::new(&a)?;
    let solvers = [
        Cg::new(),
        Cg::new().preconditioner(Jacobi::new(&a)?),
        Cg::new().preconditioner(|r: &Vector<T>, z: &mut Vector<T>| jacobi.apply(r, z)),
    ];
    for (kind, solver) in solvers.into_iter().enumerate() {
        let m = Vec::from_iter(
            (0..1001).map(|i| if kind == 0 { 1.0 } else { 1.0 / f64::from(9 + i % 13) }),
        );
        let (mut x, mut heard) = (b.zeros_like()?, Vec::new());
        let report = solver
            .tolerance(tolerance)
            .solve_monitored(&a, &b, &mut x, |progress| heard.push(progress))?;
        let (expected, history) = textbook(&a, &widen(&b.to_vec()?), &m, report.iterations)?;

        assert_eq!(
            history.iter().position(|&residual| residual <= tolerance),
            Some(report.iterations - 1)
        );
        assert_close(&x.to_vec()?, expected, 16.0);
        assert!(
            report.residual <= tolerance
                && (report.residual / true_residual(&a, &b, &x)? - 1.0).abs() < 0.01
        );
        assert_eq!(heard.len(), history.len());
        for ((iterations, progress), residual) in (1..).zip(heard).zip(history) {
            assert!(
                progress.iterations == iterations
                    && (progress.residual / residual - 1.0).abs() < 1e-3
            );
        }
    }
    Ok(())
}

#[test]
fn iterates_match_the_textbook_with_each_kind_of_preconditioner() {
    on_every_context(|context| {
        check_against_textbook::<f32>(context)?;
        check_against_textbook::<f64>(context)?;
        check_against_textbook::<C32>(context)?;
        check_against_textbook::<C64>(context)
    });
}

#[test]
fn one_solver_serves_stencils_and_closures_on_fields() {
    on_every_context(|context| {
        type F = Field<SiteVector<C64, 2>, 2>;
        let lattice = new_lattice([9, 7])?;
        let (p, q) = (std::f64::consts::TAU / 9.0, 2.0 * std::f64::consts::TAU / 7.0);
        let waves = |[x, y]: [usize; 2], first: f64, second: f64| {
            SiteVector([C64::cis(p * x as f64) * first, C64::cis(q * y as f64) * second])
        };
        let b = field(
            &lattice,
            &Vec::from_iter((0..63).map(|i| waves([i % 9, i / 9], 1.0, 1.0))),
            context,
        )?;
        let expected = (0..63).flat_map(|i| {
            waves([i % 9, i / 9], 1.0 / (2.5 - 2.0 * p.cos()), 1.0 / (2.5 - 2.0 * q.cos())).0
        });

        let stencil = StencilOperator::screened_laplacian(&lattice, 0.5, context)?;
        let closure = |f: &F, out: &mut F| {
            let ([east, north], [west, south]) = (f.shifts(1), f.shifts(-1));
            out.assign(4.5 * f - east - west - north - south)
        };
        let (solver, mut x, mut y) =
            (Cg::new().preconditioner(Jacobi::new(&stencil)?), b.zeros_like()?, b.zeros_like()?);
        // There are two eigenvalues, so two iterations.
        assert_eq!(
            (
                solver.solve(&stencil, &b, &mut x)?.iterations,
                solver.solve(&closure, &b, &mut y)?.iterations
            ),
            (2, 2)
        );
        assert_close(&x.to_vec()?, expected.clone(), 64.0);
        assert_close(&y.to_vec()?, expected, 64.0);
        Ok(())
    });
}

#[test]
fn a_tolerance_that_only_the_recurrence_meets_is_not_met() {
    on_every_context(|context| {
        let a = tridiagonal::<f32>(100, context)?;
        let b =
            Vector::from_fn(a.row_distribution(), context, |i| (((i + 1) * (i + 1)) as f32).sin())?;
        let mut x = b.zeros_like()?;
        let report = failure(Cg::new().tolerance(1e-10).solve(&a, &b, &mut x));
        let ratio = report.residual / true_residual(&a, &b, &x)?;
        assert!(
            report.status == Status::Stagnated
                && report.residual < 1e-4
                && (0.5..2.0).contains(&ratio),
            "{report}, {ratio}"
        );
        Ok(())
    });
}

#[test]
fn the_limit_leaves_exactly_that_iterate() {
    on_every_context(|context| {
        let a = tridiagonal::<f64>(100, context)?;
        let b = Vector::filled(a.row_distribution(), 1.0, context)?;
        for limit in [0, 3, 41] {
            let mut x = b.zeros_like()?;
            let report = failure(Cg::new().max_iterations(limit).solve(&a, &b, &mut x));
            assert_eq!((report.status, report.iterations), (Status::LimitReached, limit));
            assert_close(&x.to_vec()?, textbook(&a, &[C64::ONE; 100], &[1.0; 100], limit)?.0, 1e4);
        }
        Ok(())
    });
}

#[test]
fn trivial_systems_take_no_iterations_and_scale_changes_nothing() {
    on_every_context(|context| {
        let (a, solver) = (tridiagonal::<f32>(10, context)?, Cg::new());
        let solution = [5.0, 9.0, 12.0, 14.0, 15.0, 15.0, 14.0, 12.0, 9.0, 5.0];
        let constant = |value| Vector::filled(a.row_distribution(), value, context);
        let mut x = Vector::from_slice(&solution, world(), context)?;
        assert_eq!(
            (solver.solve(&a, &constant(1.0)?, &mut x)?.iterations, x.to_vec()?),
            (0, solution.to_vec())
        );
        assert_eq!(
            (solver.solve(&a, &constant(0.0)?, &mut x)?.iterations, x.to_vec()?),
            (0, vec![0.0; 10])
        );
        for scale in [2_f32.powi(-100), 1.0, 2_f32.powi(100)] {
            x.fill(0.0)?;
            assert_eq!(solver.solve(&a, &constant(scale)?, &mut x)?.iterations, 5);
            x.scal(scale.recip())?;
            assert_close(&x.to_vec()?, widen(&solution), 8.0);
        }
        let (empty, mut x) = (diagonal(&[], context)?, Vector::from_slice(&[], world(), context)?);
        assert_eq!(
            Cg::new()
                .preconditioner(Jacobi::new(&empty)?)
                .solve(&empty, &x.try_clone()?, &mut x)?
                .iterations,
            0
        );
        Ok(())
    });
}

#[test]
fn failures_are_named_and_leave_x_finite() {
    on_every_context(|context| {
        let cases: [(&[f64], _); 5] = [
            (&[1.0, 2.0, -2.5], Status::Indefinite),
            (&[1.0, 0.0], Status::Breakdown),
            (&[1.0, -1.0], Status::Breakdown),
            (
                &[
                    1.0, 2.0, 3.0, -1.5, 7.0, 9.0, 11.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, -0.1,
                    -0.01, -3.0,
                ],
                Status::Indefinite,
            ),
            (&[1.0, f64::NAN], Status::NotFinite),
        ];
        for (entries, status) in cases {
            let a = diagonal(entries, context)?;
            let b = Vector::filled(a.row_distribution(), 1.0, context)?;
            let mut x = b.zeros_like()?;
            assert_eq!(failure(Cg::new().solve(&a, &b, &mut x)).status, status, "{entries:?}");
            assert!(x.norm_max()?.is_finite());
        }
        let (a, b) =
            (diagonal(&[-1.0, -2.0], context)?, Vector::from_slice(&[1.0, 1.0], world(), context)?);
        assert_eq!(
            Cg::new().solve(&a, &b, &mut b.zeros_like()?)?.iterations,
            2,
            "a negative definite matrix is fine"
        );
        Ok(())
    });
}

#[test]
fn bad_input_is_refused_and_leaves_x_alone() {
    on_every_context(|context| {
        let vector = |values: &[f64]| Vector::from_slice(values, world(), context);
        let (a, mut x) = (tridiagonal(2, context)?, vector(&[3.0, 4.0])?);
        assert_refused(Cg::new().solve(&a, &vector(&[1.0; 3])?, &mut x), &["length 3", "length 2"]);
        assert_refused(
            Cg::new().solve(&tridiagonal(3, context)?, &vector(&[0.0; 2])?, &mut x),
            &["3 × 3"],
        );
        assert_refused(
            Cg::new().solve(&a, &vector(&[1.0, f64::NAN])?, &mut x),
            &["right-hand side", "NaN"],
        );
        assert_refused(
            Cg::new().tolerance(f64::NAN).solve(&a, &vector(&[1.0; 2])?, &mut x),
            &["tolerance"],
        );
        let (lenient, mut zero) = (Cg::new().tolerance(2.0), vector(&[0.0; 2])?);
        assert_refused(lenient.solve(&tridiagonal(3, context)?, &x, &mut zero), &["3 × 3"]);
        let wrong_size = Jacobi::new(&tridiagonal(3, context)?)?;
        assert_refused(
            Cg::new().preconditioner(wrong_size).solve(&a, &vector(&[1.0; 2])?, &mut x),
            &["length 3"],
        );
        assert_eq!(x.to_vec()?, [3.0, 4.0]);

        let swap =
            SparseMatrix::from_triplets([2, 2], &[(0, 1, 1.0), (1, 0, 1.0)], world(), context)?;
        assert!(matches!(Jacobi::new(&swap), Err(Error::ZeroDiagonal { row: 0 })));
        for entry in [0.0, f64::INFINITY, f64::NAN] {
            assert!(matches!(
                Jacobi::new(&diagonal(&[1.0, 2.0, entry], context)?),
                Err(Error::ZeroDiagonal { row: 2 })
            ));
        }
        Ok(())
    });
}

#[test]
fn new_values_reach_the_next_solve() {
    on_every_context(|context| {
        let (mut a, solver) = (tridiagonal::<f64>(3, context)?, Cg::new());
        for (rhs, middle) in [(1.0, 2.0), (1e6, 5e5)] {
            let b = Vector::filled(a.row_distribution(), rhs, context)?;
            let mut x = b.zeros_like()?;
            solver.solve(&a, &b, &mut x)?;
            assert_close(&x.to_vec()?, [0.75, 1.0, 0.75].map(|shape| (shape * middle).into()), 8.0);
            a.update_values(|_, _, value| *value *= 4.0)?;
        }
        Ok(())
    });
}

#[test]
fn iterations_allocate_nothing_and_upload_nothing() {
    on_every_context(|context| {
        let a = tridiagonal::<f64>(1000, context)?;
        let b = Vector::filled(a.row_distribution(), 1.0, context)?;
        let cost = |limit| -> Result<_> {
            let (mut x, before) = (b.zeros_like()?, context.statistics());
            failure(Cg::new().max_iterations(limit).solve(&a, &b, &mut x));
            let after = context.statistics();
            Ok((
                after.allocations.count - before.allocations.count,
                after.uploads.count - before.uploads.count,
            ))
        };
        cost(1)?;
        // Between ranks, halos and sums pass through the host.
        let (long, short) = (cost(200)?, cost(1)?);
        assert!(
            long.0 == short.0 && (long.1 == short.1 || world().size() > 1),
            "{long:?}, {short:?}"
        );
        Ok(())
    });
}
