//! Diagnostics, the table and the warnings, on series made here.

use approx::assert_relative_eq;
use expect_test::expect;
use stanlift_sampler::{ChainDraws, Draw, Draws, Sink, Stats, Summary};

/// A column's values in each chain.
pub type Series = Vec<Vec<f64>>;

/// An autoregression on noise from the MINSTD generator, with each chain `shift` above the one before.
pub fn series(chains: usize, draws: usize, memory: f64, shift: f64) -> Series {
    const MODULUS: u64 = 2_147_483_647;
    let mut state = 1;
    let chain = |chain| {
        let mut x = 0.0;
        let draw = |_| {
            state = state * 48271 % MODULUS;
            x = memory * x + state as f64 / MODULUS as f64 - 0.5;
            x + shift * chain as f64
        };
        (0..draws).map(draw).collect()
    };
    (0..chains).map(chain).collect()
}

pub fn mapped(series: &Series, f: impl Fn(f64) -> f64) -> Series {
    series.iter().map(|chain| chain.iter().copied().map(&f).collect()).collect()
}

/// Makes a fit from named columns, and from each row's statistics.
pub fn fit(columns: &[(impl ToString, Series)], stats: impl Fn(&[f64]) -> Stats) -> Draws {
    let chain = |(chain, first): (usize, &Vec<f64>)| {
        let mut sink = ChainDraws::default();
        for draw in 0..first.len() {
            let values: Vec<f64> = columns.iter().map(|(_, series)| series[chain][draw]).collect();
            sink.draw(&Draw { stats: stats(&values), values: &values, rejection: None }).unwrap();
        }
        sink
    };
    let names = columns.iter().map(|(name, _)| name.to_string()).collect();
    Draws::new(names, columns[0].1.iter().enumerate().map(chain).collect())
}

/// `expected` holds ArviZ 0.23's mean, sd, three quantiles, MCSE, bulk ESS, tail ESS and R-hat.
#[track_caller]
fn check(series: Series, expected: [f64; 9]) {
    let summary = fit(&[("x", series)], |_| Stats::default()).summary();
    let x = summary.get("x").unwrap();
    let found = [x.mean, x.sd, x.q5, x.median, x.q95, x.mcse, x.ess_bulk, x.ess_tail, x.r_hat];
    assert_relative_eq!(found[..], expected[..], max_relative = 1e-6);
}

#[test]
fn diagnostics_match_arviz() {
    check(
        series(4, 500, 0.0, 0.0),
        [-0.0008286833, 0.2936718, -0.4534724, 0.004241242, 0.45365, 0.006406726, 2096.25, 1979.275, 0.9992012],
    );
    check(
        series(4, 501, 0.6, 0.1),
        [0.1481148, 0.3781756, -0.4611564, 0.1362857, 0.7687951, 0.04569882, 66.12491, 440.3854, 1.061201],
    );
    check(
        series(3, 400, -0.7, 0.0),
        [-0.002892491, 0.4163091, -0.6851303, -0.007369599, 0.6705679, 0.006848693, 3695.017, 949.4527, 0.9990547],
    );
    check(
        series(2, 2000, 0.99, 0.0),
        [0.5433641, 1.914495, -2.539253, 0.4836199, 3.601359, 0.5835218, 11.54932, 31.27216, 1.144832],
    );
    check(
        series(4, 200, 0.3, 1.0),
        [1.497276, 1.161575, -0.328834, 1.503037, 3.301572, 0.5508555, 4.803248, 37.62636, 2.807677],
    );
    check(
        series(2, 9, 0.5, 0.0),
        [0.05061874, 0.3674168, -0.5247243, 0.02578318, 0.6228467, 0.08370744, 19.26592, 19.26592, 1.287515],
    );
    check(
        mapped(&series(4, 300, 0.9, 0.0), f64::floor),
        [-0.5291667, 0.7288749, -2.0, -1.0, 1.0, 0.08921035, 68.10651, 196.1245, 1.06437],
    );
}

