//! The user's own memory, without copies.

use relama::prelude::*;
use relama::{BorrowedArray, Result};

use crate::harness::{SIZES, assert_refused, devices, on_every_context};
use crate::reference::*;

fn check_slices<T: Scalar>(context: &Context) -> Result<()> {
    for len in SIZES {
        // The slices start off any alignment, between elements that must not be touched.
        let (xs, ys, two) = (random::<T>(len + 1, 1), random::<T>(len + 20, 2), T::from_f64(2.0));
        let (mut found, blas1) = (ys.clone(), context.interface().blas1);
        let x = BorrowedArray::new(&xs[1..], context)?;
        let mut y = BorrowedArray::new_mut(&mut found[1..=len], context)?;
        let before = context.host_context().statistics().allocations;

        let axpy = blas1.axpy();
        axpy.call(two, &axpy.read(&x)?, &mut axpy.write(&mut y)?)?;
        assert_sum(
            blas1.dot().call(&x.read(context)?, &x.read(context)?)?,
            widen(&xs[1..]).iter().map(|x| x.norm_sqr().into()),
        );
        if len % 2 == 0 {
            y.finish()?
        } else {
            drop(y)
        }

        let expected =
            (0..len + 20).map(|i| if (1..=len).contains(&i) { two * xs[i] + ys[i] } else { ys[i] });
        assert!(found == Vec::from_iter(expected), "{len} of {}", T::NAME);
        assert!(len == 0 || context.host_context().statistics().allocations == before);
    }
    Ok(())
}

#[test]
fn routines_work_in_borrowed_slices_and_stay_inside_them() {
    on_every_context(|context| check_slices::<f32>(context).and(check_slices::<C64>(context)));
}

#[test]
fn a_vec_goes_in_and_comes_back_without_a_copy() {
    on_every_context(|context| {
        let values = vec![4.0; 100_003];
        let (address, invert) = (values.as_ptr(), context.interface().utils.invert::<f64>());
        let mut array = LatticeArray::from_vec(values, context)?;
        array.prefetch(context)?;
        invert.call(&mut invert.write(&mut array)?)?;
        array.prefetch(context.host_context())?;
        let values = array.into_vec()?;
        assert!(values.as_ptr() == address && values == [0.25; 100_003]);
        Ok(())
    });
}

#[test]
fn device_memory_is_used_where_it_is() -> Result<()> {
    for device in devices() {
        let mut owner = LatticeArray::from_slice(&[2.0_f32; 10], &device)?;
        let (mut guard, invert) = (owner.write(&device)?, device.interface().utils.invert::<f32>());
        // SAFETY: the guard keeps these elements on the device, and nothing else uses them meanwhile.
        let mut part =
            unsafe { LatticeArray::<f32>::from_device_memory(guard.address()?, 7, &device)? };
        invert.call(&mut invert.write(&mut part)?)?;
        assert_eq!(part.into_vec()?, [0.5; 7]);
        assert_eq!(owner.to_vec()?, [0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 2.0, 2.0, 2.0]);
    }
    // SAFETY: the host refuses before it looks at the address.
    assert_refused(
        unsafe { LatticeArray::<f32>::from_device_memory(64, 7, &Context::host()?) },
        &["host", "has not allocated"],
    );
    Ok(())
}
