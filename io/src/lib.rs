//! File formats: bytes to and from plain local data.
