//! Random vectors and fields that do not depend on the ranks, the threads or the context.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use crate::array::Packing;
use crate::distributed::PackingOf;
use crate::groups::Order;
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
        let (layout, host) = (data.array().layout(), data.context().host_context());
        let [first, last] = [0, layout.sites().saturating_sub(1)]
            .map(|site| if layout.sites() == 0 { 0 } else { geometry.global_index(site) });
        let is_listed = last - first >= layout.sites().max(1) as u64;
        let indexes = crate::LatticeArray::zeros(if is_listed { layout.sites() } else { 0 }, host);
        let mut indexes = geometry.communicator().agree(indexes)?;
        indexes.host_sites_mut()?.for_each(|site, index| *index = geometry.global_index(site));
        let words = SiteVector([self.seed as u32, (self.seed >> 32) as u32, self.draws]);
        let kernel = Drawing { kind, order: Order::of::<S::Element>(layout), is_listed };
        Kernel::<(S::Element, PackingOf<S, G>)>::launch(
            &kernel,
            (data.elements_mut(), &indexes, words, first),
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

#[derive(Clone, PartialEq, Eq)]
struct Drawing {
    kind: Draw,
    order: Order,
    /// Whether the global numbers of the sites are in a table. Otherwise they follow a first one.
    is_listed: bool,
}

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Drawing {
    type Parameters = (Out<T, P>, Table<u64>, Param<SiteVector<u32, 3>>, Param<u64>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, indexes, words, first): &Self::Parameters) {
        let (site, element) = self.order.locate(s.index());
        let site = if self.is_listed { s.look_up(indexes, site) } else { s.get(first) + site };
        let words = s.get(words);
        let [a, b, c, d] = philox(
            [site, site >> 32, element, words[2].cast()],
            [words[0].cast(), words[1].cast()],
        );
        let (u, v) = (fraction::<T::Real, L>(a, b), fraction::<T::Real, L>(c, d));

        let (half, one) = (Value::<T::Real, L>::literal(0.5), Value::<T::Real, L>::literal(1.0));
        let (re, im) = match self.kind {
            Draw::Uniform => (u, v),
            Draw::Z2 => (u.less(half).select(one, -one), Value::zero()),
            Draw::Z2Z2 => {
                let size = Value::<T::Real, L>::literal(FRAC_1_SQRT_2);
                (u.less(half).select(size, -size), v.less(half).select(size, -size))
            }
            Draw::Gaussian => {
                let variance =
                    Value::<T::Real, L>::literal(if T::IS_COMPLEX { -1.0 } else { -2.0 });
                let (radius, angle) = (
                    (variance * (one - u).ln()).sqrt(),
                    Value::<T::Real, L>::literal(TAU) * (v - half),
                );
                (
                    radius * angle.cos(),
                    if T::IS_COMPLEX { radius * angle.sin() } else { Value::zero() },
                )
            }
        };
        s.set(out, Value::from_re_im(re, im));
    }
}

/// The leading bits of two words, as many as `R` holds exactly, as a number in [0, 1).
#[inline(always)]
fn fraction<R: Real, L: Lanes>(high: Value<u64, L>, low: Value<u64, L>) -> Value<R, L> {
    let digits = if size_of::<R>() == 4 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let bits = ((high << 32) | word(low)) >> (64 - digits);
    Value::<R, L>::literal(1.0 / (1_u64 << digits) as f64) * bits.cast::<R>()
}

#[inline(always)]
fn word<L: Lanes>(wide: Value<u64, L>) -> Value<u64, L> {
    wide & Value::constant(u32::MAX.into())
}

type Words<L, const N: usize> = [Value<u64, L>; N];

/// Each word is the low half of a wide lane, which spares narrowing the products. The rounds are
/// written out, since the compiler does not vectorise them in a loop.
#[inline(always)]
fn philox<L: Lanes>(counter: Words<L, 4>, key: Words<L, 2>) -> Words<L, 4> {
    let state = round(round(round(round(round((counter, key))))));
    round(round(round(round(round(state))))).0
}

#[inline(always)]
fn round<L: Lanes>((counter, key): (Words<L, 4>, Words<L, 2>)) -> (Words<L, 4>, Words<L, 2>) {
    let a = Value::<u64, L>::constant(0xd251_1f53) * word(counter[0]);
    let b = Value::<u64, L>::constant(0xcd9e_8d57) * word(counter[2]);
    (
        [(b >> 32) ^ counter[1] ^ key[0], b, (a >> 32) ^ counter[3] ^ key[1], a],
        [key[0] + Value::constant(0x9e37_79b9), key[1] + Value::constant(0xbb67_ae85)],
    )
}
