//! Where the numbers of an array lie in memory. The bytes are the same on every context.

use std::fmt;

use crate::{Element, Error, Primitive, Result, Tensor};

/// The bytes in one row of the AoSoA layout: one component of consecutive sites.
///
/// It is 64, which suits the host, unless `RELAMA_ROW_BYTES` is 128 or 256 during the build.
pub const ROW_BYTES: usize = match option_env!("RELAMA_ROW_BYTES") {
    None => 64,
    Some(text) => match usize::from_str_radix(text, 10) {
        Ok(bytes @ (64 | 128 | 256)) => bytes,
        _ => panic!("RELAMA_ROW_BYTES must be 64, 128 or 256"),
    },
};

/// The sites in a group: with 64-byte rows, 8 for `f64` and 16 for `f32`.
#[inline(always)]
pub const fn row_sites<P: Primitive>() -> usize {
    ROW_BYTES / size_of::<P>()
}

/// The index of a site's first primitive in an AoSoA array. Each further one is a row later.
#[inline(always)]
pub(crate) const fn position<P: Primitive>(site: usize, components: usize) -> usize {
    let lane = site % row_sites::<P>();
    (site - lane) * components + lane
}

/// The shape of an array, and its order in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Elements one after another, complex ones as (re, im) pairs, as in a slice.
    Plain {
        /// The number of elements.
        len: usize,
    },
    /// Groups of [`row_sites`] sites. A group has one row for each primitive of a site, so real
    /// and imaginary parts lie in separate rows. The last group is padded.
    Aosoa {
        /// The number of sites.
        sites: usize,
        /// The elements of one site.
        elements: usize,
    },
}

impl Layout {
    /// The AoSoA layout of `sites` tensors `S`.
    pub fn aosoa<S: Tensor>(sites: usize) -> Self {
        Self::Aosoa { sites, elements: S::ELEMENTS }
    }

    /// The number of sites. Each element of a plain array is a site.
    #[inline]
    pub fn sites(self) -> usize {
        match self {
            Self::Plain { len: sites } | Self::Aosoa { sites, .. } => sites,
        }
    }

    /// The elements of one site.
    #[inline]
    pub fn elements(self) -> usize {
        match self {
            Self::Plain { .. } => 1,
            Self::Aosoa { elements, .. } => elements,
        }
    }

    /// The size of an allocation, in whole groups.
    pub(crate) fn bytes<T: Element>(self) -> Result<usize> {
        if self.elements() == 0 {
            return Err(Error::invalid("a site must have at least one element"));
        }
        let groups = self.sites().div_ceil(row_sites::<T::Primitive>()).max(1) as u128;
        let rows = groups.saturating_mul(self.elements() as u128);
        let bytes = rows.saturating_mul((T::COMPONENTS * ROW_BYTES) as u128);
        Error::check_limit("the size of the array in bytes", bytes, isize::MAX as u128 / 2)?;
        Ok(bytes as usize)
    }

    /// The index of each primitive of one site, among the array's primitives.
    #[inline]
    pub(crate) fn positions<P: Primitive>(
        self,
        site: usize,
        components: usize,
    ) -> impl Iterator<Item = usize> {
        let (first, stride) = match self {
            Self::Plain { .. } => (site * components, 1),
            Self::Aosoa { .. } => (position::<P>(site, components), row_sites::<P>()),
        };
        (0..components).map(move |component| first + component * stride)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Plain { len } => write!(f, "a plain array of {len} elements"),
            Self::Aosoa { sites, elements } => {
                write!(f, "an AoSoA array of {sites} sites of {elements} elements")
            }
        }
    }
}

/// How a kernel's argument keeps complex numbers: [`Rows`] or [`Interleaved`].
///
/// It is a type because a branch inside a load would make the compiler spill its registers.
pub trait Packing: Copy + Send + Sync + 'static {
    /// Whether real and imaginary parts alternate.
    const INTERLEAVED: bool;
}

/// The packing of fields, and of all arrays of reals and integers.
#[derive(Clone, Copy, Debug)]
pub struct Rows;

/// The packing of plain complex arrays, such as vectors.
#[derive(Clone, Copy, Debug)]
pub struct Interleaved;

impl Packing for Rows {
    const INTERLEAVED: bool = false;
}

impl Packing for Interleaved {
    const INTERLEAVED: bool = true;
}
