//! The matrices of all levels, in the precision of the finest.

use num_traits::Float;

use super::tentative::Modes;
use super::{coarsest, prolongation};
use crate::array::Packing;
use crate::kernel::{In, InOut};
use crate::preconditioner::jacobi::{checked_inverse, invert};
use crate::preconditioner::polynomial::radius;
use crate::solver::spectrum::noise;
use crate::{
    Diagonal, Distribution, Error, Geometry, Kernel, Lanes, Primitive, Result, Scalar, Site,
    SparseMatrix, Storage, Value, Vector,
};

/// The most rows of a level that is solved directly.
const COARSEST: u64 = 128;

pub(super) struct Hierarchy<T: Scalar> {
    /// Each but the last has a coarser one.
    pub levels: Vec<Level<T>>,
    /// The inverse of the last level, unless that could not be coarsened enough.
    pub direct: Option<SparseMatrix<T>>,
    /// Whether single precision has the range and the digits for a cycle.
    pub suits_single: bool,
    /// The rows and the entries of each level.
    pub sizes: Vec<(u64, u64)>,
}

pub(super) struct Level<T: Scalar> {
    /// D⁻¹, with zeros for the rows that are left out.
    pub inverse: Vector<T>,
    /// The greatest eigenvalue of D⁻¹·A, or a little more.
    pub radius: f64,
    /// Where its estimate starts. It is zero in a row that is left out: one that stands for a null
    /// vector, so that its entries are rounding errors.
    noise: Vector<T>,
    coarse: Option<Coarse<T>>,
    /// A and P of the next level in place of `coarse`, until the first refresh, if the cycle is in
    /// single precision. A shares its values with the cycle. A rounded P would lose the null space.
    resting: Option<(SparseMatrix<T::Single>, SparseMatrix<T>)>,
}

/// What a cycle needs of the next level.
pub(super) struct Below<U: Scalar> {
    pub a: SparseMatrix<U>,
    /// The maps to it and from it, if they were asked for.
    pub maps: Option<[SparseMatrix<U>; 2]>,
}

/// The next level, and the maps from and to it.
struct Coarse<T: Scalar> {
    a: SparseMatrix<T>,
    prolongation: SparseMatrix<T>,
    /// Pᴴ. Once a cycle has it, it is kept only if there has been a refresh.
    restriction: Option<SparseMatrix<T>>,
    /// A·P, once there has been a refresh.
    half: Option<SparseMatrix<T>>,
}

impl<T: Scalar> Coarse<T> {
    /// The level below `a` and its near null space, unless that would not be much smaller.
    fn new(
        a: &SparseMatrix<T>,
        level: &Level<T>,
        modes: &Modes<T>,
        strength: f64,
    ) -> Result<(Option<Self>, Modes<T>)> {
        let (tentative, smoothed, mut modes) = prolongation::smoothed(a, level, modes, strength)?;
        let gathered = gathered(tentative.column_distribution())?;
        // Where the ranks' borders have stopped it, it can go on once fewer ranks have the level.
        let most = if gathered.is_some() { a.rows() + 1 } else { a.rows() / 10 * 9 };
        if !(1..most).contains(&tentative.columns()) {
            return Ok((None, modes));
        }
        if let Some(fewer) = &gathered {
            modes = modes.moved(tentative.column_distribution(), fewer, a.context())?;
        }
        let galerkin = |p: SparseMatrix<T>, most| {
            let prolongation = match &gathered {
                Some(fewer) => p.redistributed(p.row_distribution(), fewer)?,
                None => p,
            };
            let restriction = prolongation.adjoint()?;
            let a = restriction.times_both_within(a, &prolongation, most)?;
            a.map(|a| Self::from_parts(a, prolongation, Some(restriction))).transpose()
        };
        // In a graph with hubs or short cuts, smoothing would couple each aggregate to most others.
        let coarse = galerkin(smoothed, 2.0 * a.entries() as f64 + 1e5)?;
        Ok((if coarse.is_some() { coarse } else { galerkin(tentative, f64::INFINITY)? }, modes))
    }

