//! The handlers that weight a site's score: `mask` and `scale`.

use super::editor::{Editor, edit};
use super::{Refusal, expanding};
use crate::site::{Form, Observation, Role, Site};
use crate::{Bool, Buffer, Inst, Int, Message, MessageId, Module, Real, Report, Severity, Staged, Table, Values};

/// A real for each observation of a site.
#[derive(Clone, Debug)]
pub enum Weights {
    /// The same for all.
    All(f64),
    /// One for each number of the site's variable. Those of one observation must be equal.
    Each(Table),
}

/// Scores only the observations of `name` whose weight is not 0. The others are not evaluated, but can still be drawn.
pub fn mask(module: Module, name: &str, weights: &Weights) -> Result<Module, Refusal> {
    weigh(module, name, weights, Effect::Mask)
}

/// Multiplies the score of each observation of `name` by its weight.
pub fn scale(module: Module, name: &str, weights: &Weights) -> Result<Module, Refusal> {
    weigh(module, name, weights, Effect::Scale)
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Mask,
    Scale,
}

fn weigh(mut module: Module, name: &str, weights: &Weights, effect: Effect) -> Result<Module, Refusal> {
    let table = match weights {
        Weights::All(1.0) => return Ok(module),
        Weights::All(_) => None,
        Weights::Each(table) => {
            let is_unplaced =
                |site: &&Site| site.name == name && site.observation().is_some_and(|it| it.positions.is_none());
            if let Some(site) = module.sites().into_iter().find(is_unplaced) {
                let reason =
                    format!("this term is not about particular elements of `{name}`, so it takes only one weight");
                return Err(Refusal::new(&module, site, reason));
            }
            Some(module.tables.push(table.clone()))
        }
    };
    let origins: Vec<_> = module.messages.values().map(|message| message.origin).collect();
    let module = edit(module, &|e, inst| {
        let site = match inst {
            Inst::Site(site) if site.name == name && site.variable().is_none() => site,
            _ => return e.copy(inst),
        };
        let message = |text: &str| e.b.module().add_message(Message::new(text, origins[site.note.as_u32() as usize]));
        let mut head = e.head(site);
        let weight = match (weights, table, &head.form) {
            (&Weights::All(weight), ..) => e.b.real(weight),
            (_, Some(table), &Form::Observation(Observation { positions: Some(positions), .. })) => {
                let unequal = message(&format!("these elements of `{name}` are one observation, so need one weight"));
                common_weight(Buffer::wrap(&e.b, e.b.table(table)), Buffer::wrap(&e.b, positions), unequal)
            }
            _ => return e.keep(site, head),
        };
        if let Form::Observation(observation) = &mut head.form {
            if effect == Effect::Mask {
                observation.counts = (Bool::wrap(&e.b, observation.counts) & weight.ne(0.0)).value();
            }
            if site.role == Role::Latent {
                (observation.is_bounded, head.note) = (false, message("its score is masked or scaled"));
            }
        }
        e.replace(site, head, || weighted(e, site, weight, effect), || e.inline(&site.otherwise));
    });
    Ok(if table.is_some() { by_observation(module, name) } else { module })
}

/// Makes each statement called `name` mean the sum of its observations.
fn by_observation(module: Module, name: &str) -> Module {
    edit(module, &|e, inst| match inst {
        Inst::Site(site) if site.name == name && site.form == Form::Statement => {
            e.replace(site, e.head(site), || Editor::run(e, &site.otherwise, &expanding), || e.inline(&site.otherwise));
        }
        _ => e.copy(inst),
    })
}

/// The body of a site that has this weight.
fn weighted<'a>(e: &'a Editor<'_>, site: &Site, weight: Real<'a>, effect: Effect) -> Values {
    let score = || Real::wrap(&e.b, e.inline(&site.body)[0]);
    let score = match effect {
        Effect::Scale => score() * weight,
        Effect::Mask if site.form == Form::Statement && weight.known() == Some(0.0) => weight,
        Effect::Mask => score(),
    };
    [score.value()][..].into()
}

/// The weight that these positions share, or 1 if there are none.
fn common_weight<'a>(weights: Buffer<'a, Real<'a>>, positions: Buffer<'a, Int<'a>>, unequal: MessageId) -> Real<'a> {
    let len = positions.len();
    let first = || weights.get(positions.get(0));
    if len.known() == Some(1) {
        return first();
    }
    let b = len.builder();
    let weight = len.gt(0).branch(first, || b.real(1.0));
    len.times(|k| {
        let report = || Some(Report { message: unequal, args: Values::new() });
        b.check(weights.get(positions.get(k)).eq(weight).value(), Severity::Fatal, report);
    });
    weight
}
