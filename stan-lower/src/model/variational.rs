//! The entry points of variational inference: a stochastic estimate of the target, and a draw from the guide.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use stanlift_front::source::Span;
use stanlift_front::typed::{Declaration, Expr, ExprKind, Guide, Program, VariableId};
use stanlift_ir::{Buffer, Module, Real, Severity};

use super::Model;
use super::batch::{Batch, Minibatch};
use super::declaration::{Declared, declarations};
use crate::data::{DataError, count};
use crate::likelihood;
use crate::program::{Frame, syntax};
use crate::value::Tree;
use crate::variational::{Divergences, Obstacle, Unsuitable, Weights, is_drawn};

/// Which estimate of a model's target to lower.
#[derive(Clone, Copy, Default)]
pub struct Estimate<'e> {
    /// The model's [learned parameters](Model::learned), for the evidence lower bound of its guide. Without them it is
    /// the log density.
    pub learned: Option<&'e Model>,
    /// The name of the size to divide, and the number of rows in a batch.
    pub batch: Option<(&'e str, usize)>,
    /// Whether all but the likelihood is multiplied by a weight.
    pub annealed: bool,
    /// Whether a log density has the [Jacobian](super::Terms::jacobian). A guide has no use for it.
    pub jacobian: bool,
}

impl Model {
    /// The model whose parameters are what the guide learns: its own, then those of this model that it does not draw.
    ///
    /// `run` is as for [`bind`](Self::bind).
    pub fn learned<E: From<DataError> + From<Unsuitable>>(
        &self,
        run: &mut dyn FnMut(Module) -> Result<Vec<f64>, E>,
    ) -> Result<Self, E> {
        let guide = self.program.guide.as_ref().ok_or(Unsuitable::from(Obstacle::NoGuide))?;
        let estimated = self.program.parameters.iter().filter(|it| !is_drawn(&self.program, it));
        for declared in estimated.clone().filter_map(Declared::new) {
            if let Some(drawn) = syntax::bounds(&declared.declaration.ty).into_iter().find_map(|it| self.drawn_in(it)) {
                let [estimated, drawn] = [declared.variable(), drawn].map(|it| self.program[it].name.clone());
                return Err(Obstacle::MovingConstraint { estimated, drawn }.at(declared.span).into());
            }
        }
        let program = Program {
            parameters: guide.parameters.iter().chain(estimated).cloned().collect(),
            transformed_parameters: Vec::new(),
            model: Vec::new(),
            generated_quantities: Vec::new(),
            guide: None,
            ..Program::clone(&self.program)
        };
        self.with_parameters_of(Arc::new(program), run)
    }

    /// For each parameter, the sizes of its coordinates in a point, with the index that varies slowest first.
    pub fn point_shapes(&self) -> impl Iterator<Item = Vec<usize>> {
        declarations(&self.program.parameters).zip(&self.variables).map(|(declared, variable)| {
            let (storage, len) = (&self.storage[&declared.variable()], variable.coordinates.len());
            match storage {
                Tree::Leaf(part) if count(&part.extent.sizes) == len => part.extent.in_memory_order(),
                _ => vec![len],
            }
        })
    }

    fn drawn_in(&self, expr: &Expr) -> Option<VariableId> {
        match expr.kind {
            ExprKind::Variable(id) => (self.program[id].assigned && self.storage.contains_key(&id)).then_some(id),
            _ => expr.operands().into_iter().find_map(|operand| self.drawn_in(operand)),
        }
    }

