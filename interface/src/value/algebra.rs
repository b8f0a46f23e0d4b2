//! Conjugates, transposes, traces and inner products.

use super::Value;
use crate::{Element, Lanes, Matrix, SiteVector, Square, Tensor};

impl<X: Element, L: Lanes> Value<X, L> {
    /// The number `re + i·im`. A real type drops `im`.
    #[inline(always)]
    pub fn from_re_im(re: Value<X::Primitive, L>, im: Value<X::Primitive, L>) -> Self {
        Self::from_parts(|c| if c == 0 { re.part(0) } else { im.part(0) })
    }

    /// The real part.
    #[inline(always)]
    pub fn re(self) -> Value<X::Primitive, L> {
        Value(self.part(0))
    }

    /// The imaginary part, which is zero for a real type.
    #[inline(always)]
    pub fn im(self) -> Value<X::Primitive, L> {
        if const { X::COMPONENTS == 2 } { Value(self.part(1)) } else { Value::zero() }
    }
}

impl<S: Tensor, L: Lanes> Value<S, L> {
    /// The complex conjugate of each entry.
    #[inline(always)]
    pub fn conj(self) -> Self {
        if const { S::Element::COMPONENTS == 1 } {
            return self;
        }
        Self::map_parts(
            #[inline(always)]
            |c| if c % 2 == 0 { self.part(c) } else { L::negate::<S::Primitive>(self.part(c)) },
        )
    }

    /// Each complex entry times i, without a multiplication.
    #[inline(always)]
    pub fn times_i(self) -> Self {
        const { assert!(S::Element::COMPONENTS == 2, "only complex tensors can be multiplied by i") };
        let conjugate = self.conj();
        Self::from_parts(|c| conjugate.part(c ^ 1))
    }

    /// The transpose of every level.
    #[inline(always)]
    pub fn transpose(self) -> Value<S::Transposed, L> {
        let mut transpose = Value::<S::Transposed, L>::zero();
        for position in 0..S::ELEMENTS {
            transpose.elements_mut()[S::transposed_position(position)] = self.elements()[position];
        }
        transpose
    }

    /// The conjugate transpose.
    #[inline(always)]
    pub fn adjoint(self) -> Value<S::Transposed, L> {
        self.conj().transpose()
    }

    /// Σ conj(selfᵢ)·otherᵢ over all entries.
    #[inline(always)]
    pub fn dot(self, other: Self) -> Value<S::Element, L> {
        let mut sum = self.elements()[0].conj() * other.elements()[0];
        for i in 1..S::ELEMENTS {
            sum = self.elements()[i].conj().mul_add(other.elements()[i], sum);
        }
        sum
    }

    /// The real part of [`dot`](Self::dot), at half its cost.
    #[inline(always)]
    pub fn real_dot(self, other: Self) -> Value<S::Primitive, L> {
        Self::enter(
            #[inline(always)]
            || {
                let mut sum = L::multiply::<S::Primitive>(self.part(0), other.part(0));
                for c in 1..S::COMPONENTS {
                    sum = L::multiply_add::<S::Primitive>(self.part(c), other.part(c), sum);
                }
                Value(sum)
            },
        )
    }

    /// The sum of the squared magnitudes of all entries.
    #[inline(always)]
    pub fn norm_sqr(self) -> Value<S::Primitive, L> {
        self.real_dot(self)
    }
}

impl<S: Square, L: Lanes> Value<S, L> {
    /// The identity matrix, or the number 1.
    #[inline(always)]
    pub fn identity() -> Self {
        let one = Value::from_re_im(Value::literal(1.0), Value::zero());
        let mut identity = Self::zero();
        for position in 0..S::ELEMENTS {
            if S::on_diagonal(position) {
                identity.elements_mut()[position] = one;
            }
        }
        identity
    }

    /// The trace over every level.
    #[inline(always)]
    pub fn trace(self) -> Value<S::Element, L> {
        let mut sum = self.elements()[0];
        for position in 1..S::ELEMENTS {
            if S::on_diagonal(position) {
                sum += self.elements()[position];
            }
        }
        sum
    }
}

impl<X: Element, const N: usize, L: Lanes> Value<SiteVector<X, N>, L> {
    /// The matrix selfᵢ·conj(otherⱼ).
    #[inline(always)]
    pub fn outer<const M: usize>(
        self,
        other: Value<SiteVector<X, M>, L>,
    ) -> Value<Matrix<X, N, M>, L> {
        let mut product = Value::<Matrix<X, N, M>, L>::zero();
        for i in 0..N {
            for j in 0..M {
                product[(i, j)] = self[i] * other[j].conj();
            }
        }
        product
    }
}

impl<X: Element, const N: usize, L: Lanes> Value<Matrix<X, N, N>, L> {
    /// The determinant, by Bird's method: it needs neither pivots nor divisions, so it suits
    /// lanes and integers. Like the cofactor formula, it is meant for small matrices.
    #[inline(always)]
    pub fn determinant(self) -> Value<X, L> {
        let mut product = self;
        for _ in 1..N {
            // Keep the upper triangle; the diagonal becomes minus the sum of the entries below.
            let (mut next, mut below) = (Self::zero(), Value::zero());
            for i in (0..N).rev() {
                for j in 0..N {
                    next[(i, j)] = below * self[(i, j)];
                    for k in i + 1..N {
                        next[(i, j)] = product[(i, k)].mul_add(self[(k, j)], next[(i, j)]);
                    }
                }
                below -= product[(i, i)];
            }
            product = next;
        }
        if N.is_multiple_of(2) { -product[(0, 0)] } else { product[(0, 0)] }
    }
}
