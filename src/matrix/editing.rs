//! Changing a matrix, and making new ones from it. Unless they say otherwise, these work on the host.

use std::ops::Range;

use super::blocks::HostRows;
use super::{
    Derived, Numbering, Remote, SparseMatrix, Stamp, check_index, check_position, magnitude,
};
use crate::groups::{Csr, Listing};
use crate::{Context, Error, Geometry, LatticeArray, Result, Scalar, Vector, WriteAccess};

impl<T: Scalar> SparseMatrix<T> {
    /// Changes each stored value, given its global row and column. It is not collective.
    pub fn update_values(&mut self, mut change: impl FnMut(u64, u64, &mut T)) -> Result<()> {
        let (rows, columns) = (self.rows.clone(), self.columns.clone());
        self.touch();
        self.local.update_values(|row, own, value| {
            change(rows.global_index(row), columns.global_index(own), value)
        })?;
        self.remote.iter_mut().try_for_each(|Remote { block, columns, .. }| {
            block.update_values(|row, slot, value| {
                change(rows.global_index(row), columns[slot], value)
            })
        })
    }

    /// The values of the [local block](Self::local_block) and of any [halo block](Self::halo_block),
    /// to change on a context. If that is the matrix's own, they never visit the host, unless entries
    /// that shared a value in its storage no longer do. It is not collective.
    pub fn write_values(
        &mut self,
        context: &Context,
    ) -> Result<(WriteAccess<'_, T>, Option<WriteAccess<'_, T>>)> {
        self.touch();
        let remote = self.remote.as_mut().map(|remote| remote.block.write_values(context));
        Ok((self.local.write_values(context)?, remote.transpose()?))
    }

    /// Takes the entries of `new`, which has the same distributions, as when a matrix is assembled
    /// again. Unlike `*self = new` it stays the matrix that preconditioners follow, and if the places
    /// are the same they keep what they have worked out from those.
    pub fn assign(&mut self, new: Self) -> Result<()> {
        if (&self.rows, &self.columns) != (&new.rows, &new.columns) {
            return Err(Error::shape(format_args!("{self} with rows of {}", self.rows), new));
        }
        let ranks = self.communicator().clone();
        if ranks.min(u32::from(ranks.agree(self.has_places_of(&new))?))? == 0 {
            self.renew(new);
            return Ok(());
        }
        self.touch();
        let copy = |(own, new): (&mut Csr<T>, &Csr<T>)| {
            let copy = new.values().valid_context().interface().blas1.copy();
            copy.call(&copy.read(new.values())?, &mut own.write_values(copy.context())?)
        };
        ranks.agree(self.blocks_mut().zip(new.blocks()).try_for_each(copy))
    }

    fn has_places_of(&self, other: &Self) -> Result<bool> {
        let [own, others] = [self, other].map(|a| a.halo_block().map(|(_, columns)| columns));
        self.blocks()
            .zip(other.blocks())
            .try_fold(own == others, |is_same, (a, b)| Ok(is_same && a.has_places_of(b)?))
    }

    /// Takes new places and values, and keeps its identity, its storage and its context.
    fn renew(&mut self, new: Self) {
        let stamp = Stamp { matrix: self.stamp.matrix, ..Stamp::new() };
        let (storage, context, derived) = (self.storage, self.context.clone(), Derived::new());
        *self = Self { stamp, storage, context, derived, ..new };
    }

    /// A = α·A, on its context.
    pub fn scale(&mut self, alpha: T) -> Result<()> {
        self.touch();
        let (scal, ranks) = (self.context.interface().blas1.scal(), self.communicator().clone());
        let scale = |block: &mut Csr<T>| scal.call(alpha, &mut block.write_values(scal.context())?);
        ranks.agree(self.blocks_mut().try_for_each(scale))
    }

    /// Multiplies each row by its factor.
    pub fn scale_rows(&mut self, factors: &Vector<T>) -> Result<()> {
        factors.check_geometry(&self.rows)?;
        let own = self.communicator().agree(factors.local())?;
        self.touch();
        let scale = |row: usize, _: &[u32], values: &mut [T]| {
            let factor = own[row];
            values.iter_mut().for_each(|value| *value *= factor);
        };
        let outcome = self.blocks_mut().try_for_each(|block| block.update_rows(scale));
        self.communicator().agree(outcome)
    }

