//! Library functions that take a user's function: the solvers, `reduce_sum`, `map_rect` and the Laplace family.

use super::{
    Checker,
    expression::{coerce, promote, types_of, wrong_type},
    names,
    overload::{self, Overload},
};
use crate::{
    error::{Error, Permission, Result, Role},
    signature::Cheapest,
    source::Span,
    syntax::ast::{self, ExprId},
    typed::{Call, Callee, Expr, ExprKind, FunctionId, FunctionKind},
    types::{Type, comma_separated},
};

/// An argument of a fixed type.
#[derive(Clone)]
struct Slot {
    ty: Type,
    data_only: bool,
}

fn free(ty: Type) -> Slot {
    Slot { ty, data_only: false }
}

fn data(ty: Type) -> Slot {
    Slot { ty, data_only: true }
}

/// What a function that is passed as an argument must look like.
struct Callback {
    /// The arguments that the library supplies.
    supplied: Vec<Slot>,
    returns: Type,
}

/// How a function of the form `name(f, fixed..., rest...)` is typed.
pub(super) struct Solver {
    callback: Callback,
    fixed: Vec<Slot>,
    rest: Rest,
    returns: Type,
}

/// What follows a solver's fixed arguments.
enum Rest {
    /// Either all of these or none.
    Optional(Vec<Slot>),
    /// Any arguments, which are passed on to the user's function.
    Forwarded,
}

/// How a function of the form `name(likelihood..., block_size, covariance, (arguments), (options))` is typed.
pub(super) struct Laplace {
    /// The arguments of a built-in likelihood. Without them, a function and a tuple of its arguments come first.
    likelihood: Option<Vec<Slot>>,
    has_options: bool,
    returns: Type,
}

pub(super) enum Rule {
    Solver(Solver),
    ReduceSum,
    Laplace(Laplace),
}

impl Rule {
    /// Whether a user may define a function of the same name.
    pub(super) fn is_overloadable(&self) -> bool {
        matches!(self, Rule::Solver(Solver { rest: Rest::Optional(_), .. }))
    }
}

/// The names to suggest for a misspelt one.
pub(super) fn suggestions() -> impl Iterator<Item = String> {
    let with_tolerances = ["ode_rk45", "ode_ckrk", "ode_adams", "ode_bdf", "dae", "solve_newton", "solve_powell"];
    let others = ["ode_adjoint_tol_ctl", "integrate_1d", "map_rect", "reduce_sum", "reduce_sum_static"];
    let tolerant = with_tolerances.map(|name| format!("{name}_tol"));
    with_tolerances.into_iter().chain(others).map(String::from).chain(tolerant)
}

pub(super) fn rule(name: &str) -> Option<Rule> {
    match name {
        "reduce_sum" | "reduce_sum_static" => Some(Rule::ReduceSum),
        _ => laplace(name).map(Rule::Laplace).or_else(|| variadic(name).or_else(|| packed(name)).map(Rule::Solver)),
    }
}

/// The solvers that pass any further arguments on.
fn variadic(name: &str) -> Option<Solver> {
    use Type::{Int, Real, Vector};
    let stem = name.strip_suffix("_tol").unwrap_or(name);
    let ode = || (vec![Real, Vector], vec![free(Vector), free(Real), free(Real.array(1))], Vector.array(1));
    let (supplied, mut fixed, returns) = match stem {
        "ode_rk45" | "ode_ckrk" | "ode_adams" | "ode_bdf" => ode(),
        "ode_adjoint_tol_ctl" if stem == name => {
            let (supplied, mut fixed, returns) = ode();
            fixed.extend([Real, Vector, Real, Vector, Real, Real, Int, Int, Int, Int, Int].map(data));
            (supplied, fixed, returns)
        }
        "dae" => {
            let fixed = vec![free(Vector), free(Vector), data(Real), data(Real.array(1))];
            (vec![Real, Vector, Vector], fixed, Vector.array(1))
        }
        "solve_newton" | "solve_powell" => (vec![Vector], vec![free(Vector)], Vector),
        _ => return None,
    };
    if stem != name {
        fixed.extend([Real, Real, Int].map(data));
    }
    let callback = Callback { supplied: supplied.into_iter().map(free).collect(), returns: Vector };
    Some(Solver { callback, fixed, rest: Rest::Forwarded, returns })
}

