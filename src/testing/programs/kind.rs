//! The kinds of variable, with the ways to declare and update each.
//!
//! In these [templates](super::grammar), `@` is the variable and `n` and `m` are its sizes.

pub struct Kind {
    pub name: &'static str,
    /// Its type as an argument of a function.
    pub argument: &'static str,
    /// Its types as a parameter.
    pub parameters: &'static [&'static str],
    pub datum: Option<Datum>,
    pub local: Option<Local>,
}

pub struct Datum {
    pub ty: &'static str,
    /// How many of the sizes are those of its dimensions.
    pub rank: usize,
    /// An element, from a number in `0..1` and the second size.
    pub element: fn(f64, usize) -> f64,
}

pub struct Local {
    /// Each gives every element a value.
    pub declarations: &'static [&'static str],
    /// None can make the variable grow faster than linearly, however often it runs. Steps are small, to avoid chaos.
    pub updates: &'static [&'static str],
    /// A real in which a fault in any element shows.
    pub summary: &'static str,
}

const fn fixed(name: &'static str, argument: &'static str, parameters: &'static [&'static str]) -> Kind {
    Kind { name, argument, parameters, datum: None, local: None }
}

const fn datum(ty: &'static str, rank: usize, element: fn(f64, usize) -> f64) -> Option<Datum> {
    Some(Datum { ty, rank, element })
}

fn signed(unit: f64, _: usize) -> f64 {
    2.0 * unit - 1.0
}

fn position(unit: f64, size: usize) -> f64 {
    (unit * size as f64).floor() + 1.0
}

pub fn named(name: &str) -> &'static Kind {
    KINDS.iter().find(|kind| kind.name == name).expect("a template names a kind")
}

