// A line through made-up points. Drag one, and the posterior follows.
// Make an outlier, then try `y ~ student_t(2, ...)` for the normal.
data {
  int<lower=0> N;
  vector[N] x;
  vector[N] y;
  int<lower=2> G;
  vector[G] grid;   // where to draw the line
}
parameters {
  real intercept;
  real slope;
  real<lower=0> sigma;
}
model {
  intercept ~ normal(0, 10);
  slope ~ normal(0, 2);
  sigma ~ exponential(1);
  y ~ normal(intercept + slope * x, sigma);
}
generated quantities {
  vector[G] curve = intercept + slope * grid;
}
