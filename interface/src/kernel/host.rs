//! Runs a kernel on the host's threads.
//!
//! The sites are cut into chunks whose size depends on the kernel and the domain alone. Each chunk
//! has its own partial results, which are combined in order, so a reduction gives the same bits
//! on any number of threads.

use std::cell::Cell;
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use smallvec::SmallVec;

use super::bindings::{Data, Entry};
use super::collective::{Pass, Wait, in_passes};
use super::domain::Domain;
use super::exact::{sums_of, with_terms};
use super::launch::Erased;
use super::{Binder, Bindings, Layers, Role, Signature, Slot, order};
use crate::array::ROW_BYTES;
use crate::graph::Graph;
use crate::lanes::MAX_LANES;
use crate::number::{OnPrimitive, Reduction};
use crate::{Context, Isa, Primitive, Result};

/// The part of a launch that one thread runs at a time.
pub(super) struct Chunk<'a> {
    pub binder: Binder<'a>,
    pub sites: Range<usize>,
    pub pass: Pass,
    pub domain: Domain,
}

/// The cost of the sites that a thread computes while memory answers a request.
const LATENCY: usize = 36 << 10;

/// A cache line.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct Row([u64; 8]);

/// The chunks of a launch that costs `total` bytes.
///
/// Their number divides evenly among 2, 4 or 8 threads, so that each has the same sites in every
/// launch. None is above 256 KB, which keeps `f32` sums short.
#[inline]
fn chunk_count(total: usize) -> usize {
    match total.div_ceil(128 << 10) {
        few @ ..=8 => few.next_power_of_two(),
        many => many.div_ceil(2).next_multiple_of(8),
    }
}

/// The cost of a chunk, in bytes, in a loop that costs `total` and is shared whenever it has two.
#[inline]
pub(crate) fn chunk_cost(total: usize) -> usize {
    if total <= 512 << 10 { total } else { total.div_ceil(chunk_count(total)) }
}

/// Lends this thread's memory for `count` words, which start on a cache line. It is kept between
/// calls, so a launch allocates nothing after the first.
#[inline]
pub(crate) fn with_words<R>(count: usize, user: impl FnOnce(&mut [u64]) -> R) -> R {
    thread_local! {
        static SPARE: Cell<Vec<Vec<Row>>> = const { Cell::new(Vec::new()) };
    }
    if count <= 8 {
        return user(&mut Row::default().0[..count]);
    }
    let mut spare = SPARE.take();
    let mut rows = spare.pop().unwrap_or_default();
    SPARE.set(spare);
    rows.resize(rows.len().max(count.div_ceil(8)), Row::default());
    // SAFETY: a row is eight words.
    let result = user(unsafe { std::slice::from_raw_parts_mut(rows.as_mut_ptr().cast(), count) });
    let mut spare = SPARE.take();
    spare.push(rows);
    SPARE.set(spare);
    result
}

