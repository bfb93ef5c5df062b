data {
  int n;
  matrix[n, 2] y;
}
transformed data {
  vector[n] y1 = y[ : , 1];
  vector[n] log_y2 = log(y[ : , 2]);
}
parameters {
  real<lower=-1, upper=1> rho;
  real<lower=0> alpha;
  real<lower=0> rate;
  real mu;
  real<lower=0> sigma;
}
model {
  vector[n] z1 = inv_Phi(gamma_p(alpha, rate * y1));
  alpha ~ lognormal(0, 1);
  rate ~ lognormal(0, 1);
  mu ~ normal(0, 2);
  sigma ~ lognormal(0, 1);
  y1 ~ gamma(alpha, rate);
  log_y2 ~ normal(mu + sigma * rho * z1, sigma * sqrt(1 - square(rho)));
}