    /// Multiplies each column by its factor.
    pub fn scale_columns(&mut self, factors: &Vector<T>) -> Result<()> {
        factors.check_geometry(&self.columns)?;
        let halo = factors.gather(self.halo_block().map_or(&[], |(_, slots)| slots))?;
        let own = self.communicator().agree(factors.local())?;
        self.touch();
        let outcome = self.blocks_mut().zip([own, &halo]).try_for_each(|(block, factors)| {
            block.update_rows(|_, columns, values| {
                values
                    .iter_mut()
                    .zip(columns)
                    .for_each(|(value, &j)| *value *= factors[j as usize]);
            })
        });
        self.communicator().agree(outcome)
    }

    /// Sets one entry. All ranks pass the same arguments.
    ///
    /// Here and in the other setters, a value other than zero where none is stored makes a new
    /// pattern, which costs as much as making the matrix.
    pub fn set(&mut self, row: u64, column: u64, value: T) -> Result<()> {
        check_position([self.rows(), self.columns()], row, column)?;
        let own = Vec::from_iter(self.rows.local_index(row));
        self.set_own(own.len(), |k| (own[k], column, value))
    }

    /// Sets a row to a vector that is distributed as the columns are.
    pub fn set_row(&mut self, row: u64, values: &Vector<T>) -> Result<()> {
        check_index("row", row, self.rows()).and(values.check_geometry(&self.columns))?;
        let (ranks, owner) = (self.communicator(), self.rows.owners(&[row])?[0]);
        let given = self.columns.local_indexes().zip(ranks.agree(values.local())?.iter().copied());
        let (columns, values): (Vec<_>, Vec<_>) =
            given.filter(|(_, value)| !value.is_zero()).unzip();
        let (columns, values) =
            (ranks.gather(owner.rank, &columns)?, ranks.gather(owner.rank, &values)?);
        let (rows, own) = (HostRows::agreed(self)?, self.rows.local_index(row));
        let cleared =
            own.into_iter().flat_map(|row| rows.global(row)).map(|(column, _)| (column, T::zero()));
        let entries = cleared.chain(columns.concat().into_iter().zip(values.concat()));
        let entries = Vec::from_iter(entries);
        self.set_own(entries.len(), |k| (owner.site, entries[k].0, entries[k].1))
    }

    /// Sets a column to a vector that is distributed as the rows are.
    pub fn set_column(&mut self, column: u64, values: &Vector<T>) -> Result<()> {
        check_index("column", column, self.columns())?;
        self.set_in_each_row(values, |_| column)
    }

    /// Sets the diagonal of a square matrix, in the same way.
    pub fn set_diagonal(&mut self, values: &Vector<T>) -> Result<()> {
        if self.rows() != self.columns() {
            return Err(Error::shape("a square matrix", self));
        }
        self.set_in_each_row(values, |row| values.geometry().global_index(row))
    }

    fn set_in_each_row(
        &mut self,
        values: &Vector<T>,
        column: impl Fn(usize) -> u64 + Sync,
    ) -> Result<()> {
        values.check_geometry(&self.rows)?;
        let own = self.communicator().agree(values.local())?;
        self.set_own(own.len(), |row| (row, column(row), own[row]))
    }

    /// Sets `len` (local row, global column, value) entries, of which the last for a place wins.
    fn set_own(
        &mut self,
        len: usize,
        entry: impl Fn(usize) -> (usize, u64, T) + Sync,
    ) -> Result<()> {
        let (ranks, rows) = (self.communicator().clone(), HostRows::agreed(self)?);
        let find =
            |k| rows.find(entry(k).0, entry(k).1).map(|(block, at)| (block as u8, at as u32));
        let places =
            Vec::from_iter(self.context.map_ranges(len, 4096, |own| Vec::from_iter(own.map(find))));
        let places = || places.iter().flatten().copied().enumerate();
        let is_new = |(k, place): (usize, Option<_>)| place.is_none() && !entry(k).2.is_zero();
        if ranks.max(u32::from(places().any(is_new)))? == 1 {
            let set = Vec::from_iter(
                places().filter(|&own| own.1.is_some() || is_new(own)).map(|(k, _)| entry(k)),
            );
            // The items are the rows, and then one for what is set.
            let (count, size) = (self.rows.local_len(), self.local.values().len());
            let old = |row| rows.global(row).map(move |(column, value)| (row, column, value));
            let entries = |items: Range<usize>| {
                let set = if items.contains(&count) { &set[..] } else { &[] };
                (items.start..items.end.min(count)).flat_map(old).chain(set.iter().copied())
            };
            let listing = Listing { items: count + 1, size, entries };
            let new = Self::from_rows(
                &self.rows,
                &self.columns,
                listing,
                &|old, new| *old = new,
                &self.context,
            )?;
            self.renew(new);
            return Ok(());
        }
        let host = self.context.host_context().clone();
        ranks.agree(self.write_values(&host).and_then(|(mut local, mut remote)| {
            let remote = remote.as_mut().map(WriteAccess::as_mut_slice).transpose()?;
            let blocks = [local.as_mut_slice()?, remote.unwrap_or_default()];
            for (k, (block, at)) in places().filter_map(|(k, place)| Some((k, place?))) {
                blocks[usize::from(block)][at as usize] = entry(k).2;
            }
            Ok(())
        }))
    }

