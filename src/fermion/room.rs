//! The intermediate fields of an operator.

use std::any::Any;

use parking_lot::Mutex;

use crate::{Context, Distributed, Geometry, Result, Tensor};

/// Fields of any type that are kept between calls, so that only the first call allocates.
#[derive(Debug, Default)]
pub(super) struct Room(Mutex<Vec<Box<dyn Any + Send>>>);

impl Room {
    /// Lends a field with any values.
    pub fn with<S: Tensor, G: Geometry, X>(
        &self,
        geometry: &G,
        context: &Context,
        user: impl FnOnce(&mut Distributed<S, G>) -> Result<X>,
    ) -> Result<X> {
        let fits = |kept: &dyn Any| {
            kept.downcast_ref::<Distributed<S, G>>()
                .is_some_and(|field| field.geometry() == geometry)
        };
        let mut kept = self.0.lock();
        let found = kept.iter().rposition(|kept| fits(&**kept)).map(|index| kept.remove(index));
        drop(kept);
        let mut field = match found.and_then(|found| found.downcast().ok()) {
            Some(field) => field,
            None => Box::new(Distributed::zeros(geometry, context)?),
        };
        let result = user(&mut field);
        self.0.lock().push(field);
        result
    }
}
