//! How the arguments of a vectorised density divide into independent observations.

use stanlift_front::typed::Expr;
use stanlift_front::types::Type;
use stanlift_ir::Int;

use crate::value::{Form, Shape, Tensor};

/// The observations that one call of a density holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// One, which is a number.
    Number,
    /// One, which is a container.
    Joint,
    /// One for each element, or row, of the arguments at these positions. The others are shared.
    Batched(Vec<usize>),
}

impl Grouping {
    /// That of a call which is not divided.
    pub fn whole(variate: &Type) -> Self {
        if variate.is_scalar() { Self::Number } else { Self::Joint }
    }
}

/// The grouping of a call to the library's density or tail probability `name`.
pub fn grouping(name: &str, args: &[Expr]) -> Grouping {
    let distribution = name.rsplit_once('_').map_or(name, |(distribution, _)| distribution);
    let is_batched = |&k: &usize| args[k].ty.rank() > rank_in_one_observation(distribution, k);
    let batched: Vec<_> = (0..args.len()).filter(is_batched).collect();
    if batched.is_empty() { Grouping::whole(&args[0].ty) } else { Grouping::Batched(batched) }
}

/// How many dimensions argument `k` has in a call for a single observation.
fn rank_in_one_observation(distribution: &str, k: usize) -> usize {
    let ranks: &[usize] = match distribution {
        "categorical" | "categorical_logit" => &[0, 1],
        "ordered_logistic" | "ordered_probit" => &[0, 0, 1],
        "ordered_logistic_glm" => &[0, 1, 1, 1],
        "categorical_logit_glm" => &[0, 1, 1, 2],
        "binomial_logit_glm" => &[0, 0, 1, 0, 1],
        name if name.ends_with("_glm") => &[0, 1, 0, 1],
        name if name.starts_with("multi_normal") => &[1, 1, 2],
        name if name.starts_with("multi_student_t") => &[1, 0, 1, 2],
        name if name.starts_with("dirichlet") || name.starts_with("multinomial") => &[1, 1],
        name if ["wishart", "lkj_", "multi_gp", "gaussian_dlm"].iter().any(|family| name.contains(family)) => return 2,
        _ => &[],
    };
    ranks.get(k).copied().unwrap_or(0)
}

/// One observation's part of a batched argument. Where a density allows it, a single part serves them all.
pub fn member<'a>(batch: &Tensor<'a>, row: Int<'a>) -> Tensor<'a> {
    let row = batch.dims[0].eq(1).select(0, row);
    match (batch.array_dims(), batch.form) {
        ([], Form::Matrix) => {
            let shape = Shape::new(batch.builder, batch.kind, Form::RowVector, &batch.dims[1..]);
            batch.selected(shape, move |index| [row, index[0]][..].into())
        }
        ([], _) => batch.at(&[row]).into(),
        _ => batch.element(&[row]),
    }
}
