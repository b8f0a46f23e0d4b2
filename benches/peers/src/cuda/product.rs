//! cuSPARSE's matrix-vector product.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::cusparse::sys::{self, cusparseSpMVAlg_t as Algorithm};
use cudarc::driver::{CudaSlice, CudaStream};
use sys::cudaDataType_t::CUDA_R_64F as F64;
use sys::cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO as BASE;
use sys::cusparseIndexType_t::CUSPARSE_INDEX_32I as I32;
use sys::cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE as PLAIN;

use super::device::{Device, Vector, address};
use crate::{Fallible, Run, System};

const ONE: *const c_void = std::ptr::from_ref(&1.0_f64).cast();
const ZERO: *const c_void = std::ptr::from_ref(&0.0_f64).cast();

/// Rows in a slice of sliced ELL: a warp. Longer slices pad more, and gain at most 1% on a stencil.
const SLICE: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Csr,
    SlicedEll,
}

/// Times the product with the right-hand side, in CSR and, if its padding allows, in sliced ELL.
pub fn product(system: &System) -> Result<Vec<Run>, String> {
    const CALLS: usize = 20;
    system.check(1)?;
    let run = || -> Fallible<_> {
        let device = Device::open()?;
        let (stream, rows) = (&device.stream, Vec::from_iter(system.rows().map(|row| row.len())));
        let padded: usize =
            rows.chunks(SLICE).map(|slice| SLICE * slice.iter().max().unwrap_or(&0)).sum();
        let formats = [("cuSPARSE CSR", Format::Csr), ("cuSPARSE SELL", Format::SlicedEll)];
        let time = |&(peer, format): &(&str, _)| {
            let (x, y) = (stream.clone_htod(system.rhs)?, stream.alloc_zeros(rows.len())?);
            // SAFETY: the system has been checked, and both vectors outlive the product.
            let mut product = unsafe { Product::new(stream, system, format, (&x, &y)) }?;
            let seconds = device.time(
                &mut product,
                |_| Ok(()),
                |own| (0..CALLS).try_for_each(|_| own.apply()),
            )?;
            let x = stream.clone_dtoh(&y)?;
            stream.synchronize()?;
            Ok(Run { peer: peer.into(), seconds: seconds / CALLS as f64, x })
        };
        formats[..if padded < 8 * system.values.len() { 2 } else { 1 }].iter().map(time).collect()
    };
    run().map_err(|error| error.to_string())
}

/// `y = A x`, for one pair of vectors.
pub(super) struct Product {
    handle: sys::cusparseHandle_t,
    matrix: sys::cusparseSpMatDescr_t,
    x: sys::cusparseDnVecDescr_t,
    y: sys::cusparseDnVecDescr_t,
    algorithm: Algorithm,
    arrays: (CudaSlice<u32>, CudaSlice<u32>, Vector),
    buffer: CudaSlice<u8>,
}

