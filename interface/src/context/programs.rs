//! The kernels that a context has traced and compiled.

use std::any::{Any, TypeId};
use std::convert::Infallible;
use std::hash::BuildHasher;

use once_cell::sync::OnceCell;
use rustc_hash::FxBuildHasher;

use super::Context;
use crate::backend::{DeviceArgument, Executable, Memory, Program};
use crate::kernel::DeviceArguments;
use crate::list::List;
use crate::source::Variant;
use crate::source::reduction::WORDS;
use crate::{Error, Result};

/// Something that device source can be made from.
pub(crate) trait Recipe {
    fn program(&self) -> Program;
}

impl Recipe for Program {
    fn program(&self) -> Program {
        self.clone()
    }
}

impl Recipe for crate::graph::Graph {
    fn program(&self) -> Program {
        Program::from_graph(self, Variant::default())
    }
}

/// A recipe and, once a device has needed it, its compiled form.
pub(crate) struct Prepared<R> {
    pub recipe: R,
    kind: TypeId,
    key: Box<dyn Any + Send + Sync>,
    compiled: OnceCell<Compiled>,
}

pub(crate) struct Compiled {
    executable: Box<dyn Executable>,
    max_blocks: u32,
    /// The ticket and the partial results of the program's reductions. Launches on a context run
    /// one after another, so they can share it.
    workspace: Option<Box<dyn Memory>>,
    /// After those, it has a word for each result, which carries it from one pass to the next.
    pub first_spare_word: usize,
}

const BUCKETS: usize = 64;

/// Recipes by the type of a kernel, and then by its value.
pub(crate) struct Cache<R>([List<Prepared<R>>; BUCKETS]);

impl<R> Default for Cache<R> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| List::default()))
    }
}

impl<R: Recipe> Cache<R> {
    #[inline]
    pub fn get_or_make(
        &self,
        context: &Context,
        kind: TypeId,
        is_key: impl Fn(&dyn Any) -> bool,
        make: impl FnOnce() -> (Box<dyn Any + Send + Sync>, R),
    ) -> &Prepared<R> {
        let bucket = &self.0[FxBuildHasher.hash_one(kind) as usize % BUCKETS];
        let is_wanted =
            |prepared: &Prepared<R>| prepared.kind == kind && is_key(prepared.key.as_ref());
        bucket.iter().find(|prepared| is_wanted(prepared)).unwrap_or_else(|| {
            // Tracing runs the user's code, so other threads are not kept waiting for it.
            let (key, recipe) = make();
            let Ok(prepared) = bucket.find_or_push(is_wanted, || {
                context.counters().count_program();
                Ok::<_, Infallible>(Prepared { recipe, kind, key, compiled: OnceCell::new() })
            });
            prepared
        })
    }

    pub fn programs(&self) -> Vec<Program> {
        self.0.iter().flat_map(List::iter).map(|prepared| prepared.recipe.program()).collect()
    }
}

impl<R: Recipe> Prepared<R> {
    /// The compiled form, on the context whose cache holds this.
    pub fn compiled(&self, context: &Context) -> Result<&Compiled> {
        self.compiled.get_or_try_init(|| {
            let program = self.recipe.program();
            let cause = || format!("{context} has no compiler");
            let missing = || Error::Kernel { kernel: program.name().into(), cause: cause() };
            let executable = context.compiler().ok_or_else(missing)?.compile(&program)?;
            if program.reductions() == 0 {
                return Ok(Compiled {
                    executable,
                    max_blocks: i32::MAX as u32,
                    workspace: None,
                    first_spare_word: 0,
                });
            }
            let max_blocks = executable.resident_blocks().max(1);
            let first_spare_word = 1 + WORDS * program.reductions() * max_blocks as usize;
            let workspace = Some(context.allocate(8 * (first_spare_word + program.reductions()))?);
            Ok(Compiled { executable, max_blocks, workspace, first_spare_word })
        })
    }
}

impl Compiled {
    /// Runs the program over `tiles` tiles, which its blocks share out.
    ///
    /// # Safety
    /// As for [`Executable::launch`], but the workspace is appended here.
    pub unsafe fn launch(&self, tiles: usize, arguments: &mut DeviceArguments) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_within(self.max_blocks, tiles, arguments) }
    }

    /// The same with only the blocks that run at once, for a program that looks a tile ahead.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_resident(
        &self,
        tiles: usize,
        arguments: &mut DeviceArguments,
    ) -> Result<()> {
        let blocks = self.executable.resident_blocks().clamp(1, self.max_blocks);
        // SAFETY: the caller's promise.
        unsafe { self.launch_within(blocks, tiles, arguments) }
    }

    unsafe fn launch_within(
        &self,
        blocks: u32,
        tiles: usize,
        arguments: &mut DeviceArguments,
    ) -> Result<()> {
        arguments
            .extend(self.workspace.iter().map(|memory| DeviceArgument::Memory(memory.address())));
        // An even share for each block; more blocks than that would only wait for the slowest.
        let rounds = tiles.div_ceil(blocks as usize).max(1);
        // SAFETY: the caller's promise, and the workspace has room for `max_blocks` blocks.
        unsafe { self.executable.launch(tiles.div_ceil(rounds).max(1) as u32, arguments) }
    }
}
