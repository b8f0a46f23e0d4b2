//! Device source. One text serves every device; a [`Dialect`] defines the few words that differ.

mod expression;
mod kernel;
pub(crate) mod reduction;

use std::fmt::Write;

pub(crate) use kernel::{Variant, tile_sites};

/// How one device language spells what generated source needs. Each field is C text.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// Anything that must come first, such as pragmas.
    pub preamble: &'static str,
    /// The signed 64-bit integer type.
    pub long: &'static str,
    /// What precedes the name of a kernel whose blocks have `threads` threads. `RESIDENT` is empty,
    /// or a comma and the number of blocks that should share a core's registers.
    pub kernel: &'static str,
    /// What precedes the return type of a helper function.
    pub function: &'static str,
    /// The qualifier of a pointer to device memory.
    pub global: &'static str,
    /// The qualifier of a pointer to a block's shared memory.
    pub local: &'static str,
    /// The declaration of `count` shared values of `type`, called `name`.
    pub shared: &'static str,
    /// The thread's index in its block.
    pub thread: &'static str,
    /// The block's index.
    pub block: &'static str,
    /// The number of blocks.
    pub blocks: &'static str,
    /// A barrier for the threads of a block.
    pub barrier: &'static str,
    /// A fence after which a volatile access to device memory is seen by all blocks, and sees theirs.
    /// It is empty where that holds anyway.
    pub fence: &'static str,
    /// Atomically adds 1 to the `u32` at `pointer`, and gives its old value.
    pub increment: &'static str,
    /// The value at `pointer`, which is not worth keeping in a cache.
    pub load_once: &'static str,
    /// Stores `value` at `pointer`, which is not worth keeping in a cache either.
    pub store_once: &'static str,
    /// The `f32` called `real` as an `i32`: towards zero, saturating, and 0 for a NaN.
    pub i32_from_f32: &'static str,
    /// The `f32` whose representation is the `u32` called `bits`.
    pub f32_from_bits: &'static str,
    /// The `f64` whose representation is the `u64` called `bits`.
    pub f64_from_bits: &'static str,
}

/// The source of one device kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    name: String,
    text: String,
    threads: u32,
    reductions: usize,
    /// The blocks that should share a core's registers, unless the compiler is to choose.
    resident: Option<u32>,
}

impl Program {
    /// A kernel with these C parameters and this body. It may use the [`reduction`] `outputs`.
    pub(crate) fn new(
        title: &str,
        threads: u32,
        parameters: &[String],
        outputs: &[reduction::Output],
        body: &str,
    ) -> Self {
        let name = identifier(title);
        let workspace = (!outputs.is_empty()).then_some(reduction::WORKSPACE);
        let parameters: Vec<_> = parameters.iter().map(String::as_str).chain(workspace).collect();
        let text = format!(
            "#define THREADS {threads}\nKERNEL(THREADS) {name}(\n    {}) {{\n{}{body}{}}}\n",
            parameters.join(",\n    "),
            reduction::prologue(outputs),
            reduction::epilogue(outputs),
        );
        Self { name, text, threads, reductions: outputs.len(), resident: None }
    }

    /// The same, with few enough registers for this many blocks to share a core.
    pub(crate) fn with_resident(self, resident: Option<u32>) -> Self {
        Self { resident, ..self }
    }

    /// The kernel's name in the source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The threads in each block.
    pub fn threads(&self) -> u32 {
        self.threads
    }

    /// The blocks that should share a core's registers, unless the compiler is to choose.
    pub fn resident(&self) -> Option<u32> {
        self.resident
    }

    /// The whole source in a device's language.
    pub fn source(&self, dialect: &Dialect) -> String {
        let Dialect { preamble, long, .. } = dialect;
        let mut source = format!(
            "{preamble}\n\
             #define f32 float\n#define f64 double\n#define i16 short\n#define i32 int\n\
             #define u32 unsigned int\n#define i64 {long}\n#define u64 unsigned {long}\n"
        );
        let resident = self.resident.map(|blocks| format!(", {blocks}")).unwrap_or_default();
        for (word, meaning) in [
            ("RESIDENT", &*resident),
            ("KERNEL(threads)", dialect.kernel),
            ("FUNCTION", dialect.function),
            ("GLOBAL", dialect.global),
            ("LOCAL", dialect.local),
            ("SHARED(type, name, count)", dialect.shared),
            ("THREAD", dialect.thread),
            ("BLOCK", dialect.block),
            ("BLOCKS", dialect.blocks),
            ("BARRIER", dialect.barrier),
            ("FENCE", dialect.fence),
            ("INCREMENT(pointer)", dialect.increment),
            ("LOAD_ONCE(pointer)", dialect.load_once),
            ("STORE_ONCE(pointer, value)", dialect.store_once),
            ("i32_from_f32(real)", dialect.i32_from_f32),
            ("f32_from_bits(bits)", dialect.f32_from_bits),
            ("f64_from_bits(bits)", dialect.f64_from_bits),
        ] {
            let _ = writeln!(source, "#define {word} {meaning}");
        }
        source + &self.text
    }

    /// The number of primitives that it reduces.
    pub(crate) fn reductions(&self) -> usize {
        self.reductions
    }
}

/// A C name made of the last word of each path in a Rust type name, and nothing else of it.
fn identifier(title: &str) -> String {
    let paths = title.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == ':'));
    let words = paths.filter_map(|path| path.rsplit(':').next()).filter(|word| !word.is_empty());
    let mut name = std::iter::once("relama").chain(words).collect::<Vec<_>>().join("_");
    name.truncate(60);
    name
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_type_name_cannot_reach_the_source_as_code() {
        assert_eq!(super::identifier("app::Hop<core::Größe, '\"'>; */"), "relama_Hop_Gr_e");
    }
}
