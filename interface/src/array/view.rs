//! Arrays as kernel arguments.

use std::any::Any;
use std::fmt::Display;
use std::marker::PhantomData;

use super::{LatticeArray, RawArray, Rows};
use crate::ranks::Transport;
use crate::{Context, Element, Tensor};

/// What the sites of a vector or a field stand for. All arguments of a launch must agree on it.
pub trait Space: Any + Display + Send + Sync {
    /// Whether site `i` means the same in both.
    fn conforms(&self, other: &dyn Space) -> bool;

    /// The ranks that a reduction runs over, unless this rank's own result will do.
    fn transport(&self) -> Option<&dyn Transport>;
}

/// An array seen as tensors `S` with the packing `P`, for a kernel to read.
///
/// `S` is either a whole site or a part of one, such as an element. In the second case a kernel visits
/// every part of every site, which is how one elementwise kernel serves all fields. A launch checks
/// the view against the array's layout.
pub struct View<'a, S, P = Rows> {
    pub(crate) array: &'a RawArray,
    pub(crate) home: Option<(&'a Context, &'a dyn Space)>,
    shape: PhantomData<(S, P)>,
}

/// A [`View`] for a kernel to write.
pub struct ViewMut<'a, S, P = Rows>(pub(crate) View<'a, S, P>);

impl<S, P> Copy for View<'_, S, P> {}
impl<S, P> Clone for View<'_, S, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Element> LatticeArray<T> {
    /// The array as an input of a kernel.
    #[inline]
    pub fn view<S: Tensor<Element = T>, P>(&self) -> View<'_, S, P> {
        View::of(&self.raw)
    }

    /// The array as an output of a kernel.
    #[inline]
    pub fn view_mut<S: Tensor<Element = T>, P>(&mut self) -> ViewMut<'_, S, P> {
        ViewMut(self.view())
    }
}

impl<'a, S, P> View<'a, S, P> {
    /// The array's elements are those of `S`.
    #[inline]
    pub(crate) fn of(array: &'a RawArray) -> Self {
        Self { array, home: None, shape: PhantomData }
    }

    /// Says where a launch runs unless told otherwise, and what the sites stand for.
    #[inline]
    pub fn at_home(self, context: &'a Context, space: &'a dyn Space) -> Self {
        Self { home: Some((context, space)), ..self }
    }
}

impl<'a, S, P> ViewMut<'a, S, P> {
    /// See [`View::at_home`].
    #[inline]
    pub fn at_home(self, context: &'a Context, space: &'a dyn Space) -> Self {
        Self(self.0.at_home(context, space))
    }
}
