// Exponential smoothing with a damped trend and heavy tails.
data { int T; array[T] real y; }
parameters { real<lower=0, upper=1> a; real<lower=0, upper=1> b; real<lower=0, upper=1> damping; real<lower=0> sigma; }
model {
  real level = y[1];
  real trend = 0;
  sigma ~ exponential(1);
  for (t in 2:T) {
    real forecast = level + damping * trend;
    y[t] ~ student_t(4, forecast, sigma);
    level = forecast + a * (y[t] - forecast);
    trend = damping * trend + a * b * (y[t] - forecast);
  }
}
