//! The kernel language on host registers.

use std::marker::PhantomData;

use super::register::Permutation;
use super::{Bits, Isa, MAX_LANES, Operations, Register, Registers, functions, is_small};
use crate::array::{ROW_BYTES, position, row_sites};
use crate::kernel::{Accumulator, Binder, Neighbours, Phase, Place, Signature, Slot};
use crate::number::{Arithmetic, Comparison, Function, Function2, IntegerOp, Reduction};
use crate::{Integer, Primitive, Real, Tensor, Value};

/// How far ahead small tensors are asked for.
const PREFETCH_BYTES: usize = 4096;

/// The lanes of a host register set.
#[derive(Clone, Copy)]
pub struct Simd<R>(PhantomData<R>);

/// The lanes of two registers of interleaved pairs that hold one part, real or imaginary.
const fn part_of_pairs(part: usize) -> Permutation {
    let mut lanes = [0; MAX_LANES];
    let mut lane = 0;
    while lane < MAX_LANES {
        lanes[lane] = (2 * lane + part) as u8;
        lane += 1;
    }
    lanes
}

/// The lanes of a real and an imaginary register that make one half of the interleaved pairs.
const fn half_of_pairs(half: usize, width: usize) -> Permutation {
    let mut lanes = [0; MAX_LANES];
    let mut lane = 0;
    while lane < width {
        let index = half * width + lane;
        lanes[lane] = (index / 2 + index % 2 * width) as u8;
        lane += 1;
    }
    lanes
}

impl Place {
    /// The address of a step's register for one component, or for one half of interleaved pairs.
    #[inline(always)]
    fn register<P: Primitive, X: Register<P>>(self, component: usize) -> *mut X {
        let offset = if self.interleaved {
            2 * self.site + component * X::LANES
        } else {
            position::<P>(self.site, self.components) + (self.first + component) * row_sites::<P>()
        };
        std::ptr::with_exposed_provenance_mut(
            self.slot.address.wrapping_add(offset * size_of::<P>()),
        )
    }

    /// # Safety
    /// The array has this place's shape, and is padded to whole groups.
    #[inline(always)]
    pub(crate) unsafe fn read<P: Primitive, X: Register<P>>(self, component: usize) -> X {
        // SAFETY: a step never crosses a group, so the register lies inside the array.
        unsafe { self.register::<P, X>(component).read_unaligned() }
    }
}

impl<R: Registers> Operations for Simd<R> {
    type Register<P: Primitive> = P::Register<R>;
    const LANES: usize = R::F32::LANES;

    #[inline(always)]
    fn enter<T>(code: impl FnOnce() -> T) -> T {
        R::enter(code)
    }

    #[inline(always)]
    fn constant<P: Primitive>(value: P) -> P::Register<R> {
        Register::splat(value)
    }

    #[inline(always)]
    fn negate<P: Primitive>(a: P::Register<R>) -> P::Register<R> {
        // −0 − a flips the sign of a zero too, and the compiler folds it into a multiply-add.
        Register::arithmetic(Arithmetic::Subtract, Register::splat((-0.0_f64).cast::<P>()), a)
    }

    #[inline(always)]
    fn arithmetic<P: Primitive>(
        op: Arithmetic,
        a: P::Register<R>,
        b: P::Register<R>,
    ) -> P::Register<R> {
        Register::arithmetic(op, a, b)
    }

    #[inline(always)]
    fn multiply_add<P: Primitive>(
        a: P::Register<R>,
        b: P::Register<R>,
        c: P::Register<R>,
    ) -> P::Register<R> {
        Register::multiply_add(a, b, c)
    }

    #[inline(always)]
    fn function<P: Real>(function: Function, mut a: P::Register<R>) -> P::Register<R> {
        match function {
            Function::Abs | Function::Sqrt | Function::Floor | Function::Ceil => {
                for lane in a.lanes_mut() {
                    *lane = function.apply(*lane);
                }
            }
            _ => a = functions::apply::<R, P>(function, a),
        }
        a
    }

    #[inline(always)]
    fn function2<P: Real>(
        function: Function2,
        a: P::Register<R>,
        b: P::Register<R>,
    ) -> P::Register<R> {
        Register::from_fn(
            #[inline(always)]
            |i| function.apply(a.lanes()[i], b.lanes()[i]),
        )
    }

