//! The kernel language: code for one site, written once for every context.
//!
//! A [`Kernel`] names its parameters in a type, and a launch supplies matching arguments:
//!
//! | parameter | argument | in the kernel |
//! |---|---|---|
//! | [`In<S>`] | a field or vector, by `&` | [`Site::get`] |
//! | [`Out<S>`] | the same, by `&mut`; no data moves | [`Site::set`] |
//! | [`InOut<S>`] | the same, by `&mut` | both |
//! | [`Around<S>`] | a field with a stencil | [`Site::neighbour`] |
//! | [`Table<T>`] | a plain array, by `&` | [`Site::look_up`] |
//! | [`Param<S>`] | a plain value | [`Site::get`] |
//! | [`Uniform<T>`] | a [`DeviceScalar`](crate::DeviceScalar) | [`Site::get`] |
//! | [`Sum<S>`], [`Min<P>`], [`Max<P>`] | a plain value by `&mut`, or a device scalar | [`Site::reduce`] |
//!
//! Parameters group into arrays and into tuples of up to eight, which nest. An `Option` of a
//! parameter takes an `Option` of its argument, and each choice is compiled by itself.

mod arguments;
mod bindings;
mod collective;
mod cursor;
mod device;
mod domain;
mod exact;
mod host;
mod launch;
mod neighbours;
mod order;
mod parameters;
mod several;
mod site;
mod slots;
mod steps;
mod tuples;

use crate::{Lanes, Result};
pub use arguments::Argument;
pub(crate) use arguments::Stored;
pub use bindings::Bindings;
pub(crate) use collective::Pass;
pub(crate) use cursor::Neighbours;
pub(crate) use device::DeviceArguments;
pub(crate) use host::{chunk_cost, with_words};
pub(crate) use neighbours::{CLASS_ROW, READS_HALO};
pub use neighbours::{NeighbourMap, Neighbourhood};
pub use order::Layers;
pub(crate) use parameters::Phase;
pub use parameters::{
    Adding, Around, Combine, Greatest, In, InOut, Least, Max, Min, Out, Param, Parameters, Sites,
    Sum, Table, Total, Uniform,
};
pub use site::{Readable, Site};
pub(crate) use slots::{Accumulator, Binder, Place, Role, Signature, Slot};

/// What to do at each site.
///
/// `T` only carries the implementation's type parameters, such as the precision.
///
/// A kernel's value holds what shapes its code, such as a direction: each distinct value is traced
/// and compiled once. It cannot hold a borrowed field (it is `'static`) or a float (it is `Eq`),
/// so data and scalars can only arrive as arguments, and none can be forgotten. The body must
/// depend on nothing else.
///
/// Mark [`site`](Self::site) and its helpers `#[inline(always)]`; they are right without that, but
/// slower on the host.
pub trait Kernel<T: 'static = ()>: Clone + Eq + Send + Sync + 'static {
    /// The parameters.
    type Parameters: Parameters;

    /// Whether it is meant for devices. The host then runs it on its portable instruction set
    /// alone, which takes a third of the time to compile.
    const IS_FOR_DEVICES: bool = false;

    /// Computes the sites in the lanes `L`.
    fn site<L: Lanes>(&self, site: &Site<L>, parameters: &Self::Parameters);

    /// Runs at every site, on the context of the first field or vector among the arguments.
    /// [`Context::launch`](crate::Context::launch) names another.
    #[inline]
    fn launch(&self, arguments: impl Argument<Self::Parameters>) -> Result<()> {
        launch::launch(None, self, arguments)
    }
}
