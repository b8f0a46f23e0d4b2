//! How data is spread over ranks: the communicator, distributions and lattice geometry.

mod communicator;
mod distribution;
mod lattice;
mod stencil;

pub use communicator::Communicator;
pub use distribution::Distribution;
pub use lattice::Lattice;
pub use stencil::LatticeStencil;

use relama_interface::array::{Packing, Space};
use relama_interface::{Element, Layout, Tensor};

/// What the sites of distributed data stand for: a [`Distribution`] of indexes or a [`Lattice`].
pub trait Geometry: Space + Clone + PartialEq {
    /// How arrays of `T` on it are packed.
    type Packing<T: Element>: Packing;

    /// The ranks that share it.
    fn communicator(&self) -> &Communicator;

    /// The layout of this rank's array of tensors `S`.
    fn layout<S: Tensor>(&self) -> Layout;

    /// The global number of one of this rank's sites.
    fn global_index(&self, site: usize) -> u64;
}

/// [`Space::conforms`] for a geometry.
fn is_same<G: Geometry>(geometry: &G, other: &dyn Space) -> bool {
    (other as &dyn std::any::Any).downcast_ref() == Some(geometry)
}