#[test]
fn degenerate_columns_are_summarised() {
    let noise = series(2, 100, 0.0, 0.0);
    let columns = [
        ("constant", mapped(&noise, |_| 0.1)),
        ("zero", mapped(&noise, |_| 0.0)),
        ("missing", mapped(&noise, |x| if x > 0.4 { f64::NAN } else { x })),
        ("unbounded", mapped(&noise, |x| if x > 0.4 { f64::INFINITY } else { x })),
        ("infinite", mapped(&noise, |_| f64::NEG_INFINITY)),
        ("rare", mapped(&noise, |x| f64::from(x > 0.48))),
        ("tiny", mapped(&noise, |x| x * 1e-12)),
        ("huge", mapped(&noise, |x| x * 1e300)),
    ];
    expect![[r#"
                        mean       mcse         sd          5%        50%        95%  ess_bulk  ess_tail  r_hat
        constant       0.100          0      0.000       0.100      0.100      0.100       200       200      -
        zero               0          0          0           0          0          0       200       200      -
        missing            -          -          -           -          -          -         -         -      -
        unbounded        inf          -          -     -0.4394     0.0337        inf       213       185  1.007
        infinite        -inf          -          -        -inf       -inf       -inf       200       200      -
        rare            0.03      0.012       0.17        0.00       0.00       0.00       220       220  1.001
        tiny       6.144e-15  1.978e-14  2.968e-13  -4.394e-13  3.367e-14  4.646e-13       210       185  1.004
        huge       6.144e297          -        inf  -4.394e299  3.367e298  4.646e299       210       185  1.004
    "#]]
    .assert_eq(&fit(&columns, |_| Stats::default()).summary().to_string());
}

#[test]
fn uneven_chains_are_cut_to_the_shortest() {
    let summarise = |series| fit(&[("x", series)], |_| Stats::default()).summary();
    let mut uneven = series(3, 100, 0.5, 0.0);
    uneven[1].truncate(60);
    uneven[2].clear();
    let even = vec![uneven[0][..60].to_vec(), uneven[1].clone()];
    assert_eq!(summarise(uneven).rows(), summarise(even).rows());
}

#[test]
fn a_wide_fit_is_abridged() {
    let noise = series(2, 20, 0.0, 0.0);
    let names = (1..=200).map(|i| format!("theta.{i}.2")).chain(["sigma".to_owned()]);
    let columns: Vec<_> = names.zip(0..).map(|(name, i)| (name, mapped(&noise, |x| x + f64::from(i)))).collect();
    let draws = fit(&columns, |_| Stats::default());
    let summary = Summary::in_parallel(&draws, 3).unwrap();
    assert_eq!(summary.rows(), draws.summary().rows());
    assert_eq!(format!("{summary:#}").lines().count(), 202);
    expect![[r#"
                       mean   mcse    sd      5%     50%     95%  ess_bulk  ess_tail  r_hat
        theta[1,2]     0.08  0.048  0.29   -0.41    0.09    0.47        36        17  1.010
        theta[2,2]     1.08  0.048  0.29    0.59    1.09    1.47        36        17  1.010
        theta[3,2]     2.08  0.048  0.29    1.59    2.09    2.47        36        17  1.010
        theta[4,2]     3.08  0.048  0.29    2.59    3.09    3.47        36        17  1.010
        theta[5,2]     4.08  0.048  0.29    3.59    4.09    4.47        36        17  1.010
        theta[6,2]     5.08  0.048  0.29    4.59    5.09    5.47        36        17  1.010
        theta[7,2]     6.08  0.048  0.29    5.59    6.09    6.47        36        17  1.010
        theta[8,2]     7.08  0.048  0.29    6.59    7.09    7.47        36        17  1.010
        theta[9,2]     8.08  0.048  0.29    7.59    8.09    8.47        36        17  1.010
        theta[10,2]    9.08  0.048  0.29    8.59    9.09    9.47        36        17  1.010
        theta[11,2]   10.08  0.048  0.29    9.59   10.09   10.47        36        17  1.010
        theta[12,2]   11.08  0.048  0.29   10.59   11.09   11.47        36        17  1.010
        ... 188 more of theta
        sigma        200.08  0.048  0.29  199.59  200.09  200.47        36        17  1.010
    "#]]
    .assert_eq(&summary.to_string());
}

#[test]
fn warnings_name_the_columns_at_fault() {
    let columns =
        [("fine", series(2, 600, -0.5, 0.0)), ("tau", series(2, 600, 0.97, 0.0)), ("mu.2", series(2, 600, 0.0, 0.3))];
    let stats = |row: &[f64]| Stats {
        leapfrog_steps: 1,
        divergent: row[1] < -1.8,
        energy: row[1],
        tree_depth: 10,
        hit_max_depth: row[0] > 0.7,
        ..Stats::default()
    };
    expect![[r#"
                mean    mcse    sd     5%    50%   95%  ess_bulk  ess_tail  r_hat
        lp__       0       0     0      0      0     0      1200      1200      -
        fine   -0.00  0.0061  0.34  -0.55  -0.00  0.55      3209      1089  1.000
        tau     -0.1    0.21   1.1   -2.0   -0.1   1.9        30        72  1.101
        mu[2]   0.15    0.11  0.33  -0.39   0.14  0.69         9        83  1.171

        warning: 81 of 1200 draws ended in a divergence, so the estimates may be biased. Divergences gather at extreme values of tau. Raise the target acceptance rate; if they remain, reparameterise the model.

        warning: The chains have not mixed: R-hat is above 1.01 for mu[2] (1.171) and tau (1.101). Run them for longer; if they still disagree, the posterior may have several modes.

        warning: The effective sample size is below 200 for mu[2] (9) and tau (30), so those means or intervals are imprecise. Take more draws.

        warning: E-BFMI is below 0.3 in chain 1 (0.06) and chain 2 (0.07), so the tails may be poorly explored. The energy moves with tau. Reparameterise the model, or use priors with lighter tails.

        warning: 11 of 1200 draws reached the maximum tree depth of 10, which slows mixing but adds no bias. Raise the limit, or centre and scale the predictors.
    "#]].assert_eq(&fit(&columns, stats).summary().to_string());
}

#[test]
fn quantiles_are_exact_whatever_the_tails() {
    let noise = series(2, 1001, 0.0, 0.0);
    let shapes: [fn(f64) -> f64; 4] =
        [|x| (x * 1400.0).exp(), |x| 1e9 + x * 1e-6, |x| x.powi(-9), |x| f64::from(x > 0.3)];
    for shape in shapes {
        let column = mapped(&noise, shape);
        let mut sorted = column[0].clone();
        sorted.sort_by(f64::total_cmp);
        let summary = fit(&[("x", column[..1].to_vec())], |_| Stats::default()).summary();
        let x = summary.get("x").unwrap();
        assert_eq!([x.q5, x.median, x.q95], [sorted[50], sorted[500], sorted[950]]);
    }
}

#[test]
fn e_bfmi_matches_arviz() {
    let summary = fit(&[("x", series(2, 100, 0.8, 0.0))], |row| Stats { energy: row[0], ..Stats::default() }).summary();
    let found: Vec<f64> = summary.chains().iter().map(|chain| chain.e_bfmi).collect();
    assert_relative_eq!(found[..], [0.291_296_665_225_121_9, 0.467_957_777_025_693_8], max_relative = 1e-12);
}

#[test]
fn a_diagnosis_says_what_was_and_was_not_judged() {
    let noise = series(2, 600, 0.0, 0.0);
    let columns = [("x", noise.clone()), ("gap", mapped(&noise, |_| f64::NAN)), ("path__", series(2, 600, 0.0, 9.0))];
    let diagnosis = |accept_stat, step_size| {
        let stats = |row: &[f64]| Stats { accept_stat, step_size, energy: row[0] * step_size, ..Stats::default() };
        fit(&columns, stats).summary().diagnosis().to_string()
    };
    expect![[r#"
                 draws  step size  accept  gradients  divergent  max depth  E-BFMI
        chain 1    600      0.500    0.90        0.0          0          0    1.95
        chain 2    600      0.500    0.90        0.0          0          0    2.11

        The highest R-hat is 1.000, for x; it should be at most 1.01.
        The lowest bulk ESS is 1200, for lp__; it should be at least 200.
        The lowest tail ESS is 1112, for x; it should be at least 200.
        The lowest E-BFMI is 1.95; it should be at least 0.3.
        There are no diagnostics for gap, because of NaN.

        No problems were found.
    "#]]
    .assert_eq(&diagnosis(0.9, 0.5));
    assert!(diagnosis(0.01, 0.5).contains("Almost no proposal was accepted in chain 1 and chain 2"));
    assert!(diagnosis(0.0, 0.0).contains("Mixing is not judged"));
}

#[test]
fn variables_and_elements_are_selected() {
    let columns = ["a.1.1", "a.2.1", "ab", "b.1", "b.2"].map(|name| (name, series(2, 5, 0.0, name.len() as f64)));
    let draws = fit(&columns, |_| Stats::default());
    let selected = draws.select(&["b", "a[2, 1]"]).unwrap();
    assert_eq!(selected.columns(), ["a.2.1", "b.1", "b.2"]);
    assert_eq!(selected.get("b[2]"), draws.get("b[2]"));
    assert_eq!(draws.select(&["b[3]"]).unwrap_err().0, "b[3]");
}
