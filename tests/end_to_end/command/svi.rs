//! `svi`

use std::fs;

use super::Folder;
use super::algorithms::{arguments, table};
use crate::support::mentions;

const SVI: &str = "svi m.stan --data d.json";

fn store(folder: &Folder, name: &str) -> Vec<u8> {
    fs::read(folder.0.path().join(name).join("svi.safetensors")).unwrap()
}

#[test]
fn the_file_is_that_of_cmdstans_variational_method() {
    let folder = Folder::new();
    assert!(mentions(&folder.run(&format!("{SVI} --guide full-rank --draws 7 --output fit")), "mean sd rate"));
    assert_eq!(folder.list("fit"), "svi.csv svi.safetensors svi_config.json");
    let (header, rows) = table(&folder, "fit/svi.csv");
    assert_eq!((header.as_str(), rows.len()), ("lp__,log_p__,log_g__,rate,z.1,z.2", 8));
    assert_eq!(rows[0][..3], [0.0; 3]);
    assert!((rows[0][3].ln() - rows[1..].iter().map(|row| row[3].ln() / 7.0).sum::<f64>()).abs() < 1e-12);
    assert!(rows[1..].iter().all(|row| (row[1] - 2.0 * (row[3].ln() - row[3])).abs() < 1e-12));
    assert!(folder.read("fit/svi.csv").contains("\n# Stepsize adaptation complete.\n# eta = 0.00"));
    assert_eq!(arguments(&folder, "fit/svi", "variational")["algorithm"]["value"], "full-rank");
    assert!(mentions(&folder.run("summary fit"), "rate"));
}

#[test]
fn a_run_resumed_in_its_own_folder_equals_an_unbroken_one() {
    let folder = Folder::new();
    folder.run(&format!("{SVI} --steps 900 --draws 5 --output whole"));
    folder.run(&format!("{SVI} --steps 500 --draws 0 --output parts"));
    assert_eq!(folder.list("parts"), "svi.safetensors");
    let again = format!("{SVI} --steps 900 --draws 5 --resume parts --output parts");
    folder.refuse(&again, "already holds results");
    folder.refuse(&format!("{again} --force --guide iaf"), "resume from parts/svi.safetensors `normal`, not `iaf`");
    folder.refuse(&format!("{SVI} --resume d.json"), "resume from d.json not a safetensors file");
    folder.run(&format!("{again} --force"));
    assert!(store(&folder, "parts") == store(&folder, "whole"));
    assert_eq!(table(&folder, "parts/svi.csv"), table(&folder, "whole/svi.csv"));
}

#[test]
fn a_failure_writes_nothing() {
    let folder = Folder::new();
    folder.write("flat.stan", "parameters { real x; }");
    folder.refuse("svi flat.stan --output fit", "improper");
    folder.refuse(&format!("{SVI} --step-size 0 --output fit"), "step size positive");
    assert_eq!(folder.list(""), "at.json d.json flat.stan m.stan");
}

#[cfg(unix)]
#[test]
fn an_interrupt_keeps_the_store() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let folder = Folder::new();
    folder.write("p.stan", "parameters { real x; } model { print(x); x ~ std_normal(); }");
    let mut command = folder.command("svi p.stan --search 0 --steps 1000000000 --output fit");
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    lines.nth(50).unwrap();
    Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap();
    assert!(mentions(&lines.collect::<String>(), "--resume fit interrupted"));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    folder.run("svi p.stan --resume fit --draws 1 --output more");
}
