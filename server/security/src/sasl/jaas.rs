//! JAAS login files: `Section { module.Class flag option="value" ...; ... };`

use std::{collections::BTreeMap, iter::Peekable, sync::LazyLock, vec};

use regex::{Captures, Regex};

/// A comment, a quoted string, a word, or any other character.
static LEXEME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(//.*|/\*(?s:.*?)\*/)|"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|([^\s{}=;"'/]+)|\S"#;
    Regex::new(pattern).expect("the pattern is valid")
});

static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)").expect("the pattern is valid"));

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Module {
    pub class: String,
    pub options: BTreeMap<String, String>,
}

/// The modules of the section `name`. An error never quotes the file, which holds passwords.
pub(super) fn section(text: &str, name: &str) -> Result<Vec<Module>, String> {
    let mut parser = Parser { text, tokens: tokens(text).into_iter().peekable() };
    let mut wanted = Vec::new();
    while parser.tokens.peek().is_some() {
        let is_wanted = parser.text("the name of a section")? == name;
        parser.expect("{")?;
        while !parser.skip("}") {
            wanted.extend(Some(parser.module()?).filter(|_| is_wanted));
        }
        parser.expect(";")?;
    }
    match wanted.iter().flat_map(|module| &module.options).find(|(_, value)| value.contains("${")) {
        Some((option, _)) => {
            Err(format!("{option:?} refers to a Java property with ${{...}}; write its value"))
        }
        None => Ok(wanted),
    }
}

enum Token<'a> {
    Text(String),
    Mark(&'a str),
}

/// Each with its offset in `text`.
fn tokens(text: &str) -> Vec<(usize, Token<'_>)> {
    let lexemes = LEXEME.captures_iter(text).filter(|lexeme| lexeme.get(1).is_none());
    let token = |lexeme: Captures<'_>| {
        let whole = lexeme.get_match().range();
        let token = match (lexeme.get(2).or(lexeme.get(3)), lexeme.get(4)) {
            (Some(quoted), _) => Token::Text(unescape(quoted.as_str())),
            (_, Some(word)) => Token::Text(word.as_str().to_owned()),
            _ => Token::Mark(&text[whole.clone()]),
        };
        (whole.start, token)
    };
    lexemes.map(token).collect()
}

/// The escapes of Java's `StreamTokenizer`.
fn unescape(quoted: &str) -> String {
    let character = |escape: &Captures<'_>| match &escape[1] {
        "a" => "\x07".to_owned(),
        "b" => "\x08".to_owned(),
        "f" => "\x0c".to_owned(),
        "n" => "\n".to_owned(),
        "r" => "\r".to_owned(),
        "t" => "\t".to_owned(),
        "v" => "\x0b".to_owned(),
        other => {
            u8::from_str_radix(other, 8).map_or_else(|_| other.to_owned(), |code| char::from(code).into())
        }
    };
    ESCAPE.replace_all(quoted, character).into_owned()
}

struct Parser<'a> {
    text: &'a str,
    tokens: Peekable<vec::IntoIter<(usize, Token<'a>)>>,
}

impl Parser<'_> {
    fn module(&mut self) -> Result<Module, String> {
        const FLAGS: [&str; 4] = ["required", "requisite", "sufficient", "optional"];
        let class = self.text("a login module or }")?;
        self.text_if("the word required", |flag| FLAGS.iter().any(|known| known.eq_ignore_ascii_case(flag)))?;
        let mut options = BTreeMap::new();
        while !self.skip(";") {
            let option = self.text("an option or ; (a value with / needs quotes)")?;
            self.expect("=")?;
            options.insert(option, self.text("a value in quotes")?);
        }
        Ok(Module { class, options })
    }

    fn text(&mut self, expected: &str) -> Result<String, String> {
        self.text_if(expected, |_| true)
    }

    fn text_if(&mut self, expected: &str, fits: impl Fn(&str) -> bool) -> Result<String, String> {
        match self.tokens.next_if(|(_, token)| matches!(token, Token::Text(text) if fits(text))) {
            Some((_, Token::Text(text))) => Ok(text),
            _ => Err(self.error(expected)),
        }
    }

    fn skip(&mut self, mark: &str) -> bool {
        self.tokens.next_if(|(_, token)| matches!(token, Token::Mark(found) if *found == mark)).is_some()
    }

    fn expect(&mut self, mark: &str) -> Result<(), String> {
        if self.skip(mark) { Ok(()) } else { Err(self.error(mark)) }
    }

    fn error(&mut self, expected: &str) -> String {
        let offset = self.tokens.peek().map_or(self.text.trim_end().len(), |(offset, _)| *offset);
        format!("line {}: expected {expected}", self.text[..offset].matches('\n').count() + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_section_is_picked_from_among_comments_and_others() {
        let text = "/* Server { */\r\nClient { a.B required password=\"${x}\"; };\r\n\
                    Server {\r\n  a.Digest REQUIRED // user_x=\"y\"\r\n  debug = true\r\n\
                    user_a.b-c=\"p;}\\\"//\\\\\\101\" \"user_d@e\"='f';\r\n};";
        let options = [("debug", "true"), ("user_a.b-c", "p;}\"//\\A"), ("user_d@e", "f")];
        let options = options.map(|(option, value)| (option.to_owned(), value.to_owned())).into();
        assert_eq!(section(text, "Server"), Ok(vec![Module { class: "a.Digest".into(), options }]));
        assert_eq!(section("", "Server"), Ok(vec![]));
    }

    #[test]
    fn errors_give_the_line_and_no_password() {
        let error = |text| section(text, "Server").unwrap_err();
        assert_eq!(error("Server {\n a.B\n user_a=\"secret\"; };"), "line 3: expected the word required");
        assert_eq!(
            error("Server {\n a.B required user_a=\"secret;\n};"),
            "line 2: expected a value in quotes"
        );
        assert_eq!(error("Server {\n a.B required;\n}\n"), "line 3: expected ;");
        assert!(
            error("Server { a.B required user_a=\"b\" };").starts_with("line 1: expected an option or ;")
        );
        assert!(error("Server { a.B required user_a=\"${b}\"; };").starts_with("\"user_a\" refers to"));
    }
}
