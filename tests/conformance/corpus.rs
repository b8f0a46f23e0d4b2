//! Matrices that other programs wrote, from the folder that `RELAMA_TEST_DATA` names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use relama::prelude::*;
use relama::{AutoSolver, MethodName, PreconditionerName, Result};

use crate::cg::true_residual;
use crate::harness::{available, on_every_context, world};
use crate::reference::{C64, all_triplets};

/// Each Matrix Market file, with its row of the manifest.
fn matrices() -> Vec<(PathBuf, HashMap<String, String>)> {
    let folder = std::env::var_os("RELAMA_TEST_DATA").ok_or("RELAMA_TEST_DATA is not set");
    let Some(folder) =
        available("corpus", folder).map(|folder| PathBuf::from(folder).join("matrices"))
    else {
        return Vec::new();
    };
    let manifest = std::fs::read_to_string(folder.join("manifest.tsv")).unwrap();
    let mut lines = manifest.lines().map(|line| line.split('\t').map(String::from));
    let header = lines.next().unwrap();
    let rows = lines.map(|fields| header.clone().zip(fields).collect::<HashMap<_, _>>());
    let matrices = Vec::from_iter(
        rows.filter(|row| row["file"].ends_with(".mtx"))
            .map(|row| (folder.join(&row["file"]), row)),
    );
    assert!(matrices.iter().any(|(_, row)| row["properties"].contains("positive definite")));
    matrices
}

#[test]
fn products_match_those_of_scipy() {
    on_every_context(|context| {
        for (path, row) in matrices() {
            let a = SparseMatrix::<C64>::read(&path, world(), context)?;
            let x = Vector::from_fn(a.column_distribution(), context, |i| {
                C64::from((1 + i % 7) as f64)
            })?;
            let mut y = Vector::zeros(a.row_distribution(), context)?;
            a.apply(&x, &mut y)?;
            assert_eq!(a.entries().to_string(), row["entries_merged"], "{path:?}");
            assert!(
                (y.norm()? / row["norm_Ax"].parse::<f64>().unwrap() - 1.0).abs() < 1e-12,
                "{path:?}"
            );
        }
        Ok(())
    });
}

fn solve<T: Scalar>(path: &Path, context: &Context) -> Result<()> {
    let a = SparseMatrix::<T>::read(path, world(), context)?;
    let b = Vector::filled(a.row_distribution(), T::one(), context)?;
    let mut x = b.zeros_like()?;
    let report = Cg::new().preconditioner(Jacobi::new(&a)?).solve(&a, &b, &mut x)?;
    let residual = true_residual(&a, &b, &x)?;
    println!("{path:?}: {report}; by plain loops {residual:e}");
    // Two ways of summing b − Ax differ by rounding, which these matrices magnify.
    assert!(report.residual <= 1e-8 && residual <= 1.05e-8);
    Ok(())
}

#[test]
fn the_positive_definite_matrices_are_solved() {
    on_every_context(|context| {
        let mut definite = matrices()
            .into_iter()
            .filter(|(_, row)| row["properties"].contains("positive definite"));
        definite.try_for_each(|(path, row)| {
            if row["format"].contains("complex") {
                solve::<C64>(&path, context)
            } else {
                solve::<f64>(&path, context)
            }
        })
    });
}

/// A file's matrix, and b = Ax for the manifest's x.
fn system<T: Scalar>(path: &Path, context: &Context) -> Result<(SparseMatrix<T>, Vector<T>)> {
    let a = SparseMatrix::<T>::read(path, world(), context)?;
    let x = Vector::from_fn(a.column_distribution(), context, |i| T::from_f64((1 + i % 7) as f64))?;
    let mut b = Vector::zeros(a.row_distribution(), context)?;
    a.apply(&x, &mut b).map(|()| (a, b))
}

fn just_solve<T: Scalar>(path: &Path, solver: &mut AutoSolver, context: &Context) -> Result<usize> {
    let (a, b) = system::<T>(path, context)?;
    let mut x = b.zeros_like()?;
    let report = solver
        .solve(&a, &b, &mut x)
        .inspect_err(|_| println!("{path:?}: {:?}", solver.attempts))?;
    println!("{path:?}: {report}");
    assert!(true_residual(&a, &b, &x)? <= 1.001e-8);
    Ok(report.iterations)
}

