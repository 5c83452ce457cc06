//! The settings of an `http` sink.

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HOST, HeaderName, HeaderValue};

use super::NetworkSink;
use super::delivery::NETWORK_KEYS;
use super::request_head::RequestHead;
use crate::config::network::Url;
use crate::config::network::read::{client_tls, proxy, tls};
use crate::config::{Node, Remote, Result};
use crate::wire::Compression;

pub const KEYS: &[&[&str]] = &[&["url", "headers", "compression", "encoding"], NETWORK_KEYS];
const URL_EXAMPLE: &str = "https://logs.internal:8080/ingest";
/// Headers that users may not set, because they describe one request's body or connection.
const OWN_HEADERS: &[&str] =
    &["connection", "content-encoding", "content-length", "idempotency-key", "transfer-encoding"];

#[derive(Clone, Debug, PartialEq)]
pub struct HttpSink {
    pub remote: Remote,
    pub request: RequestHead,
    pub compression: Option<Compression>,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Ndjson,
    JsonArray,
}

pub fn read(node: &Node) -> Result<HttpSink> {
    let url_node = node.required("url", URL_EXAMPLE)?;
    let url = Url::parse(url_node.name()?.trim()).ok_or_else(|| {
        url_node.error(format!(
            "is not an http or https URL; write it like {URL_EXAMPLE}, with special characters as %XX"
        ))
    })?;
    let no_settings = serde_json::json!({});
    let tls = match (tls(node)?, url.is_https) {
        (Some(tls), false) => return Err(tls.error("has no effect on an http:// URL; write https://")),
        (None, false) => None,
        (Some(tls), true) => Some(client_tls(&tls, &url.address)?),
        (None, true) => Some(
            client_tls(&Node::root(&no_settings), &url.address)
                .map_err(|error| url_node.error(error.problem))?,
        ),
    };
    let mut request =
        RequestHead { path_and_query: url.path_and_query, headers: HeaderMap::new(), password: url.password };
    request.headers.insert(HOST, url.host);
    request.headers.extend(url.authorization.map(|value| (AUTHORIZATION, value)));
    request.headers.extend(node.optional("headers", headers)?.unwrap_or_default());
    let compressions = [("none", None), ("gzip", Some(Compression::Gzip)), ("zstd", Some(Compression::Zstd))];
    let encodings = [("ndjson", Encoding::Ndjson), ("json_array", Encoding::JsonArray)];
    Ok(HttpSink {
        remote: Remote { address: url.address, tls, proxy: proxy(node)? },
        request,
        compression: node.optional("compression", |node| node.choice(&compressions))?.flatten(),
        encoding: node.optional("encoding", |node| node.choice(&encodings))?.unwrap_or(Encoding::Ndjson),
    })
}

fn headers(node: &Node) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for key in node.entries()?.keys() {
        let name = HeaderName::try_from(key)
            .map_err(|_| node.error("a name here is not a header's; write each as `Name: value`"))?;
        if OWN_HEADERS.contains(&name.as_str()) {
            return Err(node.error_at(key, "the sink sets this header itself; remove it"));
        }
        let value = HeaderValue::try_from(node.required(key, "value")?.text()?.trim())
            .map_err(|_| node.error_at(key, "holds a line break or a control character; remove it"))?;
        headers.append(name, value);
    }
    Ok(headers)
}

impl NetworkSink for HttpSink {
    fn remote(&self) -> &Remote {
        &self.remote
    }

    fn describe(&self) -> String {
        let body = if self.encoding == Encoding::Ndjson { "lines" } else { "JSON arrays" };
        let compression = self.compression.map(|how| format!(", compressed with {}", how.name()));
        format!("posts {body} to {}{}", self.remote.describe(), compression.unwrap_or_default())
    }

    fn is_pipelined(&self) -> bool {
        false
    }
}
