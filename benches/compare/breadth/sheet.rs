//! The times of the routines, and their ranking.

use std::time::Instant;

use relama::prelude::*;

use crate::Result;
use crate::report::{limits, time};

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    Tiny,
    Cached,
    Large,
    /// Large, with AVX2 on a host that has AVX-512.
    Avx2,
    Tenfold,
}

pub const PASSES: [(&str, Pass); 5] = [
    ("tiny", Pass::Tiny),
    ("cached", Pass::Cached),
    ("large", Pass::Large),
    ("avx2", Pass::Avx2),
    ("tenfold", Pass::Tenfold),
];

/// The least that a call must do. Each input and output counts once, whatever passes it makes.
#[derive(Clone, Copy, Default)]
pub struct Work {
    read: usize,
    written: usize,
    /// The written bytes that the system must first provide.
    new: usize,
    flops: f64,
    /// What binds it, if neither bytes nor multiply-adds do.
    bound: &'static str,
}

pub fn moves(read: usize, written: usize) -> Work {
    Work { read, written, ..Work::default() }
}

pub fn makes(read: usize, new: usize) -> Work {
    Work { new, ..moves(read, new) }
}

pub fn flops(flops: f64) -> Work {
    Work { flops, ..Work::default() }
}

impl Work {
    pub fn bound_by(self, bound: &'static str) -> Self {
        Self { bound, ..self }
    }
}

struct Row {
    name: String,
    /// The very first call, which traces and compiles.
    first: f64,
    passes: [Option<(f64, Work)>; PASSES.len()],
}

pub struct Sheet {
    pub context: Context,
    pub pass: Pass,
    pub kind: &'static str,
    rows: Vec<Row>,
}

impl Sheet {
    pub fn new(context: &Context) -> Self {
        Self { context: context.clone(), pass: Pass::Tiny, kind: "", rows: Vec::new() }
    }

    /// Whether to time routines that are plain code on the host, whatever the context.
    pub fn has_host_work(&self) -> bool {
        self.context.is_host() && self.pass != Pass::Avx2
    }

    /// Times a call, whose first result must be right.
    pub fn time<R>(
        &mut self,
        name: &str,
        work: Work,
        call: impl Fn() -> relama::Result<R>,
        is_right: impl FnOnce(R) -> relama::Result<bool>,
    ) -> Result {
        self.time_on(name, work, &mut (), |()| call(), |(), result| is_right(result))
    }

    /// The same for a call that changes something.
    pub fn time_on<S, R>(
        &mut self,
        name: &str,
        work: Work,
        state: &mut S,
        call: impl Fn(&mut S) -> relama::Result<R>,
        is_right: impl FnOnce(&S, R) -> relama::Result<bool>,
    ) -> Result {
        let (name, mut result) = (format!("{name}, {}", self.kind), None);
        let first = self.batch(1, &mut || call(state).map(|own| result = Some(own)))?;
        if !result.map_or(Ok(false), |result| is_right(state, result))? {
            return Err(format!("{name} is wrong").into());
        }
        self.repeat(name, work, first, &mut || call(state).map(|own| _ = std::hint::black_box(own)))
    }

