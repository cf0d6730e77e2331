//! Distributions of one number. Expected values are mpmath's sums and integrals of textbook densities.

use std::f64::consts::LN_2;

use approx::assert_relative_eq;
use stanlift::Backend;

use crate::support::{
    With, check_failures, check_gradients, check_identities, check_rejections, check_scalars, model, ok,
};

/// A distribution, a variate and parameters, with the log density there and the distribution function if Stan has it.
const EXAMPLES: &[(&str, &str, &str, f64, Option<f64>)] = &[
    ("normal", "$0.7", "$0.2, $1.3", -1.255_267_294_714, Some(0.649_738_802_948_1)),
    ("std_normal", "$0.7", "", -1.163_938_533_205, Some(0.758_036_347_776_9)),
    ("exp_mod_normal", "$0.7", "$0.2, $1.3, $0.8", -1.444_491_489_576, Some(0.354_906_319_975_1)),
    ("skew_normal", "$0.7", "$0.2, $1.3, $1.8", -0.842_326_281_211_2, Some(0.350_464_649_182_2)),
    ("student_t", "$0.7", "$3.5, $0.2, $1.3", -1.344_980_293_895, Some(0.638_635_859_215_4)),
    ("cauchy", "$0.7", "$0.2, $1.3", -1.545_053_594_457, Some(0.616_875_061_252_3)),
    ("double_exponential", "$0.7", "$0.2, $1.3", -1.340_126_829_643, Some(0.659_643_800_838_3)),
    ("skew_double_exponential", "$0.7", "$0.2, $1.3, $0.3", -1.360_634_062_941, Some(0.444_254_139_527_4)),
    ("logistic", "$0.7", "$0.2, $1.3", -1.685_415_149_391, Some(0.594_985_793_522_8)),
    ("gumbel", "$0.7", "$0.2, $1.3", -1.327_692_047_406, Some(0.506_256_207_796)),
    ("lognormal", "$0.7", "$0.2, $1.3", -0.916_310_396_103, Some(0.334_248_573_919_8)),
    ("loglogistic", "$0.7", "$1.2, $2.3", -0.558_575_683_525_8, Some(0.224_489_610_550_5)),
    ("exponential", "$0.7", "$1.3", -0.647_635_735_532_5, Some(0.597_475_775_966_4)),
    ("gamma", "$0.7", "$2.2, $1.3", -0.857_756_017_688_6, Some(0.183_333_431_763_3)),
    ("inv_gamma", "$0.7", "$2.2, $1.3", -0.235_529_121_501_1, Some(0.505_934_876_396_8)),
    ("chi_square", "$1.7", "$3.5", -1.580_635_256_663, Some(0.278_709_206_184_2)),
    ("inv_chi_square", "$0.7", "$3.5", -0.862_036_063_413_6, Some(0.777_415_732_618_1)),
    ("scaled_inv_chi_square", "$1.7", "$3.5, $1.3", -1.216_929_897_23, Some(0.402_542_283_619_9)),
    ("weibull", "$0.7", "$2.2, $1.3", -0.472_931_058_882_6, Some(0.225_995_123_242_4)),
    ("frechet", "$1.7", "$2.2, $1.3", -0.886_578_748_972_3, Some(0.574_516_140_187_9)),
    ("rayleigh", "$0.7", "$1.3", -1.026_373_887_075, Some(0.134_952_114_135_1)),
    ("pareto", "$1.7", "$1.2, $2.3", -0.498_824_524_944, Some(0.551_167_448_272_6)),
    ("pareto_type_2", "$0.7", "$0.2, $1.3, $2.2", -0.515_258_585_494, Some(0.511_262_273_958_4)),
    ("uniform", "$0.7", "$0.2, $1.3", -0.095_310_179_804_32, Some(0.454_545_454_545_5)),
    ("beta", "$0.7", "$2.2, $1.3", 0.422_999_171_04, Some(0.567_050_294_863_2)),
    ("beta_proportion", "$0.7", "$0.4, $3.5", -0.191_891_284_359_1, Some(0.875_927_875_185_4)),
    ("von_mises", "$0.7", "$0.2, $8.5", -0.905_157_203_789_2, Some(0.922_100_977_108_3)),
    ("bernoulli", "0", "$0.3", -0.356_674_943_938_7, Some(0.7)),
    ("bernoulli_logit", "1", "$0.3", -0.554_355_244_468_5, None),
    ("binomial", "3", "9, $0.3", -1.321_151_277_767, Some(0.729_659_098)),
    ("binomial_logit", "3", "9, $0.3", -2.358_380_401_373, None),
    ("beta_binomial", "3", "9, $1.3, $2.2", -1.979_379_615_751, Some(0.560_670_665_471_2)),
    ("hypergeometric", "3", "6, 7, 9", -1.002_031_460_662, None),
    ("discrete_range", "3", "-2, 9", -2.484_906_649_788, Some(0.5)),
    ("poisson", "3", "$2.2", -1.626_387_388_135, Some(0.819_352_421_703_3)),
    ("poisson_log", "3", "$1.3", -1.561_056_136_847, None),
    ("neg_binomial", "3", "$3.5, $1.3", -1.825_805_385_16, Some(0.705_517_381_175_1)),
    ("neg_binomial_2", "3", "$3.5, $1.3", -2.148_249_611_089, Some(0.618_689_020_977_7)),
    ("neg_binomial_2_log", "3", "$1.3, $2.2", -1.973_081_585_367, None),
    ("beta_neg_binomial", "3", "$3.5, $4.2, $2.2", -2.316_401_461_744, Some(0.778_491_220_274_6)),
    ("yule_simon", "3", "$1.3", -2.529_935_169_08, Some(0.816_159_573_490_2)),
];

