//! The operations of the kernel language, and what each means for one lane.
//!
//! These definitions are the reference: SIMD registers and device source must agree with them.

use std::ops::{Add, Div, Mul, Sub};

use super::{Integer, Primitive, Real};

/// The four operations of every primitive. Integers wrap, and a quotient that does not exist is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Arithmetic {
    /// The operation on a real number, or on a vector of them.
    #[inline(always)]
    pub fn on<X>(self, a: X, b: X) -> X
    where
        X: Add<Output = X> + Sub<Output = X> + Mul<Output = X> + Div<Output = X>,
    {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
        }
    }
}

/// A comparison. Only `NotEqual` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
}

impl Comparison {
    #[inline(always)]
    pub fn holds<P: Primitive>(self, a: P, b: P) -> bool {
        match self {
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::Equal => a == b,
            Self::NotEqual => a != b,
        }
    }
}

/// A function of one real number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Exp,
    Ln,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
}

impl Function {
    #[inline(always)]
    pub fn apply<R: Real>(self, x: R) -> R {
        match self {
            Self::Abs => x.abs(),
            Self::Sqrt => x.sqrt(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Exp => x.exp(),
            Self::Ln => x.ln(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
        }
    }
}

/// A function of two real numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function2 {
    Pow,
    Atan2,
    CopySign,
}

impl Function2 {
    #[inline(always)]
    pub fn apply<R: Real>(self, a: R, b: R) -> R {
        match self {
            Self::Pow => a.powf(b),
            Self::Atan2 => a.atan2(b),
            Self::CopySign => a.copysign(b),
        }
    }
}

/// An operation that only integers have. A shift count is taken modulo the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntegerOp {
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

impl IntegerOp {
    #[inline(always)]
    pub fn apply<I: Integer>(self, a: I, b: I) -> I {
        let count = b.cast::<u32>() as usize % (8 * size_of::<I>());
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a << count,
            Self::ShiftRight => a >> count,
        }
    }
}

/// How the values of all sites combine into one. A NaN wins in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    Min,
    Max,
}

impl Reduction {
    /// The result over no sites.
    #[inline(always)]
    pub fn identity<P: Primitive>(self) -> P {
        // Casts saturate, so an infinity becomes an integer type's extreme value.
        match self {
            Self::Sum => P::default(),
            Self::Min => f64::INFINITY.cast(),
            Self::Max => f64::NEG_INFINITY.cast(),
        }
    }

    #[inline(always)]
    pub fn combine<P: Primitive>(self, a: P, b: P) -> P {
        let a_is_nan = Comparison::NotEqual.holds(a, a);
        match self {
            Self::Sum => P::arithmetic(Arithmetic::Add, a, b),
            Self::Min if a < b || a_is_nan => a,
            Self::Max if a > b || a_is_nan => a,
            Self::Min | Self::Max => b,
        }
    }
}
