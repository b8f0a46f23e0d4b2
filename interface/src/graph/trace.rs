//! The lane type that records a kernel in place of running it.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use super::{Component, Graph, Node, NodeId, Operation};
use crate::kernel::{Accumulator, Binder, Neighbours, Phase, Place, Signature, Slot};
use crate::lanes::{Bits, Operations};
use crate::number::{Arithmetic, Comparison, Function, Function2, IntegerOp, Reduction};
use crate::{Integer, Primitive, PrimitiveType, Real, Tensor, Value};

/// Lanes whose registers are nodes of the graph that this thread is recording.
#[derive(Clone, Copy)]
pub(crate) struct Tracer;

#[derive(Default)]
struct Recording {
    graph: Graph,
    interned: FxHashMap<Node, NodeId>,
}

thread_local! {
    static RECORDING: RefCell<Recording> = RefCell::default();
}

/// The register of [`Value::zero`], which stands for the zero of any type.
const ZERO: NodeId = 0;

/// Records what `kernel` does with [`Tracer`] lanes.
pub(crate) fn record(name: &'static str, kernel: &dyn Fn()) -> Graph {
    let nodes = vec![Node { operation: Operation::Constant(0), primitive: None }];
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let graph =
        Graph { id: COUNT.fetch_add(1, Ordering::Relaxed), name, nodes, ..Graph::default() };
    let outer = RECORDING.replace(Recording { graph, ..Recording::default() });
    kernel();
    let mut graph = RECORDING.replace(outer).graph;
    graph.summarise();
    graph
}

#[inline(never)]
fn push(operation: Operation, primitive: Option<PrimitiveType>) -> NodeId {
    RECORDING.with_borrow_mut(|Recording { graph, interned }| {
        let node = Node { operation, primitive };
        *interned.entry(node).or_insert_with(|| {
            graph.nodes.push(node);
            graph.nodes.len() as NodeId - 1
        })
    })
}

fn number<P: Primitive>(operation: Operation) -> NodeId {
    push(operation, Some(P::TYPE))
}

/// An operand, with [`ZERO`] given its type.
#[inline(never)]
fn typed<P: Primitive>(node: NodeId) -> NodeId {
    if node == ZERO { number::<P>(Operation::Constant(0)) } else { node }
}

#[inline(never)]
fn load(primitive: PrimitiveType, component: Component) -> NodeId {
    let set = RECORDING.with_borrow(|recording| recording.graph.stores.get(&component).copied());
    set.unwrap_or_else(|| push(Operation::Load(component), Some(primitive)))
}

fn components<S: Tensor>(
    slot: Slot,
    first: usize,
    value: &Value<S, Tracer>,
) -> Vec<(Component, NodeId)> {
    let component = |c| Component { argument: slot.address, index: first + c };
    (0..S::COMPONENTS).map(|c| (component(c), typed::<S::Primitive>(value.part(c)))).collect()
}

impl Operations for Tracer {
    type Register<P: Primitive> = NodeId;
    const LANES: usize = 1;

    /// Speed does not matter here, so kernels share the code of each operation.
    #[inline(never)]
    fn enter<T>(code: impl FnOnce() -> T) -> T {
        code()
    }

    #[inline(never)]
    fn constant<P: Primitive>(value: P) -> NodeId {
        let bits = match *bytemuck::bytes_of(&value) {
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            ref eight => bytemuck::pod_read_unaligned(eight),
        };
        number::<P>(Operation::Constant(bits))
    }

    #[inline(never)]
    fn negate<P: Primitive>(a: NodeId) -> NodeId {
        number::<P>(Operation::Negate(typed::<P>(a)))
    }

    #[inline(never)]
    fn arithmetic<P: Primitive>(op: Arithmetic, a: NodeId, b: NodeId) -> NodeId {
        number::<P>(Operation::Arithmetic(op, typed::<P>(a), typed::<P>(b)))
    }

    #[inline(never)]
    fn multiply_add<P: Primitive>(a: NodeId, b: NodeId, c: NodeId) -> NodeId {
        if !P::TYPE.is_real() {
            return Self::arithmetic::<P>(Arithmetic::Add, Self::multiply::<P>(a, b), c);
        }
        number::<P>(Operation::MultiplyAdd(typed::<P>(a), typed::<P>(b), typed::<P>(c)))
    }

