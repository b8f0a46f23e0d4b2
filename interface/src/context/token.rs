//! Tokens for work that is under way.

use std::fmt;
use std::sync::Arc;

use crate::Result;
use crate::backend::Event;

/// The end of a transfer, or of the kernels that were queued before it was taken.
///
/// It is only a way to ask or to wait. The work holds its own memory and keeps its own order, so a
/// token may be dropped or forgotten at any time.
#[derive(Clone)]
pub struct Token(Option<Arc<dyn Event>>);

impl Token {
    pub(crate) fn new(event: Option<Arc<dyn Event>>) -> Self {
        Self(event)
    }

    /// Whether the work is done.
    pub fn is_done(&self) -> Result<bool> {
        self.0.as_ref().map_or(Ok(true), |event| event.is_done())
    }

    /// Waits until it is.
    pub fn wait(&self) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |event| event.wait())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("is_done", &self.is_done()).finish()
    }
}
