data {
  int n;
  matrix[n, 2] z;
}
transformed data {
  vector[n] z1 = z[ : , 1];
  vector[n] z2 = z[ : , 2];
}
parameters {
  real<lower=-1, upper=1> rho;
}
model {
  z2 ~ normal(rho * z1, sqrt(1 - square(rho)));
}
