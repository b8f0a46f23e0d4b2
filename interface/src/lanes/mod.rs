//! Lanes: what a kernel is generic over.
//!
//! On the host a lane type is a set of SIMD registers. For a device it is the tracer of
//! [`graph`](crate::graph), whose registers are nodes. No other crate can name a lane type, so
//! one for AVX-512 is only ever in use after [`Isa`] has found that instruction set.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod functions;
mod isa;
mod portable;
mod register;
mod simd;

use crate::kernel::{Accumulator, Binder, Neighbours, Phase, Place, Signature, Slot};
use crate::number::{Arithmetic, Comparison, Function, Function2, IntegerOp, Reduction};
use crate::{Integer, Primitive, Real, Tensor, Value};
pub use isa::Isa;
pub(crate) use isa::OnLanes;
pub(crate) use portable::Single;
pub use register::{Permutation, Register, Registers};
pub(crate) use simd::Simd;

/// The most lanes that a host register set has.
pub(crate) const MAX_LANES: usize = 16;

/// Whether a step of tensors with this many components is over before memory could answer a request for the next.
#[inline(always)]
pub(crate) const fn is_small(components: usize) -> bool {
    components < 6
}

/// One truth value a lane: a bit each on the host, a node while tracing.
pub type Bits = u32;

/// The lane type of a kernel. A kernel only passes it on, as in `Value<f64, L>`.
///
/// `L::LANES` is 1 for a device, and more on the host.
pub trait Lanes: Operations {}

impl<L: Operations> Lanes for L {}

/// The instructions of the kernel language.
pub trait Operations: Copy + 'static {
    /// One primitive for each lane.
    type Register<P: Primitive>: Copy + 'static;
    /// The sites in one step of a kernel.
    const LANES: usize;

    /// Runs `code` with this instruction set enabled. Every operator does so for itself, which
    /// costs nothing once inlined and keeps a user's helper fast when it is not.
    #[inline(always)]
    fn enter<T>(code: impl FnOnce() -> T) -> T {
        code()
    }

    fn constant<P: Primitive>(value: P) -> Self::Register<P>;
    fn negate<P: Primitive>(a: Self::Register<P>) -> Self::Register<P>;
    fn arithmetic<P: Primitive>(
        op: Arithmetic,
        a: Self::Register<P>,
        b: Self::Register<P>,
    ) -> Self::Register<P>;
    fn multiply_add<P: Primitive>(
        a: Self::Register<P>,
        b: Self::Register<P>,
        c: Self::Register<P>,
    ) -> Self::Register<P>;
    fn function<R: Real>(function: Function, a: Self::Register<R>) -> Self::Register<R>;
    fn function2<R: Real>(
        function: Function2,
        a: Self::Register<R>,
        b: Self::Register<R>,
    ) -> Self::Register<R>;
    fn integer<I: Integer>(
        op: IntegerOp,
        a: Self::Register<I>,
        b: Self::Register<I>,
    ) -> Self::Register<I>;
    fn cast<P: Primitive, Q: Primitive>(a: Self::Register<P>) -> Self::Register<Q>;

    fn compare<P: Primitive>(op: Comparison, a: Self::Register<P>, b: Self::Register<P>) -> Bits;
    fn select<P: Primitive>(
        mask: Bits,
        a: Self::Register<P>,
        b: Self::Register<P>,
    ) -> Self::Register<P>;
    fn and(a: Bits, b: Bits) -> Bits;
    fn or(a: Bits, b: Bits) -> Bits;
    fn not(a: Bits) -> Bits;

    #[inline(always)]
    fn multiply<P: Primitive>(a: Self::Register<P>, b: Self::Register<P>) -> Self::Register<P> {
        Self::arithmetic::<P>(Arithmetic::Multiply, a, b)
    }

    /// See [`Value::settle`].
    #[inline(always)]
    fn settle<P: Primitive>(_: Self::Register<P>) {}

    /// The position of each lane's site, given that of the first.
    fn index(first: usize) -> Self::Register<u64>;

    /// The next argument of the launch.
    fn bind(signature: Signature, binder: &mut Binder<'_>) -> Slot;

    /// Asks for the `S` that a later step will find past a place, if `find` says that it is worth it.
    /// A large one is `lookahead` sites later, and at least a group, unless that is 0.
    ///
    /// A step of a heavy kernel is longer than the processor looks ahead, so without this memory
    /// idles while the step computes. It stays outside [`Self::enter`], which would grow too large
    /// to be inlined.
    #[inline(always)]
    fn prefetch<S: Tensor, const TO_WRITE: bool>(
        _lookahead: usize,
        _find: impl FnOnce() -> (Place, bool),
    ) {
    }

    /// The value of a uniform argument, which [`Self::uniform`] spreads over the lanes.
    ///
    /// # Safety
    /// For this and the methods below, `slot` was bound by this lane type for `S` in the launch
    /// that is running, and `place` is a step of that launch.
    unsafe fn read_uniform<S: Tensor>(slot: Slot) -> S;
    fn uniform<S: Tensor>(slot: Slot, value: &S) -> Value<S, Self>;
    unsafe fn load<S: Tensor>(place: Place) -> Value<S, Self>;
    unsafe fn store<S: Tensor>(place: Place, value: &Value<S, Self>);
    unsafe fn look_up<S: Tensor>(slot: Slot, index: Self::Register<u64>) -> Value<S, Self>;
    unsafe fn tend_neighbours<S: Tensor>(neighbours: &Neighbours, phase: Phase<'_>);
    /// A part `E` of a site `S`, at a point of the stencil.
    unsafe fn neighbour<E: Tensor, S: Tensor>(
        neighbours: &Neighbours,
        point: usize,
        part: Place,
    ) -> Value<E, Self>;
    fn start_reduction<S: Tensor>(op: Reduction, total: &Accumulator<S>);
    unsafe fn reduce<S: Tensor>(
        op: Reduction,
        total: &Accumulator<S>,
        active: Bits,
        value: &Value<S, Self>,
    );
    /// For an exact sum, moves a step's terms from the total to their array.
    unsafe fn keep_terms<S: Tensor>(total: &Accumulator<S>, site: usize);
    unsafe fn finish_reduction<S: Tensor>(op: Reduction, total: &Accumulator<S>);
}
