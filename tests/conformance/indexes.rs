//! The routines of the `utils` group that move elements: sections, gathers, scatters, scans, sorts.

use std::cmp::Ordering;

use relama::groups::{Combiner, Direction, Section};
use relama::prelude::*;
use relama::{Element, Isa, Layout, Primitive, Result};

use crate::harness::{SIZES, assert_refused, host, on_every_context};
use crate::reference::*;

fn plain<T: Element>(values: &[T], context: &Context) -> Result<LatticeArray<T>> {
    LatticeArray::from_slice(values, context)
}

fn below(limit: usize, len: usize, seed: u64) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| rng.u32(..limit as u32)).collect()
}

/// Small whole numbers, whose sums are exact in any order.
fn whole<T: Element>(len: usize, seed: u64) -> Vec<T> {
    let parts =
        below(19, len * T::COMPONENTS, seed).into_iter().map(|part| (part as i32 - 9).cast());
    bytemuck::cast_slice::<T::Primitive, T>(&Vec::from_iter(parts)).to_vec()
}

fn bits<T: Element>(values: &[T]) -> &[u8] {
    bytemuck::cast_slice(values)
}

#[test]
fn sections_change_only_their_elements() {
    on_every_context(|context| {
        let (routine, len) = (context.interface().utils.section(), 90_001);
        let section = |first, step, len| Section { first, step, len };
        let (xs, mut ys) = (random::<C32>(len, 1), random::<C32>(len, 2));
        let (x, mut y) = (plain(&xs, context)?, plain(&ys, context)?);
        let mut run = |combiner, from, to| {
            routine.call(combiner, &x.read(context)?, from, &mut y.write(context)?, to)
        };
        for (combiner, from, to) in [
            (Combiner::Replace, section(1, 2, 45_000), section(len - 1, -1, 45_000)),
            (Combiner::Add, section(len - 1, -3, 30_001), section(0, 3, 30_001)),
            (Combiner::Replace, section(7, 0, 9), section(5, 1000, 9)),
            (Combiner::Add, section(len, 1, 0), section(usize::MAX, 0, 0)),
        ] {
            run(combiner, from, to)?;
            for k in 0..from.len as isize {
                let [i, j] = [from, to].map(|s| (s.first as isize + k * s.step) as usize);
                ys[j] = if combiner == Combiner::Add { ys[j] + xs[i] } else { xs[i] };
            }
        }
        let (add, three) = (Combiner::Add, Section::leading(3));
        assert_refused(run(add, section(len - 2, 1, 3), three), &["of x", "index 90001"]);
        assert_refused(run(add, three, section(1, -1, 3)), &["of y", "index -1"]);
        assert_refused(run(add, three, section(9, isize::MIN, usize::MAX)), &["of y", "outside"]);
        assert_refused(run(add, three, section(1, 0, 3)), &["step 0"]);
        assert_refused(run(add, three, Section::leading(4)), &["3 elements", "4"]);
        assert_refused(run(Combiner::Min, three, three), &["Min", "Complex<f32>"]);
        assert_eq!(y.to_vec()?, ys);
        Ok(())
    });
}

#[test]
fn gathers_follow_their_indexes() {
    on_every_context(|context| {
        let (gather, xs) = (context.interface().utils.gather(), random::<C64>(1000, 3));
        let x = plain(&xs, context)?;
        for len in SIZES {
            let list = below(xs.len(), len, 4);
            let (indexes, mut y) = (plain(&list, context)?, plain(&vec![poison(); len], context)?);
            gather.call(&x.read(context)?, &indexes.read(context)?, &mut y.write_only(context)?)?;
            assert_eq!(y.to_vec()?, Vec::from_iter(list.iter().map(|&index| xs[index as usize])));
        }
        Ok(())
    });
}

fn scattered<T: Element>(
    combiner: Combiner,
    xs: &[T],
    list: &[u32],
    ys: &[T],
    context: &Context,
) -> Result<Vec<T>> {
    let (x, indexes, mut y) = (plain(xs, context)?, plain(list, context)?, plain(ys, context)?);
    let scatter = context.interface().utils.scatter();
    scatter.call(combiner, &x.read(context)?, &indexes.read(context)?, &mut y.write(context)?)?;
    y.to_vec()
}

fn check_scatter<T: Element>(
    combiner: Combiner,
    combine: fn(T, T) -> T,
    context: &Context,
) -> Result<()> {
    // From hardly any repeats to nothing else, with one to three bytes in an index.
    for (len, y_len) in
        [(0, 0), (1, 1), (129, 2), (4100, 70_001), (70_001, 300), (40_000, 1), (40_000, 3)]
    {
        let (xs, ys, mut list) = (whole::<T>(len, 5), whole::<T>(y_len, 6), below(y_len, len, 7));
        for _ in 0..2 {
            let mut expected = ys.clone();
            for (&index, &x) in list.iter().zip(&xs) {
                expected[index as usize] = combine(expected[index as usize], x);
            }
            let found = scattered(combiner, &xs, &list, &ys, context)?;
            assert!(found == expected, "{combiner:?} of {len} {} into {y_len}", T::NAME);
            list.sort_unstable();
        }
    }
    Ok(())
}

