//! The elementwise routines and the reductions of `blas1` and `utils`.

use relama::groups::{Binary, Relation, Unary};
use relama::prelude::*;
use relama::{ReadAccess, WriteAccess};

use super::sheet::{Sheet, Work, makes, moves};
use super::{C, array, close, has, number, prime_len, sampled};
use crate::Result;

/// A routine that changes z, and what it makes of xᵢ and of yᵢ, which zᵢ is at first.
type Elementwise<'a, T> =
    (&'a str, Work, &'a dyn Fn(&mut WriteAccess<'_, T>) -> relama::Result<()>, fn(C, C) -> C);

pub fn run<T: Scalar<Real = f64>>(sheet: &mut Sheet, bytes: usize) -> Result {
    let (context, len) = (&sheet.context.clone(), prime_len::<T>(bytes));
    let (blas, utils, n) =
        (context.interface().blas1, context.interface().utils, len * size_of::<T>());
    let [x, y, z] = [1, 2, 3].map(|seed| array(len, context, |i| number::<T>(seed, i)));
    let (x_array, y_array, mut z) = (x?, y?, z?);
    let (x, y): (&ReadAccess<'_, T>, _) = (&x_array.read(context)?, &y_array.read(context)?);
    let (xs, ys) = (x_array.as_slice()?, y_array.as_slice()?);
    let (minus, half) = (T::from_f64(-1.0), T::from_f64(0.5));
    let (map, zip, function) = (moves(n, n), moves(2 * n, n), moves(n, n).bound_by("functions"));
    let unary = |f, z: &mut WriteAccess<'_, T>| utils.unary().call(f, x, z);

    let cases: [Elementwise<'_, T>; _] = [
        ("blas1.copy", map, &|z| blas.copy().call(x, z), |x, _| x),
        ("blas1.scal", map, &|z| blas.scal().call(minus, z), |_, y| -y),
        ("blas1.axpy", zip, &|z| blas.axpy().call(half, x, z), |x, y| 0.5 * x + y),
        ("blas1.axpby", zip, &|z| blas.axpby().call(half, x, minus, y, z), |x, y| 0.5 * x - y),
        ("utils.fill", moves(0, n), &|z| utils.fill().call(half, z), |_, _| 0.5.into()),
        ("utils.invert", map, &|z| utils.invert().call(z), |_, y| y.inv()),
        ("utils.unary Abs", map, &|z| unary(Unary::Abs, z), |x, _| x.norm().into()),
        ("utils.unary Sign", map, &|z| unary(Unary::Sign, z), |x, _| x / x.norm()),
        ("utils.unary Exp", function, &|z| unary(Unary::Exp, z), |x, _| x.exp()),
        ("utils.unary Sin", function, &|z| unary(Unary::Sin, z), |x, _| x.sin()),
        ("utils.unary Atan", function, &|z| unary(Unary::Atan, z), |x, _| x.atan()),
        (
            "utils.unary_in_place",
            map,
            &|z| utils.unary_in_place().call(Unary::Negate, z),
            |_, y| -y,
        ),
        ("utils.binary", zip, &|z| utils.binary().call(Binary::Divide, x, y, z), |x, y| x / y),
        (
            "utils.binary_in_place",
            zip,
            &|z| utils.binary_in_place().call(Binary::Add, z, x),
            |x, y| x + y,
        ),
        (
            "utils.binary_scalar",
            map,
            &|z| utils.binary_scalar().call(Binary::Add, z, half),
            |_, y| y + 0.5,
        ),
    ];
    for (name, work, call, expected) in cases {
        blas.copy().call(y, &mut z.write_only(context)?)?;
        let is_right = |z: &_, ()| has(z, |i| expected(xs[i].widen(), ys[i].widen()));
        sheet.time_on(name, work, &mut z, |z| call(&mut z.write(context)?), is_right)?;
    }

    let (mut sum, mut dot, mut squares, mut sizes, mut most, mut apart) =
        (C::ZERO, C::ZERO, 0.0, 0.0, (0.0, 0), 0.0);
    for (i, (x, y)) in xs.iter().zip(ys).map(|(x, y)| (x.widen(), y.widen())).enumerate() {
        let size = x.norm_sqr();
        (sum, dot, squares, sizes) =
            (sum + x, dot + x.conj() * y, squares + size, sizes + size.sqrt());
        (most, apart) =
            (if size > most.0 { (size, i) } else { most }, (x - y).norm_sqr().max(apart));
    }
    let truth = |holds| C::from(f64::from(u8::from(holds)));
    let reductions: [(_, _, &dyn Fn() -> relama::Result<C>, C); _] = [
        ("blas1.dot", 2, &|| blas.dot().call(x, y).map(T::widen), dot),
        ("blas1.nrm2", 1, &|| blas.nrm2().call(x).map(C::from), squares.sqrt().into()),
        ("blas1.asum", 1, &|| blas.asum().call(x).map(C::from), sizes.into()),
        ("blas1.amax", 1, &|| blas.amax().call(x).map(C::from), most.0.sqrt().into()),
        ("blas1.iamax", 1, &|| blas.iamax().call(x).map(|i| truth(i == Some(most.1))), C::ONE),
        ("utils.sum", 1, &|| utils.sum().call(x).map(T::widen), sum),
        (
            "utils.max_difference",
            2,
            &|| utils.max_difference().call(x, y).map(C::from),
            apart.sqrt().into(),
        ),
        ("utils.all", 2, &|| utils.all().call(x, Relation::NotEqual, y).map(truth), C::ONE),
        (
            "utils.all_scalar",
            1,
            &|| utils.all_scalar().call(x, Relation::NotEqual, half).map(truth),
            C::ONE,
        ),
    ];
    for (name, arrays, call, expected) in reductions {
        sheet.time(name, moves(arrays * n, 0), call, |found| Ok(close(found, expected)))?;
    }

    let (x_at, zero) = (|i: usize| xs[i].widen(), T::from_f64(0.0));
    let sequence =
        |z: &mut LatticeArray<T>| utils.sequence().call(zero, half, &mut z.write_only(context)?);
    let counts = |z: &_, ()| has(z, |i| C::from(0.5 * i as f64));
    sheet.time_on("utils.sequence", moves(0, n), &mut z, sequence, counts)?;
    let mut pair = (z, array(len, context, |i| xs[i])?);
    let swap = |(a, b): &mut (LatticeArray<T>, LatticeArray<T>)| {
        blas.swap().call(&mut a.write(context)?, &mut b.write(context)?)
    };
    sheet.time_on("blas1.swap", moves(2 * n, 2 * n), &mut pair, swap, |(a, _), ()| has(a, x_at))?;
    drop(pair);

    let mut narrow = LatticeArray::<f32>::zeros(len, context)?;
    let convert = |y: &mut LatticeArray<f32>| utils.convert().call(x, &mut y.write_only(context)?);
    let rounds = |y: &_, ()| has(y, |i| f64::from(x_at(i).re as f32).into());
    sheet.time_on("utils.convert to f32", moves(n, 4 * len), &mut narrow, convert, rounds)?;
    let mut parts = LatticeArray::zeros(len, context)?;
    let real = |y: &mut LatticeArray<f64>| utils.real().call(x, &mut y.write_only(context)?);
    let is_real = |y: &_, ()| has(y, |i| x_at(i).re.into());
    sheet.time_on("utils.real", moves(n, 8 * len), &mut parts, real, is_real)?;
    let (re, greatest) =
        (&parts.read(context)?, xs.iter().fold(-1.0, |most, x| x.widen().re.max(most)));
    if T::IS_COMPLEX {
        let join =
            |z: &mut LatticeArray<C>| utils.complex().call(re, re, &mut z.write_only(context)?);
        let joins = |z: &_, ()| has(z, |i| C::new(1.0, 1.0) * x_at(i).re);
        sheet.time_on(
            "utils.complex",
            moves(n / 2, n),
            &mut LatticeArray::zeros(len, context)?,
            join,
            joins,
        )?;
    } else {
        sheet.time("utils.max", moves(n, 0), || utils.max().call(re), |max| Ok(max == greatest))?;
    }

    if sheet.has_host_work() {
        let (copy, from_slice) = (makes(n, n), || LatticeArray::from_slice(xs, context));
        sheet.time("array from_slice", copy, from_slice, |new| has(&new, x_at))?;
        let is_copy = |new: Vec<T>| Ok(sampled(len, |i| new[i] == xs[i]));
        sheet.time("array to_vec", copy, || x_array.to_vec(), is_copy)?;
    }
    let mut grown = array(len, context, |i| xs[i])?;
    let resize = |array: &mut LatticeArray<T>| array.resize(array.len() ^ 1);
    sheet.time_on("array resize", makes(n, n), &mut grown, resize, |new, ()| has(new, x_at))
}
