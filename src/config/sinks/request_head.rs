//! The path and headers that a sink sends with each HTTP request.

use std::fmt;

use hyper::header::{CONTENT_TYPE, HOST, USER_AGENT};
use hyper::{HeaderMap, Uri};

/// Services put their keys in paths and queries as well as headers, so none of this is ever shown.
#[derive(Clone, PartialEq)]
pub struct RequestHead {
    pub path_and_query: Uri,
    pub headers: HeaderMap,
    /// The URL's password, kept for redaction because the headers have it only in Base64.
    pub password: String,
}

impl RequestHead {
    /// Blanks whatever may be a key in a receiver's answer, which can quote the request.
    pub fn redact(&self, text: &str) -> String {
        /// Shorter values, and the short parts of a path, would blank ordinary words.
        const SHORTEST_VALUE: usize = 4;
        const SHORTEST_PATH_PART: usize = 12;
        let (path, query) = (self.path_and_query.path(), self.path_and_query.query().unwrap_or_default());
        let headers = (self.headers.iter())
            .filter(|(name, _)| ![HOST, CONTENT_TYPE, USER_AGENT].contains(name))
            .filter_map(|(_, value)| value.to_str().ok()?.rsplit(' ').next());
        let parameters = query.split('&').filter_map(|pair| pair.splitn(2, '=').last());
        let path_parts = path.split('/').filter(|part| part.len() >= SHORTEST_PATH_PART);
        let mut secrets: Vec<_> =
            headers.chain(parameters).chain(path_parts).chain([&*self.password]).collect();
        // A response may escape a secret's punctuation, so the parts between it are redacted too.
        let runs = secrets.iter().flat_map(|secret| secret.split(|c: char| !c.is_ascii_alphanumeric()));
        secrets.extend(Vec::from_iter(runs.chain([path])));
        // The longest first, since one may be part of another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.retain(|secret| secret.len() >= SHORTEST_VALUE);
        secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

impl fmt::Debug for RequestHead {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("RequestHead(hidden)")
    }
}
