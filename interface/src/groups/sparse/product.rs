//! What the products of all formats share: their operands, and how a row's sum is stored.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use crate::backend::{DeviceArgument, Program};
use crate::kernel::{DeviceArguments, chunk_cost, with_words};
use crate::number::Reduction;
use crate::source::reduction::Output;
use crate::{Context, Primitive, Result, Scalar};

/// The most rows of a tile, which is the share of one block of device threads.
pub(super) const TILE_ROWS: usize = 256;
/// How many values ahead the host asks for.
pub(super) const AHEAD: usize = 512;
/// The most vectors of one pass over a matrix.
pub(super) const VECTORS: usize = 4;

/// A format's product. Other crates cannot name it, which seals [`Format`](super::Format).
pub trait Multiply<T: Scalar> {
    /// The stored entries.
    fn entries(&self) -> usize;

    /// # Safety
    /// The product's vectors have this matrix's sizes, and it has been prefetched to their context.
    unsafe fn multiply(&self, product: &Product<'_, T>) -> Result<()>;
}

/// The checked operands of a product, by their addresses on a context.
#[derive(Clone, Copy)]
pub struct Product<'a, T> {
    pub(super) context: &'a Context,
    pub(super) x: usize,
    pub(super) y: usize,
    pub(super) finish: Finish<'a, T>,
}

/// How y is made from A·x. The other vectors are as long as y, and w may be y itself.
#[derive(Clone, Copy)]
pub(super) enum Finish<'a, T> {
    /// y = α·A·x + β·w. If β is 0, w is not read.
    Scaled { alpha: T, beta: T, w: usize },
    /// y = A·x, or y += A·x if it `adds`, and Re wᴴAx goes to an index of an array. If another part
    /// of the matrix has started that, this one `continues` it.
    Form { w: usize, result: (usize, usize), adds: bool, continues: bool },
    /// y = w + α·D·(b − A·x), for diagonal factors D. Without a b, it is zero.
    Relaxed { alpha: T, w: usize, factors: usize, b: Option<usize> },
    /// y = A·x for each of up to [`VECTORS`] pairs.
    Many(&'a [[usize; 2]]),
}

/// A device form of a product. Its blocks have [`TILE_ROWS`] threads.
pub(super) struct Source {
    pub name: &'static str,
    /// The types and names of the matrix's arrays, which `values` follows.
    pub arrays: &'static [(&'static str, &'static str)],
    /// The `#define`s that the body needs, besides those of `finish_row.c`.
    pub constants: &'static [(&'static str, usize)],
    pub body: &'static str,
    /// The blocks that should share a core's registers, unless the compiler is to choose.
    pub resident: Option<u32>,
    /// Whether a block should stay for many tiles.
    pub stays: bool,
}

impl Source {
    pub const fn new(
        name: &'static str,
        arrays: &'static [(&'static str, &'static str)],
        body: &'static str,
    ) -> Self {
        Self { name, arrays, constants: &[], body, resident: None, stays: false }
    }
}

/// Computes a range of tiles on the host, and gives their share of the form.
pub(super) type Tiles<'t, T> = dyn Fn(Product<'_, T>, Range<usize>) -> f64 + Sync + 't;

