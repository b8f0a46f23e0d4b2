//! The `utils` group, and its default routines.

mod combiner;
mod convert;
pub(super) mod device;
mod functions;
mod indexes;
mod reductions;
mod scan;
mod scatter;
pub(super) mod signatures;
mod sort;
mod store;

use super::Routine;
use super::signatures::{self as slot, Assign, Dot, InPlace, Reduce, WithScalar};
use crate::{Complex, Context, Element, Error, Layout, Primitive, Real, Result, Scalar};
pub use combiner::Combiner;
pub(super) use convert::convert;
use convert::{Fill, FromParts, Part};
pub use functions::{Binary, Unary};
use functions::{Invert, Map, Update, UpdateByScalar};
pub use reductions::Relation;
use reductions::{Compare, CompareWithScalar, Greatest, GreatestDifference, Least, Total};
pub use sort::Direction;
pub use store::Section;
pub(super) use store::{Targets, store};

/// Elementwise operations, reductions, and routines on indexes.
///
/// The arrays of an elementwise routine or a reduction may have either layout, and all the same
/// one. Sections, gathers, scatters, scans and sorts need plain arrays.
#[derive(Clone, Copy)]
pub struct Utils<'c>(pub(super) &'c Context);

impl Utils<'_> {
    /// xᵢ = 1 / xᵢ.
    #[inline]
    pub fn invert<T: Scalar>(self) -> Routine<InPlace<T>> {
        Routine::resolve::<T>(self.0, "utils.invert", |context, x| {
            context.elementwise::<T, _, _>(Invert, x.layout(), x)
        })
    }

    /// xᵢ = α.
    #[inline]
    pub fn fill<T: Element>(self) -> Routine<WithScalar<T>> {
        Routine::resolve::<T>(self.0, "utils.fill", |context, alpha, x| {
            context.elementwise::<T, _, _>(Fill, x.layout(), (alpha, x))
        })
    }

    /// xᵢ = first + i·step, where i counts the elements site after site.
    pub fn sequence<T: Element>(self) -> Routine<slot::Sequence<T>> {
        Routine::resolve::<T>(self.0, "utils.sequence", convert::sequence)
    }

    /// yᵢ = xᵢ, with each part converted as `as` does. A `U` that is not complex drops the
    /// imaginary part. One array may be plain, and hold the sites of the other one after another.
    pub fn convert<T: Element, U: Element>(self) -> Routine<Assign<T, U>> {
        let runs_here =
            self.0.computes_with(T::Primitive::TYPE) && self.0.computes_with(U::Primitive::TYPE);
        Routine::resolve_if::<T>(runs_here, self.0, "utils.convert", convert)
    }

    /// yᵢ = Re xᵢ.
    pub fn real<T: Scalar>(self) -> Routine<Assign<T, T::Real>> {
        Routine::resolve::<T>(self.0, "utils.real", |context, x, y| {
            context.elementwise::<T, _, _>(Part { is_imaginary: false }, x.layout(), (x, y))
        })
    }

    /// yᵢ = Im xᵢ.
    pub fn imag<T: Scalar>(self) -> Routine<Assign<T, T::Real>> {
        Routine::resolve::<T>(self.0, "utils.imag", |context, x, y| {
            context.elementwise::<T, _, _>(Part { is_imaginary: true }, x.layout(), (x, y))
        })
    }

    /// zᵢ = xᵢ + i·yᵢ.
    pub fn complex<R: Real>(self) -> Routine<slot::Compose<R, R, Complex<R>>> {
        Routine::resolve::<R>(self.0, "utils.complex", |context, x, y, z| {
            context.elementwise::<Complex<R>, _, _>(FromParts, z.layout(), (x, y, z))
        })
    }

    /// yᵢ = f(xᵢ).
    pub fn unary<T: Element>(self) -> Routine<slot::MapUnary<T>> {
        Routine::resolve::<T>(self.0, "utils.unary", |context, f, x, y| {
            context.elementwise::<T, _, _>(Map(f.check::<T>()?), x.layout(), (x, y))
        })
    }

    /// xᵢ = f(xᵢ).
    pub fn unary_in_place<T: Element>(self) -> Routine<slot::UpdateUnary<T>> {
        Routine::resolve::<T>(self.0, "utils.unary_in_place", |context, f, x| {
            context.elementwise::<T, _, _>(Update(f.check::<T>()?), x.layout(), x)
        })
    }

    /// zᵢ = f(xᵢ, yᵢ).
    pub fn binary<T: Element>(self) -> Routine<slot::MapBinary<T>> {
        Routine::resolve::<T>(self.0, "utils.binary", |context, f, x, y, z| {
            context.elementwise::<T, _, _>(Map(f.check::<T>()?), x.layout(), (x, y, z))
        })
    }

    /// xᵢ = f(xᵢ, yᵢ).
    pub fn binary_in_place<T: Element>(self) -> Routine<slot::UpdateBinary<T>> {
        Routine::resolve::<T>(self.0, "utils.binary_in_place", |context, f, x, y| {
            context.elementwise::<T, _, _>(Update(f.check::<T>()?), x.layout(), (x, y))
        })
    }

    /// xᵢ = f(xᵢ, α).
    pub fn binary_scalar<T: Element>(self) -> Routine<slot::UpdateScalar<T>> {
        Routine::resolve::<T>(self.0, "utils.binary_scalar", |context, f, x, alpha| {
            context.elementwise::<T, _, _>(UpdateByScalar(f.check::<T>()?), x.layout(), (x, alpha))
        })
    }

    /// Σ xᵢ.
    #[inline]
    pub fn sum<T: Element>(self) -> Routine<Reduce<T, T>> {
        Routine::resolve::<T>(self.0, "utils.sum", |context, x| {
            let mut sum = T::zeroed();
            context.elementwise::<T, _, _>(Total, x.layout(), (x, &mut sum)).map(|()| sum)
        })
    }

    /// The least element, or a NaN if there is one. For an empty array it is the greatest `P`.
    #[inline]
    pub fn min<P: Primitive>(self) -> Routine<Reduce<P, P>> {
        Routine::resolve::<P>(self.0, "utils.min", |context, x| {
            let mut least = P::default();
            context.launch::<P, _>(&Least, (x, &mut least)).map(|()| least)
        })
    }

    /// The greatest element, or a NaN if there is one. For an empty array it is the least `P`.
    #[inline]
    pub fn max<P: Primitive>(self) -> Routine<Reduce<P, P>> {
        Routine::resolve::<P>(self.0, "utils.max", |context, x| {
            let mut greatest = P::default();
            context.launch::<P, _>(&Greatest, (x, &mut greatest)).map(|()| greatest)
        })
    }

    /// The greatest |xᵢ − yᵢ|, a NaN if there is one, and 0 for empty arrays.
    pub fn max_difference<T: Scalar>(self) -> Routine<Dot<T, T::Real>> {
        Routine::resolve::<T>(self.0, "utils.max_difference", |context, x, y| {
            let mut greatest = T::Real::default();
            context.elementwise::<T, _, _>(
                GreatestDifference,
                x.layout(),
                (x, y, &mut greatest),
            )?;
            Ok(if x.array().is_empty() { T::Real::default() } else { greatest })
        })
    }

    /// Whether each xᵢ has the relation to yᵢ.
    pub fn all<T: Element>(self) -> Routine<slot::All<T>> {
        Routine::resolve::<T>(self.0, "utils.all", |context, x, relation, y| {
            let (kernel, mut failure) = (Compare(relation.check::<T>()?), T::Primitive::default());
            context.elementwise::<T, _, _>(kernel, x.layout(), (x, y, &mut failure))?;
            Ok(failure <= T::Primitive::default())
        })
    }

    /// Whether each xᵢ has the relation to α.
    pub fn all_scalar<T: Element>(self) -> Routine<slot::AllScalar<T>> {
        Routine::resolve::<T>(self.0, "utils.all_scalar", |context, x, relation, alpha| {
            let (kernel, mut failure) =
                (CompareWithScalar(relation.check::<T>()?), T::Primitive::default());
            context.elementwise::<T, _, _>(kernel, x.layout(), (x, alpha, &mut failure))?;
            Ok(failure <= T::Primitive::default())
        })
    }

    /// Combines a section of x into a section of y. The rest of y stays.
    pub fn section<T: Element>(self) -> Routine<slot::Sections<T>> {
        Routine::resolve::<T>(self.0, "utils.section", |context, combiner, x, from, y, to| {
            store::section(context, combiner, (x, from), (y, to))
        })
    }

    /// yₖ = x\[indexesₖ\].
    pub fn gather<T: Element>(self) -> Routine<slot::Compose<T, u32, T>> {
        Routine::resolve::<T>(self.0, "utils.gather", indexes::gather)
    }

    /// Combines each xₖ into y\[indexesₖ\], in the order of k. The rest of y stays.
    ///
    /// A device groups the terms of a repeated index in a way of its own, so a sum of reals may
    /// differ from the host's by rounding. It is the same on every repeat.
    pub fn scatter<T: Element>(self) -> Routine<slot::Scatter<T>> {
        Routine::resolve::<T>(self.0, "utils.scatter", scatter::scatter)
    }

    /// yᵢ = x₀ + … + xᵢ.
    pub fn inclusive_scan<T: Element>(self) -> Routine<Assign<T>> {
        Routine::resolve::<T>(self.0, "utils.inclusive_scan", |context, x, y| {
            scan::scan(context, x, y, true)
        })
    }

    /// yᵢ = x₀ + … + xᵢ₋₁. If y is one longer than x it ends in the total, as row offsets do.
    pub fn exclusive_scan<T: Element>(self) -> Routine<Assign<T>> {
        Routine::resolve::<T>(self.0, "utils.exclusive_scan", |context, x, y| {
            scan::scan(context, x, y, false)
        })
    }

    /// Sorts the keys; equal ones keep their order. Key k then comes from position permutationₖ,
    /// so a [`gather`](Self::gather) brings other arrays into the same order.
    pub fn sort<P: Primitive>(self) -> Routine<slot::Sort<P>> {
        Routine::resolve::<P>(self.0, "utils.sort", sort::sort)
    }

    /// y\[xₖ\] = k. It fails unless x has each index below its length once.
    pub fn invert_permutation(self) -> Routine<Assign<u32>> {
        Routine::resolve::<u32>(self.0, "utils.invert_permutation", indexes::invert_permutation)
    }

    /// Fails unless every index is below a length, and names the first that is not.
    pub fn check_indexes(self) -> Routine<slot::CheckIndexes> {
        Routine::resolve::<u32>(self.0, "utils.check_indexes", indexes::check_range)
    }
}

/// The length of an argument that must be a plain array.
pub(super) fn plain_len(name: &str, layout: Layout) -> Result<usize> {
    match layout {
        Layout::Plain { len } => Ok(len),
        Layout::Aosoa { .. } => Err(Error::shape(format_args!("a plain array for {name}"), layout)),
    }
}

/// Fails unless a `u32` can count to `len`.
fn check_indexable(what: &'static str, len: usize) -> Result<()> {
    Error::check_limit(what, len as u128, u32::MAX.into())
}
