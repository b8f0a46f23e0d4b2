//! The routines of `utils` that move elements about.

use relama::groups::{Combiner, Direction, Section};
use relama::prelude::*;
use relama::{Element, Primitive, WriteAccess};

use super::sheet::{Pass, Sheet, moves};
use super::{C, array, close, has, number, prime_len, sampled};
use crate::Result;

pub fn run<T: Scalar>(sheet: &mut Sheet, bytes: usize) -> Result {
    let (context, len) = (&sheet.context.clone(), prime_len::<T>(bytes));
    let (utils, n) = (context.interface().utils, len * size_of::<T>());
    let (x_array, mut y) =
        (array(len, context, |i| number::<T>(1, i))?, LatticeArray::zeros(len, context)?);
    let (x, xs) = (&x_array.read(context)?, x_array.as_slice()?);
    let mut case = |name: &str,
                    work,
                    call: &dyn Fn(&mut WriteAccess<'_, T>) -> _,
                    is_right: &dyn Fn(&LatticeArray<T>) -> _| {
        utils.fill().call(T::from_f64(0.0), &mut y.write_only(context)?)?;
        sheet.time_on(name, work, &mut y, |y| call(&mut y.write(context)?), |y, ()| is_right(y))
    };

    let total: C = xs.iter().map(|x| x.widen()).sum();
    let rises = |y: &LatticeArray<T>, late: usize| {
        let y = y.as_slice()?;
        let steps = sampled(len - 1, |i| close(y[i + 1] - y[i], xs[i + 1 - late].widen()));
        Ok(steps && close(y[len - 1], total - xs[len - 1].widen() * late as f64))
    };
    case("utils.inclusive_scan", moves(n, n), &|y| utils.inclusive_scan().call(x, y), &|y| {
        rises(y, 0)
    })?;
    case("utils.exclusive_scan", moves(n, n), &|y| utils.exclusive_scan().call(x, y), &|y| {
        rises(y, 1)
    })?;

    let (all, back) = (Section::leading(len), Section { first: len - 1, step: -1, len });
    let section = |combiner, from, y: &mut WriteAccess<'_, T>| {
        utils.section().call(combiner, x, from, y, all)
    };
    let (copies, reverses) =
        (|y: &_| has(y, |i| xs[i].widen()), |y: &_| has(y, |i| xs[len - 1 - i].widen()));
    case("utils.section", moves(n, n), &|y| section(Combiner::Replace, all, y), &copies)?;
    case(
        "utils.section, adding in reverse",
        moves(2 * n, n),
        &|y| section(Combiner::Add, back, y),
        &reverses,
    )?;

    // The length is prime, so each is a permutation.
    for (order, factor, bound) in
        [("in order", 1, ""), ("scrambled", (len * 618 / 1000).max(2), "latency")]
    {
        let index = |i: usize| i * factor % len;
        let list = array(len, context, |i| index(i) as u32)?;
        let (list, [gather, scatter]) = (
            &list.read(context)?,
            [1, 2].map(|reads| moves(reads * n + 4 * len, n).bound_by(bound)),
        );
        let gathers = |y: &_| has(y, |i| xs[index(i)].widen());
        case(
            &format!("utils.gather, {order}"),
            gather,
            &|y| utils.gather().call(x, list, y),
            &gathers,
        )?;
        let scatters =
            |y: &LatticeArray<T>| y.as_slice().map(|y| sampled(len, |i| y[index(i)] == xs[i]));
        let add = |y: &mut WriteAccess<'_, T>| utils.scatter().call(Combiner::Add, x, list, y);
        case(&format!("utils.scatter, {order}"), scatter, &add, &scatters)?;
    }
    if T::IS_COMPLEX {
        return Ok(());
    }

    let index = |i: usize| (i * (len * 618 / 1000) % len) as u32;
    let (list, mut inverse) = (array(len, context, index)?, LatticeArray::zeros(len, context)?);
    let list = &list.read(context)?;
    let check = || utils.check_indexes().call(list, len);
    let refuses = |()| Ok(utils.check_indexes().call(list, 1).is_err());
    sheet.time("utils.check_indexes", moves(4 * len, 0), check, refuses)?;
    sheet.time_on(
        "utils.invert_permutation",
        moves(4 * len, 4 * len).bound_by("latency"),
        &mut inverse,
        |y| utils.invert_permutation().call(list, &mut y.write_only(context)?),
        |y, ()| y.as_slice().map(|y| sampled(len, |i| y[index(i) as usize] as usize == i)),
    )?;
    let len = if sheet.pass == Pass::Tiny { len } else { len / 3 };
    sort(sheet, array(len, context, |i| (2e9 * (1.0 + number::<f64>(2, i))) as u32)?)?;
    sort(sheet, array(len, context, |i| number::<f64>(3, i))?)
}

/// Each call first copies the unsorted keys, and that is in the time.
fn sort<P: Primitive>(sheet: &mut Sheet, unsorted: LatticeArray<P>) -> Result {
    let (context, len) = (&sheet.context.clone(), unsorted.len());
    let interface = context.interface();
    sheet.time_on(
        &format!("utils.sort of {}", <P as Element>::NAME),
        moves(len * size_of::<P>(), len * (size_of::<P>() + 4)).bound_by("passes"),
        &mut (LatticeArray::zeros(len, context)?, LatticeArray::zeros(len, context)?),
        |(keys, order)| {
            let mut keys = keys.write_only(context)?;
            interface.blas1.copy().call(&unsorted.read(context)?, &mut keys)?;
            interface.utils.sort().call(
                Direction::Ascending,
                &mut keys,
                &mut order.write_only(context)?,
            )
        },
        |(keys, order), ()| {
            let (keys, order, unsorted) =
                (keys.as_slice()?, order.as_slice()?, unsorted.as_slice()?);
            Ok(keys.is_sorted() && sampled(len, |k| keys[k] == unsorted[order[k] as usize]))
        },
    )
}