/// The older solvers, which pack data into an array of reals and an array of integers.
fn packed(name: &str) -> Option<Solver> {
    use Type::{Int, Real, Vector};
    let reals = || Real.array(1);
    let then_data = |types: &[Type], dimensions| -> Vec<Slot> {
        types.iter().cloned().map(free).chain([Real, Int].map(|ty| data(ty.array(dimensions)))).collect()
    };
    let solver = |supplied: &[Type], result, fixed, controls, returns| Solver {
        callback: Callback { supplied: then_data(supplied, 1), returns: result },
        fixed,
        rest: Rest::Optional(vec![data(Real); controls]),
        returns,
    };
    let ode = |controls| {
        let fixed = then_data(&[reals(), Real, reals(), reals()], 1);
        solver(&[Real, reals(), reals()], reals(), fixed, controls, Real.array(2))
    };
    Some(match name {
        "integrate_ode" => ode(0),
        "integrate_ode_rk45" | "integrate_ode_adams" | "integrate_ode_bdf" => ode(3),
        "ode_rk4_fixed" => {
            let mut solver = ode(0);
            solver.fixed.push(data(Int));
            solver
        }
        "integrate_1d" => solver(&[Real, Real, reals()], Real, then_data(&[Real, Real, reals()], 1), 1, Real),
        "algebra_solver" | "algebra_solver_newton" => {
            solver(&[Vector, Vector], Vector, then_data(&[Vector, Vector], 1), 3, Vector)
        }
        "map_rect" => solver(&[Vector, Vector], Vector, then_data(&[Vector, Vector.array(1)], 2), 0, Vector),
        _ => return None,
    })
}

fn laplace(name: &str) -> Option<Laplace> {
    let (rest, returns, suffix) = match name.strip_prefix("laplace_marginal") {
        Some(rest) => (rest, Type::Real, "_lpmf"),
        None => (name.strip_prefix("laplace_latent")?.strip_suffix("_rng")?, Type::Vector, ""),
    };
    let family = rest.strip_prefix("_tol").unwrap_or(rest);
    let counts_and = |vectors| [vec![free(Type::Int.array(1)); 2], vec![free(Type::Vector); vectors]].concat();
    let likelihood = match family.strip_suffix(suffix) {
        _ if family.is_empty() => None,
        Some("_bernoulli_logit" | "_poisson_log") => Some(counts_and(1)),
        Some("_neg_binomial_2_log") => Some(counts_and(2)),
        _ => return None,
    };
    Some(Laplace { likelihood, has_options: family != rest, returns })
}

/// A call whose arguments are being checked, from first to last.
struct Pending<'a> {
    name: &'a str,
    span: Span,
    ids: &'a [ExprId],
    checked: Vec<Expr>,
}

impl Pending<'_> {
    fn next_id(&self) -> ExprId {
        self.ids[self.checked.len()]
    }

    fn next_role(&self) -> Role {
        Role::Argument { name: self.name.to_owned(), position: self.checked.len() + 1 }
    }

    fn expect_count(&self, expected: usize, or_more: bool) -> Result<()> {
        let found = self.ids.len();
        if found == expected || (or_more && found > expected) {
            return Ok(());
        }
        Err(Error::ArgumentCount { name: self.name.to_owned(), expected, or_more, found }.at(self.span))
    }
}

