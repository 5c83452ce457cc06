//! Reads the keys of the sources and sinks that use the network.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{AUTHORIZATION, HOST, HeaderName, HeaderValue};
use hyper::{HeaderMap, Uri};
use percent_encoding::percent_decode_str;
use rustls::pki_types::ServerName;

use super::{Node, Result};
use crate::config::{
    ClientTls, Encoding, ForwardSink, HttpSink, Identity, Listen, Remote, RequestHead, ServerTls, scalar,
};
use crate::limits::FORWARD_NAME_BYTES;
use crate::wire::Compression;

const TLS_KEYS: &[&str] = &["crt_file", "key_file", "ca_file"];
const URL_EXAMPLE: &str = "https://logs.internal:8080/ingest";
/// They describe one request's body or connection, so the sink sets them.
const OWN_HEADERS: &[&str] =
    &["connection", "content-encoding", "content-length", "idempotency-key", "transfer-encoding"];

pub fn listen(node: &Node) -> Result<Listen> {
    let tls = tls(node)?.map(|tls| {
        tls.allow_keys(&[TLS_KEYS])?;
        Ok(ServerTls { identity: identity(&tls)?, ca_file: tls.optional("ca_file", Node::file_path)? })
    });
    Ok(Listen { address: address(node)?.0, tls: tls.transpose()? })
}

pub fn remote(node: &Node) -> Result<Remote> {
    match address(node)? {
        (_, 0) => Err(node.error_at("address", "nothing listens on port 0; give the receiver's port")),
        (address, _) => {
            let tls = tls(node)?.map(|tls| client_tls(&tls, &address)).transpose()?;
            Ok(Remote { address, tls })
        }
    }
}

pub fn forward_sink(node: &Node) -> Result<ForwardSink> {
    let tag = node.optional("tag", Node::name)?.unwrap_or_else(|| "logweir".into());
    if tag.len() > FORWARD_NAME_BYTES {
        return Err(node.error_at("tag", format!("is too long; the limit is {FORWARD_NAME_BYTES} bytes")));
    }
    Ok(ForwardSink {
        remote: remote(node)?,
        tag,
        require_ack: node.optional("require_ack", Node::boolean)?.unwrap_or(true),
        retain_metadata: node.optional("retain_metadata", Node::boolean)?.unwrap_or(false),
    })
}

pub fn http_sink(node: &Node) -> Result<HttpSink> {
    let url_node = node.required("url", URL_EXAMPLE)?;
    // The URL is never echoed, since it may hold a password.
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
    let mut request = url.request;
    request.headers.extend(node.optional("headers", headers)?.unwrap_or_default());
    let compressions = [("none", None), ("gzip", Some(Compression::Gzip)), ("zstd", Some(Compression::Zstd))];
    let encodings = [("ndjson", Encoding::Ndjson), ("json_array", Encoding::JsonArray)];
    Ok(HttpSink {
        remote: Remote { address: url.address, tls },
        request,
        compression: node.optional("compression", |node| node.choice(&compressions))?.flatten(),
        encoding: node.optional("encoding", |node| node.choice(&encodings))?.unwrap_or(Encoding::Ndjson),
    })
}

struct Url {
    is_https: bool,
    address: String,
    request: RequestHead,
}

impl Url {
    fn parse(text: &str) -> Option<Self> {
        let uri: Uri = text.parse().ok()?;
        let is_https = match uri.scheme_str()? {
            "http" => false,
            "https" => true,
            _ => return None,
        };
        let (authority, mut headers) = (uri.authority()?.as_str(), HeaderMap::new());
        let (credentials, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        headers.insert(HOST, host.parse().ok()?);
        if !credentials.is_empty() {
            let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
            let pair: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
            headers.insert(AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(pair)).parse().ok()?);
        }
        let address = match host == uri.host()? {
            true => format!("{host}:{}", if is_https { 443 } else { 80 }),
            false => host.to_owned(),
        };
        scalar::port_of(&address).ok().filter(|port| *port > 0)?;
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let path_and_query = format!("{}{query}", uri.path()).parse().ok()?;
        Some(Self { is_https, address, request: RequestHead { path_and_query, headers } })
    }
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

fn address(node: &Node) -> Result<(String, u16)> {
    node.required("address", "127.0.0.1:9000")?.address()
}

/// A bare `tls:` must not pass for plain text.
fn tls<'a>(node: &Node<'a>) -> Result<Option<Node<'a>>> {
    match node.get("tls") {
        None if node.entries()?.contains_key("tls") => Err(node
            .error_at("tls", "is empty; give its files, or on a sink `tls: {}` to trust the system's roots")),
        tls => Ok(tls),
    }
}

fn client_tls(tls: &Node, address: &str) -> Result<ClientTls> {
    tls.allow_keys(&[TLS_KEYS, &["server_name"]])?;
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
    let name = tls.optional("server_name", Node::name)?.unwrap_or_else(|| host.to_owned());
    let has_identity = tls.get("crt_file").or(tls.get("key_file")).is_some();
    Ok(ClientTls {
        identity: has_identity.then(|| identity(tls)).transpose()?,
        ca_file: tls.optional("ca_file", Node::file_path)?,
        server_name: ServerName::try_from(name).map_err(|_| {
            tls.error("no certificate can be for this name; give a host's name as `tls.server_name`")
        })?,
    })
}

fn identity(tls: &Node) -> Result<Identity> {
    Ok(Identity {
        crt_file: tls.required("crt_file", "logweir.crt")?.file_path()?,
        key_file: tls.required("key_file", "logweir.key")?.file_path()?,
    })
}
