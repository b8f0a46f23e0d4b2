//! Dense matrices on one rank, over the `blas2` and `blas3` groups.

mod lu;
mod view;

use std::fmt;

use crate::groups::{Combiner, Dimensions, Op, Section};
use crate::operator::Diagonal;
use crate::{Communicator, Context, Distribution, LatticeArray, Operator, Result, Scalar, Vector};
pub use lu::Lu;
pub use view::DenseView;

/// A dense matrix that one rank holds whole.
///
/// It belongs to a context, and whatever writes it runs there. Operands that belong to another are
/// copied over when they have changed.
pub struct DenseMatrix<T: Scalar> {
    array: LatticeArray<T>,
    dimensions: Dimensions,
    context: Context,
}

impl<T: Scalar> DenseMatrix<T> {
    /// A column-major matrix of zeros.
    pub fn zeros(rows: usize, columns: usize, context: &Context) -> Result<Self> {
        let dimensions = Dimensions::new(rows, columns)?;
        Self::from_array(dimensions, LatticeArray::zeros(rows * columns, context)?, context)
    }

    /// The identity matrix.
    pub fn identity(rows: usize, context: &Context) -> Result<Self> {
        let (mut matrix, section) =
            (Self::zeros(rows, rows, context)?, context.interface().utils.section());
        let one = LatticeArray::from_slice(&[T::one()], section.context())?;
        let [same, diagonal] =
            [0, rows as isize + 1].map(|step| Section { first: 0, step, len: rows });
        section.call(
            Combiner::Replace,
            &section.read(&one)?,
            same,
            &mut section.write(&mut matrix.array)?,
            diagonal,
        )?;
        Ok(matrix)
    }

    /// The matrix whose entries are `entry(row, column)`, computed on the host's threads.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        context: &Context,
        entry: impl Fn(usize, usize) -> T + Sync,
    ) -> Result<Self> {
        let mut matrix = Self::zeros(rows, columns, context.host_context())?;
        context.for_each_chunk(matrix.as_mut_slice()?, 1 << 14, |chunk, mut free| {
            let (mut top, mut column) = ((chunk << 14) % rows, (chunk << 14) / rows);
            while !free.is_empty() {
                let part = free.split_off_mut(..free.len().min(rows - top)).unwrap_or_default();
                (top..).zip(part).for_each(|(row, own)| *own = entry(row, column));
                (top, column) = (0, column + 1);
            }
        });
        matrix.move_to(context)?;
        Ok(matrix)
    }

    /// Takes over a plain array, in which the matrix lies as `dimensions` say.
    pub fn from_array(
        dimensions: Dimensions,
        array: LatticeArray<T>,
        context: &Context,
    ) -> Result<Self> {
        dimensions.check_array(array.layout())?;
        Ok(Self { array, dimensions, context: context.clone() })
    }

    /// A column-major copy, on the same context.
    pub fn try_clone(&self) -> Result<Self> {
        self.view().to_matrix()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.dimensions.rows()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.dimensions.columns()
    }

    /// Where the matrix lies in its array.
    pub fn dimensions(&self) -> Dimensions {
        self.dimensions
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Hands it to another context, and copies the data there.
    pub fn move_to(&mut self, context: &Context) -> Result<()> {
        self.array.read(context)?;
        self.context = context.clone();
        Ok(())
    }

    /// The array.
    pub fn array(&self) -> &LatticeArray<T> {
        &self.array
    }

    /// The array, to change. Its layout must stay as it is.
    pub fn array_mut(&mut self) -> &mut LatticeArray<T> {
        &mut self.array
    }

    /// The array on the host, from the first entry to the last.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.dimensions.check_array(self.array.layout())?;
        Ok(&self.array.as_slice()?[self.dimensions.span()])
    }

    /// The same, to change.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.dimensions.check_array(self.array.layout())?;
        Ok(&mut self.array.as_mut_slice()?[self.dimensions.span()])
    }

    /// One entry. The first call after a device has written brings the whole matrix to the host.
    pub fn get(&self, row: usize, column: usize) -> Result<T> {
        let index = self.dimensions.index(row, column)? - self.dimensions.span().start;
        Ok(self.as_slice()?[index])
    }

    /// Changes one entry, on the host.
    pub fn set(&mut self, row: usize, column: usize, value: T) -> Result<()> {
        let index = self.dimensions.index(row, column)? - self.dimensions.span().start;
        self.as_mut_slice()?[index] = value;
        Ok(())
    }

    fn view(&self) -> DenseView<'_, T> {
        self.into()
    }

    /// Aᵀ as an operand. Nothing is copied.
    pub fn transpose(&self) -> DenseView<'_, T> {
        DenseView { matrix: self, op: Op::Transpose }
    }

    /// Aᴴ as an operand. Nothing is copied.
    pub fn adjoint(&self) -> DenseView<'_, T> {
        DenseView { matrix: self, op: Op::Adjoint }
    }

    /// y = α·A·x + β·y, on y's context. If β is 0, y is not read.
    pub fn multiply_add(&self, alpha: T, x: &Vector<T>, beta: T, y: &mut Vector<T>) -> Result<()> {
        self.view().multiply_add(alpha, x, beta, y)
    }

    /// A·B, as a new matrix.
    pub fn times<'a>(&self, b: impl Into<DenseView<'a, T>>) -> Result<Self> {
        self.view().times(b)
    }

    /// A + B, as a new matrix.
    pub fn plus<'a>(&self, b: impl Into<DenseView<'a, T>>) -> Result<Self> {
        self.view().plus(b)
    }

    /// self = α·A·B + β·self. If β is 0, the old entries are not read.
    pub fn assign_product<'a>(
        &mut self,
        alpha: T,
        a: impl Into<DenseView<'a, T>>,
        b: impl Into<DenseView<'a, T>>,
        beta: T,
    ) -> Result<()> {
        let (gemm, a, b) = (self.context.interface().blas3.gemm(), a.into(), b.into());
        let (left, right) = (gemm.read(&a.matrix.array)?, gemm.read(&b.matrix.array)?);
        let mut c = if beta.is_zero() {
            gemm.write_only(&mut self.array)?
        } else {
            gemm.write(&mut self.array)?
        };
        gemm.call(alpha, a.operand(&left), b.operand(&right), beta, &mut c, self.dimensions)
    }

    /// self = α·A + β·B.
    pub fn assign_sum<'a>(
        &mut self,
        alpha: T,
        a: impl Into<DenseView<'a, T>>,
        beta: T,
        b: impl Into<DenseView<'a, T>>,
    ) -> Result<()> {
        let (geam, a, b) = (self.context.interface().blas2.geam(), a.into(), b.into());
        let (left, right) = (geam.read(&a.matrix.array)?, geam.read(&b.matrix.array)?);
        let mut c = geam.write_only(&mut self.array)?;
        geam.call((alpha, a.operand(&left)), (beta, b.operand(&right)), &mut c, self.dimensions)
    }
}

impl<T: Scalar> Operator<T, Distribution> for DenseMatrix<T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.view().apply(x, y)
    }
}

impl<T: Scalar> Diagonal<T, Distribution> for DenseMatrix<T> {
    fn diagonal(&self) -> Result<Vector<T>> {
        let rows = Distribution::block(self.dimensions.order()? as u64, &Communicator::single())?;
        let (entries, step) = (self.as_slice()?, self.dimensions.leading() + 1);
        Vector::from_fn(&rows, &self.context, |row| entries[row as usize * step])
    }
}

impl<T: Scalar> fmt::Debug for DenseMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}, on {}", self.dimensions, T::NAME, self.context)
    }
}
