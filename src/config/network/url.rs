//! Takes an http or https URL apart. No error quotes one, since it may hold a password.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use hyper::header::HeaderValue;
use percent_encoding::percent_decode_str;

use crate::config::scalar;

pub struct Url {
    pub is_https: bool,
    /// As written, with a port only if the URL has one.
    pub host: HeaderValue,
    /// `HOST:PORT`.
    pub address: String,
    pub path_and_query: Uri,
    /// The user and password, as Basic authentication.
    pub authorization: Option<HeaderValue>,
    pub password: String,
}

impl Url {
    pub fn parse(text: &str) -> Option<Self> {
        let uri: Uri = text.parse().ok()?;
        let is_https = match uri.scheme_str()? {
            "http" => false,
            "https" => true,
            _ => return None,
        };
        let authority = uri.authority()?.as_str();
        let (credentials, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let address = match host == uri.host()? {
            true => format!("{host}:{}", if is_https { 443 } else { 80 }),
            false => host.to_owned(),
        };
        scalar::port_of(&address).ok().filter(|port| *port > 0)?;
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        Some(Self {
            is_https,
            host: host.parse().ok()?,
            address,
            path_and_query: format!("{}{query}", uri.path()).parse().ok()?,
            authorization: (!credentials.is_empty()).then(|| basic_authorization(user, password)),
            password: percent_decode_str(password).decode_utf8_lossy().into(),
        })
    }
}

fn basic_authorization(user: &str, password: &str) -> HeaderValue {
    let pair: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
    let mut value = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(pair)))
        .expect("Base64 is valid in a header");
    value.set_sensitive(true);
    value
}
