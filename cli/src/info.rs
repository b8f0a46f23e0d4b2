//! `relama info`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use relama::prelude::*;
use relama::{Error, Integrity, LatticeReader, Loaded, MatrixReader, Result};
use serde_json::{Value, json};

use crate::progress::ProgressLine;
use crate::source::{Opened, Source, colours, only_field, plain_sites};
use crate::{Outcome, inputs, spy};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,

    /// Draw where a matrix is not zero
    #[arg(long, value_name = "FILE.svg")]
    spy: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, as_json: bool, world: &Communicator) -> Result<Outcome> {
    let (path, host) = (&arguments.source.file, world.agree(Context::host())?);
    inputs::check_output("--spy", arguments.spy.as_deref(), [&**path], as_json, world)?;
    let line = ProgressLine::start(world.rank() == 0);
    line.transfer("reading", path);
    let json = match arguments.source.open(world)? {
        Opened::Matrix(reader) if reader.is_complex() => {
            matrix::<Complex<f64>>(arguments, reader, world, &host)?
        }
        Opened::Matrix(reader) => matrix::<f64>(arguments, reader, world, &host)?,
        Opened::Lattice(_) if arguments.spy.is_some() => {
            return Err(Error::invalid(format_args!(
                "--spy draws a matrix, and {} is a lattice file",
                path.display()
            )));
        }
        Opened::Lattice(file) => lattice(&file, world, &host)?,
    };
    Ok(Outcome { text: table(&json), json, is_success: true })
}

fn matrix<T: Scalar>(
    arguments: &Arguments,
    reader: MatrixReader,
    world: &Communicator,
    host: &Context,
) -> Result<Value> {
    let (format, is_vector, shape) = (reader.format(), reader.is_vector(), reader.shape());
    let (assumed, following) = (reader.assumed_scalar(), reader.following());
    let (nonzeros, norm) = if is_vector {
        let x = Vector::<T>::from_reader(reader, world, host)?;
        let (own, indexes) = (world.agree(x.local())?, x.geometry().local_indexes());
        survey(
            arguments,
            shape,
            || Ok(indexes.clone().zip(own).map(|(row, &value)| (row, 0, value))),
            world,
        )?
    } else {
        let a = SparseMatrix::<T>::from_reader(reader, world, host)?;
        survey(arguments, shape, || a.triplets(), world)?
    };
    Ok(json!({
        "kind": if is_vector { "vector" } else { "matrix" },
        "format": format.name(),
        "complex": T::IS_COMPLEX,
        "rows": shape[0],
        "cols": shape[1],
        "nonzeros": nonzeros,
        "frobenius_norm": number(norm),
    "assumed_scalar": assumed.map(|scalar| scalar.to_string()),
    "following": following,
    }))
}

/// Counts the entries that are not zero, takes their norm, and draws them if asked to.
fn survey<T: Scalar, I: Iterator<Item = (u64, u64, T)>>(
    arguments: &Arguments,
    shape: [u64; 2],
    entries: impl Fn() -> Result<I>,
    world: &Communicator,
) -> Result<(u64, f64)> {
    let nonzeros = || Ok::<_, Error>(world.agree(entries())?.filter(|entry| !entry.2.is_zero()));
    let parts =
        || Ok::<_, Error>(nonzeros()?.flat_map(|(.., value)| [value.widen().re, value.widen().im]));
    let count = world.sum(nonzeros()?.count() as u64)?;
    // The squares are scaled by a power of two, so that they neither overflow nor vanish.
    let largest = world
        .max(parts()?.filter(|x| x.is_finite()).fold(f64::MIN_POSITIVE, |a, x| x.abs().max(a)))?;
    let scale = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
    let norm = scale * world.sum(sum(parts()?.map(|x| (x / scale).powi(2))))?.sqrt();
    if let Some(path) = &arguments.spy {
        let title = arguments.source.file.file_name().unwrap_or_default().to_string_lossy();
        spy::draw(
            path,
            &title,
            shape,
            count,
            nonzeros()?.map(|(row, column, _)| [row, column]),
            world,
        )?;
    }
    Ok((count, norm))
}

/// In blocks, which keeps the rounding of a billion terms below that of a million.
fn sum(terms: impl Iterator<Item = f64>) -> f64 {
    let mut terms = terms.peekable();
    std::iter::from_fn(|| terms.peek().is_some().then(|| terms.by_ref().take(1 << 12).sum::<f64>()))
        .fold(0.0, |a, b| a + b)
}

/// JSON has no infinity and no NaN, so they are the strings `inf` and `NaN`.
fn number(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().into() }
}

