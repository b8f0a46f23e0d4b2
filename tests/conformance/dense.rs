//! The `blas2` and `blas3` groups, against plain loops.

use std::collections::BTreeSet;

use relama::groups::{Dimensions, Op, Side, Triangle};
use relama::prelude::*;
use relama::{Cuda, FallbackPolicy, Result};

use crate::harness::{available, on_every_context};
use crate::reference::{C32, C64, epsilon, poison, random};

const OPS: [Op; 3] = [Op::None, Op::Transpose, Op::Adjoint];

/// Runs a test on every context, and on CUDA both with cuBLAS and without.
pub fn with_every_gemm(test: impl Fn(&Context) -> Result<()>) {
    on_every_context(|context| {
        let Some(cuda) = context.backend_as::<Cuda>() else { return test(context) };
        let has_kernel =
            || context.programs().iter().any(|program| program.name().contains("gemm"));
        if available("cublas", cuda.uses_cublas().then_some(()).ok_or("it does not load")).is_some()
        {
            DenseMatrix::<f64>::identity(3, context)?.times(&DenseMatrix::identity(3, context)?)?;
            assert!(!has_kernel(), "cuBLAS was passed over");
            test(context)?;
        }
        cuda.allow_cublas(false);
        test(context).map(|()| assert!(has_kernel()))
    });
}

/// op(A), and an array that holds A and NaN. Odd seeds are row-major, and only a multiple of 3 has
/// no gaps.
struct Sample<T: Scalar> {
    array: LatticeArray<T>,
    dimensions: Dimensions,
    op: Op,
}

impl<T: Scalar> Sample<T> {
    fn random(size: [usize; 2], op: Op, seed: usize, context: &Context) -> Result<Self> {
        let values = random::<T>(size[0] * size[1], seed as u64);
        Self::new(size, op, seed, context, |i, j| values[i + size[usize::from(op != Op::None)] * j])
    }

    /// `entry` gives A itself, where `size` is that of op(A).
    fn new(
        [rows, columns]: [usize; 2],
        op: Op,
        seed: usize,
        context: &Context,
        entry: impl Fn(usize, usize) -> T,
    ) -> Result<Self> {
        let (rows, columns) = if op == Op::None { (rows, columns) } else { (columns, rows) };
        let (gap, is_row_major) = (seed % 3, seed % 2 == 1);
        let whole = match is_row_major {
            true => Dimensions::new(columns + gap, rows + gap)?.transposed(),
            false => Dimensions::new(rows + gap, columns + gap)?,
        };
        let dimensions = whole.block(gap..gap + rows, gap / 2..gap / 2 + columns)?;
        let mut values = vec![poison::<T>(); (rows + gap) * (columns + gap)];
        for (i, j) in positions([rows, columns]) {
            values[dimensions.index(i, j)?] = entry(i, j);
        }
        Ok(Self { array: LatticeArray::from_slice(&values, context)?, dimensions, op })
    }

    /// The rows of op(A), after a check that the rest of the array is still NaN.
    fn rows(&self) -> Result<Rows> {
        let (mut values, size) = (self.array.to_vec()?, self.op.dimensions(self.dimensions));
        let mut rows = vec![Vec::new(); size.rows()];
        for (i, j) in positions([size.rows(), size.columns()]) {
            let entry = std::mem::replace(&mut values[size.index(i, j)?], poison()).widen();
            rows[i].push(if self.op == Op::Adjoint { entry.conj() } else { entry });
        }
        assert!(values.iter().all(|value| value.widen().is_nan()), "a gap was written");
        Ok(rows)
    }
}

type Rows = Vec<Vec<C64>>;

fn positions([rows, columns]: [usize; 2]) -> impl Iterator<Item = (usize, usize)> {
    (0..columns).flat_map(move |j| (0..rows).map(move |i| (i, j)))
}

fn product(a: &Rows, b: &Rows) -> impl Fn(usize, usize) -> C64 {
    move |i, j| a[i].iter().zip(b).map(|(a, row)| a * row[j]).sum()
}

#[track_caller]
fn assert_rows<T: Scalar>(
    found: &Rows,
    expected: impl Fn(usize, usize) -> C64,
    roundings: usize,
    case: impl std::fmt::Debug,
) {
    for (i, j) in positions([found.len(), found.first().map_or(0, Vec::len)]) {
        let (found, expected) = (found[i][j], expected(i, j));
        let bound = roundings as f64 * epsilon::<T>();
        assert!(
            (found - expected).norm() <= bound,
            "{} {case:?} at ({i}, {j}): {found}, not {expected}",
            T::NAME
        );
    }
}

/// An output that is poisoned if β is 0, and β times its entries.
fn output<T: Scalar>(
    size: [usize; 2],
    beta: T,
    seed: usize,
    context: &Context,
) -> Result<(Sample<T>, Rows)> {
    let random = Sample::<T>::random(size, Op::None, seed, context.host_context())?;
    let mut rows = random.rows()?;
    rows.iter_mut().flatten().for_each(|entry| *entry *= beta.widen());
    let poisoned = || Sample::new(size, Op::None, seed, context, |_, _| poison());
    Ok((if beta.is_zero() { poisoned()? } else { random }, rows))
}

