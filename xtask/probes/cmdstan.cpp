// Takes the place of CmdStan's main program. Usage: MODEL DATA POINT
#include <stan/io/json/json_data.hpp>
#include <stan/model/gradient.hpp>
#include <stan/model/model_base.hpp>

#include <fstream>

#include "timer.c"

// stanc generates this.
stan::model::model_base &new_model(stan::io::var_context &data, unsigned int seed, std::ostream *messages);

struct Bound {
  stan::model::model_base &model;
  Eigen::VectorXd point, gradient;
};

// The call that Stan's sampler makes for each leapfrog step.
static int run(void *opaque, const double *point, double *density, double *gradient) {
  Bound &bound = *static_cast<Bound *>(opaque);
  std::copy_n(point, bound.point.size(), bound.point.data());
  stan::model::gradient(bound.model, bound.point, *density, bound.gradient);
  std::copy_n(bound.gradient.data(), bound.gradient.size(), gradient);
  return 0;
}

int main(int, char **arguments) try {
  std::ifstream file(arguments[1]);
  stan::json::json_data data(file);
  auto &model = new_model(data, 0, nullptr);
  Bound bound{model, Eigen::VectorXd(model.num_params_r()), {}};
  return report(run, &bound, bound.point.size(), arguments[2]);
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
