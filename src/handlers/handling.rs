//! A model's handlers as passes, and what they do to its functions and its point.

use std::collections::HashSet;
use std::sync::Arc;

use stanlift_front::source::Span;
use stanlift_front::typed::{Origin, VariableId};
use stanlift_ir::handlers::{self, Refusal};
use stanlift_ir::site::{Form, Role, Site};
use stanlift_ir::{Module, Table};

use super::{Handler, HandlerError};
use crate::{Block, Data, DataError, Error, Excerpt, Function, Terms, Variable};

type Pass = Arc<dyn Fn(Module) -> Result<Module, Refusal> + Send + Sync>;

#[derive(Clone)]
pub struct Handling {
    /// The model that lowers to functions with sites.
    pub sited: stanlift_lower::Model,
    pub handlers: Vec<Handler>,
    /// The variables, with the coordinates that are left.
    pub variables: Vec<Variable>,
    passes: Vec<(&'static str, Pass)>,
    /// The density after the passes, which has every site that is left.
    density: Module,
}

impl Handling {
    pub fn new(model: &stanlift_lower::Model) -> Self {
        let sited = model.with_sites();
        let (variables, density) = (model.variables().to_vec(), sited.lower_density(Terms::default()));
        Self { sited, handlers: Vec::new(), variables, passes: Vec::new(), density }
    }

    pub fn dim(&self) -> usize {
        self.variables.iter().map(|variable| variable.coordinates.len()).sum()
    }

    /// One of the model's functions, with no site left. `observe` sees it at each stage before that.
    pub fn lower(&self, function: Function, terms: Terms, mut observe: impl FnMut(&str, &Module)) -> Module {
        let mut module = self.apply_observed(function.lower(&self.sited, terms), &mut observe);
        if function == Function::LogLikelihood {
            module = handlers::trace(&module, |site| site.form == Form::Statement && site.role.is_observed());
            observe("trace", &module);
        }
        handlers::expand(module)
    }

    /// Runs the passes on a function of the [sited](Self::sited) model.
    pub fn apply(&self, module: Module) -> Module {
        self.apply_observed(module, |_, _| {})
    }

    fn apply_observed(&self, module: Module, mut observe: impl FnMut(&str, &Module)) -> Module {
        observe("sites", &module);
        self.passes.iter().fold(module, |module, (name, pass)| {
            let module = pass(module).expect("the pass took the density, which has every site");
            observe(name, &module);
            module
        })
    }

    pub fn sites(&self) -> Vec<(String, Role)> {
        let mut seen = HashSet::new();
        let sites = self.density.sites().into_iter().filter(|site| seen.insert((&site.name, site.role.name())));
        sites.map(|site| (site.name.clone(), site.role)).collect()
    }

    /// The data that have a distribution, and whose numbers can be drawn.
    pub fn observed(&self) -> Vec<VariableId> {
        let observed = self.sites().into_iter().filter(|(_, role)| *role == Role::Observed);
        observed
            .filter_map(|(name, _)| Some(self.sited.global(&name)?.0))
            .filter(|&it| self.sited.is_plain(it))
            .collect()
    }

    fn has(&self, name: &str, test: impl Fn(&Site) -> bool) -> bool {
        self.density.sites().into_iter().any(|site| site.name == name && test(site))
    }

    pub fn require_site(&self, name: &str) -> Result<(), Error> {
        if self.has(name, |_| true) {
            return Ok(());
        }
        let mut seen = HashSet::new();
        let known = self.sites().into_iter().map(|(name, _)| name).filter(|name| seen.insert(name.clone())).collect();
        Err(self.error(name, HandlerError::Unknown { name: name.to_owned(), known }))
    }

    pub fn require_statement(&self, name: &str) -> Result<(), Error> {
        self.require_site(name)?;
        match self.has(name, |site| site.form == Form::Statement) {
            true => Ok(()),
            false => Err(self.error(name, HandlerError::NoStatement(name.to_owned()))),
        }
    }

    pub fn unobserved_parameters_in(&self, values: &Data) -> Result<Data, Error> {
        let is_wanted = |name| self.has(name, |site| site.variable().is_some() && !site.role.is_observed());
        let wanted = values.iter().filter(|&(name, _)| is_wanted(name));
        let wanted = wanted.fold(Data::new(), |wanted, (name, value)| wanted.with(name, value.clone()));
        if wanted == Data::new() { Err(HandlerError::NothingToReplay.into()) } else { Ok(wanted) }
    }

    /// Adds a pass over the sites called `name`.
    pub fn push(
        &mut self,
        label: &'static str,
        name: &str,
        pass: impl Fn(Module, &str) -> Result<Module, Refusal> + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.require_site(name)?;
        let name = name.to_owned();
        self.push_pass(label, Arc::new(move |module| pass(module, &name)))
    }

    pub fn push_pass(&mut self, label: &'static str, pass: Pass) -> Result<(), Error> {
        self.density = pass(std::mem::take(&mut self.density)).map_err(|refusal| self.refused(refusal))?;
        self.passes.push((label, pass));
        Ok(())
    }

    /// Adds a pass that gives each of `values` to its variable. Data get theirs when they are bound.
    pub fn fix(
        &mut self,
        label: &'static str,
        values: &Data,
        pass: fn(Module, &str, &[Table]) -> Module,
    ) -> Result<(), Error> {
        for (name, _) in values.iter() {
            self.require_site(name)?;
            let tables = match self.sited.global(name) {
                Some((_, Block::Data)) => Vec::new(),
                Some((id, Block::Parameters)) => self.sited.tables(id, values).map_err(|it| self.data_error(it))?,
                _ => return Err(self.error(name, HandlerError::Computed(name.to_owned()))),
            };
            self.push(label, name, move |module, name| Ok(pass(module, name, &tables)))?;
            let mut next = 0;
            for Variable { name: own, coordinates, .. } in &mut self.variables {
                *coordinates = next..next + if own == name { 0 } else { coordinates.len() };
                next = coordinates.end;
            }
        }
        Ok(())
    }

    /// An error about the variable `name`, at its declaration if it has one.
    pub fn error(&self, name: &str, cause: HandlerError) -> Error {
        let variables = self.sited.program().variables.iter();
        let mut globals = variables.filter(|it| matches!(it.origin, Origin::Global(_)));
        Error::Handler { cause, place: globals.find(|it| it.name == name).map(|it| self.place(it.span)) }
    }

    pub fn refused(&self, Refusal { reason, origin }: Refusal) -> Error {
        let place = Some(self.place(Span { start: origin.0, end: origin.0 + 1 }));
        Error::Handler { cause: HandlerError::Refused(reason), place }
    }

    pub fn data_error(&self, cause: DataError) -> Error {
        Error::data(cause, &self.sited.program().sources)
    }

    fn place(&self, span: Span) -> Excerpt {
        Excerpt::new(&self.sited.program().sources, span)
    }
}
