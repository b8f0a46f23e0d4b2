//! Buffers. The driver keeps one that is released until the work that is queued on it is done.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut, with_exposed_provenance_mut};
use std::sync::{Arc, OnceLock};

use opencl3::command_queue::{
    CommandQueue, enqueue_fill_buffer, enqueue_read_buffer, enqueue_write_buffer,
};
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES,
};
use opencl3::event::Event as ClEvent;
use opencl3::memory::{
    Buffer, CL_MEM_CONTEXT, CL_MEM_READ_WRITE, CL_MEM_SIZE, CL_MEM_USE_HOST_PTR, ClMem,
    create_buffer, get_mem_object_info, retain_mem_object,
};
use opencl3::types::cl_int;
use relama_interface::backend::{Event, Memory};
use relama_interface::{Error, Result};

use crate::device::Device;
use crate::pool::Owned;

/// The ways in which drivers say that memory is short.
const REFUSALS: [cl_int; 4] = [
    CL_MEM_OBJECT_ALLOCATION_FAILURE,
    CL_OUT_OF_RESOURCES,
    CL_OUT_OF_HOST_MEMORY,
    CL_INVALID_BUFFER_SIZE,
];

pub(crate) struct DeviceMemory {
    own: ManuallyDrop<Owned>,
    /// What pins the host copy, from the first prefetch on.
    pin: OnceLock<Option<Buffer<u8>>>,
    device: Arc<Device>,
}

#[derive(Clone, Copy)]
enum Direction {
    Upload,
    Download,
}

impl DeviceMemory {
    pub fn zeros(device: &Arc<Device>, bytes: usize) -> Result<Self> {
        let make = || match device.pool.take(bytes) {
            Some(own) => Ok(own),
            None => {
                let reservation = device.budget.reserve(bytes, &device.limits);
                let reservation = Some(reservation.ok_or(CL_MEM_OBJECT_ALLOCATION_FAILURE)?);
                // SAFETY: no host memory is lent.
                let buffer = unsafe {
                    create_buffer(device.context.get(), CL_MEM_READ_WRITE, bytes, null_mut())
                }?;
                Ok(Owned { buffer: Buffer::new(buffer), bytes, reservation })
            }
        };
        let zeroed = || make().and_then(|own| clear(device, &own).map(|()| own));
        let is_refused = |outcome: &Result<_, _>| matches!(outcome, Err(e) if REFUSALS.contains(e));
        let mut own = zeroed();
        if is_refused(&own) {
            // The pool and queued work may be all that holds some buffers.
            device.pool.clear();
            device.synchronize()?;
            own = zeroed();
        }
        if is_refused(&own) {
            return Err(Error::OutOfMemory { context: device.name.clone(), bytes: bytes as u128 });
        }
        Ok(Self::new(device.check("allocate memory", own)?, device))
    }

    fn new(own: Owned, device: &Arc<Device>) -> Self {
        Self { own: ManuallyDrop::new(own), pin: OnceLock::new(), device: device.clone() }
    }

    /// # Safety
    /// `address` is a live `cl_mem`.
    pub unsafe fn wrap(device: &Arc<Device>, address: usize, bytes: usize) -> Result<Self> {
        let handle = with_exposed_provenance_mut(address);
        let ask = |what| device.check("inspect a buffer", get_mem_object_info(handle, what));
        if ask(CL_MEM_CONTEXT)?.to_ptr() as usize != device.context.get().addr() {
            let name = &device.name;
            return Err(Error::invalid(format_args!("the buffer is not of the context of {name}")));
        }
        let size = ask(CL_MEM_SIZE)?.to_size();
        if size < bytes {
            return Err(Error::shape(format_args!("a buffer of {bytes} bytes"), size));
        }
        // SAFETY: the caller's promise. `Buffer` gives this reference back.
        device.check("hold a buffer", unsafe { retain_mem_object(handle) })?;
        Ok(Self::new(Owned { buffer: Buffer::new(handle), bytes, reservation: None }, device))
    }

