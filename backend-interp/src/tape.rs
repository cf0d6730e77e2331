//! Reverse mode by recording: a graph of the reals that depend on the input, and a sweep back over it.

use std::iter::repeat_n;

use smallvec::SmallVec;
use stanlift_ir::{Environment, Op, Stop, try_collect};
use stanlift_kernels::{Kernel, PullbackArguments, Threads};

use crate::error::{Outcome, fail};
use crate::memory::{Buffer, Word};
use crate::partial::{Partial, partials};

/// The adjoint of a node until the sweep reaches it, since an unused NaN times a zero adjoint would spoil the gradient.
/// It is a signalling NaN, which no sum gives.
const UNREACHED: u64 = 0x7ff0_0000_0000_0001;
/// The most edges that one node has.
const MAX_EDGES: usize = 3;
/// The words that an edge takes, with the adjoint of the node that it may be the only edge of.
const EDGE_WORDS: usize = 3;

/// A real's place on the tape.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Node(u32);

impl Node {
    /// The node of whatever does not depend on the input.
    pub const CONSTANT: Self = Self(0);

    #[inline]
    pub fn is_active(self) -> bool {
        self.0 != 0
    }
}

struct Edge {
    result: Node,
    arg: Node,
    partial: f64,
}

/// A kernel's operands, as they were when it ran.
pub(crate) struct KernelRun<'r> {
    pub kernel: &'static Kernel,
    pub ints: SmallVec<[i64; 4]>,
    pub inputs: Vec<Buffer<'r>>,
    pub outputs: Vec<Buffer<'r>>,
}

#[derive(Default)]
pub(crate) struct Tape<'r> {
    nodes: u32,
    edges: Vec<Edge>,
    /// Each with the number of edges before it.
    kernels: Vec<(usize, KernelRun<'r>)>,
    adjoints: Vec<u64>,
    /// The words that it takes, apart from those of the edges.
    words: usize,
}

impl<'r> Tape<'r> {
    pub fn clear(&mut self) {
        (self.nodes, self.words) = (0, 0);
        self.edges.clear();
        self.kernels.clear();
    }

    /// How many more words it may take.
    fn room(&self) -> usize {
        (Environment::MAX_ELEMENTS as usize).saturating_sub(self.words + EDGE_WORDS * self.edges.len())
    }

    fn spend(&mut self, words: usize) -> Outcome {
        if words > self.room() {
            return fail(Stop::OutOfMemory);
        }
        self.words += words;
        Ok(())
    }

    #[cold]
    fn grow(&mut self) -> Outcome {
        match self.edges.len().max(1024).min(self.room() / EDGE_WORDS) {
            ..MAX_EDGES => fail(Stop::OutOfMemory),
            more => Ok(self.edges.try_reserve_exact(more)?),
        }
    }

    /// A new node, with room for its edges.
    #[inline]
    fn node(&mut self) -> Outcome<Node> {
        if self.edges.capacity() - self.edges.len() < MAX_EDGES {
            self.grow()?;
        }
        self.nodes += 1;
        Ok(Node(self.nodes))
    }

    /// Gives each element of `buffer` a new node.
    pub fn watch(&mut self, buffer: &mut Buffer) -> Outcome {
        self.spend(buffer.len())?;
        let first = self.nodes + 1;
        self.nodes += buffer.len() as u32;
        buffer.nodes.clear();
        buffer.nodes.try_reserve(buffer.len())?;
        buffer.nodes.extend((first..self.nodes + 1).map(Node));
        Ok(())
    }

    #[inline]
    fn edge(&mut self, result: Node, arg: Node, partial: f64) {
        self.edges.push(Edge { result, arg, partial });
    }

    /// An op of the first `arity` of `args`, which is recorded if any is on the tape. The rest must not be unless one of
    /// those is.
    #[inline(always)]
    pub fn apply(&mut self, op: Op, arity: usize, args: [Word; 3]) -> Outcome<Word> {
        let [a, b, c] = args;
        if matches!(op, Op::Select) {
            return Ok(if a.bits != 0 { b } else { c });
        }
        let result = Word::constant(op.evaluate_bits(&[a.bits, b.bits, c.bits]));
        if a.node.is_active() || b.node.is_active() || c.node.is_active() {
            let mut operands = [a, b, c, result];
            operands[arity] = result;
            return Ok(Word { node: self.record(op, operands)?, ..result });
        }
        Ok(result)
    }

