//! Distinct runs of values, each stored once.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::{Error, Result};

/// Runs laid end to end. Tables in which most entries repeat point into one of these.
pub(crate) struct Dictionary<T> {
    pub entries: Vec<T>,
    starts: FxHashMap<Vec<T>, u32>,
    last: usize,
}

impl<T> Default for Dictionary<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), starts: FxHashMap::default(), last: 0 }
    }
}

impl<T: Copy + Eq + Hash> Dictionary<T> {
    /// Where `run` starts among the entries. It is added if it is new.
    #[inline]
    pub fn start_of(&mut self, run: &[T]) -> Result<u32> {
        if self.entries[self.last..].starts_with(run) {
            return Ok(self.last as u32);
        }
        self.last = self.starts.get(run).map_or(self.entries.len(), |&start| start as usize);
        if self.last == self.entries.len() {
            Error::check_limit(
                "the size of a table of patterns",
                self.last as u128,
                i32::MAX as u128,
            )?;
            self.entries.extend_from_slice(run);
            self.starts.insert(run.to_vec(), self.last as u32);
        }
        Ok(self.last as u32)
    }
}
