//! User functions. A body is written as if it stood at the call, and the variables that it mentions become arguments.

use super::kind;
use super::statement::MAX_NESTING;
use super::writer::{Role, Variable, Writer};

/// What encloses a statement.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Body {
    #[default]
    Model,
    Plain,
    Recursive,
    Density,
    Target,
    Jacobian,
}

impl Body {
    /// What its terms are added to.
    pub fn sum(self) -> &'static str {
        match self {
            Self::Model | Self::Target => "target",
            Self::Jacobian => "jacobian",
            _ => "total",
        }
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Density => "_lpdf",
            Self::Target => "_lp",
            Self::Jacobian => "_jacobian",
            _ => "",
        }
    }
}

/// The function that is being written, or the model block.
#[derive(Default)]
pub struct Frame {
    pub body: Body,
    /// The locals before this one are the caller's.
    pub first_local: usize,
    mentioned: Vec<Variable>,
}

impl Frame {
    pub fn mention(&mut self, variable: &Variable) {
        if self.mentioned.iter().all(|other| other.name != variable.name) {
            self.mentioned.push(variable.clone());
        }
    }
}

impl Writer {
    /// A real expression that calls a new function.
    pub fn call(&mut self) -> String {
        if self.nesting >= MAX_NESTING {
            return self.fill("$tame", &[]);
        }
        let (body, template) = self.choices.pick(&[
            (Body::Plain, "tanh(@($real, #))"),
            (Body::Plain, "tanh(@($real, #) - 0.5 * @($real, #))"),
            (Body::Recursive, "tanh(@($real, $index_s, #))"),
        ]);
        self.use_function(body, template)
    }

    /// A statement that calls a new function with a suffix, where that is allowed.
    pub fn call_statement(&mut self) -> String {
        let forms = [
            (Body::Model, Body::Target, "target += @_lp($real, #);"),
            (Body::Model, Body::Density, "$real ~ @(#);"),
            (Body::Model, Body::Density, "target += @_lpdf($real | #);"),
            (Body::Target, Body::Target, "total += @_lp($real, #);"),
            (Body::Density, Body::Density, "total += @_lupdf($real | #);"),
        ];
        match self.choices.find(&forms, |&(caller, ..)| caller == self.frame.body) {
            Some((_, body, template)) => self.use_function(body, template),
            None => self.contribution("$call"),
        }
    }

    /// Fills a template in which `@` is a new function, and `#` stands for all the arguments that it captures.
    pub fn use_function(&mut self, body: Body, template: &str) -> String {
        let (name, first_local, trips) = (self.name("f"), self.locals.len(), self.trips);
        let caller =
            std::mem::replace(&mut self.frame, Frame { body, first_local: first_local + 1, mentioned: vec![] });
        let first = self.name("x");
        self.locals.push(Variable { name: first.clone(), kind: kind::named("Real"), sizes: vec![], role: Role::Local });
        self.trips *= if body == Body::Recursive { 4 } else { 2 };
        self.nesting += 1;
        let (statements, next) = (self.block(), self.fill("$tame", &[]));
        self.nesting -= 1;
        self.trips = trips;
        self.locals.truncate(first_local);

        let mut captured = std::mem::replace(&mut self.frame, caller).mentioned;
        captured.retain(|it| self.locals.iter().chain(&self.globals).any(|outer| outer.name == it.name));
        captured.iter().for_each(|variable| self.frame.mention(variable));
        let sizes = self.sizes.iter().map(|size| ("int", size.name.to_string()));
        let arguments: Vec<_> = sizes.chain(captured.into_iter().map(|it| (it.kind.argument, it.name))).collect();
        let declared = arguments.iter().map(|(ty, name)| format!("{ty} {name}")).collect::<Vec<_>>().join(", ");
        let passed = arguments.into_iter().map(|(_, name)| name).collect::<Vec<_>>().join(", ");

        let (depth, result) = match body {
            Body::Recursive => ("int depth, ", format!("(depth > 1 ? 0.5 * {name}({next}, depth - 1, {passed}) : 0)")),
            _ => ("", next),
        };
        self.blocks.functions += &format!(
            "real {name}{}(real {first}, {depth}{declared}) {{\n\
             real total = {first};\n{statements}return total + {result};\n}}\n",
            body.suffix()
        );
        self.fill(&template.replace('@', &name).replace('#', &passed), &[])
    }
}
