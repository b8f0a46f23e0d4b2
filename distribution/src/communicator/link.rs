//! The few calls that a communicator is built on.

// Only MPI links ranks.
#![cfg_attr(not(feature = "mpi"), allow(dead_code))]

use std::io;

use relama_interface::Result;
use relama_interface::backend::Event;
use relama_interface::ranks::{Message, Partial};

use super::FileAccess;

/// A group of several ranks. Sizes are at most [`Message::MAX_BYTES`], and ranks are in the group.
pub(super) trait Link: Send + Sync {
    /// This rank, and the number of ranks.
    fn place(&self) -> Result<(usize, usize)>;
    /// The same among the ranks that share memory with this one.
    fn place_on_node(&self) -> Result<(usize, usize)>;
    fn split(&self, colour: usize, key: usize) -> Result<Box<dyn Link>>;

    fn all_reduce(&self, values: &mut [Partial]) -> Result<()>;
    /// Sums `own` over the ranks, and runs `meanwhile` while that is under way.
    fn sum_during(&self, own: &[f64], sums: &mut [f64], meanwhile: &mut dyn FnMut()) -> Result<()>;
    fn broadcast(&self, root: usize, bytes: &mut [u8]) -> Result<()>;
    /// `all` has room for every rank's `own`.
    fn all_gather(&self, own: &[u8], all: &mut [u8]) -> Result<()>;
    /// Sends one number to each rank, and replaces it by the one from that rank.
    fn all_to_all(&self, numbers: &mut [u64]) -> Result<()>;

    /// Opens a file on all the ranks.
    fn open(&self, name: &str, access: FileAccess) -> io::Result<Box<dyn LinkedFile>>;

    fn accepts_device_memory(&self) -> bool;
    /// # Safety
    /// As for [`Transport::start`](relama_interface::ranks::Transport::start).
    unsafe fn start(&self, sends: &[Message], receives: &[Message]) -> Result<Box<dyn Event>>;
    /// Ends the job, unless its ranks have already parted.
    fn abort(&self);
}

/// A file that the ranks of a [`Link`] have open.
pub(super) trait LinkedFile: Sync {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// It is collective.
    fn close(self: Box<Self>) -> io::Result<()>;
}
