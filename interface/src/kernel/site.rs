//! A kernel's access to its parameters.

use std::cell::Cell;
use std::marker::PhantomData;

use super::parameters::{Around, Bind, Broadcast, Combine, Phase, Sites, Stretch, Table, Total};
use super::{Binder, Kernel, Pass, Place};
use crate::array::{Packing, Rows};
use crate::lanes::{Bits, is_small};
use crate::{Element, Lanes, SiteVector, Tensor, Value};

/// The sites that a kernel is computing, one in each lane.
pub struct Site<L> {
    first: usize,
    /// The lanes that are not padding; all bits are set if none is.
    active: Bits,
    /// Whether the kernel reads neighbours. The processor prefetches for any other by itself.
    reads_neighbours: bool,
    /// As in the [`Binder`].
    lookahead: usize,
    is_large: bool,
    lanes: PhantomData<(L, *const ())>,
}

/// A parameter that [`Site::get`] reads.
pub trait Readable: Bind {
    /// What it holds.
    type Tensor: Tensor;

    #[doc(hidden)]
    fn read<L: Lanes>(&self, site: &Site<L>) -> Value<Self::Tensor, L>;
}

impl<S: Tensor, P: Packing, const WRITE: bool> Readable for Sites<S, P, true, WRITE> {
    type Tensor = S;

    #[inline(always)]
    fn read<L: Lanes>(&self, site: &Site<L>) -> Value<S, L> {
        site.load(Place::whole::<S>(self.slot, site.first, P::INTERLEAVED))
    }
}

impl<S: Tensor, const RESIDENT: bool> Readable for Broadcast<S, RESIDENT> {
    type Tensor = S;

    #[inline(always)]
    fn read<L: Lanes>(&self, _: &Site<L>) -> Value<S, L> {
        Value::<S, L>::enter(
            #[inline(always)]
            || L::uniform(self.slot, &self.value),
        )
    }
}

impl<L: Lanes> Site<L> {
    /// The place is all or a part of a site of a parameter.
    #[inline(always)]
    fn load<S: Tensor>(&self, place: Place) -> Value<S, L> {
        let value = Value::<S, L>::enter(
            #[inline(always)]
            // SAFETY: a site and its parameters exist only inside the launch that made them both.
            || unsafe { L::load(place) },
        );
        if self.reads_neighbours {
            L::prefetch::<S, false>(self.lookahead, || (place, self.is_large));
        }
        value
    }

    /// The place is all or a part of a site of an output.
    #[inline(always)]
    fn store<S: Tensor>(&self, place: Place, value: &Value<S, L>) {
        // SAFETY: as in `load`.
        unsafe { L::store(place, value) };
        if self.reads_neighbours && const { !is_small(S::COMPONENTS) } {
            L::prefetch::<S, true>(self.lookahead, || (place, !place.slot.streams()));
        }
    }

    /// The value of a parameter here. After [`set`](Self::set), it is the value that was set.
    #[inline(always)]
    pub fn get<R: Readable>(&self, parameter: &R) -> Value<R::Tensor, L> {
        parameter.read(self)
    }

    /// One entry of a vector, such as one of a site's links, without loading the others.
    ///
    /// # Panics
    /// If `index` is not below `N`, as an array would.
    #[inline(always)]
    pub fn get_entry<E: Tensor, const N: usize, const WRITE: bool>(
        &self,
        array: &Sites<SiteVector<E, N>, Rows, true, WRITE>,
        index: usize,
    ) -> Value<E, L> {
        assert!(index < N, "the vector has no such entry");
        let whole = Place::whole::<SiteVector<E, N>>(array.slot, self.first, false);
        self.load(Place { first: index * E::COMPONENTS, ..whole })
    }

    /// The value at the stencil's point number `point`. A launch whose stencil has no such point
    /// is refused.
    #[inline(always)]
    pub fn neighbour<S: Tensor>(&self, array: &Around<S>, point: usize) -> Value<S, L> {
        self.neighbour_part(array, point, 0)
    }

    /// One entry of a vector at a point of the stencil, without loading the others.
    ///
    /// # Panics
    /// If `index` is not below `N`, as an array would.
    #[inline(always)]
    pub fn neighbour_entry<E: Tensor, const N: usize>(
        &self,
        array: &Around<SiteVector<E, N>>,
        point: usize,
        index: usize,
    ) -> Value<E, L> {
        assert!(index < N, "the vector has no such entry");
        self.neighbour_part(array, point, index * E::COMPONENTS)
    }

