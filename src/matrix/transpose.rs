//! The transpose and the adjoint, on the host.

use super::SparseMatrix;
use super::assembly::add;
use super::blocks::HostRows;
use crate::{Geometry, Result, Scalar};

impl<T: Scalar> SparseMatrix<T> {
    /// Aᵀ, whose rows are distributed as the columns of A are.
    pub fn transpose(&self) -> Result<Self> {
        self.mirrored(false)
    }

    /// Aᴴ, in the same way.
    pub fn adjoint(&self) -> Result<Self> {
        self.mirrored(true)
    }

    pub(super) fn mirrored(&self, conjugates: bool) -> Result<Self> {
        let (rows, columns) = (&self.columns, &self.rows);
        let local = self.communicator().agree(self.local.transpose(conjugates))?;
        // The images of the entries in other ranks' columns lie in other ranks' columns too.
        let remote = match self.remote {
            Some(_) => {
                Self::assemble(rows, columns, self.remote_images(conjugates)?, add, &self.context)?
                    .remote
            }
            None => None,
        };
        Self::from_blocks(local, remote, rows, columns, &self.context)
    }

    /// The entries of the remote block as global (column, row, value).
    pub(super) fn remote_images(&self, conjugates: bool) -> Result<Vec<(u64, u64, T)>> {
        let mut images = Vec::new();
        if let Some((block, columns)) = HostRows::agreed(self)?.remote {
            for row in 0..self.rows.local_len() {
                images.extend(block.row(row).map(|(slot, value)| {
                    let value = if conjugates { value.conjugate() } else { value };
                    (columns[slot as usize], self.rows.global_index(row), value)
                }));
            }
        }
        Ok(images)
    }
}
