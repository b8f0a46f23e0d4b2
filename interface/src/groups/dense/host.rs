//! The calls into faer, each on one thread. Only those that a program uses are compiled, and only
//! for its scalars.

use faer::linalg::{matmul::matmul_with_conj, triangular_solve as solve};
use faer::traits::ComplexField;
use faer::{Accum, Conj, MatMut, MatRef, Par};

use super::{Block, Triangle};
use crate::{Complex, Scalar};

/// Work on blocks, for a scalar that faer knows.
pub(super) trait Call: Sized {
    /// # Safety
    /// The blocks hold `F`s on the host, their sizes agree, and nothing else uses the output.
    unsafe fn with<F: Scalar + ComplexField>(self);

    /// # Safety
    /// The same, for `T`.
    unsafe fn run<T: Scalar>(self) {
        // SAFETY: the caller's promise, and the type that is named is `T`.
        unsafe {
            if const { !T::IS_COMPLEX && size_of::<T>() == 4 } {
                self.with::<f32>()
            } else if const { !T::IS_COMPLEX } {
                self.with::<f64>()
            } else if const { size_of::<T>() == 8 } {
                self.with::<Complex<f32>>()
            } else {
                self.with::<Complex<f64>>()
            }
        }
    }
}

/// C = α·A·B, or C += α·A·B.
pub(super) struct Matmul {
    pub alpha: Complex<f64>,
    pub blocks: [Block; 3],
    pub adds: bool,
}

impl Call for Matmul {
    unsafe fn with<F: Scalar + ComplexField>(self) {
        let Self { alpha, blocks: [a, b, c], adds } = self;
        let alpha = F::narrow(alpha);
        let accumulation = if adds { Accum::Add } else { Accum::Replace };
        // SAFETY: the caller's promise.
        let ((a, conj_a), (b, conj_b), c) =
            unsafe { (input::<F>(a), input::<F>(b), output::<F>(c)) };
        matmul_with_conj(c, accumulation, a, conj_a, b, conj_b, alpha, Par::Seq);
    }
}

/// B = A⁻¹·B, for a triangle of A.
pub(super) struct Substitute(pub Triangle, pub Block, pub Block);

impl Call for Substitute {
    unsafe fn with<F: Scalar + ComplexField>(self) {
        let Self(triangle, a, b) = self;
        // SAFETY: the caller's promise.
        let ((a, conj), b) = unsafe { (input::<F>(a), output::<F>(b)) };
        let solve = match triangle {
            Triangle::Lower => solve::solve_lower_triangular_in_place_with_conj,
            Triangle::Upper => solve::solve_upper_triangular_in_place_with_conj,
            Triangle::UnitLower => solve::solve_unit_lower_triangular_in_place_with_conj,
            Triangle::UnitUpper => solve::solve_unit_upper_triangular_in_place_with_conj,
        };
        solve(a, conj, b, Par::Seq);
    }
}

unsafe fn input<'a, F>(block: Block) -> (MatRef<'a, F>, Conj) {
    let [down, across] = block.dimensions.strides().map(usize::cast_signed);
    let first = block.pointer::<F>(0, 0);
    // SAFETY: the promise of `Call::with`.
    let view =
        unsafe { MatRef::from_raw_parts(first, block.rows(), block.columns(), down, across) };
    (view, if block.is_conjugated { Conj::Yes } else { Conj::No })
}

unsafe fn output<'a, F>(block: Block) -> MatMut<'a, F> {
    let [down, across] = block.dimensions.strides().map(usize::cast_signed);
    // SAFETY: the promise of `Call::with`.
    unsafe {
        MatMut::from_raw_parts_mut(block.pointer(0, 0), block.rows(), block.columns(), down, across)
    }
}
