//! The `guide parameters` and `guide` blocks, in which `~` draws.

use super::{Checker, Place, expression::promote};
use crate::{
    error::{Error, GuideFault, Result},
    source::Span,
    syntax::ast::{self, ExprId},
    typed::{
        Block, Constraint, Draw, Expr, ExprKind, Guide, LValue, Origin, SizedType, StatementKind, Structure, VariableId,
    },
    types::Type,
};

/// The values that a distribution gives.
#[derive(Clone, Copy)]
enum Support {
    /// Numbers, each drawn by itself, between two ends.
    Interval(End, End),
    /// Any vector.
    Vectors,
    Structured(Structure),
}

#[derive(Clone, Copy)]
enum End {
    At(f64),
    /// The parameter at this position.
    Argument(usize),
}

/// The support of each distribution whose draws are smooth functions of its parameters.
fn support(distribution: &str) -> Option<Support> {
    use {End::*, Support::*};
    const NONE_BELOW: End = At(f64::NEG_INFINITY);
    const NONE_ABOVE: End = At(f64::INFINITY);
    Some(match distribution {
        "normal" | "std_normal" | "student_t" | "cauchy" | "double_exponential" | "logistic" | "gumbel"
        | "skew_normal" | "exp_mod_normal" => Interval(NONE_BELOW, NONE_ABOVE),
        "lognormal"
        | "loglogistic"
        | "exponential"
        | "gamma"
        | "inv_gamma"
        | "chi_square"
        | "inv_chi_square"
        | "scaled_inv_chi_square"
        | "weibull"
        | "frechet"
        | "rayleigh" => Interval(At(0.0), NONE_ABOVE),
        "pareto" | "pareto_type_2" => Interval(Argument(0), NONE_ABOVE),
        "beta" | "beta_proportion" => Interval(At(0.0), At(1.0)),
        "uniform" => Interval(Argument(0), Argument(1)),
        "multi_normal" | "multi_normal_cholesky" | "multi_student_t" | "multi_student_t_cholesky" => Vectors,
        "dirichlet" => Structured(Structure::Simplex),
        "wishart" | "inv_wishart" => Structured(Structure::CovMatrix),
        _ => return None,
    })
}

impl Support {
    /// Whether some draws are sure to break `constraint`. What only the data can tell is checked on each draw.
    fn leaves(self, constraint: &Constraint, arguments: &[Expr]) -> bool {
        let (low, high) = match (self, constraint) {
            (Self::Structured(drawn), Constraint::Structured(declared)) => return drawn != *declared,
            // A density on a surface cannot be compared with one on the whole space.
            (Self::Structured(_), _) | (_, Constraint::Structured(_)) => return true,
            (Self::Vectors, _) => (Some(f64::NEG_INFINITY), Some(f64::INFINITY)),
            (Self::Interval(low, high), _) => (low.known(arguments), high.known(arguments)),
        };
        let Constraint::Bounds { lower, upper } = constraint else { return false };
        let passes = |end: Option<f64>, bound: &Option<Expr>, outwards: f64| match (end, bound) {
            (Some(end), Some(bound)) => end * outwards > literal(bound).map_or(f64::MAX, |bound| bound * outwards),
            _ => false,
        };
        passes(low, lower, -1.0) || passes(high, upper, 1.0)
    }
}

impl End {
    fn known(self, arguments: &[Expr]) -> Option<f64> {
        match self {
            Self::At(end) => Some(end),
            Self::Argument(position) => literal(&arguments[position]),
        }
    }
}

fn literal(expr: &Expr) -> Option<f64> {
    match &expr.kind {
        ExprKind::Int(n) => Some((*n).into()),
        ExprKind::Real(x) => Some(*x),
        ExprKind::Promote(inner) => literal(inner),
        ExprKind::Call(call) => match (call.callee.library_name()?, &call.arguments[..]) {
            ("minus", [operand]) => literal(operand).map(|x| -x),
            ("positive_infinity", []) => Some(f64::INFINITY),
            ("negative_infinity", []) => Some(f64::NEG_INFINITY),
            _ => None,
        },
        _ => None,
    }
}

