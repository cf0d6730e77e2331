//! `seed`, which draws the latent variables from their prior.
//!
//! The function is run once for each [generation](super::order) of variables, and then once more with them all. A draw
//! that breaks a constraint is rejected as a whole, since a constraint cuts the joint density without normalising it.

use cranelift_entity::EntitySet;

use super::Refusal;
use super::editor::{Editor, VERBATIM, with_entry};
use super::graph::Graph;
use super::order::{Generation, generations};
use super::redraw::{Canvas, all, require};
use super::sweep::{copy_unless_absent, is_absent};
use crate::passes::Rewriter;
use crate::site::{Form, Observation, Role, Site, Support};
use crate::{Access, Bool, Buffer, Cell, Inst, Int, Module, Origin, Real, Staged, Type, Value, Values};

/// How often one observation is drawn in search of a value within its bounds.
const MOST_TRIES: i64 = 1000;

/// Draws the latent variables, instead of binding them, and scores nothing. The input only supplies stand-ins.
///
/// The entry point returns 1 if the draw is from the prior. It returns 0 if the prior is proper, but is more than the
/// product of one distribution for each number. If the prior may be improper, the handler or the run fails.
pub fn seed(module: &Module) -> Result<Module, Refusal> {
    draw(module, true)
}

/// Like [`seed`], but stops as soon as its result is known, before any constraint can reject the draw.
pub fn audit(module: &Module) -> Result<Module, Refusal> {
    draw(module, false)
}

fn draw(module: &Module, is_whole: bool) -> Result<Module, Refusal> {
    let source = module.entry();
    let graph = &Graph::new(source);
    let random = &graph.effects_of_latents();
    let is_product = is_product(module, random)?;
    Ok(with_entry(module, |builder| {
        let r = &Rewriter::new(builder, source, VERBATIM);
        let buffers = graph.latents.iter().flat_map(|&(site, it)| it.values.iter().map(move |&buffer| (site, buffer)));
        let canvases = buffers.map(|(site, buffer)| (site, Canvas::new(r, buffer))).collect();
        let seeding = Seeding { module, r, graph, random, canvases, is_exact: r.b.cell(r.b.bool(is_product)) };
        generations(graph).iter().for_each(|generation| seeding.draw(generation));
        if is_whole {
            seeding.finish();
        }
        r.b.finish(&[seeding.is_exact.get().select::<Real>(1.0, 0.0).value()])
    }))
}

/// Whether every term of the prior is a distribution of elements of a variable. Any other must leave it proper.
fn is_product(module: &Module, random: &EntitySet<Value>) -> Result<bool, Refusal> {
    let mut is_product = true;
    for site in module.sites().into_iter().filter(|site| matches!(site.role, Role::Latent | Role::Unknown)) {
        let Some(observation) = site.observation() else { continue };
        let refusal = Refusal::to_draw(module, site);
        if refusal.is_none() && !observation.is_thin || !random.contains(site.results[0]) {
            continue;
        }
        if site.role == Role::Unknown || !is_harmless(observation, random) {
            return Err(refusal.unwrap_or_else(|| Refusal::new(module, site, may_be_improper(site))));
        }
        is_product = false;
    }
    Ok(is_product)
}

/// Whether a term is bounded at every point, so that a proper prior times it is proper.
fn is_harmless(observation: &Observation, random: &EntitySet<Value>) -> bool {
    observation.is_bounded && !random.contains(observation.drawn)
}

fn may_be_improper(site: &Site) -> String {
    format!(
        "the prior may be improper: `{}` is constrained or distributed twice over, by a density with no bound",
        site.name
    )
}

struct Seeding<'a> {
    module: &'a Module,
    r: &'a Rewriter<'a>,
    graph: &'a Graph<'a>,
    /// The values that depend on a latent variable.
    random: &'a EntitySet<Value>,
    /// Each buffer of each latent variable.
    canvases: Vec<(&'a Site, Canvas<'a>)>,
    is_exact: Cell<'a, Bool<'a>>,
}

impl<'a> Seeding<'a> {
    fn origin(&self, site: &Site) -> Origin {
        self.module.messages[site.note].origin
    }

    fn allocates_canvas(&self, inst: &Inst) -> bool {
        self.canvases.iter().any(|(_, canvas)| inst.results() == [canvas.source])
    }

