//! Finds the priors that depend on a guide's draw through their variate alone, so that the draw can be averaged out.

use rustc_hash::{FxHashMap, FxHashSet};
use stanlift_front::typed::{Expr, ExprKind, Program, Statement, StatementKind, VariableId};

use crate::program::{Site, syntax};

/// The variable whose numbers `expr` only picks out or lays out anew.
pub fn selected_variable(expr: &Expr) -> Option<VariableId> {
    match (&expr.kind, syntax::library_call(expr)) {
        (ExprKind::Variable(variable), _) => Some(*variable),
        (ExprKind::Index(inner, _), _) => selected_variable(inner),
        (_, Some(("to_vector" | "to_row_vector" | "to_array_1d" | "transpose", [inner]))) => selected_variable(inner),
        _ => None,
    }
}

/// The sites of the `model` block, and how values flow towards them.
pub struct Priors<'p> {
    program: &'p Program,
    /// The sites whose variate is a part of each variable.
    sites: FxHashMap<VariableId, Vec<Site<'p>>>,
    /// The statements that read each variable or, under `None`, the target.
    readers: FxHashMap<Option<VariableId>, Vec<&'p Statement>>,
}

impl<'p> Priors<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut priors = Self { program, sites: FxHashMap::default(), readers: FxHashMap::default() };
        let blocks = program.guide.iter().map(|guide| &guide.body);
        let blocks = blocks.chain([&program.transformed_parameters, &program.model]);
        for statement in blocks.flat_map(|block| syntax::all_statements(block)) {
            reads(syntax::expressions(statement)).for_each(|it| priors.readers.entry(it).or_default().push(statement));
        }
        for site in syntax::all_statements(&program.model).into_iter().flat_map(|it| sites(program, it)) {
            if let Some(variable) = selected_variable(site.variate()) {
                priors.sites.entry(variable).or_default().push(site);
            }
        }
        priors
    }

    /// The sites whose variate is a part of `latent`, and that are otherwise independent of it.
    pub fn of(&self, latent: VariableId) -> Vec<Site<'p>> {
        let (Some(sites), Some(dependents)) = (self.sites.get(&latent), self.dependents(latent)) else {
            return Vec::new();
        };
        // The arguments are evaluated twice, so they must have no effect.
        let is_free =
            |expr| !reads(vec![expr]).any(|it| dependents.contains(&it)) && !syntax::has_effect(self.program, expr);
        let is_prior =
            |site: &Site<'p>| selectors(site.variate()).into_iter().chain(&site.density.arguments[1..]).all(is_free);
        sites.iter().copied().filter(is_prior).collect()
    }

    /// What may depend on a latent, itself and the target included; none if it may decide which statements run.
    fn dependents(&self, latent: VariableId) -> Option<FxHashSet<Option<VariableId>>> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![Some(latent), None]);
        while let Some(read) = pending.pop() {
            for statement in self.readers.get(&read).filter(|_| !found.contains(&read)).into_iter().flatten() {
                if !syntax::substatements(statement).is_empty() {
                    return None;
                }
                pending.extend(syntax::written(statement).into_iter().map(Some));
            }
            found.insert(read);
        }
        Some(found)
    }
}

/// The variables that some expressions read, with `None` for the target.
fn reads(exprs: Vec<&Expr>) -> impl Iterator<Item = Option<VariableId>> {
    syntax::subexpressions(exprs).into_iter().filter_map(|expr| match expr.kind {
        ExprKind::Variable(variable) => Some(Some(variable)),
        ExprKind::Target => Some(None),
        _ => None,
    })
}

/// The sites that a statement itself adds to the target.
fn sites<'p>(program: &Program, statement: &'p Statement) -> Vec<Site<'p>> {
    match &statement.kind {
        StatementKind::Tilde(tilde) => vec![Site::of_tilde(tilde, statement.span)],
        StatementKind::TargetIncrement(sum) => {
            syntax::terms(sum).into_iter().filter_map(|term| Site::of_expression(program, term)).collect()
        }
        _ => Vec::new(),
    }
}

/// The indices in a selection.
fn selectors(expr: &Expr) -> Vec<&Expr> {
    match expr.operands().split_first() {
        Some((inner, indices)) => [selectors(inner), indices.to_vec()].concat(),
        None => Vec::new(),
    }
}
