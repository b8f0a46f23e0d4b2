//! Tuples of parameters, and of their arguments.

use super::parameters::{Bind, Phase};
use super::{Argument, Binder, Bindings};
use crate::{Lanes, Result};

impl Bind for () {
    #[inline(always)]
    unsafe fn bind<L: Lanes>(_: &mut Binder<'_>) {}
}

impl Argument<()> for () {
    #[inline(always)]
    fn declare<'a>(self, _: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        Ok(())
    }
}

impl<A: Bind, B: Bind> Bind for (A, B) {
    const WIDE: bool = A::WIDE || B::WIDE;
    const AROUND: bool = A::AROUND || B::AROUND;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(b: &mut Binder<'_>) -> Self {
        // SAFETY: the caller's promise covers each in turn.
        unsafe { (A::bind::<L>(b), B::bind::<L>(b)) }
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        // SAFETY: as above.
        unsafe {
            self.0.enter_phase::<L>(phase);
            self.1.enter_phase::<L>(phase);
        }
    }
}

impl<A, B, XA, XB> Argument<(A, B)> for (XA, XB)
where
    XA: Argument<A>,
    XB: Argument<B>,
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        self.0.declare(bindings)?;
        self.1.declare(bindings)
    }
}

impl<A: Bind, B: Bind, C: Bind> Bind for (A, B, C) {
    const WIDE: bool = A::WIDE || B::WIDE || C::WIDE;
    const AROUND: bool = A::AROUND || B::AROUND || C::AROUND;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(b: &mut Binder<'_>) -> Self {
        // SAFETY: the caller's promise covers each in turn.
        unsafe { (A::bind::<L>(b), B::bind::<L>(b), C::bind::<L>(b)) }
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        // SAFETY: as above.
        unsafe {
            self.0.enter_phase::<L>(phase);
            self.1.enter_phase::<L>(phase);
            self.2.enter_phase::<L>(phase);
        }
    }
}

impl<A, B, C, XA, XB, XC> Argument<(A, B, C)> for (XA, XB, XC)
where
    XA: Argument<A>,
    XB: Argument<B>,
    XC: Argument<C>,
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        self.0.declare(bindings)?;
        self.1.declare(bindings)?;
        self.2.declare(bindings)
    }
}

impl<A: Bind, B: Bind, C: Bind, D: Bind> Bind for (A, B, C, D) {
    const WIDE: bool = A::WIDE || B::WIDE || C::WIDE || D::WIDE;
    const AROUND: bool = A::AROUND || B::AROUND || C::AROUND || D::AROUND;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(b: &mut Binder<'_>) -> Self {
        // SAFETY: the caller's promise covers each in turn.
        unsafe { (A::bind::<L>(b), B::bind::<L>(b), C::bind::<L>(b), D::bind::<L>(b)) }
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        // SAFETY: as above.
        unsafe {
            self.0.enter_phase::<L>(phase);
            self.1.enter_phase::<L>(phase);
            self.2.enter_phase::<L>(phase);
            self.3.enter_phase::<L>(phase);
        }
    }
}

impl<A, B, C, D, XA, XB, XC, XD> Argument<(A, B, C, D)> for (XA, XB, XC, XD)
where
    XA: Argument<A>,
    XB: Argument<B>,
    XC: Argument<C>,
    XD: Argument<D>,
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        self.0.declare(bindings)?;
        self.1.declare(bindings)?;
        self.2.declare(bindings)?;
        self.3.declare(bindings)
    }
}

impl<A: Bind, B: Bind, C: Bind, D: Bind, E: Bind> Bind for (A, B, C, D, E) {
    const WIDE: bool = A::WIDE || B::WIDE || C::WIDE || D::WIDE || E::WIDE;
    const AROUND: bool = A::AROUND || B::AROUND || C::AROUND || D::AROUND || E::AROUND;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(b: &mut Binder<'_>) -> Self {
        // SAFETY: the caller's promise covers each in turn.
        unsafe {
            (A::bind::<L>(b), B::bind::<L>(b), C::bind::<L>(b), D::bind::<L>(b), E::bind::<L>(b))
        }
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        // SAFETY: as above.
        unsafe {
            self.0.enter_phase::<L>(phase);
            self.1.enter_phase::<L>(phase);
            self.2.enter_phase::<L>(phase);
            self.3.enter_phase::<L>(phase);
            self.4.enter_phase::<L>(phase);
        }
    }
}

impl<A, B, C, D, E, XA, XB, XC, XD, XE> Argument<(A, B, C, D, E)> for (XA, XB, XC, XD, XE)
where
    XA: Argument<A>,
    XB: Argument<B>,
    XC: Argument<C>,
    XD: Argument<D>,
    XE: Argument<E>,
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        self.0.declare(bindings)?;
        self.1.declare(bindings)?;
        self.2.declare(bindings)?;
        self.3.declare(bindings)?;
        self.4.declare(bindings)
    }
}

impl<A: Bind, B: Bind, C: Bind, D: Bind, E: Bind, F: Bind> Bind for (A, B, C, D, E, F) {
    const WIDE: bool = A::WIDE || B::WIDE || C::WIDE || D::WIDE || E::WIDE || F::WIDE;
    const AROUND: bool = A::AROUND || B::AROUND || C::AROUND || D::AROUND || E::AROUND || F::AROUND;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(b: &mut Binder<'_>) -> Self {
        // SAFETY: the caller's promise covers each in turn.
        unsafe {
            (
                A::bind::<L>(b),
                B::bind::<L>(b),
                C::bind::<L>(b),
                D::bind::<L>(b),
                E::bind::<L>(b),
                F::bind::<L>(b),
            )
        }
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        // SAFETY: as above.
        unsafe {
            self.0.enter_phase::<L>(phase);
            self.1.enter_phase::<L>(phase);
            self.2.enter_phase::<L>(phase);
            self.3.enter_phase::<L>(phase);
            self.4.enter_phase::<L>(phase);
            self.5.enter_phase::<L>(phase);
        }
    }
}

