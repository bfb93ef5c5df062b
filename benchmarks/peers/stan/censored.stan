data {
  int n;
  int exact;  // The uncensored rows come first.
  vector[n] x;
  matrix[n, 2] y;
}
transformed data {
  vector[n] log_y1 = log(y[ : , 1]);
  vector[n] log_y2 = log(y[ : , 2]);
}
parameters {
  real<lower=0> excess;
  vector[2] a;
  vector[2] b;
  vector<lower=0>[2] sigma;
}
model {
  real delta = 1 + excess;
  vector[n] z1 = (log_y1 - a[1] - b[1] * x) / sigma[1];
  vector[n] z2 = (log_y2 - a[2] - b[2] * x) / sigma[2];
  vector[n] s = -log(Phi(z1));
  vector[n] t = -log(Phi(z2));
  vector[n] log_s = log(s);
  vector[n] log_t = log(t);
  vector[n] log_w = log(exp(delta * log_s) + exp(delta * log_t)) / delta;
  vector[n] w = exp(log_w);
  // The log of the distribution function of the first variable given the second.
  vector[n] log_h = t - w + excess * (log_t - log_w);
  excess ~ exponential(1);
  a ~ normal(0, 2);
  b ~ normal(0, 2);
  sigma ~ lognormal(0, 1);
  target += sum(log_h[ : exact]) + sum(s[ : exact]) + excess * sum(log_s[ : exact])
            - delta * sum(log_w[ : exact]) + sum(log(w[ : exact] + excess));
  target += sum(log1m_exp(log_h[exact + 1 : ]));
  target += -dot_self(z1[ : exact]) / 2 - exact * log(sigma[1]);
  target += -dot_self(z2) / 2 - n * log(sigma[2]);
}