    fn batch(&self, calls: u32, call: &mut dyn FnMut() -> relama::Result<()>) -> Result<f64> {
        self.context.synchronize()?;
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        self.context.synchronize()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(calls))
    }

    /// Keeps the least time of up to six batches, or of as many as start within 50 ms.
    fn repeat(
        &mut self,
        name: String,
        work: Work,
        first: f64,
        call: &mut dyn FnMut() -> relama::Result<()>,
    ) -> Result {
        let (start, mut least) = (Instant::now(), first);
        for _ in (0..6).take_while(|_| start.elapsed().as_millis() < 50) {
            least = least.min(self.batch((5e-4 / least).ceil() as u32, call)?);
        }
        let index = self.rows.iter().position(|row| row.name == name).unwrap_or_else(|| {
            self.rows.push(Row { name, first, passes: [None; _] });
            self.rows.len() - 1
        });
        self.rows[index].passes[self.pass as usize] = Some((least, work));
        Ok(())
    }

    /// Prints the routines that bytes or multiply-adds bind, and then the others, the worst first.
    pub fn print(mut self, context: &Context) -> Result {
        let mut shares = vec![[None; 2]; self.rows.len()];
        if self
            .rows
            .iter()
            .any(|row| row.passes[Pass::Large as usize..].iter().any(Option::is_some))
        {
            self.context = context.clone();
            let mut allocate = || LatticeArray::<f64>::zeros(8 << 20, context).map(drop);
            let times = (0..5).map(|_| self.batch(1, &mut allocate)).collect::<Result<Vec<_>>>()?;
            let new = (64 << 20) as f64 / times.into_iter().fold(f64::INFINITY, f64::min);
            let limits = limits(context)?;
            println!(
                "  (new memory comes at {:.0} GB/s, which is added for new results)",
                new / 1e9
            );
            let share = |(seconds, work): (f64, Work)| {
                let (_, bandwidth) = if work.written == 0 { limits.read } else { limits.copy };
                let moving = (work.read + work.written) as f64 / bandwidth + work.new as f64 / new;
                100.0 * moving.max(work.flops / limits.flops) / seconds
            };
            let both =
                |row: &Row| [Pass::Large, Pass::Avx2].map(|p| row.passes[p as usize].map(share));
            shares = self.rows.iter().map(both).collect();
        }
        let mut rows = Vec::from_iter(self.rows.iter().zip(shares));
        let bound = |row: &Row| row.passes.iter().flatten().next().map_or("", |pass| pass.1.bound);
        rows.sort_by_key(|(row, [share, _])| (!bound(row).is_empty(), share.map(f64::to_bits)));

        let print = |name: &str, cells: [String; 7], bound: &str| {
            println!("  {name:42}{}  {bound}", cells.map(|cell| format!("{cell:>10}")).concat());
        };
        let titles = ["first call", "tiny", "cached", "large", "of limit", "AVX2", "tenfold"];
        print("", titles.map(String::from), "bound by");
        let (mut short, mut steep) = (Vec::new(), Vec::new());
        for &(row, shares) in &rows {
            let [tiny, cached, large, _, tenfold] = row.passes;
            // Sizes are odd, so the work is not quite ten times as much. What beats the limit has
            // come from a cache, and counts as at the limit.
            let growth = large.zip(tenfold).map(|((small, less), (big, more))| {
                let uncached = small * shares[0].map_or(1.0, |share| share.max(100.0) / 100.0);
                10.0 * big / uncached * (less.read + less.written) as f64
                    / (more.read + more.written) as f64
            });
            short.extend(shares[0].filter(|_| bound(row).is_empty()).map(|share| share < 50.0));
            steep.extend(growth.map(|growth| growth > 13.0));
            let [tiny, cached, large] =
                [tiny, cached, large].map(|pass| pass.map(|pass| time(pass.0)));
            let [share, avx2] = shares.map(|share| share.map(|share| format!("{share:.0}%")));
            let growth = growth
                .map(|growth| format!("{growth:.1}×{}", if growth > 13.0 { "!" } else { "" }));
            let cells = [Some(time(row.first)), tiny, cached, large, share, avx2, growth];
            print(&row.name, cells.map(Option::unwrap_or_default), bound(row));
        }
        let verdicts = [
            (short, "that bytes or multiply-adds should bind are under half of their limit"),
            (steep, "take over 13 times as long at ten times the size (!)"),
        ];
        for (all, what) in verdicts.iter().filter(|(all, _)| !all.is_empty()) {
            println!("  {} of {} {what}", all.iter().filter(|&&is| is).count(), all.len());
        }
        Ok(())
    }
}