fn scalars<T: Scalar>(case: usize) -> (T, T) {
    let random = random::<T>(2, case as u64);
    (random[0], [T::zero(), random[1], T::one(), T::zero(), random[1]][case % 5])
}

fn products<T: Scalar>(context: &Context) -> Result<()> {
    let small = [
        [0, 3, 2],
        [3, 0, 2],
        [3, 2, 0],
        [1, 1, 1],
        [1, 9, 40],
        [9, 1, 40],
        [5, 7, 1],
        [17, 33, 19],
    ];
    let large = [[131, 67, 35], [65, 130, 300], [3, 5, 50_001]];
    let sizes = small
        .into_iter()
        .flat_map(|size| [size; 9])
        .chain(large.into_iter().flat_map(|size| [size; 3]));
    let (gemm, mut seeds) = (context.interface().blas3.gemm::<T>(), fastrand::Rng::with_seed(1));
    for (case, [m, n, k]) in sizes.enumerate() {
        let a = Sample::<T>::random([m, k], OPS[case % 3], seeds.usize(..99), context)?;
        let b =
            Sample::<T>::random([k, n], OPS[(case + case / 3) % 3], seeds.usize(..99), context)?;
        let (alpha, beta) = scalars::<T>(case);
        let (mut c, old) = output([m, n], beta, seeds.usize(..99), context)?;
        let (left, right) = (gemm.read(&a.array)?, gemm.read(&b.array)?);
        let (left, right) = (a.dimensions.of(&left, a.op), b.dimensions.of(&right, b.op));
        gemm.call(alpha, left, right, beta, &mut gemm.write_only(&mut c.array)?, c.dimensions)?;
        let (a, b) = (a.rows()?, b.rows()?);
        let expected = |i: usize, j: usize| alpha.widen() * product(&a, &b)(i, j) + old[i][j];
        assert_rows::<T>(&c.rows()?, expected, 16 * (k + 1), (case, m, n, k));
    }
    Ok(())
}

fn vector_products<T: Scalar>(context: &Context) -> Result<()> {
    let sizes = [[0, 3], [3, 0], [1, 1], [7, 9], [257, 1031], [3, 50_001], [20_001, 5]];
    let gemv = context.interface().blas2.gemv::<T>();
    for (case, [m, k]) in sizes.into_iter().flat_map(|size| [size; 4]).enumerate() {
        let a =
            Sample::<T>::random([m, k], OPS[case % 4 % 3], case / 4 * 2 + case % 4 / 3, context)?;
        let (x, (alpha, beta)) =
            (Sample::<T>::random([k, 1], Op::None, 6, context)?, scalars::<T>(case));
        let (mut y, old) = output([m, 1], beta, 12, context)?;
        let (matrix, vector) = (gemv.read(&a.array)?, gemv.read(&x.array)?);
        gemv.call(
            alpha,
            a.dimensions.of(&matrix, a.op),
            &vector,
            beta,
            &mut gemv.write_only(&mut y.array)?,
        )?;
        let (a, x) = (a.rows()?, x.rows()?);
        let expected = |i: usize, j: usize| alpha.widen() * product(&a, &x)(i, j) + old[i][j];
        assert_rows::<T>(&y.rows()?, expected, 16 * (k + 1), (case, m, k));
    }
    Ok(())
}

fn sums<T: Scalar>(context: &Context) -> Result<()> {
    let sizes = [[0, 3], [1, 1], [33, 65], [3, 1100], [1100, 2], [150, 131]];
    let (geam, mut seeds) = (context.interface().blas2.geam::<T>(), fastrand::Rng::with_seed(2));
    for (case, size) in sizes.into_iter().flat_map(|size| [size; 9]).enumerate() {
        let (alpha, beta) = scalars::<T>(case);
        let a = Sample::<T>::random(size, OPS[case % 3], seeds.usize(..99), context)?;
        let (op, seed) = (OPS[case / 3 % 3], seeds.usize(..99));
        let random = Sample::<T>::random(size, op, seed, context)?;
        let (left, right) = (a.rows()?, random.rows()?);
        let b = if beta.is_zero() {
            Sample::new(size, op, seed, context, |_, _| poison())?
        } else {
            random
        };
        let (mut c, _) = output(size, T::zero(), seeds.usize(..99), context)?;
        let (first, second) = (geam.read(&a.array)?, geam.read(&b.array)?);
        let (first, second) = (a.dimensions.of(&first, a.op), b.dimensions.of(&second, b.op));
        geam.call(
            (alpha, first),
            (beta, second),
            &mut geam.write_only(&mut c.array)?,
            c.dimensions,
        )?;
        let expected = |i: usize, j: usize| alpha.widen() * left[i][j] + beta.widen() * right[i][j];
        assert_rows::<T>(&c.rows()?, expected, 16, (case, size));
    }
    Ok(())
}

