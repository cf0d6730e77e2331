//! The grammar of expressions, as templates.
//!
//! A template is Stan text with holes. `$vector_n` is any production of the rule `vector`, with size `n`. A hole whose
//! name has a capital is a variable of that [kind](super::kind), and may end in `_data` or `_parameter`.
//!
//! | Size | Meaning |
//! | --- | --- |
//! | `n`, `m` | Those of the hole that the template fills |
//! | `N`, `K`, `J`, `U`, `D` | The numbers of rows, columns and groups; 1; and 2 |
//! | `k` | Any that the template can afford to loop over |
//! | `s` | Any that is small enough for a dense factorisation |
//! | `l` | That of an enclosing loop, if there is one |
//! | `a` | Any |
//!
//! `Indices_nm` holds `n` ints from 1 to `m`, and `Counts_nm` holds `n` from 0 to `m`.

pub struct Rule {
    pub name: &'static str,
    /// The productions that end the recursion, the simplest first.
    pub leaves: &'static [&'static str],
    pub branches: &'static [&'static str],
}

pub fn named(name: &str) -> &'static Rule {
    RULES.iter().find(|rule| rule.name == name).expect("a template names a rule")
}

static RULES: &[Rule] = &[
    Rule { name: "number", leaves: &["0.5", "2.0", "(-1.25)", "0.0", "1.0", "0.3"], branches: &[] },
    Rule { name: "threshold", leaves: &["0.137137", "-0.419419", "0.683683"], branches: &[] },
    Rule {
        name: "real",
        leaves: &[
            "$Real_parameter",
            "$Real",
            "$Vector_l[$Index_l]",
            "$Vector_l_data[$Index_l]",
            "$Vector_a[$Indices_la[$Index_l]]",
            "$Vector_s_parameter[$Indices_ls[$Index_l]]",
            "$Matrix_ls[$Index_l, $Index_s]",
            "$number",
        ],
        branches: &[
            "($real + $real)",
            "($real - $real)",
            "($real * $real)",
            "($real + $real * $real)",
            "($real / $positive)",
            "($condition ? $real : $real)",
            "$Vector_a[$index_a]",
            "$Vectors_ls[$index_l, $index_s]",
            "$Pair_s.1",
            "(0.25 * $index_l)",
            "square($real)",
            "$unary($real)",
            "log($positive)",
            "sqrt($positive)",
            "lgamma($positive)",
            "pow($positive, $tame)",
            "$binary($real, $real)",
            "log_mix(inv_logit($tame), $real, $real)",
            "$reduction($vector_k)",
            "dot_product($vector_k, $vector_k)",
            "sum($Vector_k[$index_k:$index_k])",
            "sum(head($vector_k, $index_k))",
            "($Matrix_ls[$index_l] * $vector_s)",
            "sum($matrix_ks)",
            "log_determinant($definite_s)",
            "quad_form($definite_s, $vector_s)",
            "log_sum_exp(eigenvalues_sym($definite_s))",
            "get_real($complex)",
            "get_imag($complex)",
            "$call",
            "$call",
        ],
    },
    Rule { name: "unary", leaves: &["-", "sin", "tanh", "inv_logit", "log1p_exp", "abs", "erf", "Phi"], branches: &[] },
    Rule { name: "binary", leaves: &["log_sum_exp", "fmax", "fmin"], branches: &[] },
    Rule { name: "reduction", leaves: &["mean", "sum", "log_sum_exp", "max", "dot_self"], branches: &[] },
    // Bounded, whatever the local variables hold.
    Rule {
        name: "tame",
        leaves: &["tanh($real)", "sin($real)", "($Real_parameter * $Vector_l_data[$Index_l])"],
        branches: &[],
    },
    Rule {
        name: "positive",
        leaves: &["$Positive_parameter", "1.5", "$Positives_l[$Index_l]", "$Positives_s[$Indices_ls[$Index_l]]"],
        branches: &["exp($tame)", "(0.5 + square($real))", "(0.2 + log1p_exp($real))", "($positive * $positive)"],
    },
    // Almost always positive.
    Rule {
        name: "scale",
        leaves: &["$positive"],
        branches: &["$positive", "$positive", "$positive", "$positive", "$positive", "($tame + 0.313713)"],
    },
    Rule {
        name: "condition",
        leaves: &[
            "$Counts_lU[$Index_l]",
            "($Real_parameter > $threshold)",
            "($Vector_l[$Index_l] < $threshold)",
            "($Index_l % 2 == 0)",
        ],
        branches: &[
            "($real > $threshold)",
            "($index_l <= $index_a)",
            "($Indices_ls[$index_l] == $index_s)",
            "($condition && $condition)",
            "($condition || $condition)",
            "(!$condition)",
        ],
    },
    Rule {
        name: "index",
        leaves: &["$Index_n", "$Indices_ln[$Index_l]"],
        branches: &[
            "$Index_n",
            "$Indices_an[$index_a]",
            "($size_n + 1 - $index_n)",
            "max($index_n - 1, 1)",
            "((3 * $index_l) % $size_n + 1)",
            "(($index_n + 1) %/% 2)",
            "($condition ? $index_n : $size_n)",
        ],
    },
    Rule {
        name: "indices",
        leaves: &["$Indices_nm"],
        branches: &["$Indices_am[$indices_na]", "reverse($indices_nm)", "rep_array($index_m, $size_n)"],
    },
    Rule {
        name: "vector",
        leaves: &["$Vector_n", "$Vector_n_data", "$Vector_s_parameter[$Indices_ns]"],
        branches: &[
            "($vector_n + $vector_n)",
            "($real * $vector_n)",
            "($vector_n - $real)",
            "($vector_n .* $vector_n)",
            "($vector_n ./ $positives_n)",
            "$unary($vector_n)",
            "log($positives_n)",
            "$vector_k[$indices_nk]",
            "($matrix_nk * $vector_k)",
            "(($vector_k' * $matrix_kn)')",
            "$Matrix_ns[:, $index_s]",
            "$Vectors_sn[$index_s]",
            "$Pair_n.2",
            "rep_vector($real, $size_n)",
            "($condition ? $vector_n : $vector_n)",
            "append_row($real, $Vector_n[2:])",
            "rows_dot_product($matrix_ns, $matrix_ns)",
            "cumulative_sum(0.25 * $vector_n)",
            "softmax($vector_n)",
            "sort_asc($vector_n)",
            "get_imag($complex * to_complex($vector_n, $vector_n))",
            "($definite_s \\ $vector_s)[$Indices_ns]",
            "mdivide_left_tri_low($factor_s, $vector_s)[$Indices_ns]",
        ],
    },
    Rule {
        name: "positives",
        leaves: &["$Positives_n", "$Positives_s_parameter[$Indices_ns]"],
        branches: &["exp(sin($vector_n))", "(0.5 + square($vector_n))", "($positive * $positives_n)"],
    },
    Rule {
        name: "matrix",
        leaves: &["$Matrix_nm_data", "$Matrix_nm"],
        branches: &[
            "($matrix_nm + $matrix_nm)",
            "($real * $matrix_nm)",
            "tanh($matrix_nm)",
            "($matrix_mn')",
            "($vector_n * $vector_m')",
            "($matrix_ns * $matrix_sm)",
            "diag_pre_multiply($vector_n, $matrix_nm)",
            "$Matrix_sm[$indices_ns]",
            "inverse($definite_s)[$Indices_ns, $Indices_ms]",
            "matrix_exp(0.25 * sin($matrix_ss))[$Indices_ns, $Indices_ms]",
        ],
    },
    Rule {
        name: "definite",
        leaves: &["add_diag(tcrossprod(sin($matrix_ns)), 1)"],
        branches: &["add_diag(gp_exp_quad_cov(to_array_1d($vector_n), 1.2, $positive), 0.5)"],
    },
    Rule { name: "factor", leaves: &["$Factor_n"], branches: &["cholesky_decompose($definite_n)"] },
    Rule {
        name: "complex",
        leaves: &["$Complex", "to_complex($real, $real)"],
        branches: &[
            "($complex * $complex)",
            "($complex - 0.5i * $real)",
            "($complex / to_complex($positive, $real))",
            "exp(to_complex($tame, $real))",
            "conj($complex)",
        ],
    },
];

