//! The conformance suite. Each test runs on every host instruction set and every device present,
//! with fallback denied, and compares with plain scalar code.

mod arrays;
mod asynchronous;
mod blas;
mod borrowed;
mod cg;
mod corpus;
mod dense;
mod dense_matrices;
mod devices;
mod dslash;
mod expressions;
mod files;
mod functions;
mod harness;
mod hopping;
mod indexes;
mod integers;
mod interop;
mod kernels;
mod krylov;
mod lattice;
mod preconditioners;
mod ranks;
mod reference;
mod shelf;
mod sparse;
mod stencil;
mod tensors;
mod timers;
mod utils;
