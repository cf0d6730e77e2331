//! Functions of real numbers. The expected values are mpmath's.

use crate::support::{
    check_derivatives, check_failures, check_gradients, check_identities, check_rejections, check_scalars, check_values,
};

const ELEMENTARY: &[(&str, f64)] = &[
    ("square($-1.5)", 2.25),
    ("sqrt($2.5)", 1.5811388300841898),
    ("cbrt($2.5)", 1.3572088082974534),
    ("inv($-2.5)", -0.4),
    ("inv_sqrt($2.5)", 0.6324555320336759),
    ("inv_square($2.5)", 0.16),
    ("exp($-1.5)", 0.22313016014842982),
    ("exp2($1.3)", 2.4622888266898326),
    ("expm1($0.03)", 0.030454533953516855),
    ("log($2.5)", 0.9162907318741551),
    ("log2($2.5)", 1.3219280948873624),
    ("log10($2.5)", 0.3979400086720376),
    ("log1p($-0.3)", -0.35667494393873234),
    ("log1m($0.3)", -0.35667494393873234),
    ("log1p_exp($-40.0)", 4.248354255291589e-18),
    ("log1p_exp($0.5)", 0.9740769841801067),
    ("log1p_exp($800.0)", 800.0),
    ("log1m_exp($-0.001)", -6.908255237315471),
    ("log1m_exp($-40.0)", -4.248354255291589e-18),
    ("sin($0.6)", 0.5646424733950354),
    ("cos($0.6)", 0.8253356149096783),
    ("tan($0.6)", 0.6841368083416923),
    ("asin($0.6)", 0.6435011087932844),
    ("acos($0.6)", 0.9272952180016123),
    ("atan($0.6)", 0.5404195002705842),
    ("sinh($0.6)", 0.6366535821482412),
    ("cosh($0.6)", 1.1854652182422676),
    ("tanh($0.6)", 0.5370495669980353),
    ("asinh($0.6)", 0.5688248987322475),
    ("atanh($0.7)", 0.8673005276940531),
    ("acosh($1.6)", 1.0469679150031885),
    ("logit($0.2)", -1.3862943611198906),
    ("inv_logit($0.0)", 0.5),
    ("inv_logit($-40.0)", 4.248354255291589e-18),
    ("log_inv_logit($-800.0)", -800.0),
    ("log_inv_logit($30.0)", -9.357622968839737e-14),
    ("log1m_inv_logit($1.5)", -1.7014132779827524),
    ("inv_cloglog($-40.0)", 4.248354255291589e-18),
    ("inv_cloglog($0.3)", 0.7407231340091724),
    ("inv_cloglog($800.0)", 1.0),
    ("abs($-1.5)", 1.5),
    ("atan2($0.5, $-1.5)", 2.819842099193151),
    ("hypot($0.5, $-1.5)", 1.5811388300841898),
    ("fmod($-5.5, $2.0)", -1.5),
    ("fdim($2.5, $1.0)", 1.5),
    ("fdim($1.0, $2.5)", 0.0),
    ("fmax($1.0, $2.5)", 2.5),
    ("fmin($1.0, $2.5)", 1.0),
    ("lmultiply($1.5, $2.5)", 1.3744360978112327),
    ("log_diff_exp(800 + $1.0, 800 + $0.0)", 800.5413248546129),
    ("log_inv_logit_diff($1.5, $-0.5)", -0.8209037200317182),
    ("log_inv_logit_diff($41.0, $40.0)", -40.45867514538708),
    ("ldexp($1.5, -7)", 0.01171875),
    ("binary_log_loss(1, $0.3)", 1.2039728043259361),
    ("binary_log_loss(0, $0.3)", 0.35667494393873234),
    ("fma($1.5, $2.5, $0.5)", 4.25),
];