/// A distribution's name, the suffix of its density less the `l`, a variate, its arguments, and ways to truncate it.
pub type Distribution = (&'static str, &'static str, &'static str, &'static str, &'static [&'static str]);

pub const DISTRIBUTIONS: &[Distribution] = &[
    ("normal", "pdf", "$real", "$real, $scale", &[]),
    ("normal", "pdf", "$vector_k", "$vector_k, $scale", &[]),
    ("normal", "pdf", "$Vector_k_data", "$real, $positives_k", &[]),
    ("normal", "pdf", "sin($real)", "$tame, $positive", &["-2, ", ", 1 + $positive", "-1.5, 2"]),
    ("student_t", "pdf", "$vector_k", "1 + $positive, $real, $scale", &[]),
    ("cauchy", "pdf", "$Vector_k_data", "$tame, $positive", &["-3, 3"]),
    ("logistic", "pdf", "$real", "$real, $positive", &[]),
    ("lognormal", "pdf", "$positives_k", "$vector_k, $positive", &[]),
    ("gamma", "pdf", "$positive", "$positive, $scale", &[]),
    ("exponential", "pdf", "$Positives_k_data", "$positive", &["0.25, ", ", 4"]),
    ("weibull", "pdf", "$Positives_k_data", "exp(sin($real)), $positive", &[]),
    ("beta", "pdf", "inv_logit($tame)", "$positive, $positive", &[]),
    ("bernoulli", "pmf", "$Counts_lU[$index_l]", "inv_logit($tame)", &[]),
    ("bernoulli_logit", "pmf", "$Counts_kU", "$vector_k", &[]),
    ("binomial_logit", "pmf", "$Counts_ks", "$size_s, $vector_k", &[]),
    ("poisson", "pmf", "$Indices_ls[$index_l]", "$scale", &["1, ", "1, 15"]),
    ("poisson_log", "pmf", "$Counts_ks", "sin($vector_k)", &[]),
    ("neg_binomial_2", "pmf", "$Counts_ks", "$positives_k, $positive", &[]),
    ("categorical_logit", "pmf", "$Indices_ls[$index_l]", "$vector_s", &[]),
    ("ordered_logistic", "pmf", "$Indices_ks", "$vector_k, $Ordered_s", &[]),
    ("bernoulli_logit_glm", "pmf", "$Counts_kU", "$matrix_ks, $real, $vector_s", &[]),
    ("dirichlet", "pdf", "softmax(sin($vector_s))", "$positives_s", &[]),
    ("multi_normal", "pdf", "$vector_s", "$vector_s, $definite_s", &[]),
    ("multi_normal_cholesky", "pdf", "$Vectors_ks", "$vector_s, $factor_s", &[]),
];
