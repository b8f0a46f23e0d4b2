//! The measured limits of the machine, and the line that every workload prints.

use std::fmt::Display;
use std::sync::OnceLock;

use relama::Context;

use crate::Result;
use crate::timing::host_threads;

/// What reaches a limit, and its bytes a second.
type Bandwidth = (&'static str, f64);

#[derive(Clone, Copy)]
pub struct Limits {
    pub read: Bandwidth,
    pub copy: Bandwidth,
    pub update: Bandwidth,
    /// Operations a second in `f64`: of multiply-adds on the host, and of cuBLAS's gemm on a GPU.
    pub flops: f64,
}

/// The limits of an NVIDIA GPU for a context on one, and otherwise the host's. The first call
/// measures them.
pub fn limits(context: &Context) -> Result<Limits> {
    static LIMITS: [OnceLock<Limits>; 2] = [OnceLock::new(), OnceLock::new()];
    let is_gpu = context.name().contains("NVIDIA");
    let known = &LIMITS[usize::from(is_gpu)];
    if let Some(&limits) = known.get() {
        return Ok(limits);
    }
    let limits = if is_gpu {
        let found = relama_peers::cuda::bandwidth(1 << 28)?;
        Limits {
            read: ("cuBLAS dot", found.dot),
            copy: ("a device copy", found.copy),
            update: ("cuBLAS axpy", found.axpy),
            flops: 2.0 * 4096_f64.powi(3) / relama_peers::cuda::dense(4096)?.gemm,
        }
    } else {
        let found = relama_peers::host::bandwidth(1 << 26, host_threads()?)?;
        Limits {
            read: ("a plain read", found.read),
            copy: ("a plain copy", found.copy),
            update: ("a plain update", found.update),
            flops: relama_peers::host::flops(host_threads()?),
        }
    };
    let Limits { read, copy, flops, .. } = limits;
    println!(
        "  (the limits: {:.0} GB/s to read, {:.0} GB/s to copy, {:.0} GFLOP/s)",
        read.1 / 1e9,
        copy.1 / 1e9,
        flops / 1e9
    );
    Ok(*known.get_or_init(|| limits))
}

/// A workload's time, its share of the nearer limit, and its speed-up over each peer.
#[must_use]
pub struct Line {
    name: String,
    seconds: f64,
    bytes: usize,
    flops: f64,
    notes: String,
}

impl Line {
    pub fn new(name: impl Display, seconds: f64) -> Self {
        Self { name: name.to_string(), seconds, bytes: 0, flops: 0.0, notes: String::new() }
    }

    /// The bytes that it must move, which count against a copy's. In a cache it may pass 100%.
    pub fn bytes(self, bytes: usize) -> Self {
        Self { bytes, ..self }
    }

    /// The operations that it must do, which count against the limit for `f64`.
    pub fn flops(self, flops: f64) -> Self {
        Self { flops, ..self }
    }

    /// A peer, and its seconds for the same work.
    pub fn peer(self, peer: impl Display, seconds: f64) -> Self {
        let speed_up = seconds / self.seconds;
        self.note(format_args!("{speed_up:.2}× {peer} ({})", time(seconds)))
    }

    pub fn note(self, note: impl Display) -> Self {
        Self { notes: format!("{}  {note}", self.notes), ..self }
    }

    pub fn print(self, context: &Context) -> Result {
        let mut share = String::new();
        if self.bytes > 0 || self.flops > 0.0 {
            let Limits { copy, flops, .. } = limits(context)?;
            let [by_bytes, by_flops] =
                [(self.bytes as f64, copy.1, "GB/s"), (self.flops, flops, "GFLOP/s")].map(
                    |(work, limit, unit)| (work / self.seconds / limit, work / self.seconds, unit),
                );
            let (part, rate, unit) = if by_bytes.0 >= by_flops.0 { by_bytes } else { by_flops };
            share = format!("{:8.1} {unit:7} {:3.0}% of the limit", rate / 1e9, 100.0 * part);
        }
        println!("  {:48} {:>9}{share}{}", self.name, time(self.seconds), self.notes);
        Ok(())
    }
}

/// Three digits and a unit.
pub fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    format!("{value:.*} {unit}", usize::from(value < 10.0) + usize::from(value < 100.0))
}
