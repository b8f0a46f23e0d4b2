//! The terms of a reproducible sum, which a kernel stores and the host adds exactly.

use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use smallvec::SmallVec;

use super::bindings::Entry;
use super::{Pass, Role, Signature, Slot, with_words};
use crate::array::RawArray;
use crate::lanes::MAX_LANES;
use crate::ranks::{ExactSums, Partial};
use crate::{Context, Layout, PrimitiveType, Result};

/// The sites that are worth a host thread.
const SHARE: usize = 8192;

/// One exact sum of a launch.
pub(super) struct Exact {
    sums: Box<ExactSums>,
    /// Where a device stores its terms. The host adds each chunk's while they are in its cache.
    terms: Option<RawArray>,
}

impl Exact {
    pub fn new(
        context: &Context,
        signature: Signature,
        sites: usize,
        lanes: usize,
    ) -> Result<Self> {
        let (host, bytes) =
            (context.host_backend(), sites.next_multiple_of(MAX_LANES) * signature.bytes());
        let shares = host.threads().min(1 + sites / SHARE);
        let zeros =
            || RawArray::zeros::<u32>(Layout::Plain { len: bytes / size_of::<u32>() }, context);
        Ok(Self {
            sums: Box::new(ExactSums::new(shares, signature.components, lanes, host.isa())),
            terms: (!context.is_host()).then(zeros).transpose()?,
        })
    }

    /// What the launch is given as the entry's `extra`.
    pub fn address(&self, context: &Context) -> Result<usize> {
        let sums = std::ptr::from_ref(&*self.sums).expose_provenance();
        self.terms.as_ref().map_or(Ok(sums), |terms| terms.reserve(context))
    }

    pub fn partials(self, host: &Context, signature: Signature) -> Result<Vec<Partial>> {
        if let Some(terms) = &self.terms {
            let (address, chunk) =
                (with_exposed_provenance_mut(terms.fetch(host)?), SHARE * signature.bytes());
            // SAFETY: this is the host copy of an array that nothing else uses.
            let bytes = unsafe { std::slice::from_raw_parts_mut(address, terms.data_bytes) };
            let (sums, parts) = (&self.sums, bytes.len().div_ceil(chunk));
            host.for_each_chunk(bytes, chunk, |part, bytes| {
                add(sums, signature, [part, parts], bytes)
            });
        }
        Ok(self.sums.partials())
    }
}

fn add(sums: &ExactSums, signature: Signature, part: [usize; 2], terms: &mut [u8]) {
    match signature.primitive {
        PrimitiveType::F32 => sums.add::<f32>(part, bytemuck::cast_slice_mut(terms)),
        _ => sums.add::<f64>(part, bytemuck::cast_slice_mut(terms)),
    }
}

/// The address of an entry's sums, on the host.
#[inline]
pub(super) fn sums_of(entry: &Entry<'_>) -> Option<usize> {
    entry.extra.filter(|_| matches!(entry.signature.role, Role::Reduce(_)))
}

/// Lets `run` store the terms of some whole `steps` of sites, and adds them to their sums.
///
/// # Safety
/// The launch is on the host, and the [`Exact`]s of its entries are alive.
pub(super) unsafe fn with_terms(
    entries: &[Entry<'_>],
    slots: &[Slot],
    (steps, pass): (Range<usize>, Pass),
    part: [usize; 2],
    run: &dyn Fn(&[Slot]),
) {
    let exact = || {
        entries
            .iter()
            .enumerate()
            .filter_map(|(k, entry)| Some((k, entry.signature, sums_of(entry)?)))
    };
    let words = |signature: Signature| (steps.len() * signature.bytes()).div_ceil(8);
    with_words(exact().map(|(_, signature, _)| words(signature)).sum(), |mut room| {
        if pass != Pass::All {
            room.fill(0);
        }
        let (mut slots, mut address) =
            (SmallVec::<[Slot; 12]>::from_slice(slots), room.as_mut_ptr().expose_provenance());
        for (k, signature, _) in exact() {
            slots[k].detail = address.wrapping_sub(steps.start * signature.bytes());
            address += 8 * words(signature);
        }
        run(&slots);
        for (_, signature, sums) in exact() {
            let own = bytemuck::cast_slice_mut(
                room.split_off_mut(..words(signature)).unwrap_or_default(),
            );
            // SAFETY: the caller's promise.
            add(
                unsafe { &*with_exposed_provenance(sums) },
                signature,
                part,
                &mut own[..steps.len() * signature.bytes()],
            );
        }
    });
}
