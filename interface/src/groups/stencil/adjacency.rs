//! Stencils without weights: shifts and the Laplacian.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::kernel::{Around, In, NeighbourMap, Neighbourhood, Out};
use crate::lanes::is_small;
use crate::tensor::up_to_eight;
use crate::{Context, Error, Kernel, Lanes, ReadAccess, Result, Site, Tensor, Value, WriteAccess};

/// A [`NeighbourMap`] on AoSoA arrays of tensors `S`.
pub struct Adjacency<S> {
    map: Arc<NeighbourMap>,
    site: PhantomData<S>,
}

impl<S: Tensor> Adjacency<S> {
    /// The neighbours that `map` gives.
    pub fn new(map: Arc<NeighbourMap>) -> Self {
        Self { map, site: PhantomData }
    }

    /// The neighbours.
    pub fn map(&self) -> &NeighbourMap {
        &self.map
    }

    pub(super) fn around<'a>(&self, x: &ReadAccess<'a, S::Element>) -> Neighbourhood<'a, S> {
        Neighbourhood { view: x.array().view(), map: self.map.clone() }
    }
}

pub(super) fn shift<S: Tensor>(
    context: &Context,
    adjacency: &Adjacency<S>,
    point: usize,
    x: &ReadAccess<'_, S::Element>,
    y: &mut WriteAccess<'_, S::Element>,
) -> Result<()> {
    let points = adjacency.map.points();
    if point >= points {
        return Err(Error::invalid(format_args!(
            "there is no point {point} in a stencil of {points}"
        )));
    }
    context.launch::<S, _>(&Shift { point }, (adjacency.around(x), y))
}

pub(super) fn laplacian<S: Tensor>(
    context: &Context,
    adjacency: &Adjacency<S>,
    x: &ReadAccess<'_, S::Element>,
    y: &mut WriteAccess<'_, S::Element>,
) -> Result<()> {
    context
        .launch::<S, _>(&Laplacian { points: adjacency.map.points() }, (adjacency.around(x), x, y))
}

/// The points that a kernel on small tensors spells out. On the host, a loop over them would take
/// longer than their loads.
pub(super) const SPELLED: usize = 8;

/// Calls `visit` with each point, and with whether it is spelled out.
#[inline(always)]
pub(super) fn for_each_point<S: Tensor>(points: usize, mut visit: impl FnMut(usize, bool)) {
    let spelled = const { if is_small(S::COMPONENTS) { SPELLED } else { 0 } };
    if const { is_small(S::COMPONENTS) } {
        up_to_eight(
            points,
            #[inline(always)]
            |point| visit(point, true),
        );
    }
    for point in spelled..points {
        visit(point, false);
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Shift {
    point: usize,
}

impl<S: Tensor> Kernel<S> for Shift {
    type Parameters = (Around<S>, Out<S>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y): &Self::Parameters) {
        s.set(y, s.neighbour(x, self.point));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Laplacian {
    points: usize,
}

impl<S: Tensor> Kernel<S> for Laplacian {
    type Parameters = (Around<S>, In<S>, Out<S>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (around, x, y): &Self::Parameters) {
        // Differences come first, so that a constant gives exactly zero.
        let (centre, mut sum) = (s.get(x), Value::zero());
        for_each_point::<S>(
            self.points,
            #[inline(always)]
            |point, _| sum += s.neighbour(around, point) - centre,
        );
        s.set(y, sum);
    }
}
