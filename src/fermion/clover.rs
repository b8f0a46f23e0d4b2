//! The part of the operator that stays on a site: the masses and the clover term.
//!
//! It does not mix the first two spins with the others. On each pair the clover term is a Hermitian
//! matrix [[A, B], [B†, D]] of colour matrices, which is stored as (A + iD)/2 and B: 36 reals for
//! N = 3.

use super::{Colour, Sites, Spinors, WilsonOptions, gamma};
use crate::expression::Expression;
use crate::gauge::{Link, plus_real};
use crate::kernel::{In, InOut, Max, Out, Param};
use crate::{
    Complex, Distributed, Error, Field, GaugeField, Kernel, Lanes, Lattice, Matrix, Parity, Real,
    Result, Scalar, Site, SiteVector, Sublattice, T, Value,
};

type Packed<R, const N: usize> = SiteVector<Link<R, N>, 2>;
type Block<R, const N: usize> = Matrix<Link<R, N>, 2, 2>;

/// A constant, which the last two spins have the conjugate of, plus a block for each pair of spins.
pub(super) struct SiteTerm<R: Real, const N: usize, G> {
    pub constant: Complex<f64>,
    pub blocks: Option<[Distributed<Packed<R, N>, G>; 2]>,
}

impl<R: Real, const N: usize> SiteTerm<R, N, Lattice<4>> {
    pub fn new(gauge: &GaugeField<R, N>, options: &WilsonOptions) -> Result<Self> {
        let constant = options.diagonal();
        if options.clover == [0.0; 2] {
            return Ok(Self { constant, blocks: None });
        }
        let (links, zeros) =
            (gauge.transporter()?, || Field::zeros(gauge.lattice(), gauge.context()));
        let (mut blocks, mut room) = ([zeros()?, zeros()?], links.room()?);
        let mut leaf = room[0].zeros_like()?;
        for (mu, nu) in (1..4).flat_map(|nu| (0..nu).map(move |mu| (mu, nu))) {
            links.mean_leaf([mu, nu], &mut leaf, &mut room)?;
            // The leaf less its adjoint is (Q − Q†)/4.
            let spin = gamma::<f64>(mu)?
                * gamma::<f64>(nu)?
                * (-0.25 * options.clover[usize::from(nu == T)]);
            for (k, block) in [0, 2].into_iter().zip(&mut blocks) {
                let weights = [
                    (spin[(k, k)] + Complex::<f64>::I * spin[(k + 1, k + 1)]) / 2.0,
                    spin[(k, k + 1)],
                ];
                let weights = SiteVector(weights.map(Complex::<R>::narrow));
                Kernel::<Link<R, N>>::launch(&AddPlane, (block, &leaf, weights))?;
            }
        }
        Ok(Self { constant, blocks: Some(blocks) })
    }

    pub fn half(&self, parity: Parity) -> Result<SiteTerm<R, N, Sublattice<4>>> {
        let blocks = match &self.blocks {
            Some([upper, lower]) => Some([upper.half(parity)?, lower.half(parity)?]),
            None => None,
        };
        Ok(SiteTerm { constant: self.constant, blocks })
    }
}

impl<R: Real, const N: usize> SiteTerm<R, N, Sublattice<4>> {
    pub fn single(&self) -> Result<SiteTerm<f32, N, Sublattice<4>>> {
        let round = |block: &Distributed<Packed<R, N>, Sublattice<4>>| {
            let mut single = Distributed::zeros(block.geometry(), block.context())?;
            single.assign(block.with::<f32>()).map(|()| single)
        };
        let blocks = match &self.blocks {
            Some([upper, lower]) => Some([round(upper)?, round(lower)?]),
            None => None,
        };
        Ok(SiteTerm { constant: self.constant, blocks })
    }
}

impl<R: Real, const N: usize, G: Sites<R>> SiteTerm<R, N, G> {
    pub fn constant(&self, adjoint: bool) -> Complex<f64> {
        if adjoint { self.constant.conj() } else { self.constant }
    }

    pub fn apply<S: Spinors<R, N>>(
        &self,
        adjoint: bool,
        x: &Distributed<S, G>,
        y: &mut Distributed<S, G>,
    ) -> Result<()> {
        let constant = Complex::<R>::narrow(self.constant(adjoint));
        let arguments = (y, x, constant, self.blocks.as_ref().map(|blocks| blocks.each_ref()));
        Kernel::<(S, Colour<R, N>)>::launch(&Clover, arguments)
    }

    /// One or two terms whose product is the inverse. For a Hermitian H and a twisted mass μ, that
    /// is (H − iμ)(H² + μ²)⁻¹, whose second factor is positive and so needs no pivots.
    pub fn inverse(self) -> Result<Vec<Self>> {
        let singular = || {
            Error::invalid(
                "the operator's term on an odd site is nearly singular or not finite, so it has no even-odd form",
            )
        };
        let Some(blocks) = &self.blocks else {
            let constant =
                Some(self.constant.inv()).filter(|z| z.is_finite()).ok_or_else(singular)?;
            return Ok(vec![Self { constant, blocks: None }]);
        };
        let (mut inverses, is_twisted) =
            ([blocks[0].zeros_like()?, blocks[1].zeros_like()?], self.constant.im != 0.0);
        for (inverse, block) in inverses.iter_mut().zip(blocks) {
            let mut greatest = R::zero();
            let arguments = (inverse, block, Complex::<R>::narrow(self.constant), &mut greatest);
            Kernel::<Link<R, N>>::launch(&Invert { is_twisted }, arguments)?;
            // It is the square of a condition number, so this keeps half the digits.
            if greatest.is_nan() || greatest > R::epsilon().recip() {
                return Err(singular());
            }
        }
        let mut terms = vec![Self { constant: Complex::ZERO, blocks: Some(inverses) }];
        terms.extend(is_twisted.then(|| Self { constant: self.constant.conj(), ..self }));
        Ok(terms)
    }
}

