//! Lattice files: SciDAC, ILDG, ETMC, NERSC, MILC, openQCD and NumPy, as each rank's plain numbers.
//!
//! `relama::LatticeReader` and `relama::ScidacWriter` give the same files as fields.

mod losses;
pub(crate) mod milc;
pub(crate) mod nersc;
mod numpy;
pub(crate) mod openqcd;
mod reader;
mod scidac;
mod site_type;
pub(crate) mod xml;

pub use crate::sites::{Checksum, Sites};
pub use nersc::{NerscHeader, NerscKeys, write_nersc};
pub use numpy::write_npy;
pub use reader::{Bare, Integrity, Reader, Stated, StoredField};
pub use scidac::Writer;
pub use site_type::SiteType;
pub use xml::UserXml;
