//! Where a kernel on the host finds its neighbours, as it moves through a step table.

use std::cell::Cell;
use std::hint::{cold_path, select_unpredictable};
use std::ptr::{null, with_exposed_provenance, with_exposed_provenance_mut};

use super::parameters::Phase;
use super::steps::{BLOCK, MERGED, Merge, Origin, Run, Shuffle, StepTable, loads, offset_count};
use super::{Pass, Place, Slot};
use crate::array::{ROW_BYTES, position};
use crate::lanes::{Permutation, Register, Registers, Simd, is_small};
use crate::number::Machine;
use crate::tensor::{unrolled, up_to_eight};
use crate::{Primitive, Tensor, Value};

/// Where the neighbours of the current step are.
///
/// Its `unsafe` methods need the slot to be that of a running host launch over an array of `S`
/// with the lanes of `R`, which keeps the table alive.
pub struct Neighbours {
    pub slot: Slot,
    points: Cell<usize>,
    lead: Cell<usize>,
    run: Cell<Run>,
    next: Cell<*const Run>,
    /// The pattern's own, or after merges their copy in the scratch.
    offsets: Cell<*const isize>,
    shuffles: Cell<*const Shuffle>,
}

impl Neighbours {
    #[inline(always)]
    pub fn new(slot: Slot) -> Self {
        let (points, lead, run) = Default::default();
        Self {
            slot,
            points,
            lead,
            run,
            next: Cell::new(null()),
            offsets: Cell::new(null()),
            shuffles: Cell::new(null()),
        }
    }

    #[inline(always)]
    unsafe fn table(&self) -> &StepTable {
        // SAFETY: the caller's promise.
        unsafe { &*with_exposed_provenance(self.slot.detail) }
    }

    /// # Safety
    /// The phases come in order, and no stretch is passed over.
    #[inline(always)]
    pub unsafe fn enter_phase<S: Tensor, R: Registers>(&self, phase: Phase<'_>) {
        match phase {
            Phase::Start(site) => {
                // SAFETY: the caller's promise.
                let table = unsafe { self.table() };
                self.next.set(run_at(table, site));
                self.points.set(table.points);
                self.lead.set(table.lead);
            }
            Phase::Stretch(site, stretch) => {
                if site >= self.run.get().end as usize {
                    // SAFETY: the runs cover the launch's sites, and a stretch never passes the end
                    // of one, so this step is in the next.
                    unsafe { self.enter_run::<S, R>(site, stretch.pass) }
                }
                stretch.end.set(stretch.end.get().min(self.run.get().end as usize));
                stretch.reads_halo.set(stretch.reads_halo.get() | self.run.get().reads_halo());
            }
            Phase::StepDone(_) | Phase::Finish => {}
        }
    }

    #[inline(always)]
    unsafe fn enter_run<S: Tensor, R: Registers>(&self, site: usize, pass: Pass) {
        // SAFETY: the caller's promise, and a run's pattern is one of the table's.
        unsafe {
            let (table, run) = (self.table(), *self.next.get());
            self.run.set(run);
            self.next.set(self.next.get().add(1));
            let first = run.pattern() * offset_count(self.points.get(), S::COMPONENTS);
            self.offsets.set(table.offsets.as_ptr().add(first));
            self.shuffles
                .set(table.shuffles.as_ptr().wrapping_add(run.pattern() * self.points.get()));
            // A halo that is on its way must not be touched, and its steps are left out.
            if const { !is_small(S::COMPONENTS) }
                && run.gathers()
                && !(run.reads_halo() && pass == Pass::Interior)
            {
                let (here, Slot { address, halo, local, .. }) = (start::<S>(site), self.slot);
                let origins = [address.wrapping_add(here), halo.wrapping_add(here)];
                gather::<S::Primitive, R>(table, self.offsets.get(), origins, local);
                self.offsets.set(with_exposed_provenance(local));
            }
        }
    }