    fn from_parts(
        mut a: SparseMatrix<T>,
        prolongation: SparseMatrix<T>,
        restriction: Option<SparseMatrix<T>>,
    ) -> Result<Self> {
        // The cycle has its own storage, so few products run on this one.
        a.set_storage(Storage::Csr)?;
        Ok(Self { a, prolongation, restriction, half: None })
    }

    fn refresh(&mut self, fine: &SparseMatrix<T>) -> Result<()> {
        let p = &self.prolongation;
        let mut half = self.half.take().map_or_else(|| fine.times(p), Ok)?;
        let restriction = self.restriction.take().map_or_else(|| p.adjoint(), Ok)?;
        half.assign_product(fine, p)?;
        self.a.assign_product(&restriction, &half)?;
        (self.half, self.restriction) = (Some(half), Some(restriction));
        Ok(())
    }
}

/// The same indexes on an eighth of the ranks that have any, if those have few each. No aggregate
/// reaches across ranks, so otherwise no level could have fewer rows than there are ranks.
fn gathered(rows: &Distribution) -> Result<Option<Distribution>> {
    let (ranks, len) = (rows.communicator(), rows.global_len());
    let all = ranks.all_gather(rows.local_len())?.into_iter().enumerate();
    let holders = Vec::from_iter(all.filter(|&(_, len)| len > 0));
    if holders.len() < 2 || len <= COARSEST || len > 2 * COARSEST * holders.len() as u64 {
        return Ok(None);
    }
    let own =
        holders.chunks(8).filter(|group| group[0].0 == ranks.rank()).flatten().map(|&(_, len)| len);
    Distribution::from_local_len(own.sum(), ranks).map(Some)
}

impl<T: Scalar> Hierarchy<T> {
    pub fn new(finest: &SparseMatrix<T>, mut modes: Modes<T>, strength: f64) -> Result<Self> {
        let mut levels: Vec<Level<T>> = Vec::new();
        while let Some(a) = levels.last().map_or(Some(finest), Level::coarse_matrix) {
            let mut level = Level::new(a, if levels.is_empty() { &[] } else { &modes.scales })?;
            level.update(a, levels.is_empty())?;
            if a.rows() > COARSEST {
                (level.coarse, modes) = Coarse::new(a, &level, &modes, strength)?;
            }
            levels.push(level);
        }
        let all = [finest].into_iter().chain(levels.iter().filter_map(Level::coarse_matrix));
        let sizes = all.map(|a| (a.rows(), a.entries())).collect();
        let mut hierarchy = Self { levels, direct: None, suits_single: false, sizes };
        hierarchy.finish(finest).map(|()| hierarchy)
    }

    /// Takes new values of the finest matrix down through the levels.
    pub fn refresh(&mut self, finest: &SparseMatrix<T>) -> Result<()> {
        let mut a = finest;
        for (depth, level) in self.levels.iter_mut().enumerate() {
            level.update(a, depth == 0)?;
            if let Some((a, prolongation)) = &level.resting {
                level.coarse =
                    Some(Coarse::from_parts(a.converted()?, prolongation.converted()?, None)?);
                level.resting = None;
            }
            if let Some(coarse) = &mut level.coarse {
                coarse.refresh(a)?;
                a = &coarse.a;
            }
        }
        self.finish(finest)
    }

    fn finish(&mut self, finest: &SparseMatrix<T>) -> Result<()> {
        let last =
            self.levels.iter().filter_map(Level::coarse_matrix).next_back().unwrap_or(finest);
        let inverse = &self.levels[self.levels.len() - 1].inverse;
        let direct =
            (last.rows() <= COARSEST).then(|| coarsest::inverse(last, inverse)).transpose()?;
        let extremes = [finest.diagonal()?.norm_max()?, self.levels[0].inverse.norm_max()?];
        self.suits_single = self.levels.len() > 1
            && extremes.into_iter().all(|extreme| extreme.cast::<f64>() < 1e20)
            && direct.as_ref().is_none_or(|&(_, least_pivot)| least_pivot > 1e-4);
        self.direct = direct.map(|(matrix, _)| matrix);
        Ok(())
    }
}

