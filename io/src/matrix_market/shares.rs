//! Reading on several ranks. Each parses its share of a plain file's bytes, and sends the entries
//! to the ranks that own them. Ranks are in the file's order, so the result is that of one reader.

use std::ops::Range;

use relama_distribution::{Distribution, Geometry};
use relama_interface::{Error, Result, Scalar};

use super::Entry;
use super::header::Format;
use super::reader::{Reader, Received, coordinates, value};
use super::symmetry::Symmetry;
use crate::matrix::Entries;
use crate::memory::push;
use crate::text::{Refusal, read_records};

impl Reader {
    /// The entries of this rank's block of rows, `own`. It is collective.
    pub(crate) fn read_own_rows<T: Scalar>(
        mut self,
        blocks: &Distribution,
        own: Range<u64>,
    ) -> Result<Entries<T>> {
        let ranks = blocks.communicator();
        let is_mirrored = self.header.symmetry != Symmetry::General;
        let received =
            self.exchange(blocks, |row, column| [row, if is_mirrored { column } else { row }]);
        // Only a reader of the whole file knows the line of its first fault.
        received
            .and_then(|received| ranks.agree(self.rows_from(Some(received), own.clone())))
            .or_else(|_| ranks.agree(self.rows_from(None, own)))
    }

    /// This rank's block of a vector, in the same way.
    pub(crate) fn read_own_elements<T: Scalar>(
        mut self,
        blocks: &Distribution,
        own: Range<u64>,
    ) -> Result<Vec<T>> {
        let ranks = blocks.communicator();
        self.exchange(blocks, |row, column| [row + column; 2])
            .and_then(|received| ranks.agree(self.elements_from(Some(received), own.clone())))
            .or_else(|_| ranks.agree(self.elements_from(None, own)))
    }

    /// The listed entries for which `indexes` gives one of this rank's. All ranks fail if the file
    /// cannot be shared out, or has a fault.
    fn exchange<T: Scalar>(
        &self,
        blocks: &Distribution,
        indexes: impl Fn(u64, u64) -> [u64; 2] + Sync,
    ) -> Result<Received<T>> {
        let (ranks, unshared) =
            (blocks.communicator(), || Error::invalid("the file is not shared out"));
        if ranks.size() == 1 {
            return Err(unshared());
        }
        let firsts = ranks.all_gather(blocks.global_index(0))?;
        let (mut places, mut values) =
            (vec![Vec::new(); ranks.size()], vec![Vec::new(); ranks.size()]);
        let mut send = |(row, column, value): Entry<T>| {
            let [a, b] = indexes(row, column)
                .map(|index| firsts.partition_point(|&first| first <= index) - 1);
            [a, b][..1 + usize::from(a != b)].iter().try_for_each(|&rank| {
                push(&mut places[rank], [row, column]).and(push(&mut values[rank], value))
            })
        };

        // An array's values have their places only once the ranks before have counted theirs.
        let mut unplaced = Vec::new();
        let mut parse = || {
            let header = self.header_for::<T>()?;
            let source = &mut self.source.share(ranks.rank(), ranks.size()).ok_or_else(unshared)?;
            if header.format == Format::Coordinate {
                read_records(source, 0, None, coordinates(header), |entry| {
                    send(entry).map_err(Refusal::Other)
                })
            } else {
                let take = |value| push(&mut unplaced, value).map_err(Refusal::Other);
                read_records(source, 0, None, |cursor| value(cursor, header.field), take)
            }
        };
        let count = ranks.agree(parse())?;
        let first = ranks.scan(count)?;
        ranks
            .agree((ranks.sum(count)? == self.header.listed).then_some(()).ok_or_else(unshared))?;
        if self.header.format == Format::Array {
            let mut placed = unplaced.into_iter().zip(self.header.places_from(first));
            ranks
                .agree(placed.try_for_each(|(value, (row, column))| send((row, column, value))))?;
        }
        let places = ranks.all_to_all(&{ places })?;
        Ok(places.into_iter().zip(ranks.all_to_all(&values)?).collect())
    }
}