    /// Queues a copy. One that has no event to start `after` blocks until it is done.
    ///
    /// # Safety
    /// `host` may be read or written, as the direction needs, until the copy is done.
    unsafe fn copy(
        &self,
        direction: Direction,
        host: *const [u8],
        queue: &CommandQueue,
        after: Option<&ClEvent>,
    ) -> Result<ClEvent> {
        assert!(host.len() <= self.own.bytes);
        let (queue, buffer, len) = (queue.get(), self.own.buffer.get(), host.len());
        let (host, after) = (host.cast::<c_void>(), after.map(ClEvent::get));
        let (blocks, count) = (after.is_none().into(), after.is_some().into());
        let list = after.as_ref().map_or(null(), std::ptr::from_ref);
        // SAFETY: both sides have that many bytes, and the list has `count` events.
        let (action, event) = unsafe {
            match direction {
                Direction::Upload => (
                    "copy from the host",
                    enqueue_write_buffer(queue, buffer, blocks, 0, len, host, count, list),
                ),
                Direction::Download => (
                    "copy to the host",
                    enqueue_read_buffer(
                        queue,
                        buffer,
                        blocks,
                        0,
                        len,
                        host.cast_mut(),
                        count,
                        list,
                    ),
                ),
            }
        };
        self.device.check(action, event.map(ClEvent::new))
    }

    /// # Safety
    /// As for [`Memory::start_upload`] or [`Memory::start_download`].
    unsafe fn start(
        &self,
        direction: Direction,
        host: *const [u8],
    ) -> Result<Option<Box<dyn Event>>> {
        let device = &self.device;
        // SAFETY: the range is always the same, and outlives this memory.
        self.pin.get_or_init(|| unsafe { pin(device, host) });
        // SAFETY: the caller's promise.
        let event =
            unsafe { self.copy(direction, host, &device.transfers, Some(&device.mark()?)) }?;
        if device.transfers.flush().is_err() {
            // After an error the caller would free the host's side, so the copy must be over.
            return device.check("copy memory", event.wait()).map(|()| None);
        }
        Ok(Some(device.event(event)))
    }
}

/// Drivers find a buffer its memory when a command first uses it, so the fill reports a shortage.
fn clear(device: &Device, &Owned { ref buffer, bytes, .. }: &Owned) -> Result<(), cl_int> {
    static ZEROS: [u8; 16] = [0; 16];
    // The longest pattern that divides the size; some drivers store one pattern at a time.
    let (zeros, pattern) = (ZEROS.as_ptr().cast(), ZEROS.len().min(1 << bytes.trailing_zeros()));
    // SAFETY: the fill covers just the buffer.
    unsafe {
        enqueue_fill_buffer(device.kernels.get(), buffer.get(), zeros, pattern, 0, bytes, 0, null())
    }
    .map(|event| drop(ClEvent::new(event)))
}

/// NVIDIA's driver copies unpinned memory through the calling thread, at a fifth of the speed or
/// less. It pins a range for as long as a buffer is made over it. Other drivers need no help.
///
/// # Safety
/// `host` outlives the result, which no command may use.
unsafe fn pin(device: &Device, host: *const [u8]) -> Option<Buffer<u8>> {
    /// Smaller ranges are copied sooner than they are pinned.
    const LEAST_BYTES: usize = 1 << 18;
    if !device.is_nvidia || host.len() < LEAST_BYTES {
        return None;
    }
    let (context, start) = (device.context.get(), host.cast_mut().cast());
    // SAFETY: the caller's promise.
    unsafe { create_buffer(context, CL_MEM_USE_HOST_PTR, host.len(), start) }.ok().map(Buffer::new)
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        self.device.pool.give(unsafe { ManuallyDrop::take(&mut self.own) }, &self.device.limits);
    }
}

impl Memory for DeviceMemory {
    fn address(&self) -> usize {
        self.own.buffer.get().expose_provenance()
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<()> {
        // SAFETY: the copy blocks.
        unsafe { self.copy(Direction::Upload, bytes, &self.device.kernels, None) }.map(drop)
    }

    fn download(&self, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the copy blocks, and the pointer comes from an exclusive borrow.
        unsafe { self.copy(Direction::Download, &raw mut *bytes, &self.device.kernels, None) }
            .map(drop)
    }

    unsafe fn start_upload(&mut self, host: *const [u8]) -> Result<Option<Box<dyn Event>>> {
        // SAFETY: the caller's promise.
        unsafe { self.start(Direction::Upload, host) }
    }

    unsafe fn start_download(&mut self, host: *mut [u8]) -> Result<Option<Box<dyn Event>>> {
        // SAFETY: the caller's promise.
        unsafe { self.start(Direction::Download, host) }
    }
}
