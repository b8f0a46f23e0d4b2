//! Site tensors: what one site of a field holds, with its shape in the type.
//!
//! A tensor type only describes a shape. All arithmetic is written once, on
//! [`Value`](crate::Value), and plain host tensors borrow it with a single lane.

mod host;
mod product;
mod shapes;

use bytemuck::Pod;
use num_complex::Complex;

use crate::{Element, Primitive, Real, Scalar};
pub use product::Times;
pub(crate) use product::{unrolled, up_to_eight};
pub use shapes::{Each, Matrix, SiteVector};

mod sealed {
    pub trait Shape {}
}

/// An [`Element`], or a [`SiteVector`] or [`Matrix`] of tensors, nested to any depth.
///
/// In memory it is its primitives in row-major order, the real part before the imaginary.
pub trait Tensor: sealed::Shape + Pod + PartialEq + std::fmt::Debug + Send + Sync {
    /// The machine number at the bottom.
    type Primitive: Primitive;
    /// The real, complex or integer entry.
    type Element: Element<Primitive = Self::Primitive>;
    /// The shape with every level transposed.
    type Transposed: Tensor<Primitive = Self::Primitive, Element = Self::Element>;
    /// The same shape with another real type: `Matrix<Complex<f32>, 3, 3>` for `f32`.
    type With<R: Real>: Tensor<Primitive = R, Element: Scalar<Real = R>>;
    /// The same shape with `X` in place of each primitive.
    #[doc(hidden)]
    type Parts<X: Copy>: Copy;

    /// The number of primitives.
    const COMPONENTS: usize = size_of::<Self>() / size_of::<Self::Primitive>();
    /// The number of entries.
    const ELEMENTS: usize = size_of::<Self>() / size_of::<Self::Element>();

    /// The sizes of its indexes, the slowest first. An element has none.
    fn shape() -> Vec<usize> {
        Vec::new()
    }

    /// Where the entry at this position lies in the transpose.
    #[inline(always)]
    fn transposed_position(position: usize) -> usize {
        position
    }

    /// The sum of two tensors, for code in which their type is generic.
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        (host::lane(self) + host::lane(other)).into_plain()
    }

    /// The tensor whose entries are all zero.
    #[inline(always)]
    fn zeros() -> Self {
        Self::zeroed()
    }
}

/// A tensor with a trace and an identity: an element, or a square matrix of such tensors.
pub trait Square: Tensor {
    /// Whether the entry at this position is on the diagonal of every level.
    #[inline(always)]
    fn on_diagonal(_position: usize) -> bool {
        true
    }
}

impl<P: Primitive> sealed::Shape for P {}
impl<P: Primitive> Square for P {}
impl<P: Primitive> Tensor for P {
    type Primitive = P;
    type Element = P;
    type Transposed = P;
    type With<R: Real> = R;
    type Parts<X: Copy> = X;
}

impl<T: Real> sealed::Shape for Complex<T> {}
impl<T: Real> Square for Complex<T> {}
impl<T: Real> Tensor for Complex<T> {
    type Primitive = T;
    type Element = Self;
    type Transposed = Self;
    type With<R: Real> = Complex<R>;
    type Parts<X: Copy> = [X; 2];
}
