data {
  int n;
  matrix[n, 10] z;
}
transformed data {
  matrix[10, n] columns = z';
}
parameters {
  cholesky_factor_corr[10] chol;
}
model {
  chol ~ lkj_corr_cholesky(2);
  target += -n * sum(log(diagonal(chol)))
            - dot_self(to_vector(mdivide_left_tri_low(chol, columns))) / 2;
}
