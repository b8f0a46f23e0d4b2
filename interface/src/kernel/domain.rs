//! The sites that one launch visits.

use std::fmt;

use crate::array::ROW_BYTES;
use crate::kernel::Signature;
use crate::lanes::Bits;
use crate::{Error, Layout, Result};

/// Either whole sites, or equal parts of the sites of an AoSoA array taken one at a time, such as
/// its elements. In the second case the padding of the last group recurs in each of its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Domain {
    sites: usize,
    /// The positions that one site takes up.
    elements: usize,
    /// The sites of a group, or 1 where groups do not matter.
    row: usize,
}

impl Domain {
    #[inline]
    pub fn of_sites(sites: usize) -> Self {
        Self { sites, elements: 1, row: 1 }
    }

    /// The domain of an array whose elements have `element_components` primitives, if a parameter
    /// with this signature can take it.
    #[inline]
    pub fn of_array(
        layout: Layout,
        element_components: usize,
        signature: Signature,
    ) -> Result<Self> {
        let is_interleaved = matches!(layout, Layout::Plain { .. }) && element_components == 2;
        if is_interleaved != signature.interleaved {
            let expected = if is_interleaved { "an AoSoA array" } else { "a plain array" };
            return Err(Error::shape(expected, layout));
        }
        let (sites, elements) = (layout.sites(), layout.elements());
        if signature.components == elements * element_components {
            Ok(Self::of_sites(sites))
        } else if (elements * element_components).is_multiple_of(signature.components) {
            let elements = elements * element_components / signature.components;
            Ok(Self { sites, elements, row: ROW_BYTES / signature.primitive.bytes() })
        } else {
            let wanted = signature.components / element_components;
            Err(Error::shape(format_args!("sites of {wanted} elements"), layout))
        }
    }

    /// The positions to visit, some of which may be padding.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.full() + if self.tail() == 0 { 0 } else { self.row * self.elements }
    }

    /// The leading positions, none of which is padding.
    #[inline(always)]
    pub fn full(self) -> usize {
        (self.sites - self.tail()) * self.elements
    }

    /// The live lanes in each row after [`Self::full`].
    #[inline(always)]
    pub fn tail(self) -> usize {
        self.sites & self.lane_mask()
    }

    /// The bits of a position that give its lane in a row.
    #[inline(always)]
    pub fn lane_mask(self) -> usize {
        self.row - 1
    }

    /// The live lanes of the step that starts at `first`, or all bits if it has no padding.
    #[inline(always)]
    pub fn active(self, first: usize, lanes: usize) -> Bits {
        if first + lanes <= self.full() {
            return Bits::MAX;
        }
        let live = if self.row == 1 {
            self.sites - first
        } else {
            self.tail().saturating_sub(first & self.lane_mask())
        };
        (1 << live.min(lanes)) - 1
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { sites, elements: 1, .. } => write!(f, "length {sites}"),
            Self { sites, elements, row } => {
                write!(f, "{sites} sites of {elements} elements in groups of {row}")
            }
        }
    }
}
