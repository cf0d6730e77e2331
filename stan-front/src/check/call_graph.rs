//! What follows from who calls whom.

use super::Checker;
use crate::{
    error::{Error, Result},
    limits::CALL_LEVELS,
    source::Span,
    typed::FunctionId,
};

/// The uses of the user's functions. To pass one as an argument counts as calling it.
#[derive(Default)]
pub(super) struct CallGraph {
    /// For each function, the function of each of its calls.
    callees: Vec<Vec<FunctionId>>,
    /// For each function, the size of its own body.
    sizes: Vec<Size>,
    /// For each function, a library function that it calls and that has only first derivatives.
    first_order_only: Vec<Option<String>>,
    /// The calls that the blocks make.
    roots: Vec<(FunctionId, Span)>,
    /// The functions that are used as likelihoods of Laplace approximations, and where.
    likelihoods: Vec<(FunctionId, Span)>,
}

/// What some code counts towards the limits.
#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    depth: usize,
}

impl CallGraph {
    pub(super) fn add_function(&mut self) {
        self.callees.push(Vec::new());
        self.sizes.push(Size::default());
        self.first_order_only.push(None);
    }

    pub(super) fn record_size(&mut self, function: FunctionId, nodes: usize, depth: usize) {
        self.sizes[function.index()] = Size { nodes, depth };
    }

    /// The sets of functions that can all reach one another, each after those that it calls: Kosaraju's algorithm.
    fn components(&self) -> Vec<Vec<usize>> {
        let count = self.callees.len();
        let mut callers = vec![Vec::new(); count];
        for (caller, callees) in (0..).zip(&self.callees) {
            callees.iter().for_each(|callee| callers[callee.index()].push(FunctionId(caller)));
        }
        let mut seen = vec![false; count];
        let finished: Vec<_> = (0..count).flat_map(|root| post_order(&callers, root, &mut seen)).collect();
        seen.fill(false);
        let components = finished.into_iter().rev().map(|root| post_order(&self.callees, root, &mut seen));
        components.filter(|component| !component.is_empty()).collect()
    }

    /// For each function, its size with every call written out. A cycle of calls is followed once.
    fn expanded_sizes(&self, components: &[Vec<usize>]) -> Vec<Size> {
        let mut expanded = vec![Size::default(); self.sizes.len()];
        for component in components {
            let own = component.iter().map(|&member| self.sizes[member]);
            let called = component.iter().flat_map(|&member| &self.callees[member]).map(|it| expanded[it.index()]);
            let nodes = own.clone().chain(called.clone()).map(|size| size.nodes).fold(0, usize::saturating_add);
            let below = called.map(|size| size.depth).max().unwrap_or(0);
            let depth = own.map(|size| size.depth + CALL_LEVELS).sum::<usize>() + below;
            component.iter().for_each(|&member| expanded[member] = Size { nodes, depth });
        }
        expanded
    }
}

/// Each function reachable from `root` that is not yet `seen`, after those that it leads to.
fn post_order(edges: &[Vec<FunctionId>], root: usize, seen: &mut [bool]) -> Vec<usize> {
    let mut enter = |node: usize| (!std::mem::replace(&mut seen[node], true)).then(|| (node, edges[node].iter()));
    let (mut path, mut order) = (Vec::from_iter(enter(root)), Vec::new());
    while let Some((node, successors)) = path.last_mut() {
        match successors.next() {
            Some(next) => path.extend(enter(next.index())),
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order
}

impl Checker<'_> {
    pub(super) fn record_use(&mut self, callee: FunctionId, span: Span) {
        match self.place.function {
            Some(caller) => self.calls.callees[caller.index()].push(callee),
            None => self.calls.roots.push((callee, span)),
        }
    }

    pub(super) fn record_first_order_only(&mut self, name: &str) {
        if let Some(caller) = self.place.function {
            self.calls.first_order_only[caller.index()] = Some(name.to_owned());
        }
    }

    pub(super) fn record_likelihood(&mut self, function: FunctionId, span: Span) {
        self.calls.likelihoods.push((function, span));
    }

    /// Draws the conclusions that need every call to be known.
    pub(super) fn finish_functions(&mut self) -> Result<()> {
        let graph = std::mem::take(&mut self.calls);
        let mut seen = vec![false; graph.callees.len()];
        for &(likelihood, span) in &graph.likelihoods {
            let reached = post_order(&graph.callees, likelihood.index(), &mut seen);
            if let Some(calls) = reached.iter().find_map(|&function| graph.first_order_only[function].clone()) {
                return Err(Error::LaplaceLikelihood { likelihood: self.text(span).to_owned(), calls }.at(span));
            }
        }
        let components = graph.components();
        for component in &components {
            for &member in component {
                let calls_itself = graph.callees[member].iter().any(|callee| callee.index() == member);
                self.program.functions[member].recursive = component.len() > 1 || calls_itself;
            }
        }
        let (expanded, around) = (graph.expanded_sizes(&components), self.deepest);
        graph.roots.iter().try_for_each(|&(function, span)| {
            let Size { nodes, depth } = expanded[function.index()];
            self.count_nodes(nodes, span)?;
            self.reach_depth(around + depth, span)
        })
    }
}
