//! Chebyshev polynomials in D⁻¹·A, as damped Jacobi sweeps: a preconditioner, and multigrid's smoother.

use std::f64::consts::PI;

use super::jacobi::{checked_inverse, multiply};
use crate::array::Packing;
use crate::kernel::{In, Out};
use crate::matrix::Following;
use crate::method::System;
use crate::solver::spectrum;
use crate::{
    Diagonal, Distribution, Error, Kernel, Lanes, Operator, Result, Scalar, Site, SparseMatrix,
    SparseOperator, Value, Vector,
};

/// The greatest degree.
const DEGREE: usize = 32;
/// The steps that estimate the greatest eigenvalue.
const STEPS: usize = 8;

/// A fixed polynomial in D⁻¹·A, times D⁻¹. It runs on any context, and has no reductions.
pub struct ChebyshevPolynomial<T: Scalar> {
    sweeps: Following<Sweeps<T>>,
}

impl<T: Scalar> ChebyshevPolynomial<T> {
    /// For a Hermitian definite matrix. It takes `degree` Jacobi sweeps, from 1 to 32, of which the
    /// first needs no product.
    pub fn new(a: &SparseMatrix<T>, degree: usize) -> Result<Self> {
        check_degree(degree)?;
        Ok(Self { sweeps: Following::new(Some(a), Self::sweeps(a, degree)?) })
    }

    fn sweeps(a: &SparseMatrix<T>, degree: usize) -> Result<Sweeps<T>> {
        let inverse = checked_inverse(a.square_distribution().and_then(|_| a.diagonal())?)?;
        let radius = radius(a, &inverse, &spectrum::noise(&inverse)?)?;
        let operator = a.communicator().agree(a.operator())?.clone();
        // Further down, a polynomial of this degree would damp next to nothing.
        Sweeps::new(
            operator,
            inverse,
            weights(degree, radius / (4 * degree * degree) as f64, radius),
        )
    }
}

impl<T: Scalar> Operator<T, Distribution> for ChebyshevPolynomial<T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.sweeps.get().start(x, y)
    }

    fn follow(&self, a: &dyn Operator<T, Distribution>) -> Result<()> {
        self.sweeps.follow(a.as_source(), |own, a, _| {
            Self::sweeps(a, own.weights.len()).map(|new| *own = new)
        })
    }
}

pub(super) fn check_degree(degree: usize) -> Result<()> {
    match degree {
        1..=DEGREE => Ok(()),
        _ => Err(Error::invalid(format_args!(
            "a polynomial has a degree of 1 to {DEGREE}, not {degree}"
        ))),
    }
}

/// The greatest eigenvalue of D⁻¹·A or a little more, from D⁻¹ and some noise.
pub(super) fn radius<T: Scalar>(
    a: &SparseMatrix<T>,
    inverse: &Vector<T>,
    noise: &Vector<T>,
) -> Result<f64> {
    let mut start = noise.zeros_like()?;
    Kernel::<(T, T::Packing)>::launch(
        &Weigh,
        (start.elements_mut(), inverse.elements(), noise.elements()),
    )?;
    let jacobi = |x: &Vector<T>, y: &mut Vector<T>| multiply(1.0, (inverse, false), x, y);
    let [_, far] = spectrum::estimate(&System { a, preconditioner: Some(&jacobi) }, start, STEPS)?;
    // The diagonal of D⁻¹·A is 1, so some eigenvalue is at least that.
    Ok(far.abs().max(1.0))
}

/// The reciprocals of the roots of the Chebyshev polynomial on an interval. Each root is as far as
/// can be from those before it (Leja's order), so that no sweep magnifies rounding much.
pub(super) fn weights(degree: usize, low: f64, high: f64) -> Vec<f64> {
    let root = |k: usize| {
        low.midpoint(high) + (high - low) / 2.0 * (PI * (k as f64 + 0.5) / degree as f64).cos()
    };
    let mut roots = Vec::from_iter((0..degree).map(root));
    for k in 1..degree {
        let distance =
            |&i: &usize| roots[..k].iter().map(|taken| (taken - roots[i]).abs()).product::<f64>();
        let furthest = (k..degree).max_by(|i, j| distance(i).total_cmp(&distance(j)));
        roots.swap(k, furthest.unwrap_or(k));
    }
    roots.into_iter().map(f64::recip).collect()
}

/// Jacobi sweeps with these weights, which go back and forth between x and a second vector.
pub(super) struct Sweeps<T: Scalar> {
    pub a: SparseOperator<T>,
    inverse: Vector<T>,
    weights: Vec<f64>,
    room: Vector<T>,
}

impl<T: Scalar> Sweeps<T> {
    pub fn new(a: SparseOperator<T>, inverse: Vector<T>, weights: Vec<f64>) -> Result<Self> {
        Ok(Self { a, room: inverse.zeros_like()?, inverse, weights })
    }

    /// Runs the sweeps from number `first` on, once `begin` has put their start in its second
    /// argument. The first is x, if that is another vector.
    fn run(
        &mut self,
        first: usize,
        b: &Vector<T>,
        x: &mut Vector<T>,
        begin: impl FnOnce(Option<&Vector<T>>, &mut Vector<T>, &Vector<T>) -> Result<()>,
    ) -> Result<()> {
        let Self { a, inverse, weights, room } = self;
        let is_odd = (weights.len() - first) % 2 == 1;
        let (mut from, mut to) = if is_odd { (room, x) } else { (x, room) };
        begin(is_odd.then_some(to), from, inverse)?;
        for &weight in &weights[first..] {
            a.jacobi(T::from_f64(weight), [from, b, inverse], to)?;
            std::mem::swap(&mut from, &mut to);
        }
        Ok(())
    }

    /// The sweeps from x = 0.
    pub fn start(&mut self, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        let weight = self.weights[0];
        x.check_geometry(self.inverse.geometry())?;
        self.run(1, b, x, |_, start, inverse| multiply(weight, (inverse, false), b, start))
    }

    /// The sweeps from x + P·e, or from x.
    pub fn finish(
        &mut self,
        b: &Vector<T>,
        x: &mut Vector<T>,
        correction: Option<(&SparseOperator<T>, &Vector<T>)>,
    ) -> Result<()> {
        self.run(0, b, x, |x, start, _| match (x, correction) {
            (Some(x), Some((p, e))) => p.residual(-T::one(), e, x, start),
            (None, Some((p, e))) => p.multiply_add(T::one(), e, T::one(), start),
            (Some(x), None) => start.copy_from(x),
            (None, None) => Ok(()),
        })
    }

    /// b − A·x.
    pub fn residual(&mut self, b: &Vector<T>, x: &Vector<T>) -> Result<&Vector<T>> {
        self.a.residual(T::one(), x, b, &mut self.room).map(|()| &self.room)
    }
}

/// Multiplies noise by √|aᵢᵢ|, so that each row has the same weight in the norm of D⁻¹.
#[derive(Clone, PartialEq, Eq)]
struct Weigh;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Weigh {
    type Parameters = (Out<T, P>, In<T, P>, In<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (start, inverse, noise): &Self::Parameters) {
        let (inverse, zero) = (s.get(inverse), Value::zero());
        let size = inverse.re().abs().max(inverse.im().abs());
        let weight = size.greater(zero).select(Value::literal(1.0) / size.sqrt(), zero);
        s.set(start, weight.mul_add(s.get(noise), Value::zero()));
    }
}
