//! Region timers: calls, time, bytes and flops for each routine, kernel and transfer.
//!
//! ```
//! use relama::prelude::*;
//! use relama::timers::{Summary, region};
//!
//! # fn main() -> relama::Result<()> {
//! let (context, world) = (Context::best()?, Communicator::world()?);
//! let x = Vector::from_slice(&[1.0; 1000], &world, &context)?;
//! let summary = Summary::default();
//! summary.record(|| {
//!     let _region = region("my step");
//!     x.dot(&x)
//! })?;
//! println!("{summary}");
//! assert_eq!(summary.regions()["my step"].bytes, 16_000);
//! # Ok(())
//! # }
//! ```
//!
//! Regions are `tracing` spans at the `TRACE` level with the target [`TARGET`], so any subscriber
//! can have them. With none they cost a load and a branch. With one, each waits for its device at
//! both ends, which makes its time its own but keeps the host from running ahead.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
pub use relama_interface::timers::TARGET;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, EnteredSpan, Id};
use tracing::{Subscriber, trace_span};
use tracing_subscriber::layer::{self, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

/// Starts a region of your own, which ends when the result is dropped.
#[must_use = "the region ends when this is dropped"]
pub fn region(name: &str) -> EnteredSpan {
    trace_span!(target: TARGET, "relama", region = name).entered()
}

/// The totals of one region, with all the regions inside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// How often it ran.
    pub calls: u64,
    /// How long that took.
    pub time: Duration,
    /// The bytes that its kernels loaded and stored, and that its transfers moved.
    pub bytes: u64,
    /// Its floating-point operations, with two for a multiply-add.
    pub flops: u64,
}

/// Adds up regions by name, and prints as a table. It is a `tracing` layer; clones share totals.
#[derive(Clone, Debug, Default)]
pub struct Summary(Arc<Mutex<BTreeMap<String, Totals>>>);

impl Summary {
    /// Runs `work`, and adds the regions of this thread. To have every thread's, or to keep another
    /// subscriber meanwhile, add a clone to that subscriber as a layer.
    pub fn record<R>(&self, work: impl FnOnce() -> R) -> R {
        // With one subscriber in the process, the first thread to reach a span turns it off for all
        // threads unless that subscriber is its own.
        let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::default());
        tracing::subscriber::with_default(tracing_subscriber::registry().with(self.clone()), work)
    }

    /// The totals so far.
    pub fn regions(&self) -> BTreeMap<String, Totals> {
        self.0.lock().clone()
    }
}

/// A region that has not ended.
struct Open {
    name: String,
    start: Instant,
    bytes: u64,
    flops: u64,
}

impl Visit for Open {
    fn record_u64(&mut self, field: &Field, value: u64) {
        *if field.name() == "bytes" { &mut self.bytes } else { &mut self.flops } = value;
    }

    fn record_str(&mut self, _: &Field, name: &str) {
        self.name = name.into();
    }

    fn record_debug(&mut self, _: &Field, name: &dyn fmt::Debug) {
        self.name = format!("{name:?}");
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Summary {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: layer::Context<'_, S>) {
        if let Some(span) = context.span(id).filter(|span| span.metadata().target() == TARGET) {
            let mut open = Open { name: String::new(), start: Instant::now(), bytes: 0, flops: 0 };
            attributes.record(&mut open);
            span.extensions_mut().replace(open);
        }
    }

    fn on_close(&self, id: Id, context: layer::Context<'_, S>) {
        let Some(span) = context.span(&id) else { return };
        let Some(Open { name, start, bytes, flops }) = span.extensions_mut().remove() else {
            return;
        };
        let time = start.elapsed();
        for outer in span.scope().skip(1) {
            if let Some(open) = outer.extensions_mut().get_mut::<Open>() {
                (open.bytes, open.flops) = (open.bytes + bytes, open.flops + flops);
                break;
            }
        }
        let mut regions = self.0.lock();
        let old = regions.entry(name).or_default();
        *old = Totals {
            calls: old.calls + 1,
            time: old.time + time,
            bytes: old.bytes + bytes,
            flops: old.flops + flops,
        };
    }
}

/// The longest first.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut regions = Vec::from_iter(self.regions());
        regions.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.time));
        write!(
            f,
            "{:>9} {:>10} {:>10} {:>8} {:>10} {:>8}  region",
            "calls", "seconds", "GB", "GB/s", "GFLOP", "GFLOP/s"
        )?;
        for (name, Totals { calls, time, bytes, flops }) in regions {
            let (seconds, bytes, flops) =
                (time.as_secs_f64(), bytes as f64 / 1e9, flops as f64 / 1e9);
            write!(
                f,
                "\n{calls:9} {seconds:10.6} {bytes:10.4} {:8.1} {flops:10.4} {:8.1}  {name}",
                bytes / seconds,
                flops / seconds
            )?;
        }
        Ok(())
    }
}
