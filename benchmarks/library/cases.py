"""Calls of the standard library on about 10,000 numbers, by family, and the variables that they use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Variable:
    """Its Stan type, and its value. Parameters are declared without constraints, so that no transform is timed."""

    type: str
    value: NDArray[Any]
    is_data: bool = False


def variables(length: int) -> dict[str, Variable]:
    """A name's first letter gives its range: x is any real, s is positive, p a probability, and g above one."""
    rng, side, groups = np.random.default_rng(1), round(length**0.5), length // 10
    ranges = {"x": (-1.5, 1.5), "s": (0.5, 3.5), "p": (0.1, 0.9), "g": (4.0, 6.0)}

    def covariance(n: int) -> NDArray[Any]:
        factor = rng.normal(size=(n, 2 * n))
        return factor @ factor.T / (2 * n)

    def correlation(n: int) -> NDArray[Any]:
        return np.asarray(np.corrcoef(rng.normal(size=(n, 2 * n))))

    def counts(low: int, high: int, size: int = length) -> Variable:
        return Variable(f"array[{size}] int", rng.integers(low, high, size, endpoint=True), True)

    def normal(type: str, *shape: int, is_data: bool = False) -> Variable:
        return Variable(type, rng.normal(0, 0.3, shape), is_data)

    def symmetric(matrix: NDArray[Any]) -> NDArray[Any]:
        return np.asarray((matrix + matrix.T) / 2)

    square = f"matrix[{side}, {side}]"
    table = {
        "bit": counts(0, 1),
        "zero": counts(0, 0),
        "n": counts(0, 30),
        "trials": counts(31, 60),
        "order": counts(1, 5),
        "A": Variable(square, rng.normal(0, side**-0.5, (side, side)) + 2 * np.eye(side)),
        "B": normal(square, side, side),
        "S": Variable(square, symmetric(covariance(side))),
        "R": Variable(square, symmetric(correlation(side))),
        "L": Variable(square, np.linalg.cholesky(correlation(side))),
        "W": Variable(square, symmetric(covariance(side)), True),
        "u": normal(f"vector[{side}]", side),
        "sites": normal(f"array[{side}] real", side, is_data=True),
        "X": normal(f"matrix[{length}, 10]", length, 10, is_data=True),
        "beta": normal("vector[10]", 10),
        "betas": normal("matrix[10, 5]", 10, 5),
        "cuts": Variable("vector[4]", np.linspace(-1, 1, 4)),
        "Y": normal(f"array[{groups}] vector[10]", groups, 10, is_data=True),
        "M": normal(f"array[{groups}] vector[10]", groups, 10),
        "T": normal(f"matrix[10, {groups}]", 10, groups),
        "S10": Variable("matrix[10, 10]", symmetric(covariance(10))),
        "L10": Variable("matrix[10, 10]", np.linalg.cholesky(covariance(10))),
        "times": Variable(f"array[{length}] real", np.linspace(0.01, 20, length), True),
        "sorted": Variable(f"vector[{length}]", np.sort(rng.uniform(0.5, 3.5, length))),
        "shares": Variable(f"vector[{length}]", rng.dirichlet(np.full(length, 5))),
    }
    for letter, (low, high) in ranges.items():
        for suffix in ["", "2", "d"]:
            table[letter + suffix] = Variable(f"vector[{length}]", rng.uniform(low, high, length), suffix == "d")
        for suffix in ["a", "b"]:
            table[letter + suffix] = Variable("real", np.array(rng.uniform(low, high)))
    return table


FUNCTIONS = """
vector swing(real t, vector y, real k) { return [y[2], -k * sin(y[1]) - 0.1 * y[2]]'; }
vector cubic(vector y, vector c) { return y + y .* y .* y - c; }
real bump(real t, real tc, array[] real th, array[] real r, array[] int i) { return exp(-square(t - th[1])); }
real part(array[] int y, int from, int to, vector m) { return poisson_log_lpmf(y | m[from:to]); }
"""

