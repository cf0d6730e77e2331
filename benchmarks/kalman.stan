// A local linear trend, by a Kalman filter on small matrices.
data { int T; vector[T] y; }
transformed data { matrix[2, 2] F = [[1, 1], [0, 1]]; row_vector[2] H = [1, 0]; }
parameters { vector<lower=0>[2] q; real<lower=0> noise; }
model {
  vector[2] state = [y[1], 0]';
  matrix[2, 2] P = identity_matrix(2);
  q ~ normal(0, 1);
  noise ~ normal(0, 1);
  for (t in 1:T) {
    state = F * state;
    P = F * P * F' + diag_matrix(square(q));
    real variance = H * P * H' + square(noise);
    vector[2] gain = P * H' / variance;
    y[t] ~ normal(H * state, sqrt(variance));
    state += gain * (y[t] - H * state);
    P -= gain * H * P;
  }
}
