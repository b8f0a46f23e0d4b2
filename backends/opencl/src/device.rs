//! One device: its context, its queues and their events.

use std::sync::Arc;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event as ClEvent};
use relama_interface::backend::Event;
use relama_interface::{Error, Result};

use crate::pool::Pool;
use crate::{DeviceLimits, MemoryBudget, discovery};

pub(crate) struct Device {
    pub name: String,
    pub limits: DeviceLimits,
    pub compute_units: u32,
    pub is_nvidia: bool,
    pub budget: MemoryBudget,
    pub pool: Pool,
    /// Kernels, and the copies that the host waits for.
    pub kernels: CommandQueue,
    /// The copies that run beside kernels.
    pub transfers: CommandQueue,
    pub context: Context,
}

pub(crate) fn failure(context: &str, action: &'static str, error: impl Into<ClError>) -> Error {
    Error::Device { context: context.into(), action, cause: error.into().to_string() }
}

impl Device {
    pub fn open(index: usize, limits: DeviceLimits) -> Result<Self> {
        let device = discovery::find(index)?;
        let (model, platform) = (device.name().unwrap_or_default(), discovery::platform(&device));
        let name = format!("opencl:{index} ({}, {platform})", model.trim());
        let unavailable = |error: ClError| Error::Unavailable {
            context: name.clone(),
            reason: format!("its driver gives {error}"),
            remedy: "check it with `clinfo`".into(),
        };
        let limits = limits.within(limits_of(&device).map_err(unavailable)?, &name)?;
        let context = Context::from_device(&device).map_err(unavailable)?;
        #[allow(deprecated, reason = "its successor is not in OpenCL 1.2")]
        let queue = || CommandQueue::create_default(&context, 0).map_err(unavailable);
        Ok(Self {
            limits,
            compute_units: device.max_compute_units().map_err(unavailable)?,
            is_nvidia: discovery::is_nvidia(&device),
            budget: MemoryBudget::default(),
            pool: Pool::default(),
            kernels: queue()?,
            transfers: queue()?,
            context,
            name,
        })
    }

    /// Gives a driver's error the names of the device and of what was being done.
    #[inline]
    pub fn check<R>(
        &self,
        action: &'static str,
        outcome: Result<R, impl Into<ClError>>,
    ) -> Result<R> {
        outcome.map_err(|error| failure(&self.name, action, error))
    }

    pub fn synchronize(&self) -> Result<()> {
        self.check("finish its work", self.kernels.finish().and(self.transfers.finish()))
    }

    /// The end of the kernels queued so far. They are flushed, or a wait for it might never end.
    pub fn mark(&self) -> Result<ClEvent> {
        // SAFETY: the list of events is empty.
        let marker = unsafe { self.kernels.enqueue_marker_with_wait_list(&[]) };
        self.check(
            "mark its queue",
            marker.and_then(|marker| self.kernels.flush().map(|()| marker)),
        )
    }

    pub fn event(self: &Arc<Self>, event: ClEvent) -> Box<dyn Event> {
        Box::new(DeviceEvent { event, device: self.clone() })
    }
}

fn limits_of(device: &opencl3::device::Device) -> Result<DeviceLimits, ClError> {
    let along_x = device.max_work_item_sizes()?.first().copied().unwrap_or(0);
    Ok(DeviceLimits {
        has_f64: device.double_fp_config().is_ok_and(|config| config != 0),
        threads: device.max_work_group_size()?.min(along_x) as u64,
        local_bytes: device.local_mem_size()?,
        allocation_bytes: device.max_mem_alloc_size()?,
        memory_bytes: device.global_mem_size()?,
    })
}

impl Drop for Device {
    fn drop(&mut self) {
        // A driver's threads must not still be at work when the process ends.
        let _ = self.synchronize();
    }
}

struct DeviceEvent {
    event: ClEvent,
    device: Arc<Device>,
}

impl Event for DeviceEvent {
    fn is_done(&self) -> Result<bool> {
        // A negative status is the error that ended the command.
        let status = self.event.command_execution_status().and_then(|status| match status.0 {
            error @ ..0 => Err(ClError(error)),
            status => Ok(status == CL_COMPLETE),
        });
        self.device.check("finish its work", status)
    }

    fn wait(&self) -> Result<()> {
        self.device.check("finish its work", self.event.wait())
    }

    fn order_later_work(&self) -> Result<()> {
        // SAFETY: the event is alive, and of the queue's context.
        let barrier =
            unsafe { self.device.kernels.enqueue_barrier_with_wait_list(&[self.event.get()]) };
        self.device.check("order its work", barrier.map(drop))
    }
}
