//! Operations on sparse matrices, against dense ones.

use relama::prelude::*;
use relama::{Diagonal, Model, Result};

use crate::harness::{ALONE, assert_refused, on_every_context, world};
use crate::reference::*;

type Dense = Vec<Vec<C64>>;

fn dense<T: Scalar>(a: &SparseMatrix<T>) -> Result<Dense> {
    let mut rows = vec![vec![C64::ZERO; a.columns() as usize]; a.rows() as usize];
    all_triplets(a)?
        .into_iter()
        .for_each(|(i, j, value)| rows[i as usize][j as usize] = value.widen());
    Ok(rows)
}

fn times(a: &Dense, b: &Dense) -> Dense {
    let entry = |row: &[C64], j: usize| row.iter().zip(b).map(|(a, b)| a * b[j]).sum();
    a.iter().map(|row| (0..b[0].len()).map(|j| entry(row, j)).collect()).collect()
}

#[track_caller]
fn assert_is(a: &SparseMatrix<C64>, expected: &Dense) -> Result<()> {
    assert_close(&dense(a)?.concat(), expected.concat(), 64.0);
    Ok(())
}

/// A random matrix, whose rows are dealt out in turn and whose columns are too, in pairs.
fn matrix(
    shape: [u64; 2],
    per_row: u64,
    seed: u64,
    context: &Context,
) -> Result<SparseMatrix<C64>> {
    let [rows, columns] = shape.map(|len| Distribution::cyclic(len, 1 + len % 2, world()));
    SparseMatrix::generate(&Model::Random { shape, per_row, seed }, world(), context)?
        .redistributed(&rows?, &columns?)
}

fn vector(distribution: &Distribution, context: &Context) -> Result<(Vector<C64>, Vec<C64>)> {
    let mut values = random::<C64>(distribution.global_len() as usize, 9);
    values[1] = C64::ZERO;
    Ok((Vector::from_fn(distribution, context, |i| values[i as usize])?, values))
}

#[test]
fn entries_rows_and_columns_are_read_and_set() {
    on_every_context(|context| {
        let mut a = matrix([13, 13], 3, 1, context)?;
        let (mut expected, (x, values)) = (dense(&a)?, vector(a.row_distribution(), context)?);
        assert_eq!(a.row(4)?.to_vec()?, expected[4]);
        assert_eq!(a.column(12)?.to_vec()?, Vec::from_iter(expected.iter().map(|row| row[12])));
        let (entries, (i, j, _)) = (a.entries(), all_triplets(&a)?[20]);
        a.set(i, j, C64::I)?;
        assert_eq!((a.get(i, j)?, a.entries()), (C64::I, entries));
        expected[i as usize][j as usize] = C64::I;

        a.set_row(2, &x)?;
        expected[2].clone_from(&values);
        a.set_column(5, &x)?;
        (0..13).for_each(|i| expected[i][5] = values[i]);
        a.set_diagonal(&x)?;
        (0..13).for_each(|i| expected[i][i] = values[i]);
        assert_eq!((dense(&a)?, a.diagonal()?.to_vec()?), (expected.clone(), values.clone()));

        a.scale_rows(&x).and(a.scale_columns(&x)).and(a.scale(C64::I))?;
        (0..13 * 13).for_each(|at| {
            expected[at / 13][at % 13] *= C64::I * values[at / 13] * values[at % 13]
        });
        assert_is(&a, &expected)?;
        let mut y = x.zeros_like()?;
        a.apply(&x, &mut y)?;
        assert_close(
            &y.to_vec()?,
            times(&expected, &values.iter().map(|&x| vec![x]).collect()).concat(),
            200.0,
        );

        assert_refused(a.set(13, 0, C64::I), &["(13, 0)"]);
        assert_refused(a.row(13), &["row 13"]);
        assert_refused(a.set_column(13, &x), &["column 13"]);
        assert_refused(
            matrix([13, 4], 1, 1, context)?.scale_columns(&x),
            &["length 4", "length 13"],
        );
        Ok(())
    });
}

