//! Draws observed sites afresh, which is prediction.

use super::Refusal;
use super::editor::{Editor, VERBATIM, with_entry};
use crate::passes::Rewriter;
use crate::site::{Form, Role, Site};
use crate::{Bool, Buffer, Inst, Int, Message, Module, Origin, Real, Report, Severity, Staged, Value, Values};

/// Draws each observation of the data into its variable, instead of scoring it. A number that none is about is NaN.
///
/// Each observed variable must be one buffer of reals that can be written. Whatever reads that buffer sees the draws.
pub fn redraw(module: &Module) -> Result<Module, Refusal> {
    let (source, sites) = (module.entry(), module.sites());
    let is_data = |site: &&&Site| matches!(site.role, Role::Observed | Role::Unknown);
    if let Some(refusal) = sites.iter().filter(is_data).find_map(|site| Refusal::to_draw(module, site)) {
        return Err(refusal);
    }
    Ok(with_entry(module, |builder| {
        let r = Rewriter::new(builder, source, VERBATIM);
        let variables = sites.iter().filter(is_data).filter_map(|site| Some((&site.name, site.variable()?.values[0])));
        let canvases: Vec<_> = variables.map(|(name, buffer)| (name, Canvas::new(&r, buffer))).collect();
        Editor::run(&r, &source.body, &|e, inst| {
            let Inst::Site(site) = inst else {
                let is_canvas = canvases.iter().any(|(_, canvas)| inst.results() == [canvas.source]);
                return if is_canvas {
                } else {
                    e.copy(inst)
                };
            };
            let canvas = canvases.iter().find(|(name, _)| **name == site.name);
            match (&site.form, canvas) {
                (Form::Variable(_), None) => return e.copy(inst),
                (Form::Statement, Some(_)) => e.insts(&site.otherwise),
                (Form::Observation(observation), Some((name, canvas)))
                    if let Some(positions) = observation.positions =>
                {
                    let twice = format!("`{name}` cannot be drawn: an element of it has more than one distribution");
                    let positions = Buffer::wrap(&r.b, e.get(positions));
                    e.insts(&site.otherwise);
                    let is_first = canvas.fill(positions, Buffer::wrap(&r.b, e.get(observation.drawn)));
                    require(is_first, &twice, module.messages[site.note].origin);
                }
                _ => {}
            }
            e.skip(site);
        });
        r.finish()
    }))
}

/// A buffer of a variable that is being drawn, piece by piece.
pub struct Canvas<'a> {
    /// The buffer that it stands for in the old function.
    pub source: Value,
    pub values: Buffer<'a, Real<'a>>,
    pub is_drawn: Buffer<'a, Bool<'a>>,
}

impl<'a> Canvas<'a> {
    pub fn new(r: &'a Rewriter<'_>, source: Value) -> Self {
        let len = r.source.types[source].fixed_len().expect("a variable's buffers have fixed lengths");
        let len = r.b.int(len.into());
        let (values, is_drawn) = (Buffer::filled(len, f64::NAN), Buffer::filled(len, false));
        r.set(source, values.value());
        Self { source, values, is_drawn }
    }

    /// Puts drawn numbers at their positions, and tells whether none had been drawn before.
    pub fn fill(&self, positions: Buffer<'a, Int<'a>>, drawn: Buffer<'a, Real<'a>>) -> Bool<'a> {
        all(positions.len(), |k| {
            let position = positions.get(k);
            let is_first = !self.is_drawn.get(position);
            self.values.set(position, drawn.get(k));
            self.is_drawn.set(position, true);
            is_first
        })
    }
}

/// Whether `test` holds at each index below `len`. It is run for them all.
pub fn all<'a>(len: Int<'a>, test: impl FnOnce(Int<'a>) -> Bool<'a>) -> Bool<'a> {
    let holds = len.builder().cell(len.builder().bool(true));
    len.times(|k| holds.set(test(k) & holds.get()));
    holds.get()
}

/// Makes it fatal for `condition` not to hold.
pub fn require(condition: Bool<'_>, text: &str, origin: Origin) {
    let b = condition.builder();
    let report = || Some(Report { message: b.module().add_message(Message::new(text, origin)), args: Values::new() });
    b.check(condition.value(), Severity::Fatal, report);
}
