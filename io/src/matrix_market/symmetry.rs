//! From the entries that a file lists to those of the whole matrix.

use rayon::prelude::*;
use relama_interface::{Result, Scalar};

use super::Entry;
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
pub struct Expansion<T, K> {
    symmetry: Symmetry,
    /// Whether a row's entries are wanted.
    keeps: K,
    pub entries: Vec<Entry<T>>,
    /// For each entry below the diagonal under a symmetry, whether it is a mirror image.
    images: Vec<bool>,
    /// Whether the file has listed an entry below the diagonal, and one above it.
    triangles: [bool; 2],
}

impl<T: Scalar, K: Fn(u64) -> bool> Expansion<T, K> {
    pub fn new(symmetry: Symmetry, keeps: K) -> Self {
        Self { symmetry, keeps, entries: Vec::new(), images: Vec::new(), triangles: [false; 2] }
    }

    #[inline(always)]
    pub fn keep(&mut self, (row, column, value): Entry<T>, is_image: bool) -> Result<()> {
        if !(self.keeps)(row) {
            return Ok(());
        }
        if self.symmetry != Symmetry::General && row > column {
            push(&mut self.images, is_image)?;
        }
        push(&mut self.entries, (row, column, value))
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
        for (&(row, column, _), &is_image) in
            self.entries.iter().filter(|e| e.0 > e.1).zip(&self.images)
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