#[test]
fn sums_norms_and_symmetry_match_their_definitions() -> Result<()> {
    let host = Context::host()?;
    let (a, b) = (matrix([21, 21], 4, 1, &host)?, matrix([21, 21], 2, 2, &host)?);
    let (left, right) = (dense(&a)?, dense(&b)?);
    let build = |entry: &dyn Fn(usize, usize) -> C64| {
        Dense::from_iter((0..21).map(|i| (0..21).map(|j| entry(i, j)).collect()))
    };
    assert_is(&a.plus(C64::I, C64::ONE, &b)?, &build(&|i, j| C64::I * left[i][j] + right[i][j]))?;
    assert_is(&a.adjoint()?, &build(&|i, j| left[j][i].conj()))?;
    assert_is(
        &a.without_small(0.7)?,
        &build(&|i, j| if left[i][j].norm() > 0.7 { left[i][j] } else { C64::ZERO }),
    )?;
    assert_eq!(a.plus(C64::ONE, -C64::ONE, &a)?.without_small(0.0)?.entries(), 0);

    let sums = |size: &dyn Fn(usize, usize) -> f64| {
        (0..21).map(|i| (0..21).map(|j| size(i, j)).sum()).fold(0.0, f64::max)
    };
    let sizes = left.iter().flatten().map(|x| x.norm());
    let expected = [
        sizes.clone().fold(0.0, f64::hypot),
        sizes.fold(0.0, f64::max),
        sums(&|i, j| left[i][j].norm()),
        sums(&|i, j| left[j][i].norm()),
    ];
    assert_close(
        &[a.norm_frobenius()?, a.norm_max()?, a.norm_inf()?, a.norm_l1()?],
        expected.map(C64::from),
        16.0,
    );

    let (hermitian, symmetric) =
        (a.plus(C64::ONE, C64::ONE, &a.adjoint()?)?, a.plus(C64::ONE, C64::ONE, &a.transpose()?)?);
    let kinds = |a: &SparseMatrix<C64>| {
        Ok::<_, relama::Error>((a.is_hermitian(0.0)?, a.is_symmetric(0.0)?))
    };
    assert_eq!(
        [kinds(&a)?, kinds(&hermitian)?, kinds(&symmetric)?],
        [(false, false), (true, false), (false, true)]
    );
    let corner = SparseMatrix::from_triplets([21, 21], &[(20, 0, C64::ONE)], world(), &host)?;
    assert_eq!(kinds(&corner)?, (false, false));
    Ok(())
}

#[test]
fn products_of_matrices_follow_new_values() {
    on_every_context(|context| {
        for [m, k, n, per_row] in [[1, 1, 1, 1], [3, 2, 5, 0], [9, 30, 7, 3], [300, 91, 260, 4]] {
            let (mut a, mut b) =
                (matrix([m, k], per_row, 1, context)?, matrix([k, n], per_row, 2, context)?);
            let (mut ab, c) = (a.times(&b)?, matrix([n, m], per_row, 3, context)?);
            let expected = times(&dense(&a)?, &dense(&b)?);
            assert_is(&ab, &expected)?;
            assert_is(&a.times_both(&b, &c)?, &times(&expected, &dense(&c)?))?;
            for round in 0..2 {
                a.update_values(|row, _, value| *value *= (1 + (row + round) % 2) as f64)?;
                b.update_values(|_, column, value| *value += C64::I * (column % 2) as f64)?;
                ab.assign_product(&a, &b)?;
                assert_is(&ab, &times(&dense(&a)?, &dense(&b)?))?;
            }
        }
        let a = matrix([2, 4], 1, 1, context)?;
        assert_refused(a.times(&a), &["length 4", "length 2"]);
        Ok(())
    });
}

#[test]
fn a_square_adds_up_repeats_and_a_huge_product_is_refused() -> Result<()> {
    let host = Context::host()?;
    let a = SparseMatrix::from_csr(
        2,
        &[0, 3, 5],
        &[1, 0, 0, 1, 0],
        &[1.0, 2.0, 2.0, 3.0, 1.0],
        world(),
        &host,
    )?;
    assert_eq!(
        all_triplets(&a.times(&a)?)?,
        [(0, 0, 17.0), (0, 1, 7.0), (1, 0, 7.0), (1, 1, 10.0)]
    );
    let ones = SparseMatrix::from_triplets(
        [70_000, 1],
        &Vec::from_iter((0..70_000).map(|i| (i, 0, 1.0))),
        ALONE,
        &host,
    )?;
    assert_refused(ones.times(&ones.transpose()?), &["4900000000"]);
    Ok(())
}

