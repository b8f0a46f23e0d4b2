//! Matrix products through cuBLAS. Loading it is slow, so that waits for the first product.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cudarc::cublas::result::{self, CublasError};
use cudarc::cublas::sys::{self, cublasOperation_t as Operation};
use relama_interface::backend::{Block, DeviceGemm};
use relama_interface::{Complex, Error, PrimitiveType, Result};

use crate::Cuda;
use crate::device::Device;

/// cuBLAS on one context's stream.
#[derive(Default)]
pub(crate) struct Blas {
    is_off: AtomicBool,
    /// `None` if the library is missing or does not start.
    handle: OnceLock<Option<Mutex<Handle>>>,
}

struct Handle {
    raw: sys::cublasHandle_t,
    device: Arc<Device>,
}

// SAFETY: a handle may be used from any thread, once the context is current there.
unsafe impl Send for Handle {}

impl Cuda {
    /// Whether matrix products may use cuBLAS, as they do at first. Without it they use the kernel
    /// that all devices share.
    pub fn allow_cublas(&self, is_allowed: bool) {
        self.blas.is_off.store(!is_allowed, Ordering::Relaxed);
    }

    /// Whether matrix products use cuBLAS: it is allowed, and it loads.
    pub fn uses_cublas(&self) -> bool {
        self.handle().is_some()
    }

    fn handle(&self) -> Option<&Mutex<Handle>> {
        let warn = |error: &Error| tracing::warn!("matrix products are slower, since {error}");
        let open = || Handle::open(&self.device).inspect_err(warn).ok().map(Mutex::new);
        if self.blas.is_off.load(Ordering::Relaxed) {
            None
        } else {
            self.blas.handle.get_or_init(open).as_ref()
        }
    }

    /// # Safety
    /// As for [`Backend::gemm`](relama_interface::backend::Backend::gemm).
    pub(crate) unsafe fn cublas_gemm(&self, product: &DeviceGemm) -> Result<bool> {
        let size = product.real.bytes() << u8::from(product.is_complex);
        let [Some(a), Some(b), Some(c)] = product.blocks.map(|block| Matrix::new(block, size))
        else {
            return Ok(false);
        };
        let Some(handle) = self.handle() else { return Ok(false) };
        let handle = handle.lock().unwrap_or_else(PoisonError::into_inner);
        // A complex scalar starts with its real part, so the real routines take it too.
        let double = product.scalars.map(|z| sys::cuDoubleComplex { x: z.re, y: z.im });
        let single =
            product.scalars.map(|Complex { re, im }| sys::cuComplex { x: re as f32, y: im as f32 });
        let operands = (handle.raw, [a, b, c]);
        // SAFETY: the caller's promise, and each routine gets scalars of its own precision.
        let status = self.device.call("multiply matrices", |_| unsafe {
            Ok(match (product.real == PrimitiveType::F32, product.is_complex) {
                (true, false) => gemm(sys::cublasSgemm_v2, operands, &single),
                (true, true) => gemm(sys::cublasCgemm_v2, operands, &single),
                (false, false) => gemm(sys::cublasDgemm_v2, operands, &double),
                (false, true) => gemm(sys::cublasZgemm_v2, operands, &double),
            })
        })?;
        status.result().map(|()| true).map_err(failure(&self.device, "multiply matrices"))
    }
}

fn failure(device: &Device, action: &'static str) -> impl Fn(CublasError) -> Error {
    move |error| Error::Device {
        context: device.name.clone(),
        action,
        cause: format!("{:?}", error.0),
    }
}

impl Handle {
    /// The default mode of a handle rounds nothing to TF32.
    fn open(device: &Arc<Device>) -> Result<Self> {
        // SAFETY: this loads NVIDIA's library, if there is one. Every other call panics without it.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::Unavailable {
                context: "cuBLAS".into(),
                reason: "libcublas was not found".into(),
                remedy: "install the CUDA toolkit or `pip install nvidia-cublas`, and put its lib folder on LD_LIBRARY_PATH".into(),
            });
        }
        let start = |stream: *mut c_void| {
            let handle = Self { raw: result::create_handle()?, device: device.clone() };
            // SAFETY: the handle holds the device, which holds the stream.
            unsafe { result::set_stream(handle.raw, stream.cast()) }.map(|()| handle)
        };
        device
            .call("start cuBLAS", |stream| Ok(start(stream.cast())))?
            .map_err(failure(device, "start cuBLAS"))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is destroyed once, which waits for its work.
        let _ =
            self.device.call("stop cuBLAS", |_| Ok(unsafe { result::destroy_handle(self.raw) }));
    }
}

/// A block in cuBLAS's terms. The rows and columns are those after the operation.
#[derive(Clone, Copy)]
struct Matrix {
    operation: Operation,
    rows: i32,
    columns: i32,
    leading: i32,
    address: usize,
}

impl Matrix {
    /// `None` if cuBLAS cannot take it: a size is past 32 bits, it is conjugated but not
    /// transposed, or its complex entries are aligned only as their parts are.
    fn new(
        Block { address, dimensions, is_conjugated }: Block,
        entry_bytes: usize,
    ) -> Option<Self> {
        let operation = match (dimensions.is_row_major(), is_conjugated) {
            (false, false) => Operation::CUBLAS_OP_N,
            (true, false) => Operation::CUBLAS_OP_T,
            (true, true) => Operation::CUBLAS_OP_C,
            (false, true) => return None,
        };
        address.is_multiple_of(entry_bytes).then_some(Self {
            operation,
            rows: dimensions.rows().try_into().ok()?,
            columns: dimensions.columns().try_into().ok()?,
            leading: dimensions.leading().try_into().ok()?,
            address: address + dimensions.span().start * entry_bytes,
        })
    }
}

#[rustfmt::skip]
type Gemm<T> = unsafe fn(
    sys::cublasHandle_t, Operation, Operation, i32, i32, i32,
    *const T, *const T, i32, *const T, i32, *const T, *mut T, i32,
) -> sys::cublasStatus_t;

/// # Safety
/// The matrices hold `T`s on the handle's device and fit each other. An `S` starts with a `T`.
#[rustfmt::skip]
unsafe fn gemm<T, S>(
    routine: Gemm<T>,
    (handle, [a, b, c]): (sys::cublasHandle_t, [Matrix; 3]),
    scalars: &[S; 2],
) -> sys::cublasStatus_t {
    let [alpha, beta] = scalars.each_ref().map(|scalar| std::ptr::from_ref(scalar).cast());
    // SAFETY: the caller's promise.
    unsafe {
        routine(
            handle, a.operation, b.operation, c.rows, c.columns, a.columns,
            alpha, a.address as _, a.leading, b.address as _, b.leading,
            beta, c.address as _, c.leading,
        )
    }
}

#[cfg(test)]
mod tests {
    use relama_interface::groups::Dimensions;

    use super::*;

    #[test]
    fn a_size_past_32_bits_is_left_to_the_shared_kernel() -> Result<()> {
        let fits = |dimensions| {
            Matrix::new(Block { address: 0, dimensions, is_conjugated: false }, 8).is_some()
        };
        assert!(fits(Dimensions::new((1 << 31) - 1, 2)?));
        assert!(!fits(Dimensions::new(2, 1 << 31)?));
        assert!(!fits(Dimensions::with_leading(2, 2, 1 << 31)?));
        Ok(())
    }
}
