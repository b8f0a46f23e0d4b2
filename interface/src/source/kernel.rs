//! Prints a graph as a device kernel.
//!
//! A block takes tiles of consecutive sites. Each thread computes a few sites of a tile side by
//! side, so that a light kernel has enough loads in flight to fill the memory bus.

use std::collections::BTreeSet;

use super::reduction::Output;
use super::{Program, expression};
use crate::PrimitiveType;
use crate::array::ROW_BYTES;
use crate::graph::{Component, Graph, NodeId, Operation, Summary};
use crate::kernel::{CLASS_ROW, READS_HALO, Role};
use crate::lanes::is_small;
use crate::number::Reduction;

/// The threads of a block, and the sites of a thread.
fn shape(graph: &Graph) -> (usize, usize) {
    match graph.summary.cost {
        0..=16 => (256, 8),
        17..=48 => (256, 4),
        49..=96 => (256, 2),
        _ => (128, 1),
    }
}

/// The blocks that should share a core's registers. Left to itself, the compiler gives a heavy
/// stencil too few registers for its loads to overlap.
fn resident(graph: &Graph) -> Option<u32> {
    let Summary { reads_neighbours, bytes, cost, ref primitives, ref points, .. } = graph.summary;
    let is_narrow = primitives.iter().all(|primitive| primitive.bytes() < 8);
    match cost {
        _ if !reads_neighbours => None,
        // Each map has a chain of loads of its own.
        _ if shape(graph).1 > 1 && points.iter().filter(|&&points| points > 0).count() > 1 => {
            Some(4)
        }
        _ if is_narrow && (512..900).contains(&bytes) => Some(5),
        _ if is_narrow && (900..1600).contains(&bytes) => Some(4),
        ..1500 => None,
        1500..2500 => Some(3),
        2500.. => Some(2),
    }
}

/// The sites in one tile.
pub(crate) fn tile_sites(graph: &Graph) -> usize {
    let (threads, sites) = shape(graph);
    threads * sites
}

/// What a launch on several ranks adds to a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Variant {
    /// Neighbours may lie in a halo. The parameter `pass` is 0 for all sites, 1 for those that read
    /// no halo, and 2 for the others.
    pub has_halos: bool,
    /// Each site's share of a real sum is stored, to be added exactly.
    pub has_terms: bool,
}

impl Program {
    pub(crate) fn from_graph(graph: &Graph, variant: Variant) -> Self {
        let printer = Printer::new(graph, variant);
        let outputs: Vec<_> =
            printer.reduced().map(|component| printer.output(component)).collect();
        let program = Self::new(
            graph.name,
            shape(graph).0 as u32,
            &printer.parameters(),
            &outputs,
            &printer.body(),
        );
        program.with_resident(resident(graph))
    }
}

struct Printer<'a> {
    graph: &'a Graph,
    variant: Variant,
    /// Whether each node is the same at all sites.
    uniform: Vec<bool>,
}

impl<'a> Printer<'a> {
    fn new(graph: &'a Graph, variant: Variant) -> Self {
        let mut uniform = Vec::<bool>::with_capacity(graph.nodes.len());
        for node in &graph.nodes {
            uniform.push(match node.operation {
                Operation::SiteIndex | Operation::Load(_) | Operation::Neighbour { .. } => false,
                other => other.operands().all(|operand| uniform[operand as usize]),
            });
        }
        Self { graph, variant, uniform }
    }

