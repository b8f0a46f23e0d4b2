//! The V-cycle, in a precision of its own.

use parking_lot::Mutex;

use super::hierarchy::{Below, Hierarchy};
use crate::preconditioner::polynomial::{Sweeps, weights};
use crate::{
    Distribution, LatticeArray, Operator, Result, Scalar, SparseMatrix, SparseOperator, Vector,
};

/// The smoother damps the eigenvalues from this share of the greatest.
const ROUGH: f64 = 0.2;

pub(super) struct Cycle<U: Scalar> {
    levels: Mutex<Vec<Level<U>>>,
    /// What follows the last of the levels.
    direct: Option<SparseOperator<U>>,
}

struct Level<U: Scalar> {
    sweeps: Sweeps<U>,
    transfer: Option<Transfer<U>>,
}

/// The maps to and from the next level, and room for its vectors.
struct Transfer<U: Scalar> {
    maps: [SparseOperator<U>; 2],
    b: Vector<U>,
    x: Vector<U>,
}

/// A matrix as an operator on its context.
fn operator<U: Scalar>(
    matrix: &SparseMatrix<U>,
    earlier: Option<&SparseOperator<U>>,
) -> Result<SparseOperator<U>> {
    let operator =
        earlier.map_or_else(|| matrix.operator().cloned(), |earlier| earlier.renewed(matrix));
    matrix
        .communicator()
        .agree(operator.and_then(|own| own.prefetch(matrix.context()).map(|()| own)))
}

fn converted<T: Scalar, U: Scalar>(x: &Vector<T>) -> Result<Vector<U>> {
    let (convert, mut y) = (
        x.context().interface().utils.convert::<T, U>(),
        Vector::zeros(x.geometry(), x.context())?,
    );
    let call = |y: &mut LatticeArray<U>| {
        convert.call(&convert.read(x.array())?, &mut convert.write_only(y)?)
    };
    y.write_with(|_, y| call(y)).map(|()| y)
}

impl<U: Scalar> Cycle<U> {
    /// The maps between levels, and the storage of each, come from an `earlier` cycle if there is one.
    pub fn new<T: Scalar>(
        finest: &SparseMatrix<T>,
        hierarchy: &mut Hierarchy<T>,
        degree: usize,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let (context, earlier) = (finest.context(), earlier.map(|cycle| cycle.levels.lock()));
        let smoothed = hierarchy.levels.len() - usize::from(hierarchy.direct.is_some());
        let (mut levels, mut finer) = (Vec::new(), None);
        for (depth, level) in hierarchy.levels[..smoothed].iter_mut().enumerate() {
            let earlier = earlier.as_ref().map(|levels| &levels[depth]);
            let kept = earlier.and_then(|level| level.transfer.as_ref());
            let below = level.below(kept.is_none())?;
            let a = match finer.take() {
                Some(a) => operator(&a, earlier.map(|level| &level.sweeps.a))?,
                // The finest has been inspected for the solve itself.
                None => finest
                    .communicator()
                    .agree(finest.operator().and_then(|own| own.converted(context)))?,
            };
            let weights = weights(degree, ROUGH * level.radius, level.radius);
            let (sweeps, mut transfer) =
                (Sweeps::new(a, converted(&level.inverse)?, weights)?, None);
            if let Some(Below { a, maps }) = below {
                let maps = match (maps, kept) {
                    (Some([down, up]), _) => [operator(&down, None)?, operator(&up, None)?],
                    (None, kept) => kept.expect("otherwise the maps were asked for").maps.clone(),
                };
                let b = Vector::zeros(a.row_distribution(), context)?;
                transfer = Some(Transfer { maps, x: b.zeros_like()?, b });
                finer = Some(a);
            }
            levels.push(Level { sweeps, transfer });
        }
        let direct = hierarchy
            .direct
            .as_ref()
            .map(|inverse| operator(&inverse.converted()?, None))
            .transpose()?;
        Ok(Self { levels: Mutex::new(levels), direct })
    }

    fn descend(&self, levels: &mut [Level<U>], b: &Vector<U>, x: &mut Vector<U>) -> Result<()> {
        let [Level { sweeps, transfer }, coarser @ ..] = levels else {
            return self.direct.iter().try_for_each(|inverse| inverse.apply(b, x));
        };
        sweeps.start(b, x)?;
        let Some(Transfer { maps: [restriction, prolongation], b: coarse_b, x: coarse_x }) =
            transfer
        else {
            return sweeps.finish(b, x, None);
        };
        restriction.apply(sweeps.residual(b, x)?, coarse_b)?;
        self.descend(coarser, coarse_b, coarse_x)?;
        sweeps.finish(b, x, Some((prolongation, coarse_x)))
    }
}

impl<U: Scalar> Operator<U, Distribution> for Cycle<U> {
    fn apply(&self, b: &Vector<U>, x: &mut Vector<U>) -> Result<()> {
        self.descend(&mut self.levels.lock(), b, x)
    }
}
