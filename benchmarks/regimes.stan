// A hidden Markov model of counts, by the scaled forward algorithm.
data { int T; int K; array[T] int y; }
parameters { array[K] simplex[K] moves; positive_ordered[K] rate; }
model {
  matrix[K, K] step;
  row_vector[K] belief = rep_row_vector(1.0 / K, K);
  for (k in 1:K) step[k] = moves[k]';
  rate ~ gamma(2, 0.2);
  for (t in 1:T) {
    belief *= step;
    for (k in 1:K) belief[k] *= exp(poisson_lpmf(y[t] | rate[k]));
    target += log(sum(belief));
    belief /= sum(belief);
  }
}