# The first argument is the variate. A name that ends in `d` is data, and in `a` or `b` a scalar parameter.
DISTRIBUTIONS = """
bernoulli(bit,p) bernoulli_logit(bit,x) beta(pd,s,sa) beta_binomial(n,trials,s,sa) beta_neg_binomial(n,s,ga,sa)
beta_proportion(pd,p,ga) binomial(n,trials,p) binomial_logit(n,trials,x) cauchy(xd,x,sa) chi_square(sd,s)
double_exponential(xd,x,sa) exp_mod_normal(xd,x,sa,sb) exponential(sd,s) frechet(sd,sa,s) gamma(sd,sa,s) gumbel(xd,x,sa)
inv_chi_square(sd,s) inv_gamma(sd,sa,s) logistic(xd,x,sa) loglogistic(sd,s,sa) lognormal(sd,x,sa) neg_binomial(n,s,sa)
neg_binomial_2(n,g,sa) neg_binomial_2_log(n,x,sa) normal(xd,x,sa) pareto(gd,s,sa) pareto_type_2(gd,x,sa,sb) poisson(n,g)
poisson_log(n,x) rayleigh(sd,s) scaled_inv_chi_square(sd,sa,s) skew_double_exponential(xd,x,sa,pa) skew_normal(xd,x,sa,xa)
student_t(xd,ga,x,sa) uniform(sd,-s,g) von_mises(xd,x,sa) weibull(sd,sa,s) wiener(sd,sa,0.3*pa,pb,x) yule_simon(order,s)
"""
WITHOUT_CDFS = {"bernoulli_logit", "binomial_logit", "loglogistic", "neg_binomial_2_log", "poisson_log", "wiener"}

# How a call reaches the target. Squaring gives each element its own adjoint.
WHOLE, SCALAR, EACH = (
    "target += dot_self(to_vector({}));",
    "target += {};",
    "for (i in 1:LENGTH) target += square({});",
)
COMPLEX = "{{ complex_vector[LENGTH] r = {}; target += dot_self(get_real(r)) + sum(get_imag(r)); }}"
EACH_COMPLEX = "for (i in 1:LENGTH) {{ complex r = {}; target += square(get_real(r)) + get_imag(r); }}"
SOLUTION = "for (y in {}) target += dot_self(y);"

