//! The `functions` block.

use super::{Checker, Place, exit, higher_order, names};
use crate::{
    error::{Error, Result},
    limits::Limit,
    signature::Signature,
    syntax::ast,
    typed::{Function, FunctionId, Origin},
    types::Type,
};

/// Checks what a function's suffix asks of its signature.
fn check_suffix(name: &str, signature: &Signature) -> std::result::Result<(), Error> {
    let discrete = name.ends_with("_lpmf");
    if let Some(normalised) = names::normalised(name) {
        Err(Error::UnnormalisedDefinition { name: name.to_owned(), normalised })
    } else if names::is_probability(name) && signature.returns != Type::Real {
        Err(Error::ProbabilityResult { name: name.to_owned() })
    } else if names::distribution(name).is_some()
        && signature.arguments.first().map(Type::is_discrete) != Some(discrete)
    {
        Err(Error::VariateType { name: name.to_owned(), discrete })
    } else {
        Ok(())
    }
}

impl Checker<'_> {
    /// Checks every signature before any body, so that a function can call one that is defined after it.
    pub(super) fn functions(&mut self) -> Result<()> {
        // For each function: its first mention, and its definition.
        let mut entries: Vec<(&ast::Function, Option<&ast::Function>)> = Vec::new();
        for function in &self.tree.functions {
            let signature = Signature {
                arguments: function.arguments.iter().map(|argument| argument.ty.clone()).collect(),
                returns: function.returns.clone(),
            };
            let name = self.text(function.name);
            self.check_name(name, &signature).map_err(|error| error.at(function.name))?;
            let definition = function.body.is_some().then_some(function);
            let mut overloads = self.user_overloads(name).iter();
            match overloads.find(|&&id| self.signature(id).arguments == signature.arguments) {
                Some(id) => match &mut entries[id.index()] {
                    (declaration, slot @ None) if definition.is_some() && agree(declaration, function) => {
                        *slot = definition;
                    }
                    _ => return Err(Error::Redefined { name: name.to_owned() }.at(function.name)),
                },
                None => {
                    self.add_function(function)?;
                    entries.push((function, definition));
                }
            }
        }
        for (id, (declaration, definition)) in (0..).zip(&entries) {
            match definition {
                Some(definition) => self.body(FunctionId(id), definition)?,
                None => return Err(Error::Undefined { name: self.text(declaration.name).into() }.at(declaration.name)),
            }
        }
        Ok(())
    }

    fn check_name(&mut self, name: &str, signature: &Signature) -> std::result::Result<(), Error> {
        if names::is_reserved(name) || higher_order::rule(name).is_some_and(|rule| !rule.is_overloadable()) {
            return Err(Error::ReservedName { name: name.to_owned() });
        }
        if self.library_overload(name, &signature.arguments).is_some_and(|own| own.arguments == signature.arguments) {
            return Err(Error::RedefinedLibrary { name: name.to_owned() });
        }
        check_suffix(name, signature)
    }

    fn add_function(&mut self, function: &ast::Function) -> Result<()> {
        let name = self.text(function.name);
        let arguments = function.arguments.iter().map(|ast::Argument { data_only, ty, name }| {
            self.new_variable(*name, ty.clone(), Origin::Argument { data_only: *data_only })
        });
        let arguments = arguments.collect::<Result<_>>()?;
        let overloads = self.overloads.entry(name).or_default();
        Limit::Overloads.require(overloads.len() + 1, function.name)?;
        overloads.push(FunctionId(self.program.functions.len() as u32));
        self.program.functions.push(Function {
            name: name.to_owned(),
            kind: names::kind(name),
            arguments,
            returns: function.returns.clone(),
            body: Vec::new(),
            recursive: false,
            span: function.name,
        });
        self.calls.add_function();
        Ok(())
    }

    fn body(&mut self, id: FunctionId, definition: &ast::Function) -> Result<()> {
        self.place = Place { function: Some(id), ..Place::default() };
        let earlier_nodes = self.nodes;
        let body = self.scoped(|checker| {
            for (variable, argument) in checker.program[id].arguments.clone().into_iter().zip(&definition.arguments) {
                // A forward declaration may have named the arguments otherwise.
                checker.program.variables[variable.index()] =
                    checker.variable_entry(argument.name, argument.ty.clone(), checker.program[variable].origin)?;
                checker.bring_into_scope(variable)?;
            }
            checker.statements(definition.body.as_deref().unwrap_or_default(), false)
        })?;
        self.calls.record_size(id, self.nodes - earlier_nodes, std::mem::take(&mut self.deepest));
        let function = &mut self.program.functions[id.index()];
        if function.returns != Type::Void && !exit::always_returns(&body) {
            return Err(Error::MissingReturn { name: function.name.clone() }.at(definition.name));
        }
        (function.body, function.span) = (body, definition.name);
        Ok(())
    }
}

/// Whether two headers with the same argument types also have the same result and `data` qualifiers.
fn agree(a: &ast::Function, b: &ast::Function) -> bool {
    a.returns == b.returns && a.arguments.iter().zip(&b.arguments).all(|(a, b)| a.data_only == b.data_only)
}
