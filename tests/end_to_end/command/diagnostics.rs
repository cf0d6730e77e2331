//! The commands that examine a fit.

use super::Folder;

const MODEL: &str = "data { vector[3] y; } parameters { real mu; } model { y ~ normal(mu, 2); }";
const LOG_LIK: &str = "generated quantities { vector[3] log_lik = -square(y - mu) / 8 - log(8 * pi()) / 2; }";

/// A folder with a fit of the model in `plain`, and one with `log_lik` in `full`. Also gives the first's summary.
fn fitted() -> (Folder, String) {
    let folder = Folder::new();
    folder.write("m.stan", MODEL);
    folder.write("full.stan", format!("{MODEL} {LOG_LIK}"));
    folder.write("d.json", r#"{"y": [1, 2, 4]}"#);
    folder.run("sample full.stan --data d.json --output full --draws 200");
    let summary = folder.run("sample m.stan --data d.json --output plain --draws 200");
    (folder, summary)
}

#[test]
fn a_fit_is_examined_from_its_files() {
    let (folder, summary) = fitted();
    assert_eq!(folder.run("summary plain"), summary);
    let csv = folder.run("summary full/chain-1.csv full/chain-2.csv --csv --variable log_lik[2]");
    assert_eq!(
        csv.lines().filter_map(|line| line.split(',').next()).collect::<Vec<_>>(),
        ["name", "\"lp__\"", "\"log_lik[2]\""]
    );
    assert!(folder.run("diagnose plain").contains("chain 4    200"));
    folder.run("report plain --title A<B");
    assert!(folder.read("plain/report.html").contains("<h1>A&lt;B</h1>"));

    folder.refuse("summary plain full", "full chain-1.csv same model log_lik[1]");
    folder.refuse("summary plain --variable nu", "no variable nu");
    folder.refuse("diagnose absent.csv", "could not read absent.csv");
    folder.refuse("diagnose d.json", "d.json, line 1");
    folder.refuse("diagnose .", "no .csv file");
    folder.refuse("report plain --output plain/chain-1.csv", "HTML chain-1.csv");
}

#[test]
fn loo_is_the_same_from_log_lik_and_from_the_program() {
    let (folder, _) = fitted();
    let (given, found) = (folder.run("loo full"), folder.run("loo plain --model m.stan --data d.json"));
    assert_eq!(given.replace("log_lik", "y at line 1 (3)"), found);
    assert_eq!(folder.run("loo full --csv").lines().count(), 4);
    folder.refuse("loo plain", "log_lik --model");
    folder.refuse("loo full --variable ll", "no variable ll");
}
