//! Generated source to an OpenCL kernel, through the driver's compiler and the disk cache.

use std::ffi::CString;
use std::ptr::null_mut;

use opencl3::device::{CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device};
use opencl3::error_codes::ClError;
use opencl3::kernel::{Kernel, create_kernel};
use opencl3::platform::Platform;
use opencl3::program::{
    CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG, build_program, create_program_with_binary,
    create_program_with_source, get_program_build_info, get_program_info, release_program,
};
use opencl3::types::{cl_context, cl_device_id, cl_int, cl_kernel, cl_program};
use relama_interface::backend::{Dialect, DiskCache, Program};
use relama_interface::{Error, Result};

use crate::DeviceLimits;
use crate::device::failure;
use crate::discovery::is_nvidia;

const OPENCL_C: Dialect = Dialect {
    preamble: include_str!("preamble.cl"),
    long: "long",
    kernel: "__kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void",
    // Where a function that is not inlined names a local array, PoCL 3 gives all work-groups one copy.
    function: "static inline __attribute__((always_inline))",
    global: "__global",
    local: "__local",
    shared: "__local type name[count]",
    thread: "((u32)get_local_id(0))",
    block: "((u32)get_group_id(0))",
    blocks: "((u32)get_num_groups(0))",
    barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    fence: "DEVICE_FENCE",
    increment: "atomic_inc(pointer)",
    load_once: "read_once(pointer)",
    store_once: "write_once(pointer, value)",
    i32_from_f32: "convert_int_sat(real)",
    f32_from_bits: "as_float(bits)",
    f64_from_bits: "as_double(bits)",
};

/// Builds programs for one device of an OpenCL context, which may be that of a SYCL queue.
pub struct OpenClCompiler {
    name: String,
    context: cl_context,
    device: cl_device_id,
    limits: DeviceLimits,
    options: CString,
    /// All that a binary depends on, besides its source.
    settings: String,
    cache: DiskCache,
}

// SAFETY: every OpenCL call that is made with the handles is thread-safe.
unsafe impl Send for OpenClCompiler {}
// SAFETY: as above.
unsafe impl Sync for OpenClCompiler {}

impl OpenClCompiler {
    /// The compiler for `device`. Errors call its context `name`.
    ///
    /// # Safety
    /// `context` has just that device, and outlives the result.
    pub unsafe fn new(
        name: &str,
        context: cl_context,
        device: cl_device_id,
        limits: DeviceLimits,
        cache: DiskCache,
    ) -> Result<Self> {
        let describe = |device: Device| -> Result<_, ClError> {
            let (options, platform) =
                (options(&device, limits)?, Platform::new(device.platform()?));
            let versions = [platform.version()?, device.name()?, device.driver_version()?];
            Ok((format!("{versions:?} {options}"), options))
        };
        let (settings, options) = describe(Device::new(device))
            .map_err(|error| failure(name, "describe itself", error))?;
        let options = CString::new(options).expect("the options are our own words");
        Ok(Self { name: name.into(), context, device, limits, options, settings, cache })
    }

    /// The OpenCL C of a program.
    pub fn source(program: &Program) -> String {
        program.source(&OPENCL_C)
    }

    /// The kernel of a program, which is known to fit the device.
    pub fn compile(&self, program: &Program) -> Result<BuiltKernel> {
        let refuse = |cause: String| Error::Kernel {
            kernel: program.name().into(),
            cause: format!("on {}: {cause}", self.name),
        };
        let built = self.build_cached(program).map_err(refuse)?;
        let name = CString::new(program.name()).expect("a program's name is an identifier");
        let load = || -> Result<_, ClError> {
            let kernel = Kernel::new(create_kernel(built.0, &name)?);
            let threads = kernel.get_work_group_size(self.device)?;
            Ok((threads, kernel.get_local_mem_size(self.device)?, kernel))
        };
        let (threads, local_bytes, kernel) = load().map_err(|error| refuse(error.to_string()))?;
        for (what, needed, limit) in [
            ("threads in a work-group", program.threads().into(), threads as u64),
            ("bytes of local memory", local_bytes, self.limits.local_bytes),
        ] {
            if needed > limit {
                return Err(refuse(format!("it needs {needed} {what}, and the limit is {limit}")));
            }
        }
        Ok(BuiltKernel { kernel, _program: built })
    }

    fn build_cached(&self, program: &Program) -> Result<Built, String> {
        let (source, mut fresh) = (Self::source(program), None);
        let from_source = || {
            tracing::debug!("compiling {}", program.name());
            self.build(create_program_with_source(self.context, &[&source]))
        };
        let binary = self.cache.get_or_compile(&[&self.settings, &source], || {
            from_source().map(|built| fresh.insert(built).binary())
        })?;
        if let Some(built) = fresh {
            return Ok(built);
        }
        // SAFETY: the device is the context's, and this driver made the binary.
        let loaded =
            unsafe { create_program_with_binary(self.context, &[self.device], &[&binary]) };
        // A driver may refuse its own binary, and the cache is only ever a shortcut.
        self.build(loaded).or_else(|_| from_source())
    }

    fn build(&self, program: Result<cl_program, cl_int>) -> Result<Built, String> {
        let program = Built(program.map_err(|error| ClError(error).to_string())?);
        if let Err(error) =
            build_program(program.0, &[self.device], &self.options, None, null_mut())
        {
            let log = get_program_build_info(program.0, self.device, CL_PROGRAM_BUILD_LOG);
            return Err(format!(
                "{}\n{}",
                ClError(error),
                log.map(String::from).unwrap_or_default()
            ));
        }
        Ok(program)
    }
}

/// No option here relaxes arithmetic, so a device that has denormals keeps them.
fn options(device: &Device, limits: DeviceLimits) -> Result<String, ClError> {
    let is_exact = device.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
    let rounding = if is_exact { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" };
    // The newer languages have the fence that reductions need.
    let language = if is_nvidia(device) {
        "-cl-std=CL1.2 -DFOR_NVIDIA"
    } else if device.version()?.starts_with("OpenCL 3") {
        "-cl-std=CL3.0"
    } else if device.opencl_c_version()?.starts_with("OpenCL C 2") {
        "-cl-std=CL2.0"
    } else {
        "-cl-std=CL1.2"
    };
    // Some drivers print their count of warnings on the user's terminal.
    Ok(format!("{language} -w{rounding}{}", if limits.has_f64 { "" } else { " -DWITHOUT_F64" }))
}

/// A kernel, and its program, whose handle some drivers forget unless it is held.
pub struct BuiltKernel {
    kernel: Kernel,
    _program: Built,
}

// SAFETY: this type only gives out and releases its handles, which any thread may do.
unsafe impl Send for BuiltKernel {}
// SAFETY: as above.
unsafe impl Sync for BuiltKernel {}

impl BuiltKernel {
    /// The `cl_kernel`. Only one thread at a time may set its arguments.
    pub fn raw(&self) -> cl_kernel {
        self.kernel.get()
    }
}

struct Built(cl_program);

impl Built {
    /// Its binary, which is empty if the driver gives none.
    fn binary(&self) -> Vec<u8> {
        let binaries = get_program_info(self.0, CL_PROGRAM_BINARIES).map(Vec::<Vec<u8>>::from);
        binaries.unwrap_or_default().pop().unwrap_or_default()
    }
}

impl Drop for Built {
    fn drop(&mut self) {
        // SAFETY: this reference is given back once.
        let _ = unsafe { release_program(self.0) };
    }
}
