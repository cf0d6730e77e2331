//! Likelihoods of `N` rows, which can be spelt with a loop or without.
//!
//! In these templates, `#` selects the rows of a column: one row in a loop, and all of them otherwise.

use super::data::list;
use super::writer::Writer;

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Loops,
    Vectorised,
}

/// The terms of a mean: up to three operands, and how a loop and a vectorised statement combine them.
const TERMS: &[(&[&str], [&str; 2])] = &[
    (&["$Real_parameter * $Vector_N_data#"], ["A"; 2]),
    (&["$Matrix_NK_data", "$Vector_K_parameter"], ["A# * B"; 2]),
    (&["$Matrix_NK_data", "$Vector_K_parameter"], ["sum(A[n]' .* B)", "A * B"]),
    (&["$Vector_J_parameter[$Indices_NJ#]"], ["A"; 2]),
    (&["$Positive_parameter * $Vector_J_parameter[$Indices_NJ#]"], ["A"; 2]),
    (&["$Vector_K_parameter[$Indices_NK#] .* $Vector_N_data#"], ["A"; 2]),
    (&["$Vector_K_parameter[$Indices_JK[$Indices_NJ#]]"], ["A"; 2]),
    (&["$Matrix_ND_data#", "$Matrix_JD_parameter[$Indices_NJ#]"], ["dot_product(A, B)", "rows_dot_product(A, B)"]),
    (&["0.5 * $Vector_N_data#"], ["A"; 2]),
    (&["exp(tanh($Vector_J_parameter[$Indices_NJ#]))"], ["A"; 2]),
    // NaN only in rows that do not take it.
    (
        &["$Vector_J_parameter[$Indices_NJ#]", "$Positives_N_data#"],
        ["(A > B / 8 ? B * log1p(sqrt(A)) : 0)", "ceil(tanh(A - B / 8) / 2) .* B .* log1p(sqrt(fmax(A, 0.01)))"],
    ),
    // NaN in a few groups, which may have no rows or no weight.
    (&["log($Vector_J_parameter[$Indices_NJ#] + 1.313713)"], ["A"; 2]),
    (&["log1p_exp($Real_parameter * $Vector_N_data#)"], ["A"; 2]),
    (
        &["$Counts_NU#", "$Real_parameter", "$Vector_N_data#"],
        ["(A ? B : sin(B * C))", "(to_vector(A) * B + (1 - to_vector(A)) .* sin(B * C))"],
    ),
];

/// What multiplies the noise.
const SCALES: &[&str] = &[
    "$Positive_parameter",
    "$Positive_parameter",
    "1.5",
    "$Positives_J_parameter[$Indices_NJ#]",
    "$Positives_J_parameter[$Indices_NJ#]",
    "$Positives_N_data#",
    "($Positive_parameter * $Positives_N_data#)",
    "exp(0.5 * $Real_parameter * $Vector_N_data#)",
    // Negative in a few groups.
    "($Vector_J_parameter[$Indices_NJ#] + 1.313713)",
];

/// A density, its variate, and its arguments in terms of the `MEAN` and the `SCALE`.
const FAMILIES: &[(&str, &str, &str)] = &[
    ("normal_lpdf", "$Vector_N_data#", "MEAN, SCALE"),
    ("normal_lpdf", "$Vector_N_data#", "MEAN, SCALE"),
    ("normal_lpdf", "$Vector_N_data#", "MEAN, SCALE"),
    ("lognormal_lpdf", "$Positives_N_data#", "MEAN, SCALE"),
    ("student_t_lpdf", "$Vector_N_data#", "4, MEAN, SCALE"),
    ("gamma_lpdf", "$Positives_N_data#", "SCALE, exp(0.25 * MEAN)"),
    ("bernoulli_logit_lpmf", "$Counts_NU#", "MEAN"),
    ("bernoulli_lpmf", "$Counts_NU#", "inv_logit(0.25 * MEAN)"),
    ("binomial_logit_lpmf", "$Counts_NJ#", "J, MEAN"),
    ("poisson_log_lpmf", "$Counts_NJ#", "0.25 * MEAN"),
    ("neg_binomial_2_log_lpmf", "$Counts_NJ#", "0.25 * MEAN, SCALE"),
];

/// One piece of a model in both spellings.
struct Spelt {
    loops: String,
    vectorised: String,
}

impl Writer {
    /// A likelihood, or else a loop of any statements. The choices that it makes do not depend on the spelling.
    pub fn statement_on_rows(&mut self, spelling: Spelling) -> String {
        if let Some(size) = self.choices.pick(&[None, None, None, Some('N'), Some('N'), Some('k')]) {
            return self.repetition(size);
        }
        let Spelt { loops, vectorised } = self.likelihood();
        format!("{{\n{}\n}}", if spelling == Spelling::Loops { loops } else { vectorised })
    }

