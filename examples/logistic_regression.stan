// Which predictors make an event more likely? The data are simulated, with alpha = -0.5 and beta = [1.2, -0.8, 0].
data {
  int<lower=0> N;                     // cases
  int<lower=0> K;                     // predictors
  matrix[N, K] x;
  array[N] int<lower=0, upper=1> y;   // whether the event happened
}
parameters {
  real alpha;
  vector[K] beta;
}
model {
  alpha ~ normal(0, 2.5);
  beta ~ normal(0, 2.5);
  y ~ bernoulli_logit(alpha + x * beta);
}
generated quantities {
  vector[K] odds_ratio = exp(beta);
}
