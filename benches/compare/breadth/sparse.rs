//! Sparse matrices: a 7-point pattern with random values, which is not symmetric.

use relama::Model;
use relama::prelude::*;

use super::sheet::{Sheet, Work, makes, moves};
use super::{C, Call, close, has, number, prime_len, sampled};
use crate::Result;

type Make<'a, T> = &'a dyn Fn() -> relama::Result<SparseMatrix<T>>;
/// What an element of a product should be.
type Element<'a> = &'a dyn Fn(usize) -> C;
/// What an entry should be, from its row, its column and its value in A.
type Entry<'a> = &'a dyn Fn(usize, usize, C) -> C;

pub fn run<T: Scalar<Real = f64>>(sheet: &mut Sheet, bytes: usize) -> Result {
    let (context, world) = (&sheet.context.clone(), &Communicator::single());
    let side = prime_len::<u8>(((bytes / (8 * (4 + size_of::<T>()))) as f64).cbrt() as usize);
    let value = |i: usize, j: usize| number::<T>(1, i * 31 + j * 17).widen();
    let mut a = SparseMatrix::<T>::poisson([side; 3], world, context)?;
    a.update_values(|i, j, own| *own = T::narrow(value(i as usize, j as usize)))?;
    let (rows, view) = (a.row_distribution(), a.local_block().view()?);
    let (n, entries, one) = (rows.local_len(), view.values.len(), T::from_f64(1.0));
    let (vector, values) = (n * size_of::<T>(), entries * size_of::<T>());
    let (size, shape) = (values + 4 * (entries + n), [n as u64; 2]);
    let x = Vector::from_fn(rows, context, |i| number::<T>(2, i as usize))?;
    let (x_at, mut y) = (|i| number::<T>(2, i).widen(), x.zeros_like()?);
    let row = |i| view.row(i).map(|(j, value)| (j as usize, value.widen()));
    let product = |i| row(i).map(|(j, value)| value * x_at(j)).sum::<C>();

    for storage in
        [Storage::Automatic, Storage::Csr, Storage::Coo, Storage::Ell, Storage::Jds, Storage::Dia]
    {
        let stored = || {
            let mut b = a.converted::<T>()?;
            b.set_storage(storage).and_then(|()| b.operator().map(drop)).map(|()| b)
        };
        let b = stored()?;
        let packed = b.operator()?.bytes();
        let (name, work) = (format!("sparse.apply, {storage:?}"), moves(packed + vector, vector));
        sheet.time_on(&name, work, &mut y, |y| b.apply(&x, y), |y, ()| has(y.array(), product))?;
        if sheet.has_host_work() && storage != Storage::Csr {
            let multiplies =
                |b: SparseMatrix<T>| b.apply(&x, &mut y).and_then(|()| has(y.array(), product));
            sheet.time(
                &format!("sparse to {storage:?}"),
                makes(size, packed),
                stored,
                multiplies,
            )?;
        }
    }
    let (operator, b, d) = (a.operator()?, x.try_clone()?, x.try_clone()?);
    let passes = |vectors: usize| moves(operator.bytes() + vectors * vector, vector);
    let cases: [(_, _, Call<'_, Vector<T>>, Element<'_>); _] = [
        ("sparse.residual", passes(2), &|y| operator.residual(one, &x, &b, y), &|i| {
            x_at(i) - product(i)
        }),
        ("sparse.jacobi", passes(3), &|y| operator.jacobi(one, [&x, &b, &d], y), &|i| {
            x_at(i) + x_at(i) * (x_at(i) - product(i))
        }),
        (
            "sparse transposed product",
            passes(1),
            &|y| a.transposed_multiply_add(one, &x, T::from_f64(0.0), y),
            &|i| row(i).map(|(j, _)| value(j, i) * x_at(j)).sum(),
        ),
    ];
    for (name, work, call, expected) in cases {
        sheet.time_on(name, work, &mut y, call, |y, ()| has(y.array(), expected))?;
    }
    let dense = DenseMatrix::from_fn(n, 4, context, |i, _| T::narrow(x_at(i)))?;
    let work = makes(operator.bytes() + 4 * vector, 4 * vector);
    sheet.time(
        "sparse times_dense",
        work,
        || a.times_dense(&dense),
        |y| has(y.array(), |at| product(at % n)),
    )?;
    let diagonal = || relama::Diagonal::diagonal(&a);
    sheet.time("sparse diagonal", makes(values, vector), diagonal, |d| {
        has(d.array(), |i| value(i, i))
    })?;
    let squares: f64 = view.values.iter().map(|value| value.widen().norm_sqr()).sum();
    sheet.time(
        "sparse norm_frobenius",
        moves(values, 0),
        || a.norm_frobenius(),
        |norm| Ok(close(norm * norm, squares.into())),
    )?;
    if !sheet.has_host_work() {
        return Ok(());
    }

    let greatest = |size: &dyn Fn(usize, usize) -> C| {
        (0..n).map(|i| row(i).map(|(j, _)| size(i, j).norm_sqr().sqrt()).sum()).fold(0.0, f64::max)
    };
    sheet.time(
        "sparse norm_inf",
        moves(values + 4 * n, 0),
        || a.norm_inf(),
        |norm| Ok(close(norm, greatest(&value).into())),
    )?;
    sheet.time(
        "sparse norm_l1",
        moves(size, 0),
        || a.norm_l1(),
        |norm| Ok(close(norm, greatest(&|i, j| value(j, i)).into())),
    )?;

    let holds = |b: &SparseMatrix<T>, expected: Entry<'_>| {
        let at = |i: usize, j: usize| b.get(i as u64, j as u64);
        let is_right = |i| {
            row(i).all(|(j, value)| at(i, j).is_ok_and(|found| close(found, expected(i, j, value))))
        };
        Ok(sampled(n, is_right))
    };
    let (same, poisson): (Entry<'_>, Entry<'_>) =
        (&|_, _, value| value, &|i, j, _| C::from(if i == j { 6.0 } else { -1.0 }));
    let in_order = Vec::from_iter(a.triplets()?);
    let step = prime_len::<u8>(entries * 618 / 1000);
    let scrambled = Vec::from_iter((0..entries).map(|k| in_order[k * step % entries]));
    let (listed, copy) = (makes(size_of_val(&in_order[..]), size), makes(size, size));
    let twin = a.without_small(0.0)?;
    let unit = Vec::from_iter((0..n as u64).map(|i| (i, i, one)));
    let unit = SparseMatrix::from_triplets(shape, &unit, world, context)?;
    let makers: [(_, Work, Make<'_, T>, Entry<'_>); _] = [
        (
            "sparse poisson",
            makes(0, size),
            &|| SparseMatrix::poisson([side; 3], world, context),
            poisson,
        ),
        (
            "sparse from_csr",
            copy,
            &|| {
                SparseMatrix::from_csr(
                    n as u64,
                    view.offsets,
                    view.indexes,
                    view.values,
                    world,
                    context,
                )
            },
            same,
        ),
        (
            "sparse from_triplets",
            listed,
            &|| SparseMatrix::from_triplets(shape, &in_order, world, context),
            same,
        ),
        (
            "sparse from_triplets, scrambled",
            listed.bound_by("latency"),
            &|| SparseMatrix::from_triplets(shape, &scrambled, world, context),
            same,
        ),
        (
            "sparse assemble",
            listed,
            &|| {
                SparseMatrix::assemble(
                    rows,
                    rows,
                    in_order.iter().copied(),
                    |sum, term| *sum += term,
                    context,
                )
            },
            same,
        ),
        ("sparse transpose", copy, &|| a.transpose(), &|i, j, _| value(j, i)),
        (
            "sparse plus, at the same places",
            makes(size + values, values),
            &|| a.plus(one, one, &twin),
            &|_, _, value| 2.0 * value,
        ),
        (
            "sparse plus",
            makes(size + 3 * vector, size),
            &|| a.plus(one, one, &unit),
            &|i, j, value| value + f64::from(u8::from(i == j)),
        ),
        ("sparse without_small", copy, &|| a.without_small(0.0), same),
    ];
    for (name, work, make, expected) in makers {
        sheet.time(name, work, make, |b| holds(&b, expected))?;
    }
    drop((in_order, scrambled));
    let count =
        || Ok(a.triplets()?.filter(|(i, j, value)| i == j && value.widen() != C::ZERO).count());
    sheet.time("sparse triplets", moves(size, 0).bound_by("one thread"), count, |count| {
        Ok(count == n)
    })?;

    let signs = Vector::filled(rows, -one, context)?;
    let (negated, scaling): (Entry<'_>, _) = (&|_, _, value| -value, moves(size + vector, values));
    let changes: [(_, Work, Call<'_, SparseMatrix<T>>, Entry<'_>); _] = [
        ("sparse scale", moves(values, values), &|b| b.scale(-one), negated),
        (
            "sparse scale_rows",
            moves(values + 4 * n + vector, values),
            &|b| b.scale_rows(&signs),
            negated,
        ),
        ("sparse scale_columns", scaling, &|b| b.scale_columns(&signs), negated),
        (
            "sparse update_values",
            moves(size, values).bound_by("one thread"),
            &|b| b.update_values(|i, j, own| *own = if i == j { -one } else { *own }),
            &|i, j, value| if i == j { -C::ONE } else { value },
        ),
        (
            "sparse set_diagonal",
            moves(values + vector, values),
            &|b| b.set_diagonal(&x),
            &|i, j, value| if i == j { x_at(i) } else { value },
        ),
    ];
    for (name, work, change, expected) in changes {
        sheet.time_on(name, work, &mut a.converted()?, change, |b, ()| holds(b, expected))?;
    }
    let symmetric = SparseMatrix::<T>::poisson([side; 3], world, context)?;
    sheet.time(
        "sparse is_hermitian",
        moves(size, 0),
        || symmetric.is_hermitian(0.0),
        |is| Ok(is && !a.is_hermitian(0.0)?),
    )?;
    let model = Model::Random { shape, per_row: 7, seed: 1 };
    let random = || SparseMatrix::<T>::generate(&model, world, context);
    sheet.time("sparse random", makes(0, size).bound_by("hashes"), random, |b| {
        Ok(b.entries() == 7 * n as u64)
    })?;

    // A square has 25 entries a row, so a quarter of the rows make as many.
    let b = SparseMatrix::<T>::poisson([side, side, side.div_ceil(4)], world, context)?;
    let (mut square, work) = (b.times(&b)?, makes(size / 2, size).bound_by("merging"));
    let is_square =
        |square: &SparseMatrix<T>| Ok(close(square.get(0, 0)?, b.row(0)?.norm()?.powi(2).into()));
    sheet.time("sparse times", work, || b.times(&b), |square| is_square(&square))?;
    square.scale(T::from_f64(0.0))?;
    sheet.time_on(
        "sparse assign_product",
        work,
        &mut square,
        |c| c.assign_product(&b, &b),
        |c, ()| is_square(c),
    )
}
