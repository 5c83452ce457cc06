//! The name of a field, as a query or `group_by` writes it.

use std::fmt;

/// The keys that lead to a field, outermost first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    pub keys: Vec<String>,
    /// Written `@user`: reads `user`, or else the key `@user`.
    pub at_sign: bool,
}

impl Path {
    /// A path of one key, taken as it is.
    pub fn key(key: &str) -> Self {
        Self { keys: vec![key.to_owned()], at_sign: false }
    }
}

/// Writes the path so that a query would read it back the same.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.at_sign {
            f.write_str("@")?;
        }
        for (index, key) in self.keys.iter().enumerate() {
            if index > 0 {
                f.write_str(".")?;
            }
            let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '/');
            if !key.is_empty() && !key.starts_with('-') && key.chars().all(is_plain) {
                f.write_str(key)?;
            } else {
                write!(f, "\"{}\"", key.replace('\\', "\\\\").replace('"', "\\\""))?;
            }
        }
        Ok(())
    }
}
