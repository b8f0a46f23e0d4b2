//! The values that a kernel computes with.

mod algebra;
mod functions;
mod integer;
mod mask;
mod operators;

use std::ops::{Index, IndexMut};

use crate::lanes::Single;
use crate::{Each, Lanes, Matrix, Primitive, Real, SiteVector, Tensor};
pub use mask::Mask;

/// A tensor `S` at each of the sites in the lanes `L`.
///
/// Values have the arithmetic of their tensors, but no truth: a condition on one is a [`Mask`],
/// which [selects](Mask::select) between two values.
#[repr(transparent)]
pub struct Value<S: Tensor, L: Lanes>(S::Parts<L::Register<S::Primitive>>);

impl<S: Tensor, L: Lanes> Copy for Value<S, L> {}
impl<S: Tensor, L: Lanes> Clone for Value<S, L> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Tensor, L: Lanes> Value<S, L> {
    /// The same tensor at every site. It is compiled into device code, so pass anything that
    /// changes between launches as a [`Param`](crate::kernel::Param).
    #[inline(always)]
    pub fn constant(tensor: S) -> Self {
        let parts: &[S::Primitive] = bytemuck::must_cast_slice(std::slice::from_ref(&tensor));
        Self::map_parts(
            #[inline(always)]
            |c| L::constant(parts[c]),
        )
    }

    /// Zero at every site.
    #[inline(always)]
    pub fn zero() -> Self {
        // SAFETY: a register is plain data. The tracer keeps node 0 for the zero of every type.
        unsafe { std::mem::zeroed() }
    }

    /// The same tensor in another precision.
    #[inline(always)]
    pub fn with<R: Real>(self) -> Value<S::With<R>, L> {
        self.convert()
    }

    /// Converts each primitive, as `as` does, to that of a tensor with as many components. This
    /// is how a storage type becomes a compute type, and back.
    #[inline(always)]
    pub fn convert<T: Tensor>(self) -> Value<T, L> {
        const { assert!(S::COMPONENTS == T::COMPONENTS, "the two tensors differ in size") };
        Value::from_parts(
            #[inline(always)]
            |c| L::cast::<S::Primitive, T::Primitive>(self.part(c)),
        )
    }

    /// Has the host compute this value here. It changes no result.
    ///
    /// In a long sum over neighbours the compiler tends to load them all first, and then memory
    /// and arithmetic no longer overlap. Settling the sum after each term prevents that.
    #[inline(always)]
    pub fn settle(&self) {
        Self::enter(
            #[inline(always)]
            || {
                for c in 0..S::COMPONENTS {
                    L::settle::<S::Primitive>(self.part(c));
                }
            },
        );
    }

    /// Marks this as acting on each entry of a vector; see [`Each`].
    #[inline(always)]
    pub fn each(self) -> Value<Each<S>, L> {
        Value(self.0)
    }

    /// The real, complex or integer entries, in row-major order.
    #[inline(always)]
    pub fn elements(&self) -> &[Value<S::Element, L>] {
        // SAFETY: a value is its elements' registers, one after the other.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), S::ELEMENTS) }
    }

    /// The entries, to change.
    #[inline(always)]
    pub fn elements_mut(&mut self) -> &mut [Value<S::Element, L>] {
        // SAFETY: as in `elements`.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::from_mut(self).cast(), S::ELEMENTS) }
    }

    #[inline(always)]
    pub(crate) fn part(&self, component: usize) -> L::Register<S::Primitive> {
        assert!(component < S::COMPONENTS);
        // SAFETY: a value is an array of `COMPONENTS` registers.
        unsafe { *std::ptr::from_ref(self).cast::<L::Register<S::Primitive>>().add(component) }
    }

    #[inline(always)]
    pub(crate) fn set_part(&mut self, component: usize, part: L::Register<S::Primitive>) {
        assert!(component < S::COMPONENTS);
        // SAFETY: as in `part`.
        unsafe {
            *std::ptr::from_mut(self).cast::<L::Register<S::Primitive>>().add(component) = part
        }
    }

    #[inline(always)]
    pub(crate) fn from_parts(part: impl Fn(usize) -> L::Register<S::Primitive>) -> Self {
        let mut value = Self::zero();
        let mut component = 0;
        while component < S::COMPONENTS {
            value.set_part(component, part(component));
            component += 1;
        }
        value
    }

