//! A model whose functions keep their sites, and the functions that only handlers have a use for.

use std::fmt::Display;
use std::sync::Arc;

use stanlift_front::source::Span;
use stanlift_front::typed::{self, Block, Constraint, Expr, Structure, VariableId};
use stanlift_ir::site::{self, Form, Role, Support};
use stanlift_ir::{Buffer, Length, Module, Origin, Real, ScalarType, Scope, Type};

use super::declaration::{Declared, declarations};
use super::functions::reals;
use super::layout::Order;
use super::{Layout, Model, Variable};
use crate::context::Domain;
use crate::data::count;
use crate::likelihood::{self, Indivisible};
use crate::program::{Census, Frame, Label, Named, syntax};
use crate::value::{Kind, Tensor, Tree};

impl Model {
    /// The same model, lowering to functions that have a site for each parameter and each term of the target.
    #[must_use]
    pub fn with_sites(&self) -> Self {
        let census = self.census.clone().unwrap_or_else(|| Arc::new(Census::of(&self.program)));
        Self { census: Some(census), ..self.clone() }
    }

    /// The variate of the statement whose site is at `origin`.
    pub fn variate_at(&self, origin: Origin) -> Option<Span> {
        self.census.as_ref()?.variates.get(&origin.0).copied()
    }

    /// `fn(parameters: real[width]) mut(records: real[+])`, which takes the parameters' columns of a draw and meets
    /// every site, for `trace` to record.
    pub fn lower_trace(&self) -> Module {
        self.traced("trace", self.obstacle())
    }

    /// Like [`lower_trace`](Self::lower_trace), but if the likelihood cannot be divided into observations it fails and
    /// says why.
    pub fn lower_log_likelihood(&self) -> Module {
        let obstacle = likelihood::observed(&self.program).err().map(|Indivisible { obstacle, span }| {
            (span, format!("{obstacle}; compute `log_lik` in the generated quantities instead"))
        });
        self.traced("log_likelihood", obstacle)
    }

    /// `fn(point: real[dim]) mut(draw: real[width])`, which meets every site, and writes the columns of the parameters
    /// and the transformed parameters.
    pub fn lower_prior(&self) -> Module {
        let jacobian = self.census.as_ref().and_then(|census| census.jacobian);
        let text = "the prior may be improper, since a Jacobian is added to it here";
        self.entry("prior", self.dim, self.width(Block::TransformedParameters), |frame, point, draw| {
            if meets_no(frame, self.obstacle().or(jacobian.map(|span| (span, text.to_owned())))) {
                self.constrain_parameters(frame, point);
                self.run_model(frame, Some(draw));
            }
        })
    }

    /// `fn(parameters: real[width]) mut(draw: real[·])`, which takes the parameters' columns of a draw and meets every
    /// site. It writes the [variables](Self::predicted_variables) of a prediction, with a copy of the `observed` data that
    /// only their sites touch.
    pub fn lower_prediction(&self, observed: &[VariableId]) -> Module {
        let variables = self.predicted_variables(observed);
        let width = variables.last().map_or(0, |variable| variable.columns.end);
        self.entry("prediction", self.width(Block::Parameters), width, |frame, parameters, draw| {
            if !meets_no(frame, self.obstacle()) {
                return;
            }
            let copies: Vec<_> = observed.iter().map(|&variable| copy_in_site(frame, variable)).collect();
            self.read_parameters(frame, parameters);
            self.run_model(frame, Some(draw));
            for (copy, Variable { layout, columns, .. }) in
                copies.iter().zip(&variables[variables.len() - copies.len()..])
            {
                let (places, _) = layout.place(Order::FirstIndexFastest, columns.start, &mut [(0, 1)].into_iter());
                copy.for_each(|index| draw.set(places[0].position(frame.cx.b, index), copy.real(index)));
            }
        })
    }

    /// The parameters, the transformed parameters and the `observed` data, with their columns in a prediction.
    pub fn predicted_variables(&self, observed: &[VariableId]) -> Vec<Variable> {
        let mut end = self.width(Block::TransformedParameters);
        let place = |&id: &VariableId| {
            let (declared, start) = (&self.program[id], end);
            let (layout, name) = (Layout::new(&declared.ty, &self.extents(id), 0), declared.name.clone());
            let block = if let typed::Origin::Global(block) = declared.origin { block } else { Block::Data };
            end += count(&layout.sizes);
            Variable { name, block, layout, columns: start..end, coordinates: 0..0 }
        };
        let own = self.variables.iter().filter(|variable| variable.block <= Block::TransformedParameters);
        own.cloned().chain(observed.iter().map(place)).collect()
    }

    /// What keeps the model from being traced or simulated, if anything does.
    pub fn obstacle(&self) -> Option<(Span, String)> {
        self.census.as_ref()?.obstacle.clone()
    }

    fn traced(&self, name: &str, obstacle: Option<(Span, String)>) -> Module {
        let (module, ()) = self.module(name, |mut frame| {
            let b = frame.cx.b;
            let parameters = Buffer::wrap(b, b.param(reals(self.width(Block::Parameters))));
            b.output(Type::Buffer(ScalarType::Real, Length::Growable));
            self.name_sites(&frame);
            if meets_no(&mut frame, obstacle) {
                self.read_parameters(&frame, parameters);
                self.run_model(&frame, None);
            }
        });
        module
    }

