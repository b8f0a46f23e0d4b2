//! Products of sparse matrices, row by row on the host's threads.

use super::blocks::HostRows;
use super::reach::Reach;
use super::{SparseMatrix, mix};
use crate::groups::{Csr, RowAccumulator};
use crate::{Error, Result, Scalar};

impl<T: Scalar> SparseMatrix<T> {
    /// A·B, where the rows of B are distributed as the columns of A are. It is computed on the
    /// host's threads, and belongs to the context of A. Entries that cancel are kept as zeros.
    pub fn times(&self, b: &Self) -> Result<Self> {
        self.check_factor(b)?;
        let a = HostRows::agreed(self)?;
        Reach::with(b, a.slots(), |b_rows| {
            self.communicator().agree(self.check_room(a, b_rows))?;
            Self::from_numbered_rows(&self.rows, &b_rows.numbering, &self.context, || {
                let mut sum = RowAccumulator::default();
                move |row, entries: &mut Vec<_>| {
                    add_product_row(&mut sum, a, row, b_rows);
                    sum.drain_sorted(entries);
                }
            })
        })
    }

    /// A·B·C in the same way, such as a Galerkin product. No product of two is ever stored. One that
    /// a sample of its rows shows to be too large is refused.
    pub fn times_both(&self, b: &Self, c: &Self) -> Result<Self> {
        let product = self.times_both_within(b, c, f64::INFINITY)?;
        Ok(product.expect("no size is past infinity"))
    }

    /// The same, or `None` if that sample promises more than `most` entries on all ranks.
    pub(crate) fn times_both_within(&self, b: &Self, c: &Self, most: f64) -> Result<Option<Self>> {
        self.check_factor(b).and(b.check_factor(c))?;
        let (a, ranks, len) = (HostRows::agreed(self)?, self.communicator(), self.rows.local_len());
        Reach::with(b, a.slots(), |b_rows| {
            Reach::with(c, &b_rows.numbering.foreign, |c_rows| {
                let worker = || {
                    let [mut half, mut whole] = <[RowAccumulator<T>; 2]>::default();
                    move |row, entries: &mut Vec<_>| {
                        add_product_row(&mut half, a, row, b_rows);
                        c_rows.add_rows(
                            &mut whole,
                            half.entries().map(|(k, factor)| (k as usize, factor)),
                        );
                        half.drain(|_, _| ());
                        whole.drain_sorted(entries);
                    }
                };
                let (mut fill, mut entries, count) =
                    (worker(), Vec::new(), len.div_ceil(16).min(128));
                // One row from each of some equal ranges.
                let sample = |k: usize| {
                    entries.clear();
                    fill(k * (len / count) + mix(k as u64) as usize % (len / count), &mut entries);
                    entries.len() as f64 * len as f64 / count as f64
                };
                let expected: f64 = (0..count).map(sample).sum();
                if ranks.sum(expected)? > most {
                    return Ok(None);
                }
                ranks.agree(check_entries::<T>(expected as u128))?;
                Self::from_numbered_rows(&self.rows, &c_rows.numbering, &self.context, worker)
                    .map(Some)
            })
        })
    }

    pub(super) fn check_factor(&self, b: &Self) -> Result<()> {
        match b.rows == self.columns {
            true => Ok(()),
            false => {
                Err(Error::shape(format_args!("rows of {} for {self}", self.columns), &b.rows))
            }
        }
    }

    /// Refuses a product that is too large, with its true size.
    fn check_room(&self, a: HostRows<'_, T>, b: &Reach<'_, T>) -> Result<()> {
        let check = check_entries::<T>;
        let rows = 0..self.rows.local_len();
        let terms = |row| a.numbered(row).map(|(k, _)| b.len(k) as u128).sum::<u128>();
        check(rows.clone().map(terms).sum()).or_else(|_| {
            let mut sum = RowAccumulator::default();
            let len = |row| match a.numbered(row).nth(1) {
                None => terms(row),
                Some(_) => {
                    sum.drain(|_, _| ());
                    add_product_row(&mut sum, a, row, b);
                    sum.entries().len() as u128
                }
            };
            check(rows.map(len).sum())
        })
    }
}

fn check_entries<T: Scalar>(entries: u128) -> Result<()> {
    Csr::<T>::check_size(0, 0, entries)?;
    crate::backend::check_available(entries * size_of::<(u32, T)>() as u128)
}

fn add_product_row<T: Scalar>(
    sum: &mut RowAccumulator<T>,
    a: HostRows<'_, T>,
    row: usize,
    b: &Reach<'_, T>,
) {
    b.add_rows(sum, a.local.row(row).map(|(k, factor)| (k as usize, factor)));
    if let Some((remote, _)) = a.remote {
        b.add_rows(
            sum,
            remote.row(row).map(|(slot, factor)| (b.own_len() + slot as usize, factor)),
        );
    }
}
