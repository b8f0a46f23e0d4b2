//! What the LU factors of a dense matrix give: solves, the inverse and the determinant.

use super::view::check_whole;
use super::{DenseMatrix, DenseView};
use crate::groups::{Dimensions, Op};
use crate::{
    Complex, Context, Distribution, Error, LatticeArray, Operator, Result, Scalar, Vector,
};

/// The factors P·A = L·U of a square matrix. As an [`Operator`] it is A⁻¹.
#[derive(Debug)]
pub struct Lu<T: Scalar> {
    factors: DenseMatrix<T>,
    order: LatticeArray<u32>,
}

impl<T: Scalar> DenseMatrix<T> {
    /// The factors, with partial pivoting, or [`Error::Singular`]. A device falls back to the host
    /// for this, but not for the solves.
    pub fn lu(&self) -> Result<Lu<T>> {
        let lu = self.context.interface().blas3.lu();
        let mut order = LatticeArray::zeros(self.dimensions.order()?, lu.context())?;
        let mut factors = self.try_clone()?;
        let dimensions = factors.dimensions;
        lu.call(&mut lu.write(&mut factors.array)?, dimensions, &mut lu.write_only(&mut order)?)?;
        Ok(Lu { factors, order })
    }

    /// A⁻¹, or [`Error::Singular`]. A device falls back to the host.
    pub fn inverse(&self) -> Result<Self> {
        let (inverse, mut matrix) = (self.context.interface().blas3.inverse(), self.try_clone()?);
        let dimensions = matrix.dimensions;
        inverse.call(&mut inverse.write(&mut matrix.array)?, dimensions)?;
        Ok(matrix)
    }

    /// The determinant, which is 0 if [`lu`](Self::lu) finds the matrix singular.
    pub fn determinant(&self) -> Result<T> {
        match self.lu() {
            Err(Error::Singular { .. }) => Ok(T::zero()),
            factors => factors?.determinant(),
        }
    }
}

impl<T: Scalar> Lu<T> {
    /// L below the diagonal, whose own diagonal is ones, and U on and above it.
    pub fn factors(&self) -> &DenseMatrix<T> {
        &self.factors
    }

    /// Row i of P·A is row `order[i]` of A.
    pub fn row_order(&self) -> Result<&[u32]> {
        self.order.as_slice()
    }

    /// x = A⁻¹·b, on x's context.
    pub fn solve(&self, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        check_whole(b).and(check_whole(x))?;
        let (from, to) =
            (Dimensions::new(b.array().len(), 1)?, Dimensions::new(x.array().len(), 1)?);
        self.solve_arrays(&x.context().clone(), (from, b.array(), Op::None), to, x.array_mut())
    }

    /// A⁻¹·B, as a new matrix.
    pub fn solve_matrix<'a>(&self, b: impl Into<DenseView<'a, T>>) -> Result<DenseMatrix<T>> {
        let (b, context) = (b.into(), &self.factors.context);
        let mut x = DenseMatrix::zeros(b.rows(), b.columns(), context)?;
        self.solve_arrays(
            context,
            (b.matrix.dimensions, &b.matrix.array, b.op),
            x.dimensions,
            &mut x.array,
        )?;
        Ok(x)
    }

    fn solve_arrays(
        &self,
        context: &Context,
        (from, b, op): (Dimensions, &LatticeArray<T>, Op),
        to: Dimensions,
        x: &mut LatticeArray<T>,
    ) -> Result<()> {
        let solve = context.interface().blas3.lu_solve();
        let (factors, order, b) =
            (solve.read(&self.factors.array)?, solve.read(&self.order)?, solve.read(b)?);
        let factors = self.factors.view().operand(&factors);
        solve.call(factors, &order, from.of(&b, op), &mut solve.write_only(x)?, to)
    }

    /// The determinant of A. It overflows or vanishes only where the result does.
    pub fn determinant(&self) -> Result<T> {
        let (mut order, mut product, mut exponent) =
            (self.row_order()?.to_vec(), Complex::<f64>::ONE, 0);
        let mut normalise = |z: Complex<f64>| {
            let power = z.re.abs().max(z.im.abs()).log2().floor() as i32;
            exponent += power;
            z * 2_f64.powi(-power / 2) * 2_f64.powi(power / 2 - power)
        };
        for row in 0..order.len() {
            let pivot = normalise(self.factors.get(row, row)?.widen());
            product = normalise(product * pivot);
            while order[row] as usize != row {
                let place = order[row] as usize;
                order.swap(row, place);
                product = -product;
            }
        }
        // Each factor is finite, so a part that is 0 stays so.
        let exponent = exponent.clamp(-2000, 2000);
        let product = product * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2);
        Ok(T::narrow(product))
    }
}

impl<T: Scalar> Operator<T, Distribution> for Lu<T> {
    fn apply(&self, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        self.solve(b, x)
    }
}