    /// [`Self::from_parts`] with the instruction set enabled.
    ///
    /// Each type of closure becomes one function, which the compiler inlines only if it is small.
    /// So an operation is passed as a closure of its own, and never as a run-time value.
    #[inline(always)]
    fn map_parts(part: impl Fn(usize) -> L::Register<S::Primitive>) -> Self {
        Self::enter(
            #[inline(always)]
            || Self::from_parts(part),
        )
    }

    /// Runs operations on this tensor's registers. Those of integers are plain code, which needs
    /// no instruction set, and looks too long to inline until it has been vectorised.
    #[inline(always)]
    pub(crate) fn enter<T>(code: impl FnOnce() -> T) -> T {
        if const { S::Primitive::TYPE.is_real() } { L::enter(code) } else { code() }
    }
}

impl<P: Primitive, L: Lanes> Value<P, L> {
    /// A literal such as `0.5`, rounded to `P`.
    #[inline(always)]
    pub fn literal(number: f64) -> Self {
        Self::constant(number.cast())
    }

    /// Converts as `as` does: floats round, integers wrap, and floats saturate into integers.
    #[inline(always)]
    pub fn cast<Q: Primitive>(self) -> Value<Q, L> {
        self.convert()
    }
}

impl<S: Tensor> Value<S, Single> {
    #[inline(always)]
    pub(crate) fn into_plain(self) -> S {
        const { assert!(size_of::<Self>() == size_of::<S>()) };
        // SAFETY: with one lane a register is its primitive, and `S` is plain data.
        unsafe { std::mem::transmute_copy(&self) }
    }
}

impl<E: Tensor, L: Lanes> Value<Each<E>, L> {
    #[inline(always)]
    pub(crate) fn inner(&self) -> &Value<E, L> {
        // SAFETY: both wrap the same parts.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }
}

impl<E: Tensor, const N: usize, L: Lanes> Value<SiteVector<E, N>, L> {
    /// The entries of the vector.
    #[inline(always)]
    pub fn entries(&self) -> &[Value<E, L>; N] {
        // SAFETY: the parts of a vector are an array of the parts of its entries.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// The entries, to change.
    #[inline(always)]
    pub fn entries_mut(&mut self) -> &mut [Value<E, L>; N] {
        // SAFETY: as in `entries`.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }
}

impl<E: Tensor, const N: usize, const M: usize, L: Lanes> Value<Matrix<E, N, M>, L> {
    /// The rows of the matrix.
    #[inline(always)]
    pub fn rows(&self) -> &[[Value<E, L>; M]; N] {
        // SAFETY: the parts of a matrix are rows of the parts of its entries.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// The rows, to change.
    #[inline(always)]
    pub fn rows_mut(&mut self) -> &mut [[Value<E, L>; M]; N] {
        // SAFETY: as in `rows`.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }
}

impl<E: Tensor, const N: usize, L: Lanes> From<[Value<E, L>; N]> for Value<SiteVector<E, N>, L> {
    #[inline(always)]
    fn from(entries: [Value<E, L>; N]) -> Self {
        let mut vector = Self::zero();
        *vector.entries_mut() = entries;
        vector
    }
}

impl<E: Tensor, const N: usize, const M: usize, L: Lanes> From<[[Value<E, L>; M]; N]>
    for Value<Matrix<E, N, M>, L>
{
    #[inline(always)]
    fn from(rows: [[Value<E, L>; M]; N]) -> Self {
        let mut matrix = Self::zero();
        *matrix.rows_mut() = rows;
        matrix
    }
}

impl<E: Tensor, const N: usize, L: Lanes> Index<usize> for Value<SiteVector<E, N>, L> {
    type Output = Value<E, L>;

    #[inline(always)]
    fn index(&self, index: usize) -> &Value<E, L> {
        &self.entries()[index]
    }
}

impl<E: Tensor, const N: usize, L: Lanes> IndexMut<usize> for Value<SiteVector<E, N>, L> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut Value<E, L> {
        &mut self.entries_mut()[index]
    }
}

impl<E: Tensor, const N: usize, const M: usize, L: Lanes> Index<(usize, usize)>
    for Value<Matrix<E, N, M>, L>
{
    type Output = Value<E, L>;

    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &Value<E, L> {
        &self.rows()[row][column]
    }
}

impl<E: Tensor, const N: usize, const M: usize, L: Lanes> IndexMut<(usize, usize)>
    for Value<Matrix<E, N, M>, L>
{
    #[inline(always)]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Value<E, L> {
        &mut self.rows_mut()[row][column]
    }
}