#[test]
fn scatters_combine_repeats_in_order() {
    on_every_context(|context| {
        check_scatter::<f64>(Combiner::Replace, |_, x| x, context)?;
        check_scatter::<C32>(Combiner::Add, |y, x| y + x, context)?;
        check_scatter::<i16>(Combiner::Min, i16::min, context)?;
        check_scatter::<f32>(Combiner::Max, f32::max, context)?;
        let found = scattered(
            Combiner::Max,
            &[1.0, f32::NAN, 2.0, 3.0],
            &[1, 1, 1, 0],
            &[0.0; 2],
            context,
        )?;
        assert!(found[0] == 3.0 && found[1].is_nan());
        Ok(())
    });
}

#[test]
fn bad_indexes_are_named_and_change_nothing() {
    on_every_context(|context| {
        let (utils, xs) = (context.interface().utils, random::<C64>(5, 8));
        let (x, mut y) = (plain(&xs, context)?, plain(&xs, context.host_context())?);
        let (x, indexes) = (x.read(context)?, plain(&[0, 4, 5, u32::MAX, 1], context)?);
        let (indexes, named) = (indexes.read(context)?, ["index 5", "position 2", "5 elements"]);
        assert_refused(utils.check_indexes().call(&indexes, 5), &named);
        utils.check_indexes().call(&indexes, 1 << 32)?;
        assert_refused(utils.gather().call(&x, &indexes, &mut y.write_only(context)?), &named);
        let scatter = utils.scatter();
        assert_refused(scatter.call(Combiner::Add, &x, &indexes, &mut y.write(context)?), &named);
        assert_refused(
            scatter.call(Combiner::Max, &x, &indexes, &mut y.write(context)?),
            &["Max", "Complex"],
        );

        let (few, none) = (plain(&[0; 4], context)?, plain(&[], context)?);
        let few = few.read(context)?;
        assert_refused(utils.gather().call(&x, &few, &mut y.write_only(context)?), &["4 indexes"]);
        assert_refused(
            scatter.call(Combiner::Add, &x, &few, &mut y.write(context)?),
            &["5 values"],
        );
        assert_refused(utils.check_indexes().call(&few, 0), &["index 0", "0 elements"]);
        utils.check_indexes().call(&none.read(context)?, 0)?;

        let field = LatticeArray::with_layout(Layout::aosoa::<C64>(5), context)?;
        let (field, wanted) = (field.read(context)?, ["a plain array for x", "AoSoA"]);
        assert_refused(utils.gather().call(&field, &indexes, &mut y.write_only(context)?), &wanted);
        assert_refused(utils.inclusive_scan().call(&field, &mut y.write_only(context)?), &wanted);
        assert_eq!(y.to_vec()?, xs);
        Ok(())
    });
}

fn scanned<T: Element>(xs: &[T], inclusive: bool, len: usize, context: &Context) -> Result<Vec<T>> {
    let (utils, x, mut y) =
        (context.interface().utils, plain(xs, context)?, plain(&vec![poison(); len], context)?);
    let scan = if inclusive { utils.inclusive_scan() } else { utils.exclusive_scan() };
    scan.call(&x.read(context)?, &mut y.write_only(context)?)?;
    y.to_vec()
}

fn check_scans<T: Element>(add: fn(T, T) -> T, lens: &[usize], context: &Context) -> Result<()> {
    for &len in lens {
        let (xs, mut sums) = (whole::<T>(len, 9), vec![T::zeros()]);
        xs.iter().for_each(|&x| sums.push(add(sums[sums.len() - 1], x)));
        assert!(scanned(&xs, true, len, context)? == sums[1..], "{len} of {}", T::NAME);
        assert!(scanned(&xs, false, len, context)? == sums[..len], "{len} of {}", T::NAME);
        assert!(scanned(&xs, false, len + 1, context)? == sums, "{len} of {}", T::NAME);
    }
    Ok(())
}

#[test]
fn scans_are_running_sums() {
    on_every_context(|context| {
        // Whole tiles of a device and of the host, and more tiles than one tile can sum.
        check_scans::<u32>(u32::wrapping_add, &[0, 1, 2816, 8192, 16_384, 70_001], context)?;
        check_scans::<f64>(|a, b| a + b, &SIZES, context)?;
        check_scans::<C32>(|a, b| a + b, &[0, 1, 1280, 1280 * 1280 + 1], context)?;
        assert_refused(scanned(&[1_u32; 4], true, 5, context), &["length 4", "5 elements"]);
        assert_refused(scanned(&[1_u32; 4], false, 6, context), &["length 4 or one more"]);
        Ok(())
    });
}

