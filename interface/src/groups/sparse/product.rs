//! What the products of all formats share: their operands, and how a row's sum is stored.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use super::Format;
use crate::backend::{DeviceArgument, Program};
use crate::kernel::{DeviceArguments, chunk_cost, with_words};
use crate::number::Reduction;
use crate::source::reduction::Output;
use crate::timers::{Work, timed};
use crate::{
    Context, DeviceScalar, Error, Layout, Primitive, ReadAccess, Result, Scalar, WriteAccess,
};

/// A format's product. Other crates cannot name it, which seals [`Format`].
pub trait Multiply<T: Scalar> {
    /// The stored entries.
    fn entries(&self) -> usize;

    /// # Safety
    /// The product's x and y have this matrix's sizes, and it has been prefetched to their context.
    unsafe fn multiply(&self, product: &Product<'_, T>) -> Result<()>;
}

/// The checked operands of y = α·A·x + β·y, by their addresses on a context.
#[derive(Clone, Copy)]
pub struct Product<'a, T> {
    pub context: &'a Context,
    pub alpha: T,
    pub beta: T,
    pub x: usize,
    pub y: usize,
    /// Where Re wᴴAx goes, if it is wanted: an array and an index. α is then 1, and β is 0 or 1.
    pub form: Option<(usize, usize)>,
    /// The w of the form, as long as y. It is x, unless x is a halo.
    pub w: usize,
    /// Whether another part of the matrix has started the form, so that this one adds to it.
    pub continues: bool,
}

/// A device form of a product.
pub(super) struct Source {
    pub name: &'static str,
    pub threads: usize,
    /// The C parameters between `tile_count` and `values`, which are arrays of the matrix.
    pub arrays: &'static [&'static str],
    /// The `#define`s that the body needs, besides those of `finish_row.c`.
    pub constants: &'static [(&'static str, usize)],
    pub body: &'static str,
}

impl<'a, T: Scalar> Product<'a, T> {
    pub(super) fn run(
        context: &'a Context,
        alpha: T,
        a: &impl Format<T>,
        x: &ReadAccess<'_, T>,
        beta: T,
        y: &mut WriteAccess<'_, T>,
        form: Option<(DeviceScalar<'_, T::Real>, &ReadAccess<'_, T>)>,
    ) -> Result<()> {
        let (rows, columns) = (a.rows(), a.columns());
        let w = form.map(|(_, w)| w);
        let operands = [("x", columns, x.layout()), ("y", rows, y.layout())];
        for (name, len, found) in
            operands.into_iter().chain(w.map(|w| ("the form's x", rows, w.layout())))
        {
            if found != (Layout::Plain { len }) {
                return Err(Error::shape(
                    format_args!("{name} of length {len} for a {rows} × {columns} matrix"),
                    found,
                ));
            }
        }
        a.prefetch(context)?;
        let (y, form) = (y.array_mut().raw(), form.map(|(form, _)| form.locate()).transpose()?);
        let product = Self {
            context,
            alpha,
            beta,
            x: x.address(),
            y: if beta.is_zero() { y.reserve(context)? } else { y.fetch(context)? },
            form: form
                .map(|(array, index)| array.fetch(context).map(|address| (address, index)))
                .transpose()?,
            w: w.map_or(0, ReadAccess::address),
            continues: !beta.is_zero(),
        };
        let vectors = (columns + if beta.is_zero() { rows } else { 2 * rows }) * size_of::<T>();
        let work = Work {
            bytes: (a.bytes() + vectors) as u64,
            flops: (2 * T::COMPONENTS.pow(2) * a.entries()) as u64,
        };
        // SAFETY: the lengths have been checked, and the matrix is there.
        timed(context, format_args!("sparse product"), work, || unsafe { a.multiply(&product) })?;
        std::iter::once(y)
            .chain(form.map(|(array, _)| array))
            .for_each(|array| array.commit(context));
        Ok(())
    }

