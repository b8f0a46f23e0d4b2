//! Chebyshev smoothing, as damped Jacobi steps.

use crate::array::Packing;
use crate::kernel::{In, InOut, Out, Param};
use crate::{
    Diagonal, Kernel, Lanes, Operator, Primitive, Result, Scalar, Site, SparseMatrix, Value, Vector,
};

/// The roots of the Chebyshev polynomial of degree 2 on [1/5, 1].
const ROOTS: [f64; 2] = [0.883, 0.317];

/// Steps of the power method, and the margin for what they miss.
const POWER_STEPS: usize = 12;
const MARGIN: f64 = 1.1;

pub(super) struct Smoother<T: Scalar> {
    /// D⁻¹, with zeros where D has them.
    pub inverse: Vector<T>,
    /// The spectral radius of D⁻¹·A, or a little more.
    pub radius: f64,
    room: Vector<T>,
}

impl<T: Scalar> Smoother<T> {
    pub fn new(a: &SparseMatrix<T>) -> Result<Self> {
        let mut inverse = a.diagonal()?;
        for entry in a.communicator().agree(inverse.local_mut())? {
            *entry = if entry.is_zero() { *entry } else { T::narrow(entry.widen().finv()) };
        }
        // With this start, an entry's weight in the norm of D does not depend on its scale.
        let (rows, own) = (a.row_distribution(), a.communicator().agree(inverse.local())?);
        let mut v = Vector::from_fn(rows, a.context(), |row| {
            let scale = rows.local_index(row).map_or(0.0, |row| own[row].widen().norm().sqrt());
            T::from_f64(scale * noise(row))
        })?;
        let mut smoother = Self { room: v.zeros_like()?, inverse, radius: 1.0 };

        // The power method, in the norm of A.
        let (mut growth, mut last_energy) = (1.0, f64::INFINITY);
        for _ in 0..POWER_STEPS {
            a.apply(&v, &mut smoother.room)?;
            let energy = v.dot(&smoother.room)?.widen().norm();
            (growth, last_energy) = ((energy / last_energy).sqrt(), energy);
            smoother.scale(1.0, &smoother.room, &mut v)?;
        }
        smoother.radius = MARGIN * growth.max(1.0);
        Ok(smoother)
    }

    /// y = weight·D⁻¹·x.
    fn scale(&self, weight: f64, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let weight: T::Real = weight.cast();
        let arguments = (y.elements_mut(), self.inverse.elements(), x.elements(), weight);
        Kernel::<(T, T::Packing)>::launch(&Scale, arguments)
    }

    /// Smooths, starting from zero.
    pub fn start(&mut self, a: &SparseMatrix<T>, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        self.scale((ROOTS[0] * self.radius).recip(), b, x)?;
        ROOTS[1..].iter().try_for_each(|&root| self.relax(root, a, b, x))
    }

    /// Smooths, starting from x.
    pub fn improve(&mut self, a: &SparseMatrix<T>, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        ROOTS.iter().try_for_each(|&root| self.relax(root, a, b, x))
    }

    /// b − A·x.
    pub fn residual(
        &mut self,
        a: &SparseMatrix<T>,
        b: &Vector<T>,
        x: &Vector<T>,
    ) -> Result<&Vector<T>> {
        self.room.copy_from(b)?;
        a.multiply_add(-T::one(), x, T::one(), &mut self.room).map(|()| &self.room)
    }

    fn relax(
        &mut self,
        root: f64,
        a: &SparseMatrix<T>,
        b: &Vector<T>,
        x: &mut Vector<T>,
    ) -> Result<()> {
        a.apply(x, &mut self.room)?;
        let weight: T::Real = (root * self.radius).recip().cast();
        let arguments =
            (x.elements_mut(), self.inverse.elements(), b.elements(), self.room.elements(), weight);
        Kernel::<(T, T::Packing)>::launch(&Relax, arguments)
    }
}

/// A number between −1 and 1 that looks random, and depends on the row alone.
fn noise(row: u64) -> f64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(row + 1))) as i64 as f64 / i64::MAX as f64
}

#[derive(Clone, PartialEq, Eq)]
struct Scale;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Scale {
    type Parameters = (Out<T, P>, In<T, P>, In<T, P>, Param<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (y, inverse, x, weight): &Self::Parameters) {
        s.set(y, s.get(weight).mul_add(s.get(inverse) * s.get(x), Value::zero()));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Relax;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Relax {
    type Parameters = (InOut<T, P>, In<T, P>, In<T, P>, In<T, P>, Param<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, inverse, b, ax, weight): &Self::Parameters) {
        s.set(x, s.get(weight).mul_add(s.get(inverse) * (s.get(b) - s.get(ax)), s.get(x)));
    }
}
