//! One slot of an interface, resolved to a function and a place to run it.

use std::any::{Any, TypeId};
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::catalogue;
use crate::timers::{Work, timed};
use crate::{
    Context, Element, LatticeArray, Primitive, ReadAccess, Result, Tensor, Writable, WriteAccess,
};

/// A routine whose function has the type `F`, one of the [`signatures`](super::signatures).
///
/// It runs on the context that it was taken from or, if that one lacks it, on the host. Take the
/// guards for its arguments from it: they then hold the data in the right place, and the
/// transfers of a fallback are charged to the routine.
#[derive(Clone)]
pub struct Routine<F> {
    name: &'static str,
    element: &'static str,
    /// The function of the context that it was taken from, if that has one.
    native: Option<F>,
    default: F,
    origin: Context,
    /// Without subtyping, the compiler tells the `call`s apart before it knows the element type.
    invariant: PhantomData<fn(F) -> F>,
}

/// A slot's name and the type of its function.
type Key = (&'static str, TypeId);

/// The name of a function's element type, and the function.
type Installed = (&'static str, Box<dyn Any + Send + Sync>);

/// The functions that have been installed on a context in place of the defaults.
#[derive(Default)]
pub(crate) struct Overrides {
    any: AtomicBool,
    functions: RwLock<FxHashMap<Key, Installed>>,
}

impl Overrides {
    pub(super) fn has(&self, slot: &str, element: &str) -> bool {
        self.functions.read().iter().any(|(key, installed)| (key.0, installed.0) == (slot, element))
    }

    #[inline]
    fn get<F: Copy + 'static>(&self, name: &'static str) -> Option<F> {
        if !self.any.load(Ordering::Acquire) {
            return None;
        }
        self.functions.read().get(&(name, TypeId::of::<F>()))?.1.downcast_ref().copied()
    }
}

impl<F: Copy + Send + Sync + 'static> Routine<F> {
    /// The slot `name` of `context` for tensors `S`. `default` needs kernels on their primitive.
    #[inline]
    pub(super) fn resolve<S: Tensor>(context: &Context, name: &'static str, default: F) -> Self {
        Self::resolve_if::<S>(context.computes_with(S::Primitive::TYPE), context, name, default)
    }

    /// The same, where `default` runs on the context only if `runs_here`. It runs on any host.
    #[inline]
    pub(super) fn resolve_if<S: Tensor>(
        runs_here: bool,
        context: &Context,
        name: &'static str,
        default: F,
    ) -> Self {
        debug_assert!(catalogue::lists(name), "{name} is not in the catalogue");
        let runs_here = runs_here && (context.is_host() || !catalogue::is_host_only(name));
        let native = context.overrides().get(name).or(runs_here.then_some(default));
        Self {
            name,
            element: S::Element::NAME,
            native,
            default,
            origin: context.clone(),
            invariant: PhantomData,
        }
    }

    /// Puts `function` in this slot of the context that the routine was taken from. Routines that
    /// are taken from then on call it there.
    pub fn install(self, function: F) {
        let overrides = self.origin.overrides();
        overrides
            .functions
            .write()
            .insert((self.name, TypeId::of::<F>()), (self.element, Box::new(function)));
        overrides.any.store(true, Ordering::Release);
    }
}

impl<F: Copy + 'static> Routine<F> {
    /// The context on which it runs.
    #[inline]
    pub fn context(&self) -> &Context {
        if self.is_native() { &self.origin } else { self.origin.host_context() }
    }

    /// Whether it runs on the context that it was taken from.
    #[inline]
    pub fn is_native(&self) -> bool {
        self.native.is_some()
    }

    /// Makes it fall back, so that it runs beside a routine that must.
    pub(super) fn move_to_host(&mut self) {
        self.native = self.native.filter(|_| self.origin.is_host());
    }

    /// [`LatticeArray::read`] on the routine's context.
    #[inline]
    pub fn read<'a, T: Element>(&self, array: &'a LatticeArray<T>) -> Result<ReadAccess<'a, T>> {
        self.charge(0, |context| array.read(context))
    }

    /// [`LatticeArray::write`] on the routine's context.
    #[inline]
    pub fn write<'a, T: Element>(
        &self,
        array: &'a mut impl Writable<T>,
    ) -> Result<WriteAccess<'a, T>> {
        self.charge(0, |context| array.write(context))
    }

    /// [`LatticeArray::write_only`] on the routine's context.
    #[inline]
    pub fn write_only<'a, T: Element>(
        &self,
        array: &'a mut impl Writable<T>,
    ) -> Result<WriteAccess<'a, T>> {
        self.charge(0, |context| array.write_only(context))
    }

    /// Calls the function, once the guards are known to be in the right place.
    #[inline]
    pub(super) fn invoke<R>(
        &self,
        guards: Result<()>,
        call: impl FnOnce(F, &Context) -> Result<R>,
    ) -> Result<R> {
        guards?;
        self.charge(1, |context| {
            let function =
                self.native.or_else(|| context.overrides().get(self.name)).unwrap_or(self.default);
            timed(context, format_args!("{self}"), Work::default(), || call(function, context))
        })
    }

    /// Fails unless guards on these contexts hold their data where the routine runs.
    #[inline]
    pub(super) fn check<const N: usize>(&self, guards: [&Context; N]) -> Result<()> {
        guards.into_iter().try_for_each(|guard| self.context().check_access(guard))
    }

    #[inline]
    fn charge<R>(&self, calls: u64, work: impl FnOnce(&Context) -> Result<R>) -> Result<R> {
        if self.is_native() { work(&self.origin) } else { self.origin.fall_back(self, calls, work) }
    }
}

/// The name, as in `utils.invert<f64>`.
impl<F> fmt::Display for Routine<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}<{}>", self.name, self.element)
    }
}
