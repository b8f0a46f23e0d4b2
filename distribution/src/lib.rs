//! How data is spread over ranks: the communicator, distributions, lattices and plans.

mod communicator;
mod distribution;
mod grid;
mod lattice;
mod plan;
mod runs;
mod stencil;

pub use communicator::{Communication, Communicator, FileAccess, SharedFile};
pub use distribution::Distribution;
pub use lattice::{Border, Lattice, LatticeSites, Parity, Sublattice};
#[cfg(feature = "mpi")]
pub use mpi;
pub use plan::{Owner, Plan};
pub use runs::Delivery;
pub use stencil::LatticeStencil;

use relama_interface::array::{Packing, Space};
use relama_interface::{Element, Layout, Tensor};

/// What the sites of distributed data stand for: a [`Distribution`] of indexes or a [`Lattice`].
///
/// Two are equal if they put the same sites on the same ranks, and all ranks agree on that.
pub trait Geometry: Space + Clone + PartialEq {
    /// How arrays of `T` on it are packed.
    type Packing<T: Element>: Packing;

    /// The ranks among which its sites are shared out.
    fn communicator(&self) -> &Communicator;

    /// The number of sites on all ranks.
    fn global_len(&self) -> u64;

    /// The layout of this rank's array of tensors `S`.
    fn layout<S: Tensor>(&self) -> Layout;

    /// The global number of one of this rank's sites. It rises with the site.
    fn global_index(&self, site: usize) -> u64;
}

/// [`Space::conforms`] for a geometry.
fn is_same<G: Geometry>(geometry: &G, other: &dyn Space) -> bool {
    (other as &dyn std::any::Any).downcast_ref() == Some(geometry)
}
