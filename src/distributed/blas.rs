//! Level-1 operations on whole vectors and fields, through the context's interface.

use num_traits::Float;

use super::{Distributed, PackingOf};
use crate::array::Packing;
use crate::expression::{Expression, constant};
use crate::kernel::{In, InOut, Param};
use crate::ranks::Partial;
use crate::{
    Communicator, Context, Element, Geometry, Kernel, Lanes, LatticeArray, Primitive, Result,
    Scalar, Site, Tensor,
};

impl<S: Tensor, G: Geometry> Distributed<S, G> {
    /// self = x.
    pub fn copy_from(&mut self, x: &Self) -> Result<()> {
        x.check_geometry(&self.geometry)?;
        self.write_with(|context, array| {
            let copy = context.interface().blas1.copy();
            copy.call(&copy.read(&x.array)?, &mut copy.write_only(array)?)
        })
    }

    /// Sets every element of every site.
    pub fn fill(&mut self, value: S::Element) -> Result<()> {
        self.write_with(|context, array| {
            let fill = context.interface().utils.fill();
            fill.call(value, &mut fill.write_only(array)?)
        })
    }

    /// self = α·self.
    pub fn scal(&mut self, alpha: S::Element) -> Result<()> {
        self.write_with(|context, array| {
            let scal = context.interface().blas1.scal();
            scal.call(alpha, &mut scal.write(array)?)
        })
    }

    /// self = α·x + self.
    pub fn axpy(&mut self, alpha: S::Element, x: &Self) -> Result<()> {
        x.check_geometry(&self.geometry)?;
        self.write_with(|context, array| {
            let axpy = context.interface().blas1.axpy();
            axpy.call(alpha, &axpy.read(&x.array)?, &mut axpy.write(array)?)
        })
    }

    /// self = β·self + α·x.
    pub fn scale_add(&mut self, beta: S::Element, alpha: S::Element, x: &Self) -> Result<()> {
        let arguments = (self.elements_mut(), x.elements(), beta, alpha);
        Kernel::<(S::Element, PackingOf<S, G>)>::launch(&ScaleAdd, arguments)
    }

    /// self = α·x + β·y.
    pub fn axpby(&mut self, alpha: S::Element, x: &Self, beta: S::Element, y: &Self) -> Result<()> {
        x.check_geometry(&self.geometry).and(y.check_geometry(&self.geometry))?;
        self.write_with(|context, array| {
            let axpby = context.interface().blas1.axpby::<S::Element>();
            let (x, y) = (axpby.read(&x.array)?, axpby.read(&y.array)?);
            axpby.call(alpha, &x, beta, &y, &mut axpby.write_only(array)?)
        })
    }

    /// This rank's part of a collective call that writes the array. If it fails the job ends.
    #[inline]
    pub(crate) fn write_with(
        &mut self,
        write: impl FnOnce(&Context, &mut LatticeArray<S::Element>) -> Result<()>,
    ) -> Result<()> {
        self.geometry.communicator().or_end_job(write(&self.context, &mut self.array))
    }

    /// Σ conj(selfᵢ)·yᵢ over all elements of all sites.
    pub fn dot(&self, y: &Self) -> Result<S::Element> {
        y.check_geometry(&self.geometry)?;
        if self.communicator().is_reproducible() {
            return self.flat().inner(y.flat()).sum();
        }
        let dot = self.context.interface().blas1.dot();
        self.over_ranks(
            || dot.call(&dot.read(&self.array)?, &dot.read(&y.array)?),
            |ranks, sum| ranks.sum(sum),
        )
    }

    /// Combines what `local` gives on each rank. The others wait for a rank, so if it fails the job ends.
    #[inline]
    pub(crate) fn over_ranks<R>(
        &self,
        local: impl FnOnce() -> Result<R>,
        combine: impl FnOnce(&Communicator, R) -> Result<R>,
    ) -> Result<R> {
        let ranks = self.communicator();
        if ranks.size() == 1 {
            local()
        } else {
            ranks.or_end_job(local().and_then(|own| combine(ranks, own)))
        }
    }
}

impl<T: Scalar, S: Tensor<Element = T>, G: Geometry> Distributed<S, G> {
    /// The 2-norm over all elements of all sites. It overflows or vanishes only where the result
    /// does.
    pub fn norm(&self) -> Result<T::Real> {
        if self.communicator().is_reproducible() {
            let greatest = self.norm_max()?;
            let scale = greatest.max(T::Real::min_positive_value()).recip();
            return Ok(if greatest.is_finite() {
                (constant(scale) * self.flat()).norm_sqr().sum()?.sqrt() / scale
            } else {
                greatest
            });
        }
        let nrm2 = self.context.interface().blas1.nrm2::<T>();
        self.over_ranks(
            || nrm2.call(&nrm2.read(&self.array)?),
            |ranks, norm| ranks.reduce(Partial::norm(norm.cast())),
        )
    }

    /// The sum of the magnitudes of all elements.
    pub fn norm_l1(&self) -> Result<T::Real> {
        if self.communicator().is_reproducible() {
            return self.flat().abs().sum();
        }
        let asum = self.context.interface().blas1.asum::<T>();
        self.over_ranks(|| asum.call(&asum.read(&self.array)?), |ranks, sum| ranks.sum(sum))
    }

    /// The greatest magnitude of any element, or a NaN if there is one.
    pub fn norm_max(&self) -> Result<T::Real> {
        let amax = self.context.interface().blas1.amax::<T>();
        self.over_ranks(
            || amax.call(&amax.read(&self.array)?),
            |ranks, greatest| ranks.max(greatest),
        )
    }
}

#[derive(Clone, PartialEq, Eq)]
struct ScaleAdd;

impl<T: Element, P: Packing> Kernel<(T, P)> for ScaleAdd {
    type Parameters = (InOut<T, P>, In<T, P>, Param<T>, Param<T>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (y, x, beta, alpha): &Self::Parameters) {
        s.set(y, s.get(alpha).mul_add(s.get(x), s.get(beta) * s.get(y)));
    }
}
