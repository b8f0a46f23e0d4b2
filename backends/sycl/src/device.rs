//! One device: its two queues and their events.

use std::ffi::CStr;
use std::sync::{Arc, LazyLock};

use relama_interface::backend::Event;
use relama_interface::{Error, Result};
use relama_opencl::{DeviceLimits, MemoryBudget};

use crate::shim::{Description, Failure, Handle, Shim, unavailable};

pub(crate) struct Device {
    pub name: String,
    pub limits: DeviceLimits,
    pub budget: MemoryBudget,
    pub description: Description,
    queues: Handle,
    shim: &'static Shim,
}

/// The number of devices, and of GPUs among them.
pub(crate) fn counts() -> Result<(usize, usize)> {
    /// The search runs once, and after OpenCL's own: some drivers crash when two threads start them.
    static COUNT: LazyLock<Result<(usize, usize), String>> = LazyLock::new(|| {
        let (shim, mut counts) = (Shim::get().map_err(|error| error.to_string())?, (0, 0));
        let _ = relama_opencl::device_count();
        // SAFETY: it only writes the counts.
        unsafe { (shim.count)(&mut counts.0, &mut counts.1) }.into_result().map(|()| counts)
    });
    const REMEDY: &str = "install your GPU's driver, or for the CPU intel-opencl-rt, with its .icd \
        file in OCL_ICD_VENDORS; if the runtime came with a libstdc++.so.6, put that in LD_PRELOAD";
    match Shim::get().map(|_| &*COUNT)? {
        Ok((0, _)) => Err(unavailable("the runtime finds no device with USM", REMEDY)),
        Ok(counts) => Ok(*counts),
        Err(cause) => Err(unavailable(cause, REMEDY)),
    }
}

impl Device {
    pub fn open(index: usize, limits: DeviceLimits) -> Result<Self> {
        let (count, shim, name) = (counts()?.0, Shim::get()?, format!("sycl:{index}"));
        let refuse = |reason, remedy| Error::Unavailable { context: name.clone(), reason, remedy };
        if index >= count {
            let reason =
                format!("the runtime finds {count} device{}", if count == 1 { "" } else { "s" });
            return Err(refuse(reason, format!("use a number below {count}")));
        }
        // SAFETY: each field is a number, a flag or a pointer, for which zero is a value.
        let (mut queues, mut description) = (Handle::NULL, unsafe { std::mem::zeroed() });
        // SAFETY: it only writes those two.
        let outcome = unsafe { (shim.open)(index, &mut queues, &mut description) }.into_result();
        outcome.map_err(|reason| refuse(reason, "check it with `sycl-ls`".into()))?;

        let Description { has_f64, threads, local_bytes, allocation_bytes, memory_bytes, .. } =
            description;
        let own = DeviceLimits { has_f64, threads, local_bytes, allocation_bytes, memory_bytes };
        let model = CStr::from_bytes_until_nul(&description.name).unwrap_or_default();
        let name = format!("{name} ({})", model.to_string_lossy().trim());
        let budget = MemoryBudget::default();
        let mut device = Self { name, limits: own, budget, description, queues, shim };
        device.limits = limits.within(own, &device.name)?;
        Ok(device)
    }

    /// Runs one of the shim's functions on the queues.
    #[inline]
    pub fn call(
        &self,
        action: &'static str,
        call: impl FnOnce(&Shim, Handle) -> Failure,
    ) -> Result<()> {
        let outcome = call(self.shim, self.queues).into_result();
        outcome.map_err(|cause| Error::Device { context: self.name.clone(), action, cause })
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the queues are open.
        self.call("finish its work", |shim, queues| unsafe { (shim.synchronize)(queues) })
    }

    /// The same as [`call`](Self::call), for a function that gives an event.
    pub fn start(
        self: &Arc<Self>,
        action: &'static str,
        call: impl FnOnce(&Shim, Handle, &mut Handle) -> Failure,
    ) -> Result<Option<Box<dyn Event>>> {
        let mut event = Handle::NULL;
        self.call(action, |shim, queues| call(shim, queues, &mut event))?;
        Ok(Some(Box::new(DeviceEvent { event, device: self.clone() })))
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        let _ = self.synchronize();
        // SAFETY: all memory, kernels and events hold the device, so nothing uses the queues.
        let _ = self.call("close its queues", |shim, queues| unsafe { (shim.close)(queues) });
        if self.description.opencl_context != Handle::NULL {
            // SAFETY: the shim gave us this reference.
            let _ = unsafe {
                opencl3::context::context::release_context(self.description.opencl_context.0)
            };
        }
    }
}

struct DeviceEvent {
    event: Handle,
    device: Arc<Device>,
}

impl Event for DeviceEvent {
    fn is_done(&self) -> Result<bool> {
        let mut is_done = false;
        // SAFETY: the event is alive.
        self.device.call("finish its work", |shim, _| unsafe {
            (shim.is_done)(self.event, &mut is_done)
        })?;
        Ok(is_done)
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.device.call("finish its work", |shim, _| unsafe { (shim.wait)(self.event) })
    }

    fn order_later_work(&self) -> Result<()> {
        // SAFETY: the event is alive, and of these queues.
        self.device.call("order its work", |shim, queues| unsafe {
            (shim.order_after)(queues, self.event)
        })
    }
}

impl Drop for DeviceEvent {
    fn drop(&mut self) {
        // SAFETY: it is dropped once.
        let _ =
            self.device.call("drop an event", |shim, _| unsafe { (shim.drop_event)(self.event) });
    }
}