    /// The part `E` that starts at the component `first` of a neighbour, and ends inside it.
    #[inline(always)]
    fn neighbour_part<E: Tensor, S: Tensor>(
        &self,
        array: &Around<S>,
        point: usize,
        first: usize,
    ) -> Value<E, L> {
        let neighbours = &array.neighbours;
        let part = Place { first, ..Place::whole::<S>(neighbours.slot, self.first, false) };
        // SAFETY: as in `load`.
        let value = unsafe { L::neighbour::<E, S>(neighbours, point, part) };
        // Small tensors are asked for once a step, and not at each point.
        if const { !is_small(S::COMPONENTS) } {
            L::prefetch::<E, false>(
                self.lookahead,
                #[inline(always)]
                // SAFETY: as in `load`.
                || unsafe {
                    (neighbours.places::<S>(point, part)[1], neighbours.shuffle(point).leads)
                },
            );
        }
        value
    }

    /// The element of a table at each lane's own index. An index past the end reads the last
    /// element, and an empty table gives zero.
    #[inline(always)]
    pub fn look_up<T: Element>(&self, table: &Table<T>, index: Value<u64, L>) -> Value<T, L> {
        // SAFETY: as in `load`.
        unsafe { L::look_up(table.slot, index.part(0)) }
    }

    /// Writes an output here.
    #[inline(always)]
    pub fn set<S: Tensor, P: Packing, const READ: bool>(
        &self,
        array: &Sites<S, P, READ, true>,
        value: Value<S, L>,
    ) {
        // Memory that is read anyway gains nothing from streaming, so the branch can go.
        let slot = if READ { super::Slot::at(array.slot.address) } else { array.slot };
        self.store(Place::whole::<S>(slot, self.first, P::INTERLEAVED), &value);
    }

    /// Writes one entry of a vector here. A kernel that leaves a part of an `Out` unset is refused.
    ///
    /// # Panics
    /// If `index` is not below `N`, as an array would.
    #[inline(always)]
    pub fn set_entry<E: Tensor, const N: usize, const READ: bool>(
        &self,
        array: &Sites<SiteVector<E, N>, Rows, READ, true>,
        index: usize,
        value: Value<E, L>,
    ) {
        assert!(index < N, "the vector has no such entry");
        let whole = Place::whole::<SiteVector<E, N>>(array.slot, self.first, false);
        self.store(Place { first: index * E::COMPONENTS, ..whole }, &value);
    }

    /// Adds a term to a [`Sum`](super::Sum), or a candidate to a [`Min`](super::Min) or a
    /// [`Max`](super::Max). Padding lanes are left out.
    #[inline(always)]
    pub fn reduce<S: Tensor, O: Combine<S>>(&self, total: &Total<S, O>, value: Value<S, L>) {
        Value::<S, L>::enter(
            #[inline(always)]
            // SAFETY: as in `load`.
            || unsafe { L::reduce(O::REDUCTION, &total.accumulator, self.active, &value) },
        );
    }

    /// The position of each site in this rank's storage order. It differs between rank counts.
    #[inline(always)]
    pub fn index(&self) -> Value<u64, L> {
        Value::from_parts(|_| L::index(self.first))
    }
}

/// Runs a kernel on the steps of a pass that start in `sites`; `active` gives the live lanes of each.
///
/// # Safety
/// As for [`Bind::bind`]. `sites` starts on a step, and lies in the arrays of the launch.
#[inline(always)]
pub(super) unsafe fn drive<T: 'static, K: Kernel<T>, L: Lanes>(
    kernel: &K,
    mut binder: Binder<'_>,
    sites: std::ops::Range<usize>,
    pass: Pass,
    active: impl Fn(usize) -> Bits,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let parameters = K::Parameters::bind::<L>(&mut binder);
        let Binder { lookahead, is_large, .. } = binder;
        parameters.enter_phase::<L>(Phase::Start(sites.start));
        let mut first = sites.start;
        while first < sites.end {
            let stretch = Stretch { pass, end: Cell::new(sites.end), reads_halo: Cell::new(false) };
            parameters.enter_phase::<L>(Phase::Stretch(first, &stretch));
            let end = stretch.end.get();
            if pass == if stretch.reads_halo.get() { Pass::Interior } else { Pass::Boundary } {
                first = end;
                continue;
            }
            loop {
                let (active, reads_neighbours) = (active(first), K::Parameters::AROUND);
                kernel.site(
                    &Site::<L> {
                        first,
                        active,
                        reads_neighbours,
                        lookahead,
                        is_large,
                        lanes: PhantomData,
                    },
                    &parameters,
                );
                parameters.enter_phase::<L>(Phase::StepDone(first));
                first += L::LANES;
                if first >= end {
                    break;
                }
            }
        }
        parameters.enter_phase::<L>(Phase::Finish);
    }
}
