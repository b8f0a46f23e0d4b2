//! The CSR product on every device.

use std::any::TypeId;

use super::Product;
use super::csr::{TILE_ENTRIES, TILE_ROWS};
use crate::backend::{DeviceArgument, Program};
use crate::context::Prepared;
use crate::kernel::DeviceArguments;
use crate::number::Reduction;
use crate::source::reduction::Output;
use crate::{Context, Primitive, Result, Scalar, WriteAccess};

pub(super) fn prepare<T: Scalar>(context: &Context, with_form: bool) -> &Prepared<Program> {
    let kind = TypeId::of::<super::Csr<T>>();
    let make = || (Box::new(with_form) as _, program::<T>(with_form));
    context.routines().get_or_make(
        context,
        kind,
        |key| key.downcast_ref() == Some(&with_form),
        make,
    )
}

fn program<T: Scalar>(with_form: bool) -> Program {
    let (primitive, real) = (T::Real::TYPE, T::Real::TYPE.name());
    let mut parameters = vec!["const u64 tile_count".to_string()];
    parameters.extend(
        ["tiles", "offsets", "indexes"]
            .map(|name| format!("GLOBAL const u32* __restrict__ {name}")),
    );
    parameters
        .extend(["values", "x"].map(|name| format!("GLOBAL const {real}* __restrict__ {name}")));
    parameters.push(format!("GLOBAL {real}* __restrict__ y"));
    parameters.extend(
        ["alpha_re", "alpha_im", "beta_re", "beta_im"].map(|name| format!("const {real} {name}")),
    );
    let mut outputs = Vec::new();
    if with_form {
        parameters.push(format!("GLOBAL {real}* result, const u64 result_index"));
        outputs.push(Output {
            op: Reduction::Sum,
            primitive,
            total: "form".into(),
            target: "result[result_index]".into(),
        });
    }
    let body = format!(
        "#define REAL {real}\n#define PARTS {}\n#define TILE_ENTRIES {TILE_ENTRIES}\n#define WITH_FORM {}\n{}",
        T::COMPONENTS,
        u8::from(with_form),
        include_str!("csr_product.c"),
    );
    Program::new(
        &format!("csr_product {}", T::NAME),
        TILE_ROWS as u32,
        &parameters,
        &outputs,
        &body,
    )
}

pub(super) fn run<T: Scalar>(
    product: Product<'_, T>,
    context: &Context,
    y: &mut WriteAccess<'_, T>,
) -> Result<()> {
    let Product { alpha, a, x, beta, form } = product;
    let prepared = prepare::<T>(context, form.is_some());
    let compiled = prepared.compiled(context)?;
    let y = y.array_mut().raw();

    let mut arguments = DeviceArguments::new();
    arguments.push(DeviceArgument::count(a.tile_count()));
    arguments.extend(
        a.addresses(context)?
            .into_iter()
            .chain([x.address(), y.reserve(context)?])
            .map(DeviceArgument::Memory),
    );
    for (re, im) in [alpha.parts(), beta.parts()] {
        arguments
            .extend([re, im].map(|part| DeviceArgument::from_bytes(bytemuck::bytes_of(&part))));
    }
    let form = form.map(|form| form.locate()).transpose()?;
    if let Some((array, index)) = form {
        arguments
            .extend([DeviceArgument::Memory(array.fetch(context)?), DeviceArgument::count(index)]);
    }
    // SAFETY: these are the program's parameters. The matrix has checked its indexes, and the
    // product the lengths of x and y.
    unsafe { compiled.launch(a.tile_count(), &mut arguments)? };
    std::iter::once(y).chain(form.map(|(array, _)| array)).for_each(|array| array.commit(context));
    Ok(())
}
