//! The shape of an expression as a type, and its value in a kernel.

use std::any::Any;
use std::marker::PhantomData;

use super::operations::{BinaryOperation, UnaryOperation};
use crate::kernel::{Around, Parameters, Readable};
use crate::{Lanes, Primitive, Site, Tensor, Value};

/// An expression without its data.
pub trait Formula: 'static {
    /// Its tensor at each site.
    type Site: Tensor;
    /// The parameters of its leaves.
    type Parameters: Parameters;
    /// Whether it reads what an `update` is replacing.
    const READS_CURRENT: bool = false;

    /// Its value, where `current` is that of the field being updated.
    fn evaluate<L: Lanes, C: Any>(
        s: &Site<L>,
        parameters: &Self::Parameters,
        current: &C,
    ) -> Value<Self::Site, L>;
}

/// One parameter.
pub struct Leaf<P>(PhantomData<P>);

impl<P: Readable> Formula for Leaf<P> {
    type Site = P::Tensor;
    type Parameters = P;

    #[inline(always)]
    fn evaluate<L: Lanes, C: Any>(s: &Site<L>, parameter: &P, _: &C) -> Value<P::Tensor, L> {
        s.get(parameter)
    }
}

/// A shifted field.
pub struct Neighbour<S>(PhantomData<S>);

impl<S: Tensor> Formula for Neighbour<S> {
    type Site = S;
    type Parameters = Around<S>;

    #[inline(always)]
    fn evaluate<L: Lanes, C: Any>(s: &Site<L>, field: &Around<S>, _: &C) -> Value<S, L> {
        s.neighbour(field, 0)
    }
}

/// The field that an `update` is replacing.
pub struct Current<S>(PhantomData<S>);

impl<S: Tensor> Formula for Current<S> {
    type Site = S;
    type Parameters = ();
    const READS_CURRENT: bool = true;

    #[inline(always)]
    fn evaluate<L: Lanes, C: Any>(_: &Site<L>, (): &(), current: &C) -> Value<S, L> {
        *(current as &dyn Any)
            .downcast_ref()
            .expect("a launch checks that the operand is that of its own update")
    }
}

/// The operation `O` on a formula.
pub struct Unary<O, F>(PhantomData<(O, F)>);

impl<O: UnaryOperation<F::Site>, F: Formula> Formula for Unary<O, F> {
    type Site = O::Output;
    type Parameters = F::Parameters;
    const READS_CURRENT: bool = F::READS_CURRENT;

    #[inline(always)]
    fn evaluate<L: Lanes, C: Any>(
        s: &Site<L>,
        parameters: &F::Parameters,
        current: &C,
    ) -> Value<O::Output, L> {
        O::apply(F::evaluate(s, parameters, current))
    }
}

/// The operation `O` on two formulas.
pub struct Binary<O, F, G>(PhantomData<(O, F, G)>);

impl<O: BinaryOperation<F::Site, G::Site>, F: Formula, G: Formula> Formula for Binary<O, F, G> {
    type Site = O::Output;
    type Parameters = (F::Parameters, G::Parameters);
    const READS_CURRENT: bool = F::READS_CURRENT || G::READS_CURRENT;

    #[inline(always)]
    fn evaluate<L: Lanes, C: Any>(
        s: &Site<L>,
        (f, g): &Self::Parameters,
        current: &C,
    ) -> Value<O::Output, L> {
        O::apply(F::evaluate(s, f, current), G::evaluate(s, g, current))
    }
}

/// `F` where `M` is not zero, and `G` elsewhere.
pub struct Choice<M, F, G>(PhantomData<(M, F, G)>);

impl<M: Formula<Site: Primitive>, F: Formula, G: Formula<Site = F::Site>> Formula
    for Choice<M, F, G>
{
    type Site = F::Site;
    type Parameters = (M::Parameters, F::Parameters, G::Parameters);
    const READS_CURRENT: bool = M::READS_CURRENT || F::READS_CURRENT || G::READS_CURRENT;

    #[inline(always)]
    fn evaluate<L: Lanes, C: Any>(
        s: &Site<L>,
        (m, f, g): &Self::Parameters,
        current: &C,
    ) -> Value<F::Site, L> {
        let holds = M::evaluate(s, m, current).not_equal(Value::zero());
        holds.select(F::evaluate(s, f, current), G::evaluate(s, g, current))
    }
}