/// Places where a plain formula cancels, underflows or has no derivative.
const EXTREMES: &[(&str, f64)] = &[
    ("normal_lcdf($-50.0 | $0.0, $1.0)", -1_254.831_361_139),
    ("normal_lccdf($50.0 | $0.0, $1.0)", -1_254.831_361_139),
    ("normal_lcdf($9.0 | $0.0, $1.0)", -1.128_588_405_954e-19),
    ("student_t_lccdf($1e6 | $30.0, $0.0, $1.0)", -366.075_225_030_6),
    ("student_t_lcdf($0.0 | $3.0, $0.0, $1.0)", -LN_2),
    ("cauchy_lccdf($1e12 | $0.0, $1.0)", -28.775_751_001_78),
    ("gumbel_lccdf($800.0 | $0.0, $1.0)", -800.0),
    ("logistic_lccdf($800.0 | $0.0, $1.0)", -800.0),
    ("exp_mod_normal_lcdf($-20.0 | $0.0, $1.0, $0.5)", -207.635_499_908_2),
    ("skew_normal_lpdf($-20.0 | $0.0, $1.0, $3.0)", -2_005.239_352_033),
    ("skew_normal_lcdf($-3.0 | $0.0, $1.0, $4.0)", -84.081_030_209_9),
    ("skew_normal_lccdf($8.0 | $0.0, $1.0, $-0.5)", -44.911_459_281_45),
    ("skew_normal_lcdf($-0.01 | $0.0, $1.0, $500.0)", -23.184_754_359_16),
    ("skew_normal_lccdf($40.0 | $0.0, $1.0, $2.0)", -803.915_294_833_2),
    ("skew_normal_lcdf($-1.0 | $0.0, $1.0, $3.1)", -10.171_209_205_55),
    ("skew_normal_lcdf($-30.0 | $0.0, $1.0, $0.01)", -454.590_531_602_6),
    ("weibull_lcdf($1e-09 | $40.0, $1.0)", -828.930_633_477_9),
    ("gamma_lcdf($100.0 | $400.0, $1.0)", -258.146_045_901_9),
    ("von_mises_lccdf($2.5 | $-0.3, $30.0)", -59.026_398_649_43),
    ("von_mises_lcdf($-2.0 | $2.5, $3.0)", -1.934_905_929_908),
    ("von_mises_lcdf($-2.0 | $7.0, $3.0)", -6.079_181_229_373),
    ("bernoulli_logit_lpmf(1 | $25.0)", -1.388_794_386_487e-11),
    ("bernoulli_logit_lpmf(0 | $800.0)", -800.0),
    ("binomial_logit_lpmf(9 | 9, $40.0)", -3.823_518_829_762e-17),
    ("poisson_lccdf(150 | $2.0)", -507.358_917_356_5),
    ("neg_binomial_lccdf(200 | $3.0, $2.0)", -211.698_723_327_8),
    ("neg_binomial_2_lcdf(2 | $900.0, $800.0)", -591.607_377_617_1),
    ("neg_binomial_2_lccdf(5 | $2.0, $1e12)", -4.100_547_250_337),
    ("neg_binomial_2_lpmf(5 | $2.0, $1e12)", -3.321_755_839_98),
    ("beta_binomial_lccdf(58 | 60, $1.5, $40.0)", -59.363_501_220_82),
    ("beta_neg_binomial_lccdf(300 | $2.5, $9.0, $1.5)", -34.305_915_249_16),
    ("beta_neg_binomial_lccdf(3 | $2.5, $900.0, $1.5)", -20.951_770_086),
    ("yule_simon_lccdf(500 | $6.0)", -30.750_216_545_5),
];

