//! A rank's entries in the columns of other ranks.

use std::ops::Range;
use std::sync::Arc;

use super::column_set::ColumnSet;
use crate::groups::{Csr, Listing};
use crate::ranks::Halo;
use crate::{Context, Distribution, Geometry, Result, Scalar};

pub(super) struct Remote<T: Scalar> {
    /// Its columns are the halo's slots.
    pub block: Csr<T>,
    pub halo: Arc<Halo>,
    /// The global column of each slot.
    pub columns: Vec<u64>,
    /// The slots, by rising column.
    pub order: Vec<usize>,
}

impl<T: Scalar> Remote<T> {
    /// From (local row, global column, value) entries. A process alone has none, and reads none.
    pub fn new<I: Iterator<Item = (usize, u64, T)>>(
        rows: &Distribution,
        columns: &Distribution,
        Listing { items, size, entries }: Listing<impl Fn(Range<usize>) -> I + Sync>,
        combine: &(dyn Fn(&mut T, T) + Sync),
        context: &Context,
    ) -> Result<Option<Self>> {
        if rows.communicator().size() == 1 {
            return Ok(None);
        }
        let wanted = ColumnSet::new(entries(0..items).map(|(_, column, _)| column));
        let (halo, slots) = columns.plan(&wanted)?.halo(context)?;
        let slotted = |(row, column, value)| (row, slots[wanted.position(column)], value);
        let listing = Listing { items, size, entries: |items| entries(items).map(slotted) };
        let block = Csr::from_entries([rows.local_len(), halo.slots()], listing, combine, context);
        let block = rows.communicator().agree(block)?;
        let mut columns = vec![0; halo.slots()];
        slots.iter().zip(&*wanted).for_each(|(&slot, &column)| columns[slot] = column);
        Ok(Some(Self { block, halo, columns, order: slots }))
    }
}
