//! Registers that every processor has, through `wide`.

use wide::{f32x4, f64x2};

use super::register::Plain;
use super::simd::Simd;
use super::{Register, Registers};
use crate::Integer;
use crate::number::Arithmetic;

/// The 128-bit set with this many lanes.
#[derive(Clone, Copy)]
pub struct Portable<const LANES: usize>;

/// One lane, whose values have the layout of plain tensors.
pub type Single = Simd<Portable<1>>;

impl Registers for Portable<1> {
    type F32 = Plain<f32, 1>;
    type F64 = Plain<f64, 1>;
    type Integers<I: Integer> = Plain<I, 1>;
}

impl Registers for Portable<2> {
    type F32 = Plain<f32, 2>;
    type F64 = f64x2;
    type Integers<I: Integer> = Plain<I, 2>;
}

impl Registers for Portable<4> {
    type F32 = f32x4;
    type F64 = Plain<f64, 4>;
    type Integers<I: Integer> = Plain<I, 4>;
}

impl Register<f64> for f64x2 {
    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        op.on(a, b)
    }

    #[inline(always)]
    fn multiply_add(a: Self, b: Self, c: Self) -> Self {
        a.mul_add(b, c)
    }
}

impl Register<f32> for f32x4 {
    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        op.on(a, b)
    }

    #[inline(always)]
    fn multiply_add(a: Self, b: Self, c: Self) -> Self {
        a.mul_add(b, c)
    }
}
