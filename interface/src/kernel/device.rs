//! Runs a kernel on a device.

use smallvec::SmallVec;

use super::Bindings;
use super::bindings::Data;
use super::domain::Domain;
use crate::backend::DeviceArgument;
use crate::context::Prepared;
use crate::graph::Graph;
use crate::source::tile_sites;
use crate::{Context, Result};

pub(crate) type DeviceArguments = SmallVec<[DeviceArgument; 32]>;

pub(super) fn run(
    context: &Context,
    prepared: &Prepared<Graph>,
    domain: Domain,
    bindings: &mut Bindings<'_>,
) -> Result<()> {
    let bytes: usize = bindings.entries.iter().map(|entry| result_bytes(&entry.data)).sum();
    if bytes == 0 {
        return queue(context, prepared, domain, bindings, 0);
    }
    let mut downloaded = SmallVec::<[u8; 256]>::from_elem(0, bytes);
    context.with_results(bytes, |results| {
        queue(context, prepared, domain, bindings, results.address())?;
        results.download(&mut downloaded)
    })?;
    context.counters().count_download(bytes);
    let mut rest = &downloaded[..];
    for entry in &mut bindings.entries {
        let taken = result_bytes(&entry.data);
        if let Data::Result(bytes) = &mut entry.data {
            bytes.copy_from_slice(&rest[..bytes.len()]);
        }
        rest = &rest[taken..];
    }
    Ok(())
}

/// Results for the host come back together, each starting on a word.
fn result_bytes(data: &Data<'_>) -> usize {
    if let Data::Result(bytes) = data { bytes.len().next_multiple_of(8) } else { 0 }
}

/// Queues the kernel. `results` is the address of the memory for the host's results.
fn queue(
    context: &Context,
    prepared: &Prepared<Graph>,
    domain: Domain,
    bindings: &Bindings<'_>,
    results: usize,
) -> Result<()> {
    let compiled = prepared.compiled(context)?;
    let extents = [domain.len(), domain.full(), domain.tail(), domain.lane_mask()];
    let mut arguments: DeviceArguments = extents.into_iter().map(DeviceArgument::count).collect();
    let mut result_offset = 0;
    for entry in &bindings.entries {
        let (size, bytes) = (entry.signature.primitive.bytes(), entry.signature.bytes());
        let locate = |array| entry.locate(array, context).map(DeviceArgument::Memory);
        match entry.data {
            Data::Sites(array) => arguments.push(locate(array)?),
            Data::Around(array, ref map) => {
                for array in std::iter::once(array).chain(map.arrays()) {
                    arguments.push(locate(array)?);
                }
            }
            Data::Value(offset) => {
                let parts = bindings.values[offset..offset + bytes].chunks_exact(size);
                arguments.extend(parts.map(DeviceArgument::from_bytes));
            }
            Data::Scalar(array, index) | Data::Table(array, index) => {
                arguments.extend([locate(array)?, DeviceArgument::count(index)]);
            }
            Data::Result(_) => {
                arguments.push(DeviceArgument::Memory(results));
                arguments.push(DeviceArgument::count(result_offset / size));
                result_offset += result_bytes(&entry.data);
            }
        }
    }
    // SAFETY: the launch has checked the signatures and the domain, and the arguments are in the
    // order in which the printer declares them.
    unsafe {
        compiled.launch(domain.len().div_ceil(tile_sites(&prepared.recipe)), &mut arguments)?
    };
    bindings.commit(context);
    Ok(())
}
