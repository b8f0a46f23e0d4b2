//! Sparse LU and Cholesky factors, on the host of the first rank.

use relama_factor::{Columns, Factors, Failure, Kind, Outcome};

use crate::matrix::Following;
use crate::{
    Complex, Distribution, Error, Geometry, Gmres, Operator, Plan, Report, Result, Scalar,
    SparseMatrix, Vector,
};

/// The inverse of a matrix, through its sparse factors in double precision.
///
/// The first rank gathers the matrix, and factorises it on one host thread. Vectors are brought there
/// and back.
pub struct Direct<T: Scalar> {
    state: Following<State<T>>,
    kind: Kind,
    most_values: usize,
}

struct State<T> {
    /// Only the first rank has them.
    factors: Option<Box<Solve<T>>>,
    rows: Distribution,
    /// Brings a vector to the first rank.
    gather: Plan,
}

/// Solves in place, with the adjoint if the flag is set.
type Solve<T> = dyn Fn(&mut [T], bool) + Send + Sync;

impl<T: Scalar> Direct<T> {
    /// LU with partial pivoting. Factors that would not fit in memory are refused beforehand.
    pub fn lu(a: &SparseMatrix<T>) -> Result<Self> {
        Self::new(a, Kind::Lu, usize::MAX)
    }

    /// Cholesky's factor of a Hermitian positive definite matrix, in the same way.
    pub fn cholesky(a: &SparseMatrix<T>) -> Result<Self> {
        Self::new(a, Kind::Cholesky, usize::MAX)
    }

    pub(crate) fn new(a: &SparseMatrix<T>, kind: Kind, most_values: usize) -> Result<Self> {
        Ok(Self {
            state: Following::new(Some(a), State::new(a, kind, most_values)?),
            kind,
            most_values,
        })
    }

    /// Solves A·x = b, and refines x until the true residual meets the default tolerance. For
    /// another, use it as the preconditioner of [`Gmres`].
    pub fn solve(&self, a: &SparseMatrix<T>, b: &Vector<T>, x: &mut Vector<T>) -> Result<Report> {
        Gmres::new().preconditioner(self.by_ref()).solve(a, b, x)
    }
}

impl<T: Scalar> State<T> {
    fn new(a: &SparseMatrix<T>, kind: Kind, most_values: usize) -> Result<Self> {
        let (rows, ranks) = (a.square_distribution()?.clone(), a.communicator());
        if kind == Kind::Cholesky && !a.is_nearly_hermitian()? {
            return Err(Error::NoFactors("not Hermitian"));
        }
        let first = Distribution::single_owner(a.rows(), 0, ranks)?;
        let transpose = a.transpose()?;
        let whole =
            if ranks.size() == 1 { transpose } else { transpose.redistributed(&first, &first)? };
        let factors = (first.local_len() > 0).then(|| factorise(&whole, kind, most_values));
        Ok(Self { factors: ranks.agree(factors.transpose())?, gather: rows.plan_to(&first)?, rows })
    }

    fn solve(&self, x: &Vector<T>, y: &mut Vector<T>, is_adjoint: bool) -> Result<()> {
        x.check_geometry(&self.rows).and(y.check_geometry(&self.rows))?;
        let ranks = self.rows.communicator();
        let mut whole = self.gather.gather(ranks.agree(x.local())?)?;
        self.factors.iter().for_each(|solve| solve(&mut whole, is_adjoint));
        self.gather.scatter(&whole, ranks.agree(y.local_mut())?, |old, new| *old = new)
    }
}

/// The rows of `transpose` are the columns of the matrix.
fn factorise<T: Scalar>(
    transpose: &SparseMatrix<T>,
    kind: Kind,
    most_values: usize,
) -> Result<Box<Solve<T>>> {
    let solve = if T::IS_COMPLEX {
        in_double::<T, Complex<f64>>(transpose, kind, most_values, relama_factor::complex)
    } else {
        in_double::<T, f64>(transpose, kind, most_values, relama_factor::real)
    }?;
    // A pivot of zero shows in any solve.
    let mut probe = vec![T::one(); transpose.rows() as usize];
    solve(&mut probe, false);
    if probe.iter().all(|x| x.widen().is_finite()) {
        Ok(solve)
    } else {
        Err(Error::NoFactors("singular"))
    }
}

type Entry<F> = fn(Kind, Columns<'_, F>, &dyn Fn(usize) -> bool) -> Outcome<F>;

fn in_double<T: Scalar, F: Scalar>(
    transpose: &SparseMatrix<T>,
    kind: Kind,
    most_values: usize,
    entry: Entry<F>,
) -> Result<Box<Solve<T>>> {
    let view = transpose.local_block().view()?;
    // A wider copy of the matrix, and the lists of its ordering.
    crate::backend::check_available(
        48 * view.values.len() as u128 + 128 * transpose.rows() as u128,
    )?;
    let [offsets, indexes] =
        [view.offsets, view.indexes].map(|list| Vec::from_iter(list.iter().map(|&i| i as usize)));
    let widen = |values: &[T]| Vec::from_iter(values.iter().map(|value| F::narrow(value.widen())));
    // Room for an index beside each value.
    let bytes = |values: usize| values as u128 * (size_of::<F>() + size_of::<usize>()) as u128;
    let admits =
        |values| values <= most_values && crate::backend::check_available(bytes(values)).is_ok();
    let columns = Columns { offsets: &offsets, indexes: &indexes, values: &widen(view.values) };
    let factors: Box<dyn Factors<F>> =
        entry(kind, columns, &admits).map_err(|failure| match failure {
            Failure::TooLarge(size) if size > most_values => Error::TooLarge {
                what: "the number of values in the factors",
                size: size as u128,
                limit: most_values as u128,
            },
            Failure::TooLarge(size) => {
                Error::OutOfMemory { context: "host".into(), bytes: bytes(size) }
            }
            Failure::Singular => Error::NoFactors("singular"),
            Failure::NotDefinite => Error::NoFactors("not positive definite"),
        })?;
    Ok(Box::new(move |x, is_adjoint| {
        let mut wide = widen(x);
        factors.solve(&mut wide, is_adjoint);
        x.iter_mut().zip(wide).for_each(|(x, wide)| *x = T::narrow(wide.widen()));
    }))
}

impl<T: Scalar> Operator<T, Distribution> for Direct<T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.state.get().solve(x, y, false)
    }

    fn apply_adjoint(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.state.get().solve(x, y, true)
    }

    fn follow(&self, a: &dyn Operator<T, Distribution>) -> Result<()> {
        self.state.follow(a.as_source(), |own, a, _| {
            State::new(a, self.kind, self.most_values).map(|new| *own = new)
        })
    }
}
