//! From text to an untyped syntax tree.

pub(crate) mod ast;
mod builder;
mod expected;
mod lexer;
mod token;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, clippy::undocumented_unsafe_blocks)]
    grammar,
    "/syntax/grammar.rs"
);

use lalrpop_util::ParseError;

use crate::{
    Includes,
    error::{Error, Fault, Result},
    source::{SourceMap, Span},
};
use token::Token;

/// Parses the only file in `sources`, and adds to them the files that it includes.
pub(crate) fn parse(sources: &mut SourceMap, includes: Includes) -> Result<ast::Tree> {
    let (tokens, lexical_fault) = lexer::tokenise(sources, includes);
    // A lexical fault comes last, so that an earlier syntax error is the one reported.
    let stream = tokens.iter().map(|&(token, span)| Ok((span.start, token, span.end))).chain(lexical_fault.map(Err));
    let mut builder = builder::Builder::new(sources);
    let (position, expected) = match grammar::ProgramParser::new().parse(&mut builder, stream) {
        Ok(()) => return Ok(builder.finish()),
        Err(ParseError::User { error }) => return Err(error),
        Err(ParseError::UnrecognizedToken { token: (start, ..), expected }) => {
            (tokens.iter().take_while(|(_, span)| span.start != start).count(), expected)
        }
        Err(ParseError::UnrecognizedEof { expected, .. }) => (tokens.len(), expected),
        Err(ParseError::ExtraToken { .. } | ParseError::InvalidToken { .. }) => {
            unreachable!("the grammar reads to the end, and has no lexer of its own")
        }
    };
    Err(unexpected(sources, &tokens[..position], tokens.get(position), &expected))
}

/// The last `{` that `tokens` leave open.
fn open_brace(tokens: &[(Token, Span)]) -> Option<Span> {
    let mut open = Vec::new();
    for &(token, span) in tokens {
        match token {
            Token::OpenBrace => open.push(span),
            Token::CloseBrace => open.truncate(open.len().saturating_sub(1)),
            _ => {}
        }
    }
    open.pop()
}

/// The error for a token, or the end of the program, that cannot follow the `earlier` tokens.
fn unexpected(
    sources: &SourceMap,
    earlier: &[(Token, Span)],
    found: Option<&(Token, Span)>,
    terminals: &[String],
) -> Fault {
    let previous = earlier.last().map_or(Span::default(), |&(_, span)| span);
    let expected = expected::describe(terminals);
    let Some(&(token, span)) = found else {
        let open_brace_line = open_brace(earlier).map(|brace| sources.locate(brace).line);
        return Error::UnexpectedEnd { expected, open_brace_line }.at(sources.file_end(Span::default()));
    };
    let text = sources.text(span).to_owned();
    let starts_line = sources.locate(span).line != sources.locate(previous).line;
    // After a function's header, a missing body is likelier than a missing `;`.
    let ends_statement = expected::includes(terminals, ";") && !expected::includes(terminals, "{");
    if ends_statement && (starts_line || token == Token::CloseBrace) {
        Error::MissingSemicolon.at(previous)
    } else if expected == expected::NAME && text.starts_with(char::is_alphabetic) {
        Error::ReservedName { name: text }.at(span)
    } else {
        Error::UnexpectedToken { found: text, expected }.at(span)
    }
}