#[test]
fn dense_matrices_convert_and_multiply() {
    on_every_context(|context| {
        let a = matrix([17, 12], 3, 1, context)?;
        let (rows, columns) = (a.row_distribution(), a.column_distribution());
        assert_is(&SparseMatrix::from_dense(rows, columns, &a.to_dense()?)?, &dense(&a)?)?;
        let x = Dense::from_iter((0..12).map(|row| random(11, row)));
        let own = DenseMatrix::from_fn(columns.local_len(), 11, context, |i, j| {
            x[columns.global_index(i) as usize][j]
        })?;
        assert_is(
            &SparseMatrix::from_dense(
                rows,
                &Distribution::block(11, world())?,
                &a.times_dense(&own)?,
            )?,
            &times(&dense(&a)?, &x),
        )?;
        assert_refused(a.times_dense(&DenseMatrix::zeros(13, 1, context)?), &["rows of X", "13"]);
        Ok(())
    });
}

#[test]
fn the_model_matrices_have_their_entries() -> Result<()> {
    let host = Context::host()?;
    let cases = [
        (&[5][..], 3, 1),
        (&[4, 3], 5, 1),
        (&[1, 4], 9, 2),
        (&[3, 2, 4], 7, 1),
        (&[3, 4, 3], 19, 2),
        (&[3; 3], 27, 3),
        (&[2, 3, 3, 2], 9, 1),
    ];
    for ((extents, points, reach), is_periodic) in
        cases.into_iter().flat_map(|case| [(case, false), (case, true)])
    {
        let model = Model::Poisson { extents: extents.to_vec(), points, is_periodic };
        let len: usize = extents.iter().product();
        let mut expected = vec![vec![C64::ZERO; len]; len];
        for (site, code) in (0..len)
            .flat_map(|site| (0..3_usize.pow(extents.len() as u32)).map(move |code| (site, code)))
        {
            let (mut there, mut stride, mut steps, mut is_inside) = (0, 1, 0, true);
            for (axis, &extent) in extents.iter().enumerate() {
                let step = (code / 3_usize.pow(axis as u32) % 3) as isize - 1;
                let x = (site / stride % extent) as isize + step;
                is_inside &= is_periodic || (0..extent as isize).contains(&x);
                (there, stride, steps) = (
                    there + stride * x.rem_euclid(extent as isize) as usize,
                    stride * extent,
                    steps + step.abs(),
                );
            }
            if is_inside && steps <= reach {
                expected[site][there] += if steps == 0 { points as f64 - 1.0 } else { -1.0 };
            }
        }
        assert_eq!(
            dense(&SparseMatrix::<f64>::generate(&model, world(), &host)?)?,
            expected,
            "{model:?}"
        );
    }

    let random = |seed, ranks| {
        SparseMatrix::<C64>::generate(
            &Model::Random { shape: [500, 40], per_row: 7, seed },
            ranks,
            &host,
        )
    };
    let a = random(1, world())?;
    assert!(
        a.entries() == 3500
            && dense(&a)? == dense(&random(1, ALONE)?)?
            && dense(&a)? != dense(&random(2, ALONE)?)?
    );
    assert!((a.norm_frobenius()?.powi(2) / 3500.0 - 2.0 / 3.0).abs() < 0.03);
    let refused = |model| SparseMatrix::<f64>::generate(&model, world(), &host);
    assert_refused(
        refused(Model::Poisson { extents: vec![3; 3], points: 9, is_periodic: false }),
        &["[7, 19, 27]"],
    );
    assert_refused(refused(Model::Random { shape: [2, 2], per_row: 3, seed: 0 }), &["3 entries"]);
    Ok(())
}

#[cfg(all(feature = "faer", feature = "sprs"))]
#[test]
fn other_libraries_give_and_take_matrices() -> Result<()> {
    let (host, entries) = (Context::host()?, [(0, 2, 1.5), (1, 0, -2.0), (3, 1, 4.0), (3, 2, 0.0)]);
    let triplets = entries.map(|(row, column, value)| {
        faer::sparse::Triplet::new(row as usize, column as usize, value)
    });
    let theirs =
        faer::sparse::SparseColMat::<usize, f64>::try_new_from_triplets(4, 3, &triplets).unwrap();
    assert_eq!(all_triplets(&SparseMatrix::from_faer(theirs.as_ref(), world(), &host)?)?, entries);
    let a = SparseMatrix::from_triplets([4, 3], &entries, ALONE, &host)?;
    assert_eq!(a.to_faer()?.to_dense(), theirs.to_dense());
    let theirs =
        sprs::CsMat::new((4, 3), vec![0, 1, 2, 2, 4], vec![2, 0, 1, 2], vec![1.5, -2.0, 4.0, 0.0]);
    assert_eq!(a.to_sprs()?, theirs);
    assert_eq!(
        all_triplets(&SparseMatrix::from_sprs(theirs.to_csc().view(), world(), &host)?)?,
        entries
    );
    Ok(())
}
