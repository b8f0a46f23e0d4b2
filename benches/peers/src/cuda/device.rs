//! One stream with cuBLAS on it, and timing by events.

use std::sync::Arc;

use cudarc::cublas::{CudaBlas, sys as blas};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, sys as driver};

use crate::Fallible;
use crate::timing::{RUNS, warm_median};

pub(super) type Vector = CudaSlice<f64>;

/// The device address of `slice`. With one stream, there is no access to order.
pub(super) fn address<T, U>(slice: &CudaSlice<T>) -> *mut U {
    slice.device_ptr(slice.stream()).0 as *mut U
}

/// The length of two vectors, as cuBLAS takes it.
fn common_len(x: &Vector, y: &Vector) -> Fallible<i32> {
    assert_eq!(x.len(), y.len());
    Ok(x.len().try_into()?)
}

/// Scalars are vectors of one element, so no call waits for the device.
pub(super) struct Device {
    pub stream: Arc<CudaStream>,
    pub blas: CudaBlas,
    /// Without it, cuBLAS puts allocation nodes into a captured graph.
    _workspace: CudaSlice<u8>,
}

impl Device {
    pub fn open() -> Fallible<Self> {
        let libraries = [
            ("libcuda", driver::is_culib_present as unsafe fn() -> bool),
            ("libcublas", blas::is_culib_present),
            ("libcusparse", cudarc::cusparse::sys::is_culib_present),
            ("libnvrtc", cudarc::nvrtc::sys::is_culib_present),
        ];
        // SAFETY: loading NVIDIA's libraries runs only their initialisers.
        if let Some((name, _)) = libraries.iter().find(|(_, present)| !unsafe { present() }) {
            Err(format!("{name} is missing: install the NVIDIA driver and the CUDA 13 toolkit"))?;
        }
        let context = CudaContext::new(0)
            .map_err(|error| format!("a CUDA device is missing: install one ({error})"))?;
        // SAFETY: all work and every release goes to the one stream made below.
        unsafe { context.disable_event_tracking() };
        let stream = context.new_stream()?;
        let blas = CudaBlas::new(stream.clone())?;
        blas.set_pointer_mode(blas::cublasPointerMode_t::CUBLAS_POINTER_MODE_DEVICE)?;
        let workspace = stream.alloc_zeros::<u8>(32 << 20)?;
        // SAFETY: the workspace has this size and outlives the handle.
        unsafe {
            blas::cublasSetWorkspace_v2(*blas.handle(), address(&workspace), workspace.len())
        }
        .result()?;
        Ok(Self { stream, blas, _workspace: workspace })
    }

    /// `y += alpha x`
    pub fn axpy(&self, alpha: &Vector, x: &Vector, y: &mut Vector) -> Fallible<()> {
        let (handle, n) = (*self.blas.handle(), common_len(x, y)?);
        // SAFETY: `x` and `y` hold `n` elements, and `alpha` one.
        unsafe { blas::cublasDaxpy_v2(handle, n, address(alpha), address(x), 1, address(y), 1) }
            .result()?;
        Ok(())
    }

    /// `result = x · y`
    pub fn dot(&self, x: &Vector, y: &Vector, result: &mut Vector) -> Fallible<()> {
        let (handle, n) = (*self.blas.handle(), common_len(x, y)?);
        // SAFETY: `x` and `y` hold `n` elements, and `result` one.
        unsafe { blas::cublasDdot_v2(handle, n, address(x), 1, address(y), 1, address(result)) }
            .result()?;
        Ok(())
    }

    /// `y = diag(d) x`. The right-hand `dgmm` is several times slower, and `sbmv` hundreds.
    pub fn scale(&self, d: &Vector, x: &Vector, y: &mut Vector) -> Fallible<()> {
        let (handle, n) = (*self.blas.handle(), common_len(d, x)?.min(common_len(x, y)?));
        let (d, x, y) = (address(d), address(x), address(y));
        let left = blas::cublasSideMode_t::CUBLAS_SIDE_LEFT;
        // SAFETY: all three hold `n` elements.
        unsafe { blas::cublasDdgmm(handle, left, n, 1, x, n, d, 1, y, n) }.result()?;
        Ok(())
    }

    /// The warm median of the device's seconds for `work`. `reset` precedes each run, untimed.
    pub fn time<S>(
        &self,
        state: &mut S,
        reset: impl Fn(&mut S) -> Fallible<()>,
        work: impl Fn(&mut S) -> Fallible<()>,
    ) -> Fallible<f64> {
        let now = || self.stream.record_event(Some(driver::CUevent_flags::CU_EVENT_DEFAULT));
        let runs = (0..RUNS).map(|_| {
            reset(state)?;
            let start = now()?;
            work(state)?;
            Ok(f64::from(start.elapsed_ms(&now()?)?) * 1e-3)
        });
        Ok(warm_median(runs.collect::<Fallible<_>>()?))
    }
}
