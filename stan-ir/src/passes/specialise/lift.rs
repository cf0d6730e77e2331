//! Takes out of a recurrence the dear work that does not depend on earlier trips, and does it for all trips at once.

use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::Budget;
use super::execute::Executor;
use super::memory::{Memory, Tile};
use super::query::Planner;
use super::strategy::has_call;
use super::term::Term;
use crate::analysis::{Definitions, footprint, has_independent_trips};
use crate::passes::{Rewriter, rewrite_functions};
use crate::{Definition, Finding, Function, Inst, Module, Optimise, Region, ScalarType, Value};

const MIN_TRIPS: i64 = 16;

pub(in crate::passes) fn run(module: Module) -> Module {
    let find = |function: &Function| {
        let definitions = Definitions::new(function);
        let loops = function.body.insts.iter().enumerate();
        loops.filter_map(|(position, inst)| Some((position, recurrence(&definitions, inst)?))).collect()
    };
    // For each function, the trips of its recurrences by their positions in its body.
    let recurrences: Vec<FxHashMap<usize, usize>> = module.functions.values().map(find).collect();
    if recurrences.iter().all(FxHashMap::is_empty) || module.functions.values().any(Function::has_pairs) {
        return module;
    }
    let (budget, mut recurrences) = (Budget::of(&module), recurrences.into_iter());
    rewrite_functions(module, |module, source| {
        let r = &Rewriter::new(module, source, Optimise::KeepDerivatives);
        let recurrences = recurrences.next().expect("functions are rewritten in order");
        for (position, inst) in source.body.insts.iter().enumerate() {
            match (recurrences.get(&position), inst) {
                (Some(&trips), &Inst::For { index, ref body, origin, .. }) if trips <= budget.rows => {
                    r.b.at(origin, || lift(r, budget, inst, (index, trips, body)));
                }
                _ => r.copy(inst),
            }
        }
        r.finish()
    })
}

/// The number of trips of a long loop that calls a function, and cannot be vectorised as it stands.
fn recurrence(definitions: &Definitions, inst: &Inst) -> Option<usize> {
    let Inst::For { index, count, ref body, .. } = *inst else { return None };
    let trips = definitions.int(count).filter(|&trips| trips >= MIN_TRIPS)?.try_into().ok()?;
    (has_call(body) && !has_independent_trips(definitions, (index, count, body), |_| true)).then_some(trips)
}

fn lift(r: &Rewriter, budget: Budget, whole: &Inst, (index, trips, body): (Value, usize, &Region)) {
    let mut executor = Executor::new(r, Memory::new(Planner::new(&r.b)), None, budget);
    for (buffer, _) in footprint([body]).into_iter().filter(|(_, touches)| !touches.changes()) {
        let Some(new) = r.try_get(buffer) else { continue };
        match (r.b.definition(new), r.b.ty(new).fixed_len()) {
            (Definition::Table(table), _) => executor.track_table(buffer, table),
            (_, Some(len @ 1..)) => {
                executor.memory.track(buffer, r.b.ty(new).element(), len as usize, Tile::Resident(new))
            }
            _ => {}
        }
    }

    // The values that later trips have no part in, and which of those the rest of the body uses.
    let (mut carried, mut wanted) = (FxHashSet::default(), Vec::new());
    executor.begin_trips(index, trips);
    for inst in &body.insts {
        let (mut operands, mut is_pure) = (Vec::new(), true);
        let mut visit = |inst: &Inst| {
            is_pure &= matches!(inst, Inst::Const { .. } | Inst::Op { .. } | Inst::Load { .. } | Inst::If { .. });
            inst.operands(|operand| operands.push(operand));
            operands.extend(inst.regions().flat_map(|region| &region.yields));
        };
        visit(inst);
        inst.regions().for_each(|region| region.walk(&mut visit));
        if !is_pure || operands.iter().any(|operand| carried.contains(operand)) || !executor.attempt_on_trips(inst) {
            carried.extend(inst.results().iter().copied());
            wanted.extend(operands);
        }
    }
    wanted.sort_unstable();
    wanted.dedup();
    wanted.retain(|&value| r.source.types[value].element() == ScalarType::Real && !carried.contains(&value));
    let known: Vec<(Value, Term)> = wanted.into_iter().filter_map(|it| Some((it, executor.local(it)?))).collect();
    let planner = &mut executor.memory.planner;
    let is_worth_it = |&(_, term): &(Value, Term)| planner.terms.is_data(term) || !planner.terms.is_cheap(term);
    let (values, terms): (Vec<Value>, Vec<Term>) = known.into_iter().filter(is_worth_it).unzip();
    if terms.iter().any(|&term| !planner.terms.is_data(term)) {
        r.b.remark(Finding::Lifted { rows: trips });
    }
    planner.materialise_together(&terms);
    let lookups: Vec<Term> = terms.into_iter().map(|term| planner.materialise(term)).collect();

    r.copy_with(whole, |body| {
        for inst in &body.insts {
            r.copy(inst);
            for &result in inst.results() {
                if let Ok(position) = values.binary_search(&result) {
                    r.set(result, planner.at_row(r.get(index), lookups[position]));
                }
            }
        }
    });
}
