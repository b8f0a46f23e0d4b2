//! A new kind of context, from outside the library. It has memory and one routine, and gets the
//! rest by fallback.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use relama::backend::{Backend, Memory};
use relama::prelude::*;
use relama::{Error, FallbackPolicy, Result, WriteAccess};

/// The "device": buffers that are found by a handle.
#[derive(Clone, Default)]
struct Toy(Arc<Mutex<HashMap<usize, Vec<u8>>>>);

struct Buffer {
    handle: usize,
    device: Toy,
}

impl Toy {
    fn with_buffer<R>(&self, handle: usize, user: impl FnOnce(&mut [u8]) -> R) -> R {
        user(self.0.lock().unwrap().get_mut(&handle).unwrap())
    }
}

// SAFETY: it has no compiler and no shareable memory, so only its own code uses its addresses.
unsafe impl Backend for Toy {
    fn name(&self) -> String {
        "toy".into()
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        let data = vec![0; bytes];
        let handle = data.as_ptr().addr();
        self.0.lock().unwrap().insert(handle, data);
        Ok(Box::new(Buffer { handle, device: self.clone() }))
    }
}

impl Memory for Buffer {
    fn address(&self) -> usize {
        self.handle
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<()> {
        self.device.with_buffer(self.handle, |data| data[..bytes.len()].copy_from_slice(bytes));
        Ok(())
    }

    fn download(&self, bytes: &mut [u8]) -> Result<()> {
        self.device.with_buffer(self.handle, |data| bytes.copy_from_slice(&data[..bytes.len()]));
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.device.0.lock().unwrap().remove(&self.handle);
    }
}

/// The one routine. For real numbers the layout does not matter, and padding may be changed.
fn invert(context: &Context, values: &mut WriteAccess<'_, f64>) -> Result<()> {
    let toy: &Toy = context.backend_as().expect("it is installed on a toy");
    toy.with_buffer(values.address()?, |data| {
        for number in data.as_chunks_mut().0 {
            *number = f64::from_ne_bytes(*number).recip().to_ne_bytes();
        }
    });
    Ok(())
}

pub(crate) fn main() -> Result<()> {
    let toy = Context::from_backend(Toy::default(), &Context::host()?)?;
    toy.set_fallback_policy(FallbackPolicy::Allow);
    toy.interface().utils.invert::<f64>().install(invert);

    // A hundred steps on the toy, one of which it lacks.
    let mut x = LatticeArray::from_slice(&[2.0; 1000], &toy)?;
    let (invert, scal) =
        (toy.interface().utils.invert::<f64>(), toy.interface().blas1.scal::<f64>());
    for step in 0..100 {
        if step == 50 {
            scal.call(4.0, &mut scal.write(&mut x)?)?
        } else {
            invert.call(&mut invert.write(&mut x)?)?
        }
    }
    assert_eq!(x.as_slice()?, [0.125; 1000]);

    let fallbacks = toy.statistics().fallbacks;
    println!("{fallbacks:?}");
    assert_eq!(
        Vec::from_iter(fallbacks),
        [("blas1.scal<f64>".into(), relama::Fallback { calls: 1, bytes: 8000 })]
    );

    toy.set_fallback_policy(FallbackPolicy::Deny);
    assert!(matches!(scal.write(&mut x), Err(Error::FallbackDenied { .. })));
    Ok(())
}
