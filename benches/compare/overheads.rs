//! What a call costs when there is almost nothing to do, and where threads start to pay.

use relama::HostOptions;
use relama::prelude::*;

use crate::Result;
use crate::timing::{check, seconds};

pub fn run(context: &Context, world: &Communicator) -> Result {
    let report = |name: &str, seconds: f64| println!("  {name:44} {:9.0} ns", seconds * 1e9);
    let mut values = LatticeArray::from_slice(&[1.0_f64; 16], context)?;
    let invert = || {
        let invert = context.interface().utils.invert::<f64>();
        invert.call(&mut invert.write(&mut values)?)
    };
    report("utils.invert with its guard, 16 elements", seconds(context, invert)?);

    if context.name().starts_with("cuda") {
        report("the driver's own launch of an empty kernel", relama_peers::cuda::launch_seconds()?);
    }

    let x = Vector::from_slice(&[0.5; 16], world, context)?;
    let mut y = x.zeros_like()?;
    report("y = 2x + x·x, 16 elements", seconds(context, || y.assign(2.0 * &x + &x * &x))?);
    report("dot, 16 elements", seconds(context, || x.dot(&y))?);
    check("dot", x.dot(&y)? - 10.0, 0.0)?;

    if context.is_host() {
        let one_core = HostOptions { threads: 1, ..HostOptions::from_environment()? }.open()?;
        for len in [1 << 14, 3 << 13, 1 << 15, 1 << 16, 1 << 20] {
            let time = |context| {
                let x = Vector::filled(&Distribution::block(len, world)?, 0.5, context)?;
                let mut y = x.zeros_like()?;
                seconds(context, || y.axpy(0.5, &x))
            };
            let (all, one) = (time(context)?, time(&one_core)?);
            report(&format!("axpy, {len} elements, {:.2}× one core", one / all), all);
        }
    }
    Ok(())
}