    fn function<R: Real>(function: Function, a: NodeId) -> NodeId {
        number::<R>(Operation::Function(function, typed::<R>(a)))
    }

    fn function2<R: Real>(function: Function2, a: NodeId, b: NodeId) -> NodeId {
        number::<R>(Operation::Function2(function, typed::<R>(a), typed::<R>(b)))
    }

    fn integer<I: Integer>(op: IntegerOp, a: NodeId, b: NodeId) -> NodeId {
        number::<I>(Operation::Integer(op, typed::<I>(a), typed::<I>(b)))
    }

    fn cast<P: Primitive, Q: Primitive>(a: NodeId) -> NodeId {
        if P::TYPE == Q::TYPE { a } else { number::<Q>(Operation::Cast(typed::<P>(a))) }
    }

    fn compare<P: Primitive>(op: Comparison, a: NodeId, b: NodeId) -> Bits {
        push(Operation::Compare(op, typed::<P>(a), typed::<P>(b)), None)
    }

    #[inline(never)]
    fn select<P: Primitive>(mask: Bits, a: NodeId, b: NodeId) -> NodeId {
        number::<P>(Operation::Select(mask, typed::<P>(a), typed::<P>(b)))
    }

    fn and(a: Bits, b: Bits) -> Bits {
        push(Operation::And(a, b), None)
    }

    fn or(a: Bits, b: Bits) -> Bits {
        push(Operation::Or(a, b), None)
    }

    fn not(a: Bits) -> Bits {
        push(Operation::Not(a), None)
    }

    fn index(_: usize) -> NodeId {
        number::<u64>(Operation::SiteIndex)
    }

    /// The slot's address is the argument's position.
    #[inline(never)]
    fn bind(signature: Signature, _: &mut Binder<'_>) -> Slot {
        RECORDING.with_borrow_mut(|Recording { graph, .. }| {
            graph.arguments.push(signature);
            Slot::at(graph.arguments.len() - 1)
        })
    }

    unsafe fn read_uniform<S: Tensor>(_: Slot) -> S {
        S::zeros()
    }

    fn uniform<S: Tensor>(slot: Slot, _: &S) -> Value<S, Self> {
        let argument = slot.address;
        Value::from_parts(|index| {
            number::<S::Primitive>(Operation::Uniform(Component { argument, index }))
        })
    }

    unsafe fn load<S: Tensor>(place: Place) -> Value<S, Self> {
        let argument = place.slot.address;
        Value::from_parts(|c| {
            load(S::Primitive::TYPE, Component { argument, index: place.first + c })
        })
    }

    unsafe fn store<S: Tensor>(place: Place, value: &Value<S, Self>) {
        let stores = components(place.slot, place.first, value);
        RECORDING.with_borrow_mut(|recording| recording.graph.stores.extend(stores));
    }

    unsafe fn look_up<S: Tensor>(slot: Slot, at: NodeId) -> Value<S, Self> {
        let (argument, at) = (slot.address, typed::<u64>(at));
        Value::from_parts(|index| {
            number::<S::Primitive>(Operation::LookUp(Component { argument, index }, at))
        })
    }

    unsafe fn tend_neighbours<S: Tensor>(_: &Neighbours, _: Phase<'_>) {}

    unsafe fn neighbour<E: Tensor, S: Tensor>(
        _: &Neighbours,
        point: usize,
        part: Place,
    ) -> Value<E, Self> {
        Value::from_parts(|c| {
            let component = Component { argument: part.slot.address, index: part.first + c };
            number::<E::Primitive>(Operation::Neighbour { component, point })
        })
    }

    fn start_reduction<S: Tensor>(_: Reduction, _: &Accumulator<S>) {}

    unsafe fn reduce<S: Tensor>(
        _: Reduction,
        total: &Accumulator<S>,
        _: Bits,
        value: &Value<S, Self>,
    ) {
        let terms = components(total.slot, 0, value);
        RECORDING.with_borrow_mut(|recording| recording.graph.terms.extend(terms));
    }

    unsafe fn keep_terms<S: Tensor>(_: &Accumulator<S>, _: usize) {}

    unsafe fn finish_reduction<S: Tensor>(_: Reduction, _: &Accumulator<S>) {}
}
