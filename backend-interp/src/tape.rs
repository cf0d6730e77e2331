//! Reverse mode by recording: a graph of the reals that depend on the input, and a sweep back over it.

use std::ops::Range;

use smallvec::SmallVec;
use stanlift_ir::{Environment, Stop};
use stanlift_kernels::{Kernel, PullbackArguments, Threads};

use crate::error::{Outcome, fail};
use crate::memory::Buffer;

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
    /// For each node, `None` until the sweep reaches it. An unused NaN times a zero adjoint would spoil the gradient.
    adjoints: Vec<Option<f64>>,
}

impl<'r> Tape<'r> {
    pub fn clear(&mut self) {
        self.nodes = 0;
        self.edges.clear();
        self.kernels.clear();
        self.adjoints.clear();
    }

    #[inline]
    fn grow(&mut self, count: usize) -> Outcome<Range<u32>> {
        // A node takes about four words, with its edges and its adjoint.
        if u64::from(self.nodes) + count as u64 > Environment::MAX_ELEMENTS / 4 {
            return fail(Stop::OutOfMemory);
        }
        let first = self.nodes + 1;
        self.nodes += count as u32;
        Ok(first..self.nodes + 1)
    }

    #[inline]
    pub fn node(&mut self) -> Outcome<Node> {
        Ok(Node(self.grow(1)?.start))
    }

    /// Gives each element of `buffer` a new node.
    pub fn watch(&mut self, buffer: &mut Buffer) -> Outcome {
        buffer.nodes.clear();
        buffer.nodes.extend(self.grow(buffer.len())?.map(Node));
        Ok(())
    }

    #[inline]
    pub fn edge(&mut self, result: Node, arg: Node, partial: f64) {
        self.edges.push(Edge { result, arg, partial });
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

    pub fn record_kernel(&mut self, run: KernelRun<'r>) {
        self.kernels.push((self.edges.len(), run));
    }

    /// Writes to `gradient` the derivative of one element of `outputs` with respect to each element of `inputs`.
    pub fn sweep(&mut self, outputs: &Buffer, element: usize, inputs: &Buffer, gradient: &mut [f64]) {
        self.adjoints.clear();
        self.adjoints.resize(self.nodes as usize + 1, None);
        let mut adjoints = Adjoints(&mut self.adjoints);
        outputs.nodes.get(element).into_iter().for_each(|&node| adjoints.add(node, 1.0));
        let mut end = self.edges.len();
        for (start, run) in self.kernels.iter().rev() {
            adjoints.follow(&self.edges[*start..end]);
            adjoints.pull_back(run);
            end = *start;
        }
        adjoints.follow(&self.edges[..end]);
        for (derivative, &node) in gradient.iter_mut().zip(&inputs.nodes) {
            *derivative = adjoints.get(node).unwrap_or(0.0);
        }
    }
}

struct Adjoints<'t>(&'t mut [Option<f64>]);

impl Adjoints<'_> {
    fn get(&self, node: Node) -> Option<f64> {
        self.0[node.0 as usize]
    }

    fn add(&mut self, node: Node, amount: f64) {
        *self.0[node.0 as usize].get_or_insert(0.0) += amount;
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
    fn of(&self, buffer: &Buffer) -> Vec<f64> {
        let adjoints = buffer.nodes.iter().map(|&node| self.get(node));
        if adjoints.clone().all(|adjoint| adjoint.is_none()) {
            return Vec::new();
        }
        adjoints.map(|adjoint| adjoint.unwrap_or(0.0)).collect()
    }

    fn pull_back(&mut self, run: &KernelRun) {
        let seeds: Vec<_> = run.outputs.iter().map(|output| self.of(output)).collect();
        let Some(pull_back) = run.kernel.pull_back.filter(|_| seeds.iter().any(|seed| !seed.is_empty())) else {
            return;
        };
        let zeros = |input: &Buffer| vec![0.0; if input.is_active() { input.len() } else { 0 }];
        let mut adjoints: Vec<_> = run.inputs.iter().map(zeros).collect();
        pull_back(PullbackArguments {
            ints: &run.ints,
            inputs: &run.inputs.iter().map(Buffer::reals).collect::<Vec<_>>(),
            outputs: &run.outputs.iter().map(Buffer::reals).collect::<Vec<_>>(),
            output_adjoints: &seeds.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            input_adjoints: &mut adjoints.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>(),
            threads: Threads::ONE,
        });
        run.inputs.iter().zip(&adjoints).for_each(|(input, adjoint)| self.add_all(&input.nodes, adjoint));
    }
}
