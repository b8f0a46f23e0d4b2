//! LAMA's first example: one routine, for every scalar type and every context.

use relama::prelude::*;

fn invert<T: Scalar>(values: &mut LatticeArray<T>) -> relama::Result<()> {
    // The routine of a context that has the data, or the host's if that context has none.
    let invert = values.valid_context().interface().utils.invert::<T>();
    let mut access = invert.write(values)?;
    invert.call(&mut access)
}

pub(crate) fn main() -> relama::Result<()> {
    let context = Context::best()?;
    let mut reals = LatticeArray::from_slice(&[1.0_f32, 2.0, 4.0], &context)?;
    let mut complex = LatticeArray::from_slice(&[Complex::new(0.0, 2.0)], &context)?;
    invert(&mut reals)?;
    invert(&mut complex)?;
    println!("on {context}: {:?} and {}", reals.as_slice()?, complex.as_slice()?[0]);
    assert_eq!(
        (reals.as_slice()?, complex.as_slice()?[0]),
        (&[1.0, 0.5, 0.25][..], Complex::new(0.0, -0.5))
    );
    Ok(())
}
