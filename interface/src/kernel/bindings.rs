//! The arguments of one launch, with their types erased.

use std::sync::Arc;

use smallvec::SmallVec;

use super::domain::Domain;
use super::{Layers, NeighbourMap, Role, Signature};
use crate::array::{RawArray, Space};
use crate::ranks::{Packer, Transport};
use crate::{Context, Error, Result};

/// The arguments that a launch has been given so far. See [`Argument`](super::Argument).
#[derive(Default)]
pub struct Bindings<'a> {
    pub(super) entries: SmallVec<[Entry<'a>; 12]>,
    /// The bytes of the plain values.
    pub(super) values: SmallVec<[u8; 64]>,
    /// Whether each optional parameter has an argument.
    pub(super) given: SmallVec<[bool; 16]>,
    pub(super) has_halo: bool,
    pub(super) domain: Option<Domain>,
    pub(super) home: Option<(&'a Context, &'a dyn Space)>,
}

pub(super) struct Entry<'a> {
    pub signature: Signature,
    pub data: Data<'a>,
    /// The address of the halo of neighbours, or for an exact sum that of the array for its terms on
    /// a device, and of its `ExactSums` on the host.
    pub extra: Option<usize>,
}

pub(super) enum Data<'a> {
    Sites(&'a RawArray),
    Around(&'a RawArray, Arc<NeighbourMap>, Packer),
    /// A table, and its last index.
    Table(&'a RawArray, usize),
    /// A plain value, at this offset in the bindings' bytes.
    Value(usize),
    /// A device scalar, at this primitive of an array.
    Scalar(&'a RawArray, usize),
    /// The caller's variable for the result of a reduction.
    Result(&'a mut [u8]),
}

impl<'a> Bindings<'a> {
    #[inline]
    pub(super) fn push(&mut self, signature: Signature, data: Data<'a>) {
        self.entries.push(Entry { signature, data, extra: None });
    }

    /// Checks that an array covers the same sites as those before it.
    #[inline]
    pub(super) fn cover(
        &mut self,
        domain: Domain,
        home: Option<(&'a Context, &'a dyn Space)>,
    ) -> Result<()> {
        if let (Some((_, expected)), Some((_, found))) = (self.home, home)
            && !expected.conforms(found)
        {
            return Err(Error::shape(expected, found));
        }
        self.home = self.home.or(home);
        match *self.domain.get_or_insert(domain) {
            expected if expected == domain => Ok(()),
            expected => {
                // The geometries agree, so this is about the arrays of this rank alone.
                let error = Error::shape(expected, domain);
                self.transport().into_iter().for_each(|ranks| ranks.give_up(&error));
                Err(error)
            }
        }
    }

    /// The ranks that share the launch, unless this one's results need nothing more.
    #[inline]
    pub(super) fn transport(&self) -> Option<&'a dyn Transport> {
        self.home.and_then(|(_, space)| space.transport())
    }

    /// The layers of the kernel's stencils, and the bytes of one site in all its distinct arrays.
    #[inline]
    pub(super) fn footprint(&self) -> (Layers, usize) {
        let (mut layers, mut bytes, mut seen) = (Layers::default(), 0, SmallVec::<[_; 12]>::new());
        for entry in &self.entries {
            if let Data::Around(_, map, _) = &entry.data {
                layers = layers.with(map.layers);
            }
            if let Data::Sites(array) | Data::Around(array, ..) = entry.data
                && !seen.contains(&std::ptr::from_ref(array))
            {
                seen.push(std::ptr::from_ref(array));
                bytes += entry.signature.bytes();
            }
        }
        (layers, bytes)
    }

    /// A context that holds the first array.
    pub(super) fn valid_context(&self) -> Option<&'a Context> {
        self.entries.iter().find_map(|entry| match entry.data {
            Data::Sites(array) | Data::Around(array, ..) => Some(array.valid_context()),
            _ => None,
        })
    }

    /// Makes `context` the only holder of everything that the launch writes.
    #[inline]
    pub(super) fn commit(&self, context: &Context) {
        for entry in &self.entries {
            if let (
                Role::Out | Role::InOut | Role::Reduce(_),
                Data::Sites(array) | Data::Scalar(array, _),
            ) = (entry.signature.role, &entry.data)
            {
                array.commit(context);
            }
        }
    }
}

impl Entry<'_> {
    /// The bytes of a reduction's result on the host, to change.
    #[inline]
    pub fn result_on(&mut self, host: &Context) -> Result<&mut [u8]> {
        match self.data {
            Data::Result(ref mut bytes) => Ok(bytes),
            Data::Scalar(array, first) => {
                let address = array.fetch(host)? + first * self.signature.primitive.bytes();
                array.commit(host);
                // SAFETY: this is a device scalar on the host, of which no other slice is ever held.
                Ok(unsafe {
                    std::slice::from_raw_parts_mut(
                        std::ptr::with_exposed_provenance_mut(address),
                        self.signature.bytes(),
                    )
                })
            }
            _ => Ok(&mut []),
        }
    }

    /// The address on `context` of an array that this entry holds, up to date unless it is about
    /// to be overwritten.
    #[inline]
    pub fn locate(&self, array: &RawArray, context: &Context) -> Result<usize> {
        if self.signature.role == Role::Out { array.reserve(context) } else { array.fetch(context) }
    }
}
