//! A launch that involves other ranks or a border: halos before it, and reductions after.

use std::sync::Arc;

use smallvec::SmallVec;

use super::bindings::{Data, Entry};
use super::exact::Exact;
use super::{Bindings, Role};
use crate::array::RawArray;
use crate::number::{OnPrimitive, Reduction};
use crate::ranks::{ExactSum, Exchange, Halo, Partial, Transport};
use crate::{Context, Primitive, Result};

/// The sites that one run of a kernel visits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pass {
    All,
    /// Those that read no halo, while it is on its way.
    Interior,
    /// The others.
    Boundary,
}

/// Waits for the halos, between the two passes.
pub(super) type Wait<'a> = Option<&'a mut dyn FnMut() -> Result<()>>;

/// Calls `run` for each pass of a launch.
#[inline]
pub(super) fn in_passes(wait: Wait<'_>, mut run: impl FnMut(Pass) -> Result<()>) -> Result<()> {
    let Some(wait) = wait else { return run(Pass::All) };
    run(Pass::Interior)?;
    wait()?;
    run(Pass::Boundary)
}

/// Runs `local`, which is the launch on this rank over `len` sites in steps of `lanes`.
pub(super) fn run<'a>(
    context: &Context,
    transport: Option<&dyn Transport>,
    (len, lanes): (usize, usize),
    bindings: &mut Bindings<'a>,
    local: impl FnOnce(&mut Bindings<'a>, Wait<'_>) -> Result<()>,
) -> Result<()> {
    let mut exchanges = SmallVec::<[(&RawArray, Arc<Halo>, Exchange<'_>); 8]>::new();
    let mut terms = SmallVec::<[Option<Exact>; 4]>::new();
    // Only a thread that holds this takes several halos' locks, so none can wait for another.
    static SEVERAL: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let has_halo =
        |entry: &&Entry<'_>| matches!(&entry.data, Data::Around(_, map, _) if map.halo().is_some());
    let _several = (bindings.entries.iter().filter(has_halo).count() > 1).then(|| SEVERAL.lock());

    for entry in &mut bindings.entries {
        if let Data::Around(array, ref map, packer) = entry.data
            && let Some(halo) = map.halo()
        {
            let known = exchanges.iter().position(|(other, plan, _)| {
                std::ptr::eq(*other, array) && Arc::ptr_eq(plan, halo)
            });
            if known.is_none() {
                exchanges.push((
                    array,
                    halo.clone(),
                    Exchange::start(halo, array, packer, context)?,
                ));
            }
            entry.extra =
                Some(exchanges[known.unwrap_or(exchanges.len() - 1)].2.slots().reserve(context)?);
        } else if let Role::Reduce(op) = entry.signature.role {
            let is_exact = op == Reduction::Sum
                && entry.signature.primitive.is_real()
                && transport.is_some_and(Transport::is_reproducible);
            let exact =
                is_exact.then(|| Exact::new(context, entry.signature, len, lanes)).transpose()?;
            entry.extra = exact.as_ref().map(|exact| exact.address(context)).transpose()?;
            terms.push(exact);
        }
    }

    let is_under_way = exchanges.iter().any(|(.., exchange)| exchange.is_under_way());
    let mut finish = || exchanges.iter_mut().try_for_each(|(.., exchange)| exchange.finish());
    if is_under_way {
        local(bindings, Some(&mut finish))?
    } else {
        finish().and_then(|()| local(bindings, None))?
    }
    drop(exchanges);
    match transport {
        Some(transport) if !terms.is_empty() => {
            reduce(context.host_context(), transport, bindings, &mut terms)
        }
        _ => Ok(()),
    }
}

/// Replaces this rank's results by those of all ranks, in one message.
fn reduce(
    host: &Context,
    transport: &dyn Transport,
    bindings: &mut Bindings<'_>,
    terms: &mut [Option<Exact>],
) -> Result<()> {
    let mut partials = SmallVec::<[Partial; 8]>::new();
    let reductions = |entry: &&mut Entry<'_>| matches!(entry.signature.role, Role::Reduce(_));
    let is_exact = SmallVec::<[bool; 4]>::from_iter(terms.iter().map(Option::is_some));
    for (entry, terms) in bindings.entries.iter_mut().filter(reductions).zip(terms) {
        let (Role::Reduce(op), signature) = (entry.signature.role, entry.signature) else {
            continue;
        };
        match (terms.take(), signature.primitive) {
            (Some(exact), _) => partials.extend(exact.partials(host, signature)?),
            (None, primitive) => primitive.dispatch(Read {
                op,
                bytes: entry.result_on(host)?,
                partials: &mut partials,
            }),
        }
    }
    transport.all_reduce(&mut partials)?;

    let mut rest = partials.as_slice();
    for (entry, is_exact) in bindings.entries.iter_mut().filter(reductions).zip(is_exact) {
        let (primitive, width) =
            (entry.signature.primitive, if is_exact { ExactSum::PARTIALS } else { 1 });
        let own = rest.split_off(..entry.signature.components * width).unwrap_or_default();
        for (bytes, own) in
            entry.result_on(host)?.chunks_exact_mut(primitive.bytes()).zip(own.chunks_exact(width))
        {
            let partial =
                own.try_into().map_or(own[0], |digits| Partial::sum(ExactSum::round(digits)));
            primitive.dispatch(Write { partial, bytes });
        }
    }
    Ok(())
}

struct Read<'a> {
    op: Reduction,
    bytes: &'a [u8],
    partials: &'a mut SmallVec<[Partial; 8]>,
}

impl OnPrimitive for Read<'_> {
    fn run<P: Primitive>(self) {
        let values = self.bytes.chunks_exact(size_of::<P>()).map(bytemuck::pod_read_unaligned::<P>);
        self.partials.extend(values.map(|value| Partial::new(self.op, value)));
    }
}

struct Write<'a> {
    partial: Partial,
    bytes: &'a mut [u8],
}

impl OnPrimitive for Write<'_> {
    fn run<P: Primitive>(self) {
        self.bytes.copy_from_slice(bytemuck::bytes_of(&self.partial.value::<P>()));
    }
}
