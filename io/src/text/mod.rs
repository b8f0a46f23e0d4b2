//! Text files that hold one record a line, with `%` before a comment.

mod cursor;
mod print;
mod records;
mod source;

pub use cursor::{Cursor, LONE_RETURNS, Parsed, hex, quote, without_mark};
pub use print::{BUFFER_BYTES, append_count, append_value};
pub use records::{Refusal, read_records};
pub use source::{GZIP, Source};
