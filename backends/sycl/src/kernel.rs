//! A kernel from either route, and its launch.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use relama_interface::backend::{DeviceArgument, Dialect, Executable, Program};
use relama_interface::{Error, Result};
use relama_opencl::{BuiltKernel, DeviceLimits, OpenClCompiler};
use smallvec::SmallVec;

use crate::device::Device;
use crate::shim::{Argument, Handle};

const SYCL: Dialect = Dialect {
    preamble: include_str!("preamble.hpp"),
    long: "long",
    kernel: "extern \"C\" SYCL_EXTERNAL SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(\
             (sycl::ext::oneapi::experimental::nd_range_kernel<1>)) void",
    function: "static inline",
    global: "",
    local: "",
    shared: "auto& name = \
             *sycl::ext::oneapi::group_local_memory_for_overwrite<type[count]>(WORK_ITEM.get_group())",
    thread: "((u32)WORK_ITEM.get_local_id(0))",
    block: "((u32)WORK_ITEM.get_group(0))",
    blocks: "((u32)WORK_ITEM.get_group_range(0))",
    barrier: "sycl::group_barrier(WORK_ITEM.get_group())",
    fence: "sycl::atomic_fence(sycl::memory_order::acq_rel, sycl::memory_scope::device)",
    increment: "sycl::atomic_ref<u32, sycl::memory_order::relaxed, sycl::memory_scope::device, \
                sycl::access::address_space::global_space>(*(pointer)).fetch_add(1U)",
    load_once: "(*(pointer))",
    store_once: "(*(pointer) = (value))",
    i32_from_f32: "(real != real ? 0 : real >= 0x1p31f ? 0x7fffffff : (i32)fmax(real, -0x1p31f))",
    f32_from_bits: "sycl::bit_cast<f32>((u32)(bits))",
    f64_from_bits: "sycl::bit_cast<f64>((u64)(bits))",
};

/// Kernels call nothing in the device libraries, which only the whole compiler ships.
const OPTIONS: &CStr = c"-fno-sycl-device-lib=all -foffload-fp32-prec-div -foffload-fp32-prec-sqrt";

pub(crate) struct Kernel {
    kernel: Handle,
    _native: Option<BuiltKernel>,
    threads: u32,
    resident_blocks: u32,
    device: Arc<Device>,
}

impl Kernel {
    /// Builds the program's OpenCL C in the queue's own OpenCL context.
    pub fn from_opencl(
        device: &Arc<Device>,
        program: &Program,
        compiler: &OpenClCompiler,
    ) -> Result<Self> {
        let (native, mut kernel) = (compiler.compile(program)?, Handle::NULL);
        // SAFETY: the native kernel is alive, and of the queues' context.
        device.call("load a kernel", |shim, queues| unsafe {
            (shim.adopt_kernel)(queues, Handle(native.raw()), &mut kernel)
        })?;
        Ok(Self {
            kernel,
            _native: Some(native),
            threads: program.threads(),
            resident_blocks: DeviceLimits::resident_blocks(
                device.description.compute_units,
                program,
            ),
            device: device.clone(),
        })
    }

    /// Builds the program's SYCL source with the runtime's own compiler.
    pub fn from_source(device: &Arc<Device>, program: &Program) -> Result<Self> {
        tracing::debug!("compiling {}", program.name());
        let refuse = |cause: String| Error::Kernel { kernel: program.name().into(), cause };
        let text = |text: &str| CString::new(text).map_err(|error| refuse(error.to_string()));
        let (source, name) = (text(&program.source(&SYCL))?, text(program.name())?);
        let mut kernel = Handle::NULL;
        // SAFETY: the strings outlive the call.
        let outcome = device.call("compile SYCL source", |shim, queues| unsafe {
            (shim.compile_kernel)(
                queues,
                source.as_ptr(),
                name.as_ptr(),
                OPTIONS.as_ptr(),
                &mut kernel,
            )
        });
        outcome.map_err(|error| refuse(error.to_string()))?;
        Ok(Self {
            kernel,
            _native: None,
            threads: program.threads(),
            resident_blocks: DeviceLimits::resident_blocks(
                device.description.compute_units,
                program,
            ),
            device: device.clone(),
        })
    }
}

impl Executable for Kernel {
    fn resident_blocks(&self) -> u32 {
        self.resident_blocks
    }

    unsafe fn launch(&self, blocks: u32, arguments: &[DeviceArgument]) -> Result<()> {
        let convert = |argument: &DeviceArgument| match *argument {
            DeviceArgument::Memory(at) => Argument { bytes: (at as u64).to_ne_bytes(), len: 0 },
            DeviceArgument::Number { bytes, len } => Argument { bytes, len },
        };
        let arguments: SmallVec<[_; 32]> = arguments.iter().map(convert).collect();
        let (blocks, threads) = (blocks as usize, self.threads as usize);
        // SAFETY: the caller answers for the arguments, which the runtime copies at once.
        self.device.call("launch a kernel", |shim, queues| unsafe {
            (shim.launch)(queues, self.kernel, blocks, threads, arguments.as_ptr(), arguments.len())
        })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: it is dropped once, after the shim has waited for its launches.
        let _ = self.device.call("drop a kernel", |shim, queues| unsafe {
            (shim.drop_kernel)(queues, self.kernel)
        });
    }
}
