//! From a generic kernel and its arguments to a checked launch on some context.

use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;

use super::bindings::Data;
use super::collective::{self, Pass, Wait};
use super::domain::Domain;
use super::host::Chunk;
use super::parameters::Bind;
use super::site::drive;
use super::{Argument, Binder, Bindings, Kernel, device, host};
use crate::context::Prepared;
use crate::graph::{Graph, Tracer, record};
use crate::lanes::{Bits, OnLanes};
use crate::timers::{Work, timed};
use crate::{Context, Error, Isa, Lanes, Result};

/// A kernel without its types, so that the drivers are compiled once.
pub(super) trait Erased: Sync {
    fn name(&self) -> &'static str;
    fn kind(&self) -> TypeId;
    fn is_key(&self, key: &dyn Any, given: &[bool]) -> bool;
    fn trace(&self, given: &[bool]) -> (Box<dyn Any + Send + Sync>, Graph);
    fn lanes(&self, isa: Isa) -> usize;
    /// # Safety
    /// The chunk's slots are for arguments with this kernel's signatures, and cover its sites.
    unsafe fn run(&self, isa: Isa, chunk: Chunk<'_>);
}

struct Typed<'a, K, T>(&'a K, PhantomData<fn(T)>);

impl<T: 'static, K: Kernel<T>> Erased for Typed<'_, K, T> {
    fn name(&self) -> &'static str {
        type_name::<K>()
    }

    fn kind(&self) -> TypeId {
        TypeId::of::<(K, T)>()
    }

    fn is_key(&self, key: &dyn Any, given: &[bool]) -> bool {
        key.downcast_ref::<(K, Vec<bool>)>()
            .is_some_and(|(kernel, known)| kernel == self.0 && known.iter().eq(given))
    }

    fn trace(&self, given: &[bool]) -> (Box<dyn Any + Send + Sync>, Graph) {
        let binder = || Binder { given, ..Binder::default() };
        // SAFETY: the tracer touches no memory of any argument.
        let trace =
            || unsafe { drive::<T, K, Tracer>(self.0, binder(), 0..1, Pass::All, |_| Bits::MAX) };
        (Box::new((self.0.clone(), given.to_vec())), record(self.name(), &trace))
    }

    fn lanes(&self, isa: Isa) -> usize {
        isa.dispatch(CountLanes::<K, T>(PhantomData))
    }

    unsafe fn run(&self, isa: Isa, chunk: Chunk<'_>) {
        isa.dispatch(RunChunk { kernel: self, chunk });
    }
}

struct CountLanes<K, T>(PhantomData<(K, T)>);

impl<T: 'static, K: Kernel<T>> OnLanes for CountLanes<K, T> {
    type Output = usize;
    const WIDE: bool = K::Parameters::WIDE;
    const IS_PORTABLE: bool = K::IS_FOR_DEVICES;

    fn run<L: Lanes>(self) -> usize {
        L::LANES
    }
}

struct RunChunk<'a, K, T> {
    kernel: &'a Typed<'a, K, T>,
    chunk: Chunk<'a>,
}

impl<T: 'static, K: Kernel<T>> OnLanes for RunChunk<'_, K, T> {
    type Output = ();
    const WIDE: bool = K::Parameters::WIDE;
    const IS_PORTABLE: bool = K::IS_FOR_DEVICES;

    #[inline(never)]
    fn run<L: Lanes>(self) {
        L::enter(
            #[inline(always)]
            move || {
                // An aligned local makes the compiler align the frame, and with it its spills.
                std::hint::black_box(&host::Row::default());
                let Chunk { binder, sites, pass, domain } = self.chunk;
                // SAFETY: only `Erased::run` makes this, and its caller has promised.
                unsafe {
                    drive::<T, K, L>(self.kernel.0, binder, sites, pass, |first| {
                        domain.active(first, L::LANES)
                    })
                }
            },
        );
    }
}

impl Context {
    /// Runs a kernel at every site of its arguments, here. They move here if they must.
    #[inline]
    pub fn launch<T: 'static, K: Kernel<T>>(
        &self,
        kernel: &K,
        arguments: impl Argument<K::Parameters>,
    ) -> Result<()> {
        launch(Some(self), kernel, arguments)
    }
}

