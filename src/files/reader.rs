//! Fields from files.

use std::ops::Deref;
use std::path::Path;

use relama_io::lattice::{self, SiteType, Sites, StoredField};

use crate::{
    Bare, Communicator, Context, Field, GaugeField, Geometry, Integrity, Lattice, Primitive, Real,
    Result, Tensor,
};

/// A lattice file of any [format](crate::Format), whose headers all ranks have read.
///
/// It derefs to what the file says of itself: its [`fields`](lattice::Reader::fields), its LIME
/// [`records`](lattice::Reader::records) and so on. All its own calls are collective.
#[derive(Debug)]
pub struct LatticeReader {
    file: lattice::Reader,
    communicator: Communicator,
}

/// Data from a file.
#[derive(Debug)]
pub struct Loaded<F> {
    /// The data.
    pub data: F,
    /// Whether a checksum has vouched for it.
    pub integrity: Integrity,
}

impl LatticeReader {
    /// Tells the format, the lattice and the precision from the content.
    pub fn open(path: impl AsRef<Path>, communicator: &Communicator) -> Result<Self> {
        Self::new(lattice::Reader::open(path), communicator)
    }

    /// Opens data that has no description, in a LIME record or as a whole file.
    pub fn open_bare(
        path: impl AsRef<Path>,
        bare: &Bare,
        communicator: &Communicator,
    ) -> Result<Self> {
        Self::new(lattice::Reader::open_bare(path, bare), communicator)
    }

    fn new(file: Result<lattice::Reader>, communicator: &Communicator) -> Result<Self> {
        let file = communicator.agree(file)?;
        communicator.agree_on(&[("the number of fields", file.fields().len() as u64)], Ok(()))?;
        Ok(Self { file, communicator: communicator.clone() })
    }

    /// Reads without comparing the data with its checksum or its header, to rescue a damaged file.
    pub fn unverified(mut self) -> Self {
        self.file.verifies = false;
        self
    }

    /// The lattice of the field with this index, on the best grid of ranks.
    pub fn lattice<const D: usize>(&self, index: usize) -> Result<Lattice<D>> {
        let stored = self.stored(index)?;
        let refusal = |_| self.mismatch(format_args!("a lattice of {D} dimensions"), stored);
        Lattice::new(stored.extents().try_into().map_err(refusal)?, &self.communicator)
    }

    /// The field with this index, in the precision of `S`. The lattice has the file's extents, and
    /// any borders and grid of ranks.
    pub fn field<S: Tensor, const D: usize>(
        &self,
        index: usize,
        lattice: &Lattice<D>,
        context: &Context,
    ) -> Result<Loaded<Field<S, D>>> {
        let (ranks, host, site) =
            (lattice.communicator(), context.host_context(), SiteType::of::<S>());
        ranks.agree(self.stored(index).and_then(|stored| {
            let fits = stored.extents() == lattice.extents() && self.fits(stored, &site);
            fits.then_some(())
                .ok_or_else(|| self.mismatch(format_args!("{site} on {lattice}"), stored))
        }))?;
        let mut data = Field::<S, D>::zeros(lattice, host)?;
        let numbers = ranks.agree(data.array_mut().host_primitives_mut())?;
        let local = Sites { sides: lattice.local_box().into(), numbers, is_aosoa: true };
        let integrity = self.read(index, local, ranks, host)?;
        data.move_to(context).map(|()| Loaded { data, integrity })
    }

    /// The same for a gauge field, whose plaquette and link trace must be those of the header, if
    /// it has them.
    pub fn gauge<R: Real, const N: usize>(
        &self,
        index: usize,
        lattice: &Lattice<4>,
        context: &Context,
    ) -> Result<Loaded<GaugeField<R, N>>> {
        let Loaded { data, integrity } = self.field(index, lattice, context)?;
        let (data, stored) = (GaugeField::from_links(data), self.stored(index)?);
        if let Some(stated) = stored.plaquette.filter(|_| self.verifies) {
            self.check_stated("plaquette", stated, data.plaquette()?)?;
        }
        if let Some(stated) = stored.link_trace.filter(|_| self.verifies) {
            self.check_stated("link trace", stated, data.link_trace()?)?;
        }
        Ok(Loaded { data, integrity })
    }

    /// The numbers of the global record with this index, on every rank.
    pub fn global<P: Primitive>(&self, index: usize, context: &Context) -> Result<Loaded<Vec<P>>> {
        let read = || {
            let stored = self.stored(index)?;
            if !stored.extents().is_empty() {
                return Err(self.mismatch("a global record", stored));
            }
            let mut data = vec![P::default(); stored.site.numbers()];
            let local = Sites { sides: Vec::new(), numbers: &mut data[..], is_aosoa: false };
            let integrity =
                self.read(index, local, &Communicator::single(), context.host_context())?;
            Ok(Loaded { data, integrity })
        };
        self.communicator.agree(read())
    }

    /// The index of the one field that has sites of this type in `dimensions` dimensions.
    fn only(&self, site: &SiteType, dimensions: usize) -> Result<usize> {
        let fits =
            |stored: &StoredField| stored.extents().len() == dimensions && self.fits(stored, site);
        let fitting =
            Vec::from_iter((0..self.fields().len()).filter(|&index| fits(&self.fields()[index])));
        let found = match fitting[..] {
            [index] => return Ok(index),
            [] if self.fields().is_empty() => "no field".into(),
            [] => Vec::from_iter(self.fields().iter().take(8).map(StoredField::to_string))
                .join(", and "),
            _ => format!("{}, of which a `LatticeReader` can pick one,", fitting.len()),
        };
        Err(self.mismatch(format_args!("one field of {site} in {dimensions} dimensions"), found))
    }

    /// The data alone. The caller cannot see that it is unverified, so that is logged.
    fn logged<F>(&self, Loaded { data, integrity }: Loaded<F>) -> F {
        if integrity == Integrity::Absent && self.communicator.rank() == 0 {
            tracing::info!("{} has no checksum, so its data is unverified", self.path().display());
        }
        data
    }
}

impl Deref for LatticeReader {
    type Target = lattice::Reader;

    fn deref(&self) -> &lattice::Reader {
        &self.file
    }
}

impl<S: Tensor, const D: usize> Field<S, D> {
    /// Reads the one field of a SciDAC, ETMC or NumPy file that has such sites, on the file's
    /// lattice and in the precision of `S`. A checksum is verified. [`LatticeReader`] has the choices.
    pub fn read(
        path: impl AsRef<Path>,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let file = LatticeReader::new(lattice::Reader::open_in(path, D), communicator)?;
        let index = file.only(&SiteType::of::<S>(), D)?;
        Ok(file.logged(file.field(index, &file.lattice(index)?, context)?))
    }
}

impl<R: Real, const N: usize> GaugeField<R, N> {
    /// Reads an ILDG, SciDAC, NERSC, MILC, openQCD or NumPy file, on the file's lattice and in the
    /// precision `R`. A checksum is verified. [`LatticeReader`] has the choices.
    pub fn read(
        path: impl AsRef<Path>,
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let file = LatticeReader::open(path, communicator)?;
        let index = file.only(&SiteType::links(R::TYPE, N), 4)?;
        Ok(file.logged(file.gauge(index, &file.lattice(index)?, context)?))
    }
}
