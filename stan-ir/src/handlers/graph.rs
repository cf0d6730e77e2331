//! What each value of a function may depend on, once its latent variables are drawn instead of bound.
//!
//! A buffer depends on all that is ever written to it, and whatever a region does depends on whether it runs.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::site::{Form, Observation, Role, Site, Variable};
use crate::{Access, Function, Inst, Region, Value, Values};

type Edges = SecondaryMap<Value, Vec<Value>>;

pub struct Graph<'f> {
    /// The latent variables, in order.
    pub latents: Vec<(&'f Site, &'f Variable)>,
    causes: Edges,
    effects: Edges,
}

impl<'f> Graph<'f> {
    pub fn new(function: &'f Function) -> Self {
        let latents = function.body.sites().into_iter().filter(|site| site.role == Role::Latent);
        let latents = latents.filter_map(|site| Some((site, site.variable()?))).collect();
        let mut graph = Self { latents, causes: Edges::new(), effects: Edges::new() };
        graph.region(&function.body, &[]);
        graph
    }

    /// These values, and all that they depend on.
    pub fn causes(&self, values: impl IntoIterator<Item = Value>) -> EntitySet<Value> {
        reach(&self.causes, values)
    }

    /// These values, and all that depend on them.
    pub fn effects(&self, values: impl IntoIterator<Item = Value>) -> EntitySet<Value> {
        reach(&self.effects, values)
    }

    /// The values that are made straight from `value`.
    pub fn readers(&self, value: Value) -> &[Value] {
        &self.effects[value]
    }

    pub fn effects_of_latents(&self) -> EntitySet<Value> {
        self.effects(self.latents.iter().flat_map(|(_, variable)| variable.values.clone()))
    }

    fn link(&mut self, causes: &[Value], effects: &[Value]) {
        effects.iter().for_each(|&effect| self.causes[effect].extend(causes));
        causes.iter().for_each(|&cause| self.effects[cause].extend(effects));
    }

    /// `control` decides whether the region runs, and how often.
    fn region(&mut self, region: &Region, control: &[Value]) {
        for inst in &region.insts {
            self.link(control, inst.results());
            match inst {
                Inst::For { index, count, body, .. } => {
                    self.link(&[*count], &[*index]);
                    self.region(body, &[control, &[*count]].concat());
                }
                Inst::While { body } => self.region(body, &[control, &body.yields].concat()),
                Inst::If { results, condition, then, otherwise } => {
                    for arm in [then, otherwise] {
                        self.region(arm, &[control, &[*condition]].concat());
                        results.iter().zip(&arm.yields).for_each(|(&to, &from)| self.link(&[from, *condition], &[to]));
                    }
                }
                Inst::Site(site) => self.site(site, control),
                _ => {
                    // What one instruction makes stands or falls together.
                    let (mut read, mut made) = (Values::from(inst.results()), Values::from(inst.results()));
                    inst.operands(|operand| read.push(operand));
                    inst.accesses(|buffer, access| made.extend((access != Access::Read).then_some(buffer)));
                    self.link(&[&read, control].concat(), &made);
                }
            }
        }
    }

    fn site(&mut self, site: &Site, control: &[Value]) {
        match &site.form {
            Form::Variable(_) if site.role == Role::Latent => return,
            Form::Observation(Observation { drawn, positions: Some(positions), .. }) if site.role == Role::Latent => {
                let variable = self.latents.iter().find(|(latent, _)| latent.name == site.name);
                let values = variable.map(|(_, variable)| variable.values.clone()).unwrap_or_default();
                self.link(&[*drawn, *positions], &values);
            }
            _ => {}
        }
        self.region(&site.body, control);
        self.region(&site.otherwise, control);
        self.link(&site.body.yields, &site.results);
    }
}

fn reach(edges: &Edges, from: impl IntoIterator<Item = Value>) -> EntitySet<Value> {
    let (mut reached, mut pending) = (EntitySet::new(), Vec::from_iter(from));
    while let Some(value) = pending.pop() {
        if reached.insert(value) {
            pending.extend(&edges[value]);
        }
    }
    reached
}