    /// The parameters, in the order in which a launch passes them.
    fn parameters(&self) -> Vec<String> {
        let mut parameters =
            ["len", "full", "tail", "lane_mask"].map(|name| format!("const u64 {name}")).to_vec();
        parameters.push("const u64 backwards".into());
        for (i, argument) in self.graph.arguments.iter().enumerate() {
            let kind = argument.primitive.name();
            parameters.push(match argument.role {
                Role::In => format!("GLOBAL const {kind}* __restrict__ a{i}"),
                Role::Out | Role::InOut => format!("GLOBAL {kind}* __restrict__ a{i}"),
                Role::Around => format!(
                    "GLOBAL const {kind}* __restrict__ a{i}, GLOBAL const u32* __restrict__ a{i}_rows, \
                     GLOBAL const u32* __restrict__ a{i}_classes, GLOBAL const i32* __restrict__ a{i}_offsets"
                ),
                Role::Table => format!("GLOBAL const {kind}* __restrict__ a{i}, const u64 a{i}_last"),
                Role::Param => {
                    let parts = (0..argument.components).map(|c| format!("const {kind} a{i}_{c}"));
                    parts.collect::<Vec<_>>().join(", ")
                }
                // These may be the same memory, so they are not restricted.
                Role::Uniform | Role::Reduce(_) => format!("GLOBAL {kind}* a{i}, const u64 a{i}_first"),
            });
            if argument.role == Role::Around && self.variant.has_halos {
                parameters.push(format!(
                    "GLOBAL const {kind}* __restrict__ a{i}_halo, const u64 a{i}_halo_start"
                ));
            } else if self.stores_terms(i) {
                parameters.push(format!("GLOBAL {kind}* __restrict__ a{i}_terms"));
            }
        }
        parameters.extend(self.variant.has_halos.then(|| "const u64 pass, const u64 spare".into()));
        parameters
    }

    /// Whether an argument should stay out of the caches, which the neighbours need.
    fn is_read_once(&self, argument: usize) -> bool {
        let signature = self.graph.arguments[argument];
        signature.role == Role::In
            && signature.components >= 16
            && self.graph.summary.reads_neighbours
    }

    /// The same for an output. Those of large tensors are worth more to the next launch.
    fn is_written_once(&self, argument: usize) -> bool {
        let signature = self.graph.arguments[argument];
        signature.role == Role::Out
            && is_small(signature.components)
            && self.graph.summary.reads_neighbours
    }

    fn stores_terms(&self, argument: usize) -> bool {
        let signature = self.graph.arguments[argument];
        self.variant.has_terms
            && signature.role == Role::Reduce(Reduction::Sum)
            && signature.primitive.is_real()
    }

    /// The place in which a result waits between the two passes.
    fn carry(&self, component: Component) -> String {
        let (position, kind) = (
            self.reduced().take_while(|&other| other != component).count(),
            self.graph.arguments[component.argument].primitive,
        );
        format!("*(GLOBAL {}*)(workspace + spare + {position})", kind.name())
    }

    fn reduced(&self) -> impl Iterator<Item = Component> {
        let arguments = self.graph.arguments.iter().enumerate();
        let reduced = arguments.filter(|(_, signature)| matches!(signature.role, Role::Reduce(_)));
        reduced.flat_map(|(argument, signature)| {
            (0..signature.components).map(move |index| Component { argument, index })
        })
    }

    fn output(&self, component: Component) -> Output {
        let Component { argument, index } = component;
        let signature = self.graph.arguments[argument];
        let Role::Reduce(op) = signature.role else { unreachable!("only reductions have terms") };
        let total = format!("total{argument}_{index}");
        let target = match self.variant.has_halos {
            true => format!(
                "if (pass == 1) {} = {total}; else {}",
                self.carry(component),
                scalar(component)
            ),
            false => scalar(component),
        };
        Output { op, primitive: signature.primitive, total, target }
    }

