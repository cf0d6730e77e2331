//! The type checker: from the untyped tree to a typed [`Program`].

mod assignment;
mod call;
mod call_graph;
mod data_only;
mod declaration;
mod exit;
mod expression;
mod function;
mod guide;
mod higher_order;
mod names;
mod operation;
mod overload;
mod statement;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::names::similar;
use crate::{
    error::{Error, Permission, Result},
    limits::{self, Limit},
    signature::{Library, Patterns},
    source::{SourceMap, Span},
    syntax::ast::Tree,
    typed::{Block, FunctionId, FunctionKind, Origin, Program, Variable, VariableId},
    types::Type,
    warning::{Warning, WarningKind},
};

pub(crate) fn check(tree: &Tree, sources: &SourceMap, library: &dyn Library) -> Result<Program> {
    let program = Program {
        variables: Vec::new(),
        functions: Vec::new(),
        data: Vec::new(),
        transformed_data: Vec::new(),
        parameters: Vec::new(),
        transformed_parameters: Vec::new(),
        model: Vec::new(),
        generated_quantities: Vec::new(),
        guide: None,
        warnings: Vec::new(),
        sources: sources.clone(),
    };
    let mut checker = Checker {
        tree,
        sources,
        library,
        program,
        patterns: FxHashMap::default(),
        overloads: FxHashMap::default(),
        calls: call_graph::CallGraph::default(),
        visible: FxHashMap::default(),
        declared: Vec::new(),
        place: Place::default(),
        nodes: 0,
        deepest: 0,
    };
    checker.functions()?;
    for (block, body) in &tree.blocks {
        checker.place = Place { block: *block, ..Place::default() };
        let statements = if *block == Block::Model { checker.braces(body)? } else { checker.statements(body, true)? };
        let program = &mut checker.program;
        *match block {
            Block::Functions => unreachable!("functions are not among the tree's blocks"),
            Block::Data => &mut program.data,
            Block::TransformedData => &mut program.transformed_data,
            Block::Parameters => &mut program.parameters,
            Block::TransformedParameters => &mut program.transformed_parameters,
            Block::Model => &mut program.model,
            Block::GeneratedQuantities => &mut program.generated_quantities,
        } = statements;
    }
    checker.program.guide = checker.guide()?;
    checker.finish_functions()?;
    Ok(checker.program)
}

/// The first error ends the check, so no method restores this state on failure.
struct Checker<'a> {
    tree: &'a Tree,
    sources: &'a SourceMap,
    library: &'a dyn Library,
    program: Program,
    /// The library's patterns, for each name looked up so far.
    patterns: FxHashMap<String, Option<Rc<Patterns>>>,
    /// The user's functions, by name.
    overloads: FxHashMap<&'a str, Vec<FunctionId>>,
    calls: call_graph::CallGraph,
    /// The variables in scope. Stan has no shadowing, so one map serves all scopes.
    visible: FxHashMap<&'a str, VariableId>,
    /// The keys of `visible`, oldest first.
    declared: Vec<&'a str>,
    place: Place,
    /// Counts towards [`limits::NODES`].
    nodes: usize,
    /// The greatest [`Place::depth`] so far, in this function or else in the blocks.
    deepest: usize,
}

/// Where in the program the checker is.
#[derive(Default)]
struct Place {
    block: Block,
    /// Whether this is the `guide` block, whose variables are local like those of `model`.
    in_guide: bool,
    function: Option<FunctionId>,
    loops: usize,
    /// Counts towards [`limits::NESTING`].
    nesting: usize,
    /// Counts towards [`limits::DEPTH`].
    depth: usize,
    /// The `return` statements so far.
    returns: usize,
    /// The `break` and `continue` statements so far, other than in loops that have ended.
    loop_jumps: usize,
    /// Whether this is the size of a block's top-level variable.
    in_global_size: bool,
    /// The variable whose initial value this is, until that value reads it.
    initialising: Option<VariableId>,
}

impl<'a> Checker<'a> {
    fn text(&self, span: Span) -> &'a str {
        self.sources.text(span)
    }

    fn warn(&mut self, kind: WarningKind, span: Span) {
        if self.program.warnings.len() < limits::WARNINGS {
            self.program.warnings.push(Warning { kind, span });
        }
    }

    fn count_nodes(&mut self, count: usize, span: Span) -> Result<()> {
        self.nodes = self.nodes.saturating_add(count);
        Limit::Nodes.require(self.nodes, span)
    }

    fn reach_depth(&mut self, depth: usize, span: Span) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        Limit::Depth.require(depth, span)
    }

    /// Runs `body` one level further in, at a statement or an expression.
    fn deeper<T>(&mut self, span: Span, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.place.depth;
        self.count_nodes(1, span)?;
        self.reach_depth(outer + 1, span)?;
        self.place.depth += 1;
        let result = body(self);
        self.place.depth = outer;
        result
    }

    /// Runs `body`, and then forgets the variables that it declared.
    fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.declared.len();
        let result = body(self)?;
        for name in self.declared.drain(outer..) {
            self.visible.remove(name);
        }
        Ok(result)
    }

    fn variable_entry(&self, span: Span, ty: Type, origin: Origin) -> Result<Variable> {
        let name = self.text(span).to_owned();
        if names::is_reserved(&name) || names::normalised(&name).is_some() {
            return Err(Error::ReservedName { name }.at(span));
        }
        Ok(Variable { name, ty, origin, assigned: false, span })
    }

    /// Adds a variable to the program's table, without bringing it into scope.
    fn new_variable(&mut self, name: Span, ty: Type, origin: Origin) -> Result<VariableId> {
        let variable = self.variable_entry(name, ty, origin)?;
        self.program.variables.push(variable);
        Ok(VariableId(self.program.variables.len() as u32 - 1))
    }

    fn bring_into_scope(&mut self, variable: VariableId) -> Result<()> {
        let span = self.program[variable].span;
        let name = self.text(span);
        if let Some(earlier) = self.visible.insert(name, variable) {
            let line = self.sources.locate(self.program[earlier].span).line;
            return Err(Error::Redeclared { name: name.to_owned(), line }.at(span));
        }
        self.declared.push(name);
        Ok(())
    }

    fn declare(&mut self, name: Span, ty: Type, origin: Origin) -> Result<VariableId> {
        let variable = self.new_variable(name, ty, origin)?;
        self.bring_into_scope(variable).map(|()| variable)
    }

    /// Refuses `what` unless the current place has `permission`.
    fn require(&self, permission: Permission, what: &str, span: Span) -> Result<()> {
        use Block::*;
        let Place { block, in_guide, function, loops, .. } = self.place;
        let within = |kind| function.is_some_and(|id| self.program[id].kind == kind);
        let allowed = match permission {
            Permission::IncrementTarget | Permission::UseTarget | Permission::Unnormalised if in_guide => false,
            Permission::IncrementTarget => block == Model || within(FunctionKind::Lp),
            Permission::UseTarget => matches!(block, TransformedParameters | Model) || within(FunctionKind::Lp),
            Permission::Jacobian => block == TransformedParameters || in_guide || within(FunctionKind::Jacobian),
            Permission::Random => matches!(block, TransformedData | GeneratedQuantities) || within(FunctionKind::Rng),
            Permission::Unnormalised => block == Model || within(FunctionKind::Density),
            Permission::LeaveLoop => loops > 0,
            Permission::Return => function.is_some(),
        };
        if allowed { Ok(()) } else { Err(Error::NotAllowedHere { what: what.to_owned(), permission }.at(span)) }
    }
}
