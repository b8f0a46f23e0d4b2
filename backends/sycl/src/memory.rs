//! USM device memory.

use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use relama_interface::array::ROW_BYTES;
use relama_interface::backend::{Event, Memory};
use relama_interface::{Error, Result};
use relama_opencl::Reservation;

use crate::device::Device;
use crate::shim::Handle;

pub(crate) struct DeviceMemory {
    pointer: Handle,
    bytes: usize,
    /// `None` for the user's own memory, which is not freed.
    reservation: Option<Reservation>,
    device: Arc<Device>,
}

impl DeviceMemory {
    pub fn zeros(device: &Arc<Device>, bytes: usize) -> Result<Self> {
        let refusal = || Error::OutOfMemory { context: device.name.clone(), bytes: bytes as u128 };
        let reservation = Some(device.budget.reserve(bytes, &device.limits).ok_or_else(refusal)?);
        let mut memory = Self { pointer: Handle::NULL, bytes, reservation, device: device.clone() };
        // SAFETY: it only writes the pointer.
        device.call("allocate memory", |shim, queues| unsafe {
            (shim.allocate)(queues, bytes, ROW_BYTES, &mut memory.pointer)
        })?;
        if memory.pointer == Handle::NULL { Err(refusal()) } else { Ok(memory) }
    }

    /// # Safety
    /// There are `bytes` bytes at `address`, which outlive the result.
    pub unsafe fn wrap(device: &Arc<Device>, address: usize, bytes: usize) -> Result<Self> {
        let (pointer, mut is_usm) = (Handle(with_exposed_provenance_mut(address)), false);
        // SAFETY: any pointer may be asked about.
        device.call("inspect a pointer", |shim, queues| unsafe {
            (shim.is_usm)(queues, pointer, &mut is_usm)
        })?;
        if !is_usm {
            return Err(Error::invalid(format_args!("the pointer is not USM of {}", device.name)));
        }
        Ok(Self { pointer, bytes, reservation: None, device: device.clone() })
    }

    /// Its start, once it is known to have `len` bytes.
    fn first(&self, len: usize) -> *mut u8 {
        assert!(len <= self.bytes);
        self.pointer.0.cast()
    }
}

impl Memory for DeviceMemory {
    fn address(&self) -> usize {
        self.pointer.0.expose_provenance()
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<()> {
        // SAFETY: both sides have that many bytes, and the copy blocks.
        self.device.call("copy from the host", |shim, queues| unsafe {
            (shim.copy)(queues, self.first(bytes.len()), bytes.as_ptr(), bytes.len())
        })
    }

    fn download(&self, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: as for an upload.
        self.device.call("copy to the host", |shim, queues| unsafe {
            (shim.copy)(queues, bytes.as_mut_ptr(), self.first(bytes.len()), bytes.len())
        })
    }

    unsafe fn start_upload(&mut self, host: *const [u8]) -> Result<Option<Box<dyn Event>>> {
        // SAFETY: both sides have that many bytes, and the caller keeps them until the end.
        self.device.start("copy from the host", |shim, queues, end| unsafe {
            (shim.start_copy)(queues, self.first(host.len()), host.cast(), host.len(), end)
        })
    }

    unsafe fn start_download(&mut self, host: *mut [u8]) -> Result<Option<Box<dyn Event>>> {
        // SAFETY: as for an upload.
        self.device.start("copy to the host", |shim, queues, end| unsafe {
            (shim.start_copy)(queues, host.cast(), self.first(host.len()), host.len(), end)
        })
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        if self.reservation.is_some() && self.pointer != Handle::NULL {
            // SAFETY: it is freed once, after the shim has waited for the kernels that may use it.
            let _ = self
                .device
                .call("free memory", |shim, queues| unsafe { (shim.free)(queues, self.pointer) });
        }
    }
}
