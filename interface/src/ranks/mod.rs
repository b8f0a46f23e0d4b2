//! What a launch needs of other ranks: the neighbours that they own, and their share of a reduction.
//!
//! This crate knows no communicator. The one that does implements [`Transport`].

mod exact;
mod ghosts;
mod halo;
mod partial;

use crate::backend::Event;
use crate::{Error, Result};
pub use exact::ExactSum;
pub(crate) use exact::ExactSums;
pub(crate) use ghosts::{Exchange, GhostCache, Packer};
pub use halo::{Halo, Served};
pub use partial::Partial;

/// Bytes to or from one rank.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    /// The other rank, which may be this one.
    pub rank: usize,
    /// Where the bytes are, or go.
    pub address: usize,
    /// Their number, at most [`Self::MAX_BYTES`].
    pub bytes: usize,
}

impl Message {
    /// MPI counts in 32 bits.
    pub const MAX_BYTES: usize = i32::MAX as usize;
}

/// A group of ranks, all of which make the same calls in the same order.
pub trait Transport: Send + Sync + 'static {
    /// This rank's number.
    fn rank(&self) -> usize;

    /// Whether sums must have the same bits on any number of ranks.
    fn is_reproducible(&self) -> bool;

    /// [Merges](Partial::merge) each value with those of the other ranks, in one message.
    fn all_reduce(&self, values: &mut [Partial]) -> Result<()>;

    /// Whether messages may lie in [shareable](crate::backend::Backend::allocate_shareable) device
    /// memory.
    fn accepts_device_memory(&self) -> bool;

    /// Starts messages. Those between two ranks arrive in the order in which they were started.
    ///
    /// # Safety
    /// The memory is there, and is left alone until the event has been waited for.
    unsafe fn start(&self, sends: &[Message], receives: &[Message]) -> Result<Box<dyn Event>>;

    /// Ends the job if it has other ranks, which would wait for this one for ever.
    fn give_up(&self, error: &Error);
}