    fn draw(&self, Generation { members, absent }: &Generation) {
        let is_member = |site: &Site| members.iter().any(|&k| self.graph.latents[k].0.name == site.name);
        let canvases: Vec<_> = self.canvases.iter().filter(|(site, _)| is_member(site)).collect();
        Editor::run(self.r, &self.r.source.body, &|e, inst| {
            let Inst::Site(site) = inst else {
                if !is_absent(inst, absent) {
                    canvases.iter().for_each(|(variable, canvas)| self.guard_reads(inst, variable, canvas));
                }
                return if self.allocates_canvas(inst) {
                } else {
                    copy_unless_absent(e, inst, absent)
                };
            };
            match (&site.form, canvases.iter().find(|(variable, _)| variable.name == site.name)) {
                (Form::Variable(variable), Some(_)) if variable.support == Support::Compact => {
                    Editor::run(self.r, &site.body, &|e, inst| e.copy(inst));
                }
                (Form::Statement, Some(_)) if site.role == Role::Latent => e.insts(&site.otherwise),
                (Form::Observation(observation), Some((variable, canvas))) => {
                    self.observation(e, site, observation, support(variable), canvas);
                }
                _ => {}
            }
            e.skip(site);
        });
        canvases.iter().for_each(|(variable, canvas)| self.complete(variable, canvas));
    }

    /// Stops the run if `inst` would read a number of a variable that has not been drawn.
    fn guard_reads(&self, inst: &Inst, variable: &Site, canvas: &Canvas<'a>) {
        inst.accesses(|buffer, access| {
            if buffer != canvas.source || access != Access::Read {
                return;
            }
            let is_drawn = match *inst {
                Inst::Load { index, .. } => canvas.is_drawn.get(Int::wrap(&self.r.b, self.r.get(index))),
                _ => all(canvas.is_drawn.len(), |k| canvas.is_drawn.get(k)),
            };
            let text = format!(
                "the prior may be improper: it depends on an element of `{}` before giving that one a distribution",
                variable.name
            );
            require(is_drawn, &text, self.origin(variable));
        });
    }

    fn observation(
        &self,
        e: &Editor<'_>,
        site: &Site,
        observation: &Observation,
        support: Support,
        canvas: &Canvas<'a>,
    ) {
        let Some(positions) = observation.positions else { return };
        let b = &self.r.b;
        let drawn = Buffer::<Real>::wrap(b, e.get(observation.drawn));
        match support {
            // The mass within the bounds is the same at every point, so trying again changes no other variable's law.
            Support::Within(low, high) if support != Support::ANY && !self.random.contains(observation.drawn) => {
                let tries = b.cell(b.int(0));
                b.while_loop(|| {
                    e.insts(&site.otherwise);
                    tries.set(tries.get() + 1);
                    let is_within = all(drawn.len(), |k| drawn.get(k).ge(low) & drawn.get(k).le(high));
                    (!is_within & tries.get().lt(MOST_TRIES)).value()
                });
            }
            _ => e.insts(&site.otherwise),
        }
        let is_first = canvas.fill(Buffer::wrap(b, e.get(positions)), drawn);
        require(is_first | is_harmless(observation, self.random), &may_be_improper(site), self.origin(site));
        self.is_exact.set(self.is_exact.get() & is_first);
    }

    /// Deals with the numbers of a variable that have no distribution, and so a flat prior.
    fn complete(&self, variable: &Site, canvas: &Canvas<'a>) {
        let b = &self.r.b;
        let observations = self.module.sites().into_iter().filter(|site| site.name == variable.name);
        let are_chosen_at_random =
            observations.filter_map(|site| site.observation()?.positions).any(|it| self.random.contains(it));
        canvas.is_drawn.len().times(|k| {
            (!canvas.is_drawn.get(k)).when(|| match support(variable) {
                Support::Within(low, high) if low.is_finite() && high.is_finite() => {
                    let (result, generator) = (b.fresh(Type::REAL), &stanlift_kernels::random::UNIFORM);
                    b.push(Inst::Draw { result, generator, args: Values::new() });
                    canvas.values.set(k, low + (high - low) * Real::wrap(b, result));
                    // A flat prior is not normalised, so it matters which numbers have one.
                    self.is_exact.set(self.is_exact.get() & !are_chosen_at_random);
                }
                Support::Compact => self.is_exact.set(false),
                Support::Within(..) => {
                    let text = format!(
                        "the prior may be improper: `{}`, or an element of it, has neither a distribution of its own nor \
                         two constant bounds",
                        variable.name
                    );
                    require(b.bool(false), &text, self.origin(variable));
                }
            });
        });
    }

    /// Runs the whole function on the drawn values, which it checks.
    fn finish(&self) {
        Editor::run(self.r, &self.r.source.body, &|e, inst| match inst {
            Inst::Site(site) if site.variable().is_none() => e.skip(site),
            Inst::Site(site) if site.role == Role::Latent => e.insts(&site.otherwise),
            _ if self.allocates_canvas(inst) => {}
            _ => e.copy(inst),
        });
    }
}

fn support(site: &Site) -> Support {
    site.variable().map_or(Support::ANY, |variable| variable.support)
}
