//! A hand-written CUDA kernel on a `LatticeArray`, between two of the library's routines.

use cust::launch;
use cust::module::Module;
use relama::cust::{pointer_mut, with_stream};
use relama::prelude::*;

/// `x[i] *= x[i]` for each `i` below `n`. Usually this comes from `nvcc --ptx`.
const SQUARE: &str = "
.version 7.0
.target sm_70
.address_size 64
.visible .entry square(.param .u64 x, .param .u32 n) {
    .reg .pred outside;
    .reg .u32 block, threads, i, count;
    .reg .u64 element;
    .reg .f64 value;
    mov.u32 block, %ctaid.x;
    mov.u32 threads, %ntid.x;
    mov.u32 i, %tid.x;
    mad.lo.u32 i, block, threads, i;
    ld.param.u32 count, [n];
    setp.ge.u32 outside, i, count;
    @outside ret;
    ld.param.u64 element, [x];
    mad.wide.u32 element, i, 8, element;
    ld.f64 value, [element];
    mul.f64 value, value, value;
    st.f64 [element], value;
    ret;
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Context::cuda(0)?;
    let module = with_stream(&gpu, |_| Module::from_ptx(SQUARE, &[]))??;
    let square = module.get_function("square")?;

    let mut x = LatticeArray::from_slice(&[4.0; 1000], &gpu)?;
    let (invert, sum) = (gpu.interface().utils.invert::<f64>(), gpu.interface().utils.sum::<f64>());
    let mut access = x.write(&gpu)?;
    invert.call(&mut access)?;
    let data = pointer_mut(&mut access)?;
    // SAFETY: these are the kernel's parameters, and the array has 1000 elements.
    with_stream(&gpu, |stream| unsafe { launch!(square<<<4, 256, 0, stream>>>(data, 1000_u32)) })??;

    let total = sum.call(&sum.read(&x)?)?;
    println!("on {gpu}, the sum is {total}");
    assert_eq!(total, 62.5);
    Ok(())
}
