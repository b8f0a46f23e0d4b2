//! Dense products in cuBLAS.

use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N as PLAIN, CUBLAS_OP_T as TRANSPOSED};
use cudarc::cublas::sys::{cublasDgemm_v2, cublasDgemv_v2};

use super::device::{Device, Vector, address};
use crate::Fallible;

/// The seconds of one call, on square matrices of random `f64`.
#[derive(Clone, Copy, Debug)]
pub struct Dense {
    /// `cublasDgemm`.
    pub gemm: f64,
    /// `cublasDgemv` with A, and with Aᵀ.
    pub gemv: [f64; 2],
}

/// Times the products of matrices with `order` rows.
pub fn dense(order: u16) -> Result<Dense, String> {
    measure(order.into()).map_err(|error| error.to_string())
}

fn measure(n: i32) -> Fallible<Dense> {
    let (device, len) = (Device::open()?, (n as usize).pow(2));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random =
        || device.stream.clone_htod(&(0..len).map(|_| 2.0 * rng.f64() - 1.0).collect::<Vec<_>>());
    let (a, b, mut c) = (random()?, random()?, random()?);
    let (one, zero) = (device.stream.clone_htod(&[1.0])?, device.stream.clone_htod(&[0.0])?);
    let (handle, [one, zero, a, b]) = (*device.blas.handle(), [&one, &zero, &a, &b].map(address));
    // The work is its own reset, as for the bandwidth.
    let mut time = |work: &dyn Fn(&mut Vector) -> Fallible<()>| device.time(&mut c, work, work);
    let gemm = time(&|c| {
        // SAFETY: the matrices hold n × n elements, and the scalars one.
        Ok(unsafe {
            cublasDgemm_v2(handle, PLAIN, PLAIN, n, n, n, one, a, n, b, n, zero, address(c), n)
        }
        .result()?)
    })?;
    let gemv = |op, y: &mut Vector| {
        // SAFETY: as above, and the vectors are first columns.
        unsafe { cublasDgemv_v2(handle, op, n, n, one, a, n, b, 1, zero, address(y), 1) }.result()
    };
    let [plain, transposed] = [PLAIN, TRANSPOSED].map(|op| time(&|y| Ok(gemv(op, y)?)));
    Ok(Dense { gemm, gemv: [plain?, transposed?] })
}