const WIENER: &[(&str, f64)] = &[
    ("wiener_lpdf($1.1 | $1.4, $0.2, $0.4, $0.6)", -1.503_757_495),
    ("wiener_lcdf_unnorm($1.1, $1.4, $0.2, $0.4, $0.6)", -0.656_013_810_1),
    ("wiener_lccdf_unnorm($1.1, $1.4, $0.2, $0.4, $0.6)", -2.495_160_5),
    ("wiener_lpdf($0.25 | $1.4, $0.2, $0.4, $-0.6)", -4.168_693_51),
    ("wiener_lcdf_unnorm($0.25, $1.4, $0.2, $0.4, $-0.6)", -9.178_643_348),
    ("wiener_lccdf_unnorm($0.25, $1.4, $0.2, $0.4, $-0.6)", -1.516_967_202),
    ("wiener_lpdf($0.5 | $1.4, $0.2, $0.4, $0.0)", -0.475_945_181_1),
    ("wiener_lcdf_unnorm($0.5, $1.4, $0.2, $0.4, $0.0)", -2.081_229_103),
    ("wiener_lccdf_unnorm($0.5, $1.4, $0.2, $0.4, $0.0)", -1.290_172_709),
    ("wiener_lpdf($1.1 | $1.4, $0.2, $0.4, $0.6, $0.8, $0.2, $0.3)", -1.248_223_785),
    ("wiener_lpdf($0.4 | $1.4, $0.2, $0.6, $-0.6, $1.5, $0.1, $0.3)", -0.466_354_730_3),
];

const WIENER_TRIPLE_INTEGRALS: &[(&str, f64)] = &[
    ("wiener_lcdf_unnorm($1.1, $1.4, $0.2, $0.4, $0.6, $0.8, $0.2, $0.3)", -0.739_529_417_7),
    ("wiener_lccdf_unnorm($1.1, $1.4, $0.2, $0.4, $0.6, $0.8, $0.2, $0.3)", -2.325_066_637),
    ("wiener_lcdf_unnorm($0.4, $1.4, $0.2, $0.6, $-0.6, $1.5, $0.1, $0.3)", -2.953_968_974),
    ("wiener_lccdf_unnorm($0.4, $1.4, $0.2, $0.6, $-0.6, $1.5, $0.1, $0.3)", -0.931_186_062),
];