    /// α·A + β·B, for two matrices in the same distributions. It has the places of both.
    pub fn plus(&self, alpha: T, beta: T, b: &Self) -> Result<Self> {
        if (&self.rows, &self.columns) != (&b.rows, &b.columns) {
            return Err(Error::shape(format_args!("{self} with rows of {}", self.rows), b));
        }
        let (ranks, terms) = (self.communicator(), [HostRows::agreed(self)?, HostRows::agreed(b)?]);
        let is_same = |(a, b): (&Csr<T>, &Csr<T>)| a.has_places_of(b).unwrap_or(false);
        let is_alike =
            terms[0].slots() == terms[1].slots() && self.blocks().zip(b.blocks()).all(is_same);
        if ranks.min(u32::from(is_alike))? == 1 {
            let (mut sum, host) = (self.converted::<T>()?, self.context.host_context());
            let outcome = sum.blocks_mut().zip(b.blocks()).try_for_each(|(a, b)| {
                let (xs, ys) = (a.values().as_slice()?, b.values().as_slice()?);
                let mut values = LatticeArray::zeros(xs.len(), host)?;
                host.for_each_part(values.as_mut_slice()?, 1, |first, part| {
                    let pairs = xs[first..].iter().zip(&ys[first..]);
                    part.iter_mut()
                        .zip(pairs)
                        .for_each(|(sum, (&x, &y))| *sum = alpha * x + beta * y);
                });
                a.with_values(values).map(|own| *a = own)
            });
            return ranks.agree(outcome).map(|()| sum);
        }
        let numbering =
            Numbering::new(&self.columns, terms.iter().flat_map(|rows| rows.slots()).copied())?;
        Self::from_numbered_rows(&self.rows, &numbering, &self.context, || {
            |row, entries: &mut Vec<_>| {
                let [a, b] = terms.each_ref().map(|rows| rows.local);
                let (mut left, mut right) = (a.entries(row), b.entries(row));
                while !left.is_empty() || !right.is_empty() {
                    let [i, j] = [(a, &left), (b, &right)].map(|(view, rest)| {
                        if rest.is_empty() { u32::MAX } else { view.indexes[rest.start] }
                    });
                    let x = (i <= j).then(|| left.next()).flatten().map(|at| alpha * a.values[at]);
                    let y = (j <= i).then(|| right.next()).flatten().map(|at| beta * b.values[at]);
                    entries.extend(
                        x.zip(y).map(|(x, y)| x + y).or(x).or(y).map(|sum| (i.min(j), sum)),
                    );
                }
                for (rows, factor) in terms.iter().zip([alpha, beta]) {
                    entries.extend(
                        rows.foreign(row).map(|(j, value)| (numbering.number(j), factor * value)),
                    );
                }
            }
        })
    }

    /// The matrix without its entries of this magnitude or less. With 0 it loses its stored zeros.
    pub fn without_small(&self, threshold: f64) -> Result<Self> {
        let rows = HostRows::agreed(self)?;
        let numbering = Numbering::new(&self.columns, rows.slots().iter().copied())?;
        let is_small = |value: T| magnitude(value) <= threshold;
        Self::from_numbered_rows(&self.rows, &numbering, &self.context, || {
            |row, entries: &mut Vec<_>| {
                entries.extend(rows.local.row(row));
                entries.extend(rows.foreign(row).map(|(j, value)| (numbering.number(j), value)));
                entries.retain(|&(_, value)| !is_small(value));
            }
        })
    }

    /// The matrix in another scalar type, converted where its values are. The two share their
    /// places, and in the same type their values too until one changes them.
    pub fn converted<U: Scalar>(&self) -> Result<SparseMatrix<U>> {
        let convert = |block: &Csr<T>| block.converted(&block.values().valid_context());
        let remote = self.remote.as_ref().map(|Remote { block, halo, columns, order }| {
            convert(block).map(|block| Remote {
                block,
                halo: halo.clone(),
                columns: columns.clone(),
                order: order.clone(),
            })
        });
        let blocks = convert(&self.local).and_then(|local| Ok((local, remote.transpose()?)));
        let (local, remote) = self.communicator().agree(blocks)?;
        SparseMatrix::from_blocks(local, remote, &self.rows, &self.columns, &self.context)
    }
}
