//! The end of work in one of a device's streams.

use std::sync::Arc;

use relama_interface::Result;
use relama_interface::backend::Event;

use crate::device::Device;

pub(crate) struct CudaEvent {
    pub end: cudarc::driver::CudaEvent,
    pub device: Arc<Device>,
}

impl Event for CudaEvent {
    fn is_done(&self) -> Result<bool> {
        self.device.call("ask for an event", |_| self.end.try_is_complete())
    }

    fn wait(&self) -> Result<()> {
        self.device.call("wait for an event", |_| self.end.synchronize())
    }

    fn order_later_work(&self) -> Result<()> {
        self.device.call("order its work", |_| self.device.stream.wait(&self.end))
    }
}
