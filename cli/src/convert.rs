//! `relama convert`.

use clap::Args;
use relama::io::lattice::{self, Sites, write_npy};
use relama::prelude::*;
use relama::{
    Error, Format, Integrity, LatticeReader, Loaded, MatrixReader, Primitive, PrimitiveType,
    Result, WriteOptions,
};
use serde_json::{Value, json};

use crate::Outcome;
use crate::progress::ProgressLine;
use crate::source::{Opened, Source, colours, only_field, plain_sites};
use crate::target::Target;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    target: Target,
}

struct Job<'a> {
    source: &'a Source,
    target: &'a Target,
    world: &'a Communicator,
    host: Context,
    line: ProgressLine,
}

pub fn run(
    Arguments { source, target }: &Arguments,
    as_json: bool,
    world: &Communicator,
) -> Result<Outcome> {
    target.check(Some(&source.file), as_json, world)?;
    let (host, line) = (world.agree(Context::host())?, ProgressLine::start(world.rank() == 0));
    let job = Job { source, target, world, host, line };
    job.line.transfer("reading", &source.file);
    let json = match source.open(world)? {
        Opened::Matrix(reader) => match (reader.is_complex(), target.is_single()) {
            (false, true) => job.matrix::<f32>(reader),
            (false, false) => job.matrix::<f64>(reader),
            (true, true) => job.matrix::<Complex<f32>>(reader),
            (true, false) => job.matrix::<Complex<f64>>(reader),
        },
        Opened::Lattice(file) => job.lattice(&file),
    };
    Ok(target.outcome(json?, world))
}

