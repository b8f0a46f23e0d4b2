//! What a running method reports to, and what its caller is told.

use std::ops::ControlFlow;

use super::criterion::{Course, Criterion};
use crate::Status;

/// Where a solve stands after an iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The iterations so far.
    pub iterations: usize,
    /// The method's own estimate of ‖b − Ax‖ / ‖b‖.
    pub residual: f64,
}

/// What a monitor returns: nothing, or a [`ControlFlow`] whose `Break` cancels the solve.
pub trait Verdict {
    /// Whether it ever cancels. If so the ranks compare notes after each iteration.
    const CAN_CANCEL: bool;

    /// Whether it cancels.
    fn cancels(self) -> bool;
}

impl Verdict for () {
    const CAN_CANCEL: bool = false;

    fn cancels(self) -> bool {
        false
    }
}

impl Verdict for ControlFlow<()> {
    const CAN_CANCEL: bool = true;

    fn cancels(self) -> bool {
        self.is_break()
    }
}

/// Who is told of each iteration.
#[derive(Clone, Copy)]
pub(super) struct Monitor<'a> {
    /// It says whether all ranks cancel.
    pub tell: &'a dyn Fn(Progress) -> bool,
    pub can_cancel: bool,
}

impl Monitor<'_> {
    pub const NONE: Self = Self { tell: &|_| false, can_cancel: false };
}

/// Counts a method's iterations, and tells it when to stop.
pub struct Watch<'a> {
    pub(super) criterion: &'a Criterion,
    pub(super) course: &'a mut Course,
    pub(super) monitor: Monitor<'a>,
    /// The residual over ‖b‖ that an estimate of 1 stands for.
    pub(super) unit: f64,
    /// The share of the criterion's goal to aim for.
    pub(super) aim: f64,
    /// Below a rounding error of r, a recurrence means nothing.
    pub(super) floor: f64,
}

impl Watch<'_> {
    /// The same watch, for a shorter time.
    pub fn reborrow(&mut self) -> Watch<'_> {
        Watch { course: self.course, ..*self }
    }

    /// The ‖r − A·e‖ to reach. It may rise as the iterations go on.
    pub fn goal(&self) -> f64 {
        let goal = self.criterion.goal(self.course).unwrap_or(0.0);
        (goal * self.aim / self.unit).max(self.floor)
    }

    /// The iterations that are left. There is at least one until an ending has been given.
    pub fn remaining(&self) -> usize {
        self.criterion.limit().saturating_sub(self.course.iterations())
    }

    /// How many iterations a method may queue before it tells of them.
    pub fn batch(&self) -> usize {
        let done = self.course.iterations();
        let most = if self.monitor.can_cancel { 2 + done / 2 } else { usize::MAX };
        most.min(self.criterion.next_count(done) - done)
    }

    /// Counts an iteration that left this estimate of ‖r − A·e‖, and gives the ending if it is one.
    pub fn step(&mut self, estimate: f64) -> Option<Status> {
        let residual = estimate * self.unit;
        self.course.push(residual);
        let cancels =
            (self.monitor.tell)(Progress { iterations: self.course.iterations(), residual });
        match estimate {
            _ if cancels => Some(Status::Cancelled),
            _ if estimate <= self.goal() => Some(Status::Converged),
            _ if !estimate.is_finite() => Some(Status::NotFinite),
            _ => self.criterion.failure(self.course),
        }
    }
}