impl Product {
    /// # Safety
    /// `system` passed its check. `x` and `y` have its size and outlive the product's last use.
    pub unsafe fn new(
        stream: &Arc<CudaStream>,
        system: &System,
        format: Format,
        (x, y): (&Vector, &Vector),
    ) -> Fallible<Self> {
        let upload = |offsets: &[u32], columns: &[u32], values: &[f64]| -> Fallible<_> {
            Ok((
                stream.clone_htod(offsets)?,
                stream.clone_htod(columns)?,
                stream.clone_htod(values)?,
            ))
        };
        let (algorithm, arrays) = match format {
            Format::Csr => (
                Algorithm::CUSPARSE_SPMV_CSR_ALG1,
                upload(system.offsets, system.columns, system.values)?,
            ),
            Format::SlicedEll => {
                let (offsets, columns, values) = sliced(system)?;
                (Algorithm::CUSPARSE_SPMV_SELL_ALG1, upload(&offsets, &columns, &values)?)
            }
        };
        let (handle, matrix, buffer) = (null_mut(), null_mut(), stream.null()?);
        let mut this =
            Self { handle, matrix, x: null_mut(), y: null_mut(), algorithm, arrays, buffer };
        let (n, entries) = (system.rhs.len() as i64, system.values.len() as i64);
        let (offsets, columns, values) = &this.arrays;
        let (stored, slice) = (values.len() as i64, SLICE as i64);
        let (offsets, columns, values) = (address(offsets), address(columns), address(values));
        // SAFETY: the arrays are a valid matrix of this format, and live as long as the descriptors.
        unsafe {
            check(sys::cusparseCreate(&mut this.handle))?;
            check(sys::cusparseSetStream(this.handle, stream.cu_stream().cast()))?;
            check(sys::cusparseCreateDnVec(&mut this.x, n, address(x), F64))?;
            check(sys::cusparseCreateDnVec(&mut this.y, n, address(y), F64))?;
            let a = &mut this.matrix;
            check(match format {
                Format::Csr => sys::cusparseCreateCsr(
                    a, n, n, entries, offsets, columns, values, I32, I32, BASE, F64,
                ),
                Format::SlicedEll => sys::cusparseCreateSlicedEll(
                    a, n, n, entries, stored, slice, offsets, columns, values, I32, I32, BASE, F64,
                ),
            })?;
            let Self { handle, matrix, x, y, .. } = this;
            let mut bytes = 0;
            check(sys::cusparseSpMV_bufferSize(
                handle, PLAIN, ONE, matrix, x, ZERO, y, F64, algorithm, &mut bytes,
            ))?;
            this.buffer = stream.alloc_zeros(bytes.max(1))?;
            if format == Format::Csr {
                let buffer = address(&this.buffer);
                check(sys::cusparseSpMV_preprocess(
                    handle, PLAIN, ONE, matrix, x, ZERO, y, F64, algorithm, buffer,
                ))?;
            }
        }
        Ok(this)
    }

    pub fn apply(&self) -> Fallible<()> {
        let Self { handle, matrix, x, y, algorithm, .. } = *self;
        let buffer = address(&self.buffer);
        // SAFETY: `new` made the descriptors and sized the buffer, and its caller keeps the vectors.
        check(unsafe {
            sys::cusparseSpMV(handle, PLAIN, ONE, matrix, x, ZERO, y, F64, algorithm, buffer)
        })
    }
}

impl Drop for Product {
    fn drop(&mut self) {
        // SAFETY: each is live and ours alone, or null, which cuSPARSE refuses with a status.
        unsafe {
            sys::cusparseDestroyDnVec(self.x);
            sys::cusparseDestroyDnVec(self.y);
            sys::cusparseDestroySpMat(self.matrix);
            sys::cusparseDestroy(self.handle);
        }
    }
}

fn check(status: sys::cusparseStatus_t) -> Fallible<()> {
    Ok(status.result().map_err(|_| format!("cuSPARSE failed with {status:?}"))?)
}

/// Slice offsets, columns and values. A slice is column-major, and padded with column -1.
fn sliced(system: &System) -> Fallible<(Vec<u32>, Vec<u32>, Vec<f64>)> {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for slice in system.rows().collect::<Vec<_>>().chunks(SLICE) {
        let start = columns.len();
        let end = start + SLICE * slice.iter().map(|row| row.len()).max().unwrap_or(0);
        offsets.push(i32::try_from(end).map_err(|_| "sliced ELL needs over 2^31 entries")? as u32);
        columns.resize(end, u32::MAX);
        values.resize(end, 0.0);
        for (lane, row) in slice.iter().enumerate() {
            for (to, from) in (start + lane..).step_by(SLICE).zip(row.clone()) {
                (columns[to], values[to]) = (system.columns[from], system.values[from]);
            }
        }
    }
    Ok((offsets, columns, values))
}