impl Job<'_> {
    fn matrix<T: Scalar>(&self, reader: MatrixReader) -> Result<Value> {
        let (path, format, from) =
            (&self.target.output, self.target.matrix_format(), reader.format());
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        // One row or column that is listed as a sparse matrix is a vector where only that fits.
        let needs_vector = format == Format::Npy || extension == "frv" || extension == "vec";
        let is_vector = reader.is_vector() || needs_vector && reader.vector_len().is_ok();
        self.target.check_precision(is_vector && !T::IS_COMPLEX)?;
        let (left_out, scalar) = (reader.following(), relama::ScalarType::of::<T>());
        let [rows, columns] = if is_vector {
            let x = Vector::<T>::from_reader(reader, self.world, &self.host)?;
            self.line.transfer("writing", path);
            x.write_as(path, format).map(|()| [x.len(), 1])?
        } else {
            let a = SparseMatrix::<T>::from_reader(reader, self.world, &self.host)?;
            self.line.transfer("writing", path);
            a.write_as(path, format).map(|()| [a.rows(), a.columns()])?
        };
        Ok(json!({
            "kind": if is_vector { "vector" } else { "matrix" },
            "rows": rows,
            "cols": columns,
            "from": from.name(),
            "format": format.name(),
            "scalar": scalar.to_string(),
            "read_with": self.target.read_with(scalar),
            "left_out": left_out,
        }))
    }

    fn lattice(&self, file: &LatticeReader) -> Result<Value> {
        use Format::*;
        let (path, colours) = (&self.target.output, colours(file));
        let index = only_field(file).unwrap_or(0);
        let first = file.stored(index)?;
        let is_gauge = colours.is_some() || file.format() == Ildg;
        let format = Format::of_field(path, self.target.format, is_gauge);
        let (what, suited): (_, &[_]) = match colours {
            // NERSC would call it SU(N).
            Some(_) if first.site.group().is_some() => {
                ("a gauge field of this group", &[Ildg, Scidac, Npy])
            }
            Some(2..=4) => ("a gauge field", &[Ildg, Scidac, Nersc, NerscTwoRows, Npy]),
            Some(_) => ("a gauge field of this many colours", &[Ildg, Scidac, Npy]),
            None if file.fields().len() == 1 => ("a field", &[Scidac, Npy]),
            None if is_gauge => ("a file of several fields", &[Ildg, Scidac]),
            None => ("a file of several fields", &[Scidac]),
        };
        if !suited.contains(&format) {
            return Err(format.unsuited(path, what, suited));
        }
        // Only a gauge field of a known type has a plaquette, for a header that is read or written.
        let needs_plaquette = matches!(format, Nersc | NerscTwoRows)
            || first.plaquette.or(first.link_trace).is_some();
        let integrity = match colours.filter(|_| needs_plaquette) {
            Some(2) => self.gauge::<2>(file, index, format)?,
            Some(3) => self.gauge::<3>(file, index, format)?,
            Some(4) => self.gauge::<4>(file, index, format)?,
            _ => self.fields(file, format)?,
        };
        Ok(json!({
            "kind": if colours.is_some() { "gauge" } else { "field" },
            "from": file.format().name(),
            "input_checksum": integrity.to_string(),
            "format": format.name(),
            "left_out": file.left_out_of(format),
        }))
    }

    fn gauge<const N: usize>(
        &self,
        file: &LatticeReader,
        index: usize,
        format: Format,
    ) -> Result<Integrity> {
        let (stored, path) = (file.stored(index)?, &self.target.output);
        let Loaded { data, integrity } =
            file.gauge::<f64, N>(index, &file.lattice(index)?, &self.host)?;
        let options = WriteOptions {
            format: Some(format),
            precision: self.target.precision.or(Some(stored.site.number)),
            about: stored.user_xml.clone().unwrap_or_default(),
            logical_name: stored.whole_name().unwrap_or_default().into(),
            nersc_keys: stored.nersc_keys.clone(),
        };
        self.line.transfer("writing", path);
        data.write_as(path, &options).map(|()| integrity)
    }

    /// Copies each field with its description and its texts, one at a time.
    fn fields(&self, file: &LatticeReader, format: Format) -> Result<Integrity> {
        let mut lattices =
            file.fields().iter().map(|field| field.extents()).filter(|extents| !extents.is_empty());
        let extents = lattices.next().unwrap_or(&[1]);
        if lattices.any(|other| other != extents) {
            return Err(Error::invalid(format_args!(
                "{}: its fields have different lattices",
                file.path().display()
            )));
        }
        let about = file.user_xml().cloned().unwrap_or_default();
        let create = || lattice::Writer::create(&self.target.output, extents, &about, self.world);
        let (mut writer, mut integrity) =
            ((format != Format::Npy).then(create).transpose()?, Integrity::Verified);
        for (index, stored) in file.fields().iter().enumerate() {
            if format == Format::Npy && only_field(file).is_some_and(|only| only != index) {
                continue;
            }
            let copy = match stored.site.number {
                PrimitiveType::F32 => Self::field::<f32>,
                PrimitiveType::F64 => Self::field::<f64>,
                PrimitiveType::I16 => Self::field::<i16>,
                PrimitiveType::I32 => Self::field::<i32>,
                PrimitiveType::I64 => Self::field::<i64>,
                PrimitiveType::U32 => Self::field::<u32>,
                PrimitiveType::U64 => Self::field::<u64>,
            };
            let copied = copy(self, file, index, format, writer)?;
            writer = copied.data;
            if integrity == Integrity::Verified {
                integrity = copied.integrity;
            }
        }
        writer.map_or(Ok(()), lattice::Writer::finish).map(|()| integrity)
    }

    /// Adds a field to `writer`, or without one writes it as a NumPy file.
    fn field<P: Primitive>(
        &self,
        file: &LatticeReader,
        index: usize,
        format: Format,
        writer: Option<lattice::Writer>,
    ) -> Result<Loaded<Option<lattice::Writer>>> {
        let (stored, path, host) = (file.stored(index)?, &self.target.output, &self.host);
        self.line.transfer("reading", &self.source.file);
        let Loaded { data: Sites { sides, numbers, is_aosoa }, integrity } =
            plain_sites::<P>(file, index, self.world, host)?;
        self.line.transfer("writing", path);
        let numbers = numbers.as_slice()?;
        let (local, mut site) = (Sites { sides, numbers, is_aosoa }, stored.site.clone());
        site.number = self.target.precision.filter(|_| P::TYPE.is_real()).unwrap_or(P::TYPE);
        let about = stored.user_xml.clone().unwrap_or_default();
        let name = (format == Format::Ildg && stored.colours().is_some())
            .then(|| stored.whole_name().unwrap_or_default());
        let data = match writer {
            Some(writer) if stored.extents().is_empty() => {
                Some(writer.global(&site, numbers, &about, host)?)
            }
            Some(writer) => Some(writer.field(&site, &local, &about, name, host)?),
            None => {
                write_npy(path, stored.extents(), &site, &local, self.world, host).map(|()| None)?
            }
        };
        Ok(Loaded { data, integrity })
    }
}
