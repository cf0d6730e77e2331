//! Generalised linear models: a distribution's own terms, at `alpha + x * beta`.

use stanlift_ir::Real;

use super::broadcast::Role::{Location, LogMean, LogOdds, Precision, Scale, Trials};
use super::broadcast::{Argument, Broadcast, Role, common_len};
use super::counts::{log_factorial, overdispersed_log_terms, poisson_log_terms};
use super::definition::{Parameters, Terms};
use super::density::Density;
use super::trials::{bernoulli_logit_terms, binomial_logit_terms, toss};
use super::unbounded::normal_terms;
use crate::context::Context;
use crate::context::Domain::{self, Finite, NonNegative, PositiveFinite, Probability};
use crate::library::math::inv_logit;
use crate::library::operators::product;
use crate::library::{Operand, Registry};
use crate::value::{Kind, Tensor};

pub(super) fn register(registry: &mut Registry) {
    let of_counts = |rest| {
        format!(
            "(ints, matrix, real | vector, vector{rest}) => real; (array[] int, row_vector, real | vector, vector{rest}) => real"
        )
    };
    let normal = "(real | vector, matrix, real | vector, vector, real | vector) => real;
        (vector, row_vector, real | vector, vector, real | vector) => real";
    let binomial =
        "(T, T, matrix, real | vector, vector) => real for T in ints; (ints, ints, matrix, real, vector) => real;
        (array[] int, array[] int, row_vector, real | vector, vector) => real";
    let mut models = Models(registry);
    models.define("normal_id_glm_lpdf", normal, Finite, [(Location, Finite), (Scale, PositiveFinite)], normal_terms);
    models.define("bernoulli_logit_glm_lpmf", &of_counts(""), Probability, [(LogOdds, Finite)], bernoulli_logit_terms);
    let parameters = [(Trials, NonNegative), (LogOdds, Finite)];
    models.define("binomial_logit_glm_lpmf", binomial, NonNegative, parameters, binomial_logit_terms);
    models.define("poisson_log_glm_lpmf", &of_counts(""), NonNegative, [(LogMean, Finite)], poisson_log_terms);
    let parameters = [(LogMean, Finite), (Precision, PositiveFinite)];
    models.define("neg_binomial_2_log_glm_lpmf", &of_counts(", real"), NonNegative, parameters, neg_binomial_terms);

    registry.define("bernoulli_logit_glm_rng", "(matrix | row_vector, vector, vector) => array[] int", |call| {
        let log_odds = Argument::new(LogOdds, Finite, &predictor(call.cx, &call.args));
        Broadcast::new(call.cx, vec![log_odds])
            .collect(Kind::Int, |row| toss(call.cx, inv_logit(row[0])).to_int().into())
            .into()
    });
}

struct Models<'r>(&'r mut Registry);

impl Models<'_> {
    /// Defines a density whose first real parameter is given as `x, alpha, beta`.
    fn define<const N: usize>(
        &mut self,
        name: &'static str,
        signatures: &str,
        variate: Domain,
        each: [(Role, Domain); N],
        terms: Terms<N>,
    ) {
        let first = 1 + each.iter().take_while(|(role, _)| role.is_count()).count();
        self.0.define(name, signatures.to_owned(), move |call| {
            let (before, linear, after) = (&call.args[..first], &call.args[first..first + 3], &call.args[first + 3..]);
            let operands = [before, &[predictor(call.cx, linear)], after].concat();
            Parameters::new(each).log_density(call.cx, &operands, variate, terms).into()
        });
    }
}

/// `alpha + x * beta`, given `x, alpha, beta`.
fn predictor<'a>(cx: Context<'a>, operands: &[Operand<'a>]) -> Operand<'a> {
    let [x, alpha, beta] = [0, 1, 2].map(|k| operands[k].value.leaf());
    let value = shifted(cx, alpha, &product(cx, x, beta)).into();
    Operand { value, varies: operands.iter().any(|operand| operand.varies) }
}

/// `intercept + slopes`, either of which may be a scalar.
pub(super) fn shifted<'a>(cx: Context<'a>, intercept: &Tensor<'a>, slopes: &Tensor<'a>) -> Tensor<'a> {
    let lengths = [("the intercept", intercept), ("the predictor", slopes)];
    let len = common_len(cx, lengths.map(|(name, tensor)| (name, tensor.dims.first().copied())));
    let (intercept, slopes) = (intercept.clone(), slopes.clone());
    match len {
        Some(len) => Tensor::vector(len, move |i| intercept.real(&[i]) + slopes.real(&[i])),
        None => (intercept.number() + slopes.number()).into(),
    }
}

/// Stan groups these terms otherwise than those of `neg_binomial_2_log`, so `~` leaves another constant.
fn neg_binomial_terms<'a>(d: &mut Density<'a>, n: Real<'a>, [eta, phi]: [Real<'a>; 2]) {
    overdispersed_log_terms(d, n, [eta, phi]);
    d.term(if d.drops(&[Precision]) { -phi * phi.log() } else { phi.log_rising_factorial(n) });
    d.constant(-log_factorial(n));
}