pub(super) fn run(
    context: &Context,
    kernel: &dyn Erased,
    graph: &Graph,
    domain: Domain,
    bindings: &mut Bindings<'_>,
    wait: Wait<'_>,
) -> Result<()> {
    let (backend, len) = (context.host_backend(), domain.len());
    let isa = backend.isa();
    let (layers, site_bytes) = match graph.summary.reads_neighbours {
        true => bindings.footprint(),
        false => (Layers::default(), graph.summary.bytes),
    };
    let (bytes, threads) = (len.saturating_mul(site_bytes), backend.threads());
    // Outputs that cannot stay in the caches are not worth reading into them first.
    let streams = bytes > (4 << 20) * threads.max(12);
    // Of data that fits the caches, only neighbours and outputs can be far: in another core's.
    let is_large = bytes > (2 << 20) * threads;
    let lookahead = match graph.summary.reads_neighbours && (is_large || threads > 1) {
        true => (LATENCY / graph.summary.cost).max(1),
        false => 0,
    };
    let columns = layers.columns(site_bytes).filter(|columns| columns.pieces(len) >= 8 * threads);

    let mut slots = SmallVec::<[Slot; 12]>::new();
    let (mut results, mut scratch, mut awaited) = (0, 0, SmallVec::<[_; 12]>::new());
    let mut is_exact = false;
    for entry in &bindings.entries {
        let mut slot = Slot::at(match entry.data {
            Data::Sites(array) | Data::Around(array, ..) | Data::Table(array, _) => {
                entry.locate(array, context)?
            }
            Data::Scalar(array, first) => {
                entry.locate(array, context)? + first * entry.signature.primitive.bytes()
            }
            Data::Value(offset) => bindings.values[offset..].as_ptr().expose_provenance(),
            Data::Result(_) => 0,
        });
        match (entry.signature.role, &entry.data) {
            (Role::Out, _) => {
                slot.detail = usize::from(streams && slot.address.is_multiple_of(ROW_BYTES))
            }
            (Role::Reduce(_), _) => {
                (slot.local, is_exact) = (8 * results, is_exact || sums_of(entry).is_some());
                results += entry.signature.components;
            }
            (_, Data::Around(_, map, _)) => {
                slot.halo = entry
                    .extra
                    .unwrap_or(0)
                    .wrapping_sub(map.halo_start() * entry.signature.bytes());
                let table = map.step_table(kernel.lanes(isa), entry.signature)?;
                (slot.detail, slot.local) =
                    (std::ptr::from_ref(table).expose_provenance(), scratch);
                scratch += table.scratch_bytes();
                awaited.extend(wait.is_some().then(|| (map.clone(), entry.signature)));
            }
            (_, &Data::Table(_, last)) => slot.detail = last,
            _ => {}
        }
        slots.push(slot);
    }
    let mut tables = SmallVec::<[_; 12]>::new();
    for (map, signature) in &awaited {
        tables.push(map.step_table(kernel.lanes(isa), *signature)?);
    }
    bindings.commit(context);

    // A last step that would run past the end of the user's own memory is a chunk by itself.
    let is_unpadded =
        |entry: &Entry<'_>| matches!(entry.data, Data::Sites(array) if array.is_unpadded);
    let ragged = if bindings.entries.iter().any(is_unpadded) { len % kernel.lanes(isa) } else { 0 };
    let len = len - ragged;

    let total_cost = len.saturating_mul(graph.summary.cost);
    let (chunks, chunk_sites) = match chunk_count(total_cost) {
        1 => (1, len),
        count => {
            // The fence after a streamed chunk takes as long as tens of kilobytes do.
            let is_coarse = streams && results == 0 && columns.is_none();
            let count = if is_coarse { count.div_ceil(8) } else { count };
            let sites = len.div_ceil(count).next_multiple_of(ROW_BYTES);
            (len.div_ceil(sites), sites)
        }
    };
    let (passes, rounds) = (1 + usize::from(wait.is_some()), chunks + usize::from(ragged > 0));
    with_words(passes * rounds * results, |partials| {
        let partials_address = partials.as_mut_ptr().expose_provenance();
        in_passes(wait, |pass| {
            let run_chunk = |chunk: usize, slots: &[Slot], mut sites: Range<usize>| {
                if pass == Pass::Boundary {
                    let parts = tables.iter().filter_map(|table| table.boundary_in(&sites));
                    let span = parts.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
                    sites = span.unwrap_or(sites.start..sites.start);
                }
                let partials = partials_address
                    + 8 * results * (chunk + if pass == Pass::Boundary { rounds } else { 0 });
                let run_with = |slots: &[Slot], scratch: usize| {
                    let binder = Binder {
                        slots,
                        given: &bindings.given,
                        partials,
                        lookahead,
                        is_large,
                        scratch,
                    };
                    // SAFETY: the launch has checked the signatures and the domain. Chunks start on
                    // a step and lie apart, and outputs are borrowed exclusively.
                    unsafe {
                        kernel.run(isa, Chunk { binder, sites: sites.clone(), pass, domain })
                    };
                };
                let run = |slots: &[Slot]| {
                    with_words(scratch / 8, |words| {
                        run_with(slots, words.as_mut_ptr().expose_provenance())
                    })
                };
                if is_exact {
                    let steps =
                        sites.start..sites.start + sites.len().next_multiple_of(kernel.lanes(isa));
                    // SAFETY: the caller keeps the sums until the launch is over.
                    unsafe {
                        with_terms(&bindings.entries, slots, (steps, pass), [chunk, rounds], &run)
                    };
                } else if scratch == 0 {
                    run_with(slots, 0);
                } else {
                    run(slots);
                }
                if streams {
                    Isa::finish_streaming();
                }
            };
            let task = |chunks: Range<usize>| {
                // Only partial results need chunks kept apart.
                let joined = if results == 0 { chunks.len().max(1) } else { 1 };
                for chunk in chunks.step_by(joined) {
                    run_chunk(
                        chunk,
                        &slots,
                        chunk * chunk_sites..len.min((chunk + joined) * chunk_sites),
                    )
                }
            };
            if chunks == 1 {
                run_chunk(0, &slots, 0..len)
            } else if let Some(columns) = columns {
                // A piece has the chunks that start in it.
                backend.for_each(columns.pieces(len), &|piece| {
                    let Range { start, end } = columns.piece(piece, len);
                    task(start.div_ceil(chunk_sites)..end.div_ceil(chunk_sites))
                })
            } else {
                let backwards = !streams && order::turn();
                let visit = |index: usize, threads: usize| {
                    let chunk =
                        if backwards { order::mirror(index, chunks, threads) } else { index };
                    task(chunk..chunk + 1)
                };
                if !backend.share(chunks, total_cost, &|index| visit(index, threads)) {
                    (0..chunks).for_each(|index| visit(index, 1));
                }
            }
            if ragged > 0 {
                let sites = len..len + ragged;
                with_padding(&bindings.entries, &slots, sites.clone(), |slots| {
                    run_chunk(chunks, slots, sites)
                });
            }
            Ok(())
        })?;

        for (entry, slot) in bindings.entries.iter_mut().zip(&slots) {
            if let Signature { role: Role::Reduce(op), primitive, .. } = entry.signature {
                primitive.dispatch(Combine {
                    op,
                    partials: &partials[slot.local / 8..],
                    stride: results,
                    target: entry.result_on(context)?,
                });
            }
        }
        Ok(())
    })
}

