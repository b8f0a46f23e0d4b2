//! The preconditioners other than multigrid, and the direct solvers.

use relama::prelude::*;
use relama::{ChebyshevPolynomial, Error, Kaczmarz, Model, Result};

use crate::cg::{diagonal, hermitian, tridiagonal, true_residual};
use crate::harness::{ALONE, assert_refused, on_every_context, world};
use crate::reference::*;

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

/// Fails unless `inverse` undoes A, and its adjoint that of A.
#[track_caller]
fn assert_inverts<T: Scalar>(
    inverse: &impl Operator<T, Distribution>,
    a: &SparseMatrix<T>,
) -> Result<()> {
    let x = Vector::from_slice(&random::<T>(a.rows() as usize, 1), a.communicator(), a.context())?;
    let (mut b, mut found) = (x.zeros_like()?, x.zeros_like()?);
    a.apply(&x, &mut b).and(inverse.apply(&b, &mut found))?;
    assert_close(&found.to_vec()?, widen(&x.to_vec()?), 1e4);
    a.apply_adjoint(&x, &mut b).and(inverse.apply_adjoint(&b, &mut found))?;
    assert_close(&found.to_vec()?, widen(&x.to_vec()?), 1e4);
    Ok(())
}

#[test]
fn full_factors_and_blocks_invert_their_matrices() {
    on_every_context(|context| {
        let random = |ranks| {
            SparseMatrix::<C64>::generate(
                &Model::Random { shape: [60; 2], per_row: 9, seed: 1 },
                ranks,
                context,
            )
        };
        let mut general = random(ALONE)?;
        general.set_diagonal(&Vector::filled(
            general.row_distribution(),
            C64::new(3.0, 1.0),
            context,
        )?)?;
        assert_inverts(&Ilu::threshold(&general, 0.0, 60)?, &general)?;
        assert_inverts(&Direct::lu(&random(world())?)?, &random(world())?)?;
        assert_inverts(
            &Direct::cholesky(&hermitian::<C64>(60, context)?)?,
            &hermitian(60, context)?,
        )?;
        assert_inverts(&Direct::lu(&hermitian::<f32>(60, context)?)?, &hermitian(60, context)?)?;

        // Blocks with zeros on their diagonals, which each lie on one rank.
        let entry = |(at, value): (u64, C64)| {
            (at / 3, at / 9 * 3 + at % 3, if at / 3 % 3 == at % 3 { C64::ZERO } else { value })
        };
        let entries = Vec::from_iter((0..).zip(crate::reference::random(36 * 3, 2)).map(entry));
        let blocks = SparseMatrix::from_triplets([36; 2], &entries, world(), context)?;
        assert_inverts(&BlockJacobi::new(&blocks, 3)?, &blocks)?;
        assert!(matches!(
            BlockJacobi::new(&diagonal(&[1.0, 1.0, 1.0, 1.0, 0.0], context)?, 2),
            Err(Error::ZeroDiagonal { row: 4 })
        ));
        assert_refused(BlockJacobi::new(&blocks, 0), &["1 to 256"]);
        Ok(())
    });
}

#[test]
fn direct_solvers_name_what_they_cannot_factorise() -> Result<()> {
    let host = Context::host()?;
    let matrix = |entries: [f64; 4]| {
        let entries = (0..)
            .zip(entries)
            .filter(|entry| entry.1 != 0.0)
            .map(|(at, value)| (at / 2, at % 2, value));
        SparseMatrix::from_triplets([2, 2], &Vec::from_iter(entries), world(), &host)
    };
    let (swap, b) =
        (matrix([0.0, 1.0, 1.0, 0.0])?, Vector::from_slice(&[1.0, 2.0], world(), &host)?);
    let mut x = b.zeros_like()?;
    assert_eq!(
        (Direct::lu(&swap)?.solve(&swap, &b, &mut x)?.iterations, x.norm_l1()?.round()),
        (1, 3.0)
    );
    assert_refused(Direct::cholesky(&swap), &["not positive definite"]);
    assert_refused(Direct::cholesky(&matrix([2.0, 1.0, 0.0, 2.0])?), &["not Hermitian"]);
    for singular in [[1.0, 0.0, 1.0, 0.0], [1.0; 4], [0.0; 4]] {
        assert_refused(Direct::lu(&matrix(singular)?), &["singular"]);
    }
    Ok(())
}

