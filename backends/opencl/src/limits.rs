//! What an OpenCL or SYCL device can hold and run. Unlike CUDA's, these differ widely.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use relama_interface::backend::Program;
use relama_interface::{Error, PrimitiveType, Result};

/// The threads in the largest block of a generated kernel.
const THREADS_NEEDED: u64 = 256;

/// The limits of an OpenCL or SYCL device. Lower ones share a device with other programs, or show
/// how a program fares on a smaller one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceLimits {
    /// Whether it computes with `f64`. If not, kernels that need it fall back to the host.
    pub has_f64: bool,
    /// The threads in a work-group.
    pub threads: u64,
    /// The local memory of a work-group.
    pub local_bytes: u64,
    /// The size of one allocation.
    pub allocation_bytes: u64,
    /// The size of all the allocations of a context together.
    pub memory_bytes: u64,
}

impl DeviceLimits {
    /// No limit but the device's own.
    pub const NONE: Self = Self {
        has_f64: true,
        threads: u64::MAX,
        local_bytes: u64::MAX,
        allocation_bytes: u64::MAX,
        memory_bytes: u64::MAX,
    };

    /// The lower of each pair of limits, or an error if `context` could run no kernels with those.
    pub fn within(self, other: Self, context: &str) -> Result<Self> {
        let threads = self.threads.min(other.threads);
        if threads < THREADS_NEEDED {
            return Err(Error::Unavailable {
                context: context.into(),
                reason: format!(
                    "its work-groups hold {threads} threads, and kernels need {THREADS_NEEDED}"
                ),
                remedy: "use another device, or the host".into(),
            });
        }
        Ok(Self {
            has_f64: self.has_f64 && other.has_f64,
            threads,
            local_bytes: self.local_bytes.min(other.local_bytes),
            allocation_bytes: self.allocation_bytes.min(other.allocation_bytes),
            memory_bytes: self.memory_bytes.min(other.memory_bytes),
        })
    }

    /// Whether kernels may use this type.
    pub fn supports(&self, primitive: PrimitiveType) -> bool {
        self.has_f64 || primitive != PrimitiveType::F64
    }

    /// An estimate of the blocks of a program that so many compute units run at once, which
    /// neither OpenCL nor SYCL can be asked. With too many, a reduction sweeps the lattice several
    /// times, and its neighbours leave the cache.
    pub fn resident_blocks(compute_units: u32, program: &Program) -> u32 {
        compute_units * program.resident().unwrap_or(2048 / program.threads()).max(1)
    }
}

/// Counts a context's memory. Drivers accept more than the device has, and fail at a later use.
#[derive(Debug, Default)]
pub struct MemoryBudget(Arc<AtomicU64>);

/// Bytes that count against a [`MemoryBudget`] until this is dropped.
#[derive(Debug)]
pub struct Reservation {
    used: Arc<AtomicU64>,
    bytes: u64,
}

impl MemoryBudget {
    /// Sets `bytes` aside for one allocation, if the limits allow it.
    pub fn reserve(&self, bytes: usize, limits: &DeviceLimits) -> Option<Reservation> {
        let bytes = u64::try_from(bytes).ok().filter(|&bytes| bytes <= limits.allocation_bytes)?;
        let add = |used: u64| used.checked_add(bytes).filter(|&sum| sum <= limits.memory_bytes);
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).ok()?;
        Some(Reservation { used: self.0.clone(), bytes })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
