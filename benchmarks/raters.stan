// Labels from several raters, summed over each true class.
data { int N; int items; int raters; int K; array[N] int item; array[N] int rater; array[N] int label; }
parameters { simplex[K] prevalence; array[raters, K] simplex[K] confusion; }
model {
  array[items] vector[K] evidence = rep_array(log(prevalence), items);
  for (n in 1:N) for (k in 1:K) evidence[item[n], k] += log(confusion[rater[n], k, label[n]]);
  for (r in 1:raters) for (k in 1:K) confusion[r, k] ~ dirichlet(1 + 3 * one_hot_vector(K, k));
  for (i in 1:items) target += log_sum_exp(evidence[i]);
}
