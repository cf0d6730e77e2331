// A smooth curve of unknown shape, through made-up points.
functions {
  matrix factor(array[] real x, real height, real width, real sigma) {
    matrix[size(x), size(x)] K = gp_exp_quad_cov(x, height, width);
    return cholesky_decompose(add_diag(K, square(sigma)));
  }
}
data {
  int<lower=1> N;
  array[N] real x;
  vector[N] y;
  int<lower=2> G;
  array[G] real grid;   // where to draw the curve
}
parameters {
  real<lower=0> height;
  real<lower=0> width;
  real<lower=0> sigma;
}
model {
  height ~ lognormal(0, 0.5);
  width ~ inv_gamma(8, 12);
  sigma ~ lognormal(-1, 0.5);
  y ~ multi_normal_cholesky(zeros_vector(N), factor(x, height, width, sigma));
}
generated quantities {
  vector[G] curve;   // each element by itself, which is all that the bands need
  {
    matrix[N, N] L = factor(x, height, width, sigma);
    matrix[N, G] V = mdivide_left_tri_low(L, gp_exp_quad_cov(x, grid, height, width));
    row_vector[G] spread = sqrt(square(height) - columns_dot_self(V));
    curve = to_vector(normal_rng(V' * mdivide_left_tri_low(L, y), spread));
  }
}