    /// The place that a step reads before any other does.
    #[inline(always)]
    pub fn leading<S: Tensor>(&self, site: usize) -> Place {
        Place::whole::<S>(Slot::at(self.slot.address.wrapping_add(self.lead.get())), site, false)
    }

    /// The launch has refused a kernel that traces a point past the last; one that asks for it only
    /// now gets the last.
    #[inline(always)]
    fn within<S: Tensor>(&self, point: usize) -> usize {
        // The first block is always there, which spares a constant point its check.
        if point < BLOCK / loads(S::COMPONENTS) { point } else { point.min(self.points.get() - 1) }
    }

    /// A part of the step at an offset from the current one, whose site is that of `part`.
    #[inline(always)]
    fn place<S: Tensor>(&self, origin: Origin, offset: isize, part: Place) -> Place {
        let array = select_unpredictable(origin == Origin::Halo, self.slot.halo, self.slot.address);
        let address = array.wrapping_add(start::<S>(part.site)).wrapping_add_signed(offset);
        Place {
            slot: Slot::at(address.wrapping_add(part.first * ROW_BYTES)),
            site: 0,
            first: 0,
            ..part
        }
    }

    /// The two places that a large tensor is loaded from.
    ///
    /// # Safety
    /// The part is of a step in the current stretch.
    #[inline(always)]
    pub unsafe fn places<S: Tensor>(&self, point: usize, part: Place) -> [Place; 2] {
        let first = loads(S::COMPONENTS) * self.within::<S>(point);
        // SAFETY: the pattern has this many offsets.
        let [a, b] = unsafe { self.offsets.get().add(first).cast::<[isize; 2]>().read() };
        [self.place::<S>(Origin::Array, a, part), self.place::<S>(Origin::Array, b, part)]
    }

    /// How a large tensor is made of its two [`places`](Self::places).
    ///
    /// # Safety
    /// A stretch has been entered.
    #[inline(always)]
    pub unsafe fn shuffle(&self, point: usize) -> &Shuffle {
        // SAFETY: the pattern has one for each point, and a map has at least one point.
        unsafe { &*self.shuffles.get().add(point.min(self.points.get() - 1)) }
    }

    /// A part `E` of the neighbour at a point.
    ///
    /// # Safety
    /// The part is of a step in the current stretch.
    #[inline(always)]
    pub unsafe fn read<E: Tensor, S: Tensor, R: Registers>(
        &self,
        point: usize,
        part: Place,
    ) -> Value<E, Simd<R>> {
        // SAFETY: the caller's promise. The table names only sites of the array, its halo and the
        // scratch, and a point's merges end with one that says so.
        unsafe {
            let load = |place: Place| {
                Value::<E, Simd<R>>::from_parts(|c| place.read::<E::Primitive, _>(c))
            };
            if const { !is_small(S::COMPONENTS) } {
                let lanes = &self.shuffle(point).lanes;
                let [a, b] = self.places::<S>(point, part);
                let mut value = Value::<E, Simd<R>>::zero();
                each_component(
                    E::COMPONENTS,
                    #[inline(always)]
                    |c| {
                        let (a, b) = (a.read::<E::Primitive, _>(c), b.read::<E::Primitive, _>(c));
                        value.set_part(c, permute::<E, R>(a, b, lanes))
                    },
                );
                return value;
            }
            let offset = *self.offsets.get().add(self.within::<S>(point));
            if offset & MERGED == 0 {
                return load(self.place::<S>(Origin::Array, offset, part));
            }
            cold_path();
            let mut merge = self.table().merges.as_ptr().add(offset as usize / 2);
            let mut value = load(self.place::<S>((*merge).origin, (*merge).offset, part));
            loop {
                merge = merge.add(1);
                let Merge { lanes, offset, origin, is_last } = &*merge;
                let next = load(self.place::<S>(*origin, *offset, part));
                value = Value::from_parts(
                    #[inline(always)]
                    |c| permute::<E, R>(value.part(c), next.part(c), lanes),
                );
                if *is_last {
                    return value;
                }
            }
        }
    }
}