/// Densities of categories and of regressions, each with another way to write it.
const EQUIVALENTS: &[(&str, &str)] = &[
    ("categorical_lpmf({1, 3, 3} | softmax(c))", "c[1] + 2 * c[3] - 3 * log_sum_exp(c)"),
    ("categorical_logit_lpmf({2, 3} | c)", "c[2] + c[3] - 2 * log_sum_exp(c)"),
    ("ordered_logistic_lpmf(1 | $0.3, c)", "log_inv_logit(c[1] - 0.3)"),
    (
        "ordered_logistic_lpmf({2, 4} | b, {c, 2 * c})",
        "log((inv_logit(c[2] - b[1]) - inv_logit(c[1] - b[1])) * inv_logit(b[2] - 2 * c[3]))",
    ),
    (
        "ordered_probit_lpmf({1, 2, 3, 4} | $0.3, c)",
        "log(Phi(c[1] - 0.3) * (Phi(c[2] - 0.3) - Phi(c[1] - 0.3)) * (Phi(c[3] - 0.3) - Phi(c[2] - 0.3)) * Phi(0.3 - c[3]))",
    ),
    ("ordered_probit_lpmf(4 | $-50, c)", "std_normal_lcdf(-50 - c[3])"),
    ("normal_id_glm_lpdf(c | x, $0.2, b, $1.5)", "normal_lpdf(c | 0.2 + x * b, 1.5)"),
    ("bernoulli_logit_glm_lpmf(1 | x, c, b)", "bernoulli_logit_lpmf(1 | c + x * b)"),
    ("binomial_logit_glm_lpmf({0, 2, 5} | 5, x, $0.2, b)", "binomial_logit_lpmf({0, 2, 5} | 5, 0.2 + x * b)"),
    ("poisson_log_glm_lpmf({0, 2, 5} | x[1], c, b)", "poisson_log_lpmf({0, 2, 5} | c + x[1] * b)"),
    ("poisson_log_glm_lpmf(4 | x, c, b)", "poisson_log_lpmf(4 | c + x * b)"),
    ("neg_binomial_2_log_glm_lpmf({0, 2, 5} | x, c, b, $2.5)", "neg_binomial_2_log_lpmf({0, 2, 5} | c + x * b, 2.5)"),
    ("ordered_logistic_glm_lpmf({1, 2, 4} | x, b, c)", "ordered_logistic_lpmf({1, 2, 4} | x * b, c)"),
    ("categorical_logit_glm_lpmf({1, 3} | x[1], c, x')", "categorical_logit_lpmf({1, 3} | c + x * x[1]')"),
    (
        "categorical_logit_glm_lpmf({1, 3} | x[1:2], c, x')",
        "categorical_logit_lpmf(1 | c + x * x[1]') + categorical_logit_lpmf(3 | c + x * x[2]')",
    ),
    (
        "normal_lpdf(c | $0.2, {$1.5, $2, $3})",
        "normal_lpdf(c[1] | 0.2, 1.5) + normal_lpdf(c[2] | 0.2, 2) + normal_lpdf(c[3] | 0.2, 3)",
    ),
    ("normal_cdf(b | $0.2, 1)", "Phi(b[1] - 0.2) * Phi(b[2] - 0.2)"),
];

const OPERANDS: &str = "vector[3] c = [$-0.8, $0.1, $1.2]'; vector[2] b = [$0.4, $-0.7]';
    matrix[3, 2] x = [[$0.5, $1.1], [$-0.3, $0.2], [$0.9, $-1.4]];";

/// Every density and cumulative function at its example, with its value.
pub fn example_calls() -> Vec<(String, f64)> {
    let mut calls = Vec::new();
    for &(name, y, parameters, log_density, cdf) in EXAMPLES {
        let mut values = vec![(if y.starts_with('$') { "lpdf" } else { "lpmf" }, log_density)];
        values.extend(cdf.iter().flat_map(|&p| [("cdf", p), ("lcdf", p.ln()), ("lccdf", (-p).ln_1p())]));
        values.retain(|&(suffix, _)| {
            !matches!((name, suffix), ("beta_proportion", "cdf") | ("loglogistic", "lcdf" | "lccdf"))
        });
        calls.extend(values.into_iter().map(|(suffix, value)| (format!("{name}_{suffix}({y} | {parameters})"), value)));
    }
    calls
}

fn check_with_gradients(tolerance: f64, table: &[(&str, f64)]) {
    With { tolerance, ..With::default() }.check_scalars(table);
    check_gradients(&table.iter().map(|row| row.0).collect::<Vec<_>>());
}

#[test]
fn densities_and_cumulative_functions() {
    let calls = example_calls();
    check_with_gradients(1e-10, &calls.iter().map(|(call, value)| (call.as_str(), *value)).collect::<Vec<_>>());
}

#[test]
fn far_tails_keep_their_digits() {
    check_with_gradients(1e-10, EXTREMES);
}

#[test]
fn wiener_first_passage_times() {
    check_with_gradients(1e-8, WIENER);
    // Triple integrals are too slow to interpret or to difference, so gradients take one variability at a time.
    let (calls, expected): (Vec<_>, Vec<_>) = WIENER_TRIPLE_INTEGRALS.iter().copied().unzip();
    let found = With::default().evaluate(Backend::default(), &calls).concat();
    assert_relative_eq!(found[..], expected[..], max_relative = 1e-8);
    check_gradients(&[
        "wiener_lcdf_unnorm($1.1, $1.4, $0.2, $0.4, $0.6, $0.8, 0, 0)",
        "wiener_lccdf_unnorm($1.1, $1.4, $0.2, $0.4, $0.6, 0, $0.2, 0)",
        "wiener_lccdf_unnorm($0.4, $1.4, $0.2, $0.6, $-0.6, 0, 0, $0.3)",
    ]);
}

#[test]
fn categories_regressions_and_containers() {
    With::setup(OPERANDS).check_identities(EQUIVALENTS);
    With::setup(OPERANDS).check_gradients(&EQUIVALENTS.iter().map(|row| row.0).collect::<Vec<_>>());
}

