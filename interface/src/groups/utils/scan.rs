//! Running sums.
//!
//! Both forms sum each tile, scan those totals, and then scan each tile from its start. That reads
//! x twice, on the host the second time from the cache, but the order of the additions depends on
//! the length alone.

use super::device::{DeviceForm, Source, THREADS};
use super::{Combiner, plain_len};
use crate::{
    Context, Element, Error, Isa, LatticeArray, Primitive, ReadAccess, Result, WriteAccess,
};

const SOURCE: Source = Source {
    name: "scan",
    arrays: &[("const NUMBER", "x"), ("const NUMBER", "starts"), ("NUMBER", "y")],
    counts: &["x_len", "y_len", "inclusive", "only_totals"],
    body: &[include_str!("block_scan.c"), include_str!("scan.c")],
};

/// The elements of a tile on the host.
const HOST_TILE: usize = 2048;
/// The bytes of x that a host thread sums before it scans them.
const HOST_ROUND: usize = 256 << 10;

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
    let y = match y.split_first_mut() {
        Some((first, rest)) if !inclusive => {
            *first = T::zeroed();
            rest
        }
        _ => y,
    };
    let (x, backend) = (&x[..y.len()], context.host_backend());
    let tile = |index: usize| x.chunks(HOST_TILE).nth(index).unwrap_or_default();
    let (isa, tiles) = (backend.isa(), y.len().div_ceil(HOST_TILE));
    if tiles <= 1 {
        return scan_tile(isa, T::zeroed(), x, 0, y);
    }
    // In each round a thread scans the tiles that it summed in the last, and sums the next ones.
    let own = HOST_ROUND / (HOST_TILE * size_of::<T>());
    let round = own * backend.threads();
    // A prefetch past the end of x would walk the page tables.
    let ahead = if tiles > round { round * HOST_TILE } else { 0 };
    let (mut starts, mut total) = (vec![T::zeroed(); round], T::zeroed());
    let mut outputs = y.chunks_mut(HOST_TILE);
    for next in (0..tiles + round).step_by(round) {
        let scanned = outputs.by_ref().take(if next == 0 { 0 } else { round }).map(Some);
        let mut tasks =
            Vec::from_iter(starts.iter_mut().zip(scanned.chain(std::iter::repeat_with(|| None))));
        let task = |first: usize, tasks: &mut [(&mut T, Option<&mut [T]>)]| {
            for (k, (start, y)) in (first..).zip(tasks) {
                y.iter_mut()
                    .for_each(|y| scan_tile(isa, **start, tile(next - round + k), ahead, y));
                **start = sum_tile(isa, tile(next + k));
            }
        };
        match tiles > round {
            true => context.for_each_chunk(&mut tasks, own, |k, tasks| task(k * own, tasks)),
            false => task(0, &mut tasks),
        }
        for start in &mut starts {
            (*start, total) = (total, add(total, *start));
        }
    }
}

#[inline(always)]
fn add<T: Element>(a: T, b: T) -> T {
    Combiner::Add.combine(a, b)
}

/// The sum of a whole tile. That of the last is never needed.
fn sum_tile<T: Element>(isa: Isa, x: &[T]) -> T {
    isa.enter(
        #[inline(always)]
        || {
            // Sums side by side fill registers, and do not wait for one another.
            let mut sums = [T::zeroed(); 16];
            for terms in x.as_chunks::<16>().0 {
                for k in 0..16 {
                    sums[k] = add(sums[k], terms[k]);
                }
            }
            sums.into_iter().fold(T::zeroed(), add)
        },
    )
}

/// It asks for the tile that lies `ahead`, so that memory works while it adds.
fn scan_tile<T: Element>(isa: Isa, start: T, x: &[T], ahead: usize, y: &mut [T]) {
    isa.enter(
        #[inline(always)]
        || {
            let ((xs, x_rest), (ys, y_rest)) = (x.as_chunks::<4>(), y.as_chunks_mut::<4>());
            let mut sum = T::zeroed();
            // Only one addition in four waits for the one before.
            for (y, x @ &[a, b, c, d]) in ys.iter_mut().zip(xs) {
                Isa::prefetch(x.as_ptr().wrapping_add(ahead));
                let sums = [a, add(a, b), add(add(a, b), c), add(add(add(a, b), c), d)];
                for k in 0..4 {
                    y[k] = add(start, add(sum, sums[k]));
                }
                sum = add(sum, sums[3]);
            }
            for (y, &x) in y_rest.iter_mut().zip(x_rest) {
                sum = add(sum, x);
                *y = add(start, sum);
            }
        },
    )
}
