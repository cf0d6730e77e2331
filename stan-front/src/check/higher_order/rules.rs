//! The argument lists of the library functions that take a function.

use crate::types::Type;

/// An argument of a fixed type.
#[derive(Clone)]
pub(super) struct Slot {
    pub(super) ty: Type,
    pub(super) data_only: bool,
}

pub(super) fn free(ty: Type) -> Slot {
    Slot { ty, data_only: false }
}

pub(super) fn data(ty: Type) -> Slot {
    Slot { ty, data_only: true }
}

/// What a function that is passed as an argument must look like.
pub(super) struct Callback {
    /// The arguments that the library supplies.
    pub(super) supplied: Vec<Slot>,
    pub(super) returns: Type,
}

/// How a function of the form `name(f, fixed..., rest...)` is typed.
pub(crate) struct Solver {
    pub(super) callback: Callback,
    pub(super) fixed: Vec<Slot>,
    pub(super) rest: Rest,
    pub(super) returns: Type,
}

/// What follows a solver's fixed arguments.
pub(super) enum Rest {
    /// Either all of these or none.
    Optional(Vec<Slot>),
    /// Any arguments, which are passed on to the user's function.
    Forwarded,
}

/// How a function of the form `name(likelihood..., block_size, covariance, (arguments), (options))` is typed.
pub(crate) struct Laplace {
    /// The arguments of a built-in likelihood. Without them, a function and a tuple of its arguments come first.
    pub(super) likelihood: Option<Vec<Slot>>,
    pub(super) has_options: bool,
    pub(super) returns: Type,
}

pub(crate) enum Rule {
    Solver(Solver),
    ReduceSum,
    Laplace(Laplace),
}

impl Rule {
    /// Whether a user may define a function of the same name.
    pub(crate) fn is_overloadable(&self) -> bool {
        matches!(self, Rule::Solver(Solver { rest: Rest::Optional(_), .. }))
    }
}

/// The names to suggest for a misspelt one.
pub(crate) fn suggestions() -> impl Iterator<Item = String> {
    let with_tolerances = ["ode_rk45", "ode_ckrk", "ode_adams", "ode_bdf", "dae", "solve_newton", "solve_powell"];
    let others = ["ode_adjoint_tol_ctl", "integrate_1d", "map_rect", "reduce_sum", "reduce_sum_static"];
    let tolerant = with_tolerances.map(|name| format!("{name}_tol"));
    with_tolerances.into_iter().chain(others).map(String::from).chain(tolerant)
}

pub(crate) fn rule(name: &str) -> Option<Rule> {
    match name {
        "reduce_sum" | "reduce_sum_static" => Some(Rule::ReduceSum),
        _ => laplace(name).map(Rule::Laplace).or_else(|| variadic(name).or_else(|| packed(name)).map(Rule::Solver)),
    }
}

/// The solvers that pass any further arguments on.
fn variadic(name: &str) -> Option<Solver> {
    use Type::{Int, Real, Vector};
    let stem = name.strip_suffix("_tol").unwrap_or(name);
    let ode = || (vec![Real, Vector], vec![free(Vector), free(Real), free(Real.array(1))], Vector.array(1));
    let (supplied, mut fixed, returns) = match stem {
        "ode_rk45" | "ode_ckrk" | "ode_adams" | "ode_bdf" => ode(),
        "ode_adjoint_tol_ctl" if stem == name => {
            let (supplied, mut fixed, returns) = ode();
            fixed.extend([Real, Vector, Real, Vector, Real, Real, Int, Int, Int, Int, Int].map(data));
            (supplied, fixed, returns)
        }
        "dae" => {
            let fixed = vec![free(Vector), free(Vector), data(Real), data(Real.array(1))];
            (vec![Real, Vector, Vector], fixed, Vector.array(1))
        }
        "solve_newton" | "solve_powell" => (vec![Vector], vec![free(Vector)], Vector),
        _ => return None,
    };
    if stem != name {
        fixed.extend([Real, Real, Int].map(data));
    }
    let callback = Callback { supplied: supplied.into_iter().map(free).collect(), returns: Vector };
    Some(Solver { callback, fixed, rest: Rest::Forwarded, returns })
}

/// The older solvers, which pack data into an array of reals and an array of integers.
fn packed(name: &str) -> Option<Solver> {
    use Type::{Int, Real, Vector};
    let reals = || Real.array(1);
    let then_data = |types: &[Type], dimensions| -> Vec<Slot> {
        types.iter().cloned().map(free).chain([Real, Int].map(|ty| data(ty.array(dimensions)))).collect()
    };
    let solver = |supplied: &[Type], result, fixed, controls, returns| Solver {
        callback: Callback { supplied: then_data(supplied, 1), returns: result },
        fixed,
        rest: Rest::Optional(vec![data(Real); controls]),
        returns,
    };
    let ode = |controls| {
        let fixed = then_data(&[reals(), Real, reals(), reals()], 1);
        solver(&[Real, reals(), reals()], reals(), fixed, controls, Real.array(2))
    };
    Some(match name {
        "integrate_ode" => ode(0),
        "integrate_ode_rk45" | "integrate_ode_adams" | "integrate_ode_bdf" => ode(3),
        "ode_rk4_fixed" => {
            let mut solver = ode(0);
            solver.fixed.push(data(Int));
            solver
        }
        "integrate_1d" => solver(&[Real, Real, reals()], Real, then_data(&[Real, Real, reals()], 1), 1, Real),
        "algebra_solver" | "algebra_solver_newton" => {
            solver(&[Vector, Vector], Vector, then_data(&[Vector, Vector], 1), 3, Vector)
        }
        "map_rect" => solver(&[Vector, Vector], Vector, then_data(&[Vector, Vector.array(1)], 2), 0, Vector),
        _ => return None,
    })
}

fn laplace(name: &str) -> Option<Laplace> {
    let (rest, returns, suffix) = match name.strip_prefix("laplace_marginal") {
        Some(rest) => (rest, Type::Real, "_lpmf"),
        None => (name.strip_prefix("laplace_latent")?.strip_suffix("_rng")?, Type::Vector, ""),
    };
    let family = rest.strip_prefix("_tol").unwrap_or(rest);
    let counts_and = |vectors| [vec![free(Type::Int.array(1)); 2], vec![free(Type::Vector); vectors]].concat();
    let likelihood = match family.strip_suffix(suffix) {
        _ if family.is_empty() => None,
        Some("_bernoulli_logit" | "_poisson_log") => Some(counts_and(1)),
        Some("_neg_binomial_2_log") => Some(counts_and(2)),
        _ => return None,
    };
    Some(Laplace { likelihood, has_options: family != rest, returns })
}
