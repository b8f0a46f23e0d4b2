//! The kinds of parameter that a kernel can have.
//!
//! A kernel only ever borrows them, and they cannot be cloned, so none outlives its launch.

use std::cell::Cell;
use std::marker::PhantomData;

use super::{Accumulator, Binder, Neighbours, Pass, Role, Signature, Slot};
use crate::array::{Packing, Rows};
use crate::number::Reduction;
use crate::{Element, Lanes, Primitive, Tensor};

/// One parameter, or a tuple of them.
pub trait Parameters: Bind {}

impl<B: Bind> Parameters for B {}

/// A moment in the life of a parameter.
#[derive(Clone, Copy)]
pub enum Phase<'a> {
    /// Before a chunk that starts at this site.
    Start(usize),
    /// Before the stretch that starts at this site, which each parameter may cut short.
    Stretch(usize, &'a Stretch),
    /// After the step that starts at this site.
    StepDone(usize),
    Finish,
}

/// Consecutive steps whose neighbours all lie at the same distances.
pub struct Stretch {
    pub(super) pass: Pass,
    pub end: Cell<usize>,
    pub reads_halo: Cell<bool>,
}

/// How the driver makes and tends parameters. Other crates cannot name it, which seals them.
pub trait Bind: Sized + 'static {
    /// Whether it has an array of 8-byte primitives.
    const WIDE: bool = false;
    /// Whether it has neighbours.
    const AROUND: bool = false;

    /// # Safety
    /// On the host, the binder's next slots are for arguments with these parameters' signatures.
    unsafe fn bind<L: Lanes>(binder: &mut Binder<'_>) -> Self;

    /// # Safety
    /// The lanes are those that bound it, the phases come in order, and a step is in the launch.
    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, _phase: Phase<'_>) {}
}

/// An array with a tensor `S` at each site. The flags say whether it is read and written.
pub struct Sites<S, P, const READ: bool, const WRITE: bool> {
    pub(super) slot: Slot,
    shape: PhantomData<(S, P)>,
}

/// An array that the kernel reads.
pub type In<S, P = Rows> = Sites<S, P, true, false>;
/// An array that the kernel overwrites. A kernel that never sets it is refused.
pub type Out<S, P = Rows> = Sites<S, P, false, true>;
/// An array that the kernel reads and writes.
pub type InOut<S, P = Rows> = Sites<S, P, true, true>;

impl<S: Tensor, P: Packing, const READ: bool, const WRITE: bool> Sites<S, P, READ, WRITE> {
    pub(super) const SIGNATURE: Signature = {
        let is_pair = S::ELEMENTS == 1 && S::COMPONENTS == 2;
        assert!(is_pair || !P::INTERLEAVED, "only complex numbers can be interleaved");
        let role = match (READ, WRITE) {
            (true, true) => Role::InOut,
            (true, false) => Role::In,
            (false, _) => Role::Out,
        };
        Signature::of::<S>(role, P::INTERLEAVED)
    };
}

impl<S: Tensor, P: Packing, const READ: bool, const WRITE: bool> Bind for Sites<S, P, READ, WRITE> {
    const WIDE: bool = size_of::<S::Primitive>() == 8;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(binder: &mut Binder<'_>) -> Self {
        Self { slot: L::bind(Self::SIGNATURE, binder), shape: PhantomData }
    }
}

/// An array that the kernel reads at the points of a stencil.
pub struct Around<S> {
    pub(super) neighbours: Neighbours,
    shape: PhantomData<S>,
}

impl<S: Tensor> Around<S> {
    pub(super) const SIGNATURE: Signature = Signature::of::<S>(Role::Around, false);
}

impl<S: Tensor> Bind for Around<S> {
    const WIDE: bool = size_of::<S::Primitive>() == 8;
    const AROUND: bool = true;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(binder: &mut Binder<'_>) -> Self {
        Self { neighbours: Neighbours::new(L::bind(Self::SIGNATURE, binder)), shape: PhantomData }
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        // SAFETY: the caller's promise.
        unsafe { L::tend_neighbours::<S>(&self.neighbours, phase) }
    }
}

