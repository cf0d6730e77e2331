//! Splits a program into tokens, splicing in the files that it includes.

use logos::{Lexer, Logos};

use super::token::Token;
use crate::{
    Includes,
    error::{Error, Fault, Result},
    limits::Limit,
    source::{SourceMap, Span},
};

/// The tokens of the only file in `sources`, up to the first fault if there is one.
pub(super) fn tokenise(sources: &mut SourceMap, includes: Includes) -> (Vec<(Token, Span)>, Option<Fault>) {
    let (name, text) = sources.main_file();
    let mut splicer = Splicer { sources, includes, open_files: vec![name], tokens: Vec::new(), nesting: 0 };
    let fault = splicer.file(&text, 0).err();
    (splicer.tokens, fault)
}

struct Splicer<'a> {
    sources: &'a mut SourceMap,
    includes: Includes<'a>,
    open_files: Vec<String>,
    tokens: Vec<(Token, Span)>,
    nesting: usize,
}

impl Splicer<'_> {
    fn file(&mut self, text: &str, offset: u32) -> Result<()> {
        let span_of = |lexer: &Lexer<Token>| Span {
            start: offset + lexer.span().start as u32,
            end: offset + lexer.span().end as u32,
        };
        let mut lexer = Token::lexer(text);
        while let Some(token) = lexer.next() {
            let span = span_of(&lexer);
            match token {
                Ok(Token::OpenComment) => {
                    let Some(length) = lexer.remainder().find("*/") else {
                        return Err(Error::UnclosedComment { line: self.sources.locate(span).line }
                            .at(self.sources.file_end(span)));
                    };
                    lexer.bump(length + "*/".len());
                }
                Ok(Token::Include) => {
                    let path = included_path(&mut lexer).ok_or_else(|| Error::IncludeWithoutPath.at(span))?;
                    self.include(path, span_of(&lexer))?;
                }
                Ok(token) => self.push(token, span)?,
                Err(()) => return Err(stray_character(&text[lexer.span().start..], span.start)),
            }
        }
        Ok(())
    }

    fn push(&mut self, token: Token, span: Span) -> Result<()> {
        match token {
            Token::OpenParenthesis | Token::OpenBracket | Token::OpenBrace => self.nesting += 1,
            Token::CloseParenthesis | Token::CloseBracket | Token::CloseBrace => {
                self.nesting = self.nesting.saturating_sub(1);
            }
            _ => {}
        }
        Limit::Nesting.require(self.nesting, span)?;
        Limit::Tokens.require(self.tokens.len() + 1, span)?;
        self.tokens.push((token, span));
        Ok(())
    }

    fn include(&mut self, path: &str, span: Span) -> Result<()> {
        if self.open_files.iter().any(|open| open == path) {
            return Err(Error::IncludeCycle { path: path.to_owned() }.at(span));
        }
        Limit::IncludeDepth.require(self.open_files.len(), span)?;
        Limit::Includes.require(self.sources.file_count(), span)?;
        let text = (self.includes)(path)
            .map_err(|cause| Error::IncludeFailed { path: path.to_owned(), cause: cause.to_string() }.at(span))?;
        Limit::SourceBytes.require(self.sources.end() as usize + text.len(), span)?;
        let (text, offset) = self.sources.add(path, &text);
        self.open_files.push(path.to_owned());
        self.file(&text, offset)?;
        self.open_files.pop();
        Ok(())
    }
}

/// Consumes the path after `#include`, which is bare, or in quotes or angle brackets.
fn included_path<'a>(lexer: &mut Lexer<'a, Token>) -> Option<&'a str> {
    let rest = lexer.remainder().trim_ascii_start();
    let (path, after) = match rest.chars().next()? {
        '"' => rest[1..].split_once('"')?,
        '<' => rest[1..].split_once('>')?,
        _ => rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len())),
    };
    lexer.bump(lexer.remainder().len() - after.len());
    (!path.is_empty() && !path.contains('\n')).then_some(path)
}

/// The fault for text that starts with no token.
fn stray_character(text: &str, start: u32) -> Fault {
    let found = text.chars().next().unwrap_or_default();
    let error = match found {
        '#' => Error::HashComment,
        '"' => Error::UnclosedString,
        _ => Error::StrayCharacter { found },
    };
    error.at(Span { start, end: start + found.len_utf8() as u32 })
}
