//! Launches, alone and as the chain of a graph.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::{DriverError, sys};
use smallvec::SmallVec;

/// A launch without its arguments, each of which is at the start of a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Launch {
    pub function: sys::CUfunction,
    pub blocks: u32,
    pub threads: u32,
    /// The number of arguments.
    pub len: usize,
}

/// The driver reads the arguments through these at once, and never writes.
fn pointers(words: &[u64]) -> SmallVec<[*mut c_void; 32]> {
    words.iter().map(|word| std::ptr::from_ref(word).cast_mut().cast()).collect()
}

impl Launch {
    /// # Safety
    /// The function is loaded in the current context, and may run with these arguments.
    pub unsafe fn queue(self, words: &[u64], stream: sys::CUstream) -> Result<(), DriverError> {
        let (Self { function, blocks, threads, .. }, mut list) = (self, pointers(words));
        let (list, extra) = (list.as_mut_ptr(), null_mut());
        // SAFETY: the caller's promise.
        unsafe {
            sys::cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, list, extra)
        }
        .result()
    }

    fn node(self, pointers: &mut [*mut c_void]) -> sys::CUDA_KERNEL_NODE_PARAMS {
        sys::CUDA_KERNEL_NODE_PARAMS {
            func: self.function,
            gridDimX: self.blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: self.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            kernelParams: pointers.as_mut_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        }
    }
}

/// Each launch with its own share of all the words.
pub(crate) fn with_arguments<'a>(
    launches: &'a [Launch],
    mut words: &'a [u64],
) -> impl Iterator<Item = (Launch, &'a [u64])> {
    launches.iter().map(move |&launch| (launch, words.split_off(..launch.len).unwrap_or_default()))
}

/// Launches that run one after another, for the price of one.
pub(crate) struct Graph {
    graph: sys::CUgraph,
    executable: sys::CUgraphExec,
    nodes: Vec<sys::CUgraphNode>,
    /// The arguments that the nodes have now.
    words: Vec<u64>,
}

impl Graph {
    /// # Safety
    /// The functions are loaded in the current context, and take these arguments.
    pub unsafe fn new(launches: &[Launch], words: &[u64]) -> Result<Self, DriverError> {
        let mut own = Self {
            graph: null_mut(),
            executable: null_mut(),
            nodes: Vec::new(),
            words: words.into(),
        };
        // SAFETY: the caller's promise, and the pointers are to locals.
        unsafe {
            sys::cuGraphCreate(&mut own.graph, 0).result()?;
            for (launch, words) in with_arguments(launches, words) {
                let (mut node, mut list) = (null_mut(), pointers(words));
                let (last, count) =
                    own.nodes.last().map_or((std::ptr::null(), 0), |last| (last, 1));
                sys::cuGraphAddKernelNode_v2(
                    &mut node,
                    own.graph,
                    last,
                    count,
                    &launch.node(&mut list),
                )
                .result()?;
                own.nodes.push(node);
            }
            sys::cuGraphInstantiateWithFlags(&mut own.executable, own.graph, 0).result()?;
        }
        Ok(own)
    }

    /// Queues it with new arguments. What has been queued keeps its own.
    ///
    /// # Safety
    /// It was made of these launches, which may run with these arguments.
    pub unsafe fn queue(
        &mut self,
        launches: &[Launch],
        words: &[u64],
        stream: sys::CUstream,
    ) -> Result<(), DriverError> {
        let mut rest = &mut self.words[..];
        for ((launch, new), &node) in with_arguments(launches, words).zip(&self.nodes) {
            let old = rest.split_off_mut(..launch.len).unwrap_or_default();
            if old != new {
                let mut list = pointers(new);
                // SAFETY: the caller's promise.
                unsafe {
                    sys::cuGraphExecKernelNodeSetParams_v2(
                        self.executable,
                        node,
                        &launch.node(&mut list),
                    )
                }
                .result()?;
                old.copy_from_slice(new);
            }
        }
        // SAFETY: the caller's promise.
        unsafe { sys::cuGraphLaunch(self.executable, stream) }.result()
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: each is destroyed once, and the driver lets queued launches finish first. A null
        // handle only gives an error.
        unsafe {
            sys::cuGraphExecDestroy(self.executable);
            sys::cuGraphDestroy(self.graph);
        }
    }
}
