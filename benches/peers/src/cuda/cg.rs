//! Conjugate gradients from library calls alone, replayed as one CUDA graph.
//!
//! The direction is kept divided by `r · z`. The iterates are the textbook's, but `p = z + beta p`,
//! which cuBLAS does in two passes, becomes the single axpy `p += z / (r · z)`.

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaFunction, LaunchConfig, PushKernelArg};

use super::device::{Device, Vector};
use super::product::{Format, Product};
use crate::{Fallible, Run, System};

/// Zero for zero, so that an exact solution stays as it is.
const RECIPROCAL: &str = r#"
extern "C" __global__ void reciprocal(const double* value, double* plus, double* minus) {
    *plus = *value == 0.0 ? 0.0 : 1.0 / *value;
    *minus = -*plus;
}"#;

/// Times `iterations` iterations with cuSPARSE's CSR product and with its sliced ELL product.
///
/// Each iteration also leaves the squared residual norm on the device. The host never waits for it.
pub fn cg(system: &System, jacobi: bool, iterations: usize) -> Result<Vec<Run>, String> {
    system.check(iterations)?;
    run(system, jacobi, iterations).map_err(|error| error.to_string())
}

fn run(system: &System, jacobi: bool, iterations: usize) -> Fallible<Vec<Run>> {
    let device = Device::open()?;
    let stream = &device.stream;
    let mut runs = Vec::new();
    for (peer, format) in [("cuSPARSE CSR", Format::Csr), ("cuSPARSE SELL", Format::SlicedEll)] {
        let mut solver = Solver::new(&device, system, jacobi, format)?;
        // The libraries load their kernels on first use, which is kept out of the capture.
        solver.start()?;
        solver.iterate()?;
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        let captured = (0..iterations).try_for_each(|_| solver.iterate());
        let graph = stream.end_capture(CUgraphInstantiate_flags(0));
        let graph = captured.and(Ok(graph))??.ok_or("the captured CUDA graph is empty")?;
        let seconds = device.time(&mut solver, Solver::start, |_| Ok(graph.launch()?))?;
        let x = stream.clone_dtoh(&solver.x)?;
        stream.synchronize()?;
        runs.push(Run { peer: peer.into(), seconds: seconds / iterations as f64, x });
    }
    Ok(runs)
}

struct Solver<'a> {
    device: &'a Device,
    reciprocal: CudaFunction,
    /// `q = A p`
    product: Product,
    inverse_diagonal: Option<Vector>,
    rhs: Vector,
    x: Vector,
    r: Vector,
    p: Vector,
    /// Holds `z` between products, which leaves one vector fewer to cache.
    q: Vector,
    norm_squared: Vector,
    dot: Vector,
    /// The latest reciprocal, and its negative.
    factors: (Vector, Vector),
}

impl<'a> Solver<'a> {
    fn new(device: &'a Device, system: &System, jacobi: bool, format: Format) -> Fallible<Self> {
        let stream = &device.stream;
        let (vector, scalar) = (|| stream.alloc_zeros(system.rhs.len()), || stream.alloc_zeros(1));
        let (p, q) = (vector()?, vector()?);
        let module = stream.context().load_module(cudarc::nvrtc::compile_ptx(RECIPROCAL)?)?;
        let inverse_diagonal = jacobi.then(|| inverse_diagonal(system)).transpose()?;
        Ok(Self {
            device,
            reciprocal: module.load_function("reciprocal")?,
            // SAFETY: `cg` checked the system, and `p` and `q` are stored beside the product.
            product: unsafe { Product::new(stream, system, format, (&p, &q)) }?,
            inverse_diagonal: inverse_diagonal.map(|d| stream.clone_htod(&d)).transpose()?,
            rhs: stream.clone_htod(system.rhs)?,
            x: vector()?,
            r: vector()?,
            p,
            q,
            norm_squared: scalar()?,
            dot: scalar()?,
            factors: (scalar()?, scalar()?),
        })
    }

    fn start(&mut self) -> Fallible<()> {
        let stream = &self.device.stream;
        stream.memset_zeros(&mut self.x)?;
        stream.memset_zeros(&mut self.p)?;
        stream.memcpy_dtod(&self.rhs, &mut self.r)?;
        self.device.dot(&self.r, &self.r, &mut self.norm_squared)
    }

    fn iterate(&mut self) -> Fallible<()> {
        let Self { device, reciprocal, x, r, p, q, norm_squared, dot, factors, .. } = self;
        let invert = |value: &Vector, (plus, minus): &mut (Vector, Vector)| {
            let single =
                LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
            let mut launch = device.stream.launch_builder(reciprocal);
            // SAFETY: the kernel takes three pointers, each to one double.
            unsafe { launch.arg(value).arg(plus).arg(minus).launch(single) }
        };
        let (z, rho) = match &self.inverse_diagonal {
            Some(inverse_diagonal) => {
                device.scale(inverse_diagonal, r, q)?;
                device.dot(r, q, dot)?;
                (&*q, &*dot)
            }
            None => (&*r, &*norm_squared),
        };
        invert(rho, factors)?;
        device.axpy(&factors.0, z, p)?;
        self.product.apply()?;
        device.dot(p, q, dot)?;
        invert(dot, factors)?;
        device.axpy(&factors.0, p, x)?;
        device.axpy(&factors.1, q, r)?;
        device.dot(r, r, norm_squared)
    }
}

fn inverse_diagonal(system: &System) -> Result<Vec<f64>, String> {
    let inverses = system.rows().zip(0..).map(|(mut entries, row)| {
        let diagonal = entries.find(|&entry| system.columns[entry] == row);
        diagonal
            .map(|entry| system.values[entry].recip())
            .ok_or_else(|| format!("row {row} has no diagonal entry"))
    });
    inverses.collect()
}
