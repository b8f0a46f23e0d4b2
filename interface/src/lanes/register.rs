//! Host registers, with a lane-by-lane default for every operation.

use bytemuck::{Pod, Zeroable};

use super::{Bits, MAX_LANES};
use crate::number::{Arithmetic, Comparison};
use crate::{Integer, Primitive};

/// The registers of one instruction set, all with the same number of lanes.
pub trait Registers: Copy + 'static {
    type F32: Register<f32>;
    type F64: Register<f64>;
    type Integers<I: Integer>: Register<I>;

    /// See [`Operations::enter`](super::Operations::enter). The compiler simplifies an operation
    /// once before it inlines this, and would do so at each use if it had to inline it.
    #[inline]
    fn enter<T>(code: impl FnOnce() -> T) -> T {
        code()
    }
}

/// For each lane, a lane of two registers laid end to end.
pub type Permutation = [u8; MAX_LANES];

/// Some lanes of `P`. An instruction set overrides the defaults that it has instructions for.
pub trait Register<P>: Pod {
    const LANES: usize = size_of::<Self>() / size_of::<P>();

    #[inline(always)]
    fn lanes(&self) -> &[P]
    where
        P: Primitive,
    {
        bytemuck::must_cast_slice(std::slice::from_ref(self))
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [P]
    where
        P: Primitive,
    {
        bytemuck::must_cast_slice_mut(std::slice::from_mut(self))
    }

    #[inline(always)]
    fn from_fn(lane: impl Fn(usize) -> P) -> Self
    where
        P: Primitive,
    {
        let mut register = Self::zeroed();
        for index in 0..Self::LANES {
            register.lanes_mut()[index] = lane(index);
        }
        register
    }

    #[inline(always)]
    fn splat(value: P) -> Self
    where
        P: Primitive,
    {
        Self::from_fn(|_| value)
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self
    where
        P: Primitive,
    {
        Self::from_fn(|i| P::arithmetic(op, a.lanes()[i], b.lanes()[i]))
    }

    /// `a * b + c`, rounded once where the hardware can.
    #[inline(always)]
    fn multiply_add(a: Self, b: Self, c: Self) -> Self
    where
        P: Primitive,
    {
        Self::arithmetic(Arithmetic::Add, Self::arithmetic(Arithmetic::Multiply, a, b), c)
    }

    #[inline(always)]
    fn compare(op: Comparison, a: Self, b: Self) -> Bits
    where
        P: Primitive,
    {
        let mut mask = 0;
        for i in 0..Self::LANES {
            mask |= Bits::from(op.holds(a.lanes()[i], b.lanes()[i])) << i;
        }
        mask
    }

    #[inline(always)]
    fn select(mask: Bits, a: Self, b: Self) -> Self
    where
        P: Primitive,
    {
        Self::from_fn(|i| if mask >> i & 1 == 1 { a.lanes()[i] } else { b.lanes()[i] })
    }

    #[inline(always)]
    fn permute(a: Self, b: Self, lanes: &Permutation) -> Self
    where
        P: Primitive,
    {
        let both = [a, b];
        let both: &[P] = bytemuck::must_cast_slice(&both);
        Self::from_fn(|i| both[usize::from(lanes[i]) % both.len()])
    }

    /// Makes the compiler compute it before the next prefetch, and not where it is next used.
    #[inline(always)]
    fn settle(self) {}

    /// Stores past the caches where the hardware can.
    ///
    /// # Safety
    /// `to` is aligned and valid for writes, and [`finish_streaming`](super::Isa::finish_streaming)
    /// runs on this thread before anything else touches it.
    #[inline(always)]
    unsafe fn stream(self, to: *mut Self) {
        // SAFETY: the caller's promise.
        unsafe { to.write(self) }
    }
}

/// Plain lanes, for integers and for types that an instruction set has no register for. The
/// compiler vectorises most of their operations.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Plain<P, const LANES: usize>([P; LANES]);

impl<P: Primitive, const LANES: usize> Register<P> for Plain<P, LANES> {}