const SPECIAL: &[(&str, f64)] = &[
    ("erf($0.6)", 0.6038560908479259),
    ("erfc($3.5)", 7.430983723414128e-7),
    ("inv_erfc($0.3)", 0.7328690779592169),
    ("Phi($-12.0)", 1.776482112077679e-33),
    ("Phi($0.6)", 0.7257468822499265),
    ("Phi_approx($0.6)", 0.7258764611203943),
    ("inv_Phi($0.01)", -2.326347874040841),
    ("std_normal_qf($0.7)", 0.5244005127080407),
    ("std_normal_log_qf($-30.0)", -7.35766681500875),
    ("tgamma($-1.5)", 2.363271801207355),
    ("lgamma($4.5)", 2.4537365708424423),
    ("digamma($0.6)", -1.5406192138931905),
    ("trigamma($0.6)", 3.6362096709023577),
    ("lambert_w0($2.5)", 0.958586356728703),
    ("lambert_wm1($-0.2)", -2.5426413577735265),
    ("beta($1.5, $2.5)", 0.19634954084936207),
    ("lbeta($1.5, $2.5)", -1.627858836390381),
    ("lbeta($1000000000000.0, $2.5)", -68.79286991935032),
    ("lchoose($7.5, $2.5)", 3.5608019121718777),
    ("lchoose($1000000000000.0, $3.0)", 81.10130387855459),
    ("lchoose($0.5, $-0.25)", -0.23966206804605503),
    ("rising_factorial($-2.5, 4)", -0.9375),
    ("falling_factorial($2.5, 5)", 1.40625),
    ("log_rising_factorial($2.5, $1.5)", 1.5070765987551358),
    ("log_falling_factorial($4.5, $1.5)", 2.166054498390661),
    ("log_falling_factorial($1.5, $3.2)", -1.167790068283889),
    ("lmgamma(3, $2.5)", 1.8809954616117741),
    ("bessel_first_kind(2, $1.5)", 0.23208767214421472),
    ("bessel_second_kind(2, $1.5)", -0.9321937597629739),
    ("modified_bessel_first_kind(2, $1.5)", 0.33783461833568074),
    ("modified_bessel_second_kind(2, $1.5)", 0.5836559632566508),
    ("log_modified_bessel_first_kind($2.5, $900.0)", 895.6765288999514),
    ("log_modified_bessel_first_kind($-0.5, $1.5)", 0.42691626431498714),
    ("log_modified_bessel_first_kind($-0.75, $60.0)", 57.0312629664077),
    ("log_modified_bessel_first_kind(-1, $1.5)", -0.018503714099827578),
    ("gamma_p($2.5, $1.5)", 0.3000141641213725),
    ("gamma_q($2.5, $1.5)", 0.6999858358786275),
    ("owens_t($0.5, $1.5)", 0.1295839846182681),
    ("inc_beta($1.5, $2.5, $0.3)", 0.41568785229802535),
    ("inv_inc_beta($1.5, $2.5, $0.3)", 0.2298316839626913),
    ("hypergeometric_1F0($1.5, $0.3)", 1.7074694419062766),
    ("hypergeometric_2F1($0.5, $1.5, $2.25, $0.3)", 1.1219263275973996),
    ("hypergeometric_2F1($0.5, $1.25, $2.5, $-3.0)", 0.6612499022433685),
    ("hypergeometric_3F2({$0.5, $1.5, 2}, [$2.5, 3], $0.4)", 1.0963919094348775),
    ("hypergeometric_pFq([$0.5]', {$2.5, 3}, $-4)", 0.7828415481134428),
];

#[test]
fn values_and_gradients() {
    for table in [ELEMENTARY, SPECIAL] {
        check_scalars(table);
        check_gradients(&table.iter().map(|row| row.0).collect::<Vec<_>>());
    }
}

#[test]
fn constants() {
    check_identities(&[
        ("e()", "exp($1)"),
        ("pi()", "acos($-1)"),
        ("sqrt2()", "sqrt($2)"),
        ("log2()", "log($2)"),
        ("log10()", "log($10)"),
        ("machine_precision()", "2 ^ $-52"),
        ("{positive_infinity(), negative_infinity(), not_a_number()}", "[1, -1, 0] / $0"),
    ]);
}

#[test]
fn whole_numbers() {
    check_values(&[
        ("{floor($-2.5), ceil($-2.5), round($-2.5), trunc($-2.5)}", &[-3.0, -2.0, -3.0, -2.0]),
        ("to_int({2.9, -2.9})", &[2.0, -2.0]),
        ("abs({-3, 2}[1]) %/% 2", &[1.0]),
        ("{step($0), step($-1), int_step($0), int_step(2)}", &[1.0, 0.0, 0.0, 1.0]),
        ("{is_inf(-1 / $0), is_inf($1), is_nan(0 / $0), is_nan($1)}", &[1.0, 0.0, 1.0, 0.0]),
        ("choose({5, 5, 5, 33}, {0, 2, 6, 16})", &[1.0, 10.0, 0.0, 1_166_803_110.0]),
        ("{rising_factorial(3, 4), falling_factorial(6, 3), falling_factorial(2, 3)}", &[360.0, 120.0, 0.0]),
    ]);
}

