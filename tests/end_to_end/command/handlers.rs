//! `--handler`, `trace` and `predict`.

use expect_test::expect;

use super::Folder;
use crate::support::mentions;

fn folder() -> Folder {
    let folder = Folder::new();
    let model = "model { rate ~ exponential(1); wait ~ exponential(rate); y ~ exponential(wait); }";
    folder.write("m.stan", format!("data {{ real y; }} parameters {{ real<lower=0> rate, wait; }} {model}"));
    folder
}

#[test]
fn handlers_take_values_or_files_in_order() {
    let folder = folder();
    folder.write("rate.json", r#"{"rate": 1}"#);
    let handlers = "--handler substitute:rate=5 --handler condition:rate.json --handler scale:y=3";
    let output = folder.run(&format!("trace m.stan --data d.json --at at.json {handlers}"))
        + &folder.run(&format!("log-density m.stan --data d.json --at at.json {handlers} --handler block:y,rate"));
    expect![[r#"
        {"values": {"rate":1.0,"wait":1.0,"y":2.0}, "sites": [{"log_densities":[-1.0],"name":"rate","role":"conditioned"},{"log_densities":[-1.0],"name":"wait","role":"latent"},{"log_densities":[-6.0],"name":"y","role":"observed"}]}
        {"lp": -1.0, "grad": [0.0]}
    "#]].assert_eq(&output);
    folder.refuse("inspect m.stan --data d.json --handler fix:rate=1", "kinds condition");
    folder.refuse("inspect m.stan --data d.json --handler do:rate=[", "not JSON");
    folder.refuse("inspect m.stan --data d.json --handler mask:y", "mask:y=1");
    folder.refuse("inspect m.stan --data d.json --handler do:rate=-1", "rate -1 m.stan:1:");
}

#[test]
fn predict_writes_the_observed_variables_from_a_fit_or_the_prior() {
    let folder = folder();
    folder.run("sample m.stan --data d.json --handler substitute:rate=2 --chains 1 --draws 50 --output fit");
    folder.run("predict m.stan --data d.json --fit fit --output posterior");
    let said = folder.run("predict m.stan --data d.json --prior --chains 2 --draws 30 --output prior");
    assert!(mentions(&said, "exact"), "{said}");
    for (file, rows) in [("posterior/chain-1.csv", 50), ("prior/chain-2.csv", 30)] {
        let text = folder.read(file);
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
        assert!(lines[0].ends_with(",rate,wait,y") && lines.len() == rows + 1, "{text}");
    }
    folder.refuse("predict m.stan --data d.json", "--fit --prior");
}
