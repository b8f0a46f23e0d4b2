//! The `stencil` group, and its default routines.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Routine;
use super::signatures::{Apply, Quadratic};
use crate::kernel::{Around, In, InOut, NeighbourMap, Neighbourhood, Out, Param, Sum, Table};
use crate::{Context, Error, Kernel, Lanes, LatticeArray, ReadAccess, Result, Site, Tensor, Value};

/// Weighted sums over the neighbours of each site.
#[derive(Clone, Copy)]
pub struct Stencil<'c>(pub(super) &'c Context);

/// The operator (Wx)(site) = Σₖ weightₖ · x(neighbourₖ(site)), on AoSoA arrays of tensors `S`.
pub struct Weights<S: Tensor> {
    map: Arc<NeighbourMap>,
    weights: LatticeArray<S::Element>,
    site: PhantomData<S>,
}

impl<S: Tensor> Weights<S> {
    /// The operator with one weight for each point of `map`.
    pub fn new(map: Arc<NeighbourMap>, weights: &[S::Element], context: &Context) -> Result<Self> {
        if weights.len() != map.points() {
            return Err(Error::shape(
                format_args!("{} weights, one for each point", map.points()),
                weights.len(),
            ));
        }
        Ok(Self { map, weights: LatticeArray::from_slice(weights, context)?, site: PhantomData })
    }

    /// The neighbours.
    pub fn map(&self) -> &NeighbourMap {
        &self.map
    }

    /// The weights, in the order of the points.
    pub fn weights(&self) -> &LatticeArray<S::Element> {
        &self.weights
    }

    fn on<'a>(
        &'a self,
        x: &ReadAccess<'a, S::Element>,
    ) -> (&'a LatticeArray<S::Element>, Neighbourhood<'a, S>) {
        (&self.weights, Neighbourhood { view: x.array().view(), map: self.map.clone() })
    }
}

impl Stencil<'_> {
    /// y = α·W·x + β·y.
    pub fn apply<S: Tensor>(self) -> Routine<Apply<S::Element, Weights<S>>> {
        Routine::resolve::<S>(self.0, "stencil.apply", |context, alpha, w, x, beta, y| {
            let points = w.map.points();
            if beta == S::Element::zeros() {
                context.launch::<S, _>(&Overwrite { points }, (alpha, w.on(x), y))
            } else {
                context.launch::<S, _>(&Accumulate { points }, (alpha, w.on(x), beta, y))
            }
        })
    }

    /// y = W·x and form = Re xᴴy, in one pass.
    pub fn quadratic<S: Tensor>(self) -> Routine<Quadratic<S::Element, Weights<S>, S::Primitive>> {
        Routine::resolve::<S>(self.0, "stencil.quadratic", |context, w, x, y, form| {
            context.launch::<S, _>(&QuadraticForm { points: w.map.points() }, (w.on(x), x, y, form))
        })
    }
}

type Weighted<S> = (Table<<S as Tensor>::Element>, Around<S>);

#[inline(always)]
fn weighted_sum<S: Tensor, L: Lanes>(
    s: &Site<L>,
    points: usize,
    (weights, x): &Weighted<S>,
) -> Value<S, L> {
    let mut sum = Value::<S, L>::zero();
    for point in 0..points {
        let (weight, x) =
            (s.look_up(weights, Value::constant(point as u64)), s.neighbour(x, point));
        for i in 0..S::ELEMENTS {
            sum.elements_mut()[i] = weight.mul_add(x.elements()[i], sum.elements()[i]);
        }
    }
    sum
}

#[derive(Clone, PartialEq, Eq)]
struct Overwrite {
    points: usize,
}

impl<S: Tensor> Kernel<S> for Overwrite {
    type Parameters = (Param<S::Element>, Weighted<S>, Out<S>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (alpha, wx, y): &Self::Parameters) {
        s.set(y, weighted_sum(s, self.points, wx).scale(s.get(alpha)));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Accumulate {
    points: usize,
}

impl<S: Tensor> Kernel<S> for Accumulate {
    type Parameters = (Param<S::Element>, Weighted<S>, Param<S::Element>, InOut<S>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (alpha, wx, beta, y): &Self::Parameters) {
        s.set(
            y,
            weighted_sum(s, self.points, wx).scale(s.get(alpha)) + s.get(y).scale(s.get(beta)),
        );
    }
}

#[derive(Clone, PartialEq, Eq)]
struct QuadraticForm {
    points: usize,
}

impl<S: Tensor> Kernel<S> for QuadraticForm {
    type Parameters = (Weighted<S>, In<S>, Out<S>, Sum<S::Primitive>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (wx, x, y, form): &Self::Parameters) {
        let product = weighted_sum(s, self.points, wx);
        s.reduce(form, s.get(x).real_dot(product));
        s.set(y, product);
    }
}
