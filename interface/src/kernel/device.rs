//! Runs a kernel on a device.

use smallvec::SmallVec;

use super::bindings::Data;
use super::collective::{Pass, Wait, in_passes};
use super::domain::Domain;
use super::{Bindings, Role, order};
use crate::backend::{DeviceArgument, Program};
use crate::context::Prepared;
use crate::graph::Graph;
use crate::source::{Variant, tile_sites};
use crate::{Context, Result};

pub(crate) type DeviceArguments = SmallVec<[DeviceArgument; 32]>;

/// A launch that moves fewer bytes finds them in a device's cache in any order.
const CACHED_BYTES: usize = 32 << 20;

/// The program of a launch with halos or exact sums, which the graph's own does not have.
type VariantProgram<'a> = Option<(Variant, &'a Prepared<Program>)>;

#[inline]
pub(super) fn variant<'a>(
    context: &'a Context,
    prepared: &Prepared<Graph>,
    bindings: &Bindings<'_>,
) -> VariantProgram<'a> {
    let has_terms = bindings
        .entries
        .iter()
        .any(|entry| entry.extra.is_some() && entry.signature.role != Role::Around);
    let variant = Variant { has_halos: bindings.has_halo, has_terms };
    let make = || Program::from_graph(&prepared.recipe, variant);
    (variant != Variant::default())
        .then(|| (variant, context.program((prepared.recipe.id, variant), make)))
}

pub(super) fn run(
    context: &Context,
    prepared: &Prepared<Graph>,
    variant: VariantProgram<'_>,
    domain: Domain,
    bindings: &mut Bindings<'_>,
    wait: Wait<'_>,
) -> Result<()> {
    let compiled = variant
        .map_or_else(|| prepared.compiled(context), |(_, program)| program.compiled(context))?;
    let is_large = domain.len().saturating_mul(prepared.recipe.summary.bytes) > CACHED_BYTES;
    let backwards = match prepared.recipe.terms.is_empty() {
        true => is_large && order::turn(),
        // The order of the blocks is that of a sum's terms.
        false => order::keep_forwards(),
    };
    let queue = |results: usize| {
        in_passes(wait, |pass| {
            let mut arguments = arguments(context, domain, backwards, bindings, results)?;
            if bindings.has_halo {
                let pass = [Pass::All, Pass::Interior, Pass::Boundary]
                    .iter()
                    .position(|&known| known == pass);
                arguments.extend(
                    [pass.unwrap_or_default(), compiled.first_spare_word]
                        .map(DeviceArgument::count),
                );
            }
            // SAFETY: the launch has checked the signatures and the domain, and the arguments are
            // in the order in which the printer declares them.
            unsafe {
                compiled
                    .launch(domain.len().div_ceil(tile_sites(&prepared.recipe)), &mut arguments)?
            };
            bindings.commit(context);
            Ok(())
        })
    };
    let bytes: usize = bindings.entries.iter().map(|entry| result_bytes(&entry.data)).sum();
    if bytes == 0 {
        return queue(0);
    }
    let mut downloaded = SmallVec::<[u8; 256]>::from_elem(0, bytes);
    context.with_results(bytes, |results| {
        queue(results.address())?;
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

/// `results` is the address of the memory for the host's results.
#[inline]
fn arguments(
    context: &Context,
    domain: Domain,
    backwards: bool,
    bindings: &Bindings<'_>,
    results: usize,
) -> Result<DeviceArguments> {
    let extents =
        [domain.len(), domain.full(), domain.tail(), domain.lane_mask(), backwards.into()];
    let mut arguments: DeviceArguments = extents.into_iter().map(DeviceArgument::count).collect();
    let mut result_offset = 0;
    for entry in &bindings.entries {
        let (size, bytes) = (entry.signature.primitive.bytes(), entry.signature.bytes());
        let locate = |array| entry.locate(array, context).map(DeviceArgument::Memory);
        match entry.data {
            Data::Sites(array) => arguments.push(locate(array)?),
            Data::Around(array, ref map, _) => {
                for array in std::iter::once(array).chain(map.arrays()) {
                    arguments.push(locate(array)?);
                }
                if bindings.has_halo {
                    // Neighbours without a halo never read this one.
                    arguments.push(
                        entry.extra.map_or_else(
                            || locate(array),
                            |halo| Ok(DeviceArgument::Memory(halo)),
                        )?,
                    );
                    arguments.push(DeviceArgument::count(map.halo_start()));
                }
                continue;
            }
            Data::Value(offset) => {
                let parts = bindings.values[offset..offset + bytes].chunks_exact(size);
                arguments.extend(parts.map(DeviceArgument::from_bytes));
            }
            Data::Scalar(array, index) | Data::Table(array, index) => {
                arguments.extend([locate(array)?, DeviceArgument::count(index)]);
            }
            Data::Result(_) => {
                arguments.extend([
                    DeviceArgument::Memory(results),
                    DeviceArgument::count(result_offset / size),
                ]);
                result_offset += result_bytes(&entry.data);
            }
        }
        arguments.extend(entry.extra.map(DeviceArgument::Memory));
    }
    Ok(arguments)
}
