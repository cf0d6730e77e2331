//! What the text of a program says about its sites.

use rustc_hash::{FxHashMap, FxHashSet};
use stanlift_front::source::Span;
use stanlift_front::typed::{
    Block, Call, Callee, Constraint, Expr, ExprKind, Origin, Program, Statement, StatementKind, Structure, VariableId,
};
use stanlift_front::types::Type;

use crate::likelihood::{Obstacle, Survey};
use crate::program::syntax::subexpressions;
use crate::program::{Site, syntax};
use crate::value::Tree;

/// The functions whose result holds only numbers of their first argument.
const REARRANGEMENTS: &[&str] = &[
    "block",
    "col",
    "diagonal",
    "head",
    "reverse",
    "row",
    "segment",
    "sub_col",
    "sub_row",
    "tail",
    "to_array_1d",
    "to_array_2d",
    "to_matrix",
    "to_row_vector",
    "to_vector",
    "transpose",
];

/// The variable that a variate is made from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Source {
    pub variable: VariableId,
    /// Whether each number of the variate is one of the variable's, at a place that can be followed.
    pub is_plain: bool,
}

#[derive(Debug)]
pub struct Census {
    pub survey: Survey,
    /// The reals that only gather terms for one `target +=`, so that each of those terms can be a site.
    pub subtotals: FxHashSet<VariableId>,
    pub structures: FxHashMap<VariableId, Structure>,
    /// The variate of each site, by where it starts.
    pub variates: FxHashMap<u32, Span>,
    /// Something that no run can simulate, with the reason.
    pub obstacle: Option<(Span, String)>,
    /// A place that adds a Jacobian, which is part of the prior but is no site.
    pub jacobian: Option<Span>,
    /// What each argument of a function, and each element of a loop, stands for. `None` is several things.
    aliases: FxHashMap<VariableId, Option<Source>>,
}

impl Census {
    pub fn of(program: &Program) -> Self {
        let survey = Survey::of(program);
        let recursion = survey.doubts().find(|(_, why)| matches!(why, Obstacle::Recursion));
        let mut census = Self {
            obstacle: recursion.map(|(span, why)| (span, why.to_string())),
            subtotals: subtotals(program, &survey),
            structures: program.parameters.iter().filter_map(structure).collect(),
            survey,
            variates: FxHashMap::default(),
            jacobian: None,
            aliases: FxHashMap::default(),
        };
        let mut entered = FxHashSet::default();
        let mut pending = vec![&program.transformed_parameters, &program.model];
        while let Some(block) = pending.pop() {
            for statement in syntax::all_statements(block) {
                for call in census.statement(program, statement) {
                    let Callee::User(id) = call.callee else { continue };
                    pending.extend(entered.insert(id).then_some(&program[id].body));
                    for (&argument, given) in program[id].arguments.iter().zip(&call.arguments) {
                        let is_plain = matches!(given.unpromoted().kind, ExprKind::Variable(_));
                        let source = made_from(given).filter(|_| !program[id].recursive);
                        census.alias(argument, source.map(|source| Source { is_plain, ..source }));
                    }
                }
            }
        }
        census
    }

    /// Takes note of a statement, and gives its calls.
    fn statement<'p>(&mut self, program: &'p Program, statement: &'p Statement) -> Vec<&'p Call> {
        let mut calls = Vec::new();
        match &statement.kind {
            StatementKind::Call(call) => calls.push(call),
            StatementKind::Tilde(tilde) => self.variate(Site::of_tilde(tilde, statement.span)),
            StatementKind::JacobianIncrement(_) => self.jacobian = Some(statement.span),
            StatementKind::ForEach { variable, container, .. } => {
                self.alias(*variable, made_from(container).map(|source| Source { is_plain: false, ..source }));
            }
            _ => {}
        }
        for expr in subexpressions(syntax::expressions(statement)) {
            Site::of_expression(program, expr).inspect(|&site| self.variate(site));
            match &expr.kind {
                ExprKind::Call(call) => calls.push(call),
                ExprKind::Target if !matches!(statement.kind, StatementKind::Print(_)) => {
                    self.obstacle = Some((expr.span, "`target()` has no value while sites are drawn or traced".into()));
                }
                _ => {}
            }
        }
        if calls.iter().any(|call| syntax::name(program, &call.callee).ends_with("_jacobian")) {
            self.jacobian = Some(statement.span);
        }
        calls
    }

