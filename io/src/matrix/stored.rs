//! A matrix or a vector in a binary file, and a rank's rows of it.

use std::ops::Range;

use relama_distribution::{Communicator, FileAccess};
use relama_interface::{Result, Scalar};

use super::Entry;
use super::arrays::{Array, Element, Opened, PIECE};
use crate::input::Input;
use crate::memory;

#[derive(Clone, Copy, Debug)]
pub struct Stored {
    pub shape: [u64; 2],
    pub body: Body,
}

#[derive(Clone, Copy, Debug)]
pub enum Body {
    Rows(Rows),
    Dense {
        values: Array,
        is_by_columns: bool,
    },
    /// A vector that has one value wherever it does not list another.
    Listed {
        background: Array,
        indexes: Array,
        values: Array,
    },
}

/// Compressed rows.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    /// The length of each row or, with one element more, where each starts, counted from 1.
    pub rows: Array,
    pub columns: Array,
    /// What the columns count from.
    pub base: i64,
    pub values: Array,
}

impl Stored {
    pub fn vector(values: Array) -> Self {
        Self { shape: [values.len, 1], body: Body::Dense { values, is_by_columns: false } }
    }

    pub fn is_vector(&self) -> bool {
        self.shape[1] == 1 && !matches!(self.body, Body::Rows(_))
    }

    pub fn element(&self) -> Element {
        let (Body::Rows(Rows { values, .. })
        | Body::Dense { values, .. }
        | Body::Listed { values, .. }) = self.body;
        values.element
    }

    /// The entries of this rank's rows. It is collective.
    pub fn entries<T: Scalar>(
        &self,
        input: &Input,
        own: Range<u64>,
        ranks: &Communicator,
    ) -> Result<Vec<Entry<T>>> {
        let [rows, columns] = self.shape;
        match self.body {
            Body::Rows(stored) => stored.entries(self.shape, input, own, ranks),
            Body::Dense { values, is_by_columns } => with(input, ranks, |file| {
                let mut entries = memory::room((own.end - own.start) * columns)?;
                if is_by_columns {
                    for column in (0..columns).take_while(|_| !own.is_empty()) {
                        let part = values
                            .values(file, column * rows + own.start..column * rows + own.end)?;
                        entries
                            .extend(own.clone().zip(part).map(|(row, value)| (row, column, value)));
                    }
                } else {
                    for piece in pieces(own.start * columns..own.end * columns) {
                        let part = piece.clone().zip(values.values(file, piece)?);
                        entries.extend(part.map(|(at, value)| (at / columns, at % columns, value)));
                    }
                }
                Ok(entries)
            }),
            Body::Listed { background, indexes, values } => with(input, ranks, |file| {
                if !background.values::<T>(file, 0..1)?[0].is_zero() {
                    let cause =
                        "the vector is not zero where it lists nothing; read it as a vector";
                    return Err(input.malformed(background.offset, cause));
                }
                listed(file, [indexes, values], rows, own)
            }),
        }
    }

    /// This rank's elements of one row or one column. It is collective.
    pub fn elements<T: Scalar>(
        &self,
        input: &Input,
        own: Range<u64>,
        ranks: &Communicator,
    ) -> Result<Vec<T>> {
        let (background, entries) = match self.body {
            Body::Dense { values, .. } => {
                return with(input, ranks, |file| values.values(file, own));
            }
            Body::Listed { background, indexes, values } => with(input, ranks, |file| {
                let entries = listed(file, [indexes, values], self.shape[0], own.clone())?;
                Ok((background.values::<T>(file, 0..1)?[0], entries))
            })?,
            Body::Rows(_) if self.shape[1] == 1 => {
                (T::zero(), self.entries(input, own.clone(), ranks)?)
            }
            Body::Rows(_) => (T::zero(), self.entries(input, 0..1, &Communicator::single())?),
        };
        let mut elements = memory::zeros(own.end - own.start)?;
        elements.fill(background);
        let entries = entries.iter().filter(|(row, column, _)| own.contains(&(row + column)));
        let entries =
            entries.map(|&(row, column, value)| ((row + column - own.start) as usize, value));
        entries.clone().for_each(|(at, _)| elements[at] = T::zero());
        entries.for_each(|(at, value)| elements[at] += value);
        Ok(elements)
    }
}

impl Rows {
    fn entries<T: Scalar>(
        self,
        [rows, columns]: [u64; 2],
        input: &Input,
        own: Range<u64>,
        ranks: &Communicator,
    ) -> Result<Vec<Entry<T>>> {
        let lens = with(input, ranks, |file| self.lens(file, own.clone(), self.rows.len > rows))?;
        let sum = |lens: &[u64]| lens.iter().fold(0, |sum: u64, &len| sum.saturating_add(len));
        let counts = ranks.all_gather(sum(&lens))?;
        if sum(&counts) != self.columns.len {
            let cause = format!(
                "the rows have {} entries, but the header declares {}",
                sum(&counts),
                self.columns.len
            );
            return Err(input.malformed(self.rows.offset, cause));
        }
        let (first, count) = (sum(&counts[..ranks.rank()]), counts[ranks.rank()]);
        with(input, ranks, |file| {
            let mut entries = memory::room(count)?;
            let mut rows =
                own.zip(lens).flat_map(|(row, len)| std::iter::repeat_n(row, len as usize));
            for piece in pieces(first..first + count) {
                let indexes = self.columns.indexes(file, piece.clone(), self.base, columns)?;
                let values = self.values.values(file, piece)?;
                let part = indexes.into_iter().zip(values).zip(&mut rows);
                entries.extend(part.map(|((column, value), row)| (row, column, value)));
            }
            Ok(entries)
        })
    }

    fn lens(self, file: Opened, own: Range<u64>, has_starts: bool) -> Result<Vec<u64>> {
        let mut lens =
            self.rows.numbers::<i64>(file, own.start..own.end + u64::from(has_starts))?;
        let malformed = |row, cause| Err(file.0.malformed(self.rows.offset_of(row), cause));
        if has_starts {
            if own.start == 0 && lens[0] != 1 {
                return malformed(0, format!("the first row starts at {}, not at 1", lens[0]));
            }
            lens = lens.array_windows().map(|[start, end]| end.saturating_sub(*start)).collect();
        }
        match own.zip(&lens).find(|(_, len)| **len < 0) {
            Some((row, len)) => {
                malformed(row, format!("row {row}, counted from 0, has {len} entries"))
            }
            None => Ok(bytemuck::cast_vec(lens)),
        }
    }
}

fn with<T>(
    input: &Input,
    ranks: &Communicator,
    user: impl FnOnce(Opened) -> Result<T>,
) -> Result<T> {
    ranks.with_file(&input.path, FileAccess::Read, |file| user(Opened(input, file)))
}

fn pieces(all: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    all.clone().step_by(PIECE).map(move |first| first..all.end.min(first + PIECE as u64))
}

/// What a vector of this length lists within `own`.
fn listed<T: Scalar>(
    file: Opened,
    [indexes, values]: [Array; 2],
    len: u64,
    own: Range<u64>,
) -> Result<Vec<Entry<T>>> {
    let mut entries = Vec::new();
    for piece in pieces(0..indexes.len) {
        let part = indexes
            .indexes(file, piece.clone(), 0, len)?
            .into_iter()
            .zip(values.values(file, piece)?);
        for (index, value) in part.filter(|(index, _)| own.contains(index)) {
            memory::push(&mut entries, (index, 0, value))?;
        }
    }
    Ok(entries)
}
