//! An operator in one precision, used in another.

use num_traits::Float;
use parking_lot::Mutex;

use super::Operator;
use crate::array::Packing;
use crate::distributed::PackingOf;
use crate::kernel::{In, Max, Out, Uniform};
use crate::{
    Context, DeviceScalars, Distributed, Geometry, Kernel, Lanes, Real, Result, Scalar, Site,
    Tensor, Value,
};

/// A square operator on tensors `Low`, as one on tensors `S` of a higher precision.
///
/// The input is scaled to a greatest element of 1 on the way, so its size does not matter.
pub struct Lowered<A, S: Tensor, Low: Tensor, G> {
    a: A,
    room: Mutex<Room<S, Low, G>>,
}

struct Room<S: Tensor, Low: Tensor, G> {
    greatest: DeviceScalars<S::Primitive>,
    x: Distributed<Low, G>,
    y: Distributed<Low, G>,
}

impl<A, T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, Low: Tensor, G: Geometry>
    Lowered<A, S, Low, G>
{
    /// The operator on this geometry, with room for two vectors on `context`.
    pub fn new(a: A, geometry: &G, context: &Context) -> Result<Self> {
        let greatest = geometry.communicator().agree(DeviceScalars::zeros(1, context))?;
        let x = Distributed::zeros(geometry, context)?;
        Ok(Self { a, room: Mutex::new(Room { greatest, y: x.zeros_like()?, x }) })
    }

    /// The operator inside.
    pub fn inner_mut(&mut self) -> &mut A {
        &mut self.a
    }

    fn through(
        &self,
        x: &Distributed<S, G>,
        y: &mut Distributed<S, G>,
        apply: impl FnOnce(&Distributed<Low, G>, &mut Distributed<Low, G>) -> Result<()>,
    ) -> Result<()> {
        type Shapes<S, Low, G> = (S, PackingOf<S, G>, Low, PackingOf<Low, G>);
        let room = &mut *self.room.lock();
        let greatest = room.greatest.at(0);
        Kernel::<(T, PackingOf<S, G>)>::launch(&Greatest, (x.elements(), greatest))?;
        Kernel::<Shapes<S, Low, G>>::launch(&Lower, (&mut room.x, x, greatest))?;
        apply(&room.x, &mut room.y)?;
        Kernel::<Shapes<S, Low, G>>::launch(&Raise, (y, &room.y, greatest))
    }
}

impl<A, T, S, Low: Tensor, G: Geometry> Operator<S, G> for Lowered<A, S, Low, G>
where
    A: Operator<Low, G>,
    T: Scalar,
    S: Tensor<Element = T, Primitive = T::Real>,
{
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.through(x, y, |x, y| self.a.apply(x, y))
    }

    fn apply_adjoint(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.through(x, y, |x, y| self.a.apply_adjoint(x, y))
    }

    fn follow(&self, _: &dyn Operator<S, G>) -> Result<()> {
        self.a.follow(&self.a)
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Greatest;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Greatest {
    type Parameters = (In<T, P>, Max<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, greatest): &Self::Parameters) {
        let x = s.get(x);
        s.reduce(greatest, x.re().abs().max(x.im().abs()));
    }
}

#[inline(always)]
fn scale<R: Real, L: Lanes>(s: &Site<L>, greatest: &Uniform<R>) -> Value<R, L> {
    s.get(greatest).max(Value::constant(Float::min_positive_value()))
}

#[derive(Clone, PartialEq, Eq)]
struct Lower;

impl<T: Scalar, S: Tensor<Element = T>, P: Packing, Low: Tensor, Q: Packing> Kernel<(S, P, Low, Q)>
    for Lower
{
    type Parameters = (Out<Low, Q>, In<S, P>, Uniform<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (low, x, greatest): &Self::Parameters) {
        let factor = Value::from_re_im(Value::literal(1.0) / scale(s, greatest), Value::zero());
        s.set(low, s.get(x).scale(factor).convert());
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Raise;

impl<T: Scalar, S: Tensor<Element = T>, P: Packing, Low: Tensor, Q: Packing> Kernel<(S, P, Low, Q)>
    for Raise
{
    type Parameters = (Out<S, P>, In<Low, Q>, Uniform<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (y, low, greatest): &Self::Parameters) {
        let factor = Value::from_re_im(scale(s, greatest), Value::zero());
        s.set(y, s.get(low).convert::<S>().scale(factor));
    }
}
