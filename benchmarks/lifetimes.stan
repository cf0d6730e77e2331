// Weibull regression with censoring.
data { int N; int K; matrix[N, K] x; vector[N] time; array[N] int censored; }
parameters { real a; vector[K] b; real<lower=0> shape; }
model {
  b ~ normal(0, 1);
  shape ~ gamma(2, 1);
  for (n in 1:N) {
    real scale = exp(-(a + x[n] * b) / shape);
    target += censored[n] ? weibull_lccdf(time[n] | shape, scale) : weibull_lpdf(time[n] | shape, scale);
  }
}
