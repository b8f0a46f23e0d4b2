//! What the driver alone takes to launch a kernel.

use std::time::Instant;

use cudarc::driver::{LaunchConfig, PushKernelArg};

use super::device::Device;
use crate::Fallible;
use crate::timing::{RUNS, warm_median};

const LAUNCHES: u32 = 8192;

/// The time of one launch of an empty kernel, in a long run of them.
pub fn launch_seconds() -> Result<f64, String> {
    measure().map_err(|error| error.to_string())
}

fn measure() -> Fallible<f64> {
    let stream = Device::open()?.stream;
    let source = cudarc::nvrtc::compile_ptx("extern \"C\" __global__ void empty(int) {}")?;
    let empty = stream.context().load_module(source)?.load_function("empty")?;
    let run = |_| {
        let start = Instant::now();
        for _ in 0..LAUNCHES {
            // SAFETY: the kernel takes one `int`, and touches nothing.
            unsafe {
                stream.launch_builder(&empty).arg(&0).launch(LaunchConfig::for_num_elems(1))
            }?;
        }
        stream.synchronize()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(LAUNCHES))
    };
    Ok(warm_median((0..RUNS).map(run).collect::<Fallible<_>>()?))
}
