//! Statements.

use super::function::Body;
use super::grammar::DISTRIBUTIONS;
use super::kind::{self, KINDS, Local};
use super::writer::{Letters, Role, Size, Variable, Writer};

pub const MAX_NESTING: usize = 3;

/// Loops whose counter `@` stays between 1 and `n`.
const LOOPS: &[&str] = &[
    "for (@ in 1:$size_n) {",
    "for (@ in 1:$size_n) {",
    "for (@ in 1:$size_n) {",
    "for (@ in 2:$size_n) {",
    "for (@ in 1:$Indices_ln[$Index_l]) {",
    "for (@ in $index_n:$index_n) {",
    "for (@ in $Indices_nn) {",
    "int @ = 0;\nwhile (@ < $size_n) {\n@ += 1;",
    "int @ = 0;\nwhile (@ < $size_n && (@ == 0 || $condition)) {\n@ += 1;",
];

/// Statements that would give NaN, reject or leave a container but for a branch. `#` is the sum that they add to.
const GUARDED: &[&str] = &[
    "real @ = $real;\n# += @ > 0.137137 ? sqrt(@) * $real : $real;",
    "real @ = $real;\nif (@ > 0.137137) # += normal_lpdf($real | log(@), @);",
    "real @ = $Vector_l_data[$Index_l];\nif (@ > 0) # += log(@ * $positive);",
    "int @ = $Counts_ls[$Index_l];\nif (@ > 0) # += $Vector_s[@] / @;",
    "int @ = $Index_l;\nif (@ > 1 && $condition) # += square($Vector_l[@] - $Vector_l[@ - 1]);",
    "# += log_sum_exp($condition ? negative_infinity() : $real, $real);",
];

impl Writer {
    /// A statement of the model block, or one of the transformed parameters.
    pub fn top_level_statement(&mut self) -> String {
        match self.choices.below(8) {
            0..=2 => self.statement(),
            3..=6 => self.repetition('k'),
            _ => {
                self.transformed_parameter();
                self.statement()
            }
        }
    }

    fn statement(&mut self) -> String {
        match self.choices.below(if self.nesting < MAX_NESTING { 20 } else { 13 }) {
            0 => self.contribution("$real"),
            1 => {
                let template = self.choices.pick(GUARDED).replace('#', self.frame.body.sum());
                let template = template.replace('@', &self.name("v"));
                self.fill(&template, &[])
            }
            2..=4 => self.density(),
            5..=7 => self.declaration(),
            8..=11 => self.update(),
            12 => self.jump(),
            13..=15 => self.repetition('k'),
            16 => format!("if ({}) {{\n{}}}", self.fill("$condition", &[]), self.block()),
            17 | 18 => {
                format!("if ({}) {{\n{}}} else {{\n{}}}", self.fill("$condition", &[]), self.block(), self.block())
            }
            _ => self.call_statement(),
        }
    }

    /// Up to four statements, in a scope of their own.
    pub fn block(&mut self) -> String {
        self.nesting += 1;
        let count = self.choices.below(if self.nesting == 1 { 4 } else { 2 });
        let text = self.scoped(|writer| (0..=count).map(|_| writer.statement() + "\n").collect());
        self.nesting -= 1;
        text
    }

    /// Statements whose variables end with them, and then reach the density so that a fault in them shows.
    pub fn scoped(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.locals.len();
        let mut text = write(self);
        for variable in self.locals.split_off(outer) {
            let summary = self.fill_for(&variable, local(&variable).summary);
            text += &format!("{} += {summary};\n", self.frame.body.sum());
        }
        text
    }

    fn fill_for(&mut self, variable: &Variable, template: &str) -> String {
        let trips = self.trips;
        self.trips *= variable.sizes.iter().map(|size| size.len).product::<usize>();
        let text = self.fill(&template.replace('@', &variable.name), &variable.sizes);
        self.trips = trips;
        text
    }

    pub fn contribution(&mut self, template: &str) -> String {
        format!("{} += {};", self.frame.body.sum(), self.fill(template, &[]))
    }

