//! Dense matrices, and with them the groups `blas2` and `blas3`.

use relama::groups::{Op, Side, Triangle};
use relama::prelude::*;

use super::sheet::{Pass, Sheet, flops, makes, moves};
use super::{C, close, has, number, prime_len, sampled};
use crate::Result;

fn holds<T: Scalar>(
    c: &DenseMatrix<T>,
    expected: impl Fn(usize, usize) -> C,
) -> relama::Result<bool> {
    has(c.array(), |at| expected(at % c.rows(), at / c.rows()))
}

pub fn run<T: Scalar>(sheet: &mut Sheet, bytes: usize) -> Result {
    let (context, n) = (&sheet.context.clone(), prime_len::<u8>((bytes / size_of::<T>()).isqrt()));
    let (one, size) = (T::from_f64(1.0), n * n * size_of::<T>());
    let entry = |seed, i, j| number::<T>(seed, i + n * j).widen();
    let matrix = |seed| DenseMatrix::from_fn(n, n, context, |i, j| T::narrow(entry(seed, i, j)));
    let (a, b, mut c) = (matrix(1)?, matrix(2)?, DenseMatrix::zeros(n, n, context)?);
    let x =
        Vector::from_fn(&Distribution::block(n as u64, &Communicator::single())?, context, |i| {
            T::narrow(entry(3, i as usize, 0))
        })?;
    let mut y = x.zeros_like()?;
    let views: [(_, _, &dyn Fn(usize, usize) -> C); 2] = [
        ("A", (&a).into(), &|i, j| entry(1, i, j)),
        ("Aᴴ", a.adjoint(), &|i, j| entry(1, j, i).conj()),
    ];
    for (name, view, at) in views {
        let product =
            |y: &Vector<T>, ()| has(y.array(), |i| (0..n).map(|j| at(i, j) * entry(3, j, 0)).sum());
        sheet.time_on(
            &format!("blas2.gemv, {name}·x"),
            moves(size, 0),
            &mut y,
            |y| view.apply(&x, y),
            product,
        )?;
        let sum = |c: &_, ()| holds(c, |i, j| at(i, j) + entry(2, i, j));
        sheet.time_on(
            &format!("blas2.geam, {name} + B"),
            moves(2 * size, size),
            &mut c,
            |c| c.assign_sum(one, view, one, &b),
            sum,
        )?;
        sheet.time(
            &format!("dense copy of {name}"),
            makes(size, size),
            || view.to_matrix(),
            |c| holds(&c, at),
        )?;
    }
    let is_unit = |c| holds(&c, |i, j| C::from(f64::from(u8::from(i == j))));
    sheet.time(
        "dense identity",
        makes(0, size),
        || DenseMatrix::<T>::identity(n, context),
        is_unit,
    )?;
    // faer picks its own instruction set, and the rest is not of linear work.
    if matches!(sheet.pass, Pass::Avx2 | Pass::Tenfold) {
        return Ok(());
    }

    let n = n.min(if context.is_host() { 1499 } else { 4099 });
    let cube = (n * n * n * T::COMPONENTS.pow(2)) as f64;
    let dominant = |i, j| entry(1, i, j) + if i == j { n as f64 } else { 0.0 };
    let a = DenseMatrix::from_fn(n, n, context, |i, j| T::narrow(dominant(i, j)))?;
    let b = DenseMatrix::from_fn(n, n, context, |i, j| T::narrow(entry(2, i, j)))?;
    let mut c = b.try_clone()?;
    // Whether the first `width(i)` entries of each row of A, times X, give what is expected.
    let solves = |x: &DenseMatrix<T>,
                  width: &dyn Fn(usize) -> usize,
                  expected: &dyn Fn(usize, usize) -> C| {
        let x = x.as_slice()?;
        Ok(sampled(n * n, |at| {
            let (i, j) = (at % n, at / n);
            close(
                (0..width(i)).map(|k| dominant(i, k) * x[k + n * j].widen()).sum::<C>(),
                expected(i, j),
            )
        }))
    };
    let product = |c: &DenseMatrix<T>, ()| {
        c.as_slice().and_then(|c| solves(&b, &|_| n, &|i, j| c[i + n * j].widen()))
    };
    sheet.time_on(
        "blas3.gemm",
        flops(2.0 * cube),
        &mut c,
        |c| c.assign_product(one, &a, &b, T::from_f64(0.0)),
        product,
    )?;
    let (trsm, square, right) =
        (context.interface().blas3.trsm(), a.dimensions(), |i, j| entry(2, i, j));
    let substitute = |c: &mut DenseMatrix<T>| {
        c.assign_sum(one, &b, T::from_f64(0.0), &b)?;
        let a = trsm.read(a.array())?;
        trsm.call(
            Side::Left,
            Triangle::Lower,
            one,
            square.of(&a, Op::None),
            &mut trsm.write(c.array_mut())?,
            square,
        )
    };
    sheet.time_on("blas3.trsm", flops(cube), &mut c, substitute, |x, ()| {
        solves(x, &|i| i + 1, &right)
    })?;
    let lu = a.lu()?;
    sheet.time(
        "blas3.lu_solve",
        flops(2.0 * cube),
        || lu.solve_matrix(&b),
        |x| solves(&x, &|_| n, &right),
    )?;
    if context.is_host() {
        sheet.time(
            "blas3.lu",
            flops(cube / 1.5),
            || a.lu(),
            |lu| solves(&lu.solve_matrix(&b)?, &|_| n, &right),
        )?;
        let unit = |i, j| C::from(f64::from(u8::from(i == j)));
        sheet.time(
            "blas3.inverse",
            flops(2.0 * cube),
            || a.inverse(),
            |x| solves(&x, &|_| n, &unit),
        )?;
    }
    Ok(())
}
