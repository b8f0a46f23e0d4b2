//! An operator's copy of the links.
//!
//! A site holds U_μ(x) and then U_μ(x − μ̂), so that its eight links are one stream. Each is
//! multiplied by the factor z of its hop, which has the anisotropy and the border's phase. So
//! spinors are read as periodic, and one rank needs no halo. For a link in SU(3), the third row of
//! z·U is z/z̄² times the conjugate of the cross product of the other two.

use super::fixed::{FULL, round};
use super::{LinkStorage, Sites, WilsonOptions};
use crate::gauge::{Link, Links};
use crate::kernel::{Argument, Around, In, Max, Out, Param};
use crate::{
    Complex, Distributed, Error, GaugeField, Kernel, Lanes, LatticeStencil, Mask, Matrix,
    Primitive, Real, Result, Scalar, Site, SiteVector, T, Value,
};

type Whole<R, const N: usize> = SiteVector<Link<R, N>, 8>;
type TwoRows<R, const N: usize> = SiteVector<Matrix<Complex<R>, 2, N>, 8>;
/// A word has the real part in its low half. A GPU loads and converts words faster than halves.
type Words<const N: usize> = SiteVector<Matrix<i32, 2, N>, 8>;
type Rows<R, const N: usize, L> = [[Value<Complex<R>, L>; N]; 2];

pub(super) struct HopLinks<R: Real, const N: usize, G> {
    pub storage: LinkStorage,
    /// What the links have been multiplied by, besides their hops' factors.
    pub scale: f64,
    whole: Option<Distributed<Whole<R, N>, G>>,
    two_rows: Option<Distributed<TwoRows<R, N>, G>>,
    words: Option<Distributed<Words<N>, G>>,
    /// For each site, a bit for each point whose hop crosses the lattice's border.
    crossings: Distributed<u32, G>,
    /// For each direction, z/z̄² inside the lattice and, if that differs, across the border.
    third_rows: [(R, Option<Complex<R>>); 4],
}

/// The parameters through which a kernel reads [`HopLinks`].
pub(super) type LinkParameters<R, const N: usize> = (
    Option<In<Whole<R, N>>>,
    Option<In<TwoRows<R, N>>>,
    Option<In<Words<N>>>,
    [(Param<R>, Option<(In<u32>, Param<Complex<R>>)>); 4],
);

/// The storage that `wanted` means for these links.
pub(super) fn choose<R: Real, const N: usize>(
    gauge: &GaugeField<R, N>,
    wanted: LinkStorage,
) -> Result<LinkStorage> {
    if wanted == LinkStorage::SixteenBit && size_of::<R>() != 4 {
        return Err(Error::invalid("16-bit links are for operators in f32"));
    }
    let mut defect = R::infinity();
    if N == 3 && wanted != LinkStorage::Whole {
        Kernel::<Link<R, N>>::launch(&Defect, (gauge.links().view(), &mut defect))?;
    }
    let is_su3 = defect.sqrt() <= R::epsilon() * 32.cast::<R>();
    match wanted {
        LinkStorage::Automatic if is_su3 => Ok(LinkStorage::TwoRows),
        LinkStorage::Automatic | LinkStorage::Whole => Ok(LinkStorage::Whole),
        _ if is_su3 => Ok(wanted),
        _ => Err(Error::invalid(format_args!(
            "the links are not in SU(3) to working precision, so they cannot be stored as {wanted:?}"
        ))),
    }
}

impl<R: Real, const N: usize, G: Sites<R>> HopLinks<R, N, G> {
    /// `sites` is periodic, and `storage` has been [chosen](choose).
    pub fn new(
        gauge: &GaugeField<R, N>,
        sites: &G,
        options: &WilsonOptions,
        storage: LinkStorage,
    ) -> Result<Self> {
        let (context, extents) = (gauge.context(), gauge.lattice().extents());
        let crossings = Distributed::from_sites(sites, context, |site| {
            let x = sites.site_coordinates(site);
            let bits = |mu: usize| u32::from(x[mu] + 1 == extents[mu]) | u32::from(x[mu] == 0) << 4;
            (0..4).map(|mu| bits(mu) << mu).sum()
        })?;
        let factors = options.hop_factors();
        let greatest = factors.iter().map(|[inside, _]| inside.norm()).fold(0.0, f64::max);
        let scale = if storage == LinkStorage::SixteenBit { FULL / greatest } else { 1.0 };
        let factors = factors.map(|pair| pair.map(|z| z * scale));
        let third = |z: Complex<f64>| if z == Complex::ZERO { z } else { z / z.conj() / z.conj() };
        let mut links = Self {
            storage,
            scale,
            whole: (storage == LinkStorage::Whole)
                .then(|| Distributed::zeros(sites, context))
                .transpose()?,
            two_rows: (storage == LinkStorage::TwoRows)
                .then(|| Distributed::zeros(sites, context))
                .transpose()?,
            words: (storage == LinkStorage::SixteenBit)
                .then(|| Distributed::zeros(sites, context))
                .transpose()?,
            crossings,
            third_rows: factors.map(|[inside, across]| {
                let differs = across != inside && storage != LinkStorage::Whole;
                (third(inside).re.cast(), differs.then(|| Scalar::narrow(third(across))))
            }),
        };
        let arguments = (
            links.whole.as_mut(),
            links.two_rows.as_mut(),
            links.words.as_mut().map(Distributed::array_mut),
            gauge.links().around_from(sites, &LatticeStencil::backward().with_centre())?,
            links.crossings.array(),
            Matrix(factors.map(|pair| pair.map(Complex::<R>::narrow))),
        );
        Kernel::<Link<R, N>>::launch(&Pack, arguments).map(|()| links)
    }

