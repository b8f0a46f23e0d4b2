//! What a kernel's parameters hold while it runs or is traced.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ptr::with_exposed_provenance_mut;

use crate::lanes::MAX_LANES;
use crate::number::{Machine, Reduction};
use crate::{Lanes, Primitive, PrimitiveType, Tensor, Value};

/// What a kernel does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    In,
    Out,
    InOut,
    Around,
    Table,
    Param,
    Uniform,
    Reduce(Reduction),
}

/// All that addressing needs to know of a parameter. A launch compares it with the argument's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    pub role: Role,
    pub primitive: PrimitiveType,
    pub components: usize,
    pub interleaved: bool,
}

impl Signature {
    #[inline(always)]
    pub const fn of<S: Tensor>(role: Role, interleaved: bool) -> Self {
        const { assert!(S::COMPONENTS > 0, "a kernel's tensors cannot be empty") };
        Self { role, primitive: S::Primitive::TYPE, components: S::COMPONENTS, interleaved }
    }

    pub const fn bytes(self) -> usize {
        self.components * self.primitive.bytes()
    }
}

/// Where an argument is.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// On the host, the address of its data. While tracing, its position among the arguments.
    pub address: usize,
    /// For an output, 1 if its stores bypass the caches. For neighbours, the step table's address.
    /// For a table, its last index. For an exact sum, the address of its terms.
    pub detail: usize,
    /// For neighbours, the address that site 0 would have if the halo followed the array's sites.
    pub halo: usize,
    /// Its part of the running chunk's own memory: first an offset, and once bound an address.
    pub local: usize,
}

impl Slot {
    #[inline(always)]
    pub const fn at(address: usize) -> Self {
        Self { address, detail: 0, halo: 0, local: 0 }
    }

    #[inline(always)]
    pub const fn streams(self) -> bool {
        self.detail != 0
    }
}

/// Hands the slots of a host launch to the parameters, in order.
#[derive(Default)]
pub struct Binder<'a> {
    pub slots: &'a [Slot],
    /// Whether each optional parameter has an argument.
    pub given: &'a [bool],
    /// The address of the chunk's partial results.
    pub partials: usize,
    /// The address of the thread's room for gathered neighbours.
    pub scratch: usize,
    /// By how many sites large tensors are prefetched, or 0 if that would gain nothing.
    pub lookahead: usize,
    /// Whether that goes for the arrays that are read in order too.
    pub is_large: bool,
}

impl Binder<'_> {
    #[inline(always)]
    pub fn next_slot(&mut self, role: Role) -> Slot {
        let (&slot, rest) = self.slots.split_first().expect("the launch has checked the arguments");
        self.slots = rest;
        let base = if role == Role::Around { self.scratch } else { self.partials };
        Slot { local: base + slot.local, ..slot }
    }
}

/// Consecutive components of one step of an array.
#[derive(Clone, Copy)]
pub struct Place {
    pub slot: Slot,
    /// The step's first site.
    pub site: usize,
    /// The first component meant.
    pub first: usize,
    /// The components of a whole site.
    pub components: usize,
    pub interleaved: bool,
}

impl Place {
    #[inline(always)]
    pub const fn whole<S: Tensor>(slot: Slot, site: usize, interleaved: bool) -> Self {
        Self { slot, site, first: 0, components: S::COMPONENTS, interleaved }
    }
}

/// The running totals of a reduction, one for each lane. The compiler keeps them in registers.
pub struct Accumulator<S> {
    pub slot: Slot,
    totals: UnsafeCell<MaybeUninit<[S; MAX_LANES]>>,
}

impl<S: Tensor> Accumulator<S> {
    #[inline(always)]
    pub fn new(slot: Slot) -> Self {
        Self { slot, totals: UnsafeCell::new(MaybeUninit::uninit()) }
    }

    #[inline(always)]
    pub fn set<L: Lanes>(&self, totals: Value<S, L>) {
        const { assert!(size_of::<Value<S, L>>() <= size_of::<[S; MAX_LANES]>()) };
        // SAFETY: there is room, and no reference into the cell is ever made.
        unsafe { self.totals.get().cast::<Value<S, L>>().write_unaligned(totals) }
    }

    /// # Safety
    /// The totals have been set with the same lanes.
    #[inline(always)]
    pub unsafe fn get<L: Lanes>(&self) -> Value<S, L> {
        // SAFETY: the caller's promise.
        unsafe { self.totals.get().cast::<Value<S, L>>().read_unaligned() }
    }

    /// Writes one component of the chunk's result.
    ///
    /// # Safety
    /// The slot is that of a running host launch, and `component` is one of `S`.
    #[inline(always)]
    pub unsafe fn publish(&self, component: usize, partial: <S::Primitive as Machine>::Wide) {
        let partials =
            with_exposed_provenance_mut::<<S::Primitive as Machine>::Wide>(self.slot.local);
        // SAFETY: the launch gives each chunk an 8-byte word of its own for each component.
        unsafe { partials.add(component).write(partial) }
    }
}
