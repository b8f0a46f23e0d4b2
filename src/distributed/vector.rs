//! Dense vectors.

use std::path::Path;

use relama_io::matrix_market;

use super::Distributed;
use crate::{Communicator, Context, Distribution, Element, Geometry, LatticeArray, Result, Scalar};

/// A dense vector, spread over ranks by a [`Distribution`].
pub type Vector<T> = Distributed<T, Distribution>;

impl<T: Element> Vector<T> {
    /// The vector with these values.
    pub fn from_slice(
        values: &[T],
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let distribution = Distribution::block(values.len() as u64, communicator)?;
        Self::from_array(&distribution, LatticeArray::from_slice(values, context)?, context)
    }

    /// The vector whose host copy is this `Vec`, which [`into_vec`](Self::into_vec) gives back.
    pub fn from_vec(
        values: Vec<T>,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let distribution = Distribution::block(values.len() as u64, communicator)?;
        Self::from_array(&distribution, LatticeArray::from_vec(values, context)?, context)
    }

    /// This rank's elements.
    pub fn into_vec(self) -> Result<Vec<T>> {
        self.array.into_vec()
    }

    /// The vector whose element `i` is `element(i)`, computed on the host's threads.
    pub fn from_fn(
        distribution: &Distribution,
        context: &Context,
        element: impl Fn(u64) -> T + Sync,
    ) -> Result<Self> {
        let mut vector = Self::zeros(distribution, context.host_context())?;
        vector
            .array
            .host_sites_mut()?
            .for_each(|site, value| *value = element(distribution.global_index(site)));
        vector.move_to(context)?;
        Ok(vector)
    }

    /// The number of elements on all ranks.
    pub fn len(&self) -> u64 {
        self.geometry.global_len()
    }

    /// Whether there are no elements on any rank.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// This rank's elements, on the host.
    pub fn local(&self) -> Result<&[T]> {
        self.array.as_slice()
    }

    /// This rank's elements, on the host, to change.
    pub fn local_mut(&mut self) -> Result<&mut [T]> {
        self.array.as_mut_slice()
    }
}

impl<T: Scalar> Vector<T> {
    /// Reads a Matrix Market file of one column or one row.
    pub fn read(
        path: impl AsRef<Path>,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        Self::from_matrix_market(matrix_market::Reader::open(path)?, communicator, context)
    }

    /// Reads the rest of a Matrix Market file whose header has been looked at.
    pub fn from_matrix_market(
        reader: matrix_market::Reader,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        // A coordinate file of a few bytes can stand for a vector of any length.
        relama_host::check_available(
            2 * u128::from(reader.rows().max(reader.columns())) * size_of::<T>() as u128,
        )?;
        Self::from_slice(&reader.read_vector()?, communicator, context)
    }

    /// Writes a Matrix Market array. A failure leaves an existing file as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        matrix_market::write_vector(path, self.local()?)
    }
}