fn solve_file(
    (path, row): &(PathBuf, HashMap<String, String>),
    mut solver: AutoSolver,
    context: &Context,
) -> Result<usize> {
    match row["format"].contains("complex") {
        true => just_solve::<C64>(path, &mut solver, context),
        false => just_solve::<f64>(path, &mut solver, context),
    }
}

#[test]
fn every_square_matrix_is_solved_with_no_settings() -> Result<()> {
    for context in
        [Context::host()?].into_iter().chain(crate::harness::devices().into_iter().take(1))
    {
        for file in matrices().iter().filter(|(_, row)| row["rows"] == row["cols"]) {
            solve_file(file, AutoSolver::default(), &context)?;
        }
    }
    Ok(())
}

fn plain(method: MethodName) -> AutoSolver {
    let preconditioner = Some(PreconditionerName::None);
    AutoSolver { method: Some(method), preconditioner, ..AutoSolver::default() }
}

#[test]
fn plain_methods_take_as_many_iterations_as_those_of_scipy() -> Result<()> {
    // From scipy 1.17.1, with rtol = 1e-8 and GMRES restarted every 30. It does not count a last
    // iteration of BiCGStab that ends halfway. A 0 is where CG does not suit the matrix, or where the
    // next test has BiCGStab.
    let counts = [
        ("gr_30_30", [54, 63, 40]),
        ("ani4", [313, 432, 0]),
        ("full_symmetric", [0, 4, 4]),
        ("ok_complex_symmetric_small", [0, 5, 5]),
        ("array_complex", [0, 3, 3]),
        ("p1femhelmholtz", [0, 564, 0]),
    ];
    let host = Context::host()?;
    for file in matrices() {
        let Some((name, counts)) =
            counts.iter().find(|(name, _)| file.0.file_stem() == Some(name.as_ref()))
        else {
            continue;
        };
        let methods =
            [MethodName::Cg, MethodName::Gmres, MethodName::BiCgStab].into_iter().zip(counts);
        for (method, &theirs) in methods.filter(|(_, count)| **count > 0) {
            let ours = solve_file(&file, plain(method), &host)?;
            assert!(
                10 * ours.abs_diff(theirs) <= theirs,
                "{method} on {name}: {ours}, not {theirs}"
            );
        }
    }
    Ok(())
}

/// The mean iterations of BiCGStab on one system, with its unknowns numbered in eight ways.
fn mean_iterations<T: Scalar>(path: &Path, host: &Context) -> Result<f64> {
    let (a, b) = system::<T>(path, host)?;
    let (entries, b, mut total) = (all_triplets(&a)?, b.to_vec()?, 0);
    for seed in 0..8 {
        let (mut new, mut rhs) = (Vec::from_iter(0..a.rows()), b.clone());
        fastrand::Rng::with_seed(seed).shuffle(&mut new);
        new.iter().zip(&b).for_each(|(&row, &value)| rhs[row as usize] = value);
        let moved = entries.iter().map(|&(i, j, value)| (new[i as usize], new[j as usize], value));
        let a = SparseMatrix::from_triplets([a.rows(); 2], &Vec::from_iter(moved), world(), host)?;
        let b = Vector::from_slice(&rhs, world(), host)?;
        total += BiCgStab::new().solve(&a, &b, &mut b.zeros_like()?)?.iterations;
    }
    Ok(total as f64 / 8.0)
}

#[test]
fn where_rounding_moves_the_count_of_bicgstab_its_mean_is_that_of_scipy() -> Result<()> {
    // Over 41 numberings scipy takes from 180 to 235 iterations on the first, and from 544 to 655 on
    // the second. These are its means.
    for (path, _) in matrices() {
        let (ours, theirs) = match path.file_stem().and_then(|name| name.to_str()) {
            Some("ani4") => (mean_iterations::<f64>(&path, &Context::host()?)?, 207.0),
            Some("p1femhelmholtz") => (mean_iterations::<C64>(&path, &Context::host()?)?, 597.0),
            _ => continue,
        };
        println!("{path:?}: a mean of {ours} iterations");
        assert!((ours / theirs - 1.0).abs() <= 0.1, "{path:?}: {ours}, not {theirs}");
    }
    Ok(())
}