#[test]
fn rounded_sums_have_the_same_bits_on_every_repeat_and_thread_count() {
    let (xs, list) = (random::<C32>(70_001, 10), below(50, 70_001, 11));
    let sums = |context: &Context| -> Result<Vec<C32>> {
        let totals = scattered(Combiner::Add, &xs, &list, &[C32::ZERO; 50], context)?;
        Ok([totals, scanned(&xs, true, xs.len(), context)?].concat())
    };
    on_every_context(|context| {
        let again = if context.is_host() { host(1, Isa::available()[0]) } else { context.clone() };
        let found = sums(context)?;
        assert!(bits(&found) == bits(&sums(&again)?));
        assert_sum(found[found.len() - 1], widen(&xs));
        Ok(())
    });
}

fn check_sort<P: Primitive>(keys: &[P], context: &Context) -> Result<()> {
    for direction in [Direction::Ascending, Direction::Descending] {
        let is_nan = |key: P| key.partial_cmp(&key).is_none();
        let mut order = Vec::from_iter(0..keys.len() as u32);
        order.sort_by(|&a, &b| {
            let (a, b) = (keys[a as usize], keys[b as usize]);
            let rising = if direction == Direction::Ascending {
                a.partial_cmp(&b)
            } else {
                b.partial_cmp(&a)
            };
            is_nan(a).cmp(&is_nan(b)).then(rising.unwrap_or(Ordering::Equal))
        });
        let (mut sorted, mut permutation) =
            (plain(keys, context)?, plain(&vec![u32::MAX; keys.len()], context)?);
        let sort = context.interface().utils.sort();
        sort.call(direction, &mut sorted.write(context)?, &mut permutation.write_only(context)?)?;
        assert!(permutation.to_vec()? == order, "{} of {} {direction:?}", keys.len(), P::NAME);
        let expected = Vec::from_iter(order.iter().map(|&index| keys[index as usize]));
        assert!(bits(&sorted.to_vec()?) == bits(&expected));
    }
    Ok(())
}

#[test]
fn sorts_are_stable_and_put_nans_last() {
    on_every_context(|context| {
        let special =
            [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1.0, -5e-324];
        for len in [0, 1, 33, 257, 2816, 3840, 3841, 40_001] {
            let mut rng = fastrand::Rng::with_seed(len as u64);
            let words = Vec::from_iter((0..len).map(|_| rng.u64(..)));
            let real =
                |&word: &u64| *special.get(word as usize % 16).unwrap_or(&f64::from_bits(word));
            let reals = Vec::from_iter(words.iter().map(real));
            check_sort(&reals, context)?;
            check_sort(&Vec::from_iter(reals.iter().map(|&real| real as f32)), context)?;
            check_sort(&Vec::from_iter(words.iter().map(|&word| word as i16)), context)?;
            check_sort(bytemuck::cast_slice::<_, i64>(&words), context)?;
            check_sort(
                &Vec::from_iter(words.iter().map(|&word| word as u32 & 0xff00_0f01)),
                context,
            )?;
            check_sort(&vec![7_u32; len], context)?;
        }
        let (mut keys, mut short) = (plain(&[2_u32, 1], context)?, plain(&[9], context)?);
        let sort = context.interface().utils.sort();
        let refused = sort.call(
            Direction::Ascending,
            &mut keys.write(context)?,
            &mut short.write_only(context)?,
        );
        assert_refused(refused, &["permutation of length 2"]);
        assert_eq!((keys.to_vec()?, short.to_vec()?), (vec![2, 1], vec![9]));
        Ok(())
    });
}

#[test]
fn permutations_are_inverted_or_refused() {
    on_every_context(|context| {
        let invert = context.interface().utils.invert_permutation();
        let run = |list: &[u32], inverse: &mut LatticeArray<u32>| {
            invert.call(&plain(list, context)?.read(context)?, &mut inverse.write_only(context)?)
        };
        for len in SIZES {
            let (mut list, mut inverse) =
                (Vec::from_iter(0..len as u32), plain(&vec![u32::MAX; len], context)?);
            fastrand::Rng::with_seed(12).shuffle(&mut list);
            run(&list, &mut inverse)?;
            assert!(inverse.to_vec()?.into_iter().map(|k| list[k as usize]).eq(0..len as u32));
        }
        let mut inverse = plain(&[9; 3], context.host_context())?;
        assert_refused(run(&[2, 1, 2], &mut inverse), &["not a permutation", "lacks 0"]);
        assert_refused(run(&[0, 3, 1], &mut inverse), &["index 3", "position 1"]);
        assert_refused(run(&[0, 1], &mut inverse), &["inverse of length 2"]);
        assert_eq!(inverse.to_vec()?, [9; 3]);
        Ok(())
    });
}