impl Checker<'_> {
    /// Whether the expression is a bare name that no variable has.
    pub(super) fn names_function(&self, id: ExprId) -> bool {
        let ast::Expr { kind, span } = &self.tree[id];
        matches!(kind, ast::ExprKind::Name) && !self.visible.contains_key(self.text(*span))
    }

    pub(super) fn higher_order_call(
        &mut self,
        name: &str,
        rule: &Rule,
        ids: &[ExprId],
        span: Span,
    ) -> Result<(Call, Type)> {
        let mut call = Pending { name, span, ids, checked: Vec::new() };
        let (returns, normalised) = match rule {
            Rule::Solver(solver) => self.solver(&mut call, solver).map(|()| (solver.returns.clone(), true))?,
            Rule::Laplace(laplace) => self.laplace(&mut call, laplace).map(|()| (laplace.returns.clone(), true))?,
            Rule::ReduceSum => (Type::Real, self.reduce_sum(&mut call)?),
        };
        if name != "ode_rk4_fixed" {
            self.record_first_order_only(name);
        }
        Ok((Call { callee: Callee::Library(name.to_owned()), arguments: call.checked, normalised }, returns))
    }

    fn solver(&mut self, call: &mut Pending, solver: &Solver) -> Result<()> {
        let required = 1 + solver.fixed.len();
        let (optional, forwarded) = match &solver.rest {
            Rest::Optional(slots) => {
                let slots = if call.ids.len() > required { &slots[..] } else { &[] };
                call.expect_count(required + slots.len(), false)?;
                (slots, Vec::new())
            }
            Rest::Forwarded => {
                call.expect_count(required, true)?;
                (&[][..], self.expressions(&call.ids[required..])?)
            }
        };
        let function = self.callback(call, &solver.callback, &types_of(&forwarded))?;
        self.slots(call, &solver.fixed)?;
        self.slots(call, optional)?;
        self.forward(call, function, forwarded)
    }

    /// Checks `reduce_sum(f, slice, grainsize, ...)`, and returns whether `f` is normalised.
    fn reduce_sum(&mut self, call: &mut Pending) -> Result<bool> {
        call.expect_count(3, true)?;
        let sliced = self.expression(call.ids[1])?;
        let (element, dimensions) = sliced.ty.unwrap_arrays();
        if dimensions == 0 || !matches!(element.scalar(), Type::Int | Type::Real) {
            let role = Role::Argument { name: call.name.to_owned(), position: 2 };
            return Err(wrong_type(&sliced, role, "an array of integers, reals, vectors or matrices"));
        }
        let forwarded = self.expressions(&call.ids[3..])?;
        let written = self.tree[call.ids[0]].span;
        let normalised = names::normalised(self.text(written)).is_none();
        if !normalised {
            self.require(Permission::Unnormalised, self.text(written), written)?;
        }
        let given = [vec![sliced.ty.clone(), Type::Int, Type::Int], types_of(&forwarded)].concat();
        let function = self.choose(call, &given, &Type::Real, |checker, id, arguments| {
            matches!(checker.program[id].kind, FunctionKind::Plain | FunctionKind::Density)
                && arguments[1..3] == given[1..3]
        })?;
        let slice = &self.signature(function).arguments[0];
        if self.needs_data(function, 0) {
            self.require_data(call.name, 1, &sliced)?;
        }
        call.checked.push(promote(sliced, slice));
        self.slots(call, &[free(Type::Int)])?;
        self.forward(call, function, forwarded).map(|()| normalised)
    }

    fn laplace(&mut self, call: &mut Pending, laplace: &Laplace) -> Result<()> {
        use Type::{Int, Matrix, Real, Vector};
        call.expect_count(
            laplace.likelihood.as_ref().map_or(2, Vec::len) + 3 + usize::from(laplace.has_options),
            false,
        )?;
        match &laplace.likelihood {
            Some(slots) => self.slots(call, slots)?,
            None => {
                let function = self.tupled_callback(call, &Callback { supplied: vec![free(Vector)], returns: Real })?;
                self.record_likelihood(function, call.checked[0].span);
            }
        }
        self.slots(call, &[data(Int)])?;
        self.tupled_callback(call, &Callback { supplied: Vec::new(), returns: Matrix })?;
        if laplace.has_options {
            let options = self.expression(call.next_id())?;
            let ty = Type::Tuple([Vector, Real, Int, Int, Int, Int].into());
            // The first option, an initial guess, may depend on parameters.
            let fits = options.ty.promotion_cost(&ty).is_some();
            if fits && !(1..6).all(|position| self.is_field_data(&options, position)) {
                self.require_data(call.name, call.checked.len(), &options)?;
            }
            call.checked.push(coerce(options, &ty, || call.next_role())?);
        }
        Ok(())
    }

    /// Checks the next arguments against `slots`.
    fn slots(&mut self, call: &mut Pending, slots: &[Slot]) -> Result<()> {
        for slot in slots {
            let value = coerce(self.expression(call.next_id())?, &slot.ty, || call.next_role())?;
            if slot.data_only {
                self.require_data(call.name, call.checked.len(), &value)?;
            }
            call.checked.push(value);
        }
        Ok(())
    }

    /// Adds the arguments that are passed on as the last ones of `function`.
    fn forward(&mut self, call: &mut Pending, function: FunctionId, forwarded: Vec<Expr>) -> Result<()> {
        let wanted = self.signature(function).arguments;
        for (index, value) in (wanted.len() - forwarded.len()..).zip(forwarded) {
            if self.needs_data(function, index) {
                self.require_data(call.name, call.checked.len(), &value)?;
            }
            call.checked.push(promote(value, &wanted[index]));
        }
        Ok(())
    }

    /// Checks the next two arguments: a function, and a tuple of the arguments that are passed on to it.
    fn tupled_callback(&mut self, call: &mut Pending, callback: &Callback) -> Result<FunctionId> {
        let index = call.checked.len() + 1;
        let tuple = self.expression(call.ids[index])?;
        let Type::Tuple(fields) = &tuple.ty else {
            let role = Role::Argument { name: call.name.to_owned(), position: index + 1 };
            return Err(wrong_type(&tuple, role, "a tuple, such as `(a, b)` or `(a,)`"));
        };
        let function = self.callback(call, callback, fields)?;
        let skipped = callback.supplied.len();
        if (0..fields.len()).any(|k| self.needs_data(function, skipped + k) && !self.is_field_data(&tuple, k)) {
            self.require_data(call.name, index, &tuple)?;
        }
        call.checked.push(promote(tuple, &Type::Tuple(self.signature(function).arguments[skipped..].into())));
        Ok(function)
    }

    /// Checks the next argument: a plain function that takes exactly what is supplied, and then `forwarded`.
    fn callback(&mut self, call: &mut Pending, callback: &Callback, forwarded: &[Type]) -> Result<FunctionId> {
        let given: Vec<_> = callback.supplied.iter().map(|slot| &slot.ty).chain(forwarded).cloned().collect();
        self.choose(call, &given, &callback.returns, |checker, id, arguments| {
            let fits = |(index, slot): (usize, &Slot)| {
                arguments[index] == slot.ty && (slot.data_only || !checker.needs_data(id, index))
            };
            checker.program[id].kind == FunctionKind::Plain && callback.supplied.iter().enumerate().all(fits)
        })
    }

    /// Resolves the next argument to the best `suitable` overload that accepts `given` and returns `returns`.
    fn choose(
        &mut self,
        call: &mut Pending,
        given: &[Type],
        returns: &Type,
        suitable: impl Fn(&Self, FunctionId, &[Type]) -> bool,
    ) -> Result<FunctionId> {
        if !self.names_function(call.next_id()) {
            return Err(wrong_type(&self.expression(call.next_id())?, call.next_role(), "the name of a function"));
        }
        let span = self.tree[call.next_id()].span;
        let written = self.text(span);
        let name = names::normalised(written).unwrap_or_else(|| written.to_owned());
        if !self.is_function(&name) {
            return Err(self.unknown_function(written).at(span));
        }
        let mut cheapest = Cheapest::new();
        for &id in self.user_overloads(&name) {
            let signature = self.signature(id);
            if let Some(cost) = overload::promotion_cost(given, &signature.arguments)
                && signature.returns == *returns
                && suitable(self, id, &signature.arguments)
            {
                cheapest.offer(cost, || Overload { function: Some(id), signature });
            }
        }
        let Some(id) = overload::unique(written, cheapest, span)?.and_then(|overload| overload.function) else {
            let expected = format!("{returns} f({})", comma_separated(given));
            let (name, function) = (call.name.to_owned(), written.to_owned());
            return Err(Error::UnsuitableFunction { name, function, expected }.at(span));
        };
        self.record_use(id);
        call.checked.push(Expr { kind: ExprKind::Function(id), ty: Type::Function, span });
        Ok(id)
    }
}