    fn read_parameters<'a>(&self, frame: &Frame<'a>, draw: Buffer<'a, Real<'a>>) {
        for declared in declarations(&frame.cx.unit.program.parameters) {
            let read = || frame.bind(declared.variable(), self.read_parameter(frame.cx.b, declared, draw), true);
            self.in_site(frame, declared, &[], read);
        }
    }

    /// Runs the blocks that have sites, and writes their columns to any `draw`.
    fn run_model<'a>(&self, frame: &Frame<'a>, draw: Option<Buffer<'a, Real<'a>>>) {
        let program = frame.cx.unit.program;
        self.run_block(frame, &program.transformed_parameters);
        frame.run(&program.model);
        for block in [&program.parameters, &program.transformed_parameters] {
            draw.inspect(|&draw| self.write_block(frame, block, draw));
        }
    }

    /// Has the terms of this function become sites, if the model keeps them.
    pub(super) fn name_sites(&self, frame: &Frame<'_>) {
        if let Some(census) = &self.census {
            _ = frame.cx.unit.handler.set(Box::new(Named(Arc::clone(census))));
        }
    }

    /// Runs `bind`, which binds a parameter and touches only its own part of `points`, in a site if the model keeps them.
    pub(super) fn in_site<'a>(
        &self,
        frame: &Frame<'a>,
        declared: Declared<'a>,
        points: &[Buffer<'a, Real<'a>>],
        bind: impl FnOnce(),
    ) {
        if self.census.is_none() {
            return bind();
        }
        let (cx, id) = (declared.context(frame), declared.variable());
        let storage = self.shape(cx.b, declared).map(|shape| Tensor::allocate(shape.clone()));
        let variable = (!points.is_empty()).then(|| &self.variables[self.positions[&id]]);
        let form = Form::Variable(site::Variable {
            values: storage.leaves().into_iter().map(Tensor::buffer).collect(),
            points: points.iter().map(|point| point.value()).collect(),
            coordinates: variable.map_or(0..0, |it| it.coordinates.start as u32..it.coordinates.end as u32),
            support: support(frame, declared),
        });
        let body = || {
            bind();
            storage.zip(&frame.binding(id).value, Tensor::assign);
            frame.bind(id, storage.clone(), frame.locals_vary);
            None
        };
        let check = || {
            for part in storage.leaves().into_iter().filter(|part| part.kind == Kind::Real) {
                part.for_each(|index| cx.require("the value", part.at(index), Domain::NotNan));
            }
            declared.validate(frame);
            None
        };
        let label = Label { name: cx.subject, role: Role::Latent, span: cx.unit.program[id].span };
        declared.at(frame, || label.site(cx, form, "", body, check));
    }
}

/// Starts a run of the model block, unless there is an obstacle to fail with.
fn meets_no(frame: &mut Frame<'_>, obstacle: Option<(Span, impl Display)>) -> bool {
    frame.locals_vary = true;
    obstacle.map(|(span, text)| frame.cx.about("", span).fail_unless(frame.cx.b.bool(false), text, &[])).is_none()
}

/// A copy of some data as reals, made by a site.
fn copy_in_site<'a>(frame: &Frame<'a>, variable: VariableId) -> Tensor<'a> {
    let (data, declared) = (frame.binding(variable).value.leaf().clone(), &frame.cx.unit.program[variable]);
    let copy = Tensor::allocate(data.with_kind(Kind::Real));
    let (values, points) = ([copy.buffer()][..].into(), Default::default());
    let form = Form::Variable(site::Variable { values, points, coordinates: 0..0, support: Support::ANY });
    let body = || {
        copy.assign(&data);
        None
    };
    Label { name: &declared.name, role: Role::Observed, span: declared.span }.site(frame.cx, form, "", body, || None);
    copy
}

fn support<'a>(frame: &Frame<'a>, declared: Declared<'a>) -> Support {
    use Structure::*;
    match syntax::constraints(&declared.declaration.ty) {
        Tree::Leaf(Constraint::Bounds { lower, upper }) => {
            let known = |bound: &'a Option<Expr>| {
                let bound = bound.as_ref().filter(|bound| bound.ty.is_scalar())?;
                // Only its value is wanted, and not the code that computes it.
                frame.cx.b.open(Scope::Site);
                let known = frame.tensor(bound).real(&[]).known();
                frame.cx.b.close(&[]);
                known
            };
            Support::Within(known(lower).unwrap_or(f64::NEG_INFINITY), known(upper).unwrap_or(f64::INFINITY))
        }
        Tree::Leaf(Constraint::Structured(PositiveOrdered)) => Support::Within(0.0, f64::INFINITY),
        Tree::Leaf(Constraint::Structured(
            Simplex | UnitVector | CholeskyFactorCorr | CorrMatrix | ColumnStochasticMatrix | RowStochasticMatrix,
        )) => Support::Compact,
        _ => Support::ANY,
    }
}
