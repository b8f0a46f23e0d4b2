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
mod expressions;
mod fermion;
mod files;
mod functions;
mod gauge;
mod harness;
mod indexes;
mod integers;
mod interop;
mod kernels;
mod krylov;
mod lattice;
mod mixed_cg;
mod physics;
mod preconditioners;
mod random;
mod ranks;
mod reference;
mod shelf;
mod sparse;
mod stencil;
mod tensors;
mod timers;
mod utils;
