//! Arrays of parameters and optional parameters, and their arguments.

use super::parameters::{Bind, Phase};
use super::{Argument, Binder, Bindings};
use crate::{Lanes, Result};

impl<P: Bind, const N: usize> Bind for [P; N] {
    const WIDE: bool = P::WIDE;
    const AROUND: bool = P::AROUND;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(binder: &mut Binder<'_>) -> Self {
        // SAFETY: the caller's promise covers each in turn.
        std::array::from_fn(|_| unsafe { P::bind::<L>(binder) })
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        for parameter in self {
            // SAFETY: as above.
            unsafe { parameter.enter_phase::<L>(phase) }
        }
    }
}

impl<P, A: Argument<P>, const N: usize> Argument<[P; N]> for [A; N] {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        self.into_iter().try_for_each(|argument| argument.declare(bindings))
    }
}

impl<P: Bind> Bind for Option<P> {
    const WIDE: bool = P::WIDE;
    const AROUND: bool = P::AROUND;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(binder: &mut Binder<'_>) -> Self {
        match binder.given.split_off_first() {
            // SAFETY: the caller's promise. The signatures were traced with the same choices.
            Some(true) => Some(unsafe { P::bind::<L>(binder) }),
            _ => None,
        }
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        if let Some(parameter) = self {
            // SAFETY: the caller's promise.
            unsafe { parameter.enter_phase::<L>(phase) }
        }
    }
}

impl<P, A: Argument<P>> Argument<Option<P>> for Option<A> {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        bindings.given.push(self.is_some());
        self.map_or(Ok(()), |argument| argument.declare(bindings))
    }
}
