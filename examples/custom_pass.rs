//! A compiler pass from outside the crate: `cargo run --release --example custom_pass`.
//!
//! It turns `log(1 + x)` into `log1p(x)` and `exp(x) - 1` into `expm1(x)`, which keep their digits where `x` is small.

use std::error::Error;
use std::sync::Arc;

use stanlift::ir::passes::{Pass, Rewriter, rewrite_functions};
use stanlift::ir::{Inst, Math, Module, Op, Optimise, Region, Value};
use stanlift::{Data, Model, Options, Passes};

/// The pass.
pub struct KeepDigits;

impl Pass for KeepDigits {
    fn name(&self) -> &str {
        "keep-digits"
    }

    fn summary(&self) -> &str {
        "Uses log1p and expm1 where the program spells them out."
    }

    fn run(&self, module: Module) -> Result<Module, String> {
        // This also removes the instructions that the rewrite leaves unused.
        Ok(rewrite_functions(module, |module, source| {
            let rewriter = Rewriter::new(module, source, Optimise::KeepDerivatives);
            rebuild(&rewriter, &source.body);
            rewriter.finish()
        }))
    }
}

/// Rebuilds a region, and those inside it, one instruction at a time.
fn rebuild(rewriter: &Rewriter, region: &Region) {
    for inst in &region.insts {
        if let Inst::Op { result, op, args } = inst
            && let Some((function, x)) = spelt_out(rewriter, *op, &rewriter.all(args))
        {
            rewriter.set(*result, rewriter.b.op(Op::Math(function), &[x]));
        } else {
            rewriter.copy_with(inst, |inner| rebuild(rewriter, inner));
        }
    }
}

/// The function and argument that `op` of these new values spells out, if any.
fn spelt_out(Rewriter { b, .. }: &Rewriter, op: Op, args: &[Value]) -> Option<(Math, Value)> {
    let (function, x, one) = match (op, args) {
        // The builder puts the constant of a sum last.
        (Op::Math(Math::Log), &[sum]) => b.operands_of(Op::Add, sum).map(|[x, one]| (Math::Log1p, x, one))?,
        (Op::Sub, &[power, one]) => b.operands_of(Op::Math(Math::Exp), power).map(|[x]| (Math::Expm1, x, one))?,
        _ => return None,
    };
    (b.as_real(one) == Some(1.0)).then_some((function, x))
}

/// Shows a density with and without the pass.
pub fn main() -> Result<(), Box<dyn Error>> {
    let source = "parameters { real x; } model { target += log(1 + x) + (exp(x) - 1); }";
    let extended = Passes::default().with_after(Passes::LOWER, Arc::new(KeepDigits))?;
    for (label, passes) in [("without", Passes::default()), ("with", extended)] {
        let model = Model::new(source, &Data::new(), Options { passes, ..Options::default() })?;
        println!("{label} the pass, the log density at 1e-20 is {:e}", model.log_density(&[1e-20])?);
    }
    Ok(())
}
