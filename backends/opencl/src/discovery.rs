//! The devices of all platforms, in the order of their numbers.

use std::sync::LazyLock;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use relama_interface::{Error, Result};

/// The search runs once, since some drivers crash when two threads start them together.
static DEVICES: LazyLock<Result<Vec<Device>, ClError>> = LazyLock::new(|| {
    // A platform that fails must not hide the others.
    let platforms = get_platforms()?.into_iter();
    let ids = platforms.flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL)).flatten();
    let is_usable = |device: &Device| {
        device.available().unwrap_or(false) && device.compiler_available().unwrap_or(false)
    };
    let mut devices: Vec<_> = ids.map(Device::new).filter(is_usable).collect();
    // The loader's order of platforms follows a folder's, so names settle it. A GPU with memory of
    // its own is faster than one inside the processor.
    devices.sort_by_cached_key(|device| {
        let kind = (!is(device, CL_DEVICE_TYPE_GPU), is(device, CL_DEVICE_TYPE_CPU));
        (kind, device.host_unified_memory().unwrap_or(false), platform(device))
    });
    Ok(devices)
});

/// The name of a device's platform. One device may appear on several.
pub(crate) fn platform(device: &Device) -> String {
    device.platform().and_then(|id| Platform::new(id).name()).unwrap_or_default()
}

/// Whether a device has NVIDIA's own driver.
pub(crate) fn is_nvidia(device: &Device) -> bool {
    device.extensions().is_ok_and(|names| names.contains("cl_nv_compiler_options"))
}

fn is(device: &Device, kind: u64) -> bool {
    device.dev_type().is_ok_and(|found| found & kind != 0)
}

fn devices() -> Result<&'static [Device]> {
    const DRIVER: &str = "install your GPU's OpenCL driver, or for the CPU PoCL (pocl-opencl-icd)";
    let (reason, remedy) = match &*DEVICES {
        Ok(devices) if !devices.is_empty() => return Ok(devices),
        Ok(_) => ("no platform has a device with a compiler".into(), DRIVER.into()),
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => (
            "the OpenCL library (libOpenCL) was not found".into(),
            format!("install it (ocl-icd-libopencl1), and {DRIVER}"),
        ),
        Err(error) => (format!("the OpenCL library finds no platform ({error})"), DRIVER.into()),
    };
    Err(Error::Unavailable { context: "opencl".into(), reason, remedy })
}

/// The number of OpenCL devices, which is not 0, or why there are none.
pub fn device_count() -> Result<usize> {
    devices().map(<[_]>::len)
}

/// The number of GPUs, which are the first devices. On a machine without one it is quick.
pub fn gpu_count() -> usize {
    let devices = may_have_gpu().then(|| devices().ok()).flatten();
    devices.map_or(0, |devices| {
        devices.iter().take_while(|device| is(device, CL_DEVICE_TYPE_GPU)).count()
    })
}

/// A CPU driver loads a whole compiler and starts threads as soon as it is asked anything. Linux
/// can spare us that, since each GPU driver there works through one of these device files.
fn may_have_gpu() -> bool {
    const FILES: [&str; 7] = ["dri/renderD", "nvidia", "kfd", "dxg", "mali", "kgsl", "galcore"];
    let has = |pattern: &str| {
        let (folder, start) = pattern.split_once('/').unwrap_or(("", pattern));
        let mut files = std::fs::read_dir(format!("/dev/{folder}")).into_iter().flatten().flatten();
        files.any(|file| file.file_name().to_string_lossy().starts_with(start))
    };
    !cfg!(target_os = "linux") || FILES.into_iter().any(has)
}

pub(crate) fn find(index: usize) -> Result<Device> {
    let devices = devices()?;
    let count = devices.len();
    devices.get(index).copied().ok_or_else(|| Error::Unavailable {
        context: format!("opencl:{index}"),
        reason: format!("the drivers find {count} device{}", if count == 1 { "" } else { "s" }),
        remedy: format!("use a number below {count}"),
    })
}