    fn likelihood(&mut self) -> Spelt {
        let mut terms: Vec<Spelt> = (0..=self.choices.below(4)).map(|_| self.term()).collect();
        let (family, variate, arguments) = self.choices.pick(FAMILIES);
        let scale = self.choices.pick(SCALES);
        let (mut intercept, mut variate, scale) =
            (self.fill("$Real_parameter", &[]), self.fill(variate, &[]), self.fill(scale, &[]));
        if family == "normal_lpdf" && self.choices.one_in(3) {
            let slope;
            [intercept, slope, variate] = self.distant_line();
            terms.push(Spelt { loops: slope.clone(), vectorised: slope });
        }
        let call =
            |mean: &str| format!("{family}({variate} | {})", arguments.replace("MEAN", mean).replace("SCALE", &scale));
        let (one, all) = match self.choices.below(6) {
            3 => {
                let (flags, kept) = self.subset();
                let all = call(&format!("mu[{kept}]")).replace('#', &format!("[{kept}]"));
                (format!("if ({flags}[n]) target += {};", call("mu#")), format!("target += {all};"))
            }
            4 | 5 if family == "normal_lpdf" => {
                let weights = self.choices.pick(&["$Positives_N_data", "$Counts_ND", "$Vector_N_data"]);
                let weights = self.fill(weights, &[]);
                let each = format!("-0.5 * square(({variate} - mu) ./ {scale}) - log({scale} * sqrt(2 * pi()))");
                (
                    format!("target += {weights}[n] * {};", call("mu#")),
                    format!("target += to_row_vector({weights}) * ({each});"),
                )
            }
            _ => (format!("target += {};", call("mu#")), format!("target += {};", call("mu"))),
        };
        let mean: Vec<&str> = terms.iter().map(|term| term.vectorised.as_str()).collect();
        let vectorised = format!("vector[N] mu = {intercept} + {};\n{all}", mean.join(" + "));
        let terms: Vec<String> = terms.into_iter().map(|term| term.loops).collect();
        Spelt {
            loops: self.loops(&intercept, &terms, &one).replace('#', "[n]"),
            vectorised: vectorised.replace('#', ""),
        }
    }

    /// Loops that sum the mean `mu#` of each row, and then run `statement` on it.
    fn loops(&mut self, intercept: &str, terms: &[String], statement: &str) -> String {
        let (scalar, count) = (statement.replace("mu#", "mu"), terms.len());
        match self.choices.below(4) {
            0 => format!("for (n in 1:N) {{\nreal mu = {intercept} + {};\n{scalar}\n}}", terms.join(" + ")),
            1 => format!(
                "for (n in 1:N) {{\narray[{count}] real parts = {{{}}};\nreal mu = {intercept};\n\
                 for (k in 1:{count}) mu += parts[k];\n{scalar}\n}}",
                terms.join(", ")
            ),
            layout => {
                let separator = if layout == 2 { "" } else { "}\nfor (n in 1:N) {\n" };
                let steps: String = terms.iter().map(|term| format!("mu[n] += {term};\n{separator}")).collect();
                format!("vector[N] mu = rep_vector({intercept}, N);\nfor (n in 1:N) {{\n{steps}{statement}\n}}")
            }
        }
    }

    fn term(&mut self) -> Spelt {
        let (holes, [loops, vectorised]) = self.choices.pick(TERMS);
        let filled = holes.iter().map(|hole| self.fill(hole, &[])).zip(['A', 'B', 'C']);
        let spellings = [loops, vectorised].map(String::from);
        let [loops, vectorised] = filled.fold(spellings, |texts, (text, mark)| texts.map(|it| it.replace(mark, &text)));
        Spelt { loops, vectorised }
    }

    /// Flags for some of the rows, and the list of those rows.
    fn subset(&mut self) -> (String, String) {
        let (name, rows) = (self.name("d"), self.rows());
        let (mut noise, kept) = (self.noise(), format!("{name}_rows"));
        let flags: Vec<usize> = (0..rows).map(|_| noise.below(3).min(1)).collect();
        self.give("array[N] int", &name, &list(&flags));
        let positions = (1..=rows).filter(|row| flags[row - 1] == 1);
        self.give(&format!("array[{}] int", positions.clone().count()), &kept, &list(positions));
        (name, kept)
    }

    /// An intercept, a slope times a predictor, and a variate. They are all large, and nearly cancel at the point.
    fn distant_line(&mut self) -> [String; 3] {
        let (intercept, slope) = self.choices.pick(&[(1e5, 0.0), (-4e4, 25.0), (0.0, 8.0)]);
        let (name, rows) = (self.name("line"), self.rows());
        let mut noise = self.noise();
        let years: Vec<f64> = (0..rows).map(|_| 2000.0 + noise.signed()).collect();
        self.give("vector[N]", &format!("{name}_x"), &list(&years));
        self.give(
            "vector[N]",
            &format!("{name}_y"),
            &list(years.iter().map(|x| intercept + slope * x + noise.signed())),
        );
        self.blocks.parameters +=
            &format!("real<offset={intercept:?}> {name}_a;\nreal<offset={slope:?}, multiplier=0.001> {name}_b;\n");
        [format!("{name}_a"), format!("{name}_b * {name}_x#"), format!("{name}_y#")]
    }

    fn rows(&mut self) -> usize {
        self.size('N', &mut Default::default()).len
    }
}
