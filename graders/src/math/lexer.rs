//! Tokens, with spacing and styling dropped and one spelling for each symbol.

use super::symbols::{GREEK, canonical, is_product};
use super::{functions, units};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// As written, with any thousands separators.
    Number(&'a str),
    /// A variable or a constant.
    Name(&'a str),
    /// A word of prose, or a unit.
    Word(&'a str),
    /// An operator, a bracket, or a command without its backslash.
    Symbol(&'a str),
}

use Token::{Name, Number, Symbol, Word};

/// Outside `\text`, a run of so many letters is a word even beside an operator.
const SHORTEST_BARE_WORD: usize = 4;

const TEXT: &[&str] = &[
    "text",
    "textbf",
    "textit",
    "textrm",
    "textsf",
    "texttt",
    "textnormal",
    "mbox",
    "mathrm",
    "operatorname",
    "emph",
];
const IGNORED: &str = "left right big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr displaystyle textstyle quad qquad \
    mathbf mathit mathsf boldsymbol bm bf rm underline boxed vec hat angle measuredangle thinspace enspace limits";
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut lexer =
        Lexer { rest: text, tokens: Vec::new(), groups: Vec::new(), brackets: 0, spaced: true };
    while let Some(first) = lexer.rest.chars().next() {
        lexer.step(first);
    }
    let mut tokens = lexer.tokens;
    tokens.dedup_by(|a, b| a == b && *a == Symbol(","));
    while tokens.pop_if(|last| matches!(last, Symbol("." | ","))).is_some() {}
    tokens
}

struct Lexer<'a> {
    rest: &'a str,
    tokens: Vec<Token<'a>>,
    /// For each open brace, whether it opened text.
    groups: Vec<bool>,
    /// Inside brackets a bare comma separates items, never thousands.
    brackets: usize,
    /// Whether space came just before.
    spaced: bool,
}

impl<'a> Lexer<'a> {
    fn step(&mut self, first: char) {
        let count = self.tokens.len();
        match first {
            '\\' => self.command(),
            _ if starts_number(self.rest) => self.number(),
            _ if first.is_ascii_alphabetic() => self.letters(),
            _ => self.punctuation(first),
        }
        self.spaced = self.tokens.len() == count;
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.trim_start().strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn skip_past(&mut self, close: char) {
        self.rest = self.rest.split_once(close).map_or(self.rest, |(_, rest)| rest);
    }

    fn in_text(&self) -> bool {
        self.groups.last() == Some(&true)
    }

    fn number(&mut self) {
        let text = self.rest;
        let mut end = digits(text);
        if (1..=3).contains(&end) && !text.starts_with('0') {
            while let Some(length) = self.thousands(&text[end..]) {
                end += length;
            }
        }
        if let Some(after) = text[end..].strip_prefix('.')
            && (digits(after) > 0 || after.starts_with("\\overline") || after.starts_with("\\bar"))
        {
            end += 1 + digits(after);
        }
        // `2e-1` is more often Euler's number than 0.2, and `2e-01` or `2.5e-1` never is.
        if let Some(after) = text[end..].strip_prefix(['e', 'E']) {
            let signed = usize::from(after.starts_with(['+', '-']));
            let length = digits(&after[signed..]);
            if length > 0
                && (signed == 0
                    || text[..end].contains('.')
                    || &text[..end] == "1"
                    || after[1..].starts_with('0'))
            {
                end += 1 + signed + length;
            }
        }
        let number = self.take(end);
        self.tokens.push(Number(number));
    }

    /// The length of a separator and three digits at the start of `text`.
    fn thousands(&self, text: &str) -> Option<usize> {
        let marked = [",\\!", "{,}", "\\,", "\\ "].iter().find_map(|mark| text.strip_prefix(mark));
        let after = marked
            .map(str::trim_start)
            .or_else(|| text.strip_prefix([',', ' ']).filter(|_| self.brackets == 0))?;
        (digits(after) == 3).then(|| text.len() - after.len() + 3)
    }

    fn letters(&mut self) {
        let abbreviation = ["a.m", "p.m"]
            .iter()
            .any(|time| self.rest.get(..3).is_some_and(|s| s.eq_ignore_ascii_case(time)));
        let run = self.take(if abbreviation { 3 } else { letters(self.rest) });
        let follows_value = self.spaced
            && !matches!(self.tokens.last(), None | Some(Symbol("+" | "-" | "*" | "=")));
        match run {
            "and" | "or" => self.tokens.push(Symbol(",")),
            "pi" => self.tokens.push(Name("π")),
            "inf" | "infinity" => self.tokens.push(Symbol("infty")),
            "e" | "i" => self.tokens.push(Name(run)),
            _ if run == "sqrt" || (functions::is_function(run) && !self.at_end()) => {
                self.tokens.push(Symbol(run))
            }
            _ if self.in_text()
                || self.is_bare_word(run)
                || (run.len() > 1
                    && units::is_known(run)
                    && (follows_value || self.after_number())) =>
            {
                self.tokens.push(Word(run));
            }
            _ => self.tokens.extend((0..run.len()).map(|at| Name(&run[at..=at]))),
        }
    }

    /// Outside `\text`, a word follows a space. A short one also has no operator on either side.
    fn is_bare_word(&self, run: &str) -> bool {
        let after_operator =
            matches!(self.tokens.last(), Some(Symbol(sign)) if !",)}".contains(sign));
        let operators = ['+', '-', '*', '/', '^', '_', '=', '\\'];
        let stands_alone = !after_operator && !self.rest.trim_start().starts_with(operators);
        let is_long = run.len() >= SHORTEST_BARE_WORD || (run.len() == 3 && stands_alone);
        self.spaced && is_long && !is_product(run)
    }

    fn after_number(&self) -> bool {
        matches!(self.tokens.last(), Some(Number(_))) && self.at_end()
    }

    fn at_end(&self) -> bool {
        self.rest.trim_matches(['}', ' ', '.']).is_empty()
    }

    fn command(&mut self) {
        self.take(1);
        let name = self.take(match letters(self.rest) {
            0 => self.rest.chars().next().map_or(0, char::len_utf8),
            length => length,
        });
        match name {
            "" | " " | "," | ";" | ":" | "!" | "(" | ")" | "[" | "]" => {}
            "{" | "lbrace" => self.symbol("\\{"),
            "}" | "rbrace" => self.symbol("\\}"),
            "\\" => {
                // `\\[2pt]` only spaces the rows of a matrix.
                if self.rest.starts_with('[') {
                    self.skip_past(']');
                }
                self.symbol("\\\\");
            }
            "begin" | "end" => self.environment(name == "begin"),
            "color" | "textcolor" | "hspace" | "phantom" => self.skip_past('}'),
            "mathbb" if self.skip("{R}") || self.skip("R") => self.symbol("ℝ"),
            _ if TEXT.contains(&name) => {
                if self.skip("{") {
                    self.groups.push(true);
                }
            }
            _ if IGNORED.split(' ').any(|ignored| ignored == name) => {}
            _ => match GREEK.iter().find(|(command, _)| *command == name.trim_start_matches("var"))
            {
                Some((_, letter)) => self.tokens.push(Name(letter)),
                None => self.symbol(name),
            },
        }
    }

    fn environment(&mut self, begins: bool) {
        let Some((name, rest)) = self.rest.strip_prefix('{').and_then(|rest| rest.split_once('}'))
        else {
            return;
        };
        self.rest = rest;
        if begins && name == "array" {
            self.skip_past('}');
        }
        match name {
            "matrix" | "pmatrix" | "bmatrix" | "smallmatrix" | "array" => {
                self.symbol(if begins { "begin" } else { "end" })
            }
            _ => self.symbol(name),
        }
    }

    fn punctuation(&mut self, first: char) {
        let pair = ["<=", ">=", "!=", "**"].iter().any(|pair| self.rest.starts_with(pair));
        let mark = self.take(if pair { 2 } else { first.len_utf8() });
        let fraction = |top, bottom| [Symbol("frac"), Number(top), Number(bottom)];
        match mark {
            " " | "$" | "~" | "∠" | "\"" => {}
            "." | "'" if self.in_text() => {}
            "**" if self.tokens.is_empty() || self.at_end() => {}
            "{" => {
                self.groups.push(false);
                self.symbol(mark);
            }
            "}" if self.groups.pop() == Some(true) => {}
            "²" => self.tokens.extend([Symbol("^"), Number("2")]),
            "³" => self.tokens.extend([Symbol("^"), Number("3")]),
            "½" => self.tokens.extend(fraction("1", "2")),
            "¼" => self.tokens.extend(fraction("1", "4")),
            "¾" => self.tokens.extend(fraction("3", "4")),
            _ if GREEK.iter().any(|(_, letter)| *letter == mark) => self.tokens.push(Name(mark)),
            _ if first.is_alphabetic() && mark != "ℝ" => self.tokens.push(Word(mark)),
            _ => self.symbol(mark),
        }
    }

    fn symbol(&mut self, written: &'a str) {
        let symbol = canonical(written);
        match symbol {
            "(" | "[" | "\\{" | "begin" => self.brackets += 1,
            ")" | "]" | "\\}" | "end" => self.brackets = self.brackets.saturating_sub(1),
            _ => {}
        }
        if written != "circ" {
            return self.tokens.push(Symbol(symbol));
        }
        if self.tokens.ends_with(&[Symbol("^"), Symbol("{")]) && self.skip("}") {
            self.groups.pop();
            self.tokens.pop();
        }
        self.tokens.pop_if(|last| *last == Symbol("^"));
        self.tokens.push(Symbol("°"));
    }
}

fn starts_number(text: &str) -> bool {
    digits(text.strip_prefix('.').unwrap_or(text)) > 0
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn letters(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_alphabetic).count()
}