    #[inline(always)]
    fn integer<I: Integer>(op: IntegerOp, a: I::Register<R>, b: I::Register<R>) -> I::Register<R> {
        Register::from_fn(
            #[inline(always)]
            |i| op.apply(a.lanes()[i], b.lanes()[i]),
        )
    }

    #[inline(always)]
    fn cast<P: Primitive, Q: Primitive>(a: P::Register<R>) -> Q::Register<R> {
        Register::from_fn(|i| a.lanes()[i].cast::<Q>())
    }

    #[inline(always)]
    fn compare<P: Primitive>(op: Comparison, a: P::Register<R>, b: P::Register<R>) -> Bits {
        Register::compare(op, a, b)
    }

    #[inline(always)]
    fn select<P: Primitive>(mask: Bits, a: P::Register<R>, b: P::Register<R>) -> P::Register<R> {
        Register::select(mask, a, b)
    }

    #[inline(always)]
    fn and(a: Bits, b: Bits) -> Bits {
        a & b
    }

    #[inline(always)]
    fn or(a: Bits, b: Bits) -> Bits {
        a | b
    }

    #[inline(always)]
    fn not(a: Bits) -> Bits {
        !a
    }

    #[inline(always)]
    fn settle<P: Primitive>(a: P::Register<R>) {
        Register::settle(a)
    }

    #[inline(always)]
    fn index(first: usize) -> R::Integers<u64> {
        Register::from_fn(|i| (first + i) as u64)
    }

    #[inline(always)]
    fn bind(signature: Signature, binder: &mut Binder<'_>) -> Slot {
        binder.next_slot(signature.role)
    }

    #[inline(always)]
    unsafe fn read_uniform<S: Tensor>(slot: Slot) -> S {
        // SAFETY: the slot holds the address of an `S` that nothing writes during the launch.
        unsafe { std::ptr::with_exposed_provenance::<S>(slot.address).read_unaligned() }
    }

    #[inline(always)]
    fn uniform<S: Tensor>(_: Slot, value: &S) -> Value<S, Self> {
        Value::constant(*value)
    }

    #[inline(always)]
    fn prefetch<S: Tensor, const TO_WRITE: bool>(
        lookahead: usize,
        find: impl FnOnce() -> (Place, bool),
    ) {
        let (place, is_wanted) = find();
        let first = place.register::<S::Primitive, Self::Register<S::Primitive>>(0);
        if const { is_small(S::COMPONENTS) } {
            let rows = (PREFETCH_BYTES / ROW_BYTES).next_multiple_of(place.components);
            for c in 0..S::COMPONENTS {
                Isa::prefetch(first.wrapping_byte_add((rows + c) * ROW_BYTES));
            }
        } else {
            let groups = (lookahead / row_sites::<S::Primitive>()).max(1);
            let ahead = first.wrapping_byte_add(groups * place.components * ROW_BYTES);
            Isa::prefetch_rows::<S, TO_WRITE>(ahead.addr(), is_wanted & (lookahead > 0));
        }
    }

    #[inline(always)]
    unsafe fn load<S: Tensor>(place: Place) -> Value<S, Self> {
        // SAFETY: the launch has checked the array's shape against the place.
        let mut value = Value::from_parts(|c| unsafe { place.read::<S::Primitive, _>(c) });
        if place.interleaved {
            let (low, high) = (value.part(0), value.part(1));
            value.set_part(0, Register::permute(low, high, &const { part_of_pairs(0) }));
            value.set_part(1, Register::permute(low, high, &const { part_of_pairs(1) }));
        }
        value
    }

    #[inline(always)]
    unsafe fn store<S: Tensor>(place: Place, value: &Value<S, Self>) {
        let mut value = *value;
        if place.interleaved {
            let (re, im) = (value.part(0), value.part(1));
            Value::<S, Self>::enter(
                #[inline(always)]
                || {
                    value.set_part(
                        0,
                        Register::permute(re, im, &const { half_of_pairs(0, Self::LANES) }),
                    );
                    value.set_part(
                        1,
                        Register::permute(re, im, &const { half_of_pairs(1, Self::LANES) }),
                    );
                },
            );
        }
        // Each register enters by itself, since both loops together are too long to be inlined.
        let register = |c| place.register::<S::Primitive, Self::Register<S::Primitive>>(c);
        if place.slot.streams() {
            for c in 0..S::COMPONENTS {
                let (part, to) = (value.part(c), register(c));
                // SAFETY: as below; the launch streams only to aligned arrays, and fences after.
                Value::<S, Self>::enter(
                    #[inline(always)]
                    move || unsafe { part.stream(to) },
                );
            }
        } else {
            for c in 0..S::COMPONENTS {
                let (part, to) = (value.part(c), register(c));
                // SAFETY: as for a load, and no other thread has this step.
                Value::<S, Self>::enter(
                    #[inline(always)]
                    move || unsafe { to.write_unaligned(part) },
                );
            }
        }
    }

