//! Running sums.
//!
//! Both forms sum each tile, scan those totals, and then scan each tile from its start. That reads
//! x twice, but the order of the additions depends on the length alone.

use super::device::{DeviceForm, Source, THREADS};
use super::{Combiner, plain_len};
use crate::{Context, Element, Error, LatticeArray, Primitive, ReadAccess, Result, WriteAccess};

const SOURCE: Source = Source {
    name: "scan",
    arrays: &[("const NUMBER", "x"), ("const NUMBER", "starts"), ("NUMBER", "y")],
    counts: &["x_len", "y_len", "inclusive", "only_totals"],
    body: &[include_str!("block_scan.c"), include_str!("scan.c")],
};

/// The elements of a tile on the host.
const HOST_TILE: usize = 8192;

/// The elements of a device thread. An odd number spreads the threads over the shared banks.
const fn items<T: Element>() -> usize {
    if T::COMPONENTS == 1 { 11 } else { 5 }
}

pub(super) fn scan<T: Element>(
    context: &Context,
    x: &ReadAccess<'_, T>,
    y: &mut WriteAccess<'_, T>,
    inclusive: bool,
) -> Result<()> {
    let (x_len, y_len) = (plain_len("x", x.layout())?, plain_len("y", y.layout())?);
    if y_len != x_len && (inclusive || y_len != x_len + 1) {
        let longer = if inclusive { "" } else { " or one more" };
        return Err(Error::shape(format_args!("y of length {x_len}{longer}"), y.layout()));
    }
    let items = items::<T>() as u64;
    let constants = [("PARTS", T::COMPONENTS as u64), ("ITEMS", items)];
    let form = SOURCE.prepare(context, (T::Primitive::TYPE, Combiner::Add), constants);
    if context.is_host() {
        on_host(context, x.as_slice()?, y.as_mut_slice()?, inclusive);
        return Ok(());
    }
    on_device(context, &form, x.array(), y.array_mut(), inclusive)
}

/// y is plain, and no shorter than x, whose missing elements count as zero.
fn on_device<T: Element>(
    context: &Context,
    form: &DeviceForm<'_>,
    x: &LatticeArray<T>,
    y: &mut LatticeArray<T>,
    inclusive: bool,
) -> Result<()> {
    let (tiles, source) = (y.len().div_ceil(items::<T>() * THREADS), x.raw().fetch(context)?);
    let mut starts = None;
    if tiles > 1 {
        let totals = LatticeArray::<T>::zeros(tiles, context)?;
        let arrays = [source, source, totals.raw().reserve(context)?];
        // SAFETY: there is a total for each tile, and the starts are not read.
        unsafe { form.launch(tiles, &arrays, &[x.len(), 0, 0, 1])? };
        let starts = starts.insert(LatticeArray::zeros(tiles, context)?);
        on_device(context, form, &totals, starts, false)?;
    }
    let arrays =
        [source, starts.as_ref().unwrap_or(x).raw().fetch(context)?, y.raw().reserve(context)?];
    // SAFETY: these are the arrays' lengths, and each tile after the first has a start.
    unsafe { form.launch(tiles, &arrays, &[x.len(), y.len(), inclusive.into(), 0])? };
    y.raw().commit(context);
    Ok(())
}

fn on_host<T: Element>(context: &Context, x: &[T], y: &mut [T], inclusive: bool) {
    let add = |a, b| Combiner::Add.combine::<T>(a, b);
    let tile = |index: usize| x.chunks(HOST_TILE).nth(index).unwrap_or_default();
    let mut starts = vec![T::zeroed(); y.len().div_ceil(HOST_TILE).max(1)];
    context.for_each_chunk(&mut starts[1..], 1, |index, total| {
        // Sums side by side fill a register, and do not wait for one another.
        let mut sums = [T::zeroed(); 16];
        for terms in tile(index).as_chunks::<16>().0 {
            sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = add(*sum, term));
        }
        total[0] = sums.into_iter().fold(T::zeroed(), add);
    });
    for index in 1..starts.len() {
        starts[index] = add(starts[index - 1], starts[index]);
    }
    context.for_each_chunk(y, HOST_TILE, |index, y| {
        let (start, mut sum) = (starts[index], T::zeroed());
        y[0] = start;
        for (y, &x) in y[usize::from(!inclusive)..].iter_mut().zip(tile(index)) {
            sum = add(sum, x);
            *y = add(start, sum);
        }
    });
}
