//! The Euclidean γ matrices, in the chiral basis of DeGrand and Rossi, which Chroma and QUDA's
//! interface use too.

use crate::{Complex, Error, Matrix, Real, Result};

/// A matrix in spin. `*` applies it to a [`Spinor`](super::Spinor).
pub type SpinMatrix<R> = Matrix<Complex<R>, 4, 4>;

/// Rows 0 and 1 of each γ_μ have one entry: its column, and the power of i that it is.
pub(super) const UPPER_ROWS: [[(usize, usize); 2]; 4] =
    [[(3, 1), (2, 1)], [(3, 2), (2, 0)], [(2, 1), (3, 3)], [(2, 0), (3, 0)]];

/// The Hermitian γ_μ. In 2 × 2 blocks it is [[0, e], [e†, 0]], with e = iσ₁, −iσ₂, iσ₃ and 1 for
/// x, y, z and t.
pub fn gamma<R: Real>(mu: usize) -> Result<SpinMatrix<R>> {
    let missing =
        || Error::invalid(format_args!("the directions are 0 to 3, so there is no γ_{mu}"));
    let mut matrix = Matrix([[Complex::default(); 4]; 4]);
    for (row, &(column, power)) in UPPER_ROWS.get(mu).ok_or_else(missing)?.iter().enumerate() {
        let entry = Complex::<R>::i().powu(power as u32);
        (matrix[(row, column)], matrix[(column, row)]) = (entry, entry.conj());
    }
    Ok(matrix)
}

/// γ₅ = γ_x γ_y γ_z γ_t = diag(1, 1, −1, −1).
pub fn gamma5<R: Real>() -> SpinMatrix<R> {
    Matrix::from_fn(|row, column| match row {
        _ if row != column => Complex::default(),
        0 | 1 => R::one().into(),
        _ => (-R::one()).into(),
    })
}