#[inline]
pub(super) fn launch<T: 'static, K: Kernel<T>>(
    context: Option<&Context>,
    kernel: &K,
    arguments: impl Argument<K::Parameters>,
) -> Result<()> {
    let mut bindings = Bindings::default();
    arguments.declare(&mut bindings)?;
    launch_erased(context, &Typed(kernel, PhantomData), &mut bindings)
}

fn launch_erased(
    context: Option<&Context>,
    kernel: &dyn Erased,
    bindings: &mut Bindings<'_>,
) -> Result<()> {
    let no_sites =
        || refuse(kernel, "no argument is an array, so there are no sites to visit".into());
    let domain = bindings.domain.ok_or_else(no_sites)?;
    let home = bindings.home.map(|(context, _)| context);
    let context = context.or(home).or_else(|| bindings.valid_context()).ok_or_else(no_sites)?;
    run(context, kernel, domain, bindings)
}

fn run(
    context: &Context,
    kernel: &dyn Erased,
    domain: Domain,
    bindings: &mut Bindings<'_>,
) -> Result<()> {
    let prepared = context.kernels().get_or_make(
        context,
        kernel.kind(),
        |key| kernel.is_key(key, &bindings.given),
        || kernel.trace(&bindings.given),
    );
    let graph = &prepared.recipe;
    check(graph, bindings).map_err(|cause| refuse(kernel, cause))?;
    let sites = domain.len() as u64;
    let work = Work {
        bytes: sites * graph.summary.bytes as u64,
        flops: sites * graph.summary.flops as u64,
    };
    let transport = bindings.transport();
    let outcome = timed(context, format_args!("{}", kernel.name()), work, || {
        if context.is_host()
            || graph.summary.primitives.iter().all(|&primitive| context.computes_with(primitive))
        {
            run_here(context, kernel, prepared, domain, bindings)
        } else {
            context.fall_back(kernel.name(), 1, |host| {
                run_here(host, kernel, prepared, domain, bindings)
            })
        }
    });
    outcome.inspect_err(|error| transport.into_iter().for_each(|ranks| ranks.give_up(error)))
}

/// `prepared` is from the cache of `context`, unless that is a host.
#[inline]
fn run_here<'a>(
    context: &Context,
    kernel: &dyn Erased,
    prepared: &Prepared<Graph>,
    domain: Domain,
    bindings: &mut Bindings<'a>,
) -> Result<()> {
    let local = |bindings: &mut Bindings<'a>, wait: Wait<'_>| {
        let variant = device::variant(context, prepared, bindings);
        if context.is_host() {
            host::run(context, kernel, &prepared.recipe, domain, bindings, wait)
        } else {
            device::run(context, prepared, variant, domain, bindings, wait)
        }
    };
    let transport = bindings.transport();
    if transport.is_none() && !bindings.has_halo {
        return local(bindings, None);
    }
    let lanes = if context.is_host() { kernel.lanes(context.host_backend().isa()) } else { 1 };
    collective::run(context, transport, (domain.len(), lanes), bindings, local)
}

#[cold]
fn refuse(kernel: &dyn Erased, cause: String) -> Error {
    Error::Kernel { kernel: kernel.name().into(), cause }
}

/// Checks a kernel against its arguments, before anything is touched.
#[inline]
fn check(graph: &Graph, bindings: &Bindings<'_>) -> Result<(), String> {
    if !bindings.entries.iter().map(|entry| &entry.signature).eq(&graph.arguments) {
        return Err("its arguments do not declare what its parameters need".into());
    }
    if let Some(index) = graph.summary.unset_output {
        return Err(format!("it never sets its output, parameter {index} (counted from 0)"));
    }
    for (entry, &needed) in bindings.entries.iter().zip(&graph.summary.points) {
        if let Data::Around(_, map, _) = &entry.data
            && needed > map.points()
        {
            return Err(format!(
                "it reads point {} of a stencil that has {}",
                needed - 1,
                map.points()
            ));
        }
    }
    Ok(())
}
