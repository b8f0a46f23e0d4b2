//! Stencils with constant weights, as operators on fields.

use crate::groups::{Format, Weights};
use crate::{
    Context, DeviceScalar, Diagonal, Field, Geometry, Lattice, LatticeStencil, Operator, Result,
    Scalar, SparseMatrix, Tensor,
};

/// The operator (Wf)(x) = Σₖ weightₖ · f(x + offsetₖ).
pub struct StencilOperator<S: Tensor, const D: usize> {
    weights: Weights<S>,
    stencil: LatticeStencil<D>,
    /// The sum of the weights of the points that lead back to the site.
    centre: S::Element,
    lattice: Lattice<D>,
    context: Context,
}

impl<T: Scalar, S: Tensor<Element = T>, const D: usize> StencilOperator<S, D> {
    /// The operator with one weight for each point of the stencil.
    pub fn new(
        lattice: &Lattice<D>,
        stencil: &LatticeStencil<D>,
        weights: &[T],
        context: &Context,
    ) -> Result<Self> {
        let is_centre = |offset: &[isize; D]| {
            offset.iter().zip(lattice.extents()).all(|(step, extent)| step % extent as isize == 0)
        };
        let central = stencil.offsets().iter().zip(weights).filter(|(offset, _)| is_centre(offset));
        Ok(Self {
            weights: Weights::new(
                lattice.neighbour_map(stencil.offsets(), context)?,
                weights,
                context,
            )?,
            stencil: stencil.clone(),
            centre: central.fold(T::zero(), |sum, (_, &weight)| sum + weight),
            lattice: lattice.clone(),
            context: context.clone(),
        })
    }

    /// The discrete Laplacian: (Δf)(x) = Σ_μ [f(x + μ̂) + f(x − μ̂)] − 2D·f(x).
    pub fn laplacian(lattice: &Lattice<D>, context: &Context) -> Result<Self> {
        Self::nearest_neighbours(lattice, 1.0, -2.0 * D as f64, context)
    }

    /// m² − Δ, which is positive definite if m² is positive.
    pub fn screened_laplacian(
        lattice: &Lattice<D>,
        mass_squared: f64,
        context: &Context,
    ) -> Result<Self> {
        Self::nearest_neighbours(lattice, -1.0, mass_squared + 2.0 * D as f64, context)
    }

    fn nearest_neighbours(
        lattice: &Lattice<D>,
        neighbour: f64,
        centre: f64,
        context: &Context,
    ) -> Result<Self> {
        let weights: Vec<_> =
            std::iter::repeat_n(neighbour, 2 * D).chain([centre]).map(T::from_f64).collect();
        Self::new(lattice, &LatticeStencil::nearest_neighbours().with_centre(), &weights, context)
    }

    /// Wᵀ: the same weights at the opposite offsets.
    pub fn transpose(&self) -> Result<Self> {
        self.reflected(|weight| weight)
    }

    /// Wᴴ: the conjugate weights at the opposite offsets.
    pub fn adjoint(&self) -> Result<Self> {
        self.reflected(T::conjugate)
    }

    fn reflected(&self, change: impl Fn(T) -> T) -> Result<Self> {
        let extents = self.lattice.extents();
        // Whole turns round the lattice go first, since the least `isize` has no opposite.
        let opposite = |offset: &[isize; D]| {
            std::array::from_fn(|axis| -(offset[axis] % extents[axis] as isize))
        };
        let stencil = LatticeStencil::new(self.stencil.offsets().iter().map(opposite));
        let weights: Vec<_> = self.weights.weights().to_vec()?.into_iter().map(change).collect();
        Self::new(&self.lattice, &stencil, &weights, &self.context)
    }

    /// The operator as a matrix. Element e of the [site](Lattice::site) s has the index
    /// s · `S::ELEMENTS` + e, and points that reach the same site make one entry.
    pub fn to_matrix(&self) -> Result<SparseMatrix<T>> {
        let rows = self.weights.to_csr(self.context.host_context())?;
        SparseMatrix::from_csr(
            rows.columns() as u64,
            rows.offsets().as_slice()?,
            rows.indexes().as_slice()?,
            rows.values().as_slice()?,
            self.lattice.communicator(),
            &self.context,
        )
    }

    /// y = α·W·x + β·y, on the context of y. If β is 0, y is not read.
    pub fn multiply_add(
        &self,
        alpha: T,
        x: &Field<S, D>,
        beta: T,
        y: &mut Field<S, D>,
    ) -> Result<()> {
        x.check_geometry(&self.lattice).and(y.check_geometry(&self.lattice))?;
        let apply = y.context().interface().stencil.apply::<S>();
        let mut y = if beta.is_zero() {
            apply.write_only(y.array_mut())?
        } else {
            apply.write(y.array_mut())?
        };
        apply.call(alpha, &self.weights, &apply.read(x.array())?, beta, &mut y)
    }
}

impl<T: Scalar, S: Tensor<Element = T>, const D: usize> Operator<S, Lattice<D>>
    for StencilOperator<S, D>
{
    fn apply(&self, x: &Field<S, D>, y: &mut Field<S, D>) -> Result<()> {
        self.multiply_add(T::one(), x, T::zero(), y)
    }

    fn apply_quadratic(
        &self,
        x: &Field<S, D>,
        y: &mut Field<S, D>,
        form: DeviceScalar<'_, S::Primitive>,
    ) -> Result<()> {
        x.check_geometry(&self.lattice).and(y.check_geometry(&self.lattice))?;
        let quadratic = y.context().interface().stencil.quadratic::<S>();
        quadratic.call(
            &self.weights,
            &quadratic.read(x.array())?,
            &mut quadratic.write_only(y.array_mut())?,
            form,
        )
    }
}

impl<S: Tensor, const D: usize> Diagonal<S, Lattice<D>> for StencilOperator<S, D> {
    fn diagonal(&self) -> Result<Field<S, D>> {
        let mut diagonal = Field::zeros(&self.lattice, &self.context)?;
        diagonal.fill(self.centre)?;
        Ok(diagonal)
    }
}
