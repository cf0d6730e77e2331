//! The Wishart and inverse Wishart distributions, of matrices and of their Cholesky factors.

use std::f64::consts::LN_2;

use stanlift_ir::{Int, Real};
use stanlift_kernels::random::NORMAL;

use super::density::{Density, define};
use super::spread::Given;
use super::{FREEDOM, VARIATE, draw_chi_square, require_factor};
use crate::context::Domain;
use crate::library::algebra::{
    cholesky, log_determinant_triangular, solve_lower, solve_lower_transposed, times_own_transpose,
};
use crate::library::math::lmgamma;
use crate::library::operators::product;
use crate::library::{Call, Registry};
use crate::value::Tensor;

/// One of the four distributions.
#[derive(Clone, Copy)]
struct Wishart {
    is_inverse: bool,
    /// What both the variate and the scale are.
    given: Given,
}

pub(super) fn register(registry: &mut Registry) {
    for (prefix, is_inverse) in [("", false), ("inv_", true)] {
        for (suffix, given) in [("", Given::Covariance), ("_cholesky", Given::Factor)] {
            let (name, this) = (format!("{prefix}wishart{suffix}"), Wishart { is_inverse, given });
            define(registry, format!("{name}_lpdf"), "(matrix, real, matrix) => real", move |d, call| {
                this.density(d, call);
            });
            registry.define(format!("{name}_rng"), "(real, matrix) => matrix", move |call| this.draw(call).into());
        }
    }
}

impl Wishart {
    fn density<'a>(self, d: &Density<'_, 'a>, call: &Call<'a>) {
        let (y, scale) = (self.factor(call, VARIATE, 0), self.factor(call, self.given.name(), 2));
        let order = y.dims[0];
        call.require_equal(("the number of rows of the variate", order), ("that of the scale", scale.dims[0]));
        let nu = freedom(call, 1, order);
        let (signed_nu, divisor, dividend) = if self.is_inverse { (-nu, &y, &scale) } else { (nu, &scale, &y) };

        // Stan ties each term to the arguments in it, apart from the differences that follow.
        let (all, is_factor): (&[usize], _) = (&[0, 1, 2], self.given == Given::Factor);
        let term_of = |positions: &[usize], term: &dyn Fn() -> Real<'a>| {
            d.term_of(if is_factor && positions != [1] { all } else { positions }.iter().copied(), term);
        };
        term_of(&[1], &|| -lmgamma(order, 0.5 * nu));
        term_of(if self.is_inverse && !is_factor { &[1, 2] } else { &[1] }, &|| -0.5 * LN_2 * nu * order);
        term_of(&[1, 2], &|| -signed_nu * log_determinant_triangular(&scale));
        term_of(&[0, 2], &|| {
            let ratio = solve_lower(call.cx, divisor, dividend);
            -0.5 * ratio.count().sum(|k| ratio.flat(k).real().square())
        });
        if is_factor {
            // These include the Jacobian of the map from a factor to its matrix.
            term_of(&[1], &|| LN_2 * order.to_real());
            term_of(all, &|| order.sum(|i| (signed_nu - (i + 1)) * y.real(&[i, i]).log()));
        } else {
            let positions = if self.is_inverse { all } else { &[0, 1] };
            term_of(positions, &|| (signed_nu - (order + 1)) * log_determinant_triangular(&y));
        }
    }

    /// By Bartlett's decomposition. For the inverse its rows and columns are reversed, to keep the factor lower.
    fn draw<'a>(self, call: &Call<'a>) -> Tensor<'a> {
        let (cx, scale) = (call.cx, self.factor(call, self.given.name(), 1));
        let order = scale.dims[0];
        let nu = freedom(call, 0, order);
        cx.require(FREEDOM, nu, Domain::Finite);
        let bartlett = Tensor::zeros(scale.shape());
        order.times(|i| {
            i.times(|j| bartlett.set(&[i, j], cx.draw(&NORMAL, &[])));
            let spent = if self.is_inverse { order - 1 - i } else { i };
            bartlett.set(&[i, i], draw_chi_square(cx, nu - spent).sqrt());
        });
        let factor = match self.is_inverse {
            true => solve_lower_transposed(cx, &bartlett, &scale.transposed()).transposed(),
            false => product(cx, &scale, &bartlett),
        };
        if self.given == Given::Factor { factor.stored() } else { times_own_transpose(cx, &factor) }
    }

    /// The Cholesky factor that the argument at `position` is or has, checked.
    fn factor<'a>(self, call: &Call<'a>, name: &'static str, position: usize) -> Tensor<'a> {
        match self.given {
            Given::Factor => require_factor(call.cx, name, call.tensor(position)),
            _ => cholesky(call.cx, name, call.tensor(position)),
        }
    }
}

fn freedom<'a>(call: &Call<'a>, position: usize, order: Int<'a>) -> Real<'a> {
    let (nu, least) = (call.real(position), order - 1);
    call.reject_unless(
        nu.gt(least),
        format_args!("{FREEDOM} is {{}}, but must exceed {{}}"),
        &[nu.into(), least.into()],
    );
    nu
}
