//! `trace`, which writes down values and scores.

use super::editor::{Editor, VERBATIM, with_entry};
use crate::passes::Rewriter;
use crate::site::{Form, Site};
use crate::{Bool, Buffer, Inst, Int, Module, Real, ScalarType, Staged};

/// Records the sites that are `wanted`, and leaves out the other statements.
///
/// The entry point's output, which is growable and otherwise untouched, gets two reals for each number of a variable and
/// for each observation that counts: the origin of the site, and that number or that score.
pub fn trace(module: &Module, wanted: impl Fn(&Site) -> bool) -> Module {
    let source = module.entry();
    with_entry(module, |builder| {
        let r = Rewriter::new(builder, source, VERBATIM);
        let (b, output) = (&r.b, Buffer::<Real>::wrap(&r.b, r.get(source.outputs[0])));
        let record = |site: &Site, number: crate::Value| {
            let start = output.len();
            output.reserve(start + 2);
            output.set(start, f64::from(module.messages[site.note].origin.0));
            output.set(start + 1, Real::wrap(b, number));
        };
        Editor::run(&r, &source.body, &|e, inst| {
            let Inst::Site(site) = inst else { return e.copy(inst) };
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
