//! Which rank owns which index of a vector.

use std::fmt;

use relama_interface::array::Space;
use relama_interface::{Element, Error, Layout, Result, Tensor};

use crate::{Communicator, Geometry};

/// The indexes of a vector, or the rows of a matrix, shared out over ranks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Distribution {
    len: usize,
    communicator: Communicator,
}

impl Distribution {
    /// `len` indexes, in one block of nearly equal size on each rank.
    pub fn block(len: u64, communicator: &Communicator) -> Result<Self> {
        Error::check_limit("the length on one rank", len.into(), isize::MAX as u128)?;
        Ok(Self { len: len as usize, communicator: communicator.clone() })
    }

    /// The number of indexes on all ranks.
    pub fn global_len(&self) -> u64 {
        self.len as u64
    }

    /// The number of indexes on this rank.
    pub fn local_len(&self) -> usize {
        self.len
    }
}

impl Geometry for Distribution {
    type Packing<T: Element> = T::Packing;

    fn communicator(&self) -> &Communicator {
        &self.communicator
    }

    fn layout<S: Tensor>(&self) -> Layout {
        const { assert!(S::ELEMENTS == 1, "a vector holds elements, not tensors") };
        Layout::Plain { len: self.len }
    }

    fn global_index(&self, site: usize) -> u64 {
        site as u64
    }
}

impl Space for Distribution {
    fn conforms(&self, other: &dyn Space) -> bool {
        crate::is_same(self, other)
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a vector of length {}", self.len)
    }
}
