//! From the entries that a file lists to those of the whole matrix.

use std::ops::Range;

use rayon::prelude::*;
use relama_interface::{Result, Scalar};

use super::Entry;
use crate::matrix::Bands;
use crate::memory::push;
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

/// The entries so far. Under a symmetry, each one off the diagonal is followed by its mirror image.
pub struct Expansion<T> {
    symmetry: Symmetry,
    /// The rows that are wanted.
    rows: Range<u64>,
    /// A band has 2 to this power of those rows.
    shift: u32,
    bands: Vec<Band<T>>,
    /// Whether the file has listed an entry below the diagonal, and one above it.
    triangles: [bool; 2],
}

#[derive(Clone)]
struct Band<T> {
    entries: Vec<Entry<T>>,
    /// For each entry below the diagonal under a symmetry, whether it is a mirror image.
    images: Vec<bool>,
}

impl<T: Scalar> Expansion<T> {
    /// The entries of these rows are kept, in at most this many bands of consecutive rows.
    pub fn new(symmetry: Symmetry, rows: Range<u64>, bands: u64) -> Self {
        let height = (rows.end - rows.start).div_ceil(bands);
        let shift = height.checked_next_power_of_two().map_or(64, u64::ilog2);
        let bands = vec![Band { entries: Vec::new(), images: Vec::new() }; bands as usize];
        Self { symmetry, rows, shift, bands, triangles: [false; 2] }
    }

    pub fn into_bands(self) -> Bands<T> {
        let lists = self.bands.into_iter().map(|band| band.entries).collect();
        Bands { rows: self.rows, shift: self.shift, lists }
    }

    #[inline(always)]
    pub fn keep(&mut self, (row, column, value): Entry<T>, is_image: bool) -> Result<()> {
        if !self.rows.contains(&row) {
            return Ok(());
        }
        let band = &mut self.bands[(row - self.rows.start).unbounded_shr(self.shift) as usize];
        if self.symmetry != Symmetry::General && row > column {
            push(&mut band.images, is_image)?;
        }
        push(&mut band.entries, (row, column, value))
    }

    #[inline(always)]
    pub fn add(&mut self, (row, column, mut value): Entry<T>) -> Result<(), Refusal> {
        let mirrored = self.symmetry != Symmetry::General && row != column;
        match self.symmetry {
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
        self.keep((row, column, value), false).map_err(Refusal::Other)?;
        if mirrored {
            self.triangles[usize::from(row < column)] = true;
            let image = match self.symmetry {
                Symmetry::Skew => -value,
                Symmetry::Hermitian => value.conjugate(),
                Symmetry::General | Symmetry::Symmetric => value,
            };
            self.keep((column, row, image), true).map_err(Refusal::Other)?;
        }
        Ok(())
    }

    /// A position that the file lists on both sides of the diagonal. Such a file may mean the sum
    /// of the two, or it may be a whole matrix under the wrong banner.
    pub fn listed_twice(&self) -> Result<Option<(u64, u64)>> {
        if self.triangles != [true; 2] {
            return Ok(None);
        }
        let mut listed = Vec::new();
        let lower = self.bands.iter().flat_map(|band| &band.entries).filter(|e| e.0 > e.1);
        for (&(row, column, _), &is_image) in
            lower.zip(self.bands.iter().flat_map(|band| &band.images))
        {
            push(&mut listed, ((row, column), is_image))?;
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