CALLS = {
    ("scalar", WHOLE): """
        abs(x) acos(p) acosh(g) asin(p) asinh(x) atan(x) atan2(x,x2) atanh(p) binary_log_loss(bit,p) cbrt(x) cos(x) cosh(x)
        exp(x) exp2(x) expm1(x) fdim(x,x2) fma(x,x2,s) fmax(x,x2) fmin(x,x2) fmod(g,s) hypot(x,x2) inv(s) inv_cloglog(x)
        inv_logit(x) inv_sqrt(s) inv_square(s) ldexp(x,order) lmultiply(x,s) log(s) log10(s) log1m(p) log1m_exp(-s)
        log1m_inv_logit(x) log1p(s) log1p_exp(x) log2(s) log_diff_exp(g,s) log_inv_logit(x) log_inv_logit_diff(g,s)
        log_sum_exp(x,x2) logit(p) pow(s,x) round(x).*x sin(x) sinh(x) sqrt(s) square(x) tan(x) tanh(x)""",
    ("special", WHOLE): """
        Phi(x) Phi_approx(x) bessel_first_kind(order,s) bessel_second_kind(order,s) beta(s,s2) digamma(s) erf(x) erfc(x)
        falling_factorial(g,order) gamma_p(s,s2) gamma_q(s,s2) inv_Phi(p) inv_erfc(p) lambert_w0(s) lambert_wm1(-0.3*p)
        lbeta(s,s2) lchoose(g,s) lgamma(s) lmgamma(3,g) log_falling_factorial(g,s) log_modified_bessel_first_kind(s,s2)
        log_rising_factorial(s,s2) modified_bessel_first_kind(order,s) modified_bessel_second_kind(order,s) owens_t(x,x2)
        rising_factorial(s,order) std_normal_log_qf(-s) tgamma(s) trigamma(s)""",
    ("special", EACH): """
        hypergeometric_1F0(s[i],p[i]) hypergeometric_2F1(s[i],s2[i],g[i],p[i]) inc_beta(s[i],s2[i],p[i])
        inv_inc_beta(s[i],s2[i],p[i]) hypergeometric_3F2({s[i],s2[i],1},{g[i],g2[i]},p[i])""",
    ("operators", WHOLE): "x+x2 x-x2 x.*x2 x./s xa*x x/sa -x s.^x x' A*B A*u u'*A u*u' A' A\\u B/A X*beta",
    ("reductions", SCALAR): """
        distance(x,x2) dot_product(x,x2) dot_self(x) log_mix(shares,x) log_sum_exp(x) max(x) mean(x) min(x) norm1(x)
        norm2(x) prod(1+0.01*x) sd(x) squared_distance(x,x2) sum(x) variance(x)""",
    ("reductions", WHOLE): """
        columns_dot_product(A,B) columns_dot_self(A) cumulative_sum(x) log_softmax(x) rows_dot_product(A,B)
        rows_dot_self(A) softmax(x)""",
    ("containers", WHOLE): """
        add_diag(A,u) append_col(A,B) append_row(A,B) append_row(x,x2) block(A,2,2,rows(A)-1,cols(A)-1) diag_matrix(u)
        head(x,LENGTH-1) rep_matrix(u,rows(u)) rep_vector(xa,LENGTH) reverse(x) segment(x,2,LENGTH-1) sort_asc(x)
        sort_desc(x) symmetrize_from_lower_tri(A) to_array_1d(A) to_matrix(x,10,LENGTH%/%10) x[trials]
        csr_matrix_times_vector(rows(W),cols(W),to_vector(A),csr_extract_v(W),csr_extract_u(W),u)""",
    ("glm", SCALAR): """
        bernoulli_logit_glm_lupmf(bit|X,xa,beta) binomial_logit_glm_lupmf(n|trials,X,xa,beta)
        categorical_logit_glm_lupmf(order|X,beta[:5],betas) neg_binomial_2_log_glm_lupmf(n|X,xa,beta,sa)
        normal_id_glm_lupdf(xd|X,xa,beta,sa) ordered_logistic_glm_lupmf(order|X,beta,cuts)
        poisson_log_glm_lupmf(n|X,xa,beta)""",
    ("multivariate", SCALAR): """
        categorical_logit_lupmf(trials|x) categorical_lupmf(trials|shares) dirichlet_lupdf(shares|s)
        dirichlet_multinomial_lupmf(n|s) hmm_marginal(T,rep_matrix(softmax(beta)',10),softmax(beta))
        gaussian_dlm_obs_lupdf(T|L10,0.5*L10,S10,S10,beta,S10) inv_wishart_cholesky_lupdf(L|rows(L)+ga,L)
        inv_wishart_lupdf(S|rows(S)+ga,W) lkj_corr_cholesky_lupdf(L|sa) lkj_corr_lupdf(R|sa)
        multi_gp_cholesky_lupdf(B|L,exp(u)) multi_gp_lupdf(B|S,exp(u)) multi_normal_cholesky_lupdf(Y|M,L10)
        multi_normal_lupdf(Y|M,S10) multi_normal_lupdf(u|-u,S) multi_normal_prec_lupdf(Y|M,S10)
        multi_student_t_cholesky_lupdf(Y|ga,M,L10) multi_student_t_lupdf(Y|ga,M,S10) multinomial_logit_lupmf(n|x)
        multinomial_lupmf(n|shares) ordered_logistic_lupmf(order|x,cuts) ordered_probit_lupmf(order|x,cuts)
        wishart_cholesky_lupdf(L|rows(L)+ga,L) wishart_lupdf(S|rows(S)+ga,W)""",
    ("linalg", WHOLE): """
        chol2inv(L) cholesky_decompose(S) crossprod(A) diag_post_multiply(A,u) diag_pre_multiply(u,A) eigenvalues_sym(S)
        u'*eigenvectors_sym(S) generalized_inverse(A) gp_dot_prod_cov(sites,sa) gp_exp_quad_cov(sites,sa,sb)
        gp_exponential_cov(sites,sa,sb) gp_matern32_cov(sites,sa,sb) gp_matern52_cov(sites,sa,sb)
        gp_periodic_cov(sites,sa,sb,ga) inverse(A) inverse_spd(S) matrix_exp(A) matrix_exp_multiply(A,B) matrix_power(A,5)
        mdivide_left(A,B) mdivide_left_spd(S,B) mdivide_left_tri_low(L,B) mdivide_right_spd(B,S) mdivide_right_tri_low(B,L)
        multiply_lower_tri_self_transpose(L) qr_thin_R(A) u'*qr_thin_Q(A) quad_form(A,B) quad_form_diag(S,u)
        quad_form_sym(S,B) singular_values(A) u'*svd_U(A) tcrossprod(A)""",
    ("linalg", SCALAR): """
        determinant(0.5*A) log_determinant(A) log_determinant_spd(S) trace(A) trace_gen_quad_form(S,A,B)
        trace_quad_form(A,B)""",
    ("transforms", WHOLE): """
        cholesky_factor_corr_jacobian(0.1*x[:choose(rows(A),2)],rows(A)) cholesky_factor_corr_unconstrain(L)
        cholesky_factor_cov_jacobian(x[:choose(rows(A)+1,2)],rows(A),rows(A)) corr_matrix_unconstrain(R)
        corr_matrix_jacobian(0.1*x[:choose(rows(A),2)],rows(A)) cov_matrix_jacobian(x[:choose(rows(A)+1,2)],rows(A))
        cov_matrix_unconstrain(S) lower_bound_jacobian(x,xa) lower_upper_bound_jacobian(x,xa,ga)
        lower_upper_bound_unconstrain(s,-sa,ga) offset_multiplier_jacobian(x,xa,sa) ordered_jacobian(x)
        ordered_unconstrain(sorted) positive_ordered_jacobian(x) simplex_jacobian(x) simplex_unconstrain(shares)
        stochastic_column_jacobian(B) stochastic_row_jacobian(B) sum_to_zero_jacobian(x) sum_to_zero_jacobian(B)
        unit_vector_jacobian(x)""",
    ("complex", COMPLEX): """
        to_complex(x,x2).*to_complex(s,s2) to_complex(x,x2)./to_complex(s,s2) fft(to_complex(x,x2))
        inv_fft(to_complex(x,x2)) to_vector(fft2(to_complex(A,B))) to_vector(to_complex(A,B)*to_complex(B,A))
        cumulative_sum(to_complex(x,x2))""",
    ("complex", EACH_COMPLEX): """
        acos(z) asinh(z) atan(z) cos(z) exp(z) log(z) pow(z,s[i]) sqrt(z) tanh(z) polar(s[i],x[i]) abs(z) arg(z)""",
    ("solvers", SOLUTION): """
        ode_adams(swing,beta[:2],0,times,sa) ode_bdf(swing,beta[:2],0,times,sa) ode_ckrk(swing,beta[:2],0,times,sa)
        ode_rk45(swing,beta[:2],0,times,sa)""",
    ("solvers", WHOLE): "solve_newton(cubic,rep_vector(0,rows(u)),u) solve_powell(cubic,rep_vector(0,rows(u)),u)",
    ("solvers", SCALAR): "reduce_sum(part,n,1,x) integrate_1d(bump,0,3,{xa},{0.0},{0})",
}


