//! Finds the priors that depend on a guide's draw through their variate alone, so that the draw can be averaged out.

use rustc_hash::FxHashSet;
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

/// The sites of the `model` block whose variate is a part of `latent`, and that are otherwise independent of it.
pub fn priors(program: &Program, latent: VariableId) -> Vec<Site<'_>> {
    let guide = program.guide.iter().flat_map(|guide| syntax::all_statements(&guide.body));
    let model = syntax::all_statements(&program.model);
    let all: Vec<_> =
        guide.chain(syntax::all_statements(&program.transformed_parameters)).chain(model.clone()).collect();
    let Some(dependents) = Dependents::of(latent, &all) else { return Vec::new() };
    let sites = model.into_iter().flat_map(|statement| match &statement.kind {
        StatementKind::Tilde(tilde) => vec![Site::of_tilde(tilde, statement.span)],
        StatementKind::TargetIncrement(terms) => {
            syntax::terms(terms).into_iter().filter_map(|term| Site::of_expression(program, term)).collect()
        }
        _ => Vec::new(),
    });
    // The arguments are evaluated twice, so they must have no effect.
    let is_free = |expr: &Expr| !dependents.reach(expr) && !syntax::has_effect(program, expr);
    let is_prior = |site: &Site| {
        selected_variable(site.variate()) == Some(latent)
            && selectors(site.variate()).into_iter().chain(&site.density.arguments[1..]).all(is_free)
    };
    sites.filter(is_prior).collect()
}

/// The indices in a selection.
fn selectors(expr: &Expr) -> Vec<&Expr> {
    match syntax::operands(expr).split_first() {
        Some((inner, indices)) => [selectors(inner), indices.to_vec()].concat(),
        None => Vec::new(),
    }
}

/// The variables whose values may depend on a latent, itself included.
struct Dependents(FxHashSet<VariableId>);

impl Dependents {
    /// None if the latent may decide which statements run.
    fn of(latent: VariableId, statements: &[&Statement]) -> Option<Self> {
        let mut found = Self([latent].into_iter().collect());
        loop {
            let before = found.0.len();
            for statement in statements {
                if syntax::expressions(statement).into_iter().any(|expr| found.reach(expr)) {
                    if !syntax::substatements(statement).is_empty() {
                        return None;
                    }
                    found.0.extend(syntax::written(statement));
                }
            }
            if found.0.len() == before {
                return Some(found);
            }
        }
    }

    fn reach(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Variable(variable) => self.0.contains(variable),
            ExprKind::Target => true,
            _ => syntax::operands(expr).into_iter().any(|operand| self.reach(operand)),
        }
    }
}