/// A plain array that the kernel reads at any index.
pub struct Table<T> {
    pub(super) slot: Slot,
    element: PhantomData<T>,
}

impl<T: Element> Table<T> {
    pub(super) const SIGNATURE: Signature =
        Signature::of::<T>(Role::Table, T::Packing::INTERLEAVED);
}

impl<T: Element> Bind for Table<T> {
    #[inline(always)]
    unsafe fn bind<L: Lanes>(binder: &mut Binder<'_>) -> Self {
        Self { slot: L::bind(Self::SIGNATURE, binder), element: PhantomData }
    }
}

/// One tensor for all sites. The flag says whether it lives in the context's memory.
pub struct Broadcast<S, const RESIDENT: bool> {
    pub(super) slot: Slot,
    pub(super) value: S,
}

/// A value from the host, the same at every site. A new value compiles nothing.
pub type Param<S> = Broadcast<S, false>;
/// A [`DeviceScalar`](crate::DeviceScalar), the same at every site.
pub type Uniform<T> = Broadcast<T, true>;

impl<S: Tensor, const RESIDENT: bool> Broadcast<S, RESIDENT> {
    pub(super) const SIGNATURE: Signature =
        Signature::of::<S>(if RESIDENT { Role::Uniform } else { Role::Param }, false);
}

impl<S: Tensor, const RESIDENT: bool> Bind for Broadcast<S, RESIDENT> {
    #[inline(always)]
    unsafe fn bind<L: Lanes>(binder: &mut Binder<'_>) -> Self {
        let slot = L::bind(Self::SIGNATURE, binder);
        // SAFETY: the slot has just been bound for an `S`.
        Self { slot, value: unsafe { L::read_uniform(slot) } }
    }
}

/// A result over all sites, combined by `O`.
pub struct Total<S, O> {
    pub(super) accumulator: Accumulator<S>,
    operation: PhantomData<O>,
}

/// A reduction as a type, for the tensors that it makes sense on.
pub trait Combine<S>: 'static {
    #[doc(hidden)]
    const REDUCTION: Reduction;
}

/// The reduction of a [`Sum`].
pub struct Adding;
/// The reduction of a [`Min`].
pub struct Least;
/// The reduction of a [`Max`].
pub struct Greatest;

impl<S: Tensor> Combine<S> for Adding {
    const REDUCTION: Reduction = Reduction::Sum;
}

impl<P: Primitive> Combine<P> for Least {
    const REDUCTION: Reduction = Reduction::Min;
}

impl<P: Primitive> Combine<P> for Greatest {
    const REDUCTION: Reduction = Reduction::Max;
}

/// The sum over all sites. Its order is fixed, so repeats and thread counts give the same bits.
pub type Sum<S> = Total<S, Adding>;
/// The least value over all sites, or a NaN if there is one. Over no sites it is the greatest
/// value of the type.
pub type Min<P> = Total<P, Least>;
/// The greatest value over all sites, or a NaN if there is one. Over no sites it is the least
/// value of the type.
pub type Max<P> = Total<P, Greatest>;

impl<S: Tensor, O: Combine<S>> Total<S, O> {
    pub(super) const SIGNATURE: Signature = Signature::of::<S>(Role::Reduce(O::REDUCTION), false);
}

impl<S: Tensor, O: Combine<S>> Bind for Total<S, O> {
    #[inline(always)]
    unsafe fn bind<L: Lanes>(binder: &mut Binder<'_>) -> Self {
        Self {
            accumulator: Accumulator::new(L::bind(Self::SIGNATURE, binder)),
            operation: PhantomData,
        }
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        match phase {
            Phase::Start(_) => L::start_reduction(O::REDUCTION, &self.accumulator),
            Phase::Stretch(..) => {}
            // SAFETY: the caller's promise.
            Phase::StepDone(site) => unsafe { L::keep_terms(&self.accumulator, site) },
            // SAFETY: the caller's promise.
            Phase::Finish => unsafe { L::finish_reduction(O::REDUCTION, &self.accumulator) },
        }
    }
}