/// Calls `body` with each index below `count`, spelled out up to a spinor's components. With AVX2
/// the compiler leaves that loop as it is, and the tensor in memory.
#[inline(always)]
fn each_component(count: usize, mut body: impl FnMut(usize)) {
    unrolled::<3>(
        #[inline(always)]
        |eight| {
            up_to_eight(
                count.saturating_sub(8 * eight),
                #[inline(always)]
                |k| body(8 * eight + k),
            )
        },
    );
    for index in 24..count {
        body(index);
    }
}

type Part<E, R> = <<E as Tensor>::Primitive as Machine>::Register<R>;

/// It enters the instruction set for one register, since a whole tensor is too long to be inlined.
#[inline(always)]
fn permute<E: Tensor, R: Registers>(
    a: Part<E, R>,
    b: Part<E, R>,
    lanes: &Permutation,
) -> Part<E, R> {
    Value::<E, Simd<R>>::enter(
        #[inline(always)]
        || Register::permute(a, b, lanes),
    )
}

/// Where a site starts in an array of `S`, in bytes.
#[inline(always)]
fn start<S: Tensor>(site: usize) -> usize {
    position::<S::Primitive>(site, S::COMPONENTS) * size_of::<S::Primitive>()
}

/// The run that has `site`, or the end of the runs.
#[inline(never)]
fn run_at(table: &StepTable, site: usize) -> *const Run {
    table.runs[table.runs.partition_point(|run| run.end as usize <= site)..].as_ptr()
}

/// Fills the scratch for one step of large tensors: with its pattern's offsets, none of which
/// needs merges any more, and with what those merges make. All kernels share this code.
///
/// # Safety
/// The table is for the lanes of `R` and an array of `P`, and `offsets` are those of the step at
/// the origins. The scratch is this thread's, and has the size that the table asks for.
#[inline(never)]
unsafe fn gather<P: Primitive, R: Registers>(
    table: &StepTable,
    offsets: *const isize,
    origins: [usize; 2],
    scratch: usize,
) {
    let [offsets, copy] =
        [offsets.cast_mut().cast(), with_exposed_provenance_mut::<[isize; 2]>(scratch)];
    let step = |merge: &Merge| origins[merge.origin as usize].wrapping_add_signed(merge.offset);
    let count = offset_count(table.points, table.shape.components) / 2;
    // SAFETY: the caller's promise. A merge names only steps of the array and of its halo.
    unsafe {
        for point in 0..table.points {
            let mut pair = offsets.add(point).read();
            if pair[0] & MERGED != 0 {
                let merges = &table.merges[pair[0] as usize / 2..];
                let mut steps = [step(&merges[0]), step(&merges[1])];
                if !merges[1].is_last {
                    let target = scratch + table.scratch_step(point);
                    for merge in &merges[1..] {
                        permute_step::<P, R>([steps[0], step(merge)], &merge.lanes, target, table);
                        steps = [target; 2];
                        if merge.is_last {
                            break;
                        }
                    }
                }
                pair = steps.map(|step| step.wrapping_sub(origins[0]) as isize);
            }
            copy.add(point).write(pair);
        }
        (table.points..count).for_each(|rest| copy.add(rest).write(copy.add(rest - 1).read()));
    }
}

/// # Safety
/// The addresses are those of steps with the table's shape, and `target` is this thread's own.
#[inline(always)]
unsafe fn permute_step<P: Primitive, R: Registers>(
    [a, b]: [usize; 2],
    lanes: &Permutation,
    target: usize,
    table: &StepTable,
) {
    let register = with_exposed_provenance_mut::<P::Register<R>>;
    R::enter(
        #[inline(always)]
        || {
            for row in (0..table.shape.components).map(|component| component * ROW_BYTES) {
                // SAFETY: the caller's promise.
                unsafe {
                    let (a, b) =
                        (register(a + row).read_unaligned(), register(b + row).read_unaligned());
                    register(target + row).write_unaligned(Register::permute(a, b, lanes));
                }
            }
        },
    )
}
