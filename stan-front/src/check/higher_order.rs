//! Library functions that take a user's function: the solvers, `reduce_sum`, `map_rect` and the Laplace family.

mod rules;

use rules::{Callback, Laplace, Rest, Rule, Slot, Solver, data, free};
pub(super) use rules::{rule, suggestions};

use super::{
    Checker,
    expression::{coerce, types_of, wrong_type},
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
        // Fixed steps are ordinary arithmetic, which has derivatives of every order.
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
        self.push(call, sliced, &self.slot(function, 0))?;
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
            let data_only = fits && !(1..6).all(|position| self.is_field_data(&options, position));
            self.push(call, options, &Slot { ty, data_only })?;
        }
        Ok(())
    }

    /// What `function` takes at `index`.
    fn slot(&self, function: FunctionId, index: usize) -> Slot {
        let ty = self.program[self.program[function].arguments[index]].ty.clone();
        Slot { ty, data_only: self.needs_data(function, index) }
    }

    /// Adds `value` as the next argument. As for any call that no signature fits, an error points at the call.
    fn push(&self, call: &mut Pending, value: Expr, slot: &Slot) -> Result<()> {
        let value = coerce(value, &slot.ty, || call.next_role()).map_err(|fault| fault.error.at(call.span))?;
        if slot.data_only {
            self.require_data(call.name, call.checked.len(), &value).map_err(|error| error.at(call.span))?;
        }
        call.checked.push(value);
        Ok(())
    }

    /// Checks the next arguments against `slots`.
    fn slots(&mut self, call: &mut Pending, slots: &[Slot]) -> Result<()> {
        for slot in slots {
            let value = self.expression(call.next_id())?;
            self.push(call, value, slot)?;
        }
        Ok(())
    }

    /// Adds the arguments that are passed on as the last ones of `function`.
    fn forward(&mut self, call: &mut Pending, function: FunctionId, forwarded: Vec<Expr>) -> Result<()> {
        let first = self.program[function].arguments.len() - forwarded.len();
        for (index, value) in (first..).zip(forwarded) {
            self.push(call, value, &self.slot(function, index))?;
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
        let data_only =
            (0..fields.len()).any(|k| self.needs_data(function, skipped + k) && !self.is_field_data(&tuple, k));
        let ty = Type::Tuple(self.signature(function).arguments[skipped..].into());
        self.push(call, tuple, &Slot { ty, data_only }).map(|()| function)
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
        let Some(id) = overload::unique(written, cheapest, call.span)?.and_then(|overload| overload.function) else {
            let expected = format!("{returns} f({})", comma_separated(given));
            let (name, function) = (call.name.to_owned(), written.to_owned());
            return Err(Error::UnsuitableFunction { name, function, expected }.at(call.span));
        };
        self.record_use(id, span);
        call.checked.push(Expr { kind: ExprKind::Function(id), ty: Type::Function, span });
        Ok(id)
    }
}
