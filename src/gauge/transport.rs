//! Parallel transport: covariant shifts, and the products of links along paths.

use std::ops::Neg;

use super::{GaugeField, Link, LinkField};
use crate::expression::Expression;
use crate::kernel::{Around, In, InOut, Out, Param};
use crate::{
    Complex, Error, Field, Kernel, Lanes, LatticeStencil, Primitive, Real, Result, Site,
    SiteVector, Tensor, Value,
};

/// One step along a direction. `-step` undoes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// From x to x + μ̂, over U_μ(x).
    Forward(usize),
    /// From x to x − μ̂, over U_μ(x − μ̂)†.
    Backward(usize),
}

impl Step {
    /// The direction and the sign.
    fn parts(self) -> Result<(usize, isize)> {
        match self {
            Self::Forward(mu @ 0..4) => Ok((mu, 1)),
            Self::Backward(mu @ 0..4) => Ok((mu, -1)),
            _ => Err(Error::invalid(format_args!(
                "a gauge field has the directions 0 to 3, so there is no step {self:?}"
            ))),
        }
    }
}

impl Neg for Step {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Self::Forward(mu) => Self::Backward(mu),
            Self::Backward(mu) => Self::Forward(mu),
        }
    }
}

/// A tensor that links multiply from the left: a colour vector, a colour matrix, or a vector of
/// these, such as a spinor.
pub trait Coloured<const N: usize>: Tensor<Primitive: Real> {
    /// link·x, on the colour index.
    fn times<L: Lanes>(
        link: &Value<Link<Self::Primitive, N>, L>,
        x: Value<Self, L>,
    ) -> Value<Self, L>;
}

impl<R: Real, const N: usize> Coloured<N> for SiteVector<Complex<R>, N> {
    #[inline(always)]
    fn times<L: Lanes>(link: &Value<Link<R, N>, L>, x: Value<Self, L>) -> Value<Self, L> {
        *link * x
    }
}

impl<R: Real, const N: usize> Coloured<N> for Link<R, N> {
    #[inline(always)]
    fn times<L: Lanes>(link: &Value<Link<R, N>, L>, x: Value<Self, L>) -> Value<Self, L> {
        *link * x
    }
}

impl<S: Coloured<N>, const N: usize, const K: usize> Coloured<N> for SiteVector<S, K> {
    #[inline(always)]
    fn times<L: Lanes>(
        link: &Value<Link<S::Primitive, N>, L>,
        mut x: Value<Self, L>,
    ) -> Value<Self, L> {
        for entry in x.entries_mut() {
            *entry = S::times(link, *entry);
        }
        x
    }
}

/// What a sum of covariant shifts is added to.
#[derive(Clone, Copy)]
pub(super) enum Start {
    Zero,
    /// What the result holds.
    Result,
    /// The field that is shifted, times this.
    Source(f64),
}

/// A copy of a gauge field's links, one field for each [`Step`], which transports other fields.
///
/// A direction is data to its kernels, so that all paths share their code.
#[derive(Debug)]
pub struct Transporter<R: Real, const N: usize> {
    forward: [LinkField<R, N>; 4],
    backward: [LinkField<R, N>; 4],
}

impl<R: Real, const N: usize> GaugeField<R, N> {
    /// A transporter with the links as they are now. It takes twice their memory.
    pub fn transporter(&self) -> Result<Transporter<R, N>> {
        let mut transporter =
            Transporter { forward: self.link_fields()?, backward: self.link_fields()? };
        transporter.reload(self).map(|()| transporter)
    }
}

impl<R: Real, const N: usize> Transporter<R, N> {
    /// Takes the links of a gauge field on the same lattice, without allocating.
    pub fn reload(&mut self, gauge: &GaugeField<R, N>) -> Result<()> {
        gauge.links.unstack(self.forward.each_mut())?;
        (0..4).try_for_each(|mu| self.backward[mu].assign(self.forward[mu].shift(mu, -1).adjoint()))
    }

    /// At each site, the link that a step from there goes over.
    pub fn link(&self, step: Step) -> Result<&LinkField<R, N>> {
        let (mu, sign) = step.parts()?;
        Ok(if sign > 0 { &self.forward[mu] } else { &self.backward[mu] })
    }

