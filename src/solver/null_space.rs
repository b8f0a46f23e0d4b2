//! The vectors that a singular operator annuls.

use num_traits::Float;

use crate::{Distributed, Error, Geometry, Operator, Primitive, Result, Scalar, Tensor};

/// An orthonormal basis of the null space of an operator, and of that of its adjoint.
pub struct NullSpace<S: Tensor, G> {
    right: Vec<Distributed<S, G>>,
    /// `None` if it is the same.
    left: Option<Vec<Distributed<S, G>>>,
}

impl<T: Scalar, S: Tensor<Element = T>, G: Geometry> NullSpace<S, G> {
    /// The span of these vectors, for an operator whose adjoint annuls them too.
    pub fn new(vectors: Vec<Distributed<S, G>>) -> Result<Self> {
        Ok(Self { right: orthonormal(vectors)?, left: None })
    }

    /// The constants, on the geometry and the context of `like`.
    pub fn constant(like: &Distributed<S, G>) -> Result<Self> {
        let mut ones = like.zeros_like()?;
        ones.fill(T::one())?;
        Self::new(vec![ones])
    }

    /// The same null space, for an operator whose adjoint annuls these other vectors.
    pub fn with_left(self, vectors: Vec<Distributed<S, G>>) -> Result<Self> {
        Ok(Self { left: Some(orthonormal(vectors)?), ..self })
    }

    /// Takes from x its part in the null space.
    pub fn remove_from_solution(&self, x: &mut Distributed<S, G>) -> Result<()> {
        remove(&self.right, x).map(drop)
    }

    /// Takes from b the part that no A·x has, and gives its norm.
    pub fn remove_from_rhs(&self, b: &mut Distributed<S, G>) -> Result<f64> {
        remove(self.left.as_ref().unwrap_or(&self.right), b)
    }
}

fn remove<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    basis: &[Distributed<S, G>],
    x: &mut Distributed<S, G>,
) -> Result<f64> {
    basis.iter().try_fold(0.0, |norm: f64, v| {
        let overlap = v.dot(x)?;
        x.axpy(-overlap, v).map(|()| norm.hypot(overlap.widen().norm()))
    })
}

fn orthonormal<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    vectors: Vec<Distributed<S, G>>,
) -> Result<Vec<Distributed<S, G>>> {
    let mut basis = Vec::new();
    for mut v in vectors {
        // Once more makes up for the rounding of the first pass.
        for least in [T::Real::epsilon().sqrt().cast::<f64>(), 0.5] {
            let before: f64 = v.norm()?.cast();
            remove(&basis, &mut v)?;
            let length: f64 = v.norm()?.cast();
            if !(length > least * before && length.is_normal()) {
                return Err(Error::invalid(format_args!(
                    "vector {} of the null space is zero, not finite, or a sum of those before it",
                    basis.len()
                )));
            }
            v.scal(T::from_f64(length.recip()))?;
        }
        basis.push(v);
    }
    Ok(basis)
}

/// A preconditioner whose results stay out of a null space, which it could otherwise magnify.
pub(super) struct Projected<'a, S: Tensor, G> {
    pub preconditioner: &'a dyn Operator<S, G>,
    pub null_space: &'a NullSpace<S, G>,
}

impl<T: Scalar, S: Tensor<Element = T>, G: Geometry> Operator<S, G> for Projected<'_, S, G> {
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.preconditioner.apply(x, y).and_then(|()| self.null_space.remove_from_solution(y))
    }

    /// Methods apply it to Aᴴ·v, which has no part in the null space.
    fn apply_adjoint(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.preconditioner.apply_adjoint(x, y)
    }
}
