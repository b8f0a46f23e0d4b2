//! The halo of one array: its buffers, and the exchange that refreshes them.

use std::sync::{Arc, Weak};

use parking_lot::{ArcMutexGuard, Mutex, RawMutex};
use smallvec::SmallVec;

use super::halo::Segment;
use super::{Halo, Message};
use crate::array::{Packing, RawArray, Rows, View, ViewMut, row_sites};
use crate::backend::Event;
use crate::kernel::{Around, In, Neighbourhood, Out, Table};
use crate::{
    Complex, Context, Element, Error, Kernel, Lanes, LatticeArray, Layout, Primitive, Result, Site,
    Tensor, Value,
};

/// The halos that one array keeps, the most recently used last.
#[derive(Default)]
pub(crate) struct GhostCache(Mutex<Vec<Kept>>);

type Kept = (Weak<Halo>, Context, Arc<Mutex<Ghosts>>);

/// Enough for a shift each way in 8 directions.
const KEPT: usize = 16;

/// The buffers of one halo of one array, on one context.
struct Ghosts {
    outgoing: RawArray,
    /// `None` if the halo is local, and so is `outgoing` itself.
    incoming: Option<RawArray>,
    /// The halo's factors, in the array's type.
    factors: RawArray,
    /// Whether messages go straight from and to the device.
    is_direct: bool,
    /// The version of the array that was last packed.
    version: Option<u64>,
}

/// What an exchange needs to know of an array's type.
#[derive(Clone, Copy)]
pub(crate) struct Packer {
    allocate: fn(&Halo, &Context) -> Result<Ghosts>,
    pack: fn(&Halo, &RawArray, &Ghosts, &Context) -> Result<()>,
    site_bytes: usize,
    /// A message is a multiple of this many sites.
    group: usize,
}

impl Packer {
    pub fn aosoa<S: Tensor>() -> Self {
        Self {
            allocate: |halo, context| Ghosts::new::<S::Element>(halo, Layout::aosoa::<S>, context),
            pack: |halo, array, ghosts, context| {
                let map = halo.map.clone().expect("a neighbour map has checked its halo");
                let factors = View::<S::Element, Rows>::of(&ghosts.factors);
                let (out, sites) = (
                    ViewMut(View::<S, Rows>::of(&ghosts.outgoing)),
                    Neighbourhood { view: View::<S>::of(array), map },
                );
                context.launch::<S, _>(
                    &PackSites { has_factors: !halo.codes.is_empty() },
                    (out, sites, &halo.codes, factors),
                )
            },
            site_bytes: size_of::<S>(),
            group: row_sites::<S::Primitive>(),
        }
    }

    pub fn plain<T: Element>() -> Self {
        Self {
            allocate: |halo, context| Ghosts::new::<T>(halo, |len| Layout::Plain { len }, context),
            pack: |halo, array, ghosts, context| {
                let (out, table) =
                    (ViewMut(View::of(&ghosts.outgoing)), LatticeArray::<T>::from_raw(array));
                context.launch::<(T, T::Packing), _>(&PackElements, (out, table, &halo.sites))
            },
            site_bytes: size_of::<T>(),
            group: 1,
        }
    }
}

impl Ghosts {
    fn new<T: Element>(
        halo: &Halo,
        layout: fn(usize) -> Layout,
        context: &Context,
    ) -> Result<Self> {
        let factors: Result<Vec<T>> = halo.factors.iter().map(|&factor| element(factor)).collect();
        let factors = LatticeArray::from_slice(&factors?, context)?.into_raw();
        let (outgoing, incoming) = (layout(halo.sites.len()), layout(halo.slots()));
        if halo.is_local() {
            return Ok(Self {
                outgoing: RawArray::zeros::<T>(outgoing, context)?,
                incoming: None,
                factors,
                is_direct: false,
                version: None,
            });
        }
        let is_accepted = halo.transport.accepts_device_memory();
        let shareable =
            |layout| if is_accepted { RawArray::shareable::<T>(layout, context) } else { Ok(None) };
        let (outgoing, incoming, is_direct) = match (shareable(outgoing)?, shareable(incoming)?) {
            (Some(outgoing), Some(incoming)) => (outgoing, incoming, true),
            _ => (
                RawArray::zeros::<T>(outgoing, context)?,
                RawArray::zeros::<T>(incoming, context.host_context())?,
                false,
            ),
        };
        Ok(Self { outgoing, incoming: Some(incoming), factors, is_direct, version: None })
    }
}

/// A border's factor in an array's type.
fn element<T: Element>(factor: Complex<f64>) -> Result<T> {
    if factor.im != 0.0 && T::COMPONENTS == 1 {
        return Err(Error::invalid(format_args!(
            "an array of {} cannot be multiplied by {factor}",
            T::NAME
        )));
    }
    let part = |part: f64| {
        if T::Primitive::TYPE.is_real() {
            part.cast()
        } else {
            (part as i64).cast::<T::Primitive>()
        }
    };
    Ok(bytemuck::cast_slice(&[part(factor.re), part(factor.im)])[0])
}