    /// `fn(input: real[n + 1 + rows]) mut(target: real[1])`, which adds an unbiased estimate, with all its constants.
    ///
    /// The input holds the unconstrained parameters (the learned ones, if there are any), the weight of annealing, and
    /// the rows of the batch, counted from zero. Only the parameters have a gradient.
    pub fn lower_estimate(&self, estimate: Estimate) -> Result<Module, Unsuitable> {
        let guided = estimate.learned.is_some();
        let batch = estimate.batch.map(|(size, rows)| Minibatch::new(self, size, rows, guided)).transpose()?;
        let likelihood = estimate.annealed.then(|| likelihood::terms_with_data(&self.program)).transpose();
        let likelihood = likelihood.map_err(|function| Obstacle::Recursion.at(function))?;
        let (learned, rows) = (estimate.learned.unwrap_or(self), estimate.batch.map_or(0, |(_, rows)| rows));
        Ok(self.entry("estimate", learned.dim + 1 + rows, 1, |frame, input, target| {
            let (b, unweighted) = (frame.cx.b, frame.cx.b.cell(frame.cx.b.real(0.0)));
            let total = stanlift_ir::Cell(target);
            frame.cx.jacobian = estimate.jacobian;
            frame.cx.target = if estimate.annealed { unweighted } else { total };
            let batch = batch.as_ref().map(|batch| batch.gather(self, frame, input, learned.dim + 1));
            let model = batch.as_ref().map_or(self.clone(), |batch| batch.narrowed(self));
            let shape = |it: &Declaration| model.storage[&it.variable].leaf().extent.stage(b);
            let weights = Weights {
                rows: batch.as_ref().map_or((FxHashSet::<Span>::default(), 1.0), Batch::weights),
                likelihood: likelihood.map(|terms| (terms, target.value())),
                divergences: if guided { Divergences::new(&self.program, shape) } else { Divergences::default() },
            };
            _ = frame.cx.unit.handler.set(Box::new(weights));
            model.run_estimate(frame, estimate.learned, input, batch.as_ref());
            if estimate.annealed {
                total.add(input.get(learned.dim as i64).detach() * unweighted.get());
            }
        }))
    }

    /// `fn(learned: real[n]) mut(draw: real[dim + 1])`, which writes an unconstrained point that the guide draws, and
    /// then `log p − log q` there, if it is to be `scored`.
    pub fn lower_guide_draw(&self, learned: &Model, scored: bool) -> Module {
        self.entry("guide_draw", learned.dim, self.dim + 1, |frame, input, draw| {
            let program = frame.cx.unit.program;
            match scored {
                true => self.run_estimate(frame, Some(learned), input, None),
                false => self.bind_parameters(frame, Some(learned), input, None),
            }
            draw.set(self.dim as i64, frame.cx.target.get());
            for declared in declarations(&program.parameters) {
                self.unconstrain_parameter(frame, declared, frame.binding(declared.variable()).value, draw);
            }
        })
    }

    fn run_estimate<'a>(
        &self,
        frame: &mut Frame<'a>,
        learned: Option<&Model>,
        input: Buffer<'a, Real<'a>>,
        batch: Option<&Batch<'a, '_>>,
    ) {
        let program = frame.cx.unit.program;
        self.bind_parameters(frame, learned, input, batch);
        self.run_block(frame, &program.transformed_parameters);
        frame.run(&program.model);
    }

    /// Gives each parameter its value: from the input, or else from the guide.
    fn bind_parameters<'a>(
        &self,
        frame: &mut Frame<'a>,
        learned: Option<&Model>,
        input: Buffer<'a, Real<'a>>,
        batch: Option<&Batch<'a, '_>>,
    ) {
        let program = frame.cx.unit.program;
        let guide = program.guide.as_ref().filter(|_| learned.is_some());
        frame.locals_vary = true;
        // A point estimate is no density on the unconstrained scale, so it has no Jacobian.
        frame.cx.jacobian &= guide.is_none();
        let given = program.parameters.iter().filter(|it| guide.is_none() || !is_drawn(program, it));
        for declared in guide.into_iter().flat_map(|guide| &guide.parameters).chain(given).filter_map(Declared::new) {
            match batch.filter(|batch| batch.divides(declared.variable())) {
                Some(batch) => batch.constrain(learned.unwrap_or(batch.whole), frame, declared, input),
                None => learned.unwrap_or(self).constrain_parameter(frame, declared, input),
            }
        }
        if let Some(guide) = guide {
            frame.cx.jacobian = true;
            self.run_guide(frame, guide);
        }
    }

    fn run_guide<'a>(&self, frame: &mut Frame<'a>, guide: &'a Guide) {
        let program = frame.cx.unit.program;
        let drawn = || program.parameters.iter().filter(|it| is_drawn(program, it)).filter_map(Declared::new);
        drawn().for_each(|it| frame.declare(it.declaration, &self.shape(frame.cx.b, it), it.span));
        frame.run(&guide.body);
        // Skipping the draws that break a constraint would fit another guide than the one written.
        frame.cx.rejection = Severity::Fatal;
        for declared in drawn() {
            let (value, cx) = (frame.binding(declared.variable()).value, declared.context(frame));
            let value = value.leaf();
            value.for_each(|index| {
                cx.fail_unless(!value.real(index).is_nan(), "the guide leaves some of it without a value", &[])
            });
            declared.validate(frame);
        }
        frame.cx.rejection = Severity::Reject;
    }
}
