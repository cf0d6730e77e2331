// Stochastic volatility, not centred.
data { int T; vector[T] y; }
parameters { real level; real<lower=-1, upper=1> memory; real<lower=0> scale; vector[T] shock; }
transformed parameters {
  vector[T] h = scale * shock;
  h[1] /= sqrt(1 - square(memory));
  for (t in 2:T) h[t] += memory * h[t - 1];
}
model {
  level ~ normal(0, 3);
  scale ~ normal(0, 1);
  shock ~ std_normal();
  y ~ normal(0, exp((level + h) / 2));
}