    fn variate(&mut self, site: Site<'_>) {
        self.variates.entry(site.variate().span.start).or_insert(site.variate().span);
    }

    fn alias(&mut self, variable: VariableId, source: Option<Source>) {
        self.aliases.entry(variable).and_modify(|known| *known = known.filter(|_| *known == source)).or_insert(source);
    }

    /// The variable of a block that a variate is made from, if there is just one.
    pub fn source(&self, program: &Program, variate: &Expr) -> Option<Source> {
        let mut source = made_from(variate)?;
        loop {
            match program[source.variable].origin {
                Origin::Global(Block::Data | Block::TransformedData | Block::Parameters) => return Some(source),
                Origin::Local(Block::Functions) => return None,
                Origin::Global(_) | Origin::Local(_) => return Some(Source { is_plain: false, ..source }),
                Origin::Argument { .. } | Origin::Loop => {
                    let outer = (*self.aliases.get(&source.variable)?)?;
                    source = Source { is_plain: source.is_plain && outer.is_plain, ..outer };
                }
            }
        }
    }
}

/// The operand whose numbers an expression only picks or moves.
pub fn rearranged(expr: &Expr) -> Option<&Expr> {
    match (&expr.kind, syntax::library_call(expr)) {
        (ExprKind::Index(inner, _) | ExprKind::Promote(inner), _) => Some(inner),
        (_, Some((name, args))) if REARRANGEMENTS.contains(&name) => args.first(),
        _ => None,
    }
}

/// The one variable whose numbers go into an expression. Indices and sizes do not count.
fn made_from(expr: &Expr) -> Option<Source> {
    if let ExprKind::Variable(variable) = expr.kind {
        return Some(Source { variable, is_plain: true });
    }
    if let Some(inner) = rearranged(expr) {
        return made_from(inner);
    }
    let is_made_of_numbers = |operand: &&Expr| {
        let is_numbers = |part: &Expr| matches!(part.kind, ExprKind::Variable(_)) && part.ty != Type::Int;
        subexpressions([*operand]).into_iter().any(is_numbers)
    };
    let mut sources = expr.operands().into_iter().filter(is_made_of_numbers).map(|it| Some(made_from(it)?.variable));
    let variable = sources.next()??;
    sources.all(|other| other == Some(variable)).then_some(Source { variable, is_plain: false })
}

fn structure(statement: &Statement) -> Option<(VariableId, Structure)> {
    let StatementKind::Declare(declaration) = &statement.kind else { return None };
    let Tree::Leaf(&Constraint::Structured(structure)) = syntax::constraints(&declaration.ty) else { return None };
    Some((declaration.variable, structure))
}

fn subtotals(program: &Program, survey: &Survey) -> FxHashSet<VariableId> {
    let statements = [&program.transformed_parameters, &program.model].map(|it| syntax::all_statements(it)).concat();
    let (mut reads, mut writes) = (FxHashMap::<_, usize>::default(), FxHashMap::<_, Vec<_>>::default());
    for &statement in &statements {
        syntax::written(statement).into_iter().for_each(|it| writes.entry(it).or_default().push(statement));
        for expr in subexpressions(syntax::expressions(statement)) {
            if let ExprKind::Variable(variable) = expr.kind {
                *reads.entry(variable).or_default() += 1;
            }
        }
    }
    let subtotal = |total: &Statement| {
        let StatementKind::TargetIncrement(Expr { kind: ExprKind::Variable(variable), ty: Type::Real, span }) =
            total.kind
        else {
            return None;
        };
        let gathers = |statement: &&Statement| match &statement.kind {
            StatementKind::Declare(declaration) => declaration
                .value
                .as_ref()
                .is_some_and(|initial| matches!(initial.unpromoted().kind, ExprKind::Int(_) | ExprKind::Real(_))),
            StatementKind::CompoundAssign { operator: "add", .. } => statement.span.start < span.start,
            _ => false,
        };
        let is_gathered = reads[&variable] == 1 && writes.get(&variable)?.iter().all(gathers);
        (is_gathered && survey.doubt_at(span).is_none()).then_some(variable)
    };
    program.model.iter().filter_map(subtotal).collect()
}
