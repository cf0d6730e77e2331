//! Whether code that runs once is worth compiling.

use std::collections::HashMap;

use stanlift_ir::{Inst, Module, Region, Scalar, Value};

/// The steps that the interpreter makes while a backend sets up, and while it compiles one instruction.
const STEPS_TO_SET_UP: f64 = 200_000.0;
const STEPS_TO_COMPILE: f64 = 2_000.0;
/// A guess at the trips of a `for` loop whose count is not a constant.
const UNKNOWN_TRIPS: f64 = 300.0;

/// Whether interpreting the module once is likely to take longer than compiling it.
pub fn is_heavy(module: &Module) -> bool {
    let (mut counts, mut size) = (HashMap::new(), 0.0);
    module.entry().walk(|inst| {
        size += 1.0;
        if let &Inst::Const { result, value: Scalar::Int(count) } = inst {
            counts.insert(result, count.max(0) as f64);
        }
    });
    steps(&module.entry().body, &counts) > STEPS_TO_SET_UP + STEPS_TO_COMPILE * size
}

fn steps(region: &Region, counts: &HashMap<Value, f64>) -> f64 {
    let of = |inst: &Inst| match inst {
        // Nothing bounds these, and compiling in vain costs only milliseconds.
        Inst::While { .. } | Inst::Call { .. } => f64::MAX,
        Inst::Kernel(call) if call.callback.is_some() => f64::MAX,
        Inst::For { count, body, .. } => counts.get(count).unwrap_or(&UNKNOWN_TRIPS) * steps(body, counts),
        _ => inst.regions().map(|arm| steps(arm, counts)).fold(1.0, f64::max),
    };
    region.insts.iter().map(of).sum::<f64>().min(f64::MAX)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use stanlift_ir::Environment;
    use stanlift_kernels::random::Rng;

    use crate::backend::interpreter;
    use crate::{Data, DataError, Program};

    fn is_heavy(statement: &str) -> bool {
        let program = Program::new(&format!("transformed data {{ real x = 1; {statement} }}")).unwrap();
        let mut heavy = false;
        let mut run = |module| {
            heavy |= super::is_heavy(&module);
            let output = interpreter(module).unwrap().collect(&[], &mut Environment::silent(Rng::new(0, 0)));
            Ok::<_, DataError>(output.unwrap())
        };
        stanlift_lower::Model::bind(Arc::clone(&program.0), &Data::new(), &mut run).unwrap();
        heavy
    }

    #[test]
    fn only_long_or_unbounded_loops_are_worth_compiling() {
        assert!(!is_heavy("for (i in 1:400) x = cos(x);"));
        assert!(is_heavy("for (i in 1:400) for (j in 1:400) x = cos(x);"));
        assert!(is_heavy("while (x < 9) x *= 2;"));
    }
}
