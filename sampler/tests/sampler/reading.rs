//! Reading Stan CSV.

use expect_test::expect;
use stanlift_sampler::{CsvFile, Draws};

/// As CmdStan writes a chain, with two rows of warmup.
const CHAIN: &str = "\
# method = sample (Default)
#     num_warmup = 3
#     save_warmup = true
#     thin = 2
#             max_depth = 4
#         metric = dense_e
lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,mu,z.1.2
-90,0.1,1,1,1,1,99,50,50
-80,0.1,1,1,1,1,99,60,60
# Adaptation terminated
# Step size = 0.25
# Elements of inverse mass matrix:
# 2, 0.5
# 0.5, 3
-1.5,0.9,0.25,4,15,0,2.5,0.125,inf
-2.5,0.8,0.25,2,3,1,3.5,-1e-05,7.25
# 
#  Elapsed Time: 0.01 seconds (Warm-up)
";

fn read(text: &str) -> Draws {
    Draws::from_csv([CsvFile::parse("a.csv", text).unwrap()]).unwrap()
}

fn mu(text: &str) -> Vec<Vec<f64>> {
    read(text).by_chain("mu").unwrap()
}

#[test]
fn a_chain_is_read_without_its_warmup() {
    let draws = read(CHAIN);
    assert_eq!(draws.columns(), ["mu", "z.1.2"]);
    assert_eq!(draws.get("z[1,2]").unwrap(), [f64::INFINITY, 7.25]);
    let chain = &draws.chains()[0];
    assert_eq!(chain.stats()[1].values(), [-2.5, 0.8, 0.25, 2.0, 3.0, 1.0, 3.5]);
    assert_eq!([0, 1].map(|draw| chain.stats()[draw].hit_max_depth), [true, false]);
    assert_eq!((chain.adaptation().step_size, &chain.adaptation().inverse_metric[..]), (0.25, &[2.0, 3.0][..]));
}

#[test]
fn either_comment_marks_the_warmup() {
    for comment in ["# Adaptation terminated\n", "#     save_warmup = true\n"] {
        assert_eq!(mu(&CHAIN.replace(comment, "")), [[0.125, -1e-5]]);
    }
    assert_eq!(mu("# method = variational\nlp__,mu\n0,1\n0,2\n"), [[2.0]]);
}

#[test]
fn files_are_read_as_people_save_them() {
    let padded: String = CHAIN.lines().map(|line| format!("{line},,\n,,\n")).collect();
    let quoted: String = CHAIN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\", \""))).collect();
    let decimal_commas = CHAIN.replace(',', ";").replace("0.125", "0,125");
    let endings = ["\r\n", "\r", "\n\n"].map(|ending| CHAIN.replace('\n', ending));
    let others = [format!("\u{feff}{CHAIN}"), CHAIN.replace(',', "\t"), CHAIN.replace("z.1.2", "\"z[1,2]\"")];
    for text in [padded, quoted, decimal_commas].into_iter().chain(endings).chain(others) {
        assert_eq!(read(&text), read(CHAIN), "{text}");
    }
}

#[test]
fn one_file_may_hold_several_chains() {
    assert_eq!(mu(&CHAIN.repeat(2)), [[0.125, -1e-5]; 2]);
    assert_eq!(mu("\"\",mu,.chain,.draw\n\"1\",5,1,1\n\"2\",6,1,2\n\"3\",7,2,3\n"), [vec![5.0, 6.0], vec![7.0]]);
}

#[test]
fn a_file_that_is_cut_anywhere_gives_only_whole_draws() {
    let whole = read(CHAIN).get("z.1.2").unwrap();
    let first_row = CHAIN.find("-90").unwrap();
    for length in first_row..CHAIN.len() {
        assert!(whole.starts_with(&read(&CHAIN[..length]).get("z.1.2").unwrap()), "{length}");
    }
    let cut = CsvFile::parse("a.csv", &CHAIN[..CHAIN.find("7.25").unwrap() + 3]).unwrap();
    assert_eq!(cut.cut_line(), Some(16));
    assert_eq!(mu("mu\n1\n2"), [[1.0, 2.0]]);
}

#[test]
fn errors_name_the_file_and_line() {
    let texts =
        ["# empty\n", "1,2\n", "a,a\n", "a,b\n1\n", "a,b\n1,2,3\n", "a,b.1\n1,2x\n", "a,b\n#N/A,2\n", "a,b\n1,\n"];
    let mut errors = texts.map(|text| CsvFile::parse("a.csv", text).unwrap_err().to_string()).to_vec();
    for header in ["a,c.2\n", "b,a\n"] {
        let files = [("a.csv", "a,b\n"), ("b.csv", header)].map(|(name, text)| CsvFile::parse(name, text).unwrap());
        errors.push(Draws::from_csv(files).unwrap_err().to_string());
    }
    expect![[r#"
        a.csv: no line names the columns, so this is not Stan CSV
        a.csv, line 1: expected the names of the columns, but found `1`; anything above them must begin with `#`
        a.csv, line 1: two columns are called a
        a.csv, line 2: the number of values is 1, but the header names 2
        a.csv, line 2: the number of values is 3, but the header names 2
        a.csv, line 2: b[1] is `2x`, which is not a number
        a.csv, line 2: a is `#N/A`, which is not a number
        a.csv, line 2: b is ``, which is not a number
        b.csv: these are not draws of the same model as those in a.csv: only one of the two has b
        b.csv: the columns are in another order than in a.csv"#]]
    .assert_eq(&errors.join("\n"));
}