impl GhostCache {
    fn get(
        &self,
        halo: &Arc<Halo>,
        packer: Packer,
        context: &Context,
    ) -> Result<Arc<Mutex<Ghosts>>> {
        let mut kept = self.0.lock();
        kept.retain(|(plan, ..)| plan.strong_count() > 0);
        let index = kept.iter().position(|(plan, holder, _)| {
            plan.as_ptr() == Arc::as_ptr(halo) && holder.shares_memory(context)
        });
        let ghosts = match index {
            Some(index) => kept.remove(index).2,
            None => Arc::new(Mutex::new((packer.allocate)(halo, context)?)),
        };
        if halo.is_kept {
            kept.push((Arc::downgrade(halo), context.clone(), ghosts.clone()));
        }
        if kept.len() > KEPT {
            kept.remove(0);
        }
        Ok(ghosts)
    }
}

/// A refresh of one halo. The buffers are its own until it is dropped.
pub(crate) struct Exchange<'a> {
    ghosts: ArcMutexGuard<RawMutex, Ghosts>,
    messages: Option<Box<dyn Event>>,
    context: &'a Context,
}

impl<'a> Exchange<'a> {
    /// Packs what has changed, and starts the messages.
    pub fn start(
        halo: &Arc<Halo>,
        array: &RawArray,
        packer: Packer,
        context: &'a Context,
    ) -> Result<Self> {
        let mut ghosts = array.ghosts.get(halo, packer, context)?.lock_arc();
        if ghosts.version != Some(array.version()) && !halo.sends.is_empty() {
            (packer.pack)(halo, array, &ghosts, context)?;
        }
        ghosts.version = Some(array.version());
        let Some(incoming) = &ghosts.incoming else {
            return Ok(Self { ghosts, messages: None, context });
        };

        let place = if ghosts.is_direct { context } else { context.host_context() };
        if ghosts.is_direct {
            // The packing, and the kernels that read the last halo.
            context.synchronize()?;
        }
        // A prefetch pins the host's buffer.
        let from = ghosts.outgoing.prefetch(place).and_then(|_| ghosts.outgoing.fetch(place))?;
        let to = incoming.fetch(place)?;
        incoming.commit(place);
        let messages = |segments: &[Segment], address: usize| -> Result<SmallVec<[Message; 16]>> {
            let message = |&Segment { rank, start, len }: &Segment| {
                let bytes = len.next_multiple_of(packer.group) * packer.site_bytes;
                Error::check_limit(
                    "the size of a halo message in bytes",
                    bytes as u128,
                    Message::MAX_BYTES as u128,
                )?;
                Ok(Message { rank, address: address + start * packer.site_bytes, bytes })
            };
            segments.iter().map(message).collect()
        };
        let (sends, receives) = (messages(&halo.sends, from)?, messages(&halo.receives, to)?);
        // SAFETY: the segments lie in the buffers, which end in whole groups. The lock keeps others
        // from them until the messages have been waited for, at the latest when this is dropped.
        let messages = Some(unsafe { halo.transport.start(&sends, &receives)? });
        Ok(Self { ghosts, messages, context })
    }

    /// Whether [`finish`](Self::finish) has anything to wait for.
    pub fn is_under_way(&self) -> bool {
        self.messages.is_some()
    }

    /// Waits for the messages, and brings the halo to the context.
    pub fn finish(&mut self) -> Result<()> {
        self.messages.take().map_or(Ok(()), |messages| messages.wait())?;
        self.slots().prefetch(self.context).and_then(|_| self.slots().fetch(self.context)).map(drop)
    }

    /// The halo, which may be read once the exchange has finished.
    pub fn slots(&self) -> &RawArray {
        self.ghosts.incoming.as_ref().unwrap_or(&self.ghosts.outgoing)
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        // A transport that fails ends the job, so there is nobody to tell.
        let _ = self.messages.take().map(|messages| messages.wait());
    }
}

#[derive(Clone, PartialEq, Eq)]
struct PackSites {
    has_factors: bool,
}

impl<S: Tensor> Kernel<S> for PackSites {
    type Parameters = (Out<S>, Around<S>, Table<u32>, Table<S::Element>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, array, codes, factors): &Self::Parameters) {
        let mut value = s.neighbour(array, 0);
        if self.has_factors {
            // Factors of 1 and 0 are not multiplied by, which would turn an infinity into a NaN.
            let code = s.look_up(codes, s.index());
            let other = code
                .equal(Value::constant(1))
                .select(Value::zero(), value.scale(s.look_up(factors, code.cast())));
            value = code.equal(Value::zero()).select(value, other);
        }
        s.set(out, value);
    }
}

#[derive(Clone, PartialEq, Eq)]
struct PackElements;

impl<T: Element, P: Packing> Kernel<(T, P)> for PackElements {
    type Parameters = (Out<T, P>, Table<T>, In<u32>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, array, sites): &Self::Parameters) {
        s.set(out, s.look_up(array, s.get(sites).cast()));
    }
}
