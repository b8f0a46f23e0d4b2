//! Sparse matrices, against loops over their triplets.

use relama::Result;
use relama::prelude::*;

use crate::harness::{ALONE, assert_refused, on_every_context, shared_folder, world};
use crate::reference::*;

/// Unsorted entries with repeats, where row i has `length(i)` of them.
pub fn triplets<T: Scalar>(
    [rows, columns]: [u64; 2],
    length: impl Fn(u64) -> usize,
) -> Vec<(u64, u64, T)> {
    let mut rng = fastrand::Rng::with_seed(rows);
    let mut places: Vec<_> = (0..rows)
        .flat_map(|row| std::iter::repeat_n(row, length(row)))
        .map(|row| (row, rng.u64(..columns)))
        .collect();
    rng.shuffle(&mut places);
    places
        .iter()
        .zip(random(places.len(), 1))
        .map(|(&(row, column), value)| (row, column, value))
        .collect()
}

fn check_products<T: Scalar>(
    shape: [u64; 2],
    triplets: &[(u64, u64, T)],
    context: &Context,
) -> Result<()> {
    let a = SparseMatrix::from_triplets(shape, triplets, world(), context)?;
    let (xs, ys, scalars) =
        (random::<T>(shape[1] as usize, 2), random::<T>(shape[0] as usize, 3), random::<T>(2, 4));
    let (mut product, mut size) = (vec![C64::ZERO; ys.len()], vec![1.0; ys.len()]);
    for &(row, column, value) in triplets {
        product[row as usize] += value.widen() * xs[column as usize].widen();
        size[row as usize] += (value.widen() * xs[column as usize].widen()).norm();
    }
    let check = |y: &Vector<T>, expected: &dyn Fn(usize) -> C64| -> Result<()> {
        for (row, found) in y.to_vec()?.iter().enumerate() {
            let error = (found.widen() - expected(row)).norm();
            assert!(
                error <= 8.0 * epsilon::<T>() * size[row],
                "row {row} of {a:?}: {found}, not {}",
                expected(row)
            );
        }
        Ok(())
    };
    let (x, nans) = (Vector::from_slice(&xs, world(), context)?, || {
        Vector::filled(a.row_distribution(), poison(), context)
    });

    let mut y = nans()?;
    a.multiply_add(scalars[0], &x, T::zero(), &mut y)?;
    check(&y, &|row| scalars[0].widen() * product[row])?;

    let mut y = Vector::from_slice(&ys, world(), context)?;
    a.multiply_add(scalars[0], &x, scalars[1], &mut y)?;
    check(&y, &|row| scalars[0].widen() * product[row] + scalars[1].widen() * ys[row].widen())?;

    if shape[0] == shape[1] {
        let (mut y, form) = (nans()?, DeviceScalars::zeros(2, context)?);
        form.at(1).set(poison())?;
        a.apply_quadratic(&x, &mut y, form.at(1))?;
        check(&y, &|row| product[row])?;
        let terms = widen(&xs)
            .into_iter()
            .zip(widen(&y.to_vec()?))
            .flat_map(|(x, y)| [x.re * y.re, x.im * y.im]);
        assert_sum(form.at(1).get()?, terms.map(C64::from));
    }
    Ok(())
}

fn check_shapes<T: Scalar>(context: &Context) -> Result<()> {
    let check = |shape, length: fn(u64) -> usize| {
        check_products::<T>(shape, &triplets(shape, length), context)
    };
    check([0, 0], |_| 0)?;
    check([0, 4], |_| 0)?;
    check([3, 0], |_| 0)?;
    check([1, 1], |_| 3)?;
    check([700, 700], |row| usize::from(row > 600))?;
    check([257, 31], |row| row as usize % 9)?;
    check([90, 5000], |row| 20 + 7 * row as usize)?;
    check([20_011, 20_011], |row| {
        if row % 5003 == 7 { 2047 + row as usize } else { 40 / (1 + row as usize % 50) }
    })?;
    let poisson = SparseMatrix::<T>::poisson([33, 17, 40], world(), context)?;
    check_products([poisson.rows(); 2], &all_triplets(&poisson)?, context)
}

#[test]
fn products_match_a_loop_over_the_triplets() {
    on_every_context(|context| {
        check_shapes::<f32>(context)?;
        check_shapes::<f64>(context)?;
        check_shapes::<C32>(context)?;
        check_shapes::<C64>(context)
    });
}

