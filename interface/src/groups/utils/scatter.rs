//! Stores at listed indexes, which may repeat.
//!
//! No element is ever written by two threads, so nothing is atomic and a repeat gives the same
//! bits. On the host each thread owns a range of y. A device sorts the indexes, unless they are.

use super::device::{DeviceForm, Source, THREADS};
use super::indexes::{check_range, is_sorted};
use super::sort::DeviceSort;
use super::{Combiner, check_indexable, plain_len};
use crate::{Context, Element, Error, LatticeArray, Primitive, ReadAccess, Result, WriteAccess};

const SOURCE: Source = Source {
    name: "scatter",
    arrays: &[
        ("const u32", "targets"),
        ("const u32", "sources"),
        ("const NUMBER", "x"),
        ("NUMBER", "y"),
        ("u32", "carried_targets"),
        ("NUMBER", "carried"),
    ],
    counts: &["len", "is_permuted"],
    body: &[include_str!("scatter.c")],
};

/// The most values that one device thread combines.
const PIECE: usize = 128;
/// The fewest values that are worth a host thread.
const CHUNK: usize = 16 << 10;

pub(super) fn scatter<T: Element>(
    context: &Context,
    combiner: Combiner,
    x: &ReadAccess<'_, T>,
    indexes: &ReadAccess<'_, u32>,
    y: &mut WriteAccess<'_, T>,
) -> Result<()> {
    let (len, y_len) = (plain_len("x", x.layout())?, plain_len("y", y.layout())?);
    if plain_len("the indexes", indexes.layout())? != len {
        return Err(Error::shape(
            format_args!("an index for each of {len} values"),
            indexes.layout(),
        ));
    }
    combiner.check::<T>()?;
    check_indexable("the length of an array in a scatter", len.max(y_len))?;
    check_range(context, indexes, y_len)?;
    let constants =
        [("PARTS", T::COMPONENTS as u64), ("PIECE", PIECE as u64), ("NOWHERE", u32::MAX.into())];
    let form = SOURCE.prepare(context, (T::Primitive::TYPE, combiner), constants);
    let (is_sorted, y) = (is_sorted(context, indexes)?, y.array_mut());
    if context.is_host() {
        on_host(
            context,
            combiner,
            x.as_slice()?,
            (indexes.as_slice()?, is_sorted),
            y.as_mut_slice()?,
        );
        return Ok(());
    }
    if is_sorted {
        // SAFETY: the indexes have been checked.
        return unsafe { on_device(context, &form, (indexes.array(), None), x.array(), y) };
    }
    let (mut targets, mut sources) =
        (LatticeArray::zeros(len, context)?, LatticeArray::zeros(len, context)?);
    let bits = usize::BITS - (y_len - 1).leading_zeros();
    DeviceSort::prepare(context).run(0, bits, Some(indexes.array()), &mut targets, &mut sources)?;
    // SAFETY: the indexes have been checked, and the sources are a permutation.
    unsafe { on_device(context, &form, (&targets, Some(&sources)), x.array(), y) }
}

/// Combines the values x[sources[k]], or x[k], into y[targets[k]].
///
/// # Safety
/// Equal targets are neighbours, each is in y or is `u32::MAX` for none, and each has its value.
unsafe fn on_device<T: Element>(
    context: &Context,
    form: &DeviceForm<'_>,
    (targets, sources): (&LatticeArray<u32>, Option<&LatticeArray<u32>>),
    x: &LatticeArray<T>,
    y: &mut LatticeArray<T>,
) -> Result<()> {
    // All memory comes first, so that the lack of it leaves y as it was.
    let (mut carried, mut len) = (Vec::new(), targets.len());
    while len > 1 || carried.is_empty() {
        len = len.div_ceil(PIECE);
        carried.push((LatticeArray::zeros(len, context)?, LatticeArray::zeros(len, context)?));
    }
    let target = y.write(context)?.address()?;
    let (mut targets, mut sources, mut x) = (targets, sources, x);
    for (next_targets, next) in &carried {
        let arrays = [
            targets.raw().fetch(context)?,
            sources.unwrap_or(targets).raw().fetch(context)?,
            x.raw().fetch(context)?,
            target,
            next_targets.raw().fetch(context)?,
            next.raw().fetch(context)?,
        ];
        let len = targets.len();
        // SAFETY: the caller's promise holds for what is carried too, which has room for each piece.
        unsafe { form.launch(len.div_ceil(THREADS), &arrays, &[len, sources.is_some().into()])? };
        (targets, sources, x) = (next_targets, None, next);
    }
    Ok(())
}

fn on_host<T: Element>(
    context: &Context,
    combiner: Combiner,
    x: &[T],
    (indexes, is_sorted): (&[u32], bool),
    y: &mut [T],
) {
    let threads = context.host_backend().threads().min(x.len().div_ceil(CHUNK)).max(1);
    let chunk_len = y.len().div_ceil(threads);
    context.for_each_chunk(y, chunk_len, |chunk, y| {
        let (first, len) = ((chunk * chunk_len) as u32, y.len() as u32);
        if is_sorted || threads == 1 {
            let end = |limit| indexes.partition_point(|&index| index < limit);
            let own = end(first)..end(first + len);
            let pairs = indexes[own.clone()].iter().zip(&x[own]);
            return store(combiner, first, pairs, y);
        }
        // Picking this thread's values without a branch keeps many cache misses in flight.
        let mut own = [0; 1024];
        for (batch, batch_indexes) in indexes.chunks(own.len()).enumerate() {
            let mut count = 0;
            for (k, index) in batch_indexes.iter().enumerate() {
                own[count] = batch * own.len() + k;
                count += usize::from(index.wrapping_sub(first) < len);
            }
            store(combiner, first, own[..count].iter().map(|&k| (&indexes[k], &x[k])), y);
        }
    });
}

/// Combines values into the part of y that starts at `first`.
#[inline(always)]
fn store<'a, T: Element>(
    combiner: Combiner,
    first: u32,
    pairs: impl Iterator<Item = (&'a u32, &'a T)>,
    y: &mut [T],
) {
    let mut put = |combiner: Combiner, (&index, &value): (&u32, &T)| {
        let y = &mut y[(index - first) as usize];
        *y = combiner.combine(*y, value);
    };
    // The usual two get loops of their own.
    match combiner {
        Combiner::Replace => pairs.for_each(|pair| put(Combiner::Replace, pair)),
        Combiner::Add => pairs.for_each(|pair| put(Combiner::Add, pair)),
        _ => pairs.for_each(|pair| put(combiner, pair)),
    }
}
