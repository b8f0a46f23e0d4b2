//! A kernel as data: what it does at one site, recorded once.

mod trace;

use std::collections::BTreeMap;

use crate::PrimitiveType;
use crate::kernel::{Role, Signature};
use crate::number::{Arithmetic, Comparison, Function, Function2, IntegerOp};
pub(crate) use trace::{Tracer, record};

/// The position of a node. Operands come before their users.
pub(crate) type NodeId = u32;

/// One primitive of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Component {
    pub argument: usize,
    pub index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    /// The bits of a number, zero-extended.
    Constant(u64),
    SiteIndex,
    Uniform(Component),
    Load(Component),
    Neighbour {
        component: Component,
        point: usize,
    },
    LookUp(Component, NodeId),
    Negate(NodeId),
    Arithmetic(Arithmetic, NodeId, NodeId),
    MultiplyAdd(NodeId, NodeId, NodeId),
    Function(Function, NodeId),
    Function2(Function2, NodeId, NodeId),
    Integer(IntegerOp, NodeId, NodeId),
    Cast(NodeId),
    Compare(Comparison, NodeId, NodeId),
    And(NodeId, NodeId),
    Or(NodeId, NodeId),
    Not(NodeId),
    Select(NodeId, NodeId, NodeId),
}

/// Nodes are interned, so a common subexpression is computed once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub operation: Operation,
    /// `None` for a condition.
    pub primitive: Option<PrimitiveType>,
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    /// Unique in the process.
    pub id: u64,
    /// The kernel's type name.
    pub name: &'static str,
    pub arguments: Vec<Signature>,
    pub nodes: Vec<Node>,
    /// The last value set for each output.
    pub stores: BTreeMap<Component, NodeId>,
    /// The terms of the reductions, in order.
    pub terms: Vec<(Component, NodeId)>,
    pub summary: Summary,
}

/// What a launch needs to know of a graph.
#[derive(Debug, Default)]
pub(crate) struct Summary {
    /// Whether each node reaches a result.
    pub live: Vec<bool>,
    /// For each argument, the number of stencil points that it must have.
    pub points: Vec<usize>,
    /// Whether any argument is read at one.
    pub reads_neighbours: bool,
    /// The first output that is never set.
    pub unset_output: Option<usize>,
    /// The types that it computes with or is given.
    pub primitives: Vec<PrimitiveType>,
    /// The bytes that one site loads and stores.
    pub bytes: usize,
    /// The floating-point operations of one site, with two for a multiply-add.
    pub flops: usize,
    /// The time that one site takes, roughly, in the time of one byte.
    pub cost: usize,
}

impl Operation {
    pub fn operands(self) -> impl Iterator<Item = NodeId> {
        let (operands, count) = match self {
            Self::Constant(_)
            | Self::SiteIndex
            | Self::Uniform(_)
            | Self::Load(_)
            | Self::Neighbour { .. } => ([0; 3], 0),
            Self::LookUp(_, a)
            | Self::Negate(a)
            | Self::Function(_, a)
            | Self::Cast(a)
            | Self::Not(a) => ([a; 3], 1),
            Self::Arithmetic(_, a, b)
            | Self::Function2(_, a, b)
            | Self::Integer(_, a, b)
            | Self::Compare(_, a, b)
            | Self::And(a, b)
            | Self::Or(a, b) => ([a, b, b], 2),
            Self::MultiplyAdd(a, b, c) | Self::Select(a, b, c) => ([a, b, c], 3),
        };
        operands.into_iter().take(count)
    }
}

impl Graph {
    fn summarise(&mut self) {
        let mut live = vec![false; self.nodes.len()];
        for &root in self.stores.values().chain(self.terms.iter().map(|(_, node)| node)) {
            live[root as usize] = true;
        }
        let mut points = vec![0; self.arguments.len()];
        let mut primitives: Vec<_> =
            self.arguments.iter().map(|argument| argument.primitive).collect();
        let size = |component: Component| self.arguments[component.argument].primitive.bytes();
        let mut bytes = self.stores.keys().map(|&component| size(component)).sum();
        let (mut work, mut flops) = (0, 0);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if let Operation::Neighbour { component, point } = node.operation {
                points[component.argument] =
                    points[component.argument].max(point.saturating_add(1));
            }
            if !live[id] {
                continue;
            }
            node.operation.operands().for_each(|operand| live[operand as usize] = true);
            primitives.extend(node.primitive.filter(|primitive| !primitives.contains(primitive)));
            match node.operation {
                Operation::Load(component) | Operation::Neighbour { component, .. } => {
                    bytes += size(component)
                }
                Operation::Function(Function::Abs | Function::Floor | Function::Ceil, _)
                | Operation::Function2(Function2::CopySign, ..) => work += 1,
                Operation::Function(Function::Sqrt, _)
                | Operation::Arithmetic(Arithmetic::Divide, ..)
                | Operation::LookUp(..) => work += 64,
                Operation::Function(..) => work += 300,
                Operation::Function2(..) => work += 3000,
                _ => work += 1,
            }
            if node.primitive.is_some_and(PrimitiveType::is_real) {
                flops += match node.operation {
                    Operation::MultiplyAdd(..) => 2,
                    Operation::Arithmetic(..)
                    | Operation::Function(..)
                    | Operation::Function2(..) => 1,
                    _ => 0,
                };
            }
        }
        flops += self.terms.len();
        let is_set = |argument: usize| {
            let mut indexes = 0..self.arguments[argument].components;
            indexes.all(|index| self.stores.contains_key(&Component { argument, index }))
        };
        let mut arguments = self.arguments.iter().enumerate();
        let unset_output =
            arguments.position(|(index, argument)| argument.role == Role::Out && !is_set(index));
        self.summary = Summary {
            live,
            reads_neighbours: points.iter().any(|&points| points > 0),
            points,
            unset_output,
            primitives,
            bytes,
            flops,
            cost: (bytes + work / 2).max(1),
        };
    }
}