    pub fn arguments(&self) -> impl Argument<LinkParameters<R, N>> {
        let crossings = self.crossings.array();
        (
            self.whole.as_ref(),
            self.two_rows.as_ref(),
            self.words.as_ref().map(Distributed::array),
            self.third_rows.map(|(inside, across)| (inside, across.map(|z| (crossings, z)))),
        )
    }
}

/// Whether links have two rows, and are periodic in space.
#[inline(always)]
pub(super) fn are_usual<R: Real, const N: usize>(links: &LinkParameters<R, N>) -> bool {
    matches!(links, (_, Some(_), _, [(_, None), (_, None), (_, None), _]))
}

/// The link of one of the eight points. `USUAL` promises that they [are so](are_usual).
#[inline(always)]
pub(super) fn load<R: Real, const N: usize, L: Lanes, const USUAL: bool>(
    s: &Site<L>,
    (whole, two_rows, words, third_rows): &LinkParameters<R, N>,
    point: usize,
) -> Value<Link<R, N>, L> {
    let mut rows = [[Value::zero(); N]; 2];
    match (whole, two_rows, words) {
        (Some(whole), ..) if const { !USUAL } => return s.get_entry(whole, point),
        _ if const { N != 3 } => return Value::zero(),
        (_, Some(two_rows), _) => rows = *s.get_entry(two_rows, point).rows(),
        (.., Some(words)) if const { size_of::<R>() == 4 && !USUAL } => {
            let words = s.get_entry(words, point);
            for (entry, &word) in rows.as_flattened_mut().iter_mut().zip(words.elements()) {
                // Without the low half, entries of 0 and 1 are exact.
                let [re, im] = [word << 16, word & Value::constant(!0xffff)];
                *entry = Value::from_re_im(re.cast(), im.cast());
            }
        }
        _ => {}
    }
    let (inside, across) = &third_rows[point % 4];
    let (mut link, inside, third) = (Value::<Link<R, N>, L>::zero(), s.get(inside), cross(&rows));
    let third = match across {
        Some((crossings, across)) if !USUAL || point % 4 == T => {
            let inside = Value::from_re_im(inside, Value::zero());
            crosses(s, crossings, point).select(s.get(across), inside) * third
        }
        _ => inside * third,
    };
    link.rows_mut()[..2].copy_from_slice(&rows);
    link.rows_mut()[2] = *third.entries();
    link
}

#[inline(always)]
fn crosses<L: Lanes>(s: &Site<L>, crossings: &In<u32>, point: usize) -> Mask<L> {
    (s.get(crossings) & Value::constant(1 << point)).not_equal(Value::zero())
}

/// The conjugate of the cross product, for N = 3.
#[inline(always)]
fn cross<R: Real, const N: usize, L: Lanes>(
    [a, b]: &Rows<R, N, L>,
) -> Value<SiteVector<Complex<R>, N>, L> {
    let mut product = Value::<SiteVector<Complex<R>, N>, L>::zero();
    for k in 0..N {
        let (i, j) = ((k + 1) % N, (k + 2) % N);
        product[k] = (-a[j]).mul_add(b[i], a[i] * b[j]);
    }
    product.conj()
}

/// The largest squared distance from SU(3).
#[derive(Clone, PartialEq, Eq)]
struct Defect;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for Defect {
    type Parameters = (In<Link<R, N>>, Max<R>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (link, greatest): &Self::Parameters) {
        if const { N == 3 } {
            let (link, one) = (s.get(link), Value::<R, L>::literal(1.0));
            let row = |i: usize| Value::<SiteVector<Complex<R>, N>, L>::from(link.rows()[i]);
            s.reduce(greatest, (cross(&[link.rows()[0], link.rows()[1]]) - row(2)).norm_sqr());
            s.reduce(greatest, row(0).dot(row(1)).norm_sqr());
            for i in 0..2 {
                s.reduce(greatest, (row(i).norm_sqr() - one).norm_sqr());
            }
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Pack;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for Pack {
    type Parameters = (
        Option<Out<Whole<R, N>>>,
        Option<Out<TwoRows<R, N>>>,
        Option<Out<Words<N>>>,
        Around<Links<R, N>>,
        In<u32>,
        Param<Matrix<Complex<R>, 4, 2>>,
    );

    #[inline(always)]
    fn site<L: Lanes>(
        &self,
        s: &Site<L>,
        (whole, two_rows, words, gauge, crossings, factors): &Self::Parameters,
    ) {
        let factors = s.get(factors);
        for point in 0..8 {
            let (mu, source) = (point % 4, if point < 4 { 4 } else { point % 4 });
            let factor = crosses(s, crossings, point).select(factors[(mu, 1)], factors[(mu, 0)]);
            let link = factor * s.neighbour_entry(gauge, source, mu);
            if let Some(whole) = whole {
                s.set_entry(whole, point, link);
            } else if const { N == 3 } {
                let rows =
                    Value::<Matrix<Complex<R>, 2, N>, L>::from([link.rows()[0], link.rows()[1]]);
                if let Some(two_rows) = two_rows {
                    s.set_entry(two_rows, point, rows);
                } else if let Some(words) = words {
                    let mut packed = Value::<Matrix<i32, 2, N>, L>::zero();
                    for (word, entry) in packed.elements_mut().iter_mut().zip(rows.elements()) {
                        let one = Value::<R, L>::literal(1.0);
                        *word = (round(one, entry.im()) << 16)
                            | (round(one, entry.re()) & Value::constant(0xffff));
                    }
                    s.set_entry(words, point, packed);
                }
            }
        }
    }
}