impl<T: Scalar> Product<'_, T> {
    /// The same product, for another part of the matrix.
    pub(super) fn continued(mut self) -> Self {
        if let Finish::Form { continues, .. } = &mut self.finish {
            *continues = true;
        }
        self
    }

    /// y = A·x on the same context.
    pub(super) fn plain(&self, [x, y]: [usize; 2]) -> Self {
        Self { x, y, finish: Finish::Scaled { alpha: T::one(), beta: T::zero(), w: y }, ..*self }
    }

    /// Runs a product of `tiles` tiles, which moves about `bytes` bytes. On a device that is
    /// `source` with the matrix's `arrays`, the values last.
    ///
    /// # Safety
    /// Both forms stay inside the arrays and the vectors, and no two tiles share a row.
    pub(super) unsafe fn launch(
        &self,
        source: &Source,
        arrays: &[usize],
        (tiles, bytes): (usize, usize),
        on_host: &Tiles<'_, T>,
    ) -> Result<()> {
        let mode = self.finish.mode();
        let key = (source.name, source.constants, mode, PhantomData::<T>);
        let program = self.context.program(key, || program::<T>(source, mode));
        if self.context.is_host() {
            self.on_host(tiles, bytes, on_host);
            return Ok(());
        }
        let memory = |list: &[usize]| {
            DeviceArguments::from_iter(list.iter().copied().map(DeviceArgument::Memory))
        };
        let numbers = |list: [T; 2]| {
            let parts = list.into_iter().flat_map(|number| <[T::Real; 2]>::from(number.parts()));
            parts.map(|part| DeviceArgument::from_bytes(bytemuck::bytes_of(&part)))
        };
        let (mut arguments, mut blocks) = (memory(arrays), tiles);
        arguments.push(DeviceArgument::count(tiles));
        match self.finish {
            Finish::Scaled { alpha, beta, w } => {
                arguments
                    .extend(memory(&[self.x, self.y, w]).into_iter().chain(numbers([alpha, beta])));
            }
            Finish::Form { w, result: (array, index), adds, continues } => {
                arguments.extend(memory(&[self.x, self.y, w, array]));
                arguments.extend([index, continues.into(), adds.into()].map(DeviceArgument::count));
            }
            Finish::Relaxed { alpha, w, factors, b } => {
                arguments.extend(memory(&[self.x, self.y, w, factors, b.unwrap_or(factors)]));
                arguments.extend(numbers([alpha, if b.is_some() { T::one() } else { T::zero() }]));
            }
            Finish::Many(pairs) => {
                pairs.iter().cycle().take(VECTORS).for_each(|pair| arguments.extend(memory(pair)));
                arguments.push(DeviceArgument::count(pairs.len()));
                blocks = tiles.max(1) * pairs.len();
            }
        }
        let compiled = program.compiled(self.context)?;
        // SAFETY: these are the program's parameters, and the caller answers for its accesses.
        unsafe {
            match source.stays && !matches!(self.finish, Finish::Many(_)) {
                true => compiled.launch_resident(blocks, &mut arguments),
                false => compiled.launch(blocks, &mut arguments),
            }
        }
    }

    fn on_host(&self, tiles: usize, bytes: usize, run: &Tiles<'_, T>) {
        let chunk_tiles = tiles.div_ceil(bytes.div_ceil(chunk_cost(bytes).max(1)).max(1)).max(1);
        let chunk = |range: Range<usize>| {
            let Finish::Many(pairs) = self.finish else { return run(*self, range) };
            // A few tiles stay in the cache while each vector has its turn.
            for first in range.clone().step_by(4) {
                for &pair in pairs {
                    run(self.plain(pair), first..range.end.min(first + 4));
                }
            }
            0.0
        };
        let total: f64 = with_words(tiles.div_ceil(chunk_tiles), |partials| {
            self.context.for_each_chunk(partials, 1, |index, partial| {
                partial[0] =
                    chunk(index * chunk_tiles..tiles.min((index + 1) * chunk_tiles)).to_bits();
            });
            partials.iter().copied().map(f64::from_bits).sum()
        });
        if let Finish::Form { result: (address, index), continues, .. } = self.finish {
            // SAFETY: the index is in the array, of which no slice is ever held.
            let form = unsafe { &mut *with_exposed_provenance_mut::<T::Real>(address).add(index) };
            *form = (total + if continues { form.cast() } else { 0.0 }).cast();
        }
    }

    /// One element of x, on the host.
    ///
    /// # Safety
    /// `column` is one of the matrix.
    #[inline(always)]
    pub(super) unsafe fn x(&self, column: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { with_exposed_provenance::<T>(self.x).add(column).read() }
    }

    /// Stores the sums of the rows from `first` on the host, and gives their share of the form. The
    /// sums are overwritten.
    ///
    /// # Safety
    /// The rows are the matrix's, and no other thread has them.
    #[inline(never)]
    pub(super) unsafe fn finish_rows(&self, first: usize, sums: &mut [T]) -> f64 {
        let (len, mut form) = (sums.len(), 0.0);
        // SAFETY: the caller's promise, and y is written only after all has been read.
        let rows = |array| unsafe {
            std::slice::from_raw_parts(with_exposed_provenance::<T>(array).add(first), len)
        };
        match self.finish {
            Finish::Scaled { alpha, beta, .. } if beta.is_zero() => {
                sums.iter_mut().for_each(|sum| *sum = alpha * *sum);
            }
            Finish::Scaled { alpha, beta, w } => {
                sums.iter_mut().zip(rows(w)).for_each(|(sum, &w)| *sum = alpha * *sum + beta * w);
            }
            Finish::Form { w, adds, .. } => {
                let mut forms = [0.0; 4];
                for (w, sums) in rows(w).chunks(4).zip(sums.chunks(4)) {
                    for ((form, w), &sum) in forms.iter_mut().zip(w).zip(sums) {
                        *form += (w.conjugate() * sum).parts().0.cast::<f64>();
                    }
                }
                form = forms.into_iter().sum();
                if adds {
                    sums.iter_mut().zip(rows(self.y)).for_each(|(sum, &y)| *sum += y);
                }
            }
            Finish::Relaxed { alpha, w, factors, b } => {
                if let Some(b) = b {
                    sums.iter_mut().zip(rows(b)).for_each(|(sum, &b)| *sum -= b);
                }
                let others = rows(w).iter().zip(rows(factors));
                sums.iter_mut().zip(others).for_each(|(sum, (&w, &d))| *sum = w - alpha * d * *sum);
            }
            Finish::Many(_) => {}
        }
        // SAFETY: the caller's promise.
        unsafe {
            with_exposed_provenance_mut::<T>(self.y).add(first).copy_from(sums.as_ptr(), len)
        };
        form
    }
}

