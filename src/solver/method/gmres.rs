//! The generalised minimal residual method (Saad and Schultz, 1986).

use num_traits::Float;

use super::{Method, System, Watch, check_divisor};
use crate::{Complex, Distributed, Error, Geometry, Primitive, Result, Scalar, Status, Tensor};

/// Restarted GMRES, preconditioned on the right, with modified Gram-Schmidt. The solve needs room
/// for up to `restart` + 4 vectors, and `restart` more if it is flexible.
#[derive(Clone, Copy, Debug)]
pub struct Gmres {
    /// The iterations between restarts. The default is 30.
    pub restart: usize,
    /// Whether the preconditioner may differ from call to call, as an inner solve does.
    pub is_flexible: bool,
}

impl Default for Gmres {
    fn default() -> Self {
        Self { restart: 30, is_flexible: false }
    }
}

impl Method for Gmres {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        if self.restart == 0 {
            return Err(Error::invalid("GMRES needs a restart length of 1 or more"));
        }
        let (mut basis, mut directions) = (vec![r.zeros_like()?], vec![r.zeros_like()?]);
        let epsilon = T::Real::epsilon().cast::<f64>();
        // The longest A·M·v so far, and ‖r‖ at the last restart.
        let (mut size, mut last_norm) = (0.0, f64::INFINITY);
        loop {
            let norm: f64 = r.norm()?.cast();
            if norm <= watch.goal() {
                return Ok(Status::Converged);
            } else if norm >= std::mem::replace(&mut last_norm, norm) {
                return Ok(Status::Stagnated);
            }
            basis[0].copy_from(r)?;
            basis[0].scal(T::from_f64(norm.recip()))?;

            let (mut problem, mut ending) = (LeastSquares::new(norm), None);
            for j in 0..self.restart {
                let slot = if self.is_flexible { j } else { 0 };
                for (vectors, last) in [(&mut basis, j + 1), (&mut directions, slot)] {
                    if vectors.len() == last {
                        vectors.push(r.zeros_like()?);
                    }
                }
                let (known, rest) = basis.split_at_mut(j + 1);
                let w = &mut rest[0];
                system.precondition(&known[j], &mut directions[slot])?;
                system.a.apply(&directions[slot], w)?;
                let mut column = Vec::with_capacity(j + 1);
                for v in &*known {
                    let h = v.dot(w)?;
                    w.axpy(-h, v)?;
                    column.push(h.widen());
                }
                let below: f64 = w.norm()?.cast();
                size = column.iter().fold(below, |length, h| length.hypot(h.norm())).max(size);
                let noise = 8.0 * epsilon * size;

                // A column of noise ends the cycle, and the method too if it is the first.
                if let Some(failure) = problem.push(column, below, noise) {
                    ending = (j == 0 || failure == Status::NotFinite).then_some(failure);
                    break;
                }
                ending = watch.step(problem.residual());
                if ending.is_some() || below <= noise {
                    break;
                }
                w.scal(T::from_f64(below.recip()))?;
            }

            // The step is M·V·y. The basis vector after the last one used has room for it.
            let y = problem.solve();
            let (known, rest) = basis.split_at_mut(y.len());
            let mut step = &mut rest[0];
            step.fill(T::zero())?;
            for (y, v) in
                y.into_iter().zip(if self.is_flexible { &directions[..] } else { &*known })
            {
                step.axpy(T::narrow(y), v)?;
            }
            if !self.is_flexible {
                system.precondition(step, &mut directions[0])?;
                step = &mut directions[0];
            }
            e.axpy(T::one(), step)?;
            if let Some(ending) = ending {
                return Ok(ending);
            }
            system.a.apply(step, &mut known[0])?;
            r.axpy(-T::one(), &known[0])?;
        }
    }
}

/// The least ‖β·e₁ − H·y‖, for a Hessenberg matrix H that is kept triangular by rotations.
struct LeastSquares {
    columns: Vec<Vec<Complex<f64>>>,
    /// The cosine and the sine of each.
    rotations: Vec<(Complex<f64>, f64)>,
    rhs: Vec<Complex<f64>>,
}

impl LeastSquares {
    fn new(beta: f64) -> Self {
        Self { columns: Vec::new(), rotations: Vec::new(), rhs: vec![beta.into()] }
    }

    /// Adds a column with its entry below the diagonal, unless its pivot is at most `floor`.
    fn push(&mut self, mut column: Vec<Complex<f64>>, below: f64, floor: f64) -> Option<Status> {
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

    fn residual(&self) -> f64 {
        self.rhs[self.columns.len()].norm()
    }

    fn solve(self) -> Vec<Complex<f64>> {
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
