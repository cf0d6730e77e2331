// A deep Markov model (Krishnan, Shalit and Sontag, 2017) of polyphonic music, with inverse autoregressive flows
// (Kingma and others, 2016) in its guide. See docs/neural.md.
functions {
  matrix layer(matrix x, matrix w, row_vector b) {
    return x * w + rep_matrix(b, rows(x));
  }

  matrix relu_layer(matrix x, matrix w, row_vector b) {
    return fmax(x * w + rep_matrix(b, rows(x)), 0);
  }
}
data {
  int<lower=1> N;  // sequences
  int<lower=1> T;  // steps in the longest
  int<lower=1> D;  // notes
  int<lower=2> Z;  // latent dimensions
  int<lower=1> E;  // hidden units of the emitter
  int<lower=1> G;  // hidden units of the transition
  int<lower=1> R;  // units of the recurrent network
  int<lower=0> F;  // flows
  int<lower=2> A;  // hidden units of a flow
  array[N] int<lower=1, upper=T> steps;
  array[T] matrix<lower=0, upper=1>[N, D] x;
}
transformed data {
  // Past a sequence's end, the model and the guide both make z standard normal, so it adds nothing to the ELBO.
  array[T] vector[N] live;
  for (t in 1:T) for (n in 1:N) live[t, n] = t <= steps[n];

  // Each output of a flow sees only the inputs before it, in an order that every other flow reverses.
  array[F] matrix[Z, A] sees_input;
  array[F] matrix[A, 2 * Z] sees_hidden;
  for (f in 1:F) for (a in 1:A) for (k in 1:Z) {
    int is_seen = (f % 2 ? k : Z + 1 - k) <= round(1 + (a - 1.0) * (Z - 2) / (A - 1));
    sees_input[f, k, a] = is_seen;
    sees_hidden[f, a, {k, Z + k}] = rep_row_vector(!is_seen, 2);
  }
}
parameters {
  array[T] matrix[N, Z] z;

  // The guide does not draw these, so they are point estimates.
  row_vector[Z] z_start;
  matrix[Z, G] w_gate1;     row_vector[G] b_gate1;
  matrix[G, Z] w_gate2;     row_vector[Z] b_gate2;
  matrix[Z, G] w_propose1;  row_vector[G] b_propose1;
  matrix[G, Z] w_propose2;  row_vector[Z] b_propose2;
  matrix[Z, Z] w_keep;      row_vector[Z] b_keep;
  matrix[Z, Z] w_spread;    row_vector[Z] b_spread;
  matrix[Z, E] w_emit1;     row_vector[E] b_emit1;
  matrix[E, E] w_emit2;     row_vector[E] b_emit2;
  matrix[E, D] w_emit3;     row_vector[D] b_emit3;
}
model {
  matrix[N, Z] previous = rep_matrix(z_start, N);
  for (t in 1:T) {
    matrix[N, Z] on = rep_matrix(live[t], Z);
    matrix[N, Z] gate = inv_logit(layer(relu_layer(previous, w_gate1, b_gate1), w_gate2, b_gate2));
    matrix[N, Z] proposal = layer(relu_layer(previous, w_propose1, b_propose1), w_propose2, b_propose2);
    matrix[N, Z] loc = on .* ((1 - gate) .* layer(previous, w_keep, b_keep) + gate .* proposal);
    matrix[N, Z] scale = on .* log1p_exp(layer(fmax(proposal, 0), w_spread, b_spread)) + (1 - on);
    previous = z[t];
    to_vector(previous) ~ normal(to_vector(loc), to_vector(scale));

    matrix[N, E] h = relu_layer(relu_layer(z[t], w_emit1, b_emit1), w_emit2, b_emit2);
    matrix[N, D] log_odds = layer(h, w_emit3, b_emit3);
    target += diag_pre_multiply(live[t], x[t] .* log_odds - log1p_exp(log_odds));  // Bernoulli
  }
}
guide parameters {
  row_vector[R] h_end;
  row_vector[Z] z_guess;
  matrix[D, R] w_notes;
  matrix[R, R] w_rnn;    row_vector[R] b_rnn;
  matrix[Z, R] w_past;   row_vector[R] b_past;
  matrix[R, Z] w_loc;    row_vector[Z] b_loc;
  matrix[R, Z] w_scale;  row_vector[Z] b_scale;
  array[F] matrix[Z, A] w_flow1;      array[F] row_vector[A] b_flow1;
  array[F] matrix[A, 2 * Z] w_flow2;  array[F] row_vector[2 * Z] b_flow2;
}
guide {
  // A recurrent network reads each sequence backwards from its end.
  array[T + 1] matrix[N, R] future;
  future[T + 1] = rep_matrix(h_end, N);
  for (back in 1:T) {
    int t = T + 1 - back;
    matrix[N, R] h = fmax(x[t] * w_notes + future[t + 1] * w_rnn + rep_matrix(b_rnn, N), 0);
    future[t] = diag_pre_multiply(live[t], h) + (1 - live[t]) * h_end;
  }

  array[F] matrix[Z, A] masked1;
  array[F] matrix[A, 2 * Z] masked2;
  for (f in 1:F) {
    masked1[f] = w_flow1[f] .* sees_input[f];
    masked2[f] = w_flow2[f] .* sees_hidden[f];
  }

  matrix[N, Z] previous = rep_matrix(z_guess, N);
  for (t in 1:T) {
    matrix[N, Z] on = rep_matrix(live[t], Z);
    matrix[N, R] h = 0.5 * (tanh(layer(previous, w_past, b_past)) + future[t]);
    matrix[N, Z] u;
    u ~ normal(on .* layer(h, w_loc, b_loc), on .* log1p_exp(layer(h, w_scale, b_scale)) + (1 - on));
    for (f in 1:F) {
      matrix[N, 2 * Z] outputs = layer(relu_layer(u, masked1[f], b_flow1[f]), masked2[f], b_flow2[f]);
      matrix[N, Z] keep = 1 - on .* inv_logit(-2 - outputs[:, Z + 1:]);
      u = keep .* u + (1 - keep) .* outputs[:, :Z];
      jacobian += sum(log(keep));
    }
    z[t] = u;
    previous = u;
  }
}
