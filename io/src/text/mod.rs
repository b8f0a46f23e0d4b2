//! Text files that hold one record a line, with `%` before a comment.

mod cursor;
mod records;
mod source;

pub use cursor::{Cursor, Parsed, quote};
pub use records::{Refusal, read_records};
pub use source::Source;
