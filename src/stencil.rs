//! Stencils with constant weights, as operators on fields.

use once_cell::sync::OnceCell;

use crate::groups::Weights;
use crate::operator::fused_quadratic;
use crate::{
    Border, Complex, Context, DeviceScalar, Diagonal, Distribution, Field, Geometry, Lattice,
    LatticeStencil, Operator, Result, Scalar, SparseMatrix, Tensor,
};

/// The operator (Wf)(x) = Σₖ weightₖ · f(x + offsetₖ), with the borders of the lattice that it was
/// made on.
pub struct StencilOperator<S: Tensor, const D: usize> {
    weights: Weights<S>,
    stencil: LatticeStencil<D>,
    /// The sum of the weights of the points that lead back to the site.
    centre: S::Element,
    lattice: Lattice<D>,
    context: Context,
    /// Made when it is first applied.
    adjoint: OnceCell<Box<Self>>,
}

impl<T: Scalar, S: Tensor<Element = T>, const D: usize> StencilOperator<S, D> {
    /// The operator with one weight for each point of the stencil.
    pub fn new(
        lattice: &Lattice<D>,
        stencil: &LatticeStencil<D>,
        weights: &[T],
        context: &Context,
    ) -> Result<Self> {
        lattice.check_borders::<T>()?;
        let reached = stencil.offsets().iter().map(|&offset| lattice.neighbour([0; D], offset));
        let central = reached.zip(weights).filter(|((site, _), _)| *site == [0; D]);
        let map = lattice.neighbour_map(stencil.offsets(), context)?;
        Ok(Self {
            weights: lattice.communicator().agree(Weights::new(map, weights, context))?,
            stencil: stencil.clone(),
            centre: central
                .fold(T::zero(), |sum, ((_, factor), &weight)| sum + weight * T::narrow(factor)),
            lattice: lattice.clone(),
            context: context.clone(),
            adjoint: OnceCell::new(),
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

    /// Wᵀ: the same weights at the opposite offsets, with twists the other way.
    pub fn transpose(&self) -> Result<Self> {
        let untwist = |lattice: Lattice<D>, (direction, border)| match border {
            Border::Twisted(angle) => lattice.with_border(direction, Border::Twisted(-angle)),
            _ => Ok(lattice),
        };
        self.reflected(
            &self
                .lattice
                .borders()
                .into_iter()
                .enumerate()
                .try_fold(self.lattice.clone(), untwist)?,
            |weight| weight,
        )
    }

    /// Wᴴ: the conjugate weights at the opposite offsets.
    pub fn adjoint(&self) -> Result<Self> {
        self.reflected(&self.lattice, T::conjugate)
    }

    fn reflected(&self, lattice: &Lattice<D>, change: impl Fn(T) -> T) -> Result<Self> {
        // The least `isize` has no opposite, but the one two turns nearer does, and reaches the same
        // sites with the same sign.
        let opposite = |offset: &[isize; D]| {
            std::array::from_fn(|axis| {
                offset[axis]
                    .checked_neg()
                    .unwrap_or_else(|| -(offset[axis] + 2 * lattice.extents()[axis] as isize))
            })
        };
        let stencil = LatticeStencil::new(self.stencil.offsets().iter().map(opposite));
        let weights: Vec<_> = self.weights.weights().to_vec()?.into_iter().map(change).collect();
        Self::new(lattice, &stencil, &weights, &self.context)
    }

    /// The operator as a matrix, whose rows are where their sites are. Element e of the site with
    /// the [index](Lattice::index) s has the index s · `S::ELEMENTS` + e, and points that reach the
    /// same site make one entry.
    pub fn to_matrix(&self) -> Result<SparseMatrix<T>> {
        let (lattice, elements, weights) =
            (&self.lattice, S::ELEMENTS, self.weights.weights().to_vec()?);
        let extents = Vec::from_iter(
            [elements].into_iter().chain(lattice.extents()).map(|extent| extent as u64),
        );
        let ranks = Vec::from_iter([1].into_iter().chain(lattice.rank_grid()));
        let rows = Distribution::grid(&extents, Some(&ranks), lattice.communicator())?;
        let points = |site: usize| {
            let reached = self
                .stencil
                .offsets()
                .iter()
                .map(move |&offset| lattice.neighbour(lattice.coordinates(site), offset));
            let present = reached.zip(&weights).filter(|((_, factor), _)| *factor != Complex::ZERO);
            present.flat_map(move |((there, factor), &weight)| {
                let first = lattice.index(there).unwrap_or_default() * elements as u64;
                (0..elements).map(move |e| {
                    (site * elements + e, first + e as u64, weight * T::narrow(factor))
                })
            })
        };
        SparseMatrix::from_rows(
            &rows,
            &rows,
            crate::groups::Listing {
                items: lattice.local_sites(),
                size: rows.local_len() * weights.len(),
                entries: |sites: std::ops::Range<usize>| sites.flat_map(points),
            },
            &|sum, term| *sum += term,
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
        y.write_with(|context, y| {
            let apply = context.interface().stencil.apply::<S>();
            let mut y = if beta.is_zero() { apply.write_only(y)? } else { apply.write(y)? };
            apply.call(alpha, &self.weights, &apply.read(x.array())?, beta, &mut y)
        })
    }
}

impl<T: Scalar, S: Tensor<Element = T>, const D: usize> Operator<S, Lattice<D>>
    for StencilOperator<S, D>
{
    fn apply(&self, x: &Field<S, D>, y: &mut Field<S, D>) -> Result<()> {
        self.multiply_add(T::one(), x, T::zero(), y)
    }

    fn apply_adjoint(&self, x: &Field<S, D>, y: &mut Field<S, D>) -> Result<()> {
        self.adjoint.get_or_try_init(|| self.adjoint().map(Box::new))?.apply(x, y)
    }

    fn apply_quadratic(
        &self,
        x: &Field<S, D>,
        y: &mut Field<S, D>,
        form: DeviceScalar<'_, S::Primitive>,
    ) -> Result<()> {
        x.check_geometry(&self.lattice).and(y.check_geometry(&self.lattice))?;
        fused_quadratic(self, x, y, form, |y| {
            let quadratic = y.context().interface().stencil.quadratic::<S>();
            quadratic.call(
                &self.weights,
                &quadratic.read(x.array())?,
                &mut quadratic.write_only(y.array_mut())?,
                form,
            )
        })
    }
}

impl<T: Scalar, S: Tensor<Element = T>, const D: usize> Diagonal<S, Lattice<D>>
    for StencilOperator<S, D>
{
    fn diagonal(&self) -> Result<Field<S, D>> {
        let mut diagonal = Field::zeros(&self.lattice, &self.context)?;
        diagonal.fill(self.centre)?;
        Ok(diagonal)
    }
}
