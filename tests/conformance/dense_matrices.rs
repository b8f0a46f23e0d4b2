//! Dense matrices: closed forms, repeatability and bad input.

use relama::groups::{Dimensions, Op, Side, Triangle};
use relama::prelude::*;
use relama::{Error, FallbackPolicy, Isa, Layout, Result};

use crate::dense::with_every_gemm;
use crate::harness::{ALONE, assert_refused, host, on_every_context};
use crate::reference::{C64, assert_close, random};

fn matrix<T: Scalar, const N: usize>(rows: &[[T; N]], context: &Context) -> Result<DenseMatrix<T>> {
    DenseMatrix::from_fn(rows.len(), N, context, |i, j| rows[i][j])
}

#[test]
fn single_precision_keeps_all_its_bits() {
    with_every_gemm(|context| {
        let a =
            DenseMatrix::from_fn(256, 256, context, |i, j| 1.0 + (i + j) as f32 * f32::EPSILON)?;
        assert_eq!(a.times(&DenseMatrix::identity(256, context)?)?.as_slice()?, a.as_slice()?);
        Ok(())
    });
}

#[test]
fn the_bits_do_not_depend_on_the_threads() -> Result<()> {
    let run = |threads| -> Result<Vec<Vec<f64>>> {
        let (context, values) = (&host(threads, Isa::best()), random::<f64>(4 << 20, 4));
        let matrix = |m, n| DenseMatrix::from_fn(m, n, context, |i, j| values[i + m * j]);
        let mut results = vec![matrix(300, 300)?.inverse()?];
        for [m, n, k] in [
            [300, 200, 1100],
            [1500, 70, 700],
            [70, 1500, 600],
            [1000, 1, 1500],
            [20_001, 1, 50],
            [70, 9, 30_000],
        ] {
            results.push(matrix(m, k)?.times(&matrix(k, n)?)?);
            results.push(matrix(k, m)?.transpose().times(&matrix(k, n)?)?);
        }
        results.iter().map(|result| result.array().to_vec()).collect()
    };
    let alone = run(1)?;
    for threads in [2, 7, 16] {
        let differing = run(threads)?.iter().zip(&alone).position(|(found, alone)| found != alone);
        assert_eq!(differing, None, "on {threads} threads");
    }
    Ok(())
}

#[test]
fn a_singular_matrix_names_its_pivot_and_changes_nothing() {
    on_every_context(|context| {
        let (blas3, zero) =
            (context.interface().blas3, matrix(&[[1.0, 2.0], [0.0, 0.0]], context)?);
        let (trsm, mut b) = (blas3.trsm::<f64>(), LatticeArray::from_slice(&[3.0, 4.0], context)?);
        let (access, column) = (trsm.read(zero.array())?, Dimensions::new(2, 1)?);
        let a = zero.dimensions().of(&access, Op::None);
        let outcome =
            trsm.call(Side::Left, Triangle::Upper, 2.0, a, &mut trsm.write(&mut b)?, column);
        assert_refused(outcome, &["singular", "pivot 1"]);
        assert_eq!(b.to_vec()?, [3.0, 4.0]);
        if !context.is_host() {
            assert_refused(zero.lu(), &["blas3.lu", "denied"]);
        }

        context.set_fallback_policy(FallbackPolicy::Allow);
        let (lu, inverse) = (blas3.lu::<f64>(), blas3.inverse::<f64>());
        for scale in [1.0, 0.1, 1e-200, 1e200] {
            let mut a = DenseMatrix::from_fn(3, 3, context, |i, j| scale * (1 + 3 * i + j) as f64)?;
            let (before, dimensions) = (a.array().to_vec()?, a.dimensions());
            let mut order = LatticeArray::from_slice(&[7, 7, 7], context)?;
            let outcome =
                lu.call(&mut lu.write(a.array_mut())?, dimensions, &mut lu.write_only(&mut order)?);
            assert!(matches!(outcome, Err(Error::Singular { pivot: 2 })), "{outcome:?}");
            assert_refused(
                inverse.call(&mut inverse.write(a.array_mut())?, dimensions),
                &["pivot 2"],
            );
            assert_eq!((a.array().to_vec()?, order.to_vec()?), (before, vec![7; 3]));
            assert_eq!(a.determinant()?, 0.0);
        }
        assert_refused(DenseMatrix::<f64>::zeros(40, 40, context)?.lu(), &["pivot 0"]);
        assert_refused(
            matrix(&[[1.0, f64::NAN], [0.0, 1.0]], context)?.determinant(),
            &["pivot 1", "NaN"],
        );
        Ok(())
    });
}

