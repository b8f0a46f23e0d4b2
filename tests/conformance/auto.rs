//! The solver that chooses for itself.

use relama::prelude::*;
use relama::{AutoSolver, MethodName, PreconditionerName, Result, Status};

use crate::cg::{diagonal, failure, hermitian, true_residual};
use crate::harness::{assert_refused, on_every_context, world};

#[test]
fn every_name_solves_a_system_that_suits_all() -> Result<()> {
    let a = hermitian::<f64>(200, &Context::host()?)?;
    let b = Vector::filled(a.row_distribution(), 1.0, a.context())?;
    let methods = MethodName::ALL.iter().map(|entry| (entry.1.parse().ok(), None));
    for (method, preconditioner) in
        methods.chain(PreconditionerName::ALL.iter().map(|entry| (None, entry.1.parse().ok())))
    {
        let (mut solver, mut x) =
            (AutoSolver { method, preconditioner, ..AutoSolver::default() }, b.zeros_like()?);
        let report = solver.solve(&a, &b, &mut x)?;
        let [only] = &solver.attempts[..] else { panic!("{:?}", solver.attempts) };
        assert!(method == Some(only.method) || preconditioner == Some(only.preconditioner));
        assert!(report.iterations < 150 && true_residual(&a, &b, &x)? < 2e-8, "{report}");
    }
    assert_refused("ilu0".parse::<PreconditionerName>(), &["ilu0", "ilut"]);
    let mut mismatched = AutoSolver {
        method: Some(MethodName::Lu),
        preconditioner: Some(PreconditionerName::Amg),
        ..AutoSolver::default()
    };
    assert_refused(mismatched.solve(&a, &b, &mut b.zeros_like()?), &["lu", "amg"]);
    Ok(())
}

#[test]
fn it_goes_on_to_a_sturdier_method_and_says_so() {
    on_every_context(|context| {
        let poisson = SparseMatrix::<f64>::poisson([30, 30], world(), context)?;
        let b = Vector::from_fn(poisson.row_distribution(), context, |i| f64::from(i == 3))?;
        let report = relama::solve(&poisson, &b, &mut b.zeros_like()?)?;
        assert!(report.to_string().ends_with(if context.is_host() {
            "by cg with amg"
        } else {
            "by cg with jacobi"
        }));

        // On a cycle, no Krylov method gains anything until it has gone all round.
        let entries = Vec::from_iter((0..900).map(|i| (i, (i + 1) % 900, 1.0)));
        let cycle = SparseMatrix::from_triplets([900, 900], &entries, world(), context)?;
        let mut indefinite = poisson.converted::<f64>()?;
        indefinite.set_diagonal(&Vector::filled(b.geometry(), 1.01, context)?)?;
        for (a, is_first) in [(&cycle, true), (&indefinite, false)] {
            let (mut solver, mut x) = (AutoSolver::default(), b.zeros_like()?);
            let report = solver.solve(a, &b, &mut x)?;
            assert!(
                report.chosen.as_deref() == Some("lu") && true_residual(a, &b, &x)? <= 1e-8,
                "{report}"
            );
            assert_eq!(
                (solver.attempts.len() == 1, report.history.len()),
                (is_first, report.iterations + 1)
            );
        }

        let mut limited = AutoSolver { max_iterations: Some(3), ..AutoSolver::default() };
        let report = failure(limited.solve(&poisson, &b, &mut b.zeros_like()?));
        assert_eq!((report.status, report.iterations), (Status::LimitReached, 3));

        let (ones, singular) =
            (Vector::from_slice(&[1.0; 2], world(), context)?, diagonal(&[1.0, 0.0], context)?);
        let mut x = ones.zeros_like()?;
        let report = failure(relama::solve(&singular, &ones, &mut x));
        assert!((report.residual - 0.5_f64.sqrt()).abs() < 1e-9 && x.norm()? < 10.0, "{report}");
        Ok(())
    });
}

#[test]
fn awkward_matrices_take_the_right_path() -> Result<()> {
    let host = Context::host()?;
    let named = |method, a: &SparseMatrix<f64>| {
        let b = Vector::filled(a.row_distribution(), 1.0, &host)?;
        AutoSolver { method, ..AutoSolver::default() }.solve(a, &b, &mut b.zeros_like()?)
    };
    // Factors in the places of QR's would need 160 GB.
    let arrow = (0..100_000).flat_map(|i| [(i, i, 1.0 + (i % 3) as f64), (0, i, 3.0), (i, 0, 3.0)]);
    let arrow = SparseMatrix::from_triplets([100_000; 2], &Vec::from_iter(arrow), world(), &host)?;
    assert!(arrow.is_hermitian(0.0)? && named(Some(MethodName::Lu), &arrow)?.iterations <= 2);

    let mut a = SparseMatrix::<f64>::poisson([20, 20], world(), &host)?;
    a.set(0, 5, 1e-17).and(a.set(5, 0, -1e-17))?;
    assert_eq!(named(Some(MethodName::Cholesky), &a)?.iterations, 1);
    let positive = named(Some(MethodName::Minres), &a)?.iterations;
    a.scale(-1.0)?;
    assert_eq!(named(Some(MethodName::Minres), &a)?.iterations, positive);

    let model = relama::Model::Poisson { extents: vec![20, 20], points: 5, is_periodic: true };
    let report = failure(named(None, &SparseMatrix::generate(&model, world(), &host)?));
    assert!(report.status == Status::Inconsistent && report.residual <= 1.0, "{report}");
    Ok(())
}