#[test]
fn incomplete_cholesky_stays_definite_where_plain_elimination_does_not() -> Result<()> {
    // Kershaw's matrix (1978), whose last incomplete pivot is negative.
    let links = [(0, 1, -2.0), (1, 2, -2.0), (2, 3, -2.0), (0, 3, 2.0)]
        .into_iter()
        .flat_map(|(i, j, value)| [(i, j, value), (j, i, value)]);
    let a = SparseMatrix::from_triplets(
        [4, 4],
        &Vec::from_iter(links.chain((0..4).map(|i| (i, i, 3.0)))),
        ALONE,
        &Context::host()?,
    )?;
    let last = Vector::from_slice(&[0.0, 0.0, 0.0, 1.0], ALONE, a.context())?;
    let corner = |ilu: Ilu<f64>, mut y| ilu.apply(&last, &mut y).and_then(|()| last.dot(&y));
    assert_close(&[corner(Ilu::new(&a)?, last.zeros_like()?)?], [C64::from(-0.2)], 16.0);
    assert!(corner(Ilu::cholesky(&a)?, last.zeros_like()?)? > 0.0);
    Ok(())
}

#[test]
fn each_preconditioner_saves_iterations_and_follows_its_matrix() {
    on_every_context(|context| {
        type Build = fn(&SparseMatrix<f64>) -> Result<Box<dyn Operator<f64, Distribution>>>;
        let builds: [(Build, usize); 8] = [
            (|a| Ok(Box::new(Jacobi::new(a)?)), 100),
            (|a| Ok(Box::new(BlockJacobi::new(a, 12)?)), 85),
            (|a| Ok(Box::new(ChebyshevPolynomial::new(a, 4)?)), 45),
            (|a| Ok(Box::new(Ilu::new(a)?)), 70),
            (|a| Ok(Box::new(Ilu::cholesky(a)?)), 70),
            (|a| Ok(Box::new(Ilu::threshold(a, 1e-3, 10)?)), 60),
            // It squares the condition number, so it is here only to follow its matrix.
            (|a| Ok(Box::new(Kaczmarz::new(a)?)), 2000),
            (|a| Ok(Box::new(Direct::cholesky(a)?)), 4),
        ];
        for (build, percent) in builds {
            let mut a = SparseMatrix::<f64>::poisson([12, 12], world(), context)?;
            let b = Vector::from_slice(&random::<f64>(144, 1), world(), context)?;
            let solve = |solver: &Gmres<'_, _, _>, a: &SparseMatrix<f64>| {
                let mut x = b.zeros_like()?;
                let report = solver.solve(a, &b, &mut x)?;
                assert!(true_residual(a, &b, &x)? <= 1.01e-8);
                Ok::<_, Error>(report)
            };
            let kept = Gmres::new().boxed_preconditioner(build(&a)?);
            let (plain, with) =
                (solve(&Gmres::new(), &a)?.iterations, solve(&kept, &a)?.iterations);
            assert!(100 * with <= percent * plain, "{with} of {plain} is over {percent}%");
            // Only the first rank knows of the change.
            if world().rank() == 0 {
                a.update_values(|row, column, value| {
                    *value += if row == column { row as f64 } else { 0.0 }
                })?;
            }
            assert_eq!(
                solve(&kept, &a)?,
                solve(&Gmres::new().boxed_preconditioner(build(&a)?), &a)?
            );
        }
        Ok(())
    });
}
