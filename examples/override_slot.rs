//! Replaces one routine of an existing context. Everything that uses the slot follows.

use relama::prelude::*;
use relama::{ReadAccess, Result};

/// A dot product that carries its rounding errors along.
fn compensated_dot(_: &Context, x: &ReadAccess<'_, f64>, y: &ReadAccess<'_, f64>) -> Result<f64> {
    let (mut sum, mut lost) = (0.0_f64, 0.0);
    for (x, y) in x.as_slice()?.iter().zip(y.as_slice()?) {
        let (term, old) = (x * y, sum);
        sum += term;
        lost += if old.abs() >= term.abs() { old - sum + term } else { term - sum + old };
    }
    Ok(sum + lost)
}

pub(crate) fn main() -> Result<()> {
    let (host, world) = (Context::host()?, Communicator::world()?);
    let x = Vector::from_slice(&[1e16, 1.0, -1e16, 1.0].repeat(1000), &world, &host)?;
    let ones = Vector::filled(x.geometry(), 1.0, &host)?;

    println!("default:     {}", x.dot(&ones)?);
    host.interface().blas1.dot::<f64>().install(compensated_dot);
    println!("compensated: {}", x.dot(&ones)?);
    assert_eq!(x.dot(&ones)?, 2000.0);
    Ok(())
}
