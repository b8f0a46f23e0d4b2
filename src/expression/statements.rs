//! The kernels that evaluate expressions: assignments and reductions.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Current, Expr, Formula, Operand};
use crate::array::Packing;
use crate::distributed::PackingOf;
use crate::kernel::{Argument, Bindings, Combine, InOut, Out, Total};
use crate::{Distributed, Error, Geometry, Kernel, Lanes, Result, Site, Tensor, Value};

impl<S: Tensor, G: Geometry> Distributed<S, G> {
    /// Overwrites every site with the value of an expression.
    #[inline]
    pub fn assign<E: Operand<Site = S>>(&mut self, value: E) -> Result<()> {
        Kernel::<(E::Formula, PackingOf<S, G>)>::launch(&Assign, (self, value.into_arguments()))
    }

    /// Overwrites every site with an expression that reads its present value, which the closure
    /// is given.
    #[inline]
    pub fn update<E: Operand<Site = S>>(
        &mut self,
        value: impl FnOnce(Expr<Current<S>, UpdateId>) -> E,
    ) -> Result<()> {
        static UPDATES: AtomicU64 = AtomicU64::new(1);
        let id = UpdateId(UPDATES.fetch_add(1, Ordering::Relaxed));
        let arguments = value(Expr::new(id)).into_arguments();
        LAUNCHING.set(id);
        Kernel::<(E::Formula, PackingOf<S, G>)>::launch(&Update, (self, arguments))
    }
}

/// Tells which `update` an operand was made by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct UpdateId(u64);

thread_local! {
    static LAUNCHING: Cell<UpdateId> = const { Cell::new(UpdateId(0)) };
}

impl Argument<()> for UpdateId {
    #[inline]
    fn declare<'a>(self, _: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        match self == LAUNCHING.get() {
            true => Ok(()),
            false => Err(Error::invalid("the operand of one update was used in another")),
        }
    }
}

#[inline(always)]
fn evaluate<F: Formula, L: Lanes>(s: &Site<L>, parameters: &F::Parameters) -> Value<F::Site, L> {
    const { assert!(!F::READS_CURRENT, "the operand of an update can only be used in that update") };
    F::evaluate(s, parameters, &())
}

#[derive(Clone, PartialEq, Eq)]
struct Assign;

impl<F: Formula, P: Packing> Kernel<(F, P)> for Assign {
    type Parameters = (Out<F::Site, P>, F::Parameters);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (target, leaves): &Self::Parameters) {
        s.set(target, evaluate::<F, L>(s, leaves));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Update;

impl<F: Formula, P: Packing> Kernel<(F, P)> for Update {
    type Parameters = (InOut<F::Site, P>, F::Parameters);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (target, leaves): &Self::Parameters) {
        s.set(target, F::evaluate(s, leaves, &s.get(target)));
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Reduce;

impl<F: Formula, O: Combine<F::Site>> Kernel<(F, O)> for Reduce {
    type Parameters = (F::Parameters, Total<F::Site, O>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (leaves, total): &Self::Parameters) {
        s.reduce(total, evaluate::<F, L>(s, leaves));
    }
}