    fn body(&self) -> String {
        let (tile, copies) = (tile_sites(self.graph), 0..shape(self.graph).1);
        let live = || (0..self.graph.nodes.len()).filter(|&id| self.graph.summary.live[id]);
        let mut lines: Vec<_> =
            live().filter(|&id| self.uniform[id]).map(|id| self.definition(id, 0)).collect();
        for component in self.reduced().filter(|_| self.variant.has_halos) {
            lines.push(format!(
                "if (pass == 2 && BLOCK == 0 && THREAD == 0) {} = {};",
                self.output(component).total,
                self.carry(component)
            ));
        }
        lines.push("const u64 turn = backwards ? BLOCKS - 1 - BLOCK : BLOCK;".into());
        lines.push(format!(
            "for (u64 first = turn * {tile} + THREAD; first < len; first += (u64)BLOCKS * {tile}) {{"
        ));
        // A site past the end repeats the thread's first, and its results are dropped.
        for u in copies.clone() {
            lines.push(format!("  bool inside{u} = first + {u} * THREADS < len;"));
            lines.push(format!("  const u64 s{u} = inside{u} ? first + {u} * THREADS : first;"));
        }
        if self.variant.has_halos {
            let around = (0..self.graph.arguments.len())
                .filter(|&i| self.graph.arguments[i].role == Role::Around);
            for u in copies.clone() {
                let classes: String =
                    around.clone().map(|i| format!(" | {}", class(i, u))).collect();
                lines.push(format!(
                    "  inside{u} = inside{u} && pass != ((0{classes}) & {READS_HALO:#x}U ? 1 : 2);"
                ));
            }
            lines.push(format!(
                "  if (!({})) continue;",
                Vec::from_iter(copies.clone().map(|u| format!("inside{u}"))).join(" || ")
            ));
        }
        let read = live().filter_map(|id| match self.graph.nodes[id].operation {
            Operation::Load(component) => Some((component.argument, None)),
            Operation::Neighbour { component, point } => Some((component.argument, Some(point))),
            _ => None,
        });
        let written = self.graph.stores.keys().map(|component| (component.argument, None));
        for (argument, point) in BTreeSet::from_iter(read.chain(written)) {
            lines.extend(
                copies
                    .clone()
                    .map(|u| format!("  {}", self.pointer_definition(argument, point, u))),
            );
        }
        for id in live().filter(|&id| !self.uniform[id]) {
            lines.extend(copies.clone().map(|u| format!("  {}", self.definition(id, u))));
        }
        for u in copies {
            lines.push(format!("  if (inside{u}) {{"));
            for (&component, &node) in &self.graph.stores {
                let (element, value) = (self.element(component, None, u), self.name(node, u));
                lines.push(match self.is_written_once(component.argument) {
                    true => format!("    STORE_ONCE(&{element}, {value});"),
                    false => format!("    {element} = {value};"),
                });
            }
            if !self.graph.terms.is_empty() {
                lines.push(format!("    if (s{u} < full || (s{u} & lane_mask) < tail) {{"));
                for &(component, node) in &self.graph.terms {
                    lines
                        .push(format!("      {}", self.output(component).add(&self.name(node, u))));
                }
                for component @ Component { argument, index } in
                    self.reduced().filter(|component| self.stores_terms(component.argument))
                {
                    let (total, components) =
                        (self.output(component).total, self.graph.arguments[argument].components);
                    lines.push(format!("      a{argument}_terms[s{u} * {components} + {index}] = {total}; {total} = 0;"));
                }
                lines.push("    }".into());
            }
            lines.push("  }".into());
        }
        lines.push("}".into());
        lines.iter().map(|line| format!("  {line}\n")).collect()
    }

    /// The variable of a node, at the thread's site number `u`.
    fn name(&self, node: NodeId, u: usize) -> String {
        if self.uniform[node as usize] { format!("v{node}") } else { format!("v{node}_{u}") }
    }

    /// The position of a site's first primitive in an argument, for the C expression `site`, and
    /// the distance to each further one.
    fn position(&self, argument: usize, site: &str) -> (String, usize) {
        let signature = self.graph.arguments[argument];
        let (components, row) = (signature.components, ROW_BYTES / signature.primitive.bytes());
        if signature.interleaved || components == 1 {
            return (format!("{site} * {components}"), 1);
        }
        (format!("{site} / {row} * {} + {site} % {row}", components * row), row)
    }

    /// One primitive of the thread's site number `u`, or of its neighbour at a point.
    fn element(
        &self,
        Component { argument, index }: Component,
        point: Option<usize>,
        u: usize,
    ) -> String {
        format!("{}[{}]", pointer(argument, point, u), index * self.position(argument, "").1)
    }