#[test]
fn edges_of_domains() {
    check_scalars(&[
        ("lmultiply($0, $0)", 0.0),
        ("fmax($1, not_a_number())", 1.0),
        ("fmin(not_a_number(), $1)", 1.0),
        ("fdim($1, not_a_number())", f64::NAN),
        ("log1p($-1)", f64::NEG_INFINITY),
        ("log1p(0 / $0)", f64::NAN),
        ("log1m_exp($1)", f64::NAN),
        ("log_diff_exp($1, $1)", f64::NEG_INFINITY),
        ("log_inv_logit_diff(1 / $0, $-800)", 0.0),
        ("inv_Phi($1)", f64::INFINITY),
        ("lchoose($7, $0) == 0 && lchoose($7, $7) == 0 && lchoose($-1, $0) == 0", 1.0),
        ("lchoose($3, $4)", f64::NEG_INFINITY),
        ("ldexp($1e-300, 1500)", 1e-300 * 2.0_f64.powi(750) * 2.0_f64.powi(750)),
    ]);
}

#[test]
fn a_tie_goes_to_the_second_argument_unless_it_is_data() {
    check_derivatives(&[
        ("fmax($2, $2)", &[2.0, 0.0, 1.0]),
        ("fmin(2, $2)", &[2.0, 1.0]),
        ("fmax($2, 2)", &[2.0, 1.0]),
        ("sum(fmin($2, linspaced_vector(40, 2, 41)))", &[80.0, 40.0]),
    ]);
}

#[test]
fn containers_go_number_by_number() {
    check_identities(&[
        ("exp({1, -2})", "{exp($1), exp($-2)}"),
        ("log({{1, 2}, {3, 4}})", "{0, log($2), log($3), log($4)}"),
        ("sin({[$1, 2], [3, 4]})", "{sin(1), sin(2), sin(3), sin(4)}"),
        ("fmax($2, [[1, 5], [3, 0]])", "{2, 5, 3, 2}"),
        ("ldexp([[$1, 2, 3], [4, 5, 6]], {{0, 1, 2}, {3, 4, 5}})", "{1, 4, 12, 32, 80, 192}"),
        ("binary_log_loss({1, 0}, [$0.3, 0.4]')' * [1, 1]'", "-log(0.3 * 0.6)"),
        ("fma([$1, 2], 3, [4, 5])", "{7, 11}"),
    ]);
}

#[test]
fn arguments_outside_a_domain() {
    check_rejections(&[
        ("log1p($-2)", "log1p -2 least -1"),
        ("log1m([0, $2])", "log1m 2 most 1"),
        ("size(log1m([0, $2]))", "log1m 2 most 1"),
        ("acosh($0.5)", "0.5 least 1"),
        ("atanh($1.5)", "1.5 most 1"),
        ("Phi(0 / $0)", "Phi number"),
        ("inv_Phi($1.5)", "between 0 and 1"),
        ("std_normal_log_qf($0.5)", "most 0"),
        ("inv_erfc($3)", "most 2"),
        ("tgamma($-2)", "negative whole"),
        ("lambert_w0($-1)", "least"),
        ("lambert_wm1($1)", "most 0"),
        ("lbeta($1, -1)", "second least 0"),
        ("lchoose($1, 3)", "-2 least -1"),
        ("choose(-1, 1)", "first least 0"),
        ("choose(40, 20)", "too large"),
        ("rising_factorial($1, -1)", "second least 0"),
        ("log_rising_factorial($0, 1)", "positive"),
        ("gamma_p($1, -1)", "second least 0"),
        ("bessel_second_kind(1, $-1)", "second least 0"),
        ("inc_beta(1, 1, $2)", "limit between"),
        ("inv_inc_beta($0, 1, 0.5)", "shape positive"),
        ("hypergeometric_1F0(1, $1)", "strictly"),
        ("hypergeometric_pFq({1.0, 2}, {3.0}, $1.5)", "converge"),
        ("to_int(1e10)", "fit"),
    ]);
    check_failures(&[
        ("hypot([$1, 2], [1, 2, 3])", "hypot size 2 3"),
        ("hypergeometric_3F2({$1, 2}, {3.0, 4}, 0.5)", "2 upper 3"),
        ("rising_factorial(20, 20)", "too large"),
    ]);
}
