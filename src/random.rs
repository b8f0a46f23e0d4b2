//! Random vectors and fields that do not depend on the ranks, the threads or the context.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use crate::array::{Packing, row_sites};
use crate::distributed::PackingOf;
use crate::kernel::{Out, Param, Table};
use crate::{
    Distributed, Geometry, Kernel, Lanes, Real, Result, Scalar, Site, SiteVector, Tensor, Value,
};

/// A source of random fields.
///
/// Each element is a function of the seed, the number of fields drawn before, the site's global
/// number and the element's position in the site. These are the key and the counter of
/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). All ranks use the same seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Random {
    seed: u64,
    draws: u32,
}

impl Random {
    /// The source with this seed.
    pub fn new(seed: u64) -> Self {
        Self { seed, draws: 0 }
    }

    /// The source as it is after this many fields, to resume a run.
    pub fn resume(seed: u64, draws: u32) -> Self {
        Self { seed, draws }
    }

    /// The number of fields drawn so far.
    pub fn draws(&self) -> u32 {
        self.draws
    }

    /// Real and imaginary parts that are uniform in [0, 1).
    pub fn uniform<S: Tensor<Element: Scalar>, G: Geometry>(
        &mut self,
        data: &mut Distributed<S, G>,
    ) -> Result<()> {
        self.draw(Draw::Uniform, data)
    }

    /// Normal elements with the mean 0 and ⟨|z|²⟩ = 1. Contexts agree to a few units in the last
    /// place.
    pub fn gaussian<S: Tensor<Element: Scalar>, G: Geometry>(
        &mut self,
        data: &mut Distributed<S, G>,
    ) -> Result<()> {
        self.draw(Draw::Gaussian, data)
    }

    /// Elements that are ±1.
    pub fn z2<S: Tensor<Element: Scalar>, G: Geometry>(
        &mut self,
        data: &mut Distributed<S, G>,
    ) -> Result<()> {
        self.draw(Draw::Z2, data)
    }

    /// Complex elements that are (±1 ± i)/√2, and real ones that are ±1.
    pub fn z2_z2<S: Tensor<Element: Scalar>, G: Geometry>(
        &mut self,
        data: &mut Distributed<S, G>,
    ) -> Result<()> {
        self.draw(if S::Element::IS_COMPLEX { Draw::Z2Z2 } else { Draw::Z2 }, data)
    }

    fn draw<S: Tensor<Element: Scalar>, G: Geometry>(
        &mut self,
        kind: Draw,
        data: &mut Distributed<S, G>,
    ) -> Result<()> {
        crate::Error::check_limit(
            "the number of fields from one seed",
            u128::from(self.draws) + 1,
            u32::MAX.into(),
        )?;
        let geometry = data.geometry();
        let sites = data.array().layout().sites();
        let indexes = crate::LatticeArray::zeros(sites, data.context().host_context());
        let mut indexes = geometry.communicator().agree(indexes)?;
        data.context().host_context().for_each_chunk(
            indexes.as_mut_slice()?,
            4096,
            |chunk, indexes| {
                (4096 * chunk..)
                    .zip(indexes)
                    .for_each(|(site, index)| *index = geometry.global_index(site));
            },
        );
        let words = SiteVector([self.seed as u32, (self.seed >> 32) as u32, self.draws]);
        let elements = data.array().layout().elements() as u64;
        Kernel::<(S::Element, PackingOf<S, G>)>::launch(
            &kind,
            (data.elements_mut(), &indexes, words, elements),
        )?;
        self.draws += 1;
        Ok(())
    }
}

#[derive(Clone, PartialEq, Eq)]
enum Draw {
    Uniform,
    Gaussian,
    Z2,
    Z2Z2,
}

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Draw {
    type Parameters = (Out<T, P>, Table<u64>, Param<SiteVector<u32, 3>>, Param<u64>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, indexes, words, elements): &Self::Parameters) {
        // The kernel visits elements in storage order: by group, then element, then lane.
        let width = Value::constant(row_sites::<T::Real>() as u64);
        let (row, lane) = (s.index() / width, s.index() % width);
        let group = row / s.get(elements);
        let (site, element) =
            (s.look_up(indexes, group * width + lane), row - group * s.get(elements));
        let words = s.get(words);
        let counter = [site.cast(), (site >> 32).cast(), element.cast(), words[2]];
        let [a, b, c, d] = philox(counter, [words[0], words[1]]);
        let (u, v) = (fraction::<T::Real, L>(a, b), fraction::<T::Real, L>(c, d));

        let (half, one) = (Value::<T::Real, L>::literal(0.5), Value::<T::Real, L>::literal(1.0));
        let (re, im) = match self {
            Self::Uniform => (u, v),
            Self::Z2 => (u.less(half).select(one, -one), Value::zero()),
            Self::Z2Z2 => {
                let size = Value::<T::Real, L>::literal(FRAC_1_SQRT_2);
                (u.less(half).select(size, -size), v.less(half).select(size, -size))
            }
            Self::Gaussian => {
                let variance =
                    Value::<T::Real, L>::literal(if T::IS_COMPLEX { -1.0 } else { -2.0 });
                let (radius, angle) = (
                    (variance * (one - u).ln()).sqrt(),
                    Value::<T::Real, L>::literal(TAU) * (v - half),
                );
                (radius * angle.cos(), radius * angle.sin())
            }
        };
        s.set(out, Value::from_re_im(re, im));
    }
}

/// The leading bits of two words, as many as `R` holds exactly, as a number in [0, 1).
#[inline(always)]
fn fraction<R: Real, L: Lanes>(high: Value<u32, L>, low: Value<u32, L>) -> Value<R, L> {
    let digits = if size_of::<R>() == 4 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let bits = ((high.cast::<u64>() << 32) | low.cast()) >> (64 - digits);
    Value::<R, L>::literal(1.0 / (1_u64 << digits) as f64) * bits.cast::<R>()
}

#[inline(always)]
fn philox<L: Lanes>(
    mut counter: [Value<u32, L>; 4],
    mut key: [Value<u32, L>; 2],
) -> [Value<u32, L>; 4] {
    for _ in 0..10 {
        let a = Value::<u64, L>::constant(0xd251_1f53) * counter[0].cast::<u64>();
        let b = Value::<u64, L>::constant(0xcd9e_8d57) * counter[2].cast::<u64>();
        counter = [
            (b >> 32).cast() ^ counter[1] ^ key[0],
            b.cast(),
            (a >> 32).cast() ^ counter[3] ^ key[1],
            a.cast(),
        ];
        key = [key[0] + Value::constant(0x9e37_79b9), key[1] + Value::constant(0xbb67_ae85)];
    }
    counter
}
