//! Hidden Markov models with finitely many states.

use stanlift_front::typed::Structure;
use stanlift_ir::{Int, Real};

use crate::context::Context;
use crate::library::algebra::require_square;
use crate::library::distributions::draw_category;
use crate::library::reductions::peak;
use crate::library::transforms::{Named, map_columns};
use crate::library::{Call, Registry};
use crate::value::{Form, Kind, Shape, Tensor};

pub(super) fn register(registry: &mut Registry) {
    registry.define("hmm_marginal", "(matrix, matrix, vector) => real", |call| Filter::run(call).log_marginal.into());
    registry.define("hmm_hidden_state_prob", "(matrix, matrix, vector) => matrix", |call| {
        Filter::run(call).smoothed().into()
    });
    registry.define("hmm_latent_rng", "(matrix, matrix, vector) => array[] int", |call| {
        Filter::run(call).draw_states().into()
    });
}

/// What the forward algorithm finds. Its matrices have a row for each state and a column for each step.
struct Filter<'a> {
    cx: Context<'a>,
    /// The chance of moving from the state of the row to that of the column.
    transitions: Tensor<'a>,
    /// Proportional, in each column, to the density of the observation.
    emissions: Tensor<'a>,
    /// Proportional, in each column, to the chance of the state given the observations so far.
    filtered: Tensor<'a>,
    log_marginal: Real<'a>,
}

impl<'a> Filter<'a> {
    fn run(call: &Call<'a>) -> Self {
        let (cx, log_emissions) = (call.cx, call.tensor(0).reusable());
        let (states, steps) = (log_emissions.dims[0], log_emissions.dims[1]);
        let chances = |name, position, structure| {
            let named = Named::argument(cx, name, call.tensor(position));
            cx.require_equal(("the number of states", states), (&format!("the size of {name}"), named.value.dims[0]));
            named.require_structure(structure);
            named.value
        };
        require_square(cx, "the transition matrix", call.tensor(1));
        cx.fail_unless(states.gt(0), "there must be at least one state", &[]);
        let transitions = chances("the transition matrix", 1, Structure::RowStochasticMatrix);
        let predicted = chances("the initial distribution", 2, Structure::Simplex).copied();

        // Exponentials and logarithms stay out of the recurrence, where they could not be vectorised.
        let shifts = cx.b.cell(cx.b.real(0.0));
        let shifted = map_columns(&log_emissions, states, |column| {
            let shift = peak(column);
            shifts.add(shift);
            column.map(Kind::Real, move |x| x.real() - shift)
        });
        let emissions = shifted.map(Kind::Real, |x| x.real().exp()).stored();
        let filtered = Tensor::allocate(emissions.shape());
        let totals = Tensor::allocate(Shape::new(cx.b, Kind::Real, Form::Vector, &[steps]));
        steps.times(|n| {
            states.times(|k| filtered.set(&[k, n], predicted.real(&[k]) * emissions.real(&[k, n])));
            let total = states.sum(|k| filtered.real(&[k, n]));
            totals.set(&[n], total);
            let scale = 1.0 / total;
            let arriving = |k| states.sum(|j| filtered.real(&[j, n]) * transitions.real(&[j, k]));
            states.times(|k| predicted.set(&[k], arriving(k) * scale));
        });
        let log_marginal = shifts.get() + steps.sum(|n| totals.real(&[n]).log());
        Self { cx, transitions, emissions, filtered, log_marginal }
    }

    /// The chance of each state at each step, given all the observations.
    fn smoothed(&self) -> Tensor<'a> {
        let (states, result) = (self.filtered.dims[0], Tensor::allocate(self.filtered.shape()));
        let likelihood = self.ones();
        self.backwards(|n| {
            let chances = self.normalised_product(&self.filtered, n, &likelihood);
            states.times(|k| result.set(&[k, n], chances.at(&[k])));
            let from_here = self.normalised_product(&self.emissions, n, &likelihood);
            let leaving = |j| states.sum(|k| self.transitions.real(&[j, k]) * from_here.real(&[k]));
            states.times(|j| likelihood.set(&[j], leaving(j)));
        });
        result
    }

    /// A path through the states, numbered from 1, given all the observations.
    fn draw_states(&self) -> Tensor<'a> {
        let path = Tensor::allocate(Shape::new(self.cx.b, Kind::Int, Form::Scalar, &self.filtered.dims[1..]));
        let likelihood = self.ones();
        self.backwards(|n| {
            let state = draw_category(self.cx, &self.normalised_product(&self.filtered, n, &likelihood));
            path.set(&[n], state);
            likelihood.dims[0].times(|j| likelihood.set(&[j], self.transitions.at(&[j, state - 1])));
        });
        path
    }

    fn backwards(&self, body: impl FnOnce(Int<'a>)) {
        let steps = self.filtered.dims[1];
        steps.times(|back| body(steps - 1 - back));
    }

    /// The likelihood, for each state at the last step, of all that follows it.
    fn ones(&self) -> Tensor<'a> {
        Tensor::filled(Shape::new(self.cx.b, Kind::Real, Form::Vector, &self.filtered.dims[..1]), self.cx.b.real(1.0))
    }

    /// Column `n` of `matrix` times `weights`, element by element, scaled to sum to 1.
    fn normalised_product(&self, matrix: &Tensor<'a>, n: Int<'a>, weights: &Tensor<'a>) -> Tensor<'a> {
        let (states, term) = (weights.dims[0], |k| matrix.real(&[k, n]) * weights.real(&[k]));
        let (result, total) = (Tensor::allocate(weights.shape()), states.sum(term));
        states.times(|k| result.set(&[k], term(k) / total));
        result
    }
}
