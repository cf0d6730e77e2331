//! `trace`, which writes down values and scores.

use std::cell::Cell;

use super::editor::{Editor, VERBATIM, with_entry};
use crate::analysis::Definitions;
use crate::passes::Rewriter;
use crate::site::{Form, Site};
use crate::{Bool, Buffer, Inst, Int, Module, Real, Region, ScalarType, Staged, Value};

/// Records the sites that are `wanted`, and leaves out the other statements.
///
/// The entry point's output, which is growable and otherwise untouched, gets two reals for each number of a variable and
/// for each observation that counts: the origin of the site, and that number or that score.
pub fn trace(module: &Module, wanted: impl Fn(&Site) -> bool) -> Module {
    let source = module.entry();
    let definitions = Definitions::new(source);
    let records_once = |body: &Region| match body.sites()[..] {
        [site] if let Some(observation) = site.observation() => {
            definitions.constant(observation.counts) == Some(true.into())
                && body.insts.iter().any(|inst| matches!(inst, Inst::Site(_)))
        }
        _ => false,
    };
    with_entry(module, |builder| {
        let r = Rewriter::new(builder, source, VERBATIM);
        let (b, output) = (&r.b, Buffer::<Real>::wrap(&r.b, r.get(source.outputs[0])));
        let append = |records: Value| {
            let start = output.len();
            output.reserve(start + Int::wrap(b, records) * 2);
            start
        };
        // The start and the index of a loop that has made room for all its records, so that it can be vectorised.
        let reserved = Cell::new(None::<(Int, Value)>);
        let record = |site: &Site, number: Value| {
            let place = match reserved.take() {
                Some((start, index)) => start + Int::wrap(b, r.get(index)) * 2,
                None => append(b.constant(1_i64)),
            };
            output.set(place, f64::from(module.messages[site.note].origin.0));
            output.set(place + 1, Real::wrap(b, number));
        };
        Editor::run(&r, &source.body, &|e, inst| {
            let Inst::Site(site) = inst else {
                if let Inst::For { index, count, body, .. } = inst
                    && records_once(body)
                {
                    reserved.set(Some((append(Int::wrap(b, e.get(*count)).max(0).value()), *index)));
                }
                return e.copy(inst);
            };
            match &site.form {
                Form::Variable(variable) => {
                    e.copy(inst);
                    for buffer in e.all(&variable.values).into_iter().filter(|_| wanted(site)) {
                        b.for_loop(b.len(buffer), |k| match b.ty(buffer).element() {
                            ScalarType::Int => record(site, Int::wrap(b, b.load(buffer, k)).to_real().value()),
                            _ => record(site, b.load(buffer, k)),
                        });
                    }
                }
                Form::Statement if wanted(site) => e.set_all(&site.results, &e.inline(&site.otherwise)),
                Form::Statement => e.skip(site),
                Form::Observation(observation) => {
                    e.copy(inst);
                    Bool::wrap(b, e.get(observation.counts)).when(|| record(site, e.get(site.results[0])));
                }
            }
        });
        r.finish()
    })
}
