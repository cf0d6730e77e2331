//! Stan CSV.

use std::io::{Cursor, Write};
use std::ops::ControlFlow;
use std::time::Duration;

use expect_test::expect;
use stanlift_sampler::{
    Adaptation, ChainDraws, ChainError, CsvHeader, CsvWriter, Draw, Error, Model, Settings, Sink, Stats, sample_into,
};

use crate::densities::{brief, model, standard_normal};

fn header(settings: &Settings) -> CsvHeader {
    CsvHeader {
        model_name: "two\nlines".into(),
        method: "sample",
        arguments: settings.arguments(2),
        data_file: "a\r\u{2028}b.json".into(),
        output_file: "\"c\".csv".into(),
        ..CsvHeader::default()
    }
}

fn writer<W: Write>(out: W, settings: &Settings) -> CsvWriter<W> {
    CsvWriter::new(out, &header(settings), &Stats::COLUMNS, model(2, standard_normal).columns()).unwrap()
}

#[test]
fn a_file_has_stans_layout() {
    let settings = Settings { target_accept: Some(0.9), ..brief() };
    let mut writer = writer(Vec::new(), &settings);
    writer.adapted(&Adaptation { step_size: 0.25, inverse_metric: vec![1.0, 0.04], directions: Vec::new() }).unwrap();
    let stats = Stats { log_density: -1.5, tree_depth: 3, leapfrog_steps: 7, divergent: true, ..Stats::default() };
    for values in [[0.1 + 0.2, -1e-300, 2147483647.0], [f64::NAN, f64::INFINITY, f64::NEG_INFINITY]] {
        writer.draw(&Draw { stats, values: &values, rejection: None }).unwrap();
    }
    let phases = [("Warm-up", Duration::from_millis(1500)), ("Sampling", Duration::from_micros(250))];
    let text = String::from_utf8(writer.finish(&phases).unwrap());
    expect![[r#"
        # stan_version_major = 2
        # stan_version_minor = 39
        # stan_version_patch = 0
        # model = two lines
        # method = sample
        #   sample
        #     num_samples = 20
        #     num_warmup = 30
        #     save_warmup = false
        #     thin = 1
        #     adapt
        #       engaged = true
        #       delta = 0.9
        #     algorithm = hmc
        #       hmc
        #         engine = nuts
        #           nuts
        #             max_depth = 10
        #         metric = diag_e
        #     num_chains = 1
        # id = 1
        # data
        #   file = a  b.json
        # random
        #   seed = 0
        # output
        #   file = "c".csv
        # stanlift_version = VERSION
        lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,x.1,x.2,tick
        # Adaptation terminated
        # Step size = 0.25
        # Diagonal elements of inverse mass matrix:
        # 1, 0.04
        -1.5,0,0,3,7,1,0,0.30000000000000004,-1e-300,2147483647
        -1.5,0,0,3,7,1,0,NaN,inf,-inf
        #
        #  Elapsed Time: 1.500000 seconds (Warm-up)
        #                0.000250 seconds (Sampling)
        #                1.500250 seconds (Total)
        #
    "#]]
    .assert_eq(&text.unwrap().replace(env!("CARGO_PKG_VERSION"), "VERSION").replace("# \n", "#\n"));
}

#[test]
fn streamed_numbers_read_back_exactly() {
    let (model, settings) = (model(2, standard_normal), Settings { chains: 1, ..brief() });
    let mut bytes = Vec::new();
    let mut sinks = [(ChainDraws::default(), writer(&mut bytes, &settings))];
    sample_into(&model, &settings, &mut sinks, |_| ControlFlow::Continue(())).unwrap();
    let [(kept, _)] = sinks;
    let lines = str::from_utf8(&bytes).unwrap().lines().filter(|line| !line.starts_with('#')).skip(1);
    let read: Vec<Vec<f64>> = lines.map(|line| line.split(',').skip(7).map(|x| x.parse().unwrap()).collect()).collect();
    assert_eq!(read, kept.rows().collect::<Vec<_>>());
}

#[test]
fn a_full_destination_fails_the_chain() {
    let (model, settings) = (model(2, standard_normal), Settings { chains: 1, ..brief() });
    let writer = writer(Cursor::new([0; 1500]), &settings);
    let outcome = sample_into(&model, &settings, &mut [writer], |_| ControlFlow::Continue(()));
    assert!(matches!(outcome, Err(Error::Chain { chain: 0, cause: ChainError::Output(_) })));
}