#[test]
fn edges_of_the_support() {
    let impossible = [
        "lognormal_lpdf($0 | $0, $1)",
        "inv_gamma_lpdf($-1 | $2, $1)",
        "pareto_lpdf($1 | $2, $1)",
        "uniform_lpdf($3 | $0, $1)",
        "uniform_lccdf($3 | $0, $1)",
        "lognormal_lcdf($0 | $0, $1)",
        "poisson_lpmf(2 | $0)",
        "poisson_lpmf(2 | $1 / 0.0)",
        "poisson_log_lpmf(2 | $1 / 0.0)",
        "beta_binomial_lpmf(7 | 5, $1, $1)",
        "binomial_lccdf(5 | 5, $0.5)",
    ];
    let certain = [
        "poisson_lpmf(0 | $0)",
        "binomial_lpmf(0 | 5, $0)",
        "binomial_lpmf(5 | 5, $1)",
        "bernoulli_lpmf(1 | $1)",
        "uniform_lcdf($3 | $0, $1)",
        "gamma_lccdf($0 | $2, $1)",
        "normal_lcdf(positive_infinity() | $0, $1)",
        "normal_lpdf(rep_vector(0, 0) | $0, $1)",
    ];
    check_scalars(&impossible.map(|call| (call, f64::NEG_INFINITY)));
    check_scalars(&certain.map(|call| (call, 0.0)));
    check_gradients(&[
        "gamma_lccdf(0 | $2, $1)",
        "normal_lcdf(positive_infinity() | $0, $1)",
        "poisson_lpmf(0 | $0.5)",
    ]);
    check_identities(&[("poisson_lccdf({-1, 2} | $1.5)", "poisson_lccdf(2 | 1.5)")]);
}

#[test]
fn arguments_are_checked() {
    check_rejections(&[
        ("normal_lpdf($1 | $0, $-2)", "normal_lpdf scale -2 positive"),
        ("normal_lpdf(rep_vector(0, 0) | $0, $-2)", "scale -2"),
        ("normal_rng($0, positive_infinity())", "scale finite"),
        ("gamma_lcdf([$1, $-3] | $1, $1)", "gamma_lcdf element 2 variate -3"),
        ("uniform_lpdf($1 | $2, $2)", "lower bound less"),
        ("binomial_lpmf(6 | 5, $0.5)", "6 trials 5"),
        ("poisson_rng($2e9)", "mean less"),
        ("categorical_lpmf(1 | [$0.5, $0.6]')", "sum"),
        ("categorical_logit_lpmf(3 | [$0.5, $0.6]')", "category 3 2"),
        ("ordered_logistic_lpmf(1 | $0, [$0.5, $0.4]')", "0.5 0.4"),
        ("wiener_lpdf($0.1 | $1, $0.2, $0.5, $0)", "non-decision 0.2"),
    ]);
    check_failures(&[
        ("normal_lpdf([$1, $2] | [$1, $2, $3], 1)", "variate 2 location 3"),
        ("poisson_log_glm_lpmf({1, 2} | [[$1], [$2], [$3]], 0, [$1]')", "2 3"),
        ("ordered_probit_lpmf({1, 1, 1} | $0, {[$1]', [$2]'})", "2 cut 3"),
    ]);
}

/// An event of each generator that has a distribution function, with its probability.
pub fn example_events() -> impl Iterator<Item = (String, f64)> {
    EXAMPLES
        .iter()
        .filter_map(|&(name, y, parameters, _, cdf)| Some((format!("{name}_rng({parameters}) <= {y}"), cdf?)))
}

