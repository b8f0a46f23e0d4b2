//! How the dense kernels are declared and launched.

use std::marker::PhantomData;

use super::Block;
use crate::backend::{DeviceArgument, Program};
use crate::context::Prepared;
use crate::kernel::DeviceArguments;
use crate::{Context, Primitive, Result, Scalar};

/// The threads of a block, in every dense kernel.
pub(super) const THREADS: usize = 256;

/// A kernel over `tile_count` tiles, with `I` input matrices, the output `c`, and α and β.
///
/// `common.c` says how its body reaches them.
pub(super) struct Source<const I: usize, const N: usize> {
    pub name: &'static str,
    pub inputs: [&'static str; I],
    /// Its further C parameters.
    pub parameters: [&'static str; N],
    pub constants: &'static [(&'static str, usize)],
    pub body: &'static str,
}

impl<const I: usize, const N: usize> Source<I, N> {
    /// The program for `T`. The host forms ask for it too, so that it is listed.
    pub fn program<'c, T: Scalar>(&self, context: &'c Context) -> &'c Prepared<Program> {
        context.program((self.name, PhantomData::<(Block, T)>), || {
            let real = T::Real::TYPE.name();
            let matrix = |access: &str, name: &str| {
                format!(
                    "GLOBAL {access}{real}* {name}_array, const u64 {name}_offset, \
                     const u64 {name}_down, const u64 {name}_across, const {real} {name}_sign"
                )
            };
            let mut parameters =
                vec!["const u64 tile_count, const u64 rows, const u64 columns".into()];
            parameters.extend(self.inputs.map(|name| matrix("const ", name)));
            parameters.push(matrix("", "c"));
            let scalars = ["alpha_re", "alpha_im", "beta_re", "beta_im"];
            parameters.extend(scalars.map(|name| format!("const {real} {name}")));
            parameters.extend(self.parameters.map(String::from));
            let constants: String = [("PARTS", T::COMPONENTS)]
                .iter()
                .chain(self.constants)
                .map(|(name, value)| format!("#define {name} {value}\n"))
                .collect();
            let body = format!(
                "#define REAL {real}\n{constants}{}{}",
                include_str!("common.c"),
                self.body
            );
            Program::new(
                &format!("{} {}", self.name, T::NAME),
                THREADS as u32,
                &parameters,
                &[],
                &body,
            )
        })
    }

    /// # Safety
    /// The blocks hold `T`s on `context`, and the body stays inside them.
    pub unsafe fn launch<T: Scalar>(
        &self,
        context: &Context,
        tiles: usize,
        inputs: [Block; I],
        c: Block,
        scalars: [T; 2],
        further: [DeviceArgument; N],
    ) -> Result<()> {
        let real = |number: &T::Real| DeviceArgument::from_bytes(bytemuck::bytes_of(number));
        let mut arguments = DeviceArguments::new();
        arguments.extend([tiles, c.rows(), c.columns()].map(DeviceArgument::count));
        for Block { address, dimensions, is_conjugated } in inputs.into_iter().chain([c]) {
            let [down, across] = dimensions.strides();
            arguments.push(DeviceArgument::Memory(address));
            arguments.extend([dimensions.span().start, down, across].map(DeviceArgument::count));
            arguments.push(real(&if is_conjugated { -1.0 } else { 1.0_f64 }.cast()));
        }
        arguments.extend(scalars.iter().flat_map(|x| [x.parts().0, x.parts().1]).map(|x| real(&x)));
        arguments.extend(further);
        // SAFETY: these are the program's parameters, and the caller answers for its accesses.
        unsafe { self.program::<T>(context).compiled(context)?.launch(tiles, &mut arguments) }
    }
}
