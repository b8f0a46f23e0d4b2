//! Tensor fields on a four-dimensional lattice: set them on the host, and compute anywhere.

use relama::prelude::*;

type Real3x3 = Matrix<f64, 3, 3>;

pub(crate) fn main() -> relama::Result<()> {
    let (context, world) = (Context::best()?, Communicator::world()?);
    let lattice = Lattice::new([8, 8, 8, 16], &world)?;

    let mut a = Field::<Real3x3, 4>::zeros(&lattice, &context)?;
    let b = Field::filled(&lattice, Real3x3::identity() * 2.0, &context)?;
    let mut c = a.zeros_like()?;

    // A loop over the sites on the host. The data moves to the context when it is next needed.
    a.sites_mut()?.for_each(|_coordinates, site| site[(0, 0)] = 1.0);

    // Each statement is one kernel.
    c.assign(&a + &b)?;
    assert_eq!(c.get([0, 0, 0, 0])?.trace(), 7.0);
    c.assign(&a * &b)?;
    assert_eq!(c.get([1, 2, 3, 4])?.trace(), 2.0);
    c.assign(3.0 * &a)?;

    let total = c.trace().sum()?;
    assert_eq!(total, 3.0 * lattice.volume() as f64);
    println!("on {context}, the traces on {lattice} add up to {total}");
    Ok(())
}
