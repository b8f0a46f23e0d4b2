//! Buffers that are kept for reuse, since a driver takes far longer to make one than to clear it.
//!
//! All that still uses a returned buffer is on the in-order queue of the kernels, as its next use is.

use std::collections::VecDeque;

use opencl3::memory::Buffer;
use parking_lot::Mutex;

use crate::{DeviceLimits, Reservation};

/// The most buffers that are kept.
const SPARE: usize = 64;

/// A buffer and its size.
pub(crate) struct Owned {
    pub buffer: Buffer<u8>,
    pub bytes: usize,
    /// `None` for the user's own buffer.
    pub reservation: Option<Reservation>,
}

/// The spare buffers, the oldest first.
#[derive(Default)]
pub(crate) struct Pool(Mutex<VecDeque<Owned>>);

impl Pool {
    pub fn take(&self, bytes: usize) -> Option<Owned> {
        let mut spare = self.0.lock();
        let newest = spare.iter().rposition(|own| own.bytes == bytes)?;
        spare.remove(newest)
    }

    /// Keeps a buffer, within an eighth of the device's memory.
    pub fn give(&self, own: Owned, limits: &DeviceLimits) {
        let mut spare = self.0.lock();
        spare.extend(own.reservation.is_some().then_some(own));
        let bytes = |spare: &VecDeque<Owned>| spare.iter().map(|own| own.bytes as u64).sum::<u64>();
        while spare.len() > SPARE || bytes(&spare) > limits.memory_bytes / 8 {
            spare.pop_front();
        }
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
