//! Draws from the distribution of one observation, whether or not Stan has an `_rng` function for it.

use stanlift_front::types::Type;

use super::math::inv_logit;
use super::operators::product;
use super::{Call, Operand, REGISTRY, lower};
use crate::context::Context;
use crate::value::Tensor;

/// Whether [`draw`] knows the distribution `family`.
pub fn can_draw(family: &str) -> bool {
    matches!(family, "binomial_logit" | "multi_normal_prec")
        || family.ends_with("_glm")
        || REGISTRY.0.contains_key(&*format!("{family}_rng"))
}

/// Whether the density of `family` has an upper bound, whichever values its parameters have.
pub fn is_bounded(family: &str) -> bool {
    let kinds = ["normal", "student_t", "cauchy", "exponential", "gumbel", "uniform", "inv_gamma", "von_mises"];
    family == "logistic" || kinds.iter().any(|kind| family.contains(kind))
}

/// Another value for `variate`, which is one observation with these parameters. It gives only sizes and totals.
pub fn draw<'a>(cx: Context<'a>, family: &str, variate: &Tensor<'a>, parameters: &[Tensor<'a>]) -> Tensor<'a> {
    let call = |name: &str, args: &[Tensor<'a>]| {
        let args = args.iter().map(|arg| Operand { value: arg.clone().into(), varies: true }).collect();
        lower(name, &Call { cx, args, functions: Vec::new(), returns: &Type::Real }).leaf().clone()
    };
    let from = |family, parameters: &[Tensor<'a>]| draw(cx, family, variate, parameters);
    let generated = |args: &[Tensor<'a>]| call(&format!("{family}_rng"), args);
    match (family, parameters) {
        ("binomial_logit", [trials, odds]) => from("binomial", &[trials.clone(), inv_logit(odds.real(&[])).into()]),
        ("multi_normal_prec", [mu, _]) => from("multi_normal", &[mu.clone(), call("inverse_spd", &parameters[1..])]),
        ("lkj_corr" | "lkj_corr_cholesky", [eta]) => generated(&[variate.dims[0].into(), eta.clone()]),
        ("multinomial" | "multinomial_logit" | "dirichlet_multinomial", [weights]) => {
            generated(&[weights.clone(), variate.sum().into()])
        }
        ("ordered_logistic_glm", [x, beta, cuts]) => from("ordered_logistic", &[product(cx, x, beta), cuts.clone()]),
        ("categorical_logit_glm", [x, alpha, beta]) => {
            from("categorical_logit", &[call("add", &[alpha.clone(), product(cx, x, beta).transposed()])])
        }
        _ if let Some(response) = family.strip_suffix("_glm") => {
            let (before, rest) = parameters.split_at(usize::from(response == "binomial_logit"));
            let predictor = rest[1].real(&[]) + product(cx, &rest[0], &rest[2]).real(&[]);
            from(response.trim_end_matches("_id"), &[before, &[predictor.into()], &rest[3..]].concat())
        }
        _ => generated(parameters),
    }
}
