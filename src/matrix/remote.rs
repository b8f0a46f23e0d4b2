//! A rank's entries in the columns of other ranks.

use std::sync::Arc;

use super::draft::draft;
use crate::groups::Csr;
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
        entries: impl Fn() -> I,
        combine: &impl Fn(&mut T, T),
        context: &Context,
    ) -> Result<Option<Self>> {
        if rows.communicator().size() == 1 {
            return Ok(None);
        }
        let mut wanted = Vec::new();
        entries().for_each(|(_, column, _)| wanted.push(column));
        wanted.sort_unstable();
        wanted.dedup();
        let (halo, slots) = columns.plan(&wanted)?.halo(context)?;
        let slot = |column| slots[wanted.partition_point(|&known| known < column)];
        let slotted = || entries().map(|(row, column, value)| (row, slot(column), value));
        let block =
            draft([rows.local_len(), halo.slots()], slotted, combine, context.host_context());
        let block = rows.communicator().agree(block)?;
        let mut columns = vec![0; halo.slots()];
        slots.iter().zip(wanted).for_each(|(&slot, column)| columns[slot] = column);
        Ok(Some(Self { block, halo, columns, order: slots }))
    }
}
