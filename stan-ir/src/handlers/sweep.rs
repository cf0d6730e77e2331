//! A run through a function that leaves out what depends on variables with no value yet.

use cranelift_entity::EntitySet;

use super::editor::{Editor, VERBATIM, with_entry};
use super::graph::Graph;
use crate::passes::Rewriter;
use crate::site::Role;
use crate::{Inst, Module, Value};

/// The part of the entry point that needs no latent variable, and no statement. It fails if a value that a handler gave
/// is wrong at every point.
pub fn without_latents(module: &Module) -> Module {
    let source = module.entry();
    let absent = Graph::new(source).effects_of_latents();
    with_entry(module, |builder| {
        let r = Rewriter::new(builder, source, VERBATIM);
        Editor::run(&r, &source.body, &|e, inst| match inst {
            Inst::Site(site) if site.role != Role::Latent && site.variable().is_some() => e.insts(&site.body),
            Inst::Site(site) => e.skip(site),
            _ => copy_unless_absent(e, inst, &absent),
        });
        r.finish()
    })
}

/// Copies as much of an instruction as makes and uses nothing that is `absent`.
pub fn copy_unless_absent(e: &Editor<'_>, inst: &Inst, absent: &EntitySet<Value>) {
    match inst {
        Inst::If { results, condition, then, otherwise } if !absent.contains(*condition) => {
            let kept = || (0..results.len()).filter(|&k| !absent.contains(results[k]));
            let new = e.b.if_else(e.get(*condition), |taken| {
                let arm = if taken { then } else { otherwise };
                e.insts(arm);
                kept().map(|k| e.get(arm.yields[k])).collect()
            });
            kept().zip(new).for_each(|(k, new)| e.set(results[k], new));
        }
        Inst::While { body } if absent.contains(body.yields[0]) => {}
        _ if is_absent(inst, absent) => {}
        _ => e.copy(inst),
    }
}

pub fn is_absent(inst: &Inst, absent: &EntitySet<Value>) -> bool {
    let mut is_absent = inst.results().iter().any(|&result| absent.contains(result));
    inst.operands(|operand| is_absent |= absent.contains(operand));
    is_absent
}
