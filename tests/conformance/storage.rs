//! The storage formats, and new values in them.

use relama::prelude::*;
use relama::{Diagonal, Result};

use crate::harness::{ALONE, assert_refused, on_every_context, world};
use crate::reference::*;
use crate::sparse::{banded, triplets};

type Triplets<T> = [(u64, u64, T)];

fn product<T: Scalar>(len: u64, entries: impl Iterator<Item = (u64, u64, T)>, x: &[T]) -> Vec<C64> {
    let mut y = vec![C64::ZERO; len as usize];
    entries.for_each(|(row, column, value)| {
        y[row as usize] += value.widen() * x[column as usize].widen()
    });
    y
}

/// With `is_thorough`, every kind of product.
fn check<T: Scalar>(a: &SparseMatrix<T>, entries: &Triplets<T>, is_thorough: bool) -> Result<()> {
    let vector = |len: u64, seed| {
        Vector::from_slice(&random::<T>(len as usize, seed), a.communicator(), a.context())
    };
    let nans = || Vector::filled(a.row_distribution(), poison::<T>(), a.context());
    let times = |x: &Vector<T>| x.to_vec().map(|x| product(a.rows(), entries.iter().copied(), &x));
    let ((x, b), [alpha, beta]) = (
        (vector(a.columns(), 1)?, vector(a.rows(), 2)?),
        [3, 4].map(|seed| random::<T>(1, seed)[0]),
    );
    let (ax, bs, mut y) = (times(&x)?, widen(&b.to_vec()?), b.try_clone()?);
    a.multiply_add(alpha, &x, beta, &mut y)?;
    assert_close(
        &y.to_vec()?,
        ax.iter().zip(&bs).map(|(ax, b)| alpha.widen() * ax + beta.widen() * b),
        200.0,
    );
    if !is_thorough {
        return Ok(());
    }
    let xs: Vec<_> = (0..6).map(|k| vector(a.columns(), 10 + k)).collect::<Result<_>>()?;
    let mut ys: Vec<_> = (0..6).map(|_| nans()).collect::<Result<_>>()?;
    a.apply_many(&xs, &mut ys)?;
    for (x, y) in xs.iter().zip(ys) {
        assert_close(&y.to_vec()?, times(x)?, 100.0);
    }
    y = nans()?;
    a.operator()?.residual(alpha, &x, &b, &mut y)?;
    assert_close(&y.to_vec()?, ax.iter().zip(&bs).map(|(ax, b)| b - alpha.widen() * ax), 200.0);
    if a.rows() == a.columns() {
        let (d, form) = (vector(a.rows(), 5)?, DeviceScalars::zeros(1, a.context())?);
        let (xs, ds) = (widen(&x.to_vec()?), widen(&d.to_vec()?));
        a.operator()?.jacobi(alpha, [&x, &b, &d], &mut y)?;
        let swept = (0..xs.len()).map(|i| xs[i] + alpha.widen() * ds[i] * (bs[i] - ax[i]));
        assert_close(&y.to_vec()?, swept, 400.0);
        a.apply_quadratic(&x, &mut y, form.at(0))?;
        let terms =
            xs.iter().zip(widen(&y.to_vec()?)).flat_map(|(x, y)| [x.re * y.re, x.im * y.im]);
        assert_sum(form.at(0).get()?, terms.map(C64::from));
    }
    Ok(())
}

fn check_formats<T: Scalar>(context: &Context) -> Result<()> {
    let offsets = [-40, -3, 0, 1, 17];
    for shape in [[300, 300], [70, 290], [1, 1]] {
        let mut entries = banded::<T>(
            shape,
            &offsets,
            |row, _, shared| if row % 3 == 0 { -shared } else { shared },
        );
        entries.retain(|&(row, ..)| row % 29 != 7);
        let mut a = SparseMatrix::from_triplets(shape, &entries, world(), context)?;
        for storage in Storage::ALL {
            a.set_storage(storage)?;
            let is_thorough =
                T::IS_COMPLEX && matches!(storage, Storage::Csr | Storage::Jds | Storage::Stencil);
            check(&a, &entries, is_thorough)?;
            // New values go through the arrangement that is there.
            entries.iter_mut().for_each(|entry| entry.2 = -entry.2);
            a.scale(-T::one())?;
            check(&a, &entries, false)?;
            assert_eq!(a.storage(), storage);
        }
        let x = Vector::from_slice(&random::<T>(shape[0] as usize, 1), world(), context)?;
        let (mut y, one) = (Vector::zeros(a.column_distribution(), context)?, T::one());
        a.transposed_multiply_add(one, &x, T::zero(), &mut y)?;
        let images = entries.iter().map(|&(row, column, value)| (column, row, value));
        assert_close(&y.to_vec()?, product(shape[1], images.clone(), &x.to_vec()?), 100.0);
        a.apply_adjoint(&x, &mut y)?;
        let images = images.map(|(row, column, value)| (row, column, value.conjugate()));
        assert_close(&y.to_vec()?, product(shape[1], images, &x.to_vec()?), 100.0);
    }
    Ok(())
}

