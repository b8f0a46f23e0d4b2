//! What can be asked of a matrix: entries, rows, columns, norms and symmetry.

use super::assembly::add;
use super::blocks::HostRows;
use super::{SparseMatrix, check_index, check_position, magnitude};
use crate::groups::CsrView;
use crate::ranks::Partial;
use crate::{Diagonal, Distribution, Error, Geometry, Primitive, Result, Scalar, Vector};

impl<T: Scalar> SparseMatrix<T> {
    /// One entry, on every rank. It is zero if it is not stored.
    pub fn get(&self, row: u64, column: u64) -> Result<T> {
        check_position([self.rows(), self.columns()], row, column)?;
        let rows = HostRows::agreed(self)?;
        self.communicator()
            .sum(self.rows.local_index(row).map_or(T::zero(), |row| rows.get(row, column)))
    }

    /// One row, distributed as the columns are.
    pub fn row(&self, row: u64) -> Result<Vector<T>> {
        check_index("row", row, self.rows())?;
        let (rows, mut vector) =
            (HostRows::agreed(self)?, Vector::zeros(&self.columns, &self.context)?);
        let own = self.rows.local_index(row).into_iter().flat_map(|row| rows.global(row));
        let (columns, values): (Vec<_>, Vec<_>) = own.unzip();
        vector.scatter(&columns, &values, add).map(|()| vector)
    }

    /// One column, distributed as the rows are.
    pub fn column(&self, column: u64) -> Result<Vector<T>> {
        check_index("column", column, self.columns())?;
        let rows = HostRows::agreed(self)?;
        Vector::from_sites(&self.rows, &self.context, |row| rows.get(row, column))
    }

    /// The square root of the sum of the squared magnitudes.
    pub fn norm_frobenius(&self) -> Result<T::Real> {
        let nrm2 = self.context.interface().blas1.nrm2::<T>();
        let add = |sum: f64, block: &crate::groups::Csr<T>| {
            Ok(sum.hypot(nrm2.call(&nrm2.read(block.values())?)?.cast()))
        };
        let own = self.communicator().agree(self.blocks().try_fold(0.0, add))?;
        self.communicator().reduce(Partial::norm(own))
    }

    /// The greatest magnitude of an entry, or a NaN if there is one.
    pub fn norm_max(&self) -> Result<T::Real> {
        let (amax, ranks) = (self.context.interface().blas1.amax::<T>(), self.communicator());
        self.blocks().try_fold(T::Real::default(), |most, block| {
            let own =
                ranks.agree(amax.read(block.values()).and_then(|values| amax.call(&values)))?;
            ranks.reduce(Partial::max(most).merge(Partial::max(own)))
        })
    }

    /// The greatest sum of the magnitudes in a row.
    pub fn norm_inf(&self) -> Result<T::Real> {
        let rows = HostRows::agreed(self)?;
        let (len, mut greatest) = (self.rows.local_len(), Partial::max(0.0_f64));
        let sum = |row| {
            let mut sum = 0.0;
            rows.visit(row, |_, value| sum += magnitude(value));
            sum
        };
        // A NaN wins.
        let larger = |a: f64, b: f64| if a > b || a.is_nan() { a } else { b };
        for most in self.context.map_ranges(len, 4096, |own| own.map(sum).fold(0.0, larger)) {
            greatest = greatest.merge(Partial::max(most));
        }
        self.communicator().reduce(greatest)
    }

    /// The greatest sum of the magnitudes in a column.
    pub fn norm_l1(&self) -> Result<T::Real> {
        let (rows, host) = (HostRows::agreed(self)?, self.context.host_context());
        let add_up = |block: CsrView<'_, T>, sums: &mut [f64]| {
            block
                .indexes
                .iter()
                .zip(block.values)
                .for_each(|(&j, &value)| sums[j as usize] += magnitude(value));
        };
        let (mut sums, mut foreign) =
            (Vector::zeros(&self.columns, host)?, vec![0.0; rows.slots().len()]);
        add_up(rows.local, sums.local_mut()?);
        rows.remote.into_iter().for_each(|(block, _)| add_up(block, &mut foreign));
        sums.scatter(rows.slots(), &foreign, add)?;
        Ok(sums.norm_max()?.cast())
    }

    /// Whether the matrix is square and each |aᵢⱼ − conj(aⱼᵢ)| is at most `tolerance` times the
    /// larger of the two.
    pub fn is_hermitian(&self, tolerance: f64) -> Result<bool> {
        self.equals_image([tolerance, 0.0], true)
    }

    /// Whether it is Hermitian but for the rounding of its assembly.
    pub(crate) fn is_nearly_hermitian(&self) -> Result<bool> {
        self.equals_image(
            if size_of::<T::Real>() == 4 { [1e-5, 1e-6] } else { [1e-10, 1e-14] },
            true,
        )
    }

    /// The same as [`is_hermitian`](Self::is_hermitian), without the conjugate.
    pub fn is_symmetric(&self, tolerance: f64) -> Result<bool> {
        self.equals_image([tolerance, 0.0], false)
    }

    /// A pair may differ by a share of the larger, or by a second share of each one's diagonal entry.
    fn equals_image(&self, tolerance: [f64; 2], conjugates: bool) -> Result<bool> {
        if self.rows() != self.columns() {
            return Ok(false);
        } else if self.rows != self.columns {
            return self.redistributed(&self.rows, &self.rows)?.equals_image(tolerance, conjugates);
        }
        let (ranks, rows) = (self.communicator(), HostRows::agreed(self)?);
        let matches = |row: usize, value: T, image: T| {
            let (value, image) =
                (value.widen(), if conjugates { image.conjugate() } else { image }.widen());
            let diagonal = || rows.get(row, self.rows.global_index(row)).widen().norm();
            value == image
                || (value - image).norm() <= tolerance[0] * value.norm().max(image.norm())
                || (value - image).norm() <= tolerance[1] * diagonal()
        };
        let (local, len) = (rows.local, self.rows.local_len());
        let image = |row: usize, column: u32| {
            local.find(column as usize, row as u32).map_or(T::zero(), |at| local.values[at])
        };
        let is_mirrored =
            |row| local.row(row).all(|(column, value)| matches(row, value, image(row, column)));
        let mut is_equal =
            self.context.map_ranges(len, 4096, |mut own| own.all(is_mirrored)).all(|is| is);
        if ranks.size() > 1 {
            // An entry in another rank's column is compared by the rank that has its image.
            let images = Self::assemble(
                &self.rows,
                &self.rows,
                self.remote_images(false)?,
                add,
                &self.context,
            )?;
            let images = HostRows::agreed(&images)?;
            is_equal &= (0..len).all(|row| {
                images.global(row).all(|(column, image)| matches(row, rows.get(row, column), image))
            });
        }
        Ok(ranks.min(u32::from(is_equal))? == 1)
    }
}

impl<T: Scalar> Diagonal<T, Distribution> for SparseMatrix<T> {
    fn diagonal(&self) -> Result<Vector<T>> {
        if self.rows() != self.columns() {
            return Err(Error::shape("a square matrix", self));
        } else if self.rows != self.columns {
            let rows = HostRows::agreed(self)?;
            let entry = |row| rows.get(row, self.rows.global_index(row));
            return Vector::from_sites(&self.rows, &self.context, entry);
        }
        // It is picked out where the values are, so that they need not move.
        let own = self.local.diagonal(&self.local.values().valid_context());
        Vector::from_array(&self.rows, self.communicator().agree(own)?, &self.context)
    }
}