fn triangular_solves<T: Scalar>(context: &Context) -> Result<()> {
    use Triangle::{Lower, UnitLower, UnitUpper, Upper};
    let sizes = [[0, 2], [2, 0], [1, 1], [31, 70], [101, 1], [70, 9]];
    let (trsm, mut seeds) = (context.interface().blas3.trsm::<T>(), fastrand::Rng::with_seed(3));
    for (case, [n, count]) in sizes.into_iter().flat_map(|size| [size; 24]).enumerate() {
        let (op, triangle) = (OPS[case % 3], [Lower, Upper, UnitLower, UnitUpper][case / 3 % 4]);
        let (side, size) =
            if case % 24 < 12 { (Side::Left, [n, count]) } else { (Side::Right, [count, n]) };
        let (values, seed) = (random::<T>(n * n, case as u64), seeds.usize(..99));
        let matrix = |unit: T, outside: T| {
            Sample::new([n, n], op, seed, context, |i, j| match triangle {
                UnitLower | UnitUpper if i == j => unit,
                _ if i == j => values[i + n * j],
                _ if (i > j) == matches!(triangle, Lower | UnitLower) => {
                    values[i + n * j] / T::from_f64(n as f64)
                }
                _ => outside,
            })
        };
        let (a, clean) = (matrix(poison(), poison())?, matrix(T::one(), T::zero())?.rows()?);
        let alpha = if case % 2 == 0 { T::one() } else { scalars::<T>(case).0 };
        let (mut b, expected) = output(size, alpha, seeds.usize(..99), context)?;
        let access = trsm.read(&a.array)?;
        trsm.call(
            side,
            triangle,
            alpha,
            a.dimensions.of(&access, op),
            &mut trsm.write(&mut b.array)?,
            b.dimensions,
        )?;
        let x = b.rows()?;
        let found = if side == Side::Left { product(&clean, &x) } else { product(&x, &clean) };
        assert_rows::<T>(&expected, found, 64, (side, triangle, op, n, count));
    }
    Ok(())
}

fn factorisations<T: Scalar>(context: &Context) -> Result<()> {
    for (seed, n) in [0, 1, 2, 7, 33, 150].into_iter().enumerate() {
        let sample = Sample::<T>::random([n, n], Op::None, seed, context)?;
        let (rows, a) =
            (sample.rows()?, DenseMatrix::from_array(sample.dimensions, sample.array, context)?);
        let entries = |m: &DenseMatrix<T>| -> Rows {
            (0..m.rows())
                .map(|i| (0..m.columns()).map(|j| m.get(i, j).unwrap().widen()).collect())
                .collect()
        };
        context.set_fallback_policy(FallbackPolicy::Allow);
        let (lu, inverse) = (a.lu()?, entries(&a.inverse()?));
        context.set_fallback_policy(FallbackPolicy::Deny);

        let (factors, order) = (entries(lu.factors()), lu.row_order()?);
        let lower = |i: usize, k: usize| if i == k { C64::ONE } else { factors[i][k] };
        let permuted: Rows = order.iter().map(|&row| rows[row as usize].clone()).collect();
        let recomposed =
            |i: usize, j: usize| (0..=i.min(j)).map(|k| lower(i, k) * factors[k][j]).sum();
        assert_rows::<T>(&permuted, recomposed, 16 * n, ("LU", n));
        assert!(
            positions([n, n]).all(|(i, k)| i <= k || factors[i][k].norm() < 1.5),
            "no pivoting"
        );

        let roundings =
            |x: &Rows| 64 * n * x.iter().flatten().fold(1.0, |most, x| x.norm().max(most)) as usize;
        let identity = entries(&DenseMatrix::identity(n, context)?);
        assert_rows::<T>(&identity, product(&rows, &inverse), roundings(&inverse), ("inverse", n));
        let values = random::<T>(3 * n, 9);
        let b = DenseMatrix::from_fn(3, n, context, |i, j| values[i + 3 * j])?;
        let (x, b) = (entries(&lu.solve_matrix(b.adjoint())?), entries(&b.adjoint().to_matrix()?));
        assert_rows::<T>(&b, product(&rows, &x), roundings(&x), ("solve", n));
    }
    Ok(())
}

fn all_routines<T: Scalar>(context: &Context) -> Result<()> {
    products::<T>(context)?;
    vector_products::<T>(context)?;
    sums::<T>(context)?;
    triangular_solves::<T>(context)?;
    factorisations::<T>(context)?;
    let fallbacks: BTreeSet<_> = context.statistics().fallbacks.into_keys().collect();
    let factorisations = ["lu", "inverse"].map(|name| format!("blas3.{name}<{}>", T::NAME));
    assert_eq!(fallbacks, factorisations.into_iter().filter(|_| !context.is_host()).collect());
    Ok(())
}

#[test]
fn routines_in_f32() {
    with_every_gemm(all_routines::<f32>);
}

#[test]
fn routines_in_f64() {
    with_every_gemm(all_routines::<f64>);
}

#[test]
fn routines_in_complex_f32() {
    with_every_gemm(all_routines::<C32>);
}

#[test]
fn routines_in_complex_f64() {
    with_every_gemm(all_routines::<C64>);
}