/// Entries on a few diagonals, with gaps. `value` gives each from its row, its column and a random
/// number that the transposed place shares.
pub fn banded<T: Scalar>(
    [rows, columns]: [u64; 2],
    offsets: &[i64],
    value: fn(u64, u64, T) -> T,
) -> Vec<(u64, u64, T)> {
    let places = (0..rows).flat_map(|row| {
        offsets.iter().filter_map(move |&offset| Some((row, row.checked_add_signed(offset)?)))
    });
    let entry = |(row, column): (u64, u64)| {
        (row, column, value(row, column, random(1, row.min(column) << 20 | row.max(column))[0]))
    };
    places
        .filter(|&(row, column)| column < columns && (row + column) % 37 != 0)
        .map(entry)
        .collect()
}

fn check_bands<T: Scalar>(context: &Context) -> Result<()> {
    const OFFSETS: [i64; 9] = [-700, -32, -5, -1, 0, 1, 5, 32, 700];
    // The storage that products use, in values for each entry.
    let check = |shape: [u64; 2], triplets: Vec<(u64, u64, T)>, size: std::ops::Range<f64>| {
        let bytes =
            SparseMatrix::from_triplets(shape, &triplets, ALONE, context)?.operator()?.bytes();
        let found = bytes as f64 / size_of::<T>() as f64 / triplets.len() as f64;
        assert!(size.contains(&found), "{found} values an entry, not in {size:?}");
        check_products(shape, &triplets, context)
    };
    let square = [30_011; 2];
    check(
        square,
        banded(square, &OFFSETS, |row, column, _| T::from_f64(row as f64 - column as f64)),
        0.0..0.05,
    )?;
    check(square, banded(square, &OFFSETS, |_, _, shared| shared), 0.55..0.65)?;
    check(
        square,
        banded(square, &OFFSETS, |row, _, shared| if row % 1000 == 0 { -shared } else { shared }),
        0.55..0.9,
    )?;
    check(
        square,
        banded(square, &OFFSETS, |row, column, shared| if row < column { -shared } else { shared }),
        1.0..1.1,
    )?;
    check(
        square,
        banded(
            square,
            &OFFSETS,
            |row, _, shared| if row / 100 % 2 == 0 { T::one() } else { shared },
        ),
        0.3..1.0,
    )?;
    for shape in [[2001, 3000], [3000, 2001]] {
        check(shape, banded(shape, &OFFSETS, |_, _, shared| shared), 0.55..0.9)?;
    }
    // A few rows of another kind do not cost the others their compression.
    let mut mixed = banded(square, &OFFSETS, |_, _, shared| shared);
    mixed.extend(triplets(square, |row| {
        if row % 10_005 == 0 {
            2500
        } else if (64..200).contains(&row) {
            5
        } else {
            0
        }
    }));
    check(square, mixed, 0.55..0.75)
}

#[test]
fn regular_matrices_are_compressed_without_loss() {
    on_every_context(|context| {
        check_bands::<f32>(context)?;
        check_bands::<f64>(context)?;
        check_bands::<C32>(context)?;
        check_bands::<C64>(context)
    });
}

#[test]
fn unsorted_rows_are_sorted_and_repeats_add_up() {
    on_every_context(|context| {
        let a = SparseMatrix::from_csr(
            2,
            &[0, 3, 5],
            &[1, 0, 0, 1, 0],
            &[1.0, 2.0, 2.0, 3.0, 1.0],
            world(),
            context,
        )?;
        assert_eq!(all_triplets(&a)?, [(0, 0, 4.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 3.0)]);
        assert!(a.is_hermitian(0.0)?);
        Ok(())
    });
}

#[test]
fn an_infinity_in_x_spoils_only_the_rows_that_use_it() {
    on_every_context(|context| {
        let a = SparseMatrix::from_triplets([3, 3], &[(0, 0, 2.0), (2, 2, 3.0)], world(), context)?;
        for first in [1.0, f64::INFINITY] {
            let mut y = Vector::filled(a.row_distribution(), f64::NAN, context)?;
            a.multiply_add(
                1.0,
                &Vector::from_slice(&[first, 1.0, 1.0], world(), context)?,
                0.0,
                &mut y,
            )?;
            assert_eq!(y.to_vec()?, [2.0 * first, 0.0, 3.0]);
        }
        // Site 510 starts a line of the grid, so its slice has a diagonal that row 509 lacks.
        let a = SparseMatrix::<f64>::poisson([30, 30], world(), context)?;
        let x = Vector::from_fn(a.row_distribution(), context, |i| {
            if i == 510 { f64::INFINITY } else { 1.0 }
        })?;
        let mut y = x.zeros_like()?;
        a.apply(&x, &mut y)?;
        let y = y.to_vec()?;
        assert_eq!(
            Vec::from_iter((0..900).filter(|&row| !y[row].is_finite())),
            [480, 510, 511, 540]
        );
        Ok(())
    });
}

