//! Arithmetic on plain host tensors: the kernel language's own, run on one lane.

use std::ops::{Add, Mul, Neg, Sub};

use super::{Matrix, SiteVector, Square, Tensor, Times};
use crate::lanes::Single;
use crate::{Element, Value};

impl<E: Tensor, const N: usize> SiteVector<E, N> {
    /// Σ conj(selfᵢ)·otherᵢ over all entries.
    pub fn dot(self, other: Self) -> E::Element {
        lane(self).dot(lane(other)).into_plain()
    }

    /// The sum of the squared magnitudes of all entries.
    pub fn norm_sqr(self) -> E::Primitive {
        lane(self).norm_sqr().into_plain()
    }
}

impl<E: Element, const N: usize> SiteVector<E, N> {
    /// The matrix selfᵢ·conj(otherⱼ).
    pub fn outer<const M: usize>(self, other: SiteVector<E, M>) -> Matrix<E, N, M> {
        lane(self).outer(lane(other)).into_plain()
    }
}

impl<E: Tensor, const N: usize, const M: usize> Matrix<E, N, M> {
    /// The transpose of every level.
    pub fn transpose(self) -> Matrix<E::Transposed, M, N> {
        lane(self).transpose().into_plain()
    }

    /// The conjugate transpose.
    pub fn adjoint(self) -> Matrix<E::Transposed, M, N> {
        lane(self).adjoint().into_plain()
    }

    /// The sum of the squared magnitudes of all entries.
    pub fn norm_sqr(self) -> E::Primitive {
        lane(self).norm_sqr().into_plain()
    }
}

impl<E: Square, const N: usize> Matrix<E, N, N> {
    /// The identity matrix.
    pub fn identity() -> Self {
        Value::<Self, Single>::identity().into_plain()
    }

    /// The trace over every level.
    pub fn trace(self) -> E::Element {
        lane(self).trace().into_plain()
    }
}

impl<E: Element, const N: usize> Matrix<E, N, N> {
    /// The determinant.
    pub fn determinant(self) -> E {
        lane(self).determinant().into_plain()
    }
}

#[inline(always)]
pub(super) fn lane<S: Tensor>(tensor: S) -> Value<S, Single> {
    Value::constant(tensor)
}

impl<E: Tensor, const N: usize> Add for SiteVector<E, N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        (lane(self) + lane(other)).into_plain()
    }
}

impl<E: Tensor, const N: usize> Sub for SiteVector<E, N> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        (lane(self) - lane(other)).into_plain()
    }
}

impl<E: Tensor, const N: usize> Neg for SiteVector<E, N> {
    type Output = Self;

    fn neg(self) -> Self {
        (-lane(self)).into_plain()
    }
}

impl<E: Tensor, B: Tensor, const N: usize> Mul<B> for SiteVector<E, N>
where
    Self: Times<B>,
{
    type Output = <Self as Times<B>>::Output;

    fn mul(self, other: B) -> Self::Output {
        (lane(self) * lane(other)).into_plain()
    }
}

impl<E: Tensor, const N: usize, const M: usize> Add for Matrix<E, N, M> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        (lane(self) + lane(other)).into_plain()
    }
}

impl<E: Tensor, const N: usize, const M: usize> Sub for Matrix<E, N, M> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        (lane(self) - lane(other)).into_plain()
    }
}

impl<E: Tensor, const N: usize, const M: usize> Neg for Matrix<E, N, M> {
    type Output = Self;

    fn neg(self) -> Self {
        (-lane(self)).into_plain()
    }
}

impl<E: Tensor, B: Tensor, const N: usize, const M: usize> Mul<B> for Matrix<E, N, M>
where
    Self: Times<B>,
{
    type Output = <Self as Times<B>>::Output;

    fn mul(self, other: B) -> Self::Output {
        (lane(self) * lane(other)).into_plain()
    }
}