    /// Tapes an op whose arguments are followed in `operands` by its result, and gives the result's node.
    #[inline(never)]
    fn record(&mut self, op: Op, operands: [Word; 4]) -> Outcome<Node> {
        let partials = partials(op);
        if partials.is_empty() {
            return Ok(Node::CONSTANT);
        }
        let node = self.node()?;
        for (arg, partial) in operands.iter().zip(partials).filter(|(arg, _)| arg.node.is_active()) {
            let partial = match partial {
                Partial::Constant(constant) => *constant,
                Partial::Operand(position) => operands[*position].real(),
                Partial::Computed(formula) => formula.evaluate(operands.map(|word| word.bits)),
            };
            self.edge(node, arg.node, partial);
        }
        Ok(node)
    }

    /// The node of the sum of two reals.
    #[inline]
    pub fn sum(&mut self, a: Node, b: Node) -> Outcome<Node> {
        if !a.is_active() || !b.is_active() {
            return Ok(if a.is_active() { a } else { b });
        }
        let sum = self.node()?;
        self.edge(sum, a, 1.0);
        self.edge(sum, b, 1.0);
        Ok(sum)
    }

    pub fn record_kernel(&mut self, run: KernelRun<'r>) -> Outcome {
        let copies = run.inputs.iter().chain(&run.outputs).map(|buffer| buffer.size() + size_of_val(buffer) / 8);
        self.spend(copies.sum::<usize>() + size_of_val(&run) / 8)?;
        self.kernels.try_reserve(1)?;
        self.kernels.push((self.edges.len(), run));
        Ok(())
    }

    /// Writes to `gradient` the derivative of one element of `outputs` with respect to each element of `inputs`.
    pub fn sweep(&mut self, outputs: &Buffer, element: usize, inputs: &Buffer, gradient: &mut [f64]) -> Outcome {
        self.adjoints.clear();
        self.adjoints.try_reserve(self.nodes as usize + 1)?;
        self.adjoints.resize(self.nodes as usize + 1, UNREACHED);
        let mut adjoints = Adjoints(&mut self.adjoints);
        outputs.nodes.get(element).into_iter().for_each(|&node| adjoints.add(node, 1.0));
        let mut end = self.edges.len();
        for (start, run) in self.kernels.iter().rev() {
            adjoints.follow(&self.edges[*start..end]);
            adjoints.pull_back(run)?;
            end = *start;
        }
        adjoints.follow(&self.edges[..end]);
        for (derivative, &node) in gradient.iter_mut().zip(&inputs.nodes) {
            *derivative = adjoints.get(node).unwrap_or(0.0);
        }
        Ok(())
    }
}

struct Adjoints<'t>(&'t mut [u64]);

impl Adjoints<'_> {
    fn get(&self, node: Node) -> Option<f64> {
        Some(self.0[node.0 as usize]).filter(|&bits| bits != UNREACHED).map(f64::from_bits)
    }

    fn add(&mut self, node: Node, amount: f64) {
        self.0[node.0 as usize] = (self.get(node).unwrap_or(0.0) + amount).to_bits();
    }

    fn add_all(&mut self, nodes: &[Node], amounts: &[f64]) {
        nodes.iter().zip(amounts).for_each(|(&node, &amount)| self.add(node, amount));
    }

    fn follow(&mut self, edges: &[Edge]) {
        for edge in edges.iter().rev() {
            if let Some(adjoint) = self.get(edge.result) {
                self.add(edge.arg, adjoint * edge.partial);
            }
        }
    }

    /// The adjoints of a buffer's elements, or none if the sweep has reached none of them.
    fn of(&self, buffer: &Buffer) -> Result<Vec<f64>, Stop> {
        let adjoints = buffer.nodes.iter().map(|&node| self.get(node));
        if adjoints.clone().all(|adjoint| adjoint.is_none()) {
            return Ok(Vec::new());
        }
        try_collect(adjoints.map(|adjoint| adjoint.unwrap_or(0.0)))
    }

    fn pull_back(&mut self, run: &KernelRun) -> Outcome {
        let seeds: Vec<_> = run.outputs.iter().map(|output| self.of(output)).collect::<Result<_, _>>()?;
        let Some(pull_back) = run.kernel.pull_back.filter(|_| seeds.iter().any(|seed| !seed.is_empty())) else {
            return Ok(());
        };
        let zeros = |input: &Buffer| try_collect(repeat_n(0.0, if input.is_active() { input.len() } else { 0 }));
        let mut adjoints: Vec<_> = run.inputs.iter().map(zeros).collect::<Result<_, _>>()?;
        pull_back(PullbackArguments {
            ints: &run.ints,
            inputs: &run.inputs.iter().map(Buffer::reals).collect::<Vec<_>>(),
            outputs: &run.outputs.iter().map(Buffer::reals).collect::<Vec<_>>(),
            output_adjoints: &seeds.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            input_adjoints: &mut adjoints.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>(),
            threads: Threads::ONE,
        });
        run.inputs.iter().zip(&adjoints).for_each(|(input, adjoint)| self.add_all(&input.nodes, adjoint));
        Ok(())
    }
}
