//! The Jacobian of a callback as sparse code without loops.
//!
//! The callback runs on a tape at compile time, with its active loops unrolled. Each output is then swept back over
//! the steps that it depends on, so a derivative that is zero by the structure of the function costs nothing.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::REALS;
use super::activity::Activity;
use crate::passes::Rewriter;
use crate::{Bool, Buffer, Builder, Function, Inst, Int, Op, Real, Region, Scope, Staged, Value};

/// The most instructions, edges and elements that a trace may go through. It bounds the size of the code.
const BUDGET: usize = 30_000;

/// A real that depends on `x`. Whatever it depends on comes before it in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Input(i64),
    Step(usize),
}

/// How a step depends on an earlier node.
#[derive(Clone, Copy)]
struct Edge<'a> {
    node: Node,
    partial: Real<'a>,
    /// Unless this holds the edge is absent, even if the adjoint is not finite.
    guard: Bool<'a>,
}

/// The active elements of the new function's buffers.
type Elements = BTreeMap<(Value, i64), Node>;

struct Tracer<'a> {
    r: &'a Rewriter<'a>,
    b: &'a Builder,
    active: &'a Activity,
    steps: Vec<Vec<Edge<'a>>>,
    /// By their names in the old function.
    scalars: SecondaryMap<Value, Option<Node>>,
    elements: Elements,
    /// The greatest index of each old buffer that every run accesses, and that is therefore in bounds.
    reach: FxHashMap<Value, i64>,
    budget: usize,
}

/// Builds `fn(x, fixed) mut(y, jacobian)`, unless an active count or index is not constant, an active call or kernel
/// hides its workings, or the code would be too long.
pub(super) fn jacobian<'a>(r: &'a Rewriter<'a>, active: &'a Activity) -> Option<Function> {
    let (b, x, y) = (&r.b, r.source.params[0], r.source.outputs[0]);
    r.declare_parameters();
    let jacobian = Buffer::<Real>::wrap(b, b.output(REALS));
    let (steps, scalars, elements, reach) = Default::default();
    let mut tracer = Tracer { r, b, active, steps, scalars, elements, reach, budget: BUDGET };
    tracer.region(&r.source.body)?;

    let [columns, rows] = [x, y].map(|buffer| Int::wrap(b, b.len(r.get(buffer))));
    let outputs = std::mem::take(&mut tracer.elements).into_iter().filter(|&((buffer, _), _)| buffer == r.get(y));
    for ((_, row), output) in outputs {
        for (input, derivative) in tracer.sweep(output, 0)? {
            let Node::Input(column) = input else { unreachable!("a whole sweep leaves only inputs") };
            let is_in_bounds = tracer.is_in_bounds(y, row, rows) & tracer.is_in_bounds(x, column, columns);
            is_in_bounds.when(|| jacobian.set(columns * row + column, derivative));
        }
    }
    Some(r.finish())
}

impl<'a> Tracer<'a> {
    fn spend(&mut self, work: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(work)?;
        Some(())
    }

    fn is_in_bounds(&self, buffer: Value, index: i64, len: Int<'a>) -> Bool<'a> {
        if self.reach.get(&buffer).is_some_and(|&reach| index <= reach) { self.b.bool(true) } else { len.gt(index) }
    }

    /// An int of the old function, if it has become a constant.
    fn known(&self, int: Value) -> Option<i64> {
        self.b.as_int(self.r.get(int))
    }

    /// The element that an access names.
    fn element(&mut self, buffer: Value, index: Value) -> Option<(Value, i64)> {
        let index = self.known(index).filter(|&index| index >= 0)?;
        if self.b.depth() == 0 {
            self.reach.entry(buffer).and_modify(|reach| *reach = index.max(*reach)).or_insert(index);
        }
        Some((self.r.get(buffer), index))
    }

    fn assign(&mut self, element: (Value, i64), node: Option<Node>) {
        match node {
            Some(node) => self.elements.insert(element, node),
            None => self.elements.remove(&element),
        };
    }

    /// The node with these edges, if there are any.
    fn step(&mut self, edges: Vec<Edge<'a>>) -> Option<Node> {
        (!edges.is_empty()).then(|| {
            self.steps.push(edges);
            Node::Step(self.steps.len() - 1)
        })
    }

    fn region(&mut self, region: &Region) -> Option<()> {
        self.spend(1 + region.insts.len())?;
        region.insts.iter().try_for_each(|inst| self.inst(inst))
    }

    fn inst(&mut self, inst: &Inst) -> Option<()> {
        let (r, b) = (self.r, self.b);
        match *inst {
            _ if !self.active.involves(inst) => {
                let mut size = 0;
                inst.regions().for_each(|region| region.walk(&mut |_| size += 1));
                self.spend(size)?;
                r.copy(inst);
            }
            Inst::Op { result, op, ref args } => {
                r.copy(inst);
                let edges = self.edges(op, args, result);
                self.scalars[result] = self.step(edges);
            }
            Inst::Alloc { result, len, fill } => {
                r.copy(inst);
                if let Some(node) = fill.and_then(|fill| self.scalars[fill]) {
                    let len = self.known(len)?;
                    self.spend(len.try_into().ok()?)?;
                    self.elements.extend((0..len).map(|index| ((r.get(result), index), node)));
                }
            }
            Inst::Load { result, buffer, index } => {
                r.copy(inst);
                let element @ (_, index) = self.element(buffer, index)?;
                let is_input = buffer == r.source.params[0];
                self.scalars[result] =
                    if is_input { Some(Node::Input(index)) } else { self.elements.get(&element).copied() };
            }
            Inst::Store { buffer, index, value } => {
                r.copy(inst);
                let element = self.element(buffer, index)?;
                self.assign(element, self.scalars[value]);
            }
            Inst::AddTo { buffer, index, value } => {
                r.copy(inst);
                let element = self.element(buffer, index)?;
                let terms = self.elements.get(&element).copied().into_iter().chain(self.scalars[value]);
                let sum =
                    self.step(terms.map(|node| Edge { node, partial: b.real(1.0), guard: b.bool(true) }).collect());
                self.assign(element, sum);
            }
            Inst::For { index, count, ref body, .. } => (0..self.known(count)?).try_for_each(|trip| {
                r.set(index, b.constant(trip));
                self.region(body)
            })?,
            Inst::If { ref results, condition, ref then, ref otherwise } => {
                let condition = Bool::wrap(b, r.get(condition));
                let Some(taken) = condition.known() else { return self.branch(results, condition, [then, otherwise]) };
                let arm = if taken { then } else { otherwise };
                self.region(arm)?;
                r.set_all(results, &r.all(&arm.yields));
                results
                    .iter()
                    .zip(&arm.yields)
                    .for_each(|(&result, &value)| self.scalars[result] = self.scalars[value]);
            }
            _ => return None,
        }
        Some(())
    }

    fn edges(&self, op: Op, args: &[Value], result: Value) -> Vec<Edge<'a>> {
        let (r, b) = (self.r, self.b);
        let real = |&value: &Value| Real::wrap(b, r.get(value));
        let edge = |(position, &arg): (usize, &Value)| {
            let node = self.scalars[arg]?;
            if op == Op::Select {
                let condition = Bool::wrap(b, r.get(args[0]));
                return Some(Edge {
                    node,
                    partial: b.real(1.0),
                    guard: if position == 1 { condition } else { !condition },
                });
            }
            let partial = op.partial(position, &args.iter().map(real).collect::<Vec<_>>(), real(&result))?;
            Some(Edge { node, partial, guard: b.bool(true) })
        };
        args.iter().enumerate().filter_map(edge).collect()
    }

