//! A solver's callback together with its whole Jacobian.

use super::activity::Activity;
use super::plan::Plan;
use super::stack::Stack;
use super::{Derivatives, REALS, trace};
use crate::{Buffer, Function, Int, Real, Staged};

impl<'a> Derivatives<'a> {
    /// `fn(x, fixed) mut(y, jacobian)`: sparse and without loops where that can be, and otherwise a row at a time.
    pub(super) fn jacobian(&self, callback: &'a Function) -> Function {
        let active = Activity::new(callback, [callback.params[0], callback.outputs[0]]);
        trace::jacobian(&self.rewriter(callback, "jacobian"), &active)
            .unwrap_or_else(|| self.jacobian_by_rows(callback, active))
    }

    /// One forward sweep, and then a loop of reverse ones.
    fn jacobian_by_rows(&self, callback: &'a Function, active: Activity) -> Function {
        let (r, plan) = (self.rewriter(callback, "jacobian"), Plan::new(callback, active, true));
        let (b, body, x, y) = (&r.b, &callback.body, callback.params[0], callback.outputs[0]);
        r.declare_parameters();
        let (jacobian, stack) = (Buffer::<Real>::wrap(b, b.output(REALS)), Stack::new(b));
        let mut sweeps = self.sweeps(&plan, &r, stack);
        // `y` is no running total, so what the plan fuses changes nothing that is active.
        body.insts.iter().for_each(|inst| if plan.is_fused(inst) { r.copy(inst) } else { sweeps.forward_joined(inst) });

        let (top, [columns, rows]) = (stack.top.get(), [x, y].map(|buffer| Int::wrap(b, b.len(r.get(buffer)))));
        rows.times(|row| {
            let [gradient, seed] = [columns, rows].map(|len| Buffer::<Real>::filled(len, 0.0));
            (sweeps.shadows[x], sweeps.shadows[y]) = (Some(gradient.value()), Some(seed.value()));
            seed.set(row, 1.0);
            stack.top.set(top);
            let reversed = body.insts.iter().filter(|inst| !plan.is_fused(inst));
            reversed.flat_map(|inst| inst.results()).for_each(|&result| sweeps.make_shadow(result));
            sweeps.reverse_joined(body);
            let first = row * columns;
            columns.times(|column| jacobian.set(first + column, gradient.get(column)));
        });
        r.finish()
    }
}