#[test]
fn the_poisson_matrix_has_its_known_eigenvectors() {
    on_every_context(|context| {
        let extents = [5, 1, 7];
        let a = SparseMatrix::poisson(extents, world(), context)?;
        let angles = extents.map(|n| std::f64::consts::PI / (n + 1) as f64);
        let mode = |i: u64| {
            ((i % 5 + 1) as f64 * angles[0]).sin() * ((i / 5 + 1) as f64 * angles[2]).sin()
        };
        let x = Vector::from_fn(a.column_distribution(), context, mode)?;
        let mut y = x.zeros_like()?;
        a.apply(&x, &mut y)?;
        let eigenvalue: f64 = angles.iter().map(|angle| 2.0 - 2.0 * angle.cos()).sum();
        assert_close(&y.to_vec()?, (0..35).map(|i| (eigenvalue * mode(i)).into()), 16.0);
        Ok(())
    });
}

#[test]
fn bad_matrices_and_operands_are_refused() {
    on_every_context(|context| {
        let from_csr = |offsets: &[i32], indexes: &[i64]| {
            SparseMatrix::from_csr(2, offsets, indexes, &[1.0; 2], world(), context)
        };
        assert_refused(from_csr(&[0, 3, 2], &[0, 1]), &["offsets must rise"]);
        assert_refused(from_csr(&[1, 2, 3], &[0, 1]), &["offsets must rise"]);
        assert_refused(from_csr(&[0, 1, 2], &[0, 2]), &["column index 2"]);
        assert_refused(from_csr(&[0, 1, 2], &[0, -1]), &["column index -1"]);
        assert_refused(from_csr(&[0, 1, 2], &[0, 1 << 32]), &["column index 4294967296"]);
        assert_refused(from_csr(&[], &[0, 1]), &["0 offsets"]);
        assert_refused(
            SparseMatrix::from_triplets([2, 3], &[(2, 0, 1.0)], world(), context),
            &["(2, 0)", "2 × 3"],
        );
        let wide = SparseMatrix::from_triplets(
            [1, 5_000_000_000],
            &[(0, 4_999_999_999, 1.0)],
            ALONE,
            context,
        );
        assert_refused(wide, &["columns", "5000000000", "limit"]);
        assert_refused(SparseMatrix::<f64>::poisson([usize::MAX; 3], world(), context), &["limit"]);

        let a = SparseMatrix::from_triplets([2, 3], &[(1, 2, 1.0)], world(), context)?;
        let (x, mut y) = (
            Vector::from_slice(&[1.0; 2], world(), context)?,
            Vector::from_slice(&[7.0; 2], world(), context)?,
        );
        assert_refused(a.apply(&x, &mut y), &["length 3", "2 × 3", "length 2"]);
        assert_refused(Jacobi::new(&a), &["square", "2 × 3"]);
        assert_eq!(y.to_vec()?, [7.0; 2]);
        Ok(())
    });
}

#[test]
fn what_is_written_reads_back_exactly() {
    on_every_context(|context| {
        let (folder, _removed_on_drop) = shared_folder()?;
        let path = folder.join("a.mtx");
        let a = SparseMatrix::from_triplets(
            [30, 20],
            &triplets::<C64>([30, 20], |row| row as usize % 4),
            world(),
            context,
        )?;
        a.write(&path)?;
        let again = SparseMatrix::<C64>::read(&path, world(), context)?;
        assert_eq!(
            (again.rows(), again.columns(), all_triplets(&again)?),
            (30, 20, all_triplets(&a)?)
        );
        let x = Vector::from_slice(&random::<f32>(9, 1), world(), context)?;
        x.write(&path)?;
        assert_eq!(Vector::<f32>::read(&path, world(), context)?.to_vec()?, x.to_vec()?);
        Ok(())
    });
}