    /// Each arm sweeps its own steps, and yields how its results and the elements that it changes depend on the nodes
    /// from before the branch.
    fn branch(&mut self, results: &[Value], condition: Bool<'a>, arms: [&Region; 2]) -> Option<()> {
        let (r, b, floor, before) = (self.r, self.b, self.steps.len(), self.elements.clone());
        self.spend(before.len() / 16)?;
        // What the two arms yield side by side, and what each such pair is the partial of.
        let (mut regions, mut partials) = (Vec::new(), Vec::new());
        let mut changes: [BTreeSet<(Value, i64)>; 2] = Default::default();
        for (side, arm) in arms.into_iter().enumerate() {
            b.open(Scope::Branch(condition.value(), side == 0));
            self.region(arm)?;
            let after = std::mem::replace(&mut self.elements, before.clone());
            changes[side].extend(before.keys().chain(after.keys()).filter(|key| before.get(key) != after.get(key)));
            let yielded = results.iter().zip(&arm.yields).map(|(&it, &value)| (Place::Result(it), self.scalars[value]));
            let changed = changes[side].iter().map(|element| (Place::Element(*element), after.get(element).copied()));
            let outcomes: Vec<_> = yielded.chain(changed).filter_map(|(place, node)| Some((place, node?))).collect();
            for (place, outcome) in outcomes {
                partials.extend(self.sweep(outcome, floor)?.into_iter().map(|(node, it)| (side, place, node, it)));
            }
            self.steps.truncate(floor);
            regions.push(b.close(&r.all(&arm.yields)));
        }
        for (side, region) in regions.iter_mut().enumerate() {
            let own_or_zero = |&(owner, _, _, partial): &(_, _, _, Real)| match owner == side {
                true => partial.value(),
                false => b.constant(0.0),
            };
            region.yields.extend(partials.iter().map(own_or_zero));
        }
        let [then, otherwise] = <[Region; 2]>::try_from(regions).ok()?;
        let new = b.push_if(condition.value(), then, otherwise);
        r.set_all(results, &new);

        let guards = [condition, !condition];
        let mut edges = BTreeMap::<Place, Vec<Edge>>::new();
        edges.extend(results.iter().map(|&result| (Place::Result(result), Vec::new())));
        for &element in changes[0].union(&changes[1]) {
            let idle = (0..2).filter(|&side| !changes[side].contains(&element));
            let kept = idle.zip(before.get(&element));
            let kept = kept.map(|(side, &node)| Edge { node, partial: b.real(1.0), guard: guards[side] });
            edges.insert(Place::Element(element), kept.collect());
        }
        for (&(side, place, node, _), &partial) in partials.iter().zip(&new[results.len()..]) {
            edges.entry(place).or_default().push(Edge { node, partial: Real::wrap(b, partial), guard: guards[side] });
        }
        for (place, edges) in edges {
            let node = self.step(edges);
            match place {
                Place::Result(result) => self.scalars[result] = node,
                Place::Element(element) => self.assign(element, node),
            }
        }
        Some(())
    }

    /// The derivatives of `output` in the inputs and in the steps before `floor`, through the later steps.
    fn sweep(&mut self, output: Node, floor: usize) -> Option<BTreeMap<Node, Real<'a>>> {
        let mut adjoints = BTreeMap::from([(output, self.b.real(1.0))]);
        while let Some(last) = adjoints.last_entry()
            && let Node::Step(step) = *last.key()
            && step >= floor
        {
            let adjoint = last.remove();
            self.spend(self.steps[step].len())?;
            for &Edge { node, partial, guard } in &self.steps[step] {
                let term: Real = guard.select(adjoint * partial, 0.0);
                adjoints.entry(node).and_modify(|sum| *sum = *sum + term).or_insert(term);
            }
        }
        Some(adjoints)
    }
}

/// Something that a branch sets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Result(Value),
    Element((Value, i64)),
}
