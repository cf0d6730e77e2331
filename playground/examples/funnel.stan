// The eight schools (Rubin, 1981), written so that the sampler struggles.
// Where tau is small the posterior is a narrow funnel: see Summary.
data {
  int<lower=0> J;
  vector[J] y;
  vector<lower=0>[J] sigma;
}
parameters {
  real mu;
  real<lower=0> tau;
  // The cure: vector<offset=mu, multiplier=tau>[J] theta;
  vector[J] theta;
}
model {
  mu ~ normal(0, 5);
  tau ~ cauchy(0, 5);
  theta ~ normal(mu, tau);
  y ~ normal(theta, sigma);
}
