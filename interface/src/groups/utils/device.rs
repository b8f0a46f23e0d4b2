//! The device forms of the routines that the kernel language cannot express.

use super::Combiner;
use crate::backend::{DeviceArgument, Program};
use crate::context::Prepared;
use crate::kernel::DeviceArguments;
use crate::source::reduction::Output;
use crate::{Context, PrimitiveType, Result};

/// The threads of a block, in every form here.
pub(in crate::groups) const THREADS: usize = 256;

/// The C of one device form.
///
/// It may use `NUMBER`, the type of a primitive, and `COMBINE(a, b)`, the statement that combines
/// the number b into a.
pub(in crate::groups) struct Source {
    pub name: &'static str,
    /// The types and names of its arrays, which never overlap where one is written.
    pub arrays: &'static [(&'static str, &'static str)],
    /// The names of the `u64` parameters after them.
    pub counts: &'static [&'static str],
    pub body: &'static [&'static str],
}

/// A [`Source`] for one type on one context.
pub(in crate::groups) struct DeviceForm<'c> {
    context: &'c Context,
    program: &'c Prepared<Program>,
}

impl Source {
    /// The form with these `#define`s. On a host this only lists it among the programs.
    pub fn prepare<'c, const N: usize>(
        &self,
        context: &'c Context,
        (primitive, combiner): (PrimitiveType, Combiner),
        constants: [(&'static str, u64); N],
    ) -> DeviceForm<'c> {
        let key = (self.name, primitive, combiner, constants);
        let program = context.program(key, || self.program(primitive, combiner, &constants));
        DeviceForm { context, program }
    }

    fn program(
        &self,
        primitive: PrimitiveType,
        combiner: Combiner,
        constants: &[(&str, u64)],
    ) -> Program {
        let number = primitive.name();
        let arrays = self.arrays.iter().map(|(kind, name)| {
            format!("GLOBAL {}* __restrict__ {name}", kind.replace("NUMBER", number))
        });
        let parameters: Vec<_> =
            arrays.chain(self.counts.iter().map(|name| format!("const u64 {name}"))).collect();
        let combine = combiner.reduction().map_or("a = b;".into(), |op| {
            Output { op, primitive, total: "a".into(), target: String::new() }.add("b")
        });
        let mut body = format!("#define NUMBER {number}\n#define COMBINE(a, b) {combine}\n");
        for &(name, value) in constants {
            let suffix = if i32::try_from(value).is_ok() { "" } else { "UL" };
            body += &format!("#define {name} {value}{suffix}\n");
        }
        body.extend(self.body.iter().copied());
        Program::new(&format!("{} {number}", self.name), THREADS as u32, &parameters, &[], &body)
    }
}

impl DeviceForm<'_> {
    /// Queues one block for each tile.
    ///
    /// # Safety
    /// These are the source's arrays on the context and its counts, and it stays inside them.
    pub unsafe fn launch(&self, tiles: usize, arrays: &[usize], counts: &[usize]) -> Result<()> {
        let mut arguments: DeviceArguments =
            arrays.iter().copied().map(DeviceArgument::Memory).collect();
        arguments.extend(counts.iter().copied().map(DeviceArgument::count));
        // SAFETY: the caller's promise.
        unsafe { self.program.compiled(self.context)?.launch(tiles, &mut arguments) }
    }
}
