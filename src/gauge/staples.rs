//! The plain staples of one direction, in one pass.

use super::{Link, LinkField, Step, Transporter};
use crate::kernel::{Around, In, Out, Param};
use crate::{Complex, Kernel, Lanes, LatticeStencil, Primitive, Real, Result, Site, Value};

impl<R: Real, const N: usize> Transporter<R, N> {
    /// sum = weight·Σ_ν [U_ν(x) U_μ(x + ν̂) U_ν(x + μ̂)† + U_ν(x − ν̂)† U_μ(x − ν̂) U_ν(x − ν̂ + μ̂)], over
    /// up to three directions ν. It moves 5 links a site.
    pub(super) fn staples(
        &self,
        mu: usize,
        across: &[usize],
        weight: f64,
        sum: &mut LinkField<R, N>,
    ) -> Result<()> {
        if across.is_empty() {
            return sum.fill(Complex::default());
        }
        let offset = |nu: usize, [along, up]: [isize; 2]| -> [isize; 4] {
            std::array::from_fn(|axis| {
                along * isize::from(axis == mu) + up * isize::from(axis == nu)
            })
        };
        let stencils = Vec::from_iter(across.iter().map(|&nu| {
            let (sides, tops) = ([[1, 0], [0, -1], [1, -1]], [[0, 1], [0, -1]]);
            [&sides[..], &tops].map(|all| LatticeStencil::new(all.iter().map(|&to| offset(nu, to))))
        }));
        let (parallel, mut planes) = (self.link(Step::Forward(mu))?, [None; 3]);
        for ((plane, &nu), [sides, tops]) in planes.iter_mut().zip(across).zip(&stencils) {
            let side = self.link(Step::Forward(nu))?;
            *plane = Some((side, side.around(sides), parallel.around(tops)));
        }
        Kernel::<Link<R, N>>::launch(&Staples, (sum, planes, weight.cast::<R>()))
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Staples;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for Staples {
    type Parameters = (
        Out<Link<R, N>>,
        [Option<(In<Link<R, N>>, Around<Link<R, N>>, Around<Link<R, N>>)>; 3],
        Param<R>,
    );

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, planes, weight): &Self::Parameters) {
        let mut sum = Value::<Link<R, N>, L>::zero();
        for plane in planes {
            let Some((side, sides, tops)) = plane else { break };
            let upper = s.get(side) * s.neighbour(tops, 0);
            sum = upper.mul_add(s.neighbour(sides, 0).adjoint(), sum);
            let lower = s.neighbour(sides, 1).adjoint() * s.neighbour(tops, 1);
            sum = lower.mul_add(s.neighbour(sides, 2), sum);
        }
        s.set(out, s.get(weight) * sum);
    }
}