/// Runs one step with its sites of each unpadded array copied to where a whole step fits.
#[cold]
fn with_padding(
    entries: &[Entry<'_>],
    slots: &[Slot],
    sites: Range<usize>,
    step: impl FnOnce(&[Slot]),
) {
    /// A step of the widest element.
    const WORDS: usize = 2 * MAX_LANES;
    with_words(entries.len() * WORDS, |words| {
        let (mut slots, room) =
            (SmallVec::<[Slot; 12]>::from_slice(slots), words.as_mut_ptr().expose_provenance());
        let mut outputs = SmallVec::<[_; 4]>::new();
        // SAFETY: each range below is the last sites of a plain array, or a part of `words` that is
        // no smaller, and only outputs are written back.
        let copy = |from: usize, to: usize, bytes: usize| unsafe {
            with_exposed_provenance_mut::<u8>(to)
                .copy_from_nonoverlapping(with_exposed_provenance(from), bytes);
        };
        for (index, (entry, slot)) in entries.iter().zip(&mut slots).enumerate() {
            if matches!(entry.data, Data::Sites(array) if array.is_unpadded) {
                let (skipped, bytes) =
                    (sites.start * entry.signature.bytes(), sites.len() * entry.signature.bytes());
                let (own, padded) = (slot.address + skipped, room + 8 * WORDS * index);
                copy(own, padded, bytes);
                outputs.extend((entry.signature.role != Role::In).then_some((padded, own, bytes)));
                *slot = Slot::at(padded.wrapping_sub(skipped));
            }
        }
        step(&slots);
        outputs.into_iter().for_each(|(padded, own, bytes)| copy(padded, own, bytes));
    });
}

/// Combines the chunks' partial results, which are `stride` words apart, into a tensor's bytes.
struct Combine<'a> {
    op: Reduction,
    partials: &'a [u64],
    stride: usize,
    target: &'a mut [u8],
}

impl OnPrimitive for Combine<'_> {
    fn run<P: Primitive>(self) {
        let Self { op, partials, stride, target } = self;
        for (component, bytes) in target.chunks_exact_mut(size_of::<P>()).enumerate() {
            let words = partials[component..].iter().step_by(stride);
            let total = words
                .map(|&word| bytemuck::cast::<u64, P::Wide>(word))
                .reduce(|a, b| op.combine(a, b));
            bytes.copy_from_slice(bytemuck::bytes_of(
                &total.map_or(op.identity(), Primitive::cast::<P>),
            ));
        }
    }
}
