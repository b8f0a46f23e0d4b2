//! When a solve stops.

use std::ops::{BitAnd, BitOr};

use crate::{Error, Result, Status};

/// A reason to stop. `a | b` is met when either is, and `a & b` when both are.
///
/// A solve has converged if it stops with one of the first three met, by the true residual.
#[derive(Clone, Debug, PartialEq)]
pub enum Criterion {
    /// ‖b − Ax‖ is at most this times ‖b‖.
    Relative(f64),
    /// ‖b − Ax‖ is at most this.
    Absolute(f64),
    /// ‖b − Ax‖ is at most this times what it was for the starting x.
    Reduction(f64),
    /// This many iterations are done.
    Iterations(usize),
    /// The residual is more than this times what it was for the starting x.
    Divergence(f64),
    /// Over the last `iterations`, the least residual has not fallen by `factor`.
    Stagnation {
        /// How far to look back.
        iterations: usize,
        /// The fall that counts as progress, such as 0.9.
        factor: f64,
    },
    /// Both are met.
    Both(Box<[Self; 2]>),
    /// At least one is met.
    Either(Box<[Self; 2]>),
}

impl BitAnd for Criterion {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self::Both(Box::new([self, other]))
    }
}

impl BitOr for Criterion {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::Either(Box::new([self, other]))
    }
}

/// The residuals of a solve so far, over ‖b‖.
pub(super) struct Course {
    pub b_norm: f64,
    /// At the start, and after each iteration.
    pub history: Vec<f64>,
    /// The least up to each of those.
    least: Vec<f64>,
}

impl Course {
    pub fn new(b_norm: f64, first: f64) -> Self {
        Self { b_norm, history: vec![first], least: vec![first] }
    }

    pub fn push(&mut self, residual: f64) {
        self.least.push(residual.min(self.least[self.iterations()]));
        self.history.push(residual);
    }

    pub fn iterations(&self) -> usize {
        self.history.len() - 1
    }
}

impl Criterion {
    pub(super) fn check(&self) -> Result<()> {
        match *self {
            Self::Relative(bound)
            | Self::Absolute(bound)
            | Self::Reduction(bound)
            | Self::Divergence(bound)
            | Self::Stagnation { factor: bound, .. }
                if bound.is_nan() || bound < 0.0 =>
            {
                Err(Error::invalid(format_args!("a tolerance must be 0 or more, not {bound}")))
            }
            Self::Both(ref parts) | Self::Either(ref parts) => {
                parts.iter().try_for_each(Self::check)
            }
            _ => Ok(()),
        }
    }

    /// The residual over ‖b‖ at which the solve would now have converged, if there is one.
    pub(super) fn goal(&self, course: &Course) -> Option<f64> {
        match self {
            Self::Relative(tolerance) => Some(*tolerance),
            Self::Absolute(tolerance) => Some(tolerance / course.b_norm),
            Self::Reduction(factor) => Some(factor * course.history[0]),
            Self::Either(parts) => {
                parts.iter().filter_map(|part| part.goal(course)).reduce(f64::max)
            }
            Self::Both(parts) => match parts.each_ref().map(|part| part.failure(course)) {
                [Some(_), _] => parts[1].goal(course),
                [_, Some(_)] => parts[0].goal(course),
                _ => Some(parts[0].goal(course)?.min(parts[1].goal(course)?)),
            },
            _ => None,
        }
    }

    /// The ending, if it is met without convergence.
    pub(super) fn failure(&self, course: &Course) -> Option<Status> {
        let done = course.iterations();
        match self {
            Self::Iterations(limit) => (done >= *limit).then_some(Status::LimitReached),
            Self::Divergence(factor) => {
                (course.history[done] > factor * course.history[0]).then_some(Status::Diverged)
            }
            Self::Stagnation { iterations, factor } => {
                let before = course.least[done.checked_sub(*iterations)?];
                (course.least[done] > factor * before).then_some(Status::Stagnated)
            }
            Self::Either(parts) => parts.iter().find_map(|part| part.failure(course)),
            Self::Both(parts) => parts[1].failure(course).and(parts[0].failure(course)),
            _ => None,
        }
    }

    /// The least count past `done` that it names, where its goal may change.
    pub(super) fn next_count(&self, done: usize) -> usize {
        match self {
            Self::Iterations(count) if *count > done => *count,
            Self::Both(parts) | Self::Either(parts) => {
                parts[0].next_count(done).min(parts[1].next_count(done))
            }
            _ => usize::MAX,
        }
    }

    /// The count at which it is met whatever the residuals are.
    pub(super) fn limit(&self) -> usize {
        match self {
            Self::Iterations(limit) => *limit,
            Self::Either(parts) => parts[0].limit().min(parts[1].limit()),
            Self::Both(parts) => parts[0].limit().max(parts[1].limit()),
            _ => usize::MAX,
        }
    }
}
