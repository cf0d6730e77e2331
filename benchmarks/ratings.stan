// Matrix factorisation of sparse ratings.
data { int N; int users; int items; int D; array[N] int user; array[N] int item; array[N] real rating; }
parameters { matrix[users, D] taste; matrix[items, D] style; real<lower=0> sigma; }
model {
  to_vector(taste) ~ std_normal();
  to_vector(style) ~ std_normal();
  for (n in 1:N) rating[n] ~ normal(3 + dot_product(taste[user[n]], style[item[n]]), sigma);
}
