//! Recognises unquoted text that is valid, but probably a habit from another query language.

use std::sync::LazyLock;

use regex::Regex;

use crate::query::error::Problem;

/// A piece of a query that was probably meant otherwise.
pub struct Slip<'a> {
    /// A slice of the query.
    pub span: &'a str,
    pub problem: Problem,
    /// What to write in its place, for the problems whose message has that.
    pub replacement: String,
}

/// One word or value as it is written, with the text of the query on each side of it.
pub struct Word<'a> {
    pub before: &'a str,
    pub text: &'a str,
    pub after: &'a str,
    /// Whether it is a field's value rather than free text.
    pub is_value: bool,
}

type Found = Option<(Problem, String)>;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// `status=debug`, `took>5`, and the same without the name.
static COMPARISON: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^([[:alpha:]_@][[:word:].@-]*)?(===?|=~|!~|!==?|<>|>=|<=|=>|=|>|<)((?s).*)$"));
/// An anchor, a class, a repeat, or a `.*` whose dot cannot be the one of `10.0.*` or `com.shop.*`.
static REGEX_SIGN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^/?\^.|[[:word:]*]\$/?$|(^|[^\\])\\[dws]([+*{]|$)|\[[[:alnum:]]-[[:alnum:]]|\.\+|(^|[-_/])\.\*|\.\*[[:word:]/]",
    )
});

impl<'a> Word<'a> {
    pub fn slip(&self) -> Option<Slip<'a>> {
        if self.text.starts_with('"') {
            return None;
        }
        let checks = [Self::operator, Self::comparison, Self::single_quote, Self::list, Self::pattern];
        let (problem, replacement) = checks.into_iter().find_map(|check| check(self))?;
        Some(Slip { span: self.text, problem, replacement })
    }

    fn operator(&self) -> Found {
        let (before, after) = (self.before.trim_end(), self.after.trim_start());
        let is = |word| self.text.eq_ignore_ascii_case(word);
        let follows_a_term = !before.is_empty() && !before.ends_with(['(', '-', '!']);
        let next = after.split(char::is_whitespace).next().unwrap_or_default();
        let precedes_a_term = !["", "AND", "OR", "&&", "||"].contains(&next) && !next.starts_with(')');
        if self.before.ends_with(':') || !precedes_a_term {
            return None;
        }
        // `not found` is a phrase, but `not status:debug` is none.
        let negates = is("not") && (next.contains(':') || next.starts_with('('));
        if negates || follows_a_term && (is("and") || is("or") || is("not")) {
            return Some((Problem::LowerCaseOperator, self.text.to_uppercase()));
        }
        match self.text {
            "|" | "," => Some((Problem::NotAnOperator, "OR".into())),
            "&" => Some((Problem::NotAnOperator, "AND".into())),
            _ if is("in") && follows_a_term && next.starts_with(['(', '[']) => {
                Some((Problem::NotAnOperator, "status:(debug OR info)".into()))
            }
            _ => None,
        }
    }

    fn comparison(&self) -> Found {
        if self.is_value {
            if let Some(value) = self.text.strip_prefix('!').filter(|value| !value.is_empty()) {
                return Some((Problem::PartOfValue, format!("(NOT {})", value.trim_start_matches('='))));
            }
            if let Some((low, high)) = self.text.split_once("..")
                && [low, high].iter().all(|end| end.parse::<u64>().is_ok())
            {
                return Some((Problem::PartOfValue, format!("[{low} TO {high}]")));
            }
        }
        let parts = COMPARISON.captures(self.text)?;
        let (name, sign, value) = (parts.get(1).map(|name| name.as_str()), &parts[2], &parts[3]);
        let (not, bound) = match sign {
            "!=" | "!==" | "!~" | "<>" => ("-", ""),
            "=>" => ("", ">="),
            _ if sign.starts_with('=') => ("", ""),
            _ => ("", sign),
        };
        if self.is_value {
            let is_slip = name.is_none() && sign.starts_with('=') && !value.is_empty();
            return is_slip.then(|| (Problem::PartOfValue, format!("{bound}{value}")));
        }
        // `<nil>` and `List<String>` are text, and so is a row of signs.
        let is_number = value.is_empty() || value.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        if !bound.is_empty() && !is_number || value.starts_with(['=', '<', '>']) {
            return None;
        }
        let not = if name.is_none() && self.before.ends_with('!') { "-" } else { not };
        let value = if value.is_empty() { "VALUE".into() } else { value.replace('\'', "\"") };
        Some((Problem::Comparison, format!("{not}{}:{bound}{value}", name.unwrap_or("FIELD"))))
    }

    fn single_quote(&self) -> Found {
        let inside = self.text.strip_prefix('\'')?;
        let text = match inside.strip_suffix('\'') {
            Some(text) => text.to_owned(),
            None => format!("{inside}{}", self.after.split_once('\'')?.0),
        };
        Some((Problem::SingleQuotes, format!("\"{text}\"")))
    }

    fn list(&self) -> Found {
        // `cn=a,dc=b` and a URL's query are single values, as is the `1,000` of a message.
        let is_plain = |c: char| c.is_alphanumeric() || "_-.:*?@/,|&()".contains(c);
        let has_comma = self.is_value && self.text.contains(',');
        let has_and = self.text.contains("&&");
        if !self.text.chars().all(is_plain) || !(has_comma || has_and || self.text.contains('|')) {
            return None;
        }
        let parts: Vec<_> = self.text.split([',', '|', '&', '(']).filter(|part| !part.is_empty()).collect();
        let joined = parts.join(if has_and { " AND " } else { " OR " });
        let replacement = match parts[..] {
            [] => return None,
            [one] => format!("{one} {} …", if has_and { "AND" } else { "OR" }),
            // In `a:1,b:2` the second part is a term of its own.
            [_, next, ..] if next.contains(':') && has_comma => parts.join(" "),
            [_, next, ..] if next.contains(':') || !self.before.ends_with(':') => joined,
            _ => format!("({joined})"),
        };
        Some((Problem::NoList, replacement))
    }

    fn pattern(&self) -> Found {
        // The names of services and statuses seldom have a dot, unlike those of hosts and loggers.
        let is_undotted =
            ["service:", "status:", "level:", "env:"].iter().any(|it| self.before.ends_with(it));
        let ends_in_dot_star = self.text.ends_with(".*") && self.text.matches('.').count() == 1;
        if REGEX_SIGN.is_match(self.text) || ends_in_dot_star && (is_undotted || !self.is_value) {
            return Some((Problem::Regex, String::new()));
        }
        let is_like = self.text.strip_suffix('%').is_some_and(|rest| rest.ends_with(char::is_alphabetic));
        is_like.then(|| (Problem::PercentSign, self.text.replace('%', "*")))
    }
}
