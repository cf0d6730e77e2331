//! The `functions` block, and what follows from who calls whom.

use super::{Checker, Place, higher_order, names};
use crate::{
    error::{Error, Result},
    limits::{self, Limit},
    signature::Signature,
    source::Span,
    syntax::ast,
    typed::{Expr, ExprKind, Function, FunctionId, Origin, Statement, StatementKind},
    types::Type,
};

/// What the bodies of the user's functions refer to.
#[derive(Default)]
pub(super) struct Uses {
    /// For each function, those that it calls or passes as arguments.
    callees: Vec<Vec<FunctionId>>,
    /// For each function, a library function that it calls and that has only first derivatives.
    first_order_only: Vec<Option<String>>,
    /// The functions that are used as likelihoods of Laplace approximations, and where.
    likelihoods: Vec<(FunctionId, Span)>,
}

impl Uses {
    /// For each function, whether it can reach itself: Kosaraju's algorithm for strongly connected components.
    fn recursive(&self) -> Vec<bool> {
        let count = self.callees.len();
        let (mut seen, mut finished) = (vec![false; count], Vec::new());
        (0..count).for_each(|root| post_order(&self.callees, root, &mut seen, &mut finished));
        let (callers, mut seen, mut recursive) = (self.callers(), vec![false; count], vec![false; count]);
        for &root in finished.iter().rev() {
            let mut component = Vec::new();
            post_order(&callers, root, &mut seen, &mut component);
            for &member in &component {
                recursive[member] = component.len() > 1 || callers[member].contains(&FunctionId(member as u32));
            }
        }
        recursive
    }

    fn callers(&self) -> Vec<Vec<FunctionId>> {
        let mut callers = vec![Vec::new(); self.callees.len()];
        for (caller, callees) in (0..).zip(&self.callees) {
            callees.iter().for_each(|callee| callers[callee.index()].push(FunctionId(caller)));
        }
        callers
    }
}