impl<T: Scalar> Level<T> {
    /// `scales` has the size that each diagonal entry would have without cancellation, if it is known.
    fn new(a: &SparseMatrix<T>, scales: &[f64]) -> Result<Self> {
        let inverse = Vector::zeros(a.row_distribution(), a.context())?;
        let mut noise = noise(&inverse)?;
        if a.communicator().max(scales.len() as u64)? > 0 {
            let (diagonal, floor) = (a.diagonal()?, T::Real::epsilon().cast::<f64>().powf(0.75));
            let rows = a.communicator().agree(diagonal.local())?.iter().zip(scales);
            for (noise, (entry, scale)) in
                a.communicator().agree(noise.local_mut())?.iter_mut().zip(rows)
            {
                *noise = if entry.widen().norm() <= floor * scale { T::zero() } else { *noise };
            }
        }
        Ok(Self { inverse, radius: 1.0, noise, coarse: None, resting: None })
    }

    fn update(&mut self, a: &SparseMatrix<T>, is_finest: bool) -> Result<()> {
        let mut inverse = a.diagonal()?;
        if is_finest {
            inverse = checked_inverse(inverse)?;
        } else {
            invert(&mut inverse)?;
            Kernel::<(T, T::Packing)>::launch(
                &LeaveOut,
                (inverse.elements_mut(), self.noise.elements()),
            )?;
        }
        self.radius = radius(a, &inverse, &self.noise)?;
        self.inverse = inverse;
        Ok(())
    }

    /// The next level in the precision of a cycle. What is not needed again is freed as it goes.
    pub fn below<U: Scalar>(&mut self, with_maps: bool) -> Result<Option<Below<U>>> {
        let is_lower = size_of::<U>() < size_of::<T>();
        if let Some(Coarse { a, prolongation, restriction, .. }) =
            self.coarse.take_if(|own| is_lower && own.half.is_none())
        {
            let restriction =
                restriction.map_or_else(|| prolongation.adjoint(), Ok)?.converted()?;
            let low = a.converted::<T::Single>()?;
            drop(a);
            let (a, prolongation) = self.resting.insert((low, prolongation));
            return Ok(Some(Below {
                a: a.converted()?,
                maps: Some([restriction, prolongation.converted()?]),
            }));
        }
        let Some(Coarse { a, prolongation, restriction, half }) = &mut self.coarse else {
            return Ok(None);
        };
        let maps = with_maps.then(|| {
            let spare = restriction.take_if(|_| half.is_none());
            let restriction = spare.map_or_else(|| prolongation.adjoint(), Ok)?;
            Ok::<_, Error>([restriction.converted()?, prolongation.converted()?])
        });
        Ok(Some(Below { a: a.converted()?, maps: maps.transpose()? }))
    }

    fn coarse_matrix(&self) -> Option<&SparseMatrix<T>> {
        self.coarse.as_ref().map(|coarse| &coarse.a)
    }
}

/// Puts zero for a reciprocal that is not finite, or whose row has no noise.
#[derive(Clone, PartialEq, Eq)]
struct LeaveOut;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for LeaveOut {
    type Parameters = (InOut<T, P>, In<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (inverse, noise): &Self::Parameters) {
        let (own, zero) = (s.get(inverse), Value::zero());
        let is_finite =
            (own.re().abs() + own.im().abs()).less_or_equal(Value::constant(Float::max_value()));
        s.set(inverse, (is_finite & s.get(noise).re().not_equal(zero)).select(own, Value::zero()));
    }
}
