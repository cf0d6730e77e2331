//! `svi` with a program's own guide, and with minibatches.

use super::Folder;
use super::algorithms::table;

const PROGRAM: &str = "data { int N; vector[N] y; } parameters { real mu; } model { y ~ normal(mu, 1); }
guide parameters { real loc; real<lower=0> scale; } guide { mu ~ normal(loc, scale); }";
const SVI: &str = "svi m.stan --data d.json";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("m.stan", PROGRAM);
    folder.write("d.json", format!(r#"{{"N": 100, "y": {:?}}}"#, [1.0, 2.0, 3.0, 6.0].repeat(25)));
    folder
}

/// The mean and the standard deviation of the draws of `mu`.
fn moments(folder: &Folder, options: &str) -> (f64, f64) {
    folder.run(&format!("{SVI} {options} --output fit --force"));
    let draws: Vec<f64> = table(folder, "fit/svi.csv").1[1..].iter().map(|row| row[3]).collect();
    let mean = draws.iter().sum::<f64>() / draws.len() as f64;
    (mean, (draws.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / draws.len() as f64).sqrt())
}

#[test]
fn minibatches_and_annealing_reach_the_posterior_of_all_the_data() {
    let folder = folder();
    for options in ["", "--batch N=30", "--batch N=30 --anneal 200 --guide normal"] {
        let (mean, sd) = moments(&folder, options);
        assert!((mean - 3.0).abs() < 0.03 && (sd - 0.1).abs() < 0.02, "{options}: {mean} and {sd}");
    }
}

#[test]
fn initial_values_are_for_what_the_guide_learns() {
    let folder = folder();
    folder.write("init.json", r#"{"loc": 7, "scale": 0.001}"#);
    assert!((moments(&folder, "--init init.json --steps 1").0 - 7.0).abs() < 0.1);
}

#[test]
fn what_cannot_be_fitted_is_refused_with_its_place() {
    let folder = folder();
    folder.refuse(&format!("{SVI} --batch N"), "as in N=128");
    folder.refuse(&format!("{SVI} --batch M=5"), "`M` is no `int`");
    folder.write("m.stan", "data { int N; vector[N] y; } parameters { real mu; } model { y ~ normal(mu, sd(y)); }");
    folder.refuse(&format!("{SVI} --guide program"), "no `guide` block");
    folder.refuse(&format!("{SVI} --batch N=5"), "minibatch m.stan:1:77 transformed");
}
