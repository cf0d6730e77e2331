// Eight schools (Rubin, 1981), with a guide in which each effect follows the mean and the spread that were drawn.
data {
  int<lower=0> J;
  array[J] real y;
  array[J] real<lower=0> sigma;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[J] theta;
}
model {
  mu ~ normal(0, 5);
  tau ~ cauchy(0, 5);
  theta ~ normal(mu, tau);
  y ~ normal(theta, sigma);
}
guide parameters {
  real mu_loc;
  real<lower=0> mu_scale, tau_shape, tau_rate;
}
guide {
  mu ~ normal(mu_loc, mu_scale);
  tau ~ gamma(tau_shape, tau_rate);
  for (j in 1:J) {
    real precision = 1 / square(tau) + 1 / square(sigma[j]);
    theta[j] ~ normal((mu / square(tau) + y[j] / square(sigma[j])) / precision, inv_sqrt(precision));
  }
}
