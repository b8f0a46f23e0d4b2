//! The even-odd operator on packed spinors, which a device moves in half the time.

use super::dslash::{Fields, Scaled};
use super::fixed::{pack, unpack};
use super::hopping::Hopping;
use super::{PackedSpinor, Schur, Spinor, Spinors};
use crate::kernel::{Around, In, Out};
use crate::{Complex, DeviceScalar, HalfField, Lanes, Real, Result, Site, Sublattice, Value};

type Packed = HalfField<PackedSpinor, 4>;

/// Fields that are each given in one of their two forms. `S` is one SU(3) spinor.
type Mixed<S> = (
    (Option<Out<S>>, Option<Out<PackedSpinor>>),
    (Option<Around<S>>, Option<Around<PackedSpinor>>),
    (Option<In<S>>, Option<In<PackedSpinor>>),
);
type Either<'a, S> = (Option<&'a HalfField<S, 4>>, Option<&'a Packed>);
type EitherMut<'a, S> = (Option<&'a mut HalfField<S, 4>>, Option<&'a mut Packed>);

impl<R: Real, const N: usize, S: Spinors<R, N>> Fields<R, N> for Mixed<S> {
    type Sum = S;
    const ARE_FOR_DEVICES: bool = true;

    #[inline(never)]
    fn source<L: Lanes>(&self, s: &Site<L>, point: usize, column: usize) -> Scaled<R, N, L> {
        match &self.1 {
            (Some(x), _) => (None, S::there(s, x, point, column)),
            (_, Some(x)) => {
                let (scale, spinor) = unpack(s.neighbour(x, point));
                (Some(scale), spinor)
            }
            _ => (None, Value::zero()),
        }
    }

    #[inline(always)]
    fn added<L: Lanes>(&self, s: &Site<L>, column: usize) -> Option<Value<Spinor<R, N>, L>> {
        match &self.2 {
            (Some(x), _) => Some(S::here(s, x, column)),
            (_, x) => {
                let (scale, spinor) = unpack::<R, Spinor<R, N>, L>(s.get(x.as_ref()?));
                Some(scale * spinor)
            }
        }
    }

    #[inline(always)]
    fn set<L: Lanes>(&self, s: &Site<L>, column: usize, sum: Value<Spinor<R, N>, L>) {
        match &self.0 {
            (Some(y), _) => S::set(s, y, column, sum),
            (_, Some(y)) => s.set(y, pack(sum)),
            _ => {}
        }
    }
}

impl<R: Real, const N: usize> Hopping<R, N, Sublattice<4>> {
    /// y = hop·Dx + factor·added, as for a [`Pass`](super::hopping::Pass).
    fn apply_mixed<S: Spinors<R, N>>(
        &self,
        adjoint: bool,
        (hop, (plain, packed)): (Complex<f64>, Either<'_, S>),
        added: Option<(Complex<f64>, Either<'_, S>)>,
        y: EitherMut<'_, S>,
        norm: Option<DeviceScalar<'_, R>>,
    ) -> Result<()> {
        let x = (plain.map(|x| self.around(x)), packed.map(|x| self.around(x)));
        let (factor, added) = added.unwrap_or_default();
        self.launch::<Mixed<S>>(adjoint, [hop, factor], (y, x, added), norm)
    }
}

impl Schur<f32, 3> {
    /// [`hopping`](Self::hopping) on packed spinors. It is meant for devices, and is slow on the host.
    ///
    /// No part of x may be above 10²⁷.
    #[inline]
    pub fn hopping_packed(&self, x: &Packed, y: &mut Packed) -> Result<()> {
        let (hopping, x) = (self.hopping_between(x, y)?, (Complex::ONE, (None, Some(x))));
        hopping.apply_mixed::<Spinor<f32, 3>>(false, x, None, (None, Some(y)), None)
    }
}

impl<R: Real, const N: usize> Schur<R, N> {
    /// y = S†S·x or SS†·x, and form = xᴴy, with the three fields in between packed. The operator
    /// has no clover term, and `S` is one SU(3) spinor.
    pub(super) fn square_packed<S: Spinors<R, N>>(
        &self,
        adjoint_first: bool,
        x: &HalfField<S, 4>,
        y: &mut HalfField<S, 4>,
        form: Option<DeviceScalar<'_, R>>,
    ) -> Result<()> {
        let (room, context, [even, odd]) = (&self.common.room, &self.common.context, &self.sites);
        self.common.check::<R, S, _>(x, even)?;
        let multiply = |adjoint: bool, x: Either<'_, S>, y: EitherMut<'_, S>, norm| {
            room.with(odd, context, |odd: &mut Packed| {
                let there = (-0.5 * self.odd_inverse[0].constant(adjoint), x);
                self.hopping[1].apply_mixed(adjoint, there, None, (None, Some(odd)), None)?;
                let (back, term) =
                    ((0.5.into(), (None, Some(&*odd))), self.even_term.constant(adjoint));
                self.hopping[0].apply_mixed(adjoint, back, Some((term, x)), y, norm)
            })
        };
        room.with(even, context, |between: &mut Packed| {
            multiply(adjoint_first, (Some(x), None), (None, Some(between)), form)?;
            multiply(!adjoint_first, (None, Some(between)), (Some(y), None), None)
        })
    }
}