    fn density(&mut self) -> String {
        let (name, suffix, variate, arguments, truncations) = self.choices.pick(DISTRIBUTIONS);
        let body = self.frame.body;
        if body.sum() == "target" && !self.choices.one_in(3) {
            let truncation = self.choices.find(truncations, |_| true).map(|bounds| format!(" T[{bounds}]"));
            return self.fill(&format!("{variate} ~ {name}({arguments}){};", truncation.unwrap_or_default()), &[]);
        }
        let form = if matches!(body, Body::Model | Body::Density) && self.choices.one_in(2) { "lu" } else { "l" };
        self.contribution(&format!("{name}_{form}{suffix}({variate} | {arguments})"))
    }

    fn declaration(&mut self) -> String {
        let (variable, text) = self.definition("v", |_| true);
        self.locals.push(variable);
        text
    }

    /// A new variable of a kind that is `allowed`, and the statements that give it a value.
    fn definition(&mut self, prefix: &str, allowed: impl Fn(&str) -> bool) -> (Variable, String) {
        let kinds = KINDS.iter().filter(|kind| kind.local.is_some()).map(|kind| kind.name);
        let names: Vec<&str> = kinds.chain(["Vector", "Vector", "Vector", "Real"]).collect();
        let kind = kind::named(self.choices.find(&names, |name| allowed(name)).expect("some kind is allowed"));
        let (trips, letters) = (self.trips, &mut Letters::default());
        let shape = match kind.name {
            "Real" | "Complex" => "",
            "Matrix" | "Vectors" => "ks",
            _ => "k",
        };
        let sizes: Vec<Size> = shape.chars().map(|letter| self.size(letter, letters)).collect();
        self.trips = trips;
        let variable = Variable { name: self.name(prefix), kind, sizes, role: Role::Local };
        let template = self.choices.pick(local(&variable).declarations);
        let text = self.fill_for(&variable, template);
        (variable, text)
    }

    fn update(&mut self) -> String {
        let own: Vec<usize> = (self.frame.first_local..self.locals.len()).collect();
        let Some(position) = self.choices.find(&own, |&it| self.locals[it].role == Role::Local) else {
            return self.declaration();
        };
        // Stan does not let the left side read the variable.
        let variable = self.locals.remove(position);
        let template = self.choices.pick(local(&variable).updates).replace('@', &variable.name);
        let (left, right) = template.split_once('=').expect("an update assigns");
        let letters = &mut Letters::of(&variable.sizes);
        let left = self.fill_with(left, letters);
        self.locals.insert(position, variable);
        format!("{left}={}", self.fill_with(right, letters))
    }

    fn jump(&mut self) -> String {
        let mut jumps = vec!["if ($real > $threshold) reject(\"too large\");"];
        jumps.push("if ($condition) print($index_l);");
        if self.frame.body != Body::Model {
            jumps.extend(["if ($condition) return total + $real;"; 2]);
        }
        if self.locals[self.frame.first_local..].iter().any(|it| it.role == Role::Counter) {
            jumps.extend(["if ($condition) break;", "if ($condition) continue;"].repeat(3));
        }
        let template = self.choices.pick(&jumps);
        self.fill(template, &[])
    }

    /// A loop over the size that `letter` stands for, which may follow variables for it to update.
    pub fn repetition(&mut self, letter: char) -> String {
        let before: String = (0..self.choices.below(3)).map(|_| self.declaration() + "\n").collect();
        let (trips, name) = (self.trips, self.name("i"));
        let (size, template) = (self.size(letter, &mut Letters::default()), self.choices.pick(LOOPS));
        self.trips = trips * size.len;
        let header = self.fill(&template.replace('@', &name), &[size]);
        self.locals.push(Variable { name, kind: kind::named("Index"), sizes: vec![size], role: Role::Counter });
        let body = self.block();
        self.locals.pop();
        self.trips = trips;
        format!("{before}{header}\n{body}}}")
    }

    fn transformed_parameter(&mut self) {
        let hidden = std::mem::take(&mut self.locals);
        let (variable, mut text) = self.definition("t", |kind| kind != "Index");
        if self.choices.one_in(2) {
            text += &self.use_function(Body::Jacobian, "\njacobian += @_jacobian($real, #);");
        }
        self.blocks.transformed_parameters += &(text + "\n");
        self.globals.push(variable);
        self.locals = hidden;
    }
}

fn local(variable: &Variable) -> &'static Local {
    variable.kind.local.as_ref().expect("a local variable has such a kind")
}