#[test]
fn draws_follow_their_distributions() {
    const DRAWS: u32 = 2000;
    let others = [
        ("bernoulli_logit_rng(0.3) == 1", 0.5744),
        ("bernoulli_logit_glm_rng([0.1, 0.2], [0.1]', [1, 0.5]')[1] == 1", 0.5744),
        ("hypergeometric_rng(12, 15, 20) <= 4", 0.3233),
        ("poisson_log_rng(1.3) == 0", 0.0255),
        ("neg_binomial_2_log_rng(1.3, 2.2) == 0", 0.1155),
        ("categorical_rng([0.2, 0, 0.8]') == 3", 0.8),
        ("categorical_logit_rng([0, 0.3]') == 2", 0.5744),
        ("ordered_logistic_rng(0.3, [0, 1]') > 1", 0.5744),
        ("ordered_probit_rng(0.3, [0, 1]') == 3", 0.2420),
        ("normal_rng([0, 1], 1)[2] <= 1", 0.5),
    ];
    let events: Vec<_> = example_events().chain(others.map(|(event, p)| (event.to_owned(), p))).collect();
    let tally: Vec<_> = events.iter().map(|(event, _)| event.as_str()).collect();
    let setup = format!(
        "row_vector[{0}] hits = rep_row_vector(0, {0}); for (i in 1:{DRAWS}) hits += [{1}];",
        events.len(),
        tally.join(", ")
    );
    let hits = With::setup(&setup).evaluate(Backend::Interp, &["hits"]).remove(0);
    for ((event, p), hits) in events.iter().zip(hits) {
        let (share, error) = (hits / f64::from(DRAWS), (p * (1.0 - p) / f64::from(DRAWS)).sqrt());
        assert!((share - p).abs() < 4.5 * error, "{event} has frequency {share}, not {p}");
    }
}

/// Checks that each statement adds its expression to the target, where `m` and `s` are parameters.
#[track_caller]
fn check_statements(functions: &str, table: &[(&str, &str)]) {
    let run = |body: &str| {
        let source = format!("functions {{ {functions} }} parameters {{ real m; real s; }} model {{ {body} }}");
        ok(model(&source, Backend::Interp).gradient(&[0.3, 1.5]))
    };
    for (statement, expression) in table {
        let (found, expected) = (run(statement), run(&format!("target += {expression};")));
        assert_relative_eq!(found.0, expected.0, max_relative = 1e-12);
        assert_relative_eq!(found.1[..], expected.1[..], max_relative = 1e-10);
    }
}

#[test]
fn tilde_drops_what_stan_calls_constant() {
    check_statements(
        "",
        &[
            ("1 ~ normal(0, 2);", "0"),
            ("1 ~ normal(m, 2);", "-square(1 - m) / 8"),
            ("real two = 2; 1 ~ normal(m, two);", "-square(1 - m) / 8 - log(2)"),
            ("1 ~ normal(m, 1 + (s > 0));", "-square(1 - m) / 8 - log(2)"),
            ("1 ~ normal(m, 2.0 * (s > 0));", "-square(1 - m) / 8"),
            ("1 ~ normal(m, s > 0 ? 2.0 : 3.0);", "-square(1 - m) / 8 - log(2)"),
            ("1 ~ lognormal(m, 2);", "-square(m) / 8 - log(2 * pi()) / 2"),
            ("s ~ gamma(3, 2);", "2 * log(s) - 2 * s"),
            ("3 ~ neg_binomial_2_log(m, 2);", "3 * m - 5 * log(2 + exp(m)) + 2 * log(2)"),
            ("3 ~ neg_binomial_2_log_glm([[1]], m, [0]', 2);", "3 * m - 5 * log(2 + exp(m))"),
        ],
    );
}

#[test]
fn truncation_normalises_each_element() {
    let ramp = "real ramp_lpdf(real y, real a) { return log(a) + (a - 1) * log(y); }
        real ramp_lcdf(real y, real a) { return a * log(y); }
        real ramp_lccdf(real y, real a) { return log1m(y ^ a); }";
    check_statements(
        ramp,
        &[
            ("s ~ normal(0, 1) T[0, ];", "-square(s) / 2 + log(2)"),
            ("[0.5, 1] ~ normal(m, 1) T[, s];", "normal_lupdf([0.5, 1] | m, 1) - 2 * normal_lcdf(s | m, 1)"),
            (
                "1 ~ normal([m, s], 1) T[0, 2];",
                "normal_lupdf(1 | [m, s], 1) - log(Phi(2 - m) - Phi(-m)) - log(Phi(2 - s) - Phi(-s))",
            ),
            ("2 ~ poisson(s) T[1, ];", "poisson_lupmf(2 | s) - log1m_exp(-s)"),
            ("2 ~ poisson(s) T[0, 2];", "poisson_lupmf(2 | s) - poisson_lcdf(2 | s)"),
            ("0.5 ~ ramp(s) T[0.2, 0.9];", "ramp_lpdf(0.5 | s) - log(0.9 ^ s - 0.2 ^ s)"),
            ("[0.5, 3] ~ normal(0, 1) T[0, s];", "negative_infinity()"),
            ("rep_vector(0, 0) ~ normal(m, s) T[0, 1];", "0"),
        ],
    );
}