impl Checker<'_> {
    /// Checks the guide's blocks, which see the data and then the parameters, but nothing computed from those.
    pub(super) fn guide(&mut self) -> Result<Option<Guide>> {
        let (body, header) = match (&self.tree.guide, &self.tree.guide_parameters) {
            (Some(guide), _) => guide,
            (None, Some((_, header))) => return Err(Error::from(GuideFault::NoBody).at(*header)),
            (None, None) => return Ok(None),
        };
        let program = &self.program;
        let in_block = |block| move |id: &VariableId| program[*id].origin == Origin::Global(block);
        let ids = (0..program.variables.len() as u32).map(VariableId);
        let latents: Vec<_> = ids.filter(in_block(Block::Parameters)).collect();
        self.visible.retain(|_, id| in_block(Block::Data)(id) || in_block(Block::TransformedData)(id));
        self.declared.retain(|name| self.visible.contains_key(name));

        self.place = Place { block: Block::Parameters, ..Place::default() };
        let declared = self.tree.guide_parameters.as_ref().map_or(&[][..], |(declarations, _)| declarations);
        let parameters = self.statements(declared, true)?;
        for latent in latents {
            if let Some(&clash) = self.visible.get(self.program[latent].name.as_str()) {
                let line = self.sources.locate(self.program[latent].span).line;
                return Err(
                    Error::Redeclared { name: self.program[clash].name.clone(), line }.at(self.program[clash].span)
                );
            }
            self.bring_into_scope(latent)?;
        }
        self.place = Place { block: Block::Model, in_guide: true, ..Place::default() };
        Ok(Some(Guide { parameters, body: self.braces(body)?, span: *header }))
    }

    /// The declared type of a variable of the `parameters` block.
    fn latent_type(&self, variable: VariableId) -> Option<&SizedType> {
        // The block holds only declarations, whose variables are numbered in order.
        let declaration = |position: usize| match &self.program.parameters.get(position)?.kind {
            StatementKind::Declare(declaration) => Some(declaration),
            _ => None,
        };
        declaration(variable.index().checked_sub(declaration(0)?.variable.index())?).map(|it| &it.ty)
    }

    /// Refuses a guide's draw of, or assignment to, a block's variable, unless that is a real parameter of the model.
    pub(super) fn require_latent(&self, variable: VariableId, span: Span) -> Result<()> {
        let name = self.program[variable].name.clone();
        let fault = match (self.latent_type(variable), self.program[variable].origin) {
            (Some(_), _) if self.program[variable].ty.scalar() == Type::Real => return Ok(()),
            (Some(_), _) => GuideFault::NotReal { ty: self.program[variable].ty.clone() },
            (None, Origin::Global(Block::Parameters)) => GuideFault::Learned { name },
            (None, _) => GuideFault::Observed { name },
        };
        Err(Error::from(fault).at(span))
    }

    pub(super) fn draw(&mut self, call: &ast::Call, truncation: ast::Range, span: Span) -> Result<Draw> {
        let (variate, parameters) = call.arguments.split_first().expect("`~` has a left side");
        let target = self.sole_place(*variate)?;
        let (distribution, fault) = (self.text(call.name), |fault, span| Err(Error::from(fault).at(span)));
        if target.ty.scalar() != Type::Real {
            return fault(GuideFault::NotReal { ty: target.ty }, target.span);
        }
        if truncation.0.or(truncation.1).is_some() {
            return fault(GuideFault::Truncated, span);
        }
        let density = format!("{distribution}_lpdf");
        let Some(support) = support(distribution) else {
            return match self.is_function(&density) || self.is_function(&format!("{distribution}_lpmf")) {
                true => fault(GuideFault::NotSmooth { distribution: distribution.to_owned() }, call.name),
                false => Err(self.unknown_distribution(distribution).at(call.name)),
            };
        };
        let is_elementwise = matches!(support, Support::Interval(..));
        let arguments = self.draw_arguments(&density, &target, parameters, is_elementwise, span)?;
        if self.latent_type(target.variable).is_some_and(|ty| support.leaves(ty.constraint(), &arguments)) {
            let name = self.program[target.variable].name.clone();
            return fault(GuideFault::LeavesSupport { distribution: distribution.to_owned(), name }, span);
        }
        Ok(Draw { target, distribution: distribution.to_owned(), is_elementwise, arguments })
    }

    /// The parameters of a draw, each of which serves the whole target, or else one of its numbers apiece.
    fn draw_arguments(
        &mut self,
        density: &str,
        target: &LValue,
        ids: &[ExprId],
        is_elementwise: bool,
        span: Span,
    ) -> Result<Vec<Expr>> {
        let arguments = self.expressions(ids)?;
        let written: Vec<Type> = [&target.ty].into_iter().chain(arguments.iter().map(|it| &it.ty)).cloned().collect();
        let per_number = |ty: &Type| [0, target.ty.rank()].contains(&ty.rank()).then(|| ty.scalar());
        let given: Option<Vec<Type>> = match is_elementwise {
            true => written.iter().map(per_number).collect(),
            false => written.iter().all(|ty| ty.unwrap_arrays().1 == 0).then(|| written.clone()),
        };
        let Some(given) = given else { return Err(Error::from(GuideFault::Shapes { is_elementwise }).at(span)) };
        match self.library_overload(density, &given) {
            Some(_) => Ok(arguments
                .into_iter()
                .map(|it| if it.ty == Type::Int { promote(it, &Type::Real) } else { it })
                .collect()),
            None => Err(self.no_overload(density, written).at(span)),
        }
    }
}