pub static KINDS: [Kind; 13] = [
    Kind {
        datum: datum("real", 0, signed),
        local: Some(Local {
            declarations: &["real @ = $real;"],
            updates: &[
                "@ += $tame;",
                "@ = 0.5 * @ + $tame;",
                "@ = $tame;",
                "for (@j in 1:$size_k) if ($Vector_k_parameter[@j] > $threshold) @ = 0.5 * @ + $tame;",
                "@ *= cos($real);",
                "@ -= $tame;",
            ],
            summary: "@",
        }),
        ..fixed(
            "Real",
            "real",
            &["real", "real<lower=-1, upper=2>", "real<offset=0.5, multiplier=0.5>", "real<upper=1>"],
        )
    },
    Kind {
        datum: datum("vector[$size_n]", 1, signed),
        local: Some(Local {
            declarations: &[
                "vector[$size_n] @ = $vector_n;",
                "vector[$size_n] @ = zeros_vector($size_n);",
                "vector[$size_n] @;\nfor (@i in 1:$size_n) @[@i] = $real * $Vector_n[@i] + $Vector_a[$Indices_na[@i]];",
                "vector[$size_n] @;\n@[1] = $real;\n\
                 for (@i in 2:$size_n) @[@i] = $tame * @[@i - 1] / 2 + $Vector_n[@i];",
                // A copy that must not see what a later recurrence does to its source.
                "vector[$size_n] @ = $vector_n;\nfor (@i in 2:$size_n) @[@i] += @[@i - 1] / 2;\n\
                 vector[$size_n] @copy = @ / 2;\nfor (@i in 2:$size_n) @[@i] -= @[@i - 1] / 4;\n@ -= @copy;",
            ],
            updates: &[
                "@[$index_n] += $tame;",
                "@[$index_n] = $tame;",
                "@[$index_n] = 0.5 * @[$index_n] + $tame;",
                "@[$Indices_ln[$Index_l]] += $tame;",
                "@ += tanh($vector_n) / 16;",
                "@ = 0.5 * @[$indices_nn] + sin($vector_n) / 4;",
                "@ = reverse(@);",
                "@[$indices_kn] = sin($vector_k);",
                "@[$indices_kn] += tanh($vector_k) / 16;",
                "@[2:] = @[:$size_n - 1];",
                "@[:$size_n - 1] -= sin(@[2:]) / 16;",
                "@ .*= cos($vector_n);",
                "for (@j in 1:$size_k) @[$Indices_kn[@j]] += $Real_parameter * $Vector_k_data[@j];",
            ],
            summary: "dot_product(@, linspaced_vector($size_n, 0.25, 1))",
        }),
        ..fixed(
            "Vector",
            "vector",
            &[
                "vector[$size_n]",
                "vector[$size_n]",
                "vector<lower=-1, upper=1>[$size_n]",
                "vector<offset=$Real_parameter, multiplier=$Positive_parameter>[$size_n]",
                "sum_to_zero_vector[$size_n]",
                "unit_vector[$size_n]",
            ],
        )
    },
    Kind {
        datum: datum("matrix[$size_n, $size_m]", 2, signed),
        local: Some(Local {
            declarations: &["matrix[$size_n, $size_m] @ = $matrix_nm;"],
            updates: &[
                "@[$index_n, $index_m] = 0.5 * @[$index_n, $index_m] + $tame;",
                "@[$index_n, $index_m] += $tame;",
                "@[$index_n] = tanh($vector_m)';",
                "@[:, $index_m] += sin($vector_n) / 16;",
                "@ = @[$indices_nn, $indices_mm];",
            ],
            summary: "linspaced_row_vector($size_n, 0.25, 1) * @ * linspaced_vector($size_m, -0.5, 0.75)",
        }),
        ..fixed("Matrix", "matrix", &["matrix[$size_n, $size_m]", "column_stochastic_matrix[$size_n, $size_m]"])
    },
    Kind {
        datum: datum("array[$size_n] vector[$size_m]", 2, signed),
        local: Some(Local {
            declarations: &["array[$size_n] vector[$size_m] @ = rep_array($vector_m, $size_n);"],
            updates: &["@[$index_n] = 0.5 * @[$index_n] + tanh($vector_m);", "@[$index_n, $index_m] += $tame;"],
            summary: "sum(@[1]) - 0.5 * mean(@[:, $size_m])",
        }),
        ..fixed("Vectors", "array[] vector", &["array[$size_n] vector[$size_m]", "array[$size_n] simplex[$size_m]"])
    },
    Kind {
        local: Some(Local {
            declarations: &["complex @ = $complex;"],
            updates: &["@ = @ * polar(0.5, $real) + $tame;", "@ += to_complex($tame, $tame);"],
            summary: "get_real(@) - 0.5 * get_imag(@)",
        }),
        ..fixed("Complex", "complex", &["complex"])
    },
    Kind {
        local: Some(Local {
            declarations: &["tuple(real, vector[$size_n]) @ = ($real, $vector_n);"],
            updates: &[
                "@.1 += $tame;",
                "@.2[$index_n] = 0.5 * @.1 + $tame;",
                "@ = (sin(@.2[$index_n]), reverse(@.2));",
                "(@.1, @.2) = ($tame, rep_vector(@.1, $size_n));",
            ],
            summary: "@.1 + 0.5 * sum(@.2)",
        }),
        ..fixed("Pair", "tuple(real, vector)", &["tuple(real<lower=0>, vector[$size_n])"])
    },
    Kind {
        datum: datum("int<lower=1, upper=$size_n>", 0, position),
        local: Some(Local {
            declarations: &["int @ = $index_n;"],
            updates: &["@ = @ % $size_n + 1;", "@ = $index_n;"],
            summary: "0.125 * @",
        }),
        ..fixed("Index", "int", &[])
    },
    Kind {
        datum: datum("real<lower=0>", 0, |unit, _| 0.5 + unit),
        ..fixed("Positive", "real", &["real<lower=0>", "real<lower=0.2, upper=3>"])
    },
    Kind {
        datum: datum("vector<lower=0>[$size_n]", 1, |unit, _| 0.5 + unit),
        ..fixed("Positives", "vector", &["vector<lower=0>[$size_n]", "vector<lower=0.3, upper=2>[$size_n]"])
    },
    fixed("Ordered", "vector", &["ordered[$size_n]", "positive_ordered[$size_n]"]),
    fixed("Factor", "matrix", &["cholesky_factor_corr[$size_n]", "cholesky_factor_cov[$size_n]"]),
    Kind { datum: datum("array[$size_n] int", 1, position), ..fixed("Indices", "array[] int", &[]) },
    Kind {
        datum: datum("array[$size_n] int", 1, |unit, size| (unit * (size + 1) as f64).floor()),
        ..fixed("Counts", "array[] int", &[])
    },
];