fn lattice(file: &LatticeReader, world: &Communicator, host: &Context) -> Result<Value> {
    let kind = if colours(file).is_some() {
        "gauge"
    } else if file.fields().is_empty() {
        "lime"
    } else {
        "field"
    };
    let extents =
        file.fields().iter().map(|field| field.extents()).find(|extents| !extents.is_empty());
    let mut json = json!({ "kind": kind, "format": file.format().name(), "extents": extents });
    let (mut fields, only) = (Vec::new(), only_field(file).unwrap_or(0));
    let observed = match colours(file) {
        Some(2) => Some(observables::<2>(file, only, host)?),
        Some(3) => Some(observables::<3>(file, only, host)?),
        Some(4) => Some(observables::<4>(file, only, host)?),
        _ => None,
    };
    let mut integrity = observed.as_ref().map(|observed| observed.integrity);
    for (index, stored) in file.fields().iter().enumerate() {
        let mut field =
            json!({ "site": stored.site.to_string(), "global": stored.extents().is_empty() });
        if observed.is_none() || index != only {
            let own = plain_sites::<f64>(file, index, world, host)?;
            let squares = sum(own.data.numbers.as_slice()?.iter().map(|x| x * x));
            field["sum_of_squares"] =
                number(if stored.extents().is_empty() { squares } else { world.sum(squares)? });
            // The file is verified only if all its fields are.
            integrity =
                integrity.filter(|&so_far| so_far != Integrity::Verified).or(Some(own.integrity));
        }
        field["stored_checksum"] = stored.checksum.map(|sums| sums.to_string()).into();
        field["logical_name"] = stored.logical_name.as_deref().into();
        field["about"] = stored.user_xml.as_ref().map(|xml| xml.to_text()).into();
        fields.push(field);
    }
    if let Some(colours) = colours(file) {
        json["colours"] = colours.into();
        json["precision"] = (8 * file.fields()[only].site.number.bytes()).into();
        json["plaquette"] = observed.as_ref().map(|observed| number(observed.data[0])).into();
        json["link_trace"] = observed.as_ref().map(|observed| number(observed.data[1])).into();
    }
    json["checksum"] = integrity.unwrap_or(Integrity::Absent).to_string().into();
    json["fields"] = fields.into();
    if !file.records().is_empty() {
        let record = |record: &relama::io::lime::Record| json!({ "type": record.kind, "bytes": record.len, "offset": record.offset });
        json["records"] = file.records().iter().map(record).collect();
    }
    Ok(json)
}

/// The plaquette and the link trace.
fn observables<const N: usize>(
    file: &LatticeReader,
    index: usize,
    host: &Context,
) -> Result<Loaded<[f64; 2]>> {
    let Loaded { data, integrity } = file.gauge::<f64, N>(index, &file.lattice(index)?, host)?;
    Ok(Loaded { data: [data.plaquette()?, data.link_trace()?], integrity })
}

/// The same facts for people: a line for each, and for each member of a list.
pub fn table(json: &Value) -> String {
    let mut text = String::new();
    for (name, value) in
        json.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
    {
        let list = value.as_array().filter(|list| !list.iter().any(Value::is_number));
        for (index, value) in
            list.map_or(std::slice::from_ref(value), |list| list).iter().enumerate()
        {
            let name = if index == 0 { name.replace('_', " ") } else { String::new() };
            let _ = writeln!(text, "{name:16}{}", words(value));
        }
    }
    text.trim_end().into()
}

fn words(value: &Value) -> String {
    const LONGEST: usize = 200;
    match value {
        // A file's text must not act on the terminal.
        Value::String(text) => {
            let text = Vec::from_iter(
                text.split(|c: char| c.is_control() || c == ' ').filter(|word| !word.is_empty()),
            )
            .join(" ");
            text.char_indices()
                .nth(LONGEST)
                .map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
        }
        Value::Array(sizes) => Vec::from_iter(sizes.iter().map(words)).join(" × "),
        Value::Object(facts) => {
            let fact = |(index, (name, value)): (usize, (&String, &Value))| match value {
                _ if index == 0 => Some(words(value)),
                Value::Null | Value::Bool(false) => None,
                Value::Bool(true) => Some(name.clone()),
                _ => Some(words(value))
                    .filter(|words| !words.is_empty())
                    .map(|words| format!("{} {words}", name.replace('_', " "))),
            };
            Vec::from_iter(facts.iter().enumerate().filter_map(fact)).join(", ")
        }
        other => other.to_string(),
    }
}
