//! Preconditioners. Each that is made from a matrix [follows](crate::Operator::follow) its values.

mod amg;
mod block_jacobi;
mod direct;
mod ilu;
mod jacobi;
mod kaczmarz;
mod polynomial;
mod small_inverse;

pub use amg::{Amg, AmgOptions};
pub use block_jacobi::BlockJacobi;
pub use direct::Direct;
pub use ilu::Ilu;
pub use jacobi::Jacobi;
pub use kaczmarz::Kaczmarz;
pub use polynomial::ChebyshevPolynomial;
pub(crate) use relama_factor::Kind as DirectKind;
