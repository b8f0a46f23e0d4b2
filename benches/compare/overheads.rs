//! What a call costs when there is almost nothing to do, and where threads start to pay.

use std::time::{Duration, Instant};

use relama::HostOptions;
use relama::prelude::*;

use crate::Result;
use crate::report::Line;
use crate::timing::{check, median, seconds};

pub fn run(context: &Context, world: &Communicator) -> Result {
    let report = |name: &str, seconds: f64| Line::new(name, seconds).print(context);
    let mut values = LatticeArray::from_slice(&[1.0_f64; 16], context)?;
    let invert = || {
        let invert = context.interface().utils.invert::<f64>();
        invert.call(&mut invert.write(&mut values)?)
    };
    let line = Line::new("utils.invert with its guard, 16 elements", seconds(context, invert)?);
    match context.name().starts_with("cuda") {
        true => line.peer("an empty launch", relama_peers::cuda::launch_seconds()?),
        false => line,
    }
    .print(context)?;

    let x = Vector::from_slice(&[0.5; 16], world, context)?;
    let mut y = x.zeros_like()?;
    report("y = 2x + x·x, 16 elements", seconds(context, || y.assign(2.0 * &x + &x * &x))?)?;
    report("dot, 16 elements", seconds(context, || x.dot(&y))?)?;
    check("dot", x.dot(&y)? - 10.0, 0.0)?;

    if context.is_host() { threads(context, world) } else { Ok(()) }
}

type Call = fn(&Vector<f64>, &mut Vector<f64>) -> relama::Result<()>;

/// Cheap and costly kernels at each size, on all threads and on one, in turn.
fn threads(context: &Context, world: &Communicator) -> Result {
    let one_core = HostOptions { threads: 1, ..HostOptions::from_environment()? }.open()?;
    let calls: [(&str, Call); 5] = [
        ("axpy", |x, y| y.axpy(0.5, x)),
        ("fill", |_, y| y.fill(0.5)),
        ("dot", |x, y| x.dot(y).map(drop)),
        ("quotient", |x, y| y.update(|y| y / x)),
        ("exp", |x, y| y.assign(x.exp())),
    ];
    for (name, call) in calls {
        for (pace, pause) in [("back to back", 0), ("0.5 ms apart", 500)] {
            let mut worst = (f64::INFINITY, 0, 0.0);
            for len in (10..20).flat_map(|power| [2 << power, 3 << power]) {
                let mut x = Vector::filled(&Distribution::block(len, world)?, 1.0, context)?;
                let (mut y, mut times) = (x.try_clone()?, [const { Vec::new() }; 2]);
                for (side, context) in [context, &one_core].repeat(7).into_iter().enumerate() {
                    x.move_to(context).and(y.move_to(context))?;
                    times[side % 2].push(paced(Duration::from_micros(pause), || call(&x, &mut y))?);
                }
                let [all, one] = times.map(median);
                if one / all < worst.0 {
                    worst = (one / all, len, all);
                }
            }
            let (speed_up, len, time) = worst;
            Line::new(format_args!("{name}, {pace}, at its worst size: {len}"), time)
                .peer("one thread", speed_up * time)
                .print(context)?;
        }
    }
    Ok(())
}

/// The median time of the calls of 2 ms, with a pause before each.
fn paced(pause: Duration, mut call: impl FnMut() -> relama::Result<()>) -> Result<f64> {
    let (first, mut times) = (Instant::now(), Vec::new());
    while first.elapsed() < Duration::from_millis(2) {
        let idle = Instant::now();
        while idle.elapsed() < pause {}
        let start = Instant::now();
        call()?;
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(median(times))
}
