//! `optimize`, `laplace`, `pathfinder` and `generate`.

use approx::assert_abs_diff_eq;
use serde_json::Value;

use super::{Folder, SAMPLE};
use crate::support::mentions;

const GAMMA: &str = "parameters { real<lower=0> x; } model { x ~ gamma(3, 1); }";

/// The header of a CSV file, and its rows.
pub fn table(folder: &Folder, name: &str) -> (String, Vec<Vec<f64>>) {
    let text = folder.read(name);
    let mut lines = text.lines().filter(|line| !line.starts_with('#'));
    let header = lines.next().unwrap().to_owned();
    (header, lines.map(|line| line.split(',').map(|number| number.parse().unwrap()).collect()).collect())
}

/// The arguments that `<stem>_config.json` records for a method.
pub fn arguments(folder: &Folder, stem: &str, method: &str) -> Value {
    serde_json::from_str::<Value>(&folder.read(&format!("{stem}_config.json"))).unwrap()["method"][method].take()
}

#[test]
fn optimize_leaves_out_the_jacobian_unless_asked() {
    let folder = Folder::new();
    folder.write("g.stan", GAMMA);
    assert!(mentions(&folder.run("optimize g.stan --output fit"), "value x 2.0000"));
    folder.refuse("optimize g.stan --output fit --jacobian", "already holds results");
    folder.run("optimize g.stan --output fit --jacobian --force");
    let (header, rows) = table(&folder, "fit/optimize.csv");
    assert_eq!(header, "lp__,converged__,x");
    assert_abs_diff_eq!(rows.concat()[..], [3.0 * 3f64.ln() - 3.0, 31.0, 3.0][..], epsilon = 1e-6);
    assert_eq!(arguments(&folder, "fit/optimize", "optimize")["jacobian"], true);
}

#[test]
fn initial_values_choose_the_mode_and_pathfinder_starts_chains_at_the_better_one() {
    let folder = Folder::new();
    folder.write("two.stan", "parameters { real x; } model { target += -50 * square(abs(x) - 1) - 40 * (x < 0); }");
    folder.write("left.json", r#"{"x": -3}"#);
    assert!(mentions(&folder.run("optimize two.stan --init left.json --output left"), "-1.0000"));
    folder.run("laplace two.stan --init left --draws 5 --output near");
    assert!(table(&folder, "near/laplace.csv").1.iter().all(|row| row[2] < 0.0));
    folder.run("sample two.stan --init pathfinder --warmup 20 --draws 5 --output fit");
    assert!((1..=4).all(|chain| table(&folder, &format!("fit/chain-{chain}.csv")).1[0][7] > 0.0));
}

#[test]
fn a_failure_writes_nothing() {
    let folder = Folder::new();
    folder.write("up.stan", "parameters { real x; } model { target += x; }");
    folder.write("flat.stan", "parameters { real x; }");
    folder.write("never.stan", r#"parameters { real x; } model { reject("never"); }"#);
    folder.refuse("optimize up.stan --output fit", "did not converge");
    folder.refuse("laplace flat.stan --output fit", "not negative definite `x`");
    folder.refuse("pathfinder never.stan --output fit", "initial points never");
    folder.refuse("pathfinder m.stan --data d.json --output fit --draws 0", "the number of draws");
    assert!(!folder.list(".").contains("fit"));
}

#[test]
fn laplace_writes_its_mode_beside_its_draws() {
    let folder = Folder::new();
    folder.write("g.stan", GAMMA);
    folder.run("laplace g.stan --output fit --no-jacobian");
    folder.run("laplace g.stan --output fit --draws 30 --force");
    assert_eq!(folder.list("fit"), "laplace-mode.csv laplace-mode_config.json laplace.csv laplace_config.json");
    assert_eq!(arguments(&folder, "fit/laplace", "laplace")["mode"], "laplace-mode.csv");
    let (header, rows) = table(&folder, "fit/laplace.csv");
    assert_eq!((header.as_str(), rows.len()), ("log_p__,log_q__,x", 30));
    for row in rows {
        let x = row[2];
        assert_abs_diff_eq!(row[..2], [3.0 * x.ln() - x, -1.5 * (x / 3.0).ln().powi(2)][..], epsilon = 1e-4);
    }
    assert!(mentions(&folder.run("summary fit"), "x"));
}

#[test]
fn pathfinder_writes_both_densities_and_the_path() {
    let folder = Folder::new();
    folder.write("g.stan", GAMMA);
    assert!(mentions(&folder.run("pathfinder g.stan --output fit --draws 30 --paths 2"), "mean sd x"));
    let (header, rows) = table(&folder, "fit/pathfinder.csv");
    assert_eq!((header.as_str(), rows.len()), ("lp_approx__,lp__,path__,x", 30));
    for row in rows {
        assert_abs_diff_eq!(row[1], 3.0 * row[3].ln() - row[3] - 2f64.ln(), epsilon = 1e-9);
        assert!([1.0, 2.0].contains(&row[2]));
    }
}

#[test]
fn generate_adds_to_the_chains_of_a_fit() {
    let folder = Folder::new();
    folder.run(&format!("{SAMPLE} --chains 2 --output fit"));
    folder.write("wait.stan", "parameters { real<lower=0> rate; } generated quantities { real wait = 1 / rate; }");
    folder.run("generate wait.stan --fit fit --output more");
    let ((_, earlier), (header, rows)) = (table(&folder, "fit/chain-2.csv"), table(&folder, "more/chain-2.csv"));
    assert!(header.ends_with("energy__,rate,wait") && rows.len() == 20);
    for (earlier, row) in earlier.iter().zip(rows) {
        assert_eq!(row[..7], earlier[..7]);
        assert_abs_diff_eq!(row[8] * earlier[7], 1.0, epsilon = 1e-12);
    }
    folder.write("g.stan", GAMMA);
    folder.refuse("generate g.stan --fit fit", "nothing to generate");
    folder.write("other.stan", "parameters { real mu; } generated quantities { real twice = 2 * mu; }");
    folder.refuse("generate other.stan --fit fit", "no column mu");
}