    /// The covariant shift: y(x) = U_μ(x) ψ(x + μ̂) for a step forward, and U_μ(x − μ̂)† ψ(x − μ̂) for
    /// a step back. Past a border, ψ continues by the rule of its own lattice.
    pub fn shift<S: Coloured<N, Primitive = R>>(
        &self,
        step: Step,
        psi: &Field<S, 4>,
        y: &mut Field<S, 4>,
    ) -> Result<()> {
        self.add_shifts(Start::Zero, &[(1.0, step)], psi, y)
    }

    /// y(x) = P(x) ψ(x′), where the path leads from x to x′ and P is its [`product`](Self::product).
    pub fn transport<S: Coloured<N, Primitive = R>>(
        &self,
        path: &[Step],
        psi: &Field<S, 4>,
    ) -> Result<Field<S, 4>> {
        let (mut y, mut last) = (psi.try_clone()?, psi.zeros_like()?);
        for &step in path.iter().rev() {
            std::mem::swap(&mut y, &mut last);
            self.shift(step, &last, &mut y)?;
        }
        Ok(y)
    }

    /// At each site, the product of the links along a path that starts there. It need not close.
    pub fn product(&self, path: &[Step]) -> Result<LinkField<R, N>> {
        match path.split_last() {
            Some((&last, rest)) => self.transport(rest, self.link(last)?),
            None => Field::filled(
                self.forward[0].lattice(),
                Link::identity(),
                self.forward[0].context(),
            ),
        }
    }

    /// Room for the partial products of [`Self::add_paths`].
    pub(crate) fn room(&self) -> Result<[LinkField<R, N>; 2]> {
        Ok([self.forward[0].zeros_like()?, self.forward[0].zeros_like()?])
    }

    /// sum = start + the products along some paths of two or more steps, each with a weight.
    pub(super) fn add_paths(
        &self,
        mut start: Start,
        paths: impl IntoIterator<Item = (f64, impl AsRef<[Step]>)>,
        sum: &mut LinkField<R, N>,
        [tail, next]: &mut [LinkField<R, N>; 2],
    ) -> Result<()> {
        for (weight, path) in paths {
            let [first, ref middle @ .., last] = *path.as_ref() else {
                unreachable!("staples and leaves have three steps or more")
            };
            let mut product = self.link(last)?;
            for &step in middle.iter().rev() {
                self.shift(step, product, next)?;
                std::mem::swap(tail, next);
                product = tail;
            }
            self.add_shifts(start, &[(weight, first)], product, sum)?;
            start = Start::Result;
        }
        Ok(())
    }

    /// y = start + Σ weight·shift(step, ψ) in one pass, for 1 to 8 steps.
    pub(super) fn add_shifts<S: Coloured<N, Primitive = R>>(
        &self,
        start: Start,
        steps: &[(f64, Step)],
        psi: &Field<S, 4>,
        y: &mut Field<S, 4>,
    ) -> Result<()> {
        let (mut terms, mut offsets) = ([None; 8], Vec::new());
        for (term, &(weight, step)) in terms.iter_mut().zip(steps) {
            let (mu, sign) = step.parts()?;
            *term = Some((self.link(step)?, weight.cast::<R>()));
            offsets.push(psi.lattice().step(mu, sign)?);
        }
        let stencil = LatticeStencil::new(offsets);
        let (new, old, centre) = match start {
            Start::Zero => (Some(y), None, None),
            Start::Result => (None, Some(y), None),
            Start::Source(weight) => (Some(y), None, Some((psi, weight.cast::<R>()))),
        };
        Kernel::<(S, Link<R, N>)>::launch(&Shifts, (new, old, centre, psi.around(&stencil), terms))
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Shifts;

impl<R: Real, S: Coloured<N, Primitive = R>, const N: usize> Kernel<(S, Link<R, N>)> for Shifts {
    type Parameters = (
        Option<Out<S>>,
        Option<InOut<S>>,
        Option<(In<S>, Param<R>)>,
        Around<S>,
        [Option<(In<Link<R, N>>, Param<R>)>; 8],
    );

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (new, old, centre, psi, terms): &Self::Parameters) {
        let mut sum = match (old, centre) {
            (Some(old), _) => s.get(old),
            (_, Some((psi, weight))) => s.get(weight) * s.get(psi),
            _ => Value::zero(),
        };
        for (point, term) in terms.iter().enumerate() {
            let Some((link, weight)) = term else { break };
            sum = s.get(weight).mul_add(S::times(&s.get(link), s.neighbour(psi, point)), sum);
        }
        match (new, old) {
            (Some(y), _) => s.set(y, sum),
            (_, Some(y)) => s.set(y, sum),
            _ => {}
        }
    }
}
