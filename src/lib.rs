//! Sparse solvers and lattice fields, written once for the host's SIMD units and for GPUs.
//!
//! ```
//! use relama::prelude::*;
//!
//! # fn main() -> relama::Result<()> {
//! let (context, world) = (Context::best()?, Communicator::world()?);
//! let a = SparseMatrix::<f64>::poisson([20, 20, 20], &world, &context)?;
//! let b = Vector::filled(a.row_distribution(), 1.0, &context)?;
//! let mut x = b.zeros_like()?;
//! let report = Cg::new().preconditioner(Jacobi::new(&a)?).solve(&a, &b, &mut x)?;
//! assert!(report.residual <= 1e-8);
//! # Ok(())
//! # }
//! ```
//!
//! | to | see |
//! |---|---|
//! | choose where things run | [`Contexts`], [`Context`] |
//! | compute with [`Vector`]s and [`Field`]s | [`expression`] |
//! | write a kernel by hand | [`kernel`], [`Value`] |
//! | solve a system | [`Solver`], [`Amg`], [`Operator`], [`SparseMatrix`], [`StencilOperator`] |
//! | do lattice field theory | [`gauge`], [`fermion`], [`Random`] |
//! | multiply and factorise dense matrices | [`DenseMatrix`] |
//! | read and write files | [`SparseMatrix::read`], [`Field::read`], [`LatticeReader`], [`ScidacWriter`] |
//! | work on one rank's arrays, as in LAMA | [`LatticeArray`], [`Interface`] |
//! | add a kind of context | [`backend`] |

mod contexts;
#[cfg(feature = "cust")]
pub mod cust;
mod dense;
mod distributed;
pub mod expression;
pub mod fermion;
mod files;
pub mod gauge;
#[cfg(any(feature = "faer", feature = "ndarray", feature = "sprs"))]
pub mod interop;
mod matrix;
pub mod operator;
mod preconditioner;
mod random;
mod solver;
mod stencil;
pub mod timers;

pub use contexts::{Contexts, Device, devices};
pub use dense::{DenseMatrix, DenseView, Lu};
pub use distributed::{
    Distributed, Field, FieldSites, FieldSitesMut, HalfField, PackingOf, Stencilled, Vector,
};
pub use files::{LatticeReader, Loaded, ScidacWriter, WriteOptions};
pub use gauge::GaugeField;
pub use matrix::{Model, SparseMatrix, SparseOperator};
pub use operator::{Diagonal, Operator};
pub use preconditioner::{
    Amg, AmgOptions, BlockJacobi, ChebyshevPolynomial, Direct, Ilu, Jacobi, Kaczmarz,
};
pub use random::Random;
pub use relama_cuda::{Cuda, CudaOptions, Nvrtc};
#[cfg(feature = "mpi")]
pub use relama_distribution::mpi;
pub use relama_distribution::{
    Border, Communication, Communicator, Distribution, Geometry, Lattice, LatticeSites,
    LatticeStencil, Owner, Parity, Plan, Sublattice,
};
pub use relama_host::HostOptions;
pub use relama_interface::groups::Storage;
pub use relama_interface::{
    BorrowedArray, Complex, Context, DeviceScalar, DeviceScalars, Each, Element, Error, Fallback,
    FallbackPolicy, Integer, Interface, Isa, Kernel, Lanes, LatticeArray, Layout, Mask, Matrix,
    Primitive, PrimitiveType, ReadAccess, Real, Report, Result, Scalar, Site, SiteVector, Square,
    Statistics, Status, Tensor, Times, Token, Traffic, Value, Writable, WriteAccess, array,
    backend, groups, kernel,
};
pub use relama_io as io;
pub use relama_io::Format;
pub use relama_io::lattice::{Bare, Integrity, UserXml};
pub use relama_io::matrix::{Reader as MatrixReader, ScalarType};
pub use relama_opencl::{DeviceLimits, OpenCl, OpenClOptions};
#[cfg(feature = "sycl")]
pub use relama_sycl::{Sycl, SyclOptions, SyclRoute};
pub use solver::*;
pub use stencil::StencilOperator;

/// The parts of a halo exchange and of a reduction over ranks.
pub mod ranks {
    pub(crate) use relama_interface::ranks::ExactSum;
    pub use relama_interface::ranks::{Halo, Partial};
}

/// The first direction of a lattice.
pub const X: usize = 0;
/// The second direction of a lattice.
pub const Y: usize = 1;
/// The third direction of a lattice.
pub const Z: usize = 2;
/// The fourth direction of a lattice.
pub const T: usize = 3;

/// What most programs need.
pub mod prelude {
    pub use crate::expression::Expression;
    pub use crate::kernel::{Around, In, InOut, Max, Min, Out, Param, Sum, Table, Uniform};
    pub use crate::{
        Amg, BiCgStab, BlockJacobi, Border, Cg, Cgs, Chebyshev, Communicator, Complex, Context,
        Contexts, Criterion, DenseMatrix, DeviceScalars, Direct, Distribution, Field, GaugeField,
        Geometry, Gmres, Ilu, Jacobi, Kernel, Lanes, Lattice, LatticeArray, LatticeStencil, Matrix,
        Minres, MixedCg, NullSpace, Operator, Parity, PipelinedCg, Qmr, Random, Real, Richardson,
        Scalar, Site, SiteVector, SparseMatrix, StencilOperator, Storage, T, Tensor, Tfqmr, Value,
        Vector, X, Y, Z,
    };
}

/// The Rust blocks of these pages run as doctests.
#[cfg(doctest)]
mod pages {
    #[doc = include_str!("../tests/misuse.md")]
    struct Misuse;
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/arrays.md")]
    struct Arrays;
    #[doc = include_str!("../docs/backends.md")]
    struct Backends;
    #[cfg(feature = "ndarray")]
    #[doc = include_str!("../docs/dense.md")]
    struct Dense;
    #[doc = include_str!("../docs/interface.md")]
    struct Interface;
    #[doc = include_str!("../docs/devices.md")]
    struct Devices;
    #[doc = include_str!("../docs/kernels.md")]
    struct Kernels;
    #[doc = include_str!("../docs/matrices.md")]
    struct Matrices;
    #[doc = include_str!("../docs/solvers.md")]
    struct Solvers;
    #[doc = include_str!("../docs/files.md")]
    struct Files;
    #[doc = include_str!("../docs/lattice.md")]
    struct LatticeTheory;
    #[doc = include_str!("../docs/porting.md")]
    struct Porting;
    #[doc = include_str!("../docs/ranks.md")]
    struct Ranks;
}