def calls() -> Iterator[tuple[str, str, str]]:
    """Each family, call and statement."""
    for (family, statement), text in CALLS.items():
        for call in text.split():
            yield family, call, statement.format(call.replace("(z", "(to_complex(x[i],x2[i])"))
    for name, variate, rest in re.findall(r"(\w+)\((\w+),(\S+)\)", DISTRIBUTIONS):
        density = "lupdf" if variate.endswith("d") else "lupmf"
        for suffix in [density] + ["lcdf", "lccdf"] * (name not in WITHOUT_CDFS):
            call = f"{name}_{suffix}({variate}|{rest})".replace("lccdf(bit", "lccdf(zero")
            yield "densities" if suffix == density else "cdfs", call, SCALAR.format(call)


@dataclass
class Case:
    family: str
    call: str
    program: str
    data: dict[str, Any]
    point: NDArray[np.float64]


def cases(length: int) -> Iterator[Case]:
    table = variables(length)
    for family, call, statement in calls():
        used = {name: table[name] for name in re.findall(r"\b\w+\b(?!\()", statement) if name in table}
        data = {name: variable for name, variable in used.items() if variable.is_data}
        parameters = {name: variable for name, variable in used.items() if not variable.is_data}
        statement = statement.replace("LENGTH", str(length))
        if "_jacobian" in call:
            blocks = {"transformed parameters": statement.replace("target +=", "real t ="), "model": "target += t;"}
        else:
            blocks = {"model": statement}
        declared = {"data": data, "parameters": parameters}
        text = {block: " ".join(f"{v.type} {name};" for name, v in group.items()) for block, group in declared.items()}
        blocks = {"functions": FUNCTIONS * (family == "solvers")} | text | blocks
        program = "\n".join(f"{block} {{ {body} }}" for block, body in blocks.items())
        point = [v.value.ravel("F" if v.type.startswith("matrix") else "C") for v in parameters.values()]
        yield Case(family, call, program, {name: v.value.tolist() for name, v in data.items()}, np.concatenate(point))