    /// The definition of a [`pointer`]. With the address in each load, a large kernel takes several
    /// times as long to compile.
    fn pointer_definition(&self, i: usize, point: Option<usize>, u: usize) -> String {
        let (signature, name) = (self.graph.arguments[i], pointer(i, point, u));
        let constant =
            if matches!(signature.role, Role::Out | Role::InOut) { "" } else { "const " };
        let start = format!("GLOBAL {constant}{}* const {name}", signature.primitive.name());
        let Some(point) = point else {
            return format!("{start} = a{i} + {};", self.position(i, &format!("s{u}")).0);
        };
        // A rank has fewer than 2³¹ sites, with those of the halo.
        let flag = if self.variant.has_halos { READS_HALO } else { 0 };
        let site = format!(
            "const u64 {name}_site = (u32)s{u} + (u32)(a{i}_offsets + ({} & {:#x}U))[{point}];",
            class(i, u),
            !flag
        );
        if !self.variant.has_halos {
            return format!(
                "{site} {start} = a{i} + {};",
                self.position(i, &format!("{name}_site")).0
            );
        }
        let is_own = format!("{name}_site < a{i}_halo_start");
        let position =
            self.position(i, &format!("({name}_site - ({is_own} ? 0 : a{i}_halo_start))")).0;
        format!("{site} {start} = ({is_own} ? a{i} : a{i}_halo) + {position};")
    }

    fn definition(&self, id: usize, u: usize) -> String {
        let node = self.graph.nodes[id];
        let name = |operand| self.name(operand, u);
        let type_of = |id: NodeId| {
            self.graph.nodes[id as usize].primitive.expect("a number, not a condition")
        };
        let own = || type_of(id as NodeId);
        let value = match node.operation {
            Operation::Constant(bits) => expression::constant(own(), bits),
            Operation::SiteIndex => format!("s{u}"),
            Operation::Uniform(component) => match self.graph.arguments[component.argument].role {
                Role::Param => format!("a{}_{}", component.argument, component.index),
                _ => scalar(component),
            },
            Operation::Load(component) if self.is_read_once(component.argument) => {
                format!("LOAD_ONCE(&{})", self.element(component, None, u))
            }
            Operation::Load(component) => self.element(component, None, u),
            Operation::Neighbour { component, point } => self.element(component, Some(point), u),
            Operation::LookUp(Component { argument, index }, at) => {
                let at = format!("({0} < a{argument}_last ? {0} : a{argument}_last)", name(at));
                let (first, stride) = self.position(argument, &at);
                format!("a{argument}[{first} + {}]", index * stride)
            }
            Operation::Negate(a) => expression::negate(own(), &name(a)),
            Operation::Arithmetic(op, a, b) => {
                expression::arithmetic(own(), op, &name(a), &name(b))
            }
            Operation::MultiplyAdd(a, b, c) => {
                format!("fma({}, {}, {})", name(a), name(b), name(c))
            }
            Operation::Function(function, a) => expression::function(function, &name(a)),
            Operation::Function2(function, a, b) => {
                expression::function2(function, &name(a), &name(b))
            }
            Operation::Integer(op, a, b) => expression::integer(own(), op, &name(a), &name(b)),
            Operation::Cast(a) => expression::cast(type_of(a), own(), &name(a)),
            Operation::Compare(op, a, b) => expression::compare(op, &name(a), &name(b)),
            Operation::And(a, b) => format!("{} && {}", name(a), name(b)),
            Operation::Or(a, b) => format!("{} || {}", name(a), name(b)),
            Operation::Not(a) => format!("!{}", name(a)),
            Operation::Select(mask, a, b) => format!("{} ? {} : {}", name(mask), name(a), name(b)),
        };
        let kind = node.primitive.map_or("bool", PrimitiveType::name);
        format!("const {kind} {} = {value};", name(id as NodeId))
    }
}

/// The variable that points to the thread's site number `u` in an argument, or to a neighbour.
fn pointer(argument: usize, point: Option<usize>, u: usize) -> String {
    point.map_or(format!("p{argument}_{u}"), |point| format!("p{argument}_{u}_{point}"))
}

/// The class of the thread's site number `u` in the map of an argument.
fn class(i: usize, u: usize) -> String {
    format!("a{i}_classes[a{i}_rows[(u32)s{u} / {CLASS_ROW}] + (u32)s{u} % {CLASS_ROW}]")
}

/// One primitive of a scalar in device memory.
fn scalar(Component { argument, index }: Component) -> String {
    format!("a{argument}[a{argument}_first + {index}]")
}
