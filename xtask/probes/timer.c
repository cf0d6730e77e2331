// Times a peer's gradient as `stanlift bench` times its own: the best of 60 batches of about 2 ms.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Writes the log density and its gradient at a point, and gives 0 unless it fails.
typedef int Gradient(void *model, const double *point, double *density, double *gradient);

static double batch(Gradient *run, void *model, const double *point, double *gradient, long calls) {
  struct timespec start, end;
  double density;
  clock_gettime(CLOCK_MONOTONIC, &start);
  while (calls-- > 0) run(model, point, &density, gradient);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return 1e9 * (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec);
}

// Reads a point from a file of the form [[1, 2, 3]], and prints a line of JSON. Gives the exit status.
int report(Gradient *run, void *model, int dim, const char *point_file) {
  double *point = (double *)calloc(2 * dim + 1, sizeof(double)), *gradient = point + dim, density, norm = 0;
  FILE *file = fopen(point_file, "r");
  int read = 0;
  while (file && read <= dim && fscanf(file, "%*[[,]%lf", point + read) == 1) read++;
  if (read != dim || run(model, point, &density, gradient) != 0) {
    fputs(read != dim ? "the point has the wrong length\n" : "the point is rejected\n", stderr);
    return 1;
  }
  for (int k = 0; k < dim; k++) norm = hypot(norm, gradient[k]);

  long calls = 1;
  while (batch(run, model, point, gradient, calls) < 2e6 * 2 / 3) calls *= 2;
  double best = INFINITY;
  for (int k = 0; k < 60; k++) best = fmin(best, batch(run, model, point, gradient, calls));
  printf("\n{\"gradient_ns\": %.17g, \"norm\": %.17g}\n", best / calls, norm);
  return fflush(stdout) != 0;
}
