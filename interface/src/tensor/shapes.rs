//! The containers that nest into site tensors.

use std::ops::{Index, IndexMut};

use bytemuck::{Pod, Zeroable};

use super::sealed::Shape;
use super::{Square, Tensor};
use crate::Real;

/// A column of `N` tensors. A Dirac spinor is `SiteVector<SiteVector<Complex<f64>, 3>, 4>`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct SiteVector<E, const N: usize>(pub [E; N]);

/// `N` rows of `M` tensors. A gauge link is `Matrix<Complex<f64>, 3, 3>`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Matrix<E, const N: usize, const M: usize>(pub [[E; M]; N]);

/// A tensor that multiplies each entry of a [`SiteVector`], one level down.
///
/// It is the identity on the outer index, so `link.each() * spinor` acts on colour and leaves
/// spin alone.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Each<E>(pub E);

impl<E: Tensor, const N: usize> Shape for SiteVector<E, N> {}
impl<E: Tensor, const N: usize> Tensor for SiteVector<E, N> {
    type Primitive = E::Primitive;
    type Element = E::Element;
    type Transposed = SiteVector<E::Transposed, N>;
    type With<R: Real> = SiteVector<E::With<R>, N>;
    type Parts<X: Copy> = [E::Parts<X>; N];

    fn shape() -> Vec<usize> {
        [vec![N], E::shape()].concat()
    }

    #[inline(always)]
    fn transposed_position(position: usize) -> usize {
        let inner = position % E::ELEMENTS;
        position - inner + E::transposed_position(inner)
    }
}

impl<E: Tensor, const N: usize, const M: usize> Shape for Matrix<E, N, M> {}
impl<E: Tensor, const N: usize, const M: usize> Tensor for Matrix<E, N, M> {
    type Primitive = E::Primitive;
    type Element = E::Element;
    type Transposed = Matrix<E::Transposed, M, N>;
    type With<R: Real> = Matrix<E::With<R>, N, M>;
    type Parts<X: Copy> = [[E::Parts<X>; M]; N];

    fn shape() -> Vec<usize> {
        [vec![N, M], E::shape()].concat()
    }

    #[inline(always)]
    fn transposed_position(position: usize) -> usize {
        let (outer, inner) = (position / E::ELEMENTS, position % E::ELEMENTS);
        (outer % M * N + outer / M) * E::ELEMENTS + E::transposed_position(inner)
    }
}

impl<E: Square, const N: usize> Square for Matrix<E, N, N> {
    #[inline(always)]
    fn on_diagonal(position: usize) -> bool {
        let (outer, inner) = (position / E::ELEMENTS, position % E::ELEMENTS);
        outer / N == outer % N && E::on_diagonal(inner)
    }
}

impl<E: Tensor> Shape for Each<E> {}
impl<E: Tensor> Tensor for Each<E> {
    type Primitive = E::Primitive;
    type Element = E::Element;
    type Transposed = Each<E::Transposed>;
    type With<R: Real> = Each<E::With<R>>;
    type Parts<X: Copy> = E::Parts<X>;

    fn shape() -> Vec<usize> {
        E::shape()
    }

    #[inline(always)]
    fn transposed_position(position: usize) -> usize {
        E::transposed_position(position)
    }
}

impl<E, const N: usize> SiteVector<E, N> {
    /// The vector whose entry `i` is `entry(i)`.
    pub fn from_fn(entry: impl FnMut(usize) -> E) -> Self {
        Self(std::array::from_fn(entry))
    }
}

impl<E, const N: usize, const M: usize> Matrix<E, N, M> {
    /// The matrix whose entries are `entry(row, column)`.
    pub fn from_fn(mut entry: impl FnMut(usize, usize) -> E) -> Self {
        Self(std::array::from_fn(|row| std::array::from_fn(|column| entry(row, column))))
    }
}

impl<E, const N: usize> Index<usize> for SiteVector<E, N> {
    type Output = E;

    fn index(&self, index: usize) -> &E {
        &self.0[index]
    }
}

impl<E, const N: usize> IndexMut<usize> for SiteVector<E, N> {
    fn index_mut(&mut self, index: usize) -> &mut E {
        &mut self.0[index]
    }
}

impl<E, const N: usize, const M: usize> Index<(usize, usize)> for Matrix<E, N, M> {
    type Output = E;

    fn index(&self, (row, column): (usize, usize)) -> &E {
        &self.0[row][column]
    }
}

impl<E, const N: usize, const M: usize> IndexMut<(usize, usize)> for Matrix<E, N, M> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut E {
        &mut self.0[row][column]
    }
}