#[inline(always)]
fn unpack<R: Real, const N: usize, L: Lanes>(
    packed: Value<Packed<R, N>, L>,
) -> Value<Block<R, N>, L> {
    let [c, b] = *packed.entries();
    Value::from([[c + c.adjoint(), b], [b.adjoint(), (c.adjoint() - c).times_i()]])
}

#[derive(Clone, PartialEq, Eq)]
struct AddPlane;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for AddPlane {
    type Parameters = (InOut<Packed<R, N>>, In<Link<R, N>>, Param<SiteVector<Complex<R>, 2>>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (block, leaf, weights): &Self::Parameters) {
        let (strength, weights) = (s.get(leaf) - s.get(leaf).adjoint(), s.get(weights));
        s.set(block, s.get(block) + Value::from([weights[0] * strength, weights[1] * strength]));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Clover;

impl<R: Real, const N: usize, S: Spinors<R, N>> Kernel<(S, Colour<R, N>)> for Clover {
    type Parameters = (Out<S>, In<S>, Param<Complex<R>>, Option<[In<Packed<R, N>>; 2]>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (y, x, constant, blocks): &Self::Parameters) {
        let mut result = Value::<S, L>::zero();
        for (column, result) in S::columns(&mut result).iter_mut().enumerate() {
            let (psi, mut constant) = (S::here(s, x, column), s.get(constant));
            for pair in 0..2 {
                let half = Value::<SiteVector<Colour<R, N>, 2>, L>::from([
                    psi[2 * pair],
                    psi[2 * pair + 1],
                ]);
                let mut sum = constant * half;
                if let Some(blocks) = blocks {
                    sum = unpack(s.get(&blocks[pair])).mul_add(half, sum);
                }
                (result[2 * pair], result[2 * pair + 1], constant) =
                    (sum[0], sum[1], constant.conj());
            }
        }
        s.set(y, result);
    }
}

/// (H² + μ²)⁻¹ if there is a twisted mass, and otherwise H⁻¹, which is that times H.
#[derive(Clone, PartialEq, Eq)]
struct Invert {
    is_twisted: bool,
}

impl<R: Real, const N: usize> Kernel<Link<R, N>> for Invert {
    type Parameters = (Out<Packed<R, N>>, In<Packed<R, N>>, Param<Complex<R>>, Max<R>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (inverse, block, constant, greatest): &Self::Parameters) {
        let (mut h, constant) = (unpack(s.get(block)), s.get(constant));
        for i in 0..2 {
            h[(i, i)] = plus_real(h[(i, i)], constant.re());
        }
        let mut m = product(&h, &h);
        for i in 0..2 {
            m[(i, i)] = plus_real(m[(i, i)], constant.im() * constant.im());
        }
        let size = m.norm_sqr();
        // Gauss–Jordan elimination in place.
        let at = |i: usize, j: usize| (i / N * 2 + j / N) * N * N + i % N * N + j % N;
        let entries = m.elements_mut();
        for k in 0..2 * N {
            let reciprocal = Value::<R, L>::literal(1.0) / entries[at(k, k)].re();
            entries[at(k, k)] = Value::identity();
            for j in 0..2 * N {
                entries[at(k, j)] = reciprocal * entries[at(k, j)];
            }
            for i in (0..2 * N).filter(|&i| i != k) {
                let factor = -std::mem::replace(&mut entries[at(i, k)], Value::zero());
                for j in 0..2 * N {
                    entries[at(i, j)] = factor.mul_add(entries[at(k, j)], entries[at(i, j)]);
                }
            }
        }
        s.reduce(greatest, size * m.norm_sqr());
        if !self.is_twisted {
            m = product(&h, &m);
        }
        let packed = Value::from([
            Value::<R, L>::literal(0.5) * (m[(0, 0)] + m[(1, 1)].times_i()),
            m[(0, 1)],
        ]);
        s.set(inverse, packed);
    }
}

/// a·b, as a loop, which compiles much faster than `*` does.
#[inline(always)]
fn product<R: Real, const N: usize, L: Lanes>(
    a: &Value<Block<R, N>, L>,
    b: &Value<Block<R, N>, L>,
) -> Value<Block<R, N>, L> {
    let mut product = Value::<Block<R, N>, L>::zero();
    for term in 0..8 {
        let (i, j, k) = (term / 4, term / 2 % 2, term % 2);
        product[(i, j)] = a[(i, k)].mul_add(b[(k, j)], product[(i, j)]);
    }
    product
}