const MODES: [&str; 4] = ["SCALED", "FORM", "RELAXED", "MANY"];

impl<T> Finish<'_, T> {
    /// Its place in [`MODES`].
    fn mode(&self) -> usize {
        match self {
            Self::Scaled { .. } => 0,
            Self::Form { .. } => 1,
            Self::Relaxed { .. } => 2,
            Self::Many(_) => 3,
        }
    }
}

fn program<T: Scalar>(source: &Source, mode: usize) -> Program {
    let (primitive, real) = (T::Real::TYPE, T::Real::TYPE.name());
    let input = |kind: &str, name: &str| format!("GLOBAL const {kind}* __restrict__ {name}");
    let mut parameters = Vec::from_iter(
        source.arrays.iter().map(|(kind, name)| input(&kind.replace("REAL", real), name)),
    );
    parameters.extend([input(real, "values"), "const u64 tile_count".into()]);
    let vectors = format!("{}, GLOBAL {real}* y, GLOBAL const {real}* w", input(real, "x"));
    let numbers =
        ["alpha_re", "alpha_im", "beta_re", "beta_im"].map(|name| format!("const {real} {name}"));
    let mut outputs = Vec::new();
    match MODES[mode] {
        "SCALED" => parameters.extend([vectors].into_iter().chain(numbers)),
        "RELAXED" => {
            parameters.extend([vectors, input(real, "factors"), input(real, "rhs")]);
            parameters.extend(numbers);
        }
        "FORM" => {
            parameters.extend([vectors, format!("GLOBAL {real}* result")]);
            parameters.push("const u64 result_index, const u64 continues, const u64 adds".into());
            let (total, target) = ("form".into(), "result[result_index]".into());
            outputs.push(Output { op: Reduction::Sum, primitive, total, target });
        }
        _ => {
            let pair = |k| format!("{}, GLOBAL {real}* y{k}", input(real, &format!("x{k}")));
            parameters.extend((0..VECTORS).map(pair).chain(["const u64 vectors".into()]));
        }
    }
    let shared = MODES.into_iter().zip(0..).chain([("MODE", mode), ("PARTS", T::COMPONENTS)]);
    let constants: String = shared
        .chain(source.constants.iter().copied())
        .map(|(name, value)| format!("#define {name} {value}\n"))
        .collect();
    let body =
        format!("#define REAL {real}\n{constants}{}{}", include_str!("finish_row.c"), source.body);
    let title = format!("{} {} {}", source.name, MODES[mode].to_lowercase(), T::NAME);
    Program::new(&title, TILE_ROWS as u32, &parameters, &outputs, &body)
        .with_resident(source.resident)
}
