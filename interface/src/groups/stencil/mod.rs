//! The `stencil` group, and its default routines.

mod adjacency;
mod face;
mod matrix;
pub(super) mod signatures;
mod transpose;
mod weights;

use super::Routine;
use super::signatures::{Apply, OverNeighbours, Pack, Quadratic, Shift, Unpack};
use crate::{Context, Element, Scalar, Tensor};
pub use adjacency::Adjacency;
pub use face::Face;
use weights::Product;
pub use weights::Weights;

/// Sums over the neighbours of each site, and faces, on AoSoA arrays.
#[derive(Clone, Copy)]
pub struct Stencil<'c>(pub(super) &'c Context);

impl Stencil<'_> {
    /// y = α·W·x + β·y.
    pub fn apply<S: Tensor>(self) -> Routine<Apply<S::Element, Weights<S>>> {
        Routine::resolve::<S>(self.0, "stencil.apply", |context, alpha, w, x, beta, y| {
            w.apply(context, alpha, x, beta, y)
        })
    }

    /// y = α·Wᵀ·x + β·y, where x has the map's sites and y its sources. The first call transposes
    /// the map on the host, and the weights keep the result.
    pub fn transpose<S: Tensor<Element: Scalar>>(self) -> Routine<Apply<S::Element, Weights<S>>> {
        Routine::resolve::<S>(self.0, "stencil.transpose", |context, alpha, w, x, beta, y| {
            w.transposed(false, context)?.apply(context, alpha, x, beta, y)
        })
    }

    /// y = α·Wᴴ·x + β·y: the [`transpose`](Self::transpose), with conjugate weights.
    pub fn adjoint<S: Tensor<Element: Scalar>>(self) -> Routine<Apply<S::Element, Weights<S>>> {
        Routine::resolve::<S>(self.0, "stencil.adjoint", |context, alpha, w, x, beta, y| {
            w.transposed(true, context)?.apply(context, alpha, x, beta, y)
        })
    }

    /// y = W·x and form = Re xᴴy, in one pass.
    pub fn quadratic<S: Tensor>(self) -> Routine<Quadratic<S::Element, Weights<S>, S::Primitive>> {
        Routine::resolve::<S>(self.0, "stencil.quadratic", |context, w, x, y, form| {
            w.quadratic(context, x, y, form)
        })
    }

    /// y(site) = x(neighbour(site)), at one point of a map.
    pub fn shift<S: Tensor>(self) -> Routine<Shift<S::Element, S>> {
        Routine::resolve::<S>(self.0, "stencil.shift", adjacency::shift)
    }

    /// y(site) = Σₖ \[x(neighbourₖ(site)) − x(site)\], for a map with as many sources as sites.
    pub fn laplacian<S: Tensor>(self) -> Routine<OverNeighbours<S::Element, S>> {
        Routine::resolve::<S>(self.0, "stencil.laplacian", adjacency::laplacian)
    }

    /// Copies the sites of a face to a plain buffer, where they lie as in a slice of tensors.
    pub fn pack<T: Element>(self) -> Routine<Pack<T>> {
        Routine::resolve::<T>(self.0, "stencil.pack", face::pack)
    }

    /// Combines such a buffer into the sites of a face, which must be distinct. The rest stays.
    pub fn unpack<T: Element>(self) -> Routine<Unpack<T>> {
        Routine::resolve::<T>(self.0, "stencil.unpack", face::unpack)
    }
}