/// Appends to `order` each function reachable from `root` that is not yet `seen`, after those that it leads to.
fn post_order(edges: &[Vec<FunctionId>], root: usize, seen: &mut [bool], order: &mut Vec<usize>) {
    let mut enter = |node: usize| (!std::mem::replace(&mut seen[node], true)).then(|| (node, edges[node].iter()));
    let mut path = Vec::from_iter(enter(root));
    while let Some((node, successors)) = path.last_mut() {
        match successors.next() {
            Some(next) => path.extend(enter(next.index())),
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
}

/// How control leaves a statement, by Stan's rule, which takes a loop's body to run at least once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Returns,
    FallsThrough,
    Breaks,
}

fn sequence_exit(statements: &[Statement]) -> Exit {
    let mut last = Exit::FallsThrough;
    for statement in statements {
        last = exit(statement);
        let escapes = matches!(
            statement.kind,
            StatementKind::Continue
                | StatementKind::Return(_)
                | StatementKind::Reject(_)
                | StatementKind::FatalError(_)
        );
        if escapes || last == Exit::Breaks {
            break;
        }
    }
    last
}

fn exit(statement: &Statement) -> Exit {
    match &statement.kind {
        StatementKind::Return(_) | StatementKind::Reject(_) | StatementKind::FatalError(_) => Exit::Returns,
        StatementKind::Break => Exit::Breaks,
        StatementKind::Block(body) | StatementKind::Profile(_, body) => sequence_exit(body),
        StatementKind::If { branches, otherwise } => {
            let otherwise = otherwise.as_deref().map_or(Exit::FallsThrough, exit);
            branches.iter().map(|(_, body)| exit(body)).fold(otherwise, Exit::max)
        }
        StatementKind::While { condition: Expr { kind: ExprKind::Int(1..), .. }, body } => match exit(body) {
            Exit::Breaks => Exit::FallsThrough,
            _ => Exit::Returns,
        },
        StatementKind::While { body, .. } | StatementKind::For { body, .. } | StatementKind::ForEach { body, .. } => {
            exit(body).min(Exit::FallsThrough)
        }
        _ => Exit::FallsThrough,
    }
}

/// Checks what a function's suffix asks of its signature.
fn check_suffix(name: &str, signature: &Signature) -> std::result::Result<(), Error> {
    let discrete = name.ends_with("_lpmf");
    if let Some(normalised) = names::normalised(name) {
        Err(Error::UnnormalisedDefinition { name: name.to_owned(), normalised })
    } else if names::is_probability(name) && signature.returns != Type::Real {
        Err(Error::ProbabilityResult { name: name.to_owned() })
    } else if names::distribution(name).is_some()
        && signature.arguments.first().map(Type::is_discrete) != Some(discrete)
    {
        Err(Error::VariateType { name: name.to_owned(), discrete })
    } else {
        Ok(())
    }
}

impl Checker<'_> {
    /// Checks every signature before any body, so that a function can call one that is defined after it.
    pub(super) fn functions(&mut self) -> Result<()> {
        // For each function: its first mention, and its definition.
        let mut entries: Vec<(&ast::Function, Option<&ast::Function>)> = Vec::new();
        for function in &self.tree.functions {
            let signature = Signature {
                arguments: function.arguments.iter().map(|argument| argument.ty.clone()).collect(),
                returns: function.returns.clone(),
            };
            let name = self.text(function.name);
            self.check_name(name, &signature).map_err(|error| error.at(function.name))?;
            let definition = function.body.is_some().then_some(function);
            let mut overloads = self.user_overloads(name).iter();
            match overloads.find(|&&id| self.signature(id).arguments == signature.arguments) {
                Some(id) => match &mut entries[id.index()] {
                    (declaration, slot @ None) if definition.is_some() && agree(declaration, function) => {
                        *slot = definition;
                    }
                    _ => return Err(Error::Redefined { name: name.to_owned() }.at(function.name)),
                },
                None => {
                    self.add_function(function)?;
                    entries.push((function, definition));
                }
            }
        }
        for (id, (declaration, definition)) in (0..).zip(&entries) {
            match definition {
                Some(definition) => self.body(FunctionId(id), definition)?,
                None => return Err(Error::Undefined { name: self.text(declaration.name).into() }.at(declaration.name)),
            }
        }
        Ok(())
    }

    fn check_name(&mut self, name: &str, signature: &Signature) -> std::result::Result<(), Error> {
        if names::is_reserved(name) || higher_order::rule(name).is_some_and(|rule| !rule.is_overloadable()) {
            return Err(Error::ReservedName { name: name.to_owned() });
        }
        if self.library_overload(name, &signature.arguments).is_some_and(|own| own.arguments == signature.arguments) {
            return Err(Error::RedefinedLibrary { name: name.to_owned() });
        }
        check_suffix(name, signature)
    }

    fn add_function(&mut self, function: &ast::Function) -> Result<()> {
        let name = self.text(function.name);
        let arguments = function.arguments.iter().map(|ast::Argument { data_only, ty, name }| {
            self.new_variable(*name, ty.clone(), Origin::Argument { data_only: *data_only })
        });
        let arguments = arguments.collect::<Result<_>>()?;
        let overloads = self.overloads.entry(name).or_default();
        if overloads.len() == limits::OVERLOADS {
            return Err(Error::from(Limit::Overloads).at(function.name));
        }
        overloads.push(FunctionId(self.program.functions.len() as u32));
        self.program.functions.push(Function {
            name: name.to_owned(),
            kind: names::kind(name),
            arguments,
            returns: function.returns.clone(),
            body: Vec::new(),
            recursive: false,
            span: function.name,
        });
        self.uses.callees.push(Vec::new());
        self.uses.first_order_only.push(None);
        Ok(())
    }

    fn body(&mut self, id: FunctionId, definition: &ast::Function) -> Result<()> {
        self.place = Place { function: Some(id), ..Place::default() };
        let body = self.scoped(|checker| {
            for (variable, argument) in checker.program[id].arguments.clone().into_iter().zip(&definition.arguments) {
                // A forward declaration may have named the arguments otherwise.
                checker.program.variables[variable.index()] =
                    checker.variable_entry(argument.name, argument.ty.clone(), checker.program[variable].origin)?;
                checker.bring_into_scope(variable)?;
            }
            checker.statements(definition.body.as_deref().unwrap_or_default(), false)
        })?;
        let function = &mut self.program.functions[id.index()];
        if function.returns != Type::Void && sequence_exit(&body) != Exit::Returns {
            return Err(Error::MissingReturn { name: function.name.clone() }.at(definition.name));
        }
        (function.body, function.span) = (body, definition.name);
        Ok(())
    }

    pub(super) fn record_use(&mut self, callee: FunctionId) {
        if let Some(caller) = self.place.function {
            self.uses.callees[caller.index()].push(callee);
        }
    }

    pub(super) fn record_first_order_only(&mut self, name: &str) {
        if let Some(caller) = self.place.function {
            self.uses.first_order_only[caller.index()] = Some(name.to_owned());
        }
    }

    pub(super) fn record_likelihood(&mut self, function: FunctionId, span: Span) {
        self.uses.likelihoods.push((function, span));
    }

    /// Draws the conclusions that need every call to be known.
    pub(super) fn finish_functions(&mut self) -> Result<()> {
        let mut seen = vec![false; self.program.functions.len()];
        for &(likelihood, span) in &self.uses.likelihoods {
            let mut reached = Vec::new();
            post_order(&self.uses.callees, likelihood.index(), &mut seen, &mut reached);
            if let Some(calls) = reached.iter().find_map(|&function| self.uses.first_order_only[function].clone()) {
                return Err(Error::LaplaceLikelihood { likelihood: self.text(span).to_owned(), calls }.at(span));
            }
        }
        for (function, recursive) in self.program.functions.iter_mut().zip(self.uses.recursive()) {
            function.recursive = recursive;
        }
        Ok(())
    }
}

/// Whether two headers with the same argument types also have the same result and `data` qualifiers.
fn agree(a: &ast::Function, b: &ast::Function) -> bool {
    a.returns == b.returns && a.arguments.iter().zip(&b.arguments).all(|(a, b)| a.data_only == b.data_only)
}
