//! One rank's share of a reduction, in a form that lets unlike ones travel together.

use bytemuck::{Pod, Zeroable};

use crate::number::Reduction;
use crate::{Primitive, PrimitiveType};

/// A number, and how it combines with those of other ranks.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Partial {
    /// The position of its operation in `OPERATIONS`, or `NORM`.
    operation: u32,
    /// The position of its type in `TYPES`.
    class: u32,
    bits: u64,
}

const OPERATIONS: [Reduction; 3] = [Reduction::Sum, Reduction::Min, Reduction::Max];
const NORM: u32 = OPERATIONS.len() as u32;
const TYPES: [PrimitiveType; 3] = [PrimitiveType::F64, PrimitiveType::I64, PrimitiveType::U64];

impl Partial {
    /// A term of a sum. Reals add in `f64`, and integers wrap.
    pub fn sum<P: Primitive>(value: P) -> Self {
        Self::new(Reduction::Sum, value)
    }

    /// A candidate for the least value. A NaN wins.
    pub fn min<P: Primitive>(value: P) -> Self {
        Self::new(Reduction::Min, value)
    }

    /// A candidate for the greatest value. A NaN wins.
    pub fn max<P: Primitive>(value: P) -> Self {
        Self::new(Reduction::Max, value)
    }

    /// The 2-norm of one rank's part of a vector. The parts combine without overflow.
    pub fn norm(value: f64) -> Self {
        Self { operation: NORM, ..Self::sum(value) }
    }

    pub(crate) fn new<P: Primitive>(op: Reduction, value: P) -> Self {
        let class = TYPES.iter().position(|&wide| wide == P::Wide::TYPE).unwrap_or_default();
        Self {
            operation: op as u32,
            class: class as u32,
            bits: bytemuck::cast(value.cast::<P::Wide>()),
        }
    }

    /// The number, as the type that it was made of.
    pub fn value<P: Primitive>(self) -> P {
        bytemuck::cast::<u64, P::Wide>(self.bits).cast()
    }

    /// Whether it is a term of a real sum, which a network may add by itself.
    pub fn is_real_sum(self) -> bool {
        (self.operation, self.class) == (0, 0)
    }

    /// The result for this rank and another. The order of the two does not matter, but for the sign
    /// of a zero.
    pub fn merge(self, other: Self) -> Self {
        let Some(&op) = OPERATIONS.get(self.operation as usize) else {
            let (a, b) = (self.value::<f64>(), other.value::<f64>());
            return Self::norm(if a.is_nan() || b.is_nan() {
                f64::NAN
            } else {
                a.max(b).hypot(a.min(b))
            });
        };
        match TYPES.get(self.class as usize) {
            Some(PrimitiveType::F64) => {
                Self::new::<f64>(op, op.combine(self.value(), other.value()))
            }
            Some(PrimitiveType::I64) => {
                Self::new::<i64>(op, op.combine(self.value(), other.value()))
            }
            _ => Self::new::<u64>(op, op.combine(self.value(), other.value())),
        }
    }
}
