//! What a declared symmetry adds to the entries that a file lists, and what it forbids.

use std::ops::Range;

use rayon::prelude::*;
use relama_interface::{Result, Scalar};

use super::Entry;
use crate::matrix::Entries;
use crate::memory::{push, room};
use crate::text::Refusal;

/// On a Hermitian diagonal, an imaginary part up to this fraction of the real part is rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

impl Symmetry {
    /// The mirror image that an entry stands for too.
    #[inline(always)]
    pub fn image<T: Scalar>(self, (row, column, value): Entry<T>) -> Option<Entry<T>> {
        let image = match self {
            Self::General => return None,
            Self::Symmetric => value,
            Self::Skew => -value,
            Self::Hermitian => value.conjugate(),
        };
        (row != column).then_some((column, row, image))
    }
}

/// The entries so far.
pub struct Listed<T> {
    pub entries: Entries<T>,
    /// Whether the file has listed an entry below the diagonal, and one above it, under a symmetry.
    triangles: [bool; 2],
}

impl<T: Scalar> Listed<T> {
    /// The entries of these rows are kept. Room for the `most` that may come is only address space.
    pub fn new(symmetry: Symmetry, rows: Range<u64>, most: u64) -> Self {
        let listed = room(most).unwrap_or_default();
        Self { entries: Entries { rows, symmetry, listed }, triangles: [false; 2] }
    }

    #[inline(always)]
    pub fn keep(&mut self, entry: Entry<T>) -> Result<()> {
        let Entries { rows, symmetry, listed } = &mut self.entries;
        match rows.contains(&entry.0) || *symmetry != Symmetry::General && rows.contains(&entry.1) {
            true => push(listed, entry),
            false => Ok(()),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, (row, column, mut value): Entry<T>) -> Result<(), Refusal> {
        let mirrored = self.entries.symmetry != Symmetry::General && row != column;
        match self.entries.symmetry {
            Symmetry::Skew if !mirrored && !value.is_zero() => {
                return Err(bad_diagonal("skew-symmetric", "zero", row, value));
            }
            Symmetry::Hermitian if !mirrored => {
                let wide = value.widen();
                if wide.im.abs() > ROUNDING * wide.re.abs() || !wide.im.is_finite() {
                    return Err(bad_diagonal("Hermitian", "real", row, value));
                }
                value = T::from_f64(wide.re);
            }
            _ => {}
        }
        if mirrored {
            self.triangles[usize::from(row < column)] = true;
        }
        self.keep((row, column, value)).map_err(Refusal::Other)
    }

    /// A position that the file lists on both sides of the diagonal. Such a file may mean the sum
    /// of the two, or it may be a whole matrix under the wrong banner.
    pub fn listed_twice(&self) -> Result<Option<(u64, u64)>> {
        if self.triangles != [true; 2] {
            return Ok(None);
        }
        let mut listed = Vec::new();
        for &(row, column, _) in &self.entries.listed {
            if row != column && self.entries.rows.contains(&row.max(column)) {
                push(&mut listed, ((row.max(column), row.min(column)), row < column))?;
            }
        }
        listed.par_sort_unstable();
        Ok(listed.array_windows().find(|[a, b]| a.0 == b.0 && a.1 != b.1).map(|[a, _]| a.0))
    }
}

#[cold]
fn bad_diagonal<T: Scalar>(kind: &str, rule: &str, row: u64, value: T) -> Refusal {
    let (row, (re, im)) = (row + 1, value.parts());
    let value = if T::IS_COMPLEX { format!("{re:?}{im:+?}i") } else { format!("{re:?}") };
    Refusal::Line(format!("a {kind} matrix has a {rule} diagonal, but ({row}, {row}) is {value}"))
}
