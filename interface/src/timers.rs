//! The `tracing` spans around routines, kernels and transfers.
//!
//! Each is a span at the `TRACE` level with the target [`TARGET`], and the fields `region` (its
//! name), `bytes` and `flops`. While a subscriber wants them, each waits for its device at both
//! ends, so that it covers its own work and no other.

use std::fmt;

use tracing::{Level, enabled, trace_span};

use crate::{Context, Result};

/// The target of the library's spans.
pub const TARGET: &str = "relama::timers";

/// What a span does itself, without the spans inside it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub bytes: u64,
    pub flops: u64,
}

/// Runs `body` in a span, if anyone listens.
#[inline(always)]
pub(crate) fn timed<R>(
    context: &Context,
    region: fmt::Arguments<'_>,
    work: Work,
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    let _span = if enabled!(kind: tracing::metadata::Kind::SPAN, target: TARGET, Level::TRACE) {
        Some(Timer::start(context, region, work)?)
    } else {
        None
    };
    body()
}

struct Timer<'a> {
    context: &'a Context,
    _span: tracing::span::EnteredSpan,
}

impl<'a> Timer<'a> {
    #[cold]
    fn start(
        context: &'a Context,
        region: fmt::Arguments<'_>,
        Work { bytes, flops }: Work,
    ) -> Result<Self> {
        context.synchronize()?;
        Ok(Self {
            context,
            _span: trace_span!(target: TARGET, "relama", region, bytes, flops).entered(),
        })
    }
}

impl Drop for Timer<'_> {
    #[cold]
    fn drop(&mut self) {
        // A device that has failed says so again on the next call.
        let _ = self.context.synchronize();
    }
}
