//! Fields to files.

use std::path::Path;

use relama_io::lattice::{self, NerscHeader, NerscKeys, SiteType, Sites, write_nersc, write_npy};

use crate::Format::{self, Ildg, Nersc, NerscTwoRows, Npy, Scidac};
use crate::{
    Context, Error, Field, GaugeField, Geometry, Lattice, Primitive, PrimitiveType, Real, Result,
    Tensor, UserXml,
};

/// The choices in writing a field. The default writes it as it is.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// The format, in place of the one that the name's extension [asks for](Format::of_name).
    pub format: Option<Format>,
    /// `F32` or `F64`, in place of the field's own precision.
    pub precision: Option<PrimitiveType>,
    /// SciDAC's user record. NERSC keeps its text as the `ENSEMBLE_LABEL`.
    pub about: UserXml,
    /// ILDG's logical file name.
    pub logical_name: String,
    /// The keys of the NERSC file that the field was read from, for another NERSC file.
    pub nersc_keys: NerscKeys,
}

/// A SciDAC file of several fields on one lattice. Its calls are collective.
#[must_use = "nothing is in place before `finish`"]
pub struct ScidacWriter<const D: usize> {
    writer: lattice::Writer,
    lattice: Lattice<D>,
}

impl WriteOptions {
    fn site<S: Tensor>(&self) -> Result<SiteType> {
        let mut site = SiteType::of::<S>();
        match self.precision {
            Some(precision) if precision.is_real() => site.number = precision,
            Some(other) => {
                return Err(Error::invalid(format_args!(
                    "a precision is f32 or f64, not {}",
                    other.name()
                )));
            }
            None => {}
        }
        Ok(site)
    }
}

impl<const D: usize> ScidacWriter<D> {
    /// Starts a temporary file beside `path`; `about` is the user's record for the whole file.
    pub fn create(path: impl AsRef<Path>, lattice: &Lattice<D>, about: &UserXml) -> Result<Self> {
        let writer =
            lattice::Writer::create(path, &lattice.extents(), about, lattice.communicator())?;
        Ok(Self { writer, lattice: lattice.clone() })
    }

    /// Adds a field. With the format [`Ildg`], a gauge field's links get ILDG's records too.
    pub fn field<S: Tensor>(self, field: &Field<S, D>, options: &WriteOptions) -> Result<Self> {
        field.check_geometry(&self.lattice)?;
        let name = (options.format == Some(Ildg)).then_some(&*options.logical_name);
        let (site, host) = (options.site::<S>()?, field.context().host_context());
        let writer = self.writer.field(&site, &field.plain_sites()?, &options.about, name, host)?;
        Ok(Self { writer, ..self })
    }

    /// Adds a global record: numbers that belong to no site. They are rank 0's.
    pub fn global<P: Primitive>(
        self,
        numbers: &[P],
        about: &UserXml,
        context: &Context,
    ) -> Result<Self> {
        let len = self.lattice.communicator().broadcast(0, vec![numbers.len()])?[0];
        let site = SiteType::new(P::TYPE, &[len], false);
        Ok(Self {
            writer: self.writer.global(&site, numbers, about, context.host_context())?,
            ..self
        })
    }

    /// Syncs the file, and gives it its name. Until then an existing file stays as it was.
    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }
}

impl<S: Tensor, const D: usize> Field<S, D> {
    /// Writes a NumPy file if the name ends in `.npy`, and otherwise SciDAC. A failure leaves an
    /// existing file as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_as(path, &WriteOptions::default())
    }

    /// The same with some choices.
    pub fn write_as(&self, path: impl AsRef<Path>, options: &WriteOptions) -> Result<()> {
        let (path, lattice) = (path.as_ref(), self.lattice());
        let (site, mut options) = (options.site::<S>()?, options.clone());
        let is_gauge = D == 4 && site.colours().is_some();
        let format = Format::of_field(path, options.format, is_gauge);
        options.format = Some(format);
        match format {
            Scidac | Ildg => {
                ScidacWriter::create(path, lattice, &options.about)?.field(self, &options)?.finish()
            }
            Npy => {
                let (local, host) = (self.plain_sites()?, self.context().host_context());
                write_npy(path, &lattice.extents(), &site, &local, self.communicator(), host)
            }
            _ if is_gauge => Err(format.unsuited(
                path,
                "a field of links",
                &[Ildg, Scidac, Nersc, NerscTwoRows, Npy],
            )),
            _ => Err(format.unsuited(path, "a field", &[Scidac, Npy])),
        }
    }

    fn plain_sites(&self) -> Result<Sites<&[S::Primitive]>> {
        let numbers = self.communicator().agree(self.array().host_primitives())?;
        Ok(Sites { sides: self.lattice().local_box().into(), numbers, is_aosoa: true })
    }
}

impl<R: Real, const N: usize> GaugeField<R, N> {
    /// Writes NERSC, SciDAC or NumPy if the name ends in `.nersc`, `.scidac` or `.npy`, and
    /// otherwise ILDG. A failure leaves an existing file as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_as(path, &WriteOptions::default())
    }

    /// The same with some choices.
    pub fn write_as(&self, path: impl AsRef<Path>, options: &WriteOptions) -> Result<()> {
        let (path, links) = (path.as_ref(), self.links());
        let format @ (Nersc | NerscTwoRows) = Format::of_field(path, options.format, true) else {
            return links.write_as(path, options);
        };
        let header = NerscHeader {
            extents: self.lattice().extents(),
            colours: N,
            number: options.site::<R>()?.number,
            is_reduced: format == NerscTwoRows,
            plaquette: self.plaquette()?,
            link_trace: self.link_trace()?,
            label: options.about.to_text(),
            keys: options.nersc_keys.clone(),
        };
        write_nersc(
            path,
            &header,
            &links.plain_sites()?,
            links.communicator(),
            self.context().host_context(),
        )
    }
}
