//! Stencils with one weight for each point.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::Adjacency;
use super::adjacency::{SPELLED, for_each_point};
use crate::kernel::{Argument, Around, In, InOut, NeighbourMap, Out, Param, Sum, Table};
use crate::{
    Context, DeviceScalar, Element, Error, Kernel, Lanes, LatticeArray, ReadAccess, Result, Site,
    SiteVector, Tensor, Value, WriteAccess,
};

/// A linear map A on arrays of `T`.
pub(super) trait Product<T: Element>: Send + Sync {
    /// y = α·A·x + β·y. If β is 0, y is not read.
    fn apply(
        &self,
        context: &Context,
        alpha: T,
        x: &ReadAccess<'_, T>,
        beta: T,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()>;
}

/// The operator (Wx)(site) = Σₖ weightₖ · x(neighbourₖ(site)), on AoSoA arrays of tensors `S`.
pub struct Weights<S: Tensor> {
    adjacency: Adjacency<S>,
    weights: LatticeArray<S::Element>,
    /// The first weights again, which a kernel keeps in registers.
    first: SiteVector<S::Element, SPELLED>,
    /// The transpose and the adjoint, made when first needed.
    pub(super) transposes: [OnceCell<Box<dyn Product<S::Element>>>; 2],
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
        let first = SiteVector::from_fn(|k| weights.get(k).copied().unwrap_or_else(Tensor::zeros));
        let weights = LatticeArray::from_slice(weights, context)?;
        Ok(Self { adjacency: Adjacency::new(map), weights, first, transposes: Default::default() })
    }

    /// The neighbours.
    pub fn map(&self) -> &NeighbourMap {
        self.adjacency.map()
    }

    /// The weights, in the order of the points.
    pub fn weights(&self) -> &LatticeArray<S::Element> {
        &self.weights
    }

    pub(super) fn quadratic(
        &self,
        context: &Context,
        x: &ReadAccess<'_, S::Element>,
        y: &mut WriteAccess<'_, S::Element>,
        form: DeviceScalar<'_, S::Primitive>,
    ) -> Result<()> {
        context.launch::<S, _>(
            &QuadraticForm { points: self.map().points() },
            (self.on(x), x, y, form),
        )
    }

    fn on<'a>(&'a self, x: &ReadAccess<'a, S::Element>) -> impl Argument<Weighted<S>> + 'a {
        (self.first, &self.weights, self.adjacency.around(x))
    }
}

impl<T: Element, S: Tensor<Element = T>> Product<T> for Weights<S> {
    fn apply(
        &self,
        context: &Context,
        alpha: T,
        x: &ReadAccess<'_, T>,
        beta: T,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        let points = self.map().points();
        if beta == T::zeros() {
            context.launch::<S, _>(&Overwrite { points }, (alpha, self.on(x), y))
        } else {
            context.launch::<S, _>(&Accumulate { points }, (alpha, self.on(x), beta, y))
        }
    }
}

type Weighted<S> =
    (Param<SiteVector<<S as Tensor>::Element, SPELLED>>, Table<<S as Tensor>::Element>, Around<S>);

#[inline(always)]
fn weighted_sum<S: Tensor, L: Lanes>(
    s: &Site<L>,
    points: usize,
    (first, weights, x): &Weighted<S>,
) -> Value<S, L> {
    let (mut sum, first) = (Value::<S, L>::zero(), s.get(first));
    for_each_point::<S>(
        points,
        #[inline(always)]
        |point, is_spelled| {
            let weight = match is_spelled {
                true => first[point],
                false => s.look_up(weights, Value::constant(point as u64)),
            };
            let x = s.neighbour(x, point);
            for i in 0..S::ELEMENTS {
                sum.elements_mut()[i] = weight.mul_add(x.elements()[i], sum.elements()[i]);
            }
        },
    );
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
