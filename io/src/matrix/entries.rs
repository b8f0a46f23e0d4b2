//! A rank's entries, as a file lists them.

use std::ops::Range;

use relama_interface::{Result, Scalar};

use super::Entry;
use crate::matrix_market::Symmetry;
use crate::memory;

/// The `(row, column, value)` entries of a rank's rows. Mirror images take no memory.
#[derive(Debug)]
pub struct Entries<T> {
    pub(crate) rows: Range<u64>,
    pub(crate) symmetry: Symmetry,
    /// Each is in one of the rows, or its image is.
    pub(crate) listed: Vec<Entry<T>>,
}

/// Some listed entries and their images, within some rows.
struct Part<'a, T> {
    listed: &'a [Entry<T>],
    image: Option<Entry<T>>,
    rows: Range<u64>,
    symmetry: Symmetry,
}

impl<T: Scalar> Iterator for Part<'_, T> {
    type Item = Entry<T>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<T>> {
        loop {
            let entry = match self.image.take() {
                Some(image) => image,
                None => {
                    let entry = *self.listed.split_off_first()?;
                    self.image = self.symmetry.image(entry);
                    entry
                }
            };
            if self.rows.contains(&entry.0) {
                return Some(entry);
            }
        }
    }
}

impl<T: Scalar> Entries<T> {
    pub(crate) fn general(rows: Range<u64>, listed: Vec<Entry<T>>) -> Self {
        Self { rows, symmetry: Symmetry::General, listed }
    }

    /// How many the file lists.
    pub fn listed(&self) -> usize {
        self.listed.len()
    }

    /// Every entry, in the file's order. An image follows its entry.
    pub fn iter(&self) -> impl Iterator<Item = (u64, u64, T)> {
        self.part(0..self.listed())
    }

    /// The same for a range of those that are listed.
    #[inline]
    pub fn part(&self, listed: Range<usize>) -> impl Iterator<Item = (u64, u64, T)> {
        let (rows, symmetry) = (self.rows.clone(), self.symmetry);
        Part { listed: &self.listed[listed], image: None, rows, symmetry }
    }

    /// Every entry of a matrix whose rows are all here. The images move in, from the back.
    pub(crate) fn into_vec(self) -> Result<Vec<Entry<T>>> {
        let Self { symmetry, mut listed, .. } = self;
        if symmetry != Symmetry::General {
            let (len, images) =
                (listed.len(), listed.iter().filter(|entry| entry.0 != entry.1).count());
            memory::reserve(&mut listed, images)?;
            listed.resize(len + images, (0, 0, T::zero()));
            let mut end = listed.len();
            for at in (0..len).rev() {
                let entry = listed[at];
                for own in symmetry.image(entry).into_iter().chain([entry]) {
                    end -= 1;
                    listed[end] = own;
                }
            }
        }
        listed.shrink_to_fit();
        Ok(listed)
    }
}
