//! Views to and from other libraries' arrays, without copies, and conversions of their sparse
//! matrices. Each library has a feature of its name: `ndarray`, `faer` and `sprs`.

#[cfg(feature = "faer")]
mod faer;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(any(feature = "faer", feature = "sprs"))]
mod sparse;
#[cfg(any(feature = "faer", feature = "ndarray"))]
mod views;

#[cfg(feature = "faer")]
pub use self::faer::AsFaer;
#[cfg(feature = "ndarray")]
pub use self::ndarray::AsNdarray;
#[cfg(any(feature = "faer", feature = "ndarray"))]
pub use views::IntoRelama;
