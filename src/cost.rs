//! Whether compiling will pay. It is judged from the IR and never by a clock, so that results repeat.

use std::collections::HashMap;

use stanlift_ir::{Inst, Module, Region, Scalar, Value};

/// The steps that the interpreter makes while a backend sets up, and while it compiles one instruction.
const STEPS_TO_SET_UP: f64 = 200_000.0;
const STEPS_TO_COMPILE: f64 = 2_000.0;
/// The share of that which remains once the passes have run.
const AFTER_PASSES: f64 = 0.2;
/// What a density saves on each step of its compiled gradient, in the interpreter's steps.
const SAVED_BY_DENSITY: f64 = 0.05;
/// A guess at the trips of a `for` loop whose count is not a constant.
const UNKNOWN_TRIPS: f64 = 300.0;

/// Estimates of the work to compile a module and to run it once, in steps.
#[derive(Clone, Copy)]
pub struct Cost {
    compile: f64,
    likely_run: f64,
    longest_run: f64,
}

impl Cost {
    pub fn of(module: &Module) -> Self {
        let (mut counts, mut size) = (HashMap::new(), 0.0);
        module.entry().walk(|inst| {
            size += 1.0;
            if let &Inst::Const { result, value: Scalar::Int(count) } = inst {
                counts.insert(result, count.max(0) as f64);
            }
        });
        let run = |unknown| steps(&module.entry().body, &|count| *counts.get(&count).unwrap_or(&unknown));
        let compile = STEPS_TO_SET_UP + STEPS_TO_COMPILE * size;
        Self { compile, likely_run: run(UNKNOWN_TRIPS), longest_run: run(f64::MAX) }
    }

    /// Whether interpreting the module once is likely to take longer than compiling it.
    pub fn is_heavy(self) -> bool {
        self.likely_run > self.compile
    }

    /// How often a module that has had its passes can surely be interpreted in the time that compiling it takes.
    pub fn runs_before_compiling(self) -> usize {
        (AFTER_PASSES * self.compile / self.longest_run) as usize
    }

    /// Whether this many `runs` of a gradient, for its value alone, are likely to pay for compiling its density.
    pub fn repays_density(self, runs: usize) -> bool {
        SAVED_BY_DENSITY * self.likely_run * runs as f64 > self.compile
    }
}

fn steps(region: &Region, trips: &impl Fn(Value) -> f64) -> f64 {
    let of = |inst: &Inst| match inst {
        // Nothing bounds these, and compiling in vain costs only milliseconds.
        Inst::While { .. } | Inst::Call { .. } => f64::MAX,
        Inst::Kernel(call) if call.callback.is_some() => f64::MAX,
        Inst::For { count, body, .. } => trips(*count) * steps(body, trips),
        Inst::Map { len, .. } => trips(*len),
        _ => inst.regions().map(|arm| steps(arm, trips)).fold(1.0, f64::max),
    };
    region.insts.iter().map(of).sum::<f64>().min(f64::MAX)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use stanlift_ir::Environment;
    use stanlift_kernels::random::Rng;

    use super::Cost;
    use crate::backend::interpreter;
    use crate::{Backend, Data, DataError, Function, Model, Program};

    fn is_heavy(statement: &str) -> bool {
        let program = Program::new(&format!("transformed data {{ real x = 1; {statement} }}")).unwrap();
        let mut heavy = false;
        let mut run = |module| {
            heavy |= Cost::of(&module).is_heavy();
            let output = interpreter(module).unwrap().collect(&[], &mut Environment::silent(Rng::new(0, 0)));
            Ok::<_, DataError>(output.unwrap())
        };
        stanlift_lower::Model::bind(Arc::clone(&program.0), &Data::new(), &mut run).unwrap();
        heavy
    }

    fn of_gradient(statement: &str) -> Cost {
        let source = format!("parameters {{ real x; }} model {{ real y = x; {statement} target += y; }}");
        let model = Model::new(&source, &Data::new(), Backend::default()).unwrap();
        Cost::of(&model.final_ir(Function::Gradient).unwrap())
    }

    #[test]
    fn only_a_short_gradient_is_interpreted_and_only_a_long_one_gets_a_density() {
        let (short, long) = (of_gradient("y = cos(y);"), of_gradient("for (i in 1:100000) y = cos(y);"));
        assert!(short.runs_before_compiling() > 1000 && !short.repays_density(1000));
        assert!(long.runs_before_compiling() == 0 && long.repays_density(1000));
    }

    #[test]
    fn a_loop_of_unknown_length_is_not_risked_on_the_interpreter() {
        assert_eq!(of_gradient("for (i in 1:(x > 0 ? 2 : 2000000)) y = cos(y);").runs_before_compiling(), 0);
    }

    #[test]
    fn only_long_or_unbounded_loops_are_worth_compiling() {
        assert!(!is_heavy("for (i in 1:400) x = cos(x);"));
        assert!(is_heavy("for (i in 1:400) for (j in 1:400) x = cos(x);"));
        assert!(is_heavy("while (x < 9) x *= 2;"));
    }
}
