//! Changing a matrix, and making new ones from it. Unless they say otherwise, these work on the host.

use super::blocks::HostRows;
use super::{Derived, Remote, SparseMatrix, Stamp, check_index, check_position};
use crate::groups::Csr;
use crate::{Context, Error, Geometry, Result, Scalar, Vector, WriteAccess};

impl<T: Scalar> SparseMatrix<T> {
    /// Changes each stored value, given its global row and column. It is not collective.
    pub fn update_values(&mut self, mut change: impl FnMut(u64, u64, &mut T)) -> Result<()> {
        let (rows, columns) = (self.rows.clone(), self.columns.clone());
        let slots = self.halo_block().map(|(_, slots)| slots.to_vec()).unwrap_or_default();
        self.update_numbered(|row, number, value| {
            let slot = number.checked_sub(columns.local_len());
            let column = slot.map_or_else(|| columns.global_index(number), |slot| slots[slot]);
            change(rows.global_index(row), column, value);
        })
    }

    /// The same by local rows, and by columns that count this rank's own and then its halo.
    fn update_numbered(&mut self, mut change: impl FnMut(usize, usize, &mut T)) -> Result<()> {
        self.touch();
        let firsts = [0, self.columns.local_len()];
        self.blocks_mut().zip(firsts).try_for_each(|(block, first)| {
            block.update_values(|row, column, value| change(row, first + column, value))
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
        self.blocks().zip(other.blocks()).try_fold(own == others, |is_same, (a, b)| {
            Ok(is_same
                && a.offsets().as_slice()? == b.offsets().as_slice()?
                && a.indexes().as_slice()? == b.indexes().as_slice()?)
        })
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
        let own = factors
            .local()
            .and_then(|own| self.update_numbered(|row, _, value| *value *= own[row]));
        self.communicator().agree(own)
    }

    /// Multiplies each column by its factor.
    pub fn scale_columns(&mut self, factors: &Vector<T>) -> Result<()> {
        factors.check_geometry(&self.columns)?;
        let halo = factors.gather(self.halo_block().map_or(&[], |(_, slots)| slots))?;
        let all = factors.local().map(|own| [own, &halo].concat());
        let own =
            all.and_then(|all| self.update_numbered(|_, number, value| *value *= all[number]));
        self.communicator().agree(own)
    }

    /// Sets one entry. All ranks pass the same arguments.
    ///
    /// Here and in the other setters, a value other than zero where none is stored makes a new
    /// pattern, which costs as much as making the matrix.
    pub fn set(&mut self, row: u64, column: u64, value: T) -> Result<()> {
        check_position([self.rows(), self.columns()], row, column)?;
        self.set_own(Vec::from_iter(self.rows.local_index(row).map(|row| (row, column, value))))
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
        self.set_own(entries.map(|(column, value)| (owner.site, column, value)).collect())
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

    fn set_in_each_row(&mut self, values: &Vector<T>, column: impl Fn(usize) -> u64) -> Result<()> {
        values.check_geometry(&self.rows)?;
        let own = self.communicator().agree(values.local())?.iter().enumerate();
        self.set_own(own.map(|(row, &value)| (row, column(row), value)).collect())
    }

    /// Sets (local row, global column, value) entries, of which the last for a place wins.
    fn set_own(&mut self, entries: Vec<(usize, u64, T)>) -> Result<()> {
        let (ranks, rows) = (self.communicator().clone(), HostRows::agreed(self)?);
        let placed = entries.into_iter().map(|entry| (rows.find(entry.0, entry.1), entry));
        let entries =
            Vec::from_iter(placed.filter(|(place, entry)| place.is_some() || !entry.2.is_zero()));
        if ranks.max(u32::from(entries.iter().any(|(place, _)| place.is_none())))? == 1 {
            let old = |row| rows.global(row).map(move |(column, value)| (row, column, value));
            let all = || {
                (0..self.rows.local_len())
                    .flat_map(old)
                    .chain(entries.iter().map(|&(_, entry)| entry))
            };
            let new = Self::from_rows(
                &self.rows,
                &self.columns,
                all,
                |old, new| *old = new,
                &self.context,
            )?;
            self.renew(new);
            return Ok(());
        }
        let host = self.context.host_context().clone();
        ranks.agree(self.write_values(&host).and_then(|(mut local, mut remote)| {
            let remote = remote.as_mut().map(WriteAccess::as_mut_slice).transpose()?;
            let blocks = [local.as_mut_slice()?, remote.unwrap_or_default()];
            for (place, (.., value)) in entries {
                place.into_iter().for_each(|(block, entry)| blocks[block][entry] = value);
            }
            Ok(())
        }))
    }

    /// α·A + β·B, for two matrices in the same distributions. It has the places of both.
    pub fn plus(&self, alpha: T, beta: T, b: &Self) -> Result<Self> {
        if (&self.rows, &self.columns) != (&b.rows, &b.columns) {
            return Err(Error::shape(format_args!("{self} with rows of {}", self.rows), b));
        }
        let terms = [(alpha, HostRows::agreed(self)?), (beta, HostRows::agreed(b)?)];
        Self::from_row_fn(&self.rows, &self.columns, &self.context, |row| {
            terms.into_iter().flat_map(move |(factor, rows)| {
                rows.global(row).map(move |(column, value)| (column, factor * value))
            })
        })
    }

    /// The matrix without its entries of this magnitude or less. With 0 it loses its stored zeros.
    pub fn without_small(&self, threshold: f64) -> Result<Self> {
        let rows = HostRows::agreed(self)?;
        let is_small = move |value: T| value.widen().norm() <= threshold;
        Self::from_row_fn(&self.rows, &self.columns, &self.context, |row| {
            rows.global(row).filter(move |&(_, value)| !is_small(value))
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