    /// Runs a product of `tiles` tiles, which moves about `bytes` bytes. On a device that is
    /// `source` with the matrix's `arrays`, the values last. On the host `chunk` computes a range of
    /// tiles, and gives their share of the form.
    ///
    /// # Safety
    /// Both forms stay inside the arrays, x and y, and no two tiles share a row.
    pub(super) unsafe fn launch(
        &self,
        source: &Source,
        arrays: &[usize],
        (tiles, bytes): (usize, usize),
        chunk: &(dyn Fn(Range<usize>) -> f64 + Sync),
    ) -> Result<()> {
        let key = (source.name, self.form.is_some(), PhantomData::<T>);
        let program = self.context.program(key, || program::<T>(source, self.form.is_some()));
        if self.context.is_host() {
            self.on_host(tiles, bytes, chunk);
            return Ok(());
        }
        let mut arguments = DeviceArguments::new();
        arguments.push(DeviceArgument::count(tiles));
        arguments
            .extend(arrays.iter().copied().chain([self.x, self.y]).map(DeviceArgument::Memory));
        if let Some((address, index)) = self.form {
            arguments.extend([self.w, address].map(DeviceArgument::Memory));
            arguments.extend(
                [index, self.continues.into(), (!self.beta.is_zero()).into()]
                    .map(DeviceArgument::count),
            );
        } else {
            let ((a, b), (c, d)) = (self.alpha.parts(), self.beta.parts());
            arguments.extend(
                [a, b, c, d].map(|part| DeviceArgument::from_bytes(bytemuck::bytes_of(&part))),
            );
        }
        // SAFETY: these are the program's parameters, and the caller answers for its accesses.
        unsafe { program.compiled(self.context)?.launch(tiles, &mut arguments) }
    }

    fn on_host(&self, tiles: usize, bytes: usize, chunk: &(dyn Fn(Range<usize>) -> f64 + Sync)) {
        let chunk_tiles = tiles.div_ceil(bytes.div_ceil(chunk_cost(bytes).max(1)).max(1)).max(1);
        let total: f64 = with_words(tiles.div_ceil(chunk_tiles), |partials| {
            self.context.for_each_chunk(partials, 1, |index, partial| {
                partial[0] =
                    chunk(index * chunk_tiles..tiles.min((index + 1) * chunk_tiles)).to_bits();
            });
            partials.iter().copied().map(f64::from_bits).sum()
        });
        if let Some((address, index)) = self.form {
            // SAFETY: the index is in the array, of which no slice is ever held.
            let form = unsafe { &mut *with_exposed_provenance_mut::<T::Real>(address).add(index) };
            *form = (total + if self.continues { form.cast() } else { 0.0 }).cast();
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

    /// Stores one row's sum on the host, and gives its share of the form.
    ///
    /// # Safety
    /// `row` is one of the matrix, and no other thread has it.
    #[inline(always)]
    pub(super) unsafe fn finish_row(&self, row: usize, sum: T) -> f64 {
        // SAFETY: the caller's promise.
        unsafe {
            let y = &mut *with_exposed_provenance_mut::<T>(self.y).add(row);
            if self.form.is_some() {
                *y = if self.beta.is_zero() { sum } else { *y + sum };
                return (with_exposed_provenance::<T>(self.w).add(row).read().conjugate() * sum)
                    .parts()
                    .0
                    .cast();
            }
            *y = if self.beta.is_zero() {
                self.alpha * sum
            } else {
                self.alpha * sum + self.beta * *y
            };
            0.0
        }
    }
}

fn program<T: Scalar>(source: &Source, with_form: bool) -> Program {
    let (primitive, real) = (T::Real::TYPE, T::Real::TYPE.name());
    let mut parameters = vec!["const u64 tile_count".to_string()];
    parameters.extend(source.arrays.iter().map(ToString::to_string));
    parameters
        .extend(["values", "x"].map(|name| format!("GLOBAL const {real}* __restrict__ {name}")));
    parameters.push(format!("GLOBAL {real}* __restrict__ y"));
    let mut outputs = Vec::new();
    if with_form {
        parameters
            .push(format!("GLOBAL const {real}* __restrict__ w, GLOBAL {real}* result, const u64 result_index, const u64 continues, const u64 adds"));
        outputs.push(Output {
            op: Reduction::Sum,
            primitive,
            total: "form".into(),
            target: "result[result_index]".into(),
        });
    } else {
        parameters.extend(
            ["alpha_re", "alpha_im", "beta_re", "beta_im"]
                .map(|name| format!("const {real} {name}")),
        );
    }
    let shared = [("PARTS", T::COMPONENTS), ("WITH_FORM", with_form.into())];
    let constants: String = shared
        .iter()
        .chain(source.constants)
        .map(|(name, value)| format!("#define {name} {value}\n"))
        .collect();
    let body =
        format!("#define REAL {real}\n{constants}{}{}", include_str!("finish_row.c"), source.body);
    Program::new(
        &format!("{} {}", source.name, T::NAME),
        source.threads as u32,
        &parameters,
        &outputs,
        &body,
    )
}