#[test]
fn sizes_are_checked_before_anything_is_touched() {
    assert_refused(Dimensions::with_leading(3, 2, 2), &["leading", "3 rows"]);
    assert_refused(Dimensions::new(usize::MAX, 2), &["size of the matrix", "limit"]);
    assert_refused(Dimensions::new(3, 2).unwrap().block(0..4, 0..1), &["0..4", "3 × 2"]);
    on_every_context(|context| {
        let (a, mut c) = (
            DenseMatrix::<f64>::zeros(2, 3, context)?,
            matrix(&[[1.0, 3.0], [2.0, 4.0]], context)?,
        );
        assert_refused(c.assign_product(1.0, &a, &a, 0.0), &["op(B) of 3 × 3", "2 × 3"]);
        assert_refused(c.assign_product(1.0, a.transpose(), &a, 0.0), &["C of 3 × 3", "2 × 2"]);
        assert_refused(c.assign_sum(1.0, &a, 1.0, a.adjoint()), &["op(B) of 2 × 3", "3 × 2"]);
        assert_refused(c.set(2, 0, 0.0), &["(2, 0)", "2 × 2"]);
        assert_refused(a.lu(), &["square", "2 × 3"]);
        let mut y = Vector::from_slice(&[5.0, 6.0], ALONE, context)?;
        assert_refused(a.apply(&y.try_clone()?, &mut y), &["x of length 3", "2 elements"]);

        let (square, solve) = (c.dimensions(), context.interface().blas3.lu_solve::<f64>());
        let rows = LatticeArray::with_layout(Layout::Aosoa { sites: 4, elements: 1 }, context)?;
        let (short, identity) =
            (LatticeArray::zeros(3, context)?, DenseMatrix::identity(2, context)?);
        for (b, order, words) in [
            (&short, [0, 1], "at least 4"),
            (&rows, [0, 1], "AoSoA"),
            (identity.array(), [0, 2], "row 2"),
            (identity.array(), [1, 1], "permutation"),
        ] {
            let order = LatticeArray::from_slice(&order, context)?;
            let (factors, order, b) =
                (solve.read(identity.array())?, solve.read(&order)?, solve.read(b)?);
            let (factors, b) = (square.of(&factors, Op::None), square.of(&b, Op::None));
            assert_refused(
                solve.call(factors, &order, b, &mut solve.write_only(c.array_mut())?, square),
                &[words],
            );
        }
        assert_eq!((c.as_slice()?, y.local()?), (&[1.0, 2.0, 3.0, 4.0][..], &[5.0, 6.0][..]));
        Ok(())
    });
}

#[test]
fn dense_matrices_match_closed_forms() {
    on_every_context(|context| {
        let a = matrix(&[[0.0, 2.0, 1.0], [3.0, 0.0, -1.0]], context)?;
        assert_eq!(a.times(a.transpose())?.as_slice()?, [5.0, -1.0, -1.0, 10.0]);
        assert_eq!(a.transpose().plus(a.adjoint())?.as_slice()?, [0.0, 4.0, 2.0, 6.0, 0.0, -2.0]);
        let mut c = DenseMatrix::identity(2, context)?;
        c.set(0, 1, f64::INFINITY)?;
        let mut doubled = DenseMatrix::identity(2, context)?;
        doubled.assign_product(0.0, &c, &c, 2.0)?;
        assert_eq!(doubled.as_slice()?, [2.0, 0.0, 0.0, 2.0]);

        let t =
            DenseMatrix::from_fn(10, 10, context, |i, j| [2.0, -1.0, 0.0][i.abs_diff(j).min(2)])?;
        let b = Vector::from_slice(&[1.0; 10], ALONE, context)?;
        let (mut x, expected) =
            (b.zeros_like()?, (1..=10).map(|i| C64::from(f64::from(i * (11 - i) / 2))));
        Cg::new().tolerance(1e-13).preconditioner(Jacobi::new(&t)?).solve(&t, &b, &mut x)?;
        assert_close(x.local()?, expected.clone(), 1e3);

        context.set_fallback_policy(FallbackPolicy::Allow);
        x.fill(f64::NAN)?;
        t.lu()?.solve(&b, &mut x)?;
        assert_close(x.local()?, expected, 32.0);
        assert_close(&[t.determinant()?], [11.0.into()], 32.0);
        assert_eq!(matrix(&[[0.0, 2.0], [3.0, 0.0]], context)?.determinant()?, -6.0);
        let cycle = DenseMatrix::from_fn(5, 5, context, |i, j| {
            f64::from(i == (j + 1) % 5) * [1e300, 1e300, 3.0, 1e-300, 1e-300][j]
        })?;
        assert_close(&[cycle.determinant()?], [3.0.into()], 8.0);
        let huge = C64::new(0.0, 1e200);
        let x =
            matrix(&[[huge]], context)?.lu()?.solve_matrix(&matrix(&[[huge * 2.0]], context)?)?;
        assert_close(x.as_slice()?, [2.0.into()], 4.0);
        Ok(())
    });
}
