//! Launches one elementwise kernel on arrays of either layout.

use crate::array::Rows;
use crate::kernel::Argument;
use crate::{Context, Element, Kernel, Layout, Result};

impl Context {
    /// Launches the form of `kernel` whose packing suits `layout`. For a real or an integer `T`
    /// the two forms are one.
    #[inline]
    pub(super) fn elementwise<T: Element, K, A>(
        &self,
        kernel: K,
        layout: Layout,
        arguments: A,
    ) -> Result<()>
    where
        K: Kernel<(T, Rows)> + Kernel<(T, T::Packing)>,
        A: Argument<<K as Kernel<(T, Rows)>>::Parameters>
            + Argument<<K as Kernel<(T, T::Packing)>>::Parameters>,
    {
        match layout {
            Layout::Plain { .. } => self.launch::<(T, T::Packing), K>(&kernel, arguments),
            Layout::Aosoa { .. } => self.launch::<(T, Rows), K>(&kernel, arguments),
        }
    }
}
