//! Several routines resolved to one context.

use super::Routine;

/// A [`Routine`], or a tuple of up to four, which nest.
pub trait Routines {
    #[doc(hidden)]
    fn are_native(&self) -> bool;
    #[doc(hidden)]
    fn fall_back(&mut self);
}

/// Resolves routines of one context to one place: that context if it has them all, and otherwise
/// the host. A guard from one of them then serves the others, and data does not go to and fro.
pub fn together<R: Routines>(mut routines: R) -> R {
    if !routines.are_native() {
        routines.fall_back();
    }
    routines
}

impl<F: Copy + 'static> Routines for Routine<F> {
    fn are_native(&self) -> bool {
        self.is_native()
    }

    fn fall_back(&mut self) {
        self.move_to_host();
    }
}

impl<A: Routines, B: Routines> Routines for (A, B) {
    fn are_native(&self) -> bool {
        self.0.are_native() && self.1.are_native()
    }

    fn fall_back(&mut self) {
        self.0.fall_back();
        self.1.fall_back();
    }
}

impl<A: Routines, B: Routines, C: Routines> Routines for (A, B, C) {
    fn are_native(&self) -> bool {
        self.0.are_native() && self.1.are_native() && self.2.are_native()
    }

    fn fall_back(&mut self) {
        self.0.fall_back();
        self.1.fall_back();
        self.2.fall_back();
    }
}

impl<A: Routines, B: Routines, C: Routines, D: Routines> Routines for (A, B, C, D) {
    fn are_native(&self) -> bool {
        self.0.are_native() && self.1.are_native() && self.2.are_native() && self.3.are_native()
    }

    fn fall_back(&mut self) {
        self.0.fall_back();
        self.1.fall_back();
        self.2.fall_back();
        self.3.fall_back();
    }
}
