//! Linear systems, inverses and determinants.

use stanlift_ir::Real;
use stanlift_kernels::linalg::{DETERMINANT, SOLVE};

use super::checks::{require_lower_triangular, require_square};
use super::cholesky::{cholesky, log_determinant_triangular, solve_lower, solve_lower_transposed};
use super::decompositions::singular;
use super::products::times_own_transpose;
use super::{columns, identity, run};
use crate::context::Context;
use crate::library::operators::product;
use crate::library::{Call, Registry};
use crate::value::{Kind, Tensor, Val};

const MATRIX: &str = "the matrix";

/// Solves a system with a square matrix, or with its transpose.
type Solver = for<'a> fn(Context<'a>, &Tensor<'a>, &Tensor<'a>) -> Tensor<'a>;

pub(super) fn register(registry: &mut Registry) {
    let structures: [(&str, Solver, Solver); 3] = [
        ("", solve, |cx, a, b| solve(cx, &a.transposed(), b)),
        ("_spd", solve_definite, solve_definite),
        ("_tri_low", solve_lower, solve_lower_transposed),
    ];
    for (suffix, solver, transposed_solver) in structures {
        registry.define(format!("mdivide_left{suffix}"), "(matrix, T) => T for T in vector | matrix", move |call| {
            let (a, b) = (call.tensor(0), call.tensor(1));
            require_square(call.cx, MATRIX, a);
            call.require_equal(("the order of the matrix", a.dims[0]), ("the number of rows it divides", b.dims[0]));
            solver(call.cx, a, b).into()
        });
        let complex = "; (T, complex_matrix) => T for T in complex_row_vector | complex_matrix";
        let signatures =
            format!("(T, matrix) => T for T in row_vector | matrix{}", if suffix.is_empty() { complex } else { "" });
        registry.define(format!("mdivide_right{suffix}"), signatures, move |call| {
            let (a, b) = (call.tensor(1), call.tensor(0).transposed());
            require_square(call.cx, MATRIX, a);
            call.require_equal(("the order of the matrix", a.dims[0]), ("the number of columns it divides", b.dims[0]));
            transposed_solver(call.cx, a, &b).transposed().into()
        });
    }
    register_inverses(registry);
    for (name, logarithm) in [("determinant", 0), ("log_determinant", 1)] {
        registry.define(name, "(matrix) => real", move |call| {
            let x = call.tensor(0);
            require_square(call.cx, MATRIX, x);
            let scalar = Tensor::scalar(call.b.real(0.0)).shape();
            let [result] = run(call.cx, &DETERMINANT, &[x.dims[0], call.b.int(logarithm)], &[x], [scalar]);
            result.number().into()
        });
    }
    registry.define("log_determinant_spd", "(matrix) => real", |call| {
        (2.0 * log_determinant_triangular(&cholesky(call.cx, MATRIX, call.tensor(0)))).into()
    });
}

fn register_inverses(registry: &mut Registry) {
    registry.define("inverse", "(matrix) => matrix", |call| {
        let x = call.tensor(0);
        require_square(call.cx, MATRIX, x);
        solve(call.cx, x, &identity(x.dims[0])).into()
    });
    registry.define("inverse_spd", "(matrix) => matrix", |call| {
        inverse_from_factor(call.cx, &cholesky(call.cx, MATRIX, call.tensor(0)))
    });
    registry.define("chol2inv", "(matrix) => matrix", |call| {
        require_square(call.cx, MATRIX, call.tensor(0));
        inverse_from_factor(call.cx, &require_lower_triangular(call.cx, MATRIX, call.tensor(0)))
    });
    registry.define("generalized_inverse", "(matrix) => matrix", pseudoinverse);
}

/// `a⁻¹ b`, for real or complex operands.
fn solve<'a>(cx: Context<'a>, a: &Tensor<'a>, b: &Tensor<'a>) -> Tensor<'a> {
    // In memory, a complex column is a real one of twice the length.
    let a = if a.kind == Kind::Complex { real_form(a) } else { a.clone() };
    let [x] = run(cx, &SOLVE, &[a.dims[0], columns(b)], &[&a, b], [b.shape()]);
    x
}

/// The real matrix that acts on alternating real and imaginary parts as `a` does on complex numbers.
fn real_form<'a>(a: &Tensor<'a>) -> Tensor<'a> {
    let a = a.reusable();
    Tensor::matrix(2 * a.dims[0], 2 * a.dims[1], move |i, j| {
        let z = a.at(&[i / 2, j / 2]).complex();
        (i % 2).eq(j % 2).select(z.re, (i % 2).eq(1).select::<Real>(z.im, -z.im))
    })
}

fn solve_definite<'a>(cx: Context<'a>, a: &Tensor<'a>, b: &Tensor<'a>) -> Tensor<'a> {
    let l = cholesky(cx, MATRIX, a);
    solve_lower_transposed(cx, &l, &solve_lower(cx, &l, b))
}

/// `(l lᵀ)⁻¹`
fn inverse_from_factor<'a>(cx: Context<'a>, l: &Tensor<'a>) -> Val<'a> {
    times_own_transpose(cx, &solve_lower_transposed(cx, l, &identity(l.dims[0]))).into()
}

/// `A⁺ = R (Cᵀ A R)⁻¹ Cᵀ`, for any bases `C` of the columns of `A` and `R` of its rows.
///
/// The singular vectors only choose the bases, so their derivatives, which equal singular values make infinite, are
/// not needed.
fn pseudoinverse<'a>(call: &Call<'a>) -> Val<'a> {
    let (cx, a) = (call.cx, call.tensor(0).stored());
    let [u, sigma, v] = singular(cx, &a.map(Kind::Real, |x| x.real().detach()));
    let (rank, precision) = (cx.b.cell(cx.b.int(0)), f64::EPSILON * a.dims[0].max(a.dims[1]).to_real());
    sigma.for_each(|k| {
        let is_negligible = sigma.real(k).le(precision * sigma.real(&[cx.b.int(0)]));
        rank.set(rank.get() + (!is_negligible).to_int());
    });
    let rank = rank.get().max(0);
    let image = |a: &Tensor<'a>, vectors: Tensor<'a>| {
        let sigma = sigma.clone();
        product(cx, a, &Tensor::matrix(a.dims[1], rank, move |i, k| vectors.real(&[i, k]) / sigma.real(&[k]))).stored()
    };
    let (c_transposed, r) = (image(&a, v).transposed().stored(), image(&a.transposed(), u));
    let core = product(cx, &c_transposed, &product(cx, &a, &r));
    product(cx, &r, &solve(cx, &core, &c_transposed)).into()
}
