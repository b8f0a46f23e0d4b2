//! The one error type of every relama crate.

use std::fmt::Display;
use std::path::PathBuf;

use crate::{Report, Status};

/// The result of a fallible relama call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that refuses its input leaves its arguments as they were.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two things that must have the same shape do not.
    #[error("shapes do not match: expected {expected}, found {found}")]
    ShapeMismatch {
        /// The shape that the operation needs.
        expected: String,
        /// The shape that it was given.
        found: String,
    },

    /// An argument or setting has a value that makes no sense.
    #[error("{0}")]
    InvalidArgument(String),

    /// A size is past one of the library's limits.
    #[error("{what} is {size}, past the limit of {limit}")]
    TooLarge {
        /// The quantity that is too large.
        what: &'static str,
        /// Its true value.
        size: u128,
        /// The largest value allowed.
        limit: u128,
    },

    /// A context cannot provide the memory.
    #[error("out of memory on {context}: cannot allocate {bytes} bytes")]
    OutOfMemory {
        /// The context's name.
        context: String,
        /// The size of the request.
        bytes: u128,
    },

    /// A context does not exist on this machine or in this build.
    #[error("{context} is not available: {reason}; {remedy}")]
    Unavailable {
        /// The context that was asked for.
        context: String,
        /// What is missing.
        reason: String,
        /// What to install or change.
        remedy: String,
    },

    /// An access guard was handed to code that runs in another memory space.
    #[error("the access is for {found}, but is used on {expected}; take it from the routine")]
    WrongContext {
        /// The context that needs the data.
        expected: String,
        /// The context that the guard holds the data on.
        found: String,
    },

    /// A routine would have run on the host, and the context forbids that.
    #[error("{context} has no {routine}, and falling back to the host is denied")]
    FallbackDenied {
        /// The routine or kernel.
        routine: String,
        /// The context that lacks it.
        context: String,
    },

    /// A kernel does not fit its arguments, or does not compile.
    #[error("kernel {kernel}: {cause}")]
    Kernel {
        /// The kernel's type.
        kernel: String,
        /// What is wrong with it.
        cause: String,
    },

    /// A device's driver reported a failure.
    #[error("{context} failed to {action}: {cause}")]
    Device {
        /// The context's name.
        context: String,
        /// What was being done.
        action: &'static str,
        /// The driver's message.
        cause: String,
    },

    /// A file cannot be opened, read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        source: std::io::Error,
    },

    /// A text file is malformed.
    #[error("{}, line {line}: {cause}", path.display())]
    Parse {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1.
        line: u64,
        /// What is wrong there.
        cause: String,
    },

    /// A binary file is malformed or truncated.
    #[error("{}, byte {offset}: {cause}", path.display())]
    Malformed {
        /// The file.
        path: PathBuf,
        /// The place, counted from 0.
        offset: u64,
        /// What is wrong there.
        cause: String,
    },

    /// A file's data does not have the checksum that the file states.
    #[error(
        "{}, byte {offset}: checksum mismatch: the file states {stored}, but the data that starts \
         here gives {computed}, so the file is damaged",
        path.display()
    )]
    Checksum {
        /// The file.
        path: PathBuf,
        /// Where the data starts.
        offset: u64,
        /// The file's checksum, in hex.
        stored: String,
        /// The data's.
        computed: String,
    },

    /// A preconditioner would divide by a diagonal entry that has no finite reciprocal.
    #[error("the diagonal entry of row {row} (counted from 0) is zero, missing or not finite")]
    ZeroDiagonal {
        /// The first such global row.
        row: u64,
    },

    /// A dense matrix has no inverse, to working precision.
    #[error("the matrix is singular: pivot {pivot} (counted from 0) is zero, to working precision")]
    Singular {
        /// The first such pivot.
        pivot: usize,
    },

    /// A sparse matrix has no factors of the kind that was asked for.
    #[error("the matrix cannot be factorised: it is {0}")]
    NoFactors(&'static str),

    /// Another rank failed in a call that all ranks make together.
    #[error("on rank {rank}: {message}")]
    OnRank {
        /// The first rank that failed.
        rank: usize,
        /// Its error.
        message: String,
    },

    /// A solver stopped before the true residual met its tolerance.
    #[error("not converged: {0}")]
    NotConverged(Report),

    /// Of several systems that were solved together, at least one did not converge. There is a
    /// report for each.
    #[error("not all converged: {}", failures(.0))]
    NotAllConverged(Vec<Report>),
}

fn failures(reports: &[Report]) -> String {
    let failed =
        reports.iter().enumerate().filter(|(_, report)| report.status != Status::Converged);
    Vec::from_iter(failed.map(|(k, report)| format!("system {k}, {report}"))).join("; ")
}

impl Error {
    /// A [`ShapeMismatch`](Self::ShapeMismatch) between two printable shapes.
    #[cold]
    pub fn shape(expected: impl Display, found: impl Display) -> Self {
        Self::ShapeMismatch { expected: expected.to_string(), found: found.to_string() }
    }

    /// An [`InvalidArgument`](Self::InvalidArgument) with this message.
    #[cold]
    pub fn invalid(message: impl Display) -> Self {
        Self::InvalidArgument(message.to_string())
    }

    /// Fails with [`TooLarge`](Self::TooLarge) if `size` is past `limit`.
    pub fn check_limit(what: &'static str, size: u128, limit: u128) -> Result<()> {
        if size > limit { Err(Self::TooLarge { what, size, limit }) } else { Ok(()) }
    }
}
