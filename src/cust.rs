//! Hand-written CUDA kernels, launched through `cust` on an array's device copy.
//!
//! The context itself does not use `cust`, which has no run-time compiler and must be linked to the
//! driver: a program with this feature does not start on a machine without one.

use std::mem::ManuallyDrop;

use cust::memory::{DeviceCopy, DevicePointer};
use cust::stream::Stream;

use crate::{Context, Cuda, Element, Error, ReadAccess, Result, WriteAccess};

fn backend(context: &Context) -> Result<&Cuda> {
    context.backend_as().ok_or_else(|| Error::WrongContext {
        expected: "a CUDA context".into(),
        found: context.to_string(),
    })
}

/// Calls `user` with the stream of a CUDA context, which is current meanwhile. Kernels that are
/// launched in it keep their order with the library's.
pub fn with_stream<R>(context: &Context, user: impl FnOnce(&Stream) -> R) -> Result<R> {
    // SAFETY: a `Stream` is one `CUstream`, and `cust` has no constructor from one. It is only
    // lent, and never dropped.
    let stream = ManuallyDrop::new(unsafe {
        std::mem::transmute::<*mut std::ffi::c_void, Stream>(backend(context)?.stream()?)
    });
    Ok(user(&stream))
}

/// The array's primitives on a CUDA device, for a kernel that is launched while the guard lives.
pub fn pointer<T: Element<Primitive: DeviceCopy>>(
    access: &ReadAccess<'_, T>,
) -> Result<DevicePointer<T::Primitive>> {
    backend(access.context())?;
    Ok(DevicePointer::from_raw(access.address() as u64))
}

/// The same, for a kernel that writes.
pub fn pointer_mut<T: Element<Primitive: DeviceCopy>>(
    access: &mut WriteAccess<'_, T>,
) -> Result<DevicePointer<T::Primitive>> {
    backend(access.context())?;
    Ok(DevicePointer::from_raw(access.address()? as u64))
}