    #[inline(always)]
    unsafe fn look_up<S: Tensor>(slot: Slot, index: R::Integers<u64>) -> Value<S, Self> {
        let table = std::ptr::with_exposed_provenance::<S::Primitive>(slot.address);
        let first =
            |lane: usize| index.lanes()[lane].min(slot.detail as u64) as usize * S::COMPONENTS;
        Value::from_parts(
            #[inline(always)]
            // SAFETY: the index is at most the table's last, and even an empty array has room for 0.
            |c| Register::from_fn(|lane| unsafe { table.add(first(lane) + c).read() }),
        )
    }

    #[inline(always)]
    unsafe fn tend_neighbours<S: Tensor>(neighbours: &Neighbours, phase: Phase<'_>) {
        // SAFETY: the caller's promise.
        unsafe { neighbours.enter_phase::<S, R>(phase) };
        if let (Phase::StepDone(site), true) = (phase, is_small(S::COMPONENTS)) {
            Self::prefetch::<S, false>(0, || (neighbours.leading::<S>(site), true));
        }
    }

    #[inline(always)]
    unsafe fn neighbour<E: Tensor, S: Tensor>(
        neighbours: &Neighbours,
        point: usize,
        part: Place,
    ) -> Value<E, Self> {
        // SAFETY: the caller's promise.
        unsafe { neighbours.read::<E, S, R>(point, part) }
    }

    #[inline(always)]
    fn start_reduction<S: Tensor>(op: Reduction, total: &Accumulator<S>) {
        total.set(Value::<S, Self>::from_parts(
            #[inline(always)]
            |_| Register::splat(op.identity::<S::Primitive>()),
        ));
    }

    #[inline(always)]
    unsafe fn reduce<S: Tensor>(
        op: Reduction,
        total: &Accumulator<S>,
        active: Bits,
        value: &Value<S, Self>,
    ) {
        // SAFETY: the driver has called `start_reduction` with these lanes.
        let old = unsafe { total.get::<Self>() };
        let mut new = match op {
            Reduction::Sum => old.combine(op, *value),
            // Lane by lane, since a mask of bits would make each step wait long for the last.
            _ => Value::from_parts(
                #[inline(always)]
                |c| {
                    let (a, b) = (old.part(c), value.part(c));
                    Register::from_fn(
                        #[inline(always)]
                        |i| op.combine(b.lanes()[i], a.lanes()[i]),
                    )
                },
            ),
        };
        if active != Bits::MAX {
            new = Value::from_parts(
                #[inline(always)]
                |c| Register::select(active, new.part(c), old.part(c)),
            );
        }
        total.set(new);
    }

    #[inline(always)]
    unsafe fn keep_terms<S: Tensor>(total: &Accumulator<S>, site: usize) {
        if total.slot.detail != 0 {
            let terms =
                std::ptr::with_exposed_provenance_mut::<S>(total.slot.detail).wrapping_add(site);
            // SAFETY: the array has a tensor for each site of whole steps, and the total is set.
            unsafe { terms.cast::<Value<S, Self>>().write_unaligned(total.get::<Self>()) };
            total.set(Value::<S, Self>::zero());
        }
    }

    #[inline(always)]
    unsafe fn finish_reduction<S: Tensor>(op: Reduction, total: &Accumulator<S>) {
        // SAFETY: as in `reduce`.
        let value = unsafe { total.get::<Self>() };
        for c in 0..S::COMPONENTS {
            let part = value.part(c);
            let lanes = part.lanes().iter().map(|lane| lane.cast());
            let partial = lanes.fold(op.identity(), |a, b| op.combine(a, b));
            // SAFETY: `c` is a component of `S`.
            unsafe { total.publish(c, partial) }
        }
    }
}
