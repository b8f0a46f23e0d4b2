//! The small least-squares problem inside GMRES.

use super::check_divisor;
use crate::{Complex, Status};

/// The least ‖β·e₁ − H·y‖, for a Hessenberg matrix H that is kept triangular by rotations.
pub(super) struct LeastSquares {
    columns: Vec<Vec<Complex<f64>>>,
    /// The cosine and the sine of each.
    rotations: Vec<(Complex<f64>, f64)>,
    rhs: Vec<Complex<f64>>,
}

impl LeastSquares {
    pub fn new(beta: f64) -> Self {
        Self { columns: Vec::new(), rotations: Vec::new(), rhs: vec![beta.into()] }
    }

    /// Adds a column with its entry below the diagonal, unless its pivot is at most `floor`.
    pub fn push(
        &mut self,
        mut column: Vec<Complex<f64>>,
        below: f64,
        floor: f64,
    ) -> Option<Status> {
        let j = self.columns.len();
        for (i, &(cos, sin)) in self.rotations.iter().enumerate() {
            let (upper, lower) = (column[i], column[i + 1]);
            (column[i], column[i + 1]) =
                (cos.conj() * upper + sin * lower, cos * lower - sin * upper);
        }
        let pivot = column[j].norm().hypot(below);
        let failure = check_divisor(pivot, floor);
        if failure.is_none() {
            let (cos, sin) = (column[j] / pivot, below / pivot);
            column[j] = pivot.into();
            self.rhs.push(-sin * self.rhs[j]);
            self.rhs[j] *= cos.conj();
            self.rotations.push((cos, sin));
            self.columns.push(column);
        }
        failure
    }

    pub fn residual(&self) -> f64 {
        self.rhs[self.columns.len()].norm()
    }

    pub fn solve(self) -> Vec<Complex<f64>> {
        let mut y = self.rhs;
        y.pop();
        for (j, column) in self.columns.iter().enumerate().rev() {
            y[j] /= column[j].re;
            let (above, rest) = y.split_at_mut(j);
            above.iter_mut().zip(column).for_each(|(y, h)| *y -= h * rest[0]);
        }
        y
    }
}