#[test]
fn every_format_gives_the_same_products() {
    on_every_context(|context| check_formats::<f32>(context).and(check_formats::<C64>(context)));
}

/// Checks a square matrix with random values at these places, and then with new values.
fn check_places<T: Scalar>(
    len: u64,
    places: Vec<(u64, u64)>,
    is_thorough: bool,
    context: &Context,
) -> Result<SparseMatrix<T>> {
    let mut lens = vec![0.0_f64; len as usize];
    places.iter().for_each(|&(row, _)| lens[row as usize] += 1.0);
    // The sum of a very long row is kept to the size of an element of x.
    let entry = |((row, column), value): ((u64, u64), T)| {
        let len = lens[row as usize];
        (row, column, value * T::from_f64(if len < 1000.0 { 0.25 } else { len.sqrt().recip() }))
    };
    let values = random::<T>(places.len(), 2);
    let mut entries = Vec::from_iter(places.into_iter().zip(values).map(entry));
    let mut a = SparseMatrix::from_triplets([len; 2], &entries, world(), context)?;
    check(&a, &entries, is_thorough)?;
    entries.iter_mut().for_each(|entry| entry.2 = -entry.2);
    a.scale(-T::one())?;
    check(&a, &entries, false).map(|()| a)
}

fn check_irregular<T: Scalar>(context: &Context) -> Result<()> {
    // Enough rows for a device, with gaps of both widths and a few long rows.
    const LEN: u64 = 140_003;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut places = Vec::new();
    for row in 0..LEN {
        let (len, reach) = (
            if row % 50_001 == 40 { 300 } else { rng.u64(..9) + 4 * u64::from(row % 64 > 0) },
            if row / 3000 % 5 == 0 { LEN } else { 900 },
        );
        places.extend((0..len).map(|_| (row, (row + rng.u64(..reach)) % LEN)));
    }
    let mut a = check_places::<T>(LEN, places, true, context)?;

    // What is arranged for one kind of context runs on the other.
    let (host, x) =
        (context.host_context(), Vector::filled(a.row_distribution(), T::one(), context)?);
    let expected = product(LEN, all_triplets(&a)?.into_iter(), &x.to_vec()?);
    for (home, other) in [(context, host), (host, context)] {
        let mut y = Vector::zeros(a.row_distribution(), other)?;
        a.move_to(home).and_then(|()| a.apply(&x, &mut y))?;
        assert_close(&y.to_vec()?, expected.iter().copied(), 100.0);
    }
    Ok(())
}

#[test]
fn irregular_matrices_are_sliced_without_loss() {
    on_every_context(|context| {
        check_irregular::<f64>(context)?;
        let graph = crate::problems::graph(5000, world(), context)?;
        check(&graph, &all_triplets(&graph)?, false)?;
        if context.is_host() {
            return Ok(());
        }
        let a = crate::problems::Mesh::new(33).laplacian(ALONE, context)?;
        let bytes = a.converted::<f32>()?.operator()?.bytes() as f64 / a.entries() as f64;
        assert!((6.0..7.3).contains(&bytes), "{bytes} bytes an entry");
        check_irregular::<C32>(context)
    });
}

/// Nodes of `size` unknowns, each coupled to a few others. Some rows have only their diagonal.
fn check_blocks<T: Scalar>(size: u64, context: &Context) -> Result<()> {
    let (nodes, mut rng, mut places) = (2500, fastrand::Rng::with_seed(size), Vec::new());
    for node in 0..nodes {
        let others = Vec::from_iter((0..rng.u64(1..12)).map(|_| rng.u64(..nodes)));
        for row in size * node..size * (node + 1) {
            let columns = others.iter().flat_map(|other| size * other..size * (other + 1));
            match row % 701 {
                5 => places.push((row, row)),
                _ => places.extend(columns.map(|column| (row, column))),
            }
        }
    }
    let mut a = check_places::<T>(size * nodes, places, size == 3, context)?;
    let bytes = a.operator()?.bytes();
    a.set_storage(Storage::Csr)?;
    // Where a rank's border cuts a node, its rows have half a block.
    let indexes = 4 * a.local_block().values().len();
    assert!(world().size() > 1 || bytes + indexes / 2 < a.operator()?.bytes(), "{bytes} bytes");
    Ok(())
}

