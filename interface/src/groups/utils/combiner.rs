//! How a stored value meets the one that is there.

use crate::number::Reduction;
use crate::{Element, Error, Primitive, Result};

/// How a scatter, a section or an unpacked face changes an element of its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combiner {
    /// It becomes the new value; among several, the last.
    Replace,
    /// The new values are added to it. Integers wrap.
    Add,
    /// It becomes the least of itself and the new values, or a NaN if there is one.
    Min,
    /// It becomes the greatest of them, or a NaN if there is one.
    Max,
}

impl Combiner {
    pub(super) fn check<T: Element>(self) -> Result<()> {
        check_defined::<T>(self, T::COMPONENTS == 1 || matches!(self, Self::Replace | Self::Add))
    }

    #[inline(always)]
    pub(super) fn reduction(self) -> Option<Reduction> {
        match self {
            Self::Replace => None,
            Self::Add => Some(Reduction::Sum),
            Self::Min => Some(Reduction::Min),
            Self::Max => Some(Reduction::Max),
        }
    }

    #[inline(always)]
    pub(super) fn combine_part<P: Primitive>(self, old: P, new: P) -> P {
        self.reduction().map_or(new, |op| op.combine(old, new))
    }

    #[inline(always)]
    pub(super) fn combine<T: Element>(self, mut old: T, new: T) -> T {
        let olds: &mut [T::Primitive] =
            bytemuck::must_cast_slice_mut(std::slice::from_mut(&mut old));
        let news: &[T::Primitive] = bytemuck::must_cast_slice(std::slice::from_ref(&new));
        for part in 0..T::COMPONENTS {
            olds[part] = self.combine_part(olds[part], news[part]);
        }
        old
    }
}

/// Fails, unless an operation has a meaning for `T`.
pub(super) fn check_defined<T: Element>(
    operation: impl std::fmt::Debug,
    is_defined: bool,
) -> Result<()> {
    if is_defined {
        return Ok(());
    }
    Err(Error::invalid(format_args!("{operation:?} is not defined for {}", T::NAME)))
}
