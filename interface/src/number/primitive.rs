//! The machine numbers that fill one lane.

use std::fmt::{Debug, Display, LowerExp};

use bytemuck::Pod;
use num_traits::{
    AsPrimitive, Float, FloatConst, NumAssign, PrimInt, WrappingAdd, WrappingMul, WrappingSub,
};

use super::Arithmetic;
use crate::lanes::{Register, Registers};

/// A primitive's type as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PrimitiveType {
    /// `f32`
    F32,
    /// `f64`
    F64,
    /// `i16`
    I16,
    /// `i32`
    I32,
    /// `i64`
    I64,
    /// `u32`
    U32,
    /// `u64`
    U64,
}

impl PrimitiveType {
    /// The name in Rust, which generated device source uses too.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::U32 => "u32",
            Self::U64 => "u64",
        }
    }

    /// The size of one value.
    pub const fn bytes(self) -> usize {
        match self {
            Self::I16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 => 8,
        }
    }

    /// Runs generic code with this type.
    #[inline]
    pub(crate) fn dispatch(self, code: impl OnPrimitive) {
        match self {
            Self::F32 => code.run::<f32>(),
            Self::F64 => code.run::<f64>(),
            Self::I16 => code.run::<i16>(),
            Self::I32 => code.run::<i32>(),
            Self::I64 => code.run::<i64>(),
            Self::U32 => code.run::<u32>(),
            Self::U64 => code.run::<u64>(),
        }
    }

    /// Whether this is `f32` or `f64`.
    pub const fn is_real(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

/// Code that is generic over the primitive.
pub trait OnPrimitive {
    fn run<P: Primitive>(self);
}

/// What the library needs of a primitive. Other crates cannot name it, which seals [`Primitive`].
pub trait Machine:
    AsPrimitive<f32>
    + AsPrimitive<f64>
    + AsPrimitive<i16>
    + AsPrimitive<i32>
    + AsPrimitive<i64>
    + AsPrimitive<u32>
    + AsPrimitive<u64>
{
    /// The host register that holds this type in a register set.
    type Register<R: Registers>: Register<Self>;
    /// The 8-byte type in which the host combines the partial results of a reduction.
    type Wide: Primitive;

    fn cast_from<P: Machine>(value: P) -> Self;
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self;
}

/// A machine number: `f32`, `f64`, `i16`, `i32`, `i64`, `u32` or `u64`.
pub trait Primitive: Machine + Pod + Default + PartialOrd + Debug + Display + Send + Sync {
    /// This type as a value.
    const TYPE: PrimitiveType;

    /// Converts as `as` does.
    #[inline(always)]
    fn cast<Q: Primitive>(self) -> Q {
        Q::cast_from(self)
    }
}

/// `f32` or `f64`.
pub trait Real: Primitive + Float + FloatConst + NumAssign + LowerExp {}

/// An integer [`Primitive`].
pub trait Integer: Primitive + PrimInt + WrappingAdd + WrappingSub + WrappingMul {}

#[inline(always)]
fn integer_arithmetic<I: Integer>(op: Arithmetic, a: I, b: I) -> I {
    match op {
        Arithmetic::Add => a.wrapping_add(&b),
        Arithmetic::Subtract => a.wrapping_sub(&b),
        Arithmetic::Multiply => a.wrapping_mul(&b),
        Arithmetic::Divide => a.checked_div(&b).unwrap_or_default(),
    }
}

impl Real for f32 {}

impl Primitive for f32 {
    const TYPE: PrimitiveType = PrimitiveType::F32;
}

impl Machine for f32 {
    type Register<R: Registers> = R::F32;
    type Wide = f64;

    #[inline(always)]
    fn cast_from<P: Machine>(value: P) -> Self {
        value.as_()
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        op.on(a, b)
    }
}

impl Real for f64 {}

impl Primitive for f64 {
    const TYPE: PrimitiveType = PrimitiveType::F64;
}

impl Machine for f64 {
    type Register<R: Registers> = R::F64;
    type Wide = f64;

    #[inline(always)]
    fn cast_from<P: Machine>(value: P) -> Self {
        value.as_()
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        op.on(a, b)
    }
}

impl Integer for i16 {}

impl Primitive for i16 {
    const TYPE: PrimitiveType = PrimitiveType::I16;
}

impl Machine for i16 {
    type Register<R: Registers> = R::Integers<Self>;
    type Wide = i64;

    #[inline(always)]
    fn cast_from<P: Machine>(value: P) -> Self {
        value.as_()
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        integer_arithmetic(op, a, b)
    }
}

impl Integer for i32 {}

impl Primitive for i32 {
    const TYPE: PrimitiveType = PrimitiveType::I32;
}

impl Machine for i32 {
    type Register<R: Registers> = R::Integers<Self>;
    type Wide = i64;

    #[inline(always)]
    fn cast_from<P: Machine>(value: P) -> Self {
        value.as_()
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        integer_arithmetic(op, a, b)
    }
}

impl Integer for i64 {}

impl Primitive for i64 {
    const TYPE: PrimitiveType = PrimitiveType::I64;
}

impl Machine for i64 {
    type Register<R: Registers> = R::Integers<Self>;
    type Wide = i64;

    #[inline(always)]
    fn cast_from<P: Machine>(value: P) -> Self {
        value.as_()
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        integer_arithmetic(op, a, b)
    }
}

impl Integer for u32 {}

impl Primitive for u32 {
    const TYPE: PrimitiveType = PrimitiveType::U32;
}

impl Machine for u32 {
    type Register<R: Registers> = R::Integers<Self>;
    type Wide = u64;

    #[inline(always)]
    fn cast_from<P: Machine>(value: P) -> Self {
        value.as_()
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        integer_arithmetic(op, a, b)
    }
}

impl Integer for u64 {}

impl Primitive for u64 {
    const TYPE: PrimitiveType = PrimitiveType::U64;
}

impl Machine for u64 {
    type Register<R: Registers> = R::Integers<Self>;
    type Wide = u64;

    #[inline(always)]
    fn cast_from<P: Machine>(value: P) -> Self {
        value.as_()
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        integer_arithmetic(op, a, b)
    }
}