impl<A, B, C, D, E, F, XA, XB, XC, XD, XE, XF> Argument<(A, B, C, D, E, F)>
    for (XA, XB, XC, XD, XE, XF)
where
    XA: Argument<A>,
    XB: Argument<B>,
    XC: Argument<C>,
    XD: Argument<D>,
    XE: Argument<E>,
    XF: Argument<F>,
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        self.0.declare(bindings)?;
        self.1.declare(bindings)?;
        self.2.declare(bindings)?;
        self.3.declare(bindings)?;
        self.4.declare(bindings)?;
        self.5.declare(bindings)
    }
}

impl<A: Bind, B: Bind, C: Bind, D: Bind, E: Bind, F: Bind, G: Bind> Bind for (A, B, C, D, E, F, G) {
    const WIDE: bool = A::WIDE || B::WIDE || C::WIDE || D::WIDE || E::WIDE || F::WIDE || G::WIDE;
    const AROUND: bool =
        A::AROUND || B::AROUND || C::AROUND || D::AROUND || E::AROUND || F::AROUND || G::AROUND;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(b: &mut Binder<'_>) -> Self {
        // SAFETY: the caller's promise covers each in turn.
        unsafe {
            (
                A::bind::<L>(b),
                B::bind::<L>(b),
                C::bind::<L>(b),
                D::bind::<L>(b),
                E::bind::<L>(b),
                F::bind::<L>(b),
                G::bind::<L>(b),
            )
        }
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        // SAFETY: as above.
        unsafe {
            self.0.enter_phase::<L>(phase);
            self.1.enter_phase::<L>(phase);
            self.2.enter_phase::<L>(phase);
            self.3.enter_phase::<L>(phase);
            self.4.enter_phase::<L>(phase);
            self.5.enter_phase::<L>(phase);
            self.6.enter_phase::<L>(phase);
        }
    }
}

impl<A, B, C, D, E, F, G, XA, XB, XC, XD, XE, XF, XG> Argument<(A, B, C, D, E, F, G)>
    for (XA, XB, XC, XD, XE, XF, XG)
where
    XA: Argument<A>,
    XB: Argument<B>,
    XC: Argument<C>,
    XD: Argument<D>,
    XE: Argument<E>,
    XF: Argument<F>,
    XG: Argument<G>,
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        self.0.declare(bindings)?;
        self.1.declare(bindings)?;
        self.2.declare(bindings)?;
        self.3.declare(bindings)?;
        self.4.declare(bindings)?;
        self.5.declare(bindings)?;
        self.6.declare(bindings)
    }
}

impl<A: Bind, B: Bind, C: Bind, D: Bind, E: Bind, F: Bind, G: Bind, H: Bind> Bind
    for (A, B, C, D, E, F, G, H)
{
    const WIDE: bool =
        A::WIDE || B::WIDE || C::WIDE || D::WIDE || E::WIDE || F::WIDE || G::WIDE || H::WIDE;
    const AROUND: bool = A::AROUND
        || B::AROUND
        || C::AROUND
        || D::AROUND
        || E::AROUND
        || F::AROUND
        || G::AROUND
        || H::AROUND;

    #[inline(always)]
    unsafe fn bind<L: Lanes>(b: &mut Binder<'_>) -> Self {
        // SAFETY: the caller's promise covers each in turn.
        unsafe {
            (
                A::bind::<L>(b),
                B::bind::<L>(b),
                C::bind::<L>(b),
                D::bind::<L>(b),
                E::bind::<L>(b),
                F::bind::<L>(b),
                G::bind::<L>(b),
                H::bind::<L>(b),
            )
        }
    }

    #[inline(always)]
    unsafe fn enter_phase<L: Lanes>(&self, phase: Phase<'_>) {
        // SAFETY: as above.
        unsafe {
            self.0.enter_phase::<L>(phase);
            self.1.enter_phase::<L>(phase);
            self.2.enter_phase::<L>(phase);
            self.3.enter_phase::<L>(phase);
            self.4.enter_phase::<L>(phase);
            self.5.enter_phase::<L>(phase);
            self.6.enter_phase::<L>(phase);
            self.7.enter_phase::<L>(phase);
        }
    }
}

impl<A, B, C, D, E, F, G, H, XA, XB, XC, XD, XE, XF, XG, XH> Argument<(A, B, C, D, E, F, G, H)>
    for (XA, XB, XC, XD, XE, XF, XG, XH)
where
    XA: Argument<A>,
    XB: Argument<B>,
    XC: Argument<C>,
    XD: Argument<D>,
    XE: Argument<E>,
    XF: Argument<F>,
    XG: Argument<G>,
    XH: Argument<H>,
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        self.0.declare(bindings)?;
        self.1.declare(bindings)?;
        self.2.declare(bindings)?;
        self.3.declare(bindings)?;
        self.4.declare(bindings)?;
        self.5.declare(bindings)?;
        self.6.declare(bindings)?;
        self.7.declare(bindings)
    }
}