#[test]
fn small_blocks_keep_one_index() {
    on_every_context(|context| {
        check_blocks::<f64>(3, context).and(check_blocks::<C32>(2, context))?;
        check_blocks::<f32>(5, context)?;
        if context.is_host() { check_blocks::<C64>(4, context) } else { Ok(()) }
    });
}

#[test]
fn long_rows_are_shared_out() {
    on_every_context(|context| {
        // Around whole numbers of tiles, side by side, and at both ends of the matrix.
        let lens = [(0, 2049), (1, 2048), (2, 4096), (3, 4097), (5000, 9001), (9000, 6200)];
        let long =
            lens.into_iter().flat_map(|(row, len)| (0..len).map(move |column| (row, column)));
        let places = Vec::from_iter(long.chain((4..9000).map(|row| (row, row * row % 9001))));
        check_places::<f64>(9001, places.clone(), true, context)?;
        // A band leaves them to a second part.
        let band = (4..9000).flat_map(|row| (0..4).map(move |k| (row, row - k)));
        let places = places.into_iter().filter(|&(row, _)| row < 4 || row == 5000).chain(band);
        check_places::<C64>(9001, places.collect(), true, context).map(drop)
    });
}

#[test]
fn padding_never_meets_an_infinity() {
    on_every_context(|context| {
        let mut a =
            SparseMatrix::from_triplets([3, 3], &[(0, 0, 2.0_f32), (2, 2, 3.0)], world(), context)?;
        for (storage, first) in
            Storage::ALL.into_iter().flat_map(|storage| [(storage, 1.0), (storage, f32::INFINITY)])
        {
            a.set_storage(storage)?;
            let x = Vector::from_slice(&[first, 1.0, 1.0], world(), context)?;
            for product in [SparseMatrix::multiply_add, SparseMatrix::transposed_multiply_add] {
                let mut y = Vector::filled(a.row_distribution(), f32::NAN, context)?;
                product(&a, 1.0, &x, 0.0, &mut y)?;
                if storage != Storage::Dense || first == 1.0 {
                    assert_eq!(y.to_vec()?, [2.0 * first, 0.0, 3.0], "{storage}");
                }
            }
        }
        Ok(())
    });
}

#[test]
fn new_values_stay_on_the_context_while_they_fit_its_storage() {
    on_every_context(|context| {
        let mut a = SparseMatrix::<f64>::poisson([50, 41], ALONE, context)?;
        let (x, bytes) =
            (Vector::filled(a.row_distribution(), 1.0, context)?, a.operator()?.bytes());
        let mut y = x.zeros_like()?;
        for round in 1..4 {
            let before = context.statistics();
            let scal = context.interface().blas1.scal();
            scal.call(2.0, &mut a.write_values(context)?.0)?;
            a.apply(&x, &mut y)?;
            assert_eq!(
                (y.norm_l1()?, a.diagonal()?.norm_max()?),
                (f64::from(182 << round), f64::from(4 << round))
            );
            let after = context.statistics();
            let moved = after.uploads.bytes + after.downloads.bytes
                - before.uploads.bytes
                - before.downloads.bytes;
            assert!(a.operator()?.bytes() == bytes && (round == 1 || moved < 256), "{moved}");
        }
        // One entry no longer equals the rest of its diagonal.
        a.set(700, 701, 5.0)?;
        check(&a, &all_triplets(&a)?, false)?;
        assert!(a.get(700, 701)? == 5.0 && a.operator()?.bytes() > bytes);
        Ok(())
    });
}

#[test]
fn a_storage_that_does_not_fit_is_refused() -> Result<()> {
    let (host, shape) = (Context::host()?, [800_000, 800_000]);
    let entries = triplets::<f64>(shape, |row| if row == 0 { 400_000 } else { 1 });
    let mut a = SparseMatrix::from_triplets(shape, &entries, world(), &host)?;
    for storage in [Storage::Ell, Storage::Dia, Storage::Dense] {
        assert_refused(a.set_storage(storage), &["values in this storage", "limit"]);
    }
    assert_refused(a.set_storage(Storage::Stencil), &["too many diagonals"]);
    assert_eq!(a.storage(), Storage::Automatic);
    Ok(())
}
